"""Deciding which sentence a tab gets next."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from pal.annotation.records import Annotation
from pal.project import ids
from pal.project.events import Judgement, Plan, Ref
from pal.project.store.lock import publish_shown
from pal.text.sentences import Span, Tokens
from pal.web.quick import QuickSource
from pal.web.seats import QUIET_AFTER, Seat, Seats
from pal.web.sources import Source
from pal.web.tasks import Task
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.marks import Marks, chunks_of, under


class Dealer:
    def __init__(self, book: AnswerBook, source: Source, quick: QuickSource, seats: Seats) -> None:
        self.book = book
        self.source = source
        self.quick = quick
        self.seats = seats
        self.is_paused = False  # while a batch is being drawn
        self.answered: dict[str, Task] = {}  # by answer, so that an undo shows the same question
        # By annotator and mode: sentences of which they have seen the best tagging, or two best
        self.revealed: dict[tuple[str, str], set[Tokens]] = defaultdict(set)
        self._shown: set[Tokens] = set()

    def modes(self) -> list[str]:
        """Return the modes that the viewer can use just now. The first stands in for any other."""
        others = {
            "quick": not self.book.stamp and len(self.quick),
            "adjudicate": self.book.disputes and not self.book.viewer.is_confined,
        }
        return [*self.source.modes(), *(mode for mode, is_usable in others.items() if is_usable)]

    def is_open(self, task: Task) -> bool:
        """Whether the viewer is still to answer it."""
        if task.case:
            return self.book.disputes.get(task.ref.id) == task.case
        if task.mode == "quick":
            return task.ref.id in self.quick
        if task.mode == "overlap" and task.ref.id in self.book.ledger.labelled:
            line = self.book.lines.line(task.ref)
            return line.is_second and line.is_unread
        if task.batch:
            return task.batch == self.book.stamp and task.ref.id in self.book.open_ids()
        return self.book.lines.is_in_pool(task.ref)

    def release(self, seat: Seat) -> None:
        """Take the seat's task away if it has been answered elsewhere."""
        if seat.task and not self.is_open(seat.task):
            seat.task = None

    def fill(self, seat: Seat, wanted: str, takes: bool = False) -> None:
        """Give the seat a task if it has none. If it `takes`, that may be another tab's."""
        modes = self.source.modes()
        mode = wanted if wanted in modes else modes[0]
        if seat.task or self.is_paused:
            pass
        elif wanted == "adjudicate" and not self.book.viewer.is_confined:
            seat.task = self._dispute(seat, takes)
        elif wanted == "quick" and not self.book.stamp:
            seat.task = self._question(seat, takes)
        else:
            seat.task = (
                self._begun(seat, mode) or self._second(seat) or self._new(seat, mode, takes)
            )
        if seat.task and seat.task.suggested is not None and not seat.task.is_teamwork:
            if (task := self._with_phrases(seat.task)) != seat.task:
                seat.task = task.again()
            self.revealed[seat.annotator, seat.task.mode].add(seat.task.ref.tokens)
        self.publish()

    def publish(self) -> None:
        if self._shown != (shown := self.seats.held()):
            publish_shown(self.book.project, shown)
            self._shown = shown

    def returned(self, annotator: str, id_: str) -> Task | None:
        """Return the task for an answer that was taken back, if its sentence is open here."""
        answer = self.book.history.returned[annotator].get(id_)
        if not answer or answer.mode in ("document", "revise"):
            return None
        if answer.mode == "adjudicate":
            case = self.book.disputes.get(id_)
            return Task.adjudicating(case, self.book.lines.schema) if case else None
        if not (line := self.book.lines.find(id_)):
            return None
        task = self.answered.get(answer.id)
        if not task or task.is_taken_up:  # the server has been restarted
            suggested = None
            if answer.suggested is not None and not answer.recut:
                chunks = Ref(id_, answer.tokens).as_marks(answer.suggested)
                suggested = self.as_suggested(line.ref, chunks)
            mode = answer.mode if answer.mode in ("plain", "overlap") else "correct"
            task = Task(mode, line.ref, suggested, batch=answer.batch, answer_id=answer.id)
            task = replace(task, plan=self.plan_of(mode), is_active=answer.is_active)
        return task.again() if self.is_open(task) else None

    def plan_of(self, mode: str) -> Plan:
        """Return the plan of a task that an earlier server has handed out."""
        return (
            "twice" if mode == "overlap" else "once" if self.book.project.settings.overlap else ""
        )

    def _begun(self, seat: Seat, mode: str) -> Task | None:
        """Return a task that this annotator has worked on already, and that no other tab has."""
        held = self.seats.held(but=seat)
        for id_, answer in reversed(self.book.history.returned[seat.annotator].items()):
            task = self.returned(seat.annotator, id_)
            is_wanted = task and not task.case and (task.mode in (mode, "overlap") or answer.spans)
            if task and is_wanted and task.ref.tokens not in held:
                return task
        while seat.aside:
            task = seat.aside.pop()
            is_plain = not (task.case or task.is_taken_up or task.mode == "quick")
            if is_plain and task.ref.tokens not in held and self.is_open(task):
                return task.again()
        for other in self.seats.left_behind(seat.annotator):
            task = other.task
            if (
                task
                and task.mode in (mode, "overlap")
                and not (task.is_taken_up and task.mode != "plain")
                and task.ref.tokens not in held
                and self.is_open(task)
            ):
                other.task = None
                return task.again()
        return None

    def _dispute(self, seat: Seat, takes: bool) -> Task | None:
        if takes:
            seat.passed.clear()
        held = set() if takes else self.seats.held(but=seat, within=QUIET_AFTER)
        out = {offer.id for offer in self.book.ledger.waiting("review")}
        for id_, case in self.book.disputes.items():
            if id_ not in seat.passed and id_ not in out and case.judgement.tokens not in held:
                return Task.adjudicating(case, self.book.lines.schema)
        return None

    def _question(self, seat: Seat, takes: bool) -> Task | None:
        if takes:
            seat.passed.clear()
        held = set() if takes else self.seats.held(but=seat, within=QUIET_AFTER)
        free = (task for task in self.quick.tasks() if task.ref.tokens not in held)
        return next((task for task in free if task.ref.id not in seat.passed), None)

    def _is_anothers(self, id_: str) -> bool:
        """Whether a sentence's document is assigned, and not to the viewer."""
        owners = self.book.ledger.owners.get(ids.stem(id_))
        return bool(owners and self.book.viewer.name not in owners)

    def awaited(self) -> Iterator[Judgement]:
        """Yield the labels that await the viewer as their second, who has not skipped them."""
        book, name = self.book, self.book.viewer.name
        for label in book.overlap.awaited_from(book.share, name):
            if all(answer.annotator != name for answer in book.history.answers_to(label.id)):
                yield label

    def _has_its_owners(self, label: Judgement) -> bool:
        """Whether a label's second reading is assigned to someone other than the viewer."""
        owners = set(self.book.ledger.owners.get(ids.stem(label.id), ()))
        return bool(owners - self.book.ledger.readers(label.id)) and self._is_anothers(label.id)

    def _second(self, seat: Seat) -> Task | None:
        book, held = self.book, {task.ref.id for task in self.seats.tasks(but=seat)}
        in_batch = {offer.id for offer in book.batch.offers} if book.batch else None
        for label in self.awaited():
            is_wanted = label.id in in_batch if in_batch else not self._has_its_owners(label)
            if is_wanted and label.id not in held:
                line = book.lines.line(label.ref)
                shown = None if line.is_test else book.overlap.preannotation(label)
                marks = None if shown is None else self.as_suggested(line.ref, shown)
                return Task("overlap", line.ref, marks, plan="twice")
        return None

    def _planned(self, task: Task, annotator: str) -> Task:
        """Apply the overlap plan to a task. One for two people loses its usual suggestions."""
        book, ref = self.book, task.ref
        if task.batch or not book.project.settings.overlap:
            return task
        tasks = (task for task in self.seats.tasks() if task.ref.id not in book.ledger.labelled)
        plan = book.overlap.plan_for(ref.id, (task.plan for task in tasks if not task.batch))
        is_spoilt = ref.id in book.ledger.phrases or self.has_seen(annotator, ref)
        if plan == "once" or (is_spoilt and not book.overlap.is_by_document(ref.id)):
            return replace(task, plan="once")
        best = task.best if book.project.settings.overlap_preannotation else None
        shown = None if best is None else self.for_both(ref, best)
        return Task(
            "overlap", ref, shown, plan=plan, is_active=task.is_active, strategy=task.strategy
        )

    def for_both(self, ref: Ref, marks: Marks) -> Marks:
        """Return only the chunks, which is what the ledger keeps for the second annotator."""
        types = self.book.project.settings.types
        return self.as_suggested(ref, chunks_of(marks, ids.characters(ref.tokens), types))

    def as_suggested(self, ref: Ref, chunks: Iterable[Span]) -> Marks:
        return self.book.lines.suggested(ref, Annotation.of_chunks(chunks))

    def has_seen(self, annotator: str, ref: Ref) -> bool:
        """Whether the annotator has been shown a model's tagging of the sentence."""
        return any(ref.tokens in self.revealed[annotator, mode] for mode in ("choose", "correct"))

    def _new(self, seat: Seat, mode: str, takes: bool) -> Task | None:
        level, is_wanted = self.book.history.levels[seat.annotator], self._wanted()
        # The same sentence in another mode would give away the model's favourite.
        others = () if self.book.stamp else {"choose", "correct"} - {mode}
        revealed = [self.revealed[seat.annotator, other] for other in others]

        def avoiding(*avoided: set[Tokens]) -> Callable[[Ref], bool]:
            return lambda ref: (
                all(ref.tokens not in tokens for tokens in avoided) and is_wanted(ref)
            )

        holds = [self.seats.held(but=seat), self.seats.held(but=seat, within=QUIET_AFTER)]
        for held in (*holds, set[Tokens]()) if takes else holds:
            task = self.source.next_task(mode, level, avoiding(held, *revealed))
            stand_in = "correct" if mode == "choose" else mode
            if task := task or self.source.next_task(stand_in, level, avoiding(held)):
                return self._planned(task, seat.annotator)
        return None

    def _wanted(self) -> Callable[[Ref], bool]:
        """Return a test of whether to ask for a sentence. A copy of an answered one fails it."""
        if self.book.stamp:
            waiting = self.book.open_ids()
            return lambda ref: ref.id in waiting and self._is_for_viewer(ref)
        book = self.book
        return lambda ref: (
            book.judged.get(ref.tokens, 0) <= 0
            and not self._is_anothers(ref.id)
            and book.lines.is_in_pool(ref)
        )

    def _is_for_viewer(self, ref: Ref) -> bool:
        """Whether the viewer may be given a batch's sentence, to label, review or second."""
        book = self.book
        if ref.id not in book.ledger.labelled:
            return True
        line, name = book.lines.line(ref), book.viewer.name
        if book.under_review(book.stamp, ref.id):
            return bool(line.judgement) and not (line.is_second or book.viewer.is_confined)
        return line.is_unread and all(a.annotator != name for a in book.history.answers_to(ref.id))

    def _with_phrases(self, task: Task) -> Task:
        """Return the task with people's marks in its unread sentence overriding the guesses."""
        ledger, lines = self.book.ledger, self.book.lines
        is_marked = task.ref.id in ledger.phrases or ledger.drafts_on(task.ref.id)
        if not is_marked or task.best is None or task.ref.id in ledger.labelled:
            return task
        marks = lines.marks(lines.line(task.ref))
        if task.is_choice and all(under(marks, option) == option for option in task.options):
            return task
        return replace(task, mode="correct", options=(), suggested=under(marks, task.best))
