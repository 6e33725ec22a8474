"""Where tasks come from: the pool, or an open batch."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from pal.project.events import Ref
from pal.project.ledger import Batch
from pal.text.sentences import Sentence
from pal.web.supply import Retrainer
from pal.web.tasks import Task

IsFree = Callable[[Ref], bool]


class Source(Protocol):
    def next_task(self, mode: str, level: float, is_free: IsFree) -> Task | None: ...

    def modes(self) -> Sequence[str]:
        """Those that can be used just now. The first stands in for any other."""


class PoolSource:
    def __init__(self, retrainer: Retrainer) -> None:
        self.retrainer = retrainer

    def modes(self) -> Sequence[str]:
        return ("choose", "correct", "plain") if self.retrainer.supply.trained_on else ("plain",)

    def next_task(self, mode: str, level: float, is_free: IsFree) -> Task | None:
        supply, refs = self.retrainer.supply, self.retrainer.supply.refs
        if mode != "choose":
            return _first_free(((refs[s.tokens], s) for s in supply.sentences), mode, is_free)
        question = supply.questions.pick(level, lambda own: is_free(refs[own.best.tokens]))
        return question and Task(mode, refs[question.best.tokens], question.agreed, question)


class BatchSource:
    """The batch's sentences in order, with any corrections that its .ann file already has."""

    def __init__(self, batch: Batch, sentences: Sequence[Sentence]) -> None:
        self.sentences = [
            (Ref(offer.id, sentence.tokens, offer.edges), sentence)
            for offer, sentence in zip(batch.offers, sentences, strict=True)
        ]
        # Hiding the chunks of a sentence under review would invite saving it without them.
        self._modes = ("correct",) if batch.purpose == "review" else ("correct", "plain")

    def modes(self) -> Sequence[str]:
        return self._modes

    def next_task(self, mode: str, level: float, is_free: IsFree) -> Task | None:
        return _first_free(self.sentences, mode, is_free)


def _first_free(stock: Iterable[tuple[Ref, Sentence]], mode: str, is_free: IsFree) -> Task | None:
    for ref, sentence in stock:
        if is_free(ref):
            return Task(mode, ref, sentence if mode == "correct" else sentence.with_spans(()))
    return None
