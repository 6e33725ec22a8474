"""Asking about many sentences, a few at once. Each reply is on disk as soon as it has come."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from time import monotonic
from typing import NamedTuple

from pal import progress
from pal.errors import PalError
from pal.formats.inputs import tagging_of
from pal.formats.sources import Source
from pal.project.events import Ref
from pal.project.suggestions import Seen
from pal.text.characters import hashes_of
from pal.text.corpus import Corpus
from pal.text.sentences import as_text
from pal.workflow.asking.chat import BadReply, Busy, Chat, Failure, TooLong
from pal.workflow.asking.prompts import WHERE, Shown, Task
from pal.workflow.intake.seen import seen_in

WAITS = (0.5, 2.0, 8.0)  # seconds before each further try, unless the server names more
_LONGEST_WAIT = 300
_FAILURES_IN_ROW = 20  # sentences, after which the server is taken to be of no use
_SECONDS_TO_FINISH = 10  # for the requests that are under way at Ctrl+C


class Question(NamedTuple):
    ref: Ref
    text: str
    examples: Sequence[Shown]


@dataclass
class Tally:
    answered: int = 0  # sentences
    mentions: int = 0
    absent: int = 0  # quotes that are not in their text
    untyped: int = 0  # mentions of no type of the project
    loose: int = 0  # relations that join no two mentions
    shortened: int = 0  # sentences that got fewer examples, to fit the model's context
    failures: Counter[str] = field(default_factory=Counter)  # sentences, by reason


class Run:
    def __init__(self, chat: Chat, task: Task, keep: Callable[[Seen], None]) -> None:
        self._chat, self._task, self._keep = chat, task, keep
        self.tally = Tally()
        self._lock, self._stop, self._is_over = Lock(), Event(), False
        self._error: BaseException | None = None
        self._in_row, self._quiet_until = 0, 0.0

    def ask(self, questions: Iterator[Question], total: int, parallel: int) -> None:
        """Ask the questions. Once this has returned or raised, no further reply is kept."""
        finished = [Event() for _ in range(min(parallel, total))]
        try:
            for event in finished:
                Thread(target=self._work, args=(questions, event), daemon=True).start()
            for event in finished:
                while not event.wait(0.2):
                    done = self.tally.answered + self.tally.failures.total()
                    progress.report(f"Asked about {done:,} of {total:,} sentences", done, total)
        finally:
            self._stop.set()
            with suppress(KeyboardInterrupt):
                deadline = monotonic() + _SECONDS_TO_FINISH
                for event in finished:
                    progress.report("Waiting for the last replies")
                    event.wait(max(deadline - monotonic(), 0))
            with self._lock:
                self._is_over = True
        if self._error:
            raise self._error

    def _work(self, questions: Iterator[Question], finished: Event) -> None:
        try:
            while not self._stop.is_set():
                with self._lock:
                    question = next(questions, None)
                if not question:
                    break
                try:
                    self._insist(question)
                except Failure as failure:
                    self._count(failure)
        except Exception as error:
            self._error = self._error or error
            self._stop.set()
        finally:
            finished.set()

    def _count(self, failure: Failure) -> None:
        with self._lock:
            self.tally.failures[str(failure)] += 1
            self._in_row += not (self.tally.answered and isinstance(failure, BadReply | TooLong))
            if self._in_row >= _FAILURES_IN_ROW:
                raise PalError(f"Stopped after {self._in_row} sentences with no answer: {failure}.")

    def _insist(self, question: Question) -> None:
        """Try again as long as that may help."""
        waits, examples, is_retry = iter(WAITS), question.examples, False
        while not self._stop.wait(max(self._quiet_until - monotonic(), 0)):
            try:
                return self._try(question, examples, is_retry)
            except Busy as busy:
                if (wait := next(waits, None)) is None:
                    raise
                if busy.seconds > _LONGEST_WAIT:
                    raise PalError(
                        f"The server asks to wait {busy.seconds:,.0f} seconds."
                    ) from None
                self._quiet_until = max(self._quiet_until, monotonic() + busy.seconds)
                self._stop.wait(wait)
            except TooLong:
                if not examples:
                    raise
                examples = examples[: len(examples) // 2]
            except BadReply:
                if is_retry:
                    raise
                is_retry = True

    def _try(self, question: Question, examples: Sequence[Shown], is_retry: bool) -> None:
        (ref, text, _), task = question, self._task
        reply = self._chat.complete(task.messages(text, examples), task.json_schema, is_retry)
        placing, untyped = task.read(reply, text)
        source = Source("", "", WHERE, text, [], placing.marks, placing.relations, checked=True)
        tagging = tagging_of(source, as_text([ref.tokens]))
        hash_, layers = int(hashes_of(Corpus.of([ref.tokens]))[0]), frozenset(task.schema.layers)
        seen = seen_in(tagging, (0, len(tagging.text)), hash_, task.schema, layers)
        with self._lock:
            if seen and not self._is_over:
                self._keep(seen)
                tally, self._in_row = self.tally, 0
                tally.answered += 1
                tally.mentions += len(placing.marks)
                tally.absent += len(placing.absent)
                tally.untyped += untyped
                tally.loose += placing.loose
                tally.shortened += len(examples) < len(question.examples)
