"""The state of the annotation page, with no HTTP in it.

Each browser tab has a seat. An action names the ticket of the task that it was meant for, so one
that arrives twice takes effect once.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pal.actions.answer import AnswerBook
from pal.learning.selection.alternatives import adapt
from pal.project.events import Answer, Ref, Status
from pal.project.store.lock import publish_shown
from pal.text.sentences import Sentence, Tokens
from pal.web.sources import Source
from pal.web.supply import ANSWERS_BEFORE_RETRAINING, Retrainer
from pal.web.tasks import Task

ABANDONED_AFTER = 300.0  # seconds without a sign of life from a tab


@dataclass(frozen=True)
class Request:
    tab: str
    annotator: str
    mode: str
    action: str = "look"  # or answer, skip, undo, back, forward, resume, or switch (of mode)
    ticket: str = ""
    seconds: float = 0.0
    pick: Any = None  # which of the two alternatives, as shown
    spans: Any = None


@dataclass
class _Seat:
    seen: float = 0.0
    task: Task | None = None
    revising: Task | None = None  # shown in front of the task
    undoable: list[tuple[Task, float]] = field(default_factory=list)  # with the level before
    glimpsed: set[Tokens] = field(default_factory=set)  # left unanswered by a change of mode

    @property
    def ticket(self) -> str:
        return shown.ticket if (shown := self.revising or self.task) else ""


class Desk:
    def __init__(
        self,
        book: AnswerBook,
        source: Source,
        retrainer: Retrainer,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.project = book.project
        self.book = book
        self.source = source
        self.retrainer = retrainer
        self.clock = clock
        self._seats: dict[str, _Seat] = {}
        self._done: set[Tokens] = set()
        self._shown: set[Tokens] = set()
        self._lock = threading.Lock()

    def handle(self, request: Request) -> dict[str, Any]:
        """Act on the request, and say what the tab is to show. An answer is on disk by then."""
        with self._lock, self.book.open() as is_changed:
            seat = self._seats.setdefault(request.tab, _Seat())
            seat.seen = self.clock()
            self.retrainer.changes += is_changed * ANSWERS_BEFORE_RETRAINING
            notice = (
                self._act(seat, request) if request.ticket == seat.ticket else self._stale(request)
            )
            if not self.book.stamp:
                self.retrainer.advance()
            self._fill(seat, request)
            if not self.book.stamp and not seat.task:
                self.retrainer.advance(urgent=True)
            return self._view(seat, request.annotator) | {"notice": notice}

    # Actions

    def _act(self, seat: _Seat, request: Request) -> str:
        if request.action in ("back", "forward"):
            return self._browse(seat, request.annotator, -1 if request.action == "back" else 1)
        if request.action in ("resume", "switch"):
            seat.revising = None
        if request.action == "undo":
            return self._undo(seat, request)
        if request.action in ("answer", "skip") and (task := seat.revising or seat.task):
            return self._answer(seat, task, request)
        return ""

    def _stale(self, request: Request) -> str:
        repeated = request.action in ("answer", "skip")
        return "That sentence had been answered already. Go back to change it." if repeated else ""

    def _answer(self, seat: _Seat, task: Task, request: Request) -> str:
        status: Status = "skipped"
        choice, sentence = None, task.shown.with_spans(())
        if request.action == "answer":
            status = "labelled"
            choice, sentence = task.read(request.pick, request.spans, self.project.settings.types)
        late = not seat.revising and not self._open()(task.ref)
        level = before = self.book.level_of(request.annotator)
        if choice and not late:
            level = adapt(before, choice == "neither", self.project.settings.target_neither_share)
        logged = replace(task, answer_id=task.ticket) if late else task
        self._save(logged, request, "superseded" if late else status, sentence, level, choice)
        if seat.revising:
            seat.revising, seat.undoable = None, []
            return "Your earlier answer is changed."
        seat.task = None
        if late:
            return "That sentence was taken elsewhere meanwhile. Your answer is only in the log."
        seat.undoable = [*seat.undoable[-99:], (task, before)]
        self._done.add(sentence.tokens)
        return ""

    def _undo(self, seat: _Seat, request: Request) -> str:
        if seat.revising or not seat.undoable or (self.book.batch and self.book.batch.is_closed):
            return "There is nothing to undo. Use Back to change an earlier answer."
        task, level = seat.undoable[-1]
        self._save(task, replace(request, seconds=0), "withdrawn", task.shown.with_spans(()), level)
        seat.undoable.pop()
        self._done.discard(task.shown.tokens)
        seat.task = Task(
            task.mode, task.ref, task.shown, task.question, task.answer_id, swapped=task.swapped
        )
        return "Your last answer is taken back."

    def _browse(self, seat: _Seat, annotator: str, step: int) -> str:
        own = self._own(annotator)
        at = seat.revising.answer_id if seat.revising else None
        place = next((n for n, answer in enumerate(own) if answer.id == at), len(own)) + step
        while 0 <= place < len(own) and not self.book.in_files(own[place]):
            place += step
        if place < 0:
            return "There is no earlier answer."
        if place < len(own):
            ref, earlier = self.book.as_it_stands(own[place])
            seat.revising = Task("revise", ref, earlier, answer_id=own[place].id)
        else:
            seat.revising = None
        return ""

    def _save(
        self,
        task: Task,
        request: Request,
        status: Status,
        sentence: Sentence,
        level: float,
        choice: str | None = None,
    ) -> None:
        answer = Answer(
            id=task.answer_id,
            annotator=request.annotator,
            mode=task.mode,
            seconds=round(request.seconds, 1),
            status=status,
            choice=choice,
            level=round(level, 6),
            sentence=task.ref.id,
            tokens=sentence.tokens,
            spans=sentence.spans,
            suggested=task.shown.spans if task.mode == "correct" else None,
            batch=self.book.stamp,
        )
        self.book.save(answer, task.ref)
        self.retrainer.changes += 1

    # Handing out sentences

    def _open(self) -> Callable[[Ref], bool]:
        """Tells whether a sentence is still to be answered. No copy of an answered one is."""
        if self.book.stamp:
            waiting = self.book.open_ids()
            return lambda ref: ref.id in waiting
        return lambda ref: ref.tokens not in self._done and self.book.is_in_pool(ref)

    def _held(self, but: _Seat | None = None) -> set[Tokens]:
        active = (s for s in self._seats.values() if self.clock() - s.seen < ABANDONED_AFTER)
        return {seat.task.shown.tokens for seat in active if seat.task and seat is not but}

    def _fill(self, seat: _Seat, request: Request) -> None:
        modes = self.source.modes()
        mode = request.mode if request.mode in modes else modes[0]
        if request.action == "switch" and seat.task and seat.task.mode != mode:
            # The same sentence in another mode would give away the model's favourite.
            seat.glimpsed.add(seat.task.shown.tokens)
            seat.task = None
        held, level = self._held(but=seat), self.book.level_of(request.annotator)
        for avoided in (held,) if self.book.stamp else (held | seat.glimpsed, held):
            is_free = partial(_is_free, self._open(), avoided)
            seat.task = seat.task or self.source.next_task(mode, level, is_free)
        if self._shown != (shown := self._held()):
            publish_shown(self.project, shown)
            self._shown = shown

    def _own(self, annotator: str) -> list[Answer]:
        answers = self.book.ledger.answers.values()
        return [
            a
            for a in answers
            if a.stands and (a.annotator, a.batch) == (annotator, self.book.stamp)
        ]

    def _view(self, seat: _Seat, annotator: str) -> dict[str, Any]:
        task, own = seat.revising or seat.task, self._own(annotator)
        labelled = [answer for answer in own if answer.status == "labelled"]
        ids = [answer.id for answer in own]
        return {
            "task": task and task.view(),
            "revising": ids.index(task.answer_id) + 1 if task and task.answer_id in ids else None,
            "modes": self.source.modes(),
            "answered": len(labelled),
            "skipped": len(own) - len(labelled),
            "batch_left": len(self.book.open_ids()) if self.book.stamp else None,
            "trained_on": self.retrainer.supply.trained_on,
            "training": self.retrainer.busy,
            "failure": self.retrainer.failure,
        }


def _is_free(is_open: Callable[[Ref], bool], avoided: set[Tokens], ref: Ref) -> bool:
    return ref.tokens not in avoided and is_open(ref)
