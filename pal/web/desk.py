"""The state of the annotation page, with no HTTP in it. It takes one request at a time."""

import multiprocessing
import threading
from collections import defaultdict
from secrets import token_hex

from msgspec.structs import replace

from pal.errors import counted
from pal.project import events
from pal.project.annotators import as_known
from pal.web import endings, requests
from pal.web.address import read_address
from pal.web.batches import Batches
from pal.web.catalogue import Catalogue
from pal.web.codes import CodeFinder
from pal.web.dealer import Dealer
from pal.web.documents import Documents
from pal.web.finder import Finder
from pal.web.overview import Overview
from pal.web.queue import Queue
from pal.web.quick import QuickSource
from pal.web.requests import Request
from pal.web.seats import Seats
from pal.web.sources import PoolSource
from pal.web.suggester import Suggester
from pal.web.supply import ANSWERS_BEFORE_RETRAINING, Retrainer
from pal.web.views import View
from pal.web.wording import for_link
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.fixing import accept_all, with_majority
from pal.workflow.page.history import Step
from pal.workflow.page.people import Person
from pal.workflow.page.undoing import Reversal, reverse

_CHANGES = (requests.Save, requests.Fix, requests.Describe, requests.Flag, requests.Assign)


class Desk:
    def __init__(self, book: AnswerBook, retrainer: Retrainer, batch_name: str | None) -> None:
        self.project = book.project
        self.book = book
        self.retrainer = retrainer
        self.seats = Seats()
        sources = PoolSource(book, retrainer), QuickSource(book, retrainer)
        self.dealer = Dealer(book, *sources, self.seats)
        self.batches = Batches(self.dealer, retrainer)
        self.batches.work_on(batch_name)
        self.queue = Queue(book, self.dealer)
        self.suggester = Suggester(retrainer)
        self.documents = Documents(book, self.dealer, self.suggester)
        self.codes = CodeFinder(self.dealer, self.suggester)
        book.name_of_code = self.codes.name_of
        self.finder = Finder(book)
        self.overview = Overview(self.dealer)
        self.run = token_hex(4)  # by which a tab notices a restart
        self._stuck: dict[str, set[str]] = defaultdict(set)  # steps that cannot be reversed
        self._left: dict[str, tuple[object, int]] = {}  # for each annotator: as of when, how many
        self._lock = threading.Lock()

    def handle(self, request: Request, link: Person | None = None) -> View:
        """Act on the request, and say what the tab is to show. A change is on disk by then.

        A personal `link` says who is asking, whatever the request says.
        """
        with self._lock, self.book.open() as is_changed:
            request = self._admit(request, link)
            has_left = isinstance(request, requests.Leave) or request.is_left_over
            self.seats.note_reading(
                request.tab, request.annotator, request.reading * (not has_left)
            )
            if is_changed:
                self.retrainer.changes += ANSWERS_BEFORE_RETRAINING
                self._left.clear()
            self.batches.advance()
            version = self.version
            if not self.book.stamp or isinstance(request, requests.Suggest):
                self.retrainer.advance()
            reply = self._reply(request)
            new = self.book.ledger.events[version:]
            self.retrainer.changes += sum(isinstance(e, events.Answer | events.Marked) for e in new)
            if not self.book.stamp:
                self.retrainer.advance(urgent="ending" in reply)
            notes, self.book.notes = [reply.get("notice", ""), *self.book.notes], []
            if not self.book.viewer.is_confined:
                notes, self.book.found_removed = notes + self.book.found_removed, []
            reply |= {"notice": " ".join(filter(None, notes))} | self._status(request)
            return for_link(reply) if link else reply

    def _admit(self, request: Request, link: Person | None) -> Request:
        name = as_known(link.name if link else request.annotator, self.book.ledger.annotators)
        self.book.show_to(Person(name, bool(link and link.is_confined)))
        # Each link has tabs of its own, so that none can take over another's.
        return replace(
            request, annotator=name, tab=f"{link!r} {request.tab}" if link else request.tab
        )

    @property
    def version(self) -> int:
        return len(self.book.ledger.events)

    def stop(self) -> None:
        jobs = self.suggester.tagging, self.finder.job, self.overview.job, self.batches.job
        for worker in (self.retrainer.worker, self.codes.job.worker, *(j.worker for j in jobs)):
            worker.stop()
        for process in multiprocessing.active_children():
            process.kill()
            process.join()

    def _reply(self, request: Request) -> View:
        is_repeat = request.step in self.book.history.steps
        if is_repeat and isinstance(request, _CHANGES):
            return {}
        match request:
            case requests.Status():
                return {}
            case requests.Documents():
                names = [] if self.book.viewer.is_confined else self._names()
                return Catalogue(self.dealer).listing(request) | {"names": names}
            case requests.Next():
                key = Catalogue(self.dealer).next_after(request.reading)
                self.seats.note_reading(request.tab, request.annotator, key or "")
                return {"key": key}
            case requests.Assign():
                Catalogue(self.dealer).assign(request, self._names())
                return {}
            case requests.Document():
                return self.documents.view(request)
            case requests.Suggest():
                return self.documents.suggest(request)
            case requests.Save():
                return {"notice": self.documents.save(request)}
            case requests.Codes():
                return self.codes.offer(request)
            case requests.Overview():
                return self.overview.view()
            case requests.Start():
                self.batches.start(request)
                return {}
            case requests.WorkOn():
                self.book.viewer.require_lead("choose what everyone works on")
                self.batches.work_on(request.batch or None)
                self.retrainer.changes += ANSWERS_BEFORE_RETRAINING
                return {}
            case requests.Search():
                return self.finder.search(request)
            case requests.Filters():
                return self.finder.filters()
            case requests.Flags():
                return self.finder.flags(request)
            case requests.Check():
                return self.finder.check(request)
            case requests.Fix() | requests.Describe():
                return {"notice": f"Changed {counted(self.finder.fix(request), 'mention')}."}
            case requests.Flag():
                self.finder.flag(request)
                return {}
            case requests.Undo() if not request.show:
                notice, reversal = ("", None) if is_repeat else self._undo(request)
                return {"notice": notice, "reversed": reversal.sentences if reversal else []}
        return self._at_seat(request, is_repeat)

    def _names(self) -> list[str]:
        """Return everyone who is on record, or has a link."""
        address = read_address(self.project)
        linked = (link.person.name for link in (address.links if address else ()))
        return sorted({*self.book.ledger.annotators, *linked} - {""})

    def _at_seat(self, request: Request, is_repeat: bool) -> View:
        seat, notice = self.queue.seat_for(request), ""
        if isinstance(request, requests.Majority):
            settled = 0 if is_repeat else accept_all(self.book, request.step)
            notice = f"Settled by majority: {counted(settled, 'sentence')}." * (not is_repeat)
            self.dealer.release(seat)
        elif not isinstance(request, requests.Undo):
            notice = self.queue.act(seat, request)
        elif is_repeat or (request.held.ticket if request.held else "") != seat.ticket:
            pass
        elif not request.is_redo and self.queue.bring_back(seat):
            notice = "The sentence that you left for later is back."
        else:
            notice, reversal = self._undo(request)
            if reversal:
                self.queue.show(seat, reversal)
        seat.has_left |= request.is_left_over
        if seat.has_left:
            self.dealer.publish()
            return {"notice": notice}
        if not seat.opened:
            self.dealer.fill(seat, request.mode, takes=isinstance(request, requests.Take))
        reply: View = {"task": self.queue.view(seat), "notice": notice}
        if request.mode == "adjudicate" and not self.book.viewer.is_confined:
            reply["majorities"] = len(with_majority(self.book))
        return reply if seat.shown else reply | {"ending": self._ending(request.mode)}

    def _ending(self, mode: str) -> View:
        book, held = self.book, len(self.seats.held())
        if self.dealer.is_paused:
            return endings.while_drawing()
        if mode == "adjudicate" and not book.viewer.is_confined:
            return endings.after_disputes(book)
        if mode == "quick" and not book.stamp:
            return endings.after_questions(len(self.dealer.quick))
        moment, left = self._left.get(book.viewer.name, (None, 0))
        if moment != (self.version, book.stamp):
            left = endings.sentences_left(book)
            self._left[book.viewer.name] = (self.version, book.stamp), left
            self.retrainer.changes += left > held  # the stock has run out before the pool
        is_coming = not book.stamp and (self.retrainer.busy or self.retrainer.changes > 0)
        return endings.ending(book, left, held, is_coming)

    # Undo and redo

    def _reversible(self, annotator: str, is_redo: bool) -> Step | None:
        steps = (self.book.history.undone if is_redo else self.book.history.done)[annotator]
        return next(
            (steps[id_] for id_ in reversed(steps) if id_ not in self._stuck[annotator]), None
        )

    def _undo(self, request: requests.Undo) -> tuple[str, Reversal | None]:
        verb = "redo" if request.is_redo else "undo"
        if not (step := self._reversible(request.annotator, request.is_redo)):
            return f"There is nothing to {verb}.", None
        reversal = reverse(self.book, step, request.step)
        if not reversal.sentences:
            self._stuck[request.annotator].add(step[0].step)
            return (
                f"There is nothing to {verb} in your last step: it has since been changed "
                "elsewhere, or its batch is closed. Once more goes on to the step before."
            ), None
        what = "Your change of a flag" if reversal.is_flag else "Your last step"
        if len(reversal.sentences) > 1:
            what = f"Your change of {counted(len(reversal.sentences), 'sentence')}"
        notice = f"{what} is saved again." if request.is_redo else f"{what} is taken back."
        if reversal.passed_over:
            notice += f" Left alone, as changed since: {counted(reversal.passed_over, 'sentence')}."
        return notice, reversal

    def _status(self, request: Request) -> View:
        book, annotator, readers = self.book, request.annotator, self.seats.readers()
        counts, seat = book.history.counts(annotator), self.seats.by_tab.get(request.tab)
        return {
            "recorded": request.step in book.history.steps,
            "readers": sorted(readers.get(request.reading, set()) - {annotator}),
            "presence": hash(frozenset((key, *sorted(readers[key])) for key in readers)) % 2**31,
            "run": self.run,
            "version": self.version,
            "modes": self.dealer.modes(),
            "disputes": None if book.viewer.is_confined else len(book.disputes),
            "answered": counts["labelled"],
            "skipped": counts["skipped"],
            "revised": book.history.revisions(annotator) if request.mode == "quick" else None,
            "can_undo": bool(self._reversible(annotator, False) or (seat and seat.postponed)),
            "can_redo": bool(self._reversible(annotator, True)),
            "batch_left": len(book.open_ids()) if book.stamp else None,
            "batch": book.batch and ("audit" if book.batch.sent.draw else book.batch.purpose),
            "questions": len(self.dealer.quick),
            "starting": {"busy": self.batches.job.busy, "fault": self.batches.failure},
            "trained_on": self.retrainer.supply.trained_on,
            "training": self.retrainer.busy,
            "failure": self.retrainer.failure,
        }
