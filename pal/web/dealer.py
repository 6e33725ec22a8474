"""Deciding which sentence a tab gets next."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from pal.actions.page.answers import overlaid
from pal.actions.page.book import AnswerBook
from pal.project.events import Ref
from pal.project.store.lock import publish_shown
from pal.text.sentences import Tokens
from pal.web.seats import QUIET_AFTER, Seat, Seats
from pal.web.sources import Source
from pal.web.tasks import Task


class Dealer:
    def __init__(self, book: AnswerBook, source: Source, seats: Seats) -> None:
        self.book = book
        self.source = source
        self.seats = seats
        self.answered: dict[str, Task] = {}  # by answer, so that an undo shows the same question
        # By annotator and mode: sentences of which they have seen the best tagging, or two best
        self.revealed: dict[tuple[str, str], set[Tokens]] = defaultdict(set)
        self._shown: set[Tokens] = set()

    def is_open(self, task: Task) -> bool:
        """Whether it is still to be answered."""
        if task.batch:
            return task.batch == self.book.stamp and task.ref.id in self.book.open_ids()
        return self.book.lines.is_in_pool(task.ref)

    def fill(self, seat: Seat, wanted: str, takes: bool = False) -> None:
        """Give the seat a task if it has none. If it `takes`, that may be another tab's."""
        modes = self.source.modes()
        mode = wanted if wanted in modes else modes[0]
        if not seat.task:
            seat.task = self._begun(seat, mode) or self._new(seat, mode, takes)
        if seat.task and seat.task.suggested is not None:
            if (task := self._with_phrases(seat.task)) != seat.task:
                seat.task = task.again()
            self.revealed[seat.annotator, seat.task.mode].add(seat.task.ref.tokens)
        self.publish()

    def publish(self) -> None:
        if self._shown != (shown := self.seats.held()):
            publish_shown(self.book.project, shown)
            self._shown = shown

    def returned(self, annotator: str, id_: str) -> Task | None:
        """The task for an answer that was taken back, if its sentence is open here."""
        answer = self.book.history.returned[annotator].get(id_)
        if not answer or answer.mode in ("document", "revise"):
            return None
        if not (line := self.book.lines.find(id_)):
            return None
        task = self.answered.get(answer.id)
        if not task:  # the server has been restarted
            suggested = None
            if answer.suggested is not None and not answer.recut:
                suggested = Ref(id_, answer.tokens).as_marks(answer.suggested)
            mode = "plain" if answer.mode == "plain" else "correct"
            task = Task(mode, line.ref, suggested, batch=answer.batch, answer_id=answer.id)
        return task.again() if self.is_open(task) else None

    def _begun(self, seat: Seat, mode: str) -> Task | None:
        """One that this annotator has worked on already, and that no other tab has."""
        held = self.seats.held(but=seat)
        for id_, answer in reversed(self.book.history.returned[seat.annotator].items()):
            task = self.returned(seat.annotator, id_)
            if task and task.ref.tokens not in held and (task.mode == mode or answer.spans):
                return task
        while seat.aside:
            if (task := seat.aside.pop()).ref.tokens not in held and self.is_open(task):
                return task.again()
        for other in self.seats.left_behind(seat.annotator):
            task = other.task
            if task and task.mode == mode and task.ref.tokens not in held and self.is_open(task):
                other.task = None
                return task.again()
        return None

    def _new(self, seat: Seat, mode: str, takes: bool) -> Task | None:
        level, is_wanted = self.book.history.levels[seat.annotator], self._wanted()
        # The same sentence in another mode would give away the model's favourite.
        others = () if self.book.stamp else {"choose", "correct"} - {mode}
        revealed = [self.revealed[seat.annotator, other] for other in others]

        def avoiding(*avoided: set[Tokens]) -> Callable[[Ref], bool]:
            return lambda ref: all(ref.tokens not in own for own in avoided) and is_wanted(ref)

        holds = [self.seats.held(but=seat), self.seats.held(but=seat, within=QUIET_AFTER)]
        for held in (*holds, set[Tokens]()) if takes else holds:
            task = self.source.next_task(mode, level, avoiding(held, *revealed))
            stand_in = "correct" if mode == "choose" else mode
            if task := task or self.source.next_task(stand_in, level, avoiding(held)):
                return task
        return None

    def _wanted(self) -> Callable[[Ref], bool]:
        """Tells whether to ask for a sentence. No copy of an answered one is asked for."""
        if self.book.stamp:
            waiting = self.book.open_ids()
            return lambda ref: ref.id in waiting
        book = self.book
        return lambda ref: book.judged.get(ref.tokens, 0) <= 0 and book.lines.is_in_pool(ref)

    def _with_phrases(self, task: Task) -> Task:
        """Phrases that someone has marked in the sentence come before the model's."""
        phrases = self.book.ledger.phrases.get(task.ref.id)
        if not phrases or task.suggested is None or task.slot:
            return task
        if (
            all(set(phrases.marks) <= set(marks) for _, marks in task.alternatives)
            and task.question
        ):
            return task
        best = task.ref.as_marks(task.question.best.spans) if task.question else task.suggested
        return replace(task, mode="correct", question=None, suggested=overlaid(phrases.marks, best))
