"""The screen that shows one sentence at a time: answering it, and going back to earlier ones."""

from dataclasses import replace

from pal.errors import PalError
from pal.project import events, ids
from pal.web import requests
from pal.web.dealer import Dealer
from pal.web.requests import Request
from pal.web.seats import Seat
from pal.web.tasks import Task
from pal.web.verdicts import line_for, neighbours_verdicts, verdict_for
from pal.web.views import View, Viewer
from pal.workflow.page.answers import Verdict, answer_for, line_of, review_of
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.lines import Line
from pal.workflow.page.marks import open_layers, plain, written
from pal.workflow.page.undoing import Reversal

_REACH = 15  # sentences of context on each side
_QUESTIONS_KEPT = 1_000  # for undo; an older one comes back in the editor


class Queue:
    """The screen for one sentence. Each method that acts returns a notice, or nothing."""

    def __init__(self, book: AnswerBook, dealer: Dealer) -> None:
        self.book = book
        self.dealer = dealer

    def seat_for(self, request: Request) -> Seat:
        seats, held = self.dealer.seats, request.held
        seat = seats.by_tab.setdefault(request.tab, Seat(request.annotator, has_left=True))
        if seat.annotator != request.annotator:
            seat.annotator, seat.opened = request.annotator, None
            if seat.task and seat.task.is_teamwork and not self.dealer.is_open(seat.task):
                seat.task = None
        if seat.has_left:
            task = seat.task
            if task and (task.ref.tokens in seats.held(but=seat) or not self.dealer.is_open(task)):
                seat.task = None
            if held and not seat.shown and request.step not in self.book.history.steps:
                self._take_up(seat, held)
        if seat.task and not seat.opened and (line := self._newly_sampled(seat.task)):
            seat.task, seat.opened = None, self._opening(line)
        seat.seen, seat.has_left = seats.clock(), False
        return seat

    def _newly_sampled(self, task: Task) -> Line | None:
        """Return the task's line if a test set or an audit has taken it since it was dealt."""
        line = None if task.batch or task.case else self.book.lines.find(task.ref.id)
        return line if line and line.is_sample and line.is_unread and not line.is_second else None

    def _take_up(self, seat: Seat, held: requests.Held) -> None:
        """Let a tab go on with what an earlier server gave it."""
        if not (line := self.book.lines.find(held.sentence)):
            return
        is_ours = line.id in self.book.open_ids()
        task = Task(held.mode, line.ref, batch=self.book.stamp if is_ours else None)
        task = replace(task, plan=self.dealer.plan_of(held.mode), is_active=None, is_taken_up=True)
        if held.mode == "adjudicate":
            case = None if self.book.viewer.is_confined else self.book.disputes.get(line.id)
            again = case and Task.adjudicating(case, self.book.lines.schema)
            is_known = again and len(set(map(repr, again.options))) == len(again.options)
            if again and is_known and again.basis == held.basis:
                seat.task = replace(again, ticket=held.ticket, is_taken_up=True)
        elif held.mode == "quick":
            seat.task = Task("quick", line.ref, ticket=held.ticket)
        elif held.mode == "overlap" and (is_ours or line.id in self.book.ledger.labelled):
            seat.task = replace(task, ticket=held.ticket)
        elif held.mode == "revise" or (not is_ours and (line.batch or line.is_test)):
            seat.opened = self._opening(line)
            if not (line.is_sample and held.mode in ("choose", "correct")):  # with suggestions
                seat.opened = replace(seat.opened, ticket=held.ticket)
        elif held.mode in ("choose", "correct", "plain", "overlap"):
            seat.task = replace(task, ticket=held.ticket)

    def act(self, seat: Seat, request: Request) -> str:
        is_current = (request.held.ticket if request.held else "") == seat.ticket
        match request:
            case requests.Answer() if request.step in self.book.history.steps:
                pass
            case requests.Answer() if is_current and seat.shown:
                return self._answer(seat, seat.shown, request)
            case requests.Answer() if request.held and request.held.mode == "adjudicate":
                return "Not saved, since the versions have changed meanwhile. Please choose again."
            case requests.Answer() if seat.opened and self._is_now_sample(request.held):
                return (
                    "Not saved yet: this sentence has been drawn for a test set or an audit, so "
                    "the model's suggestions are gone. Your own marks are kept."
                )
            case requests.Answer():
                return "That sentence had been answered already. Go back to change it."
            case requests.Back() | requests.Forward() if is_current:
                return self._browse(seat, -1 if isinstance(request, requests.Back) else 1)
            case requests.Open():
                if not (line := self.book.lines.nearest(request.sentence)):
                    raise PalError("That sentence is no longer in the project.")
                seat.opened = replace(self._opening(line), is_second_look=request.is_second_look)
            case requests.Resume():
                seat.opened = None
                self.dealer.release(seat)
            case requests.Switch():
                seat.opened, seat.aside = None, []
                is_apart = request.mode in ("adjudicate", "quick")
                kept = (request.mode, "" if is_apart else "overlap")
                if seat.task and seat.task.mode not in kept:
                    seat.task = None
                seat.passed.clear()
                seat.postponed.clear()
            case requests.Leave():
                seat.has_left = True
        return ""

    def _is_now_sample(self, held: requests.Held | None) -> bool:
        line = held and self.book.lines.find(held.sentence)
        return bool(line and line.is_sample and line.is_unread)

    def _opening(self, line: Line) -> Task:
        return Task("revise" if line.judgement else "plain", line.ref)

    # Answering

    def _answer(self, seat: Seat, task: Task, request: requests.Answer) -> str:
        book, is_opened = self.book, task is seat.opened
        if is_opened and not book.lines.find(task.ref.id):
            raise PalError("That sentence is no longer in the project, so it cannot be changed.")
        is_late = not (is_opened or task.mode == "quick" or self.dealer.is_open(task))
        if (task.case or task.mode == "quick") and request.passage.marks is None:
            seat.task = None
            seat.passed.add(task.ref.id)
            seat.postponed.append((task, book.history.last_step(seat.annotator)))
            return "That one is left for later."
        verdict = verdict_for(self.dealer, task, request, is_late)
        if is_late and self._may_stand_beside(task, verdict):
            beside = replace(verdict.lines[0], state="pool", judgement=None, is_second=True)
            verdict = replace(verdict, lines=[beside], is_late=False)
        verdicts = [verdict, *(() if is_late else neighbours_verdicts(book, request))]
        answers = [answer_for(book, each, seat.annotator, request.step) for each in verdicts]
        book.save(answers)
        if is_opened:
            seat.opened = None
            self.dealer.release(seat)
            return "Your change is saved." if task.mode == "revise" else ""
        seat.task = None
        if verdict.is_late:
            return "That sentence was taken elsewhere meanwhile. Your answer is only in the log."
        if task.mode == "quick" and self.dealer.is_open(task):  # the rest was left open on purpose
            seat.passed.add(task.ref.id)
        self.dealer.answered[answers[0].id] = task
        if len(self.dealer.answered) > _QUESTIONS_KEPT:
            del self.dealer.answered[next(iter(self.dealer.answered))]
        return ""

    def bring_back(self, seat: Seat) -> bool:
        """Undo "Later", if that was the annotator's last gesture. Return whether it was."""
        last_step = self.book.history.last_step(seat.annotator)
        while seat.postponed and seat.postponed[-1][1] == last_step:
            task, _ = seat.postponed.pop()
            if self.dealer.is_open(task) and task.ref.id in seat.passed:
                seat.passed.remove(task.ref.id)
                seat.opened, seat.task = None, task.again()
                return True
        return False

    def _may_stand_beside(self, task: Task, late: Verdict) -> bool:
        """Whether a late answer is a version of a sentence that only others have labelled."""
        authors = self.book.ledger.authors(task.ref.id)
        is_new = task.ref.id in self.book.ledger.labelled and self.book.viewer.name not in authors
        return is_new and late.marks is not None and not (task.case or late.review)

    # Earlier answers

    def _answers_by(self, annotator: str) -> list[events.Answer]:
        return [
            a for a in self.book.ledger.answers.values() if a.stands and a.annotator == annotator
        ]

    def _revising(self, answer: events.Answer) -> Task | None:
        if not (line := line_of(self.book, answer)):
            return None
        task = self._opening(line)
        return replace(task, batch=review_of(self.book, answer), answer_id=answer.id)

    def _browse(self, seat: Seat, step: int) -> str:
        answers = self._answers_by(seat.annotator)
        at = seat.opened.answer_id if seat.opened else None
        place = (
            next((n for n, answer in enumerate(answers) if answer.id == at), len(answers)) + step
        )
        while 0 <= place < len(answers) and not line_of(self.book, answers[place]):
            place += step
        if place < 0:
            return "There is no earlier answer."
        seat.opened = self._revising(answers[place]) if place < len(answers) else None
        return ""

    def show(self, seat: Seat, reversal: Reversal) -> None:
        """Put what an undo or a redo has changed before the annotator."""
        seat.opened = None
        self.dealer.release(seat)
        if len(reversal.sentences) != 1:
            return
        if task := self.dealer.returned(seat.annotator, reversal.sentences[0]):
            if seat.task and seat.task.ref.id != task.ref.id:
                seat.aside.append(seat.task)
            seat.task = task
            return
        answer = next(iter(reversal.answers), None)
        if reversal.is_flag and seat.task and seat.task.ref.id == reversal.sentences[0]:
            return
        if answer and answer.redoes and answer.mode != "revise":
            return  # it is answered again, and the work goes on from there
        seat.opened = self._revising(answer) if answer and answer.stands else None
        if not seat.opened and (line := self.book.lines.nearest(reversal.sentences[0])):
            seat.opened = self._opening(line)

    # What the tab shows

    def view(self, seat: Seat) -> View | None:
        if not (task := seat.shown):
            return None
        lines, viewer = self.book.lines, Viewer(self.book, seat.annotator)
        line = line_for(self.book, task)
        if task is seat.task and task.mode != "quick" and not self.dealer.is_open(task):
            # Someone else has answered it.
            line = replace(line, ref=task.ref, state="pool", marks=(), judgement=None)
        run = viewer.run(lines.around(line, _REACH))
        if self.book.under_review(task.batch, task.ref.id):
            run = [line | {"joins": False} for line in run]
        for near in run if task.case else ():  # a neighbour would show whose habit a version is
            if near["id"] != line.id and (case := self.book.disputes.get(near["id"])):
                near["marks"] = written(plain(case.shared_marks))
        view = task.view() | {"lines": run, "opened": task is seat.opened, "document": None}
        if (batch := self.book.ledger.batches.get(task.batch or "")) and batch.sent.draw:
            view["audit"] = True
        if line.row is not None:
            rows = lines.rows(key := ids.stem(line.id))
            place = {"number": line.row - rows.start + 1, "sentences": len(rows)}
            view["document"] = viewer.document(key) | place
        answer_ids = (
            [answer.id for answer in self._answers_by(seat.annotator)] if seat.opened else []
        )
        if task.answer_id in answer_ids:
            view["place"] = [answer_ids.index(task.answer_id) + 1, len(answer_ids)]
        if taken_back := viewer.returned.get(line.id):
            ranks = [rank for rank, _ in task.alternatives if not task.case]
            view["picked"] = ranks.index(taken_back.choice) if taken_back.choice in ranks else None
            if task.case and taken_back.choice != "neither":  # so that it is a choice again
                next(near for near in run if near["id"] == line.id).pop("returned", None)
        if self.book.under_review(task.batch, task.ref.id):
            view["unchecked"] = open_layers(lines.marks(line))
        return view
