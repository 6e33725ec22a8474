"""Where tasks come from: the pool, or an open batch."""

from collections.abc import Callable, Sequence
from typing import Protocol

from pal.project.batches import Batch
from pal.text.sentences import Sentence, Tokens
from pal.web.supply import Retrainer
from pal.web.tasks import Task

IsFree = Callable[[Tokens], bool]


class Source(Protocol):
    batch: Batch | None

    def next_task(self, mode: str, level: float, is_free: IsFree) -> Task | None: ...

    def modes(self) -> Sequence[str]:
        """Those that can be used just now. The first stands in for any other."""


class PoolSource:
    batch: Batch | None = None

    def __init__(self, retrainer: Retrainer) -> None:
        self.retrainer = retrainer

    def modes(self) -> Sequence[str]:
        return ("choose", "correct", "plain") if self.retrainer.supply.trained_on else ("plain",)

    def next_task(self, mode: str, level: float, is_free: IsFree) -> Task | None:
        supply = self.retrainer.supply
        if mode != "choose":
            return _first_free(supply.sentences, mode, is_free)
        question = supply.questions.pick(level, lambda question: is_free(question.best.tokens))
        return Task(mode, question.agreed, question) if question else None


class BatchSource:
    """The batch's sentences in order, with any corrections that its .ann file already has."""

    def __init__(self, batch: Batch, sentences: Sequence[Sentence]) -> None:
        self.batch: Batch | None = batch
        self.sentences = sentences
        # Hiding the chunks of a sentence under review would invite saving it without them.
        self._modes = ("correct",) if batch.purpose == "review" else ("correct", "plain")

    def modes(self) -> Sequence[str]:
        return self._modes

    def next_task(self, mode: str, level: float, is_free: IsFree) -> Task | None:
        return _first_free(self.sentences, mode, is_free)


def _first_free(sentences: Sequence[Sentence], mode: str, is_free: IsFree) -> Task | None:
    sentence = next((sentence for sentence in sentences if is_free(sentence.tokens)), None)
    if sentence is None:
        return None
    return Task(mode, sentence if mode == "correct" else sentence.with_spans(()))
