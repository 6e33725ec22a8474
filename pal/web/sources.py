"""Where tasks come from: the pool, or a batch."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec.structs import replace

from pal.annotation.patching import patched
from pal.annotation.records import Annotation
from pal.project.events import SEED_SET, Offer, Ref
from pal.project.ledger import Batch
from pal.text.sentences import Sentence
from pal.web.supply import Retrainer
from pal.web.tasks import Task
from pal.workflow.corrections.returns import current_state
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.marks import Marks

IsFree = Callable[[Ref], bool]


class Source(Protocol):
    def next_task(self, mode: str, level: float, is_free: IsFree) -> Task | None: ...

    def modes(self) -> Sequence[str]:
        """Return the modes that can be used just now. The first stands in for any other."""


class PoolSource:
    def __init__(self, book: AnswerBook, retrainer: Retrainer) -> None:
        self.book = book
        self.retrainer = retrainer

    def modes(self) -> Sequence[str]:
        if self.retrainer.supply.trained_on:
            return "choose", "correct", "plain"
        return ("correct", "plain") if self.retrainer.supply.suggested else ("plain",)

    def next_task(self, mode: str, level: float, is_free: IsFree) -> Task | None:
        supply, refs, lines = self.retrainer.supply, self.retrainer.supply.refs, self.book.lines
        if mode == "choose":
            question = supply.questions.pick(level, lambda pair: is_free(refs[pair.best.tokens]))
            return Task.asking(refs[question.best.tokens], question, lines) if question else None
        settings = self.retrainer.project.settings
        is_active = bool(supply.trained_on) and settings.selects_actively
        strategy = str(settings.selection_strategy) if supply.trained_on else SEED_SET
        for sentence in supply.sentences:
            if is_free(ref := refs[sentence.tokens]):
                guess = supply.guesses.get(sentence.tokens) or sentence
                shown = lines.suggested(ref, guess) if mode == "correct" else None
                doubts = supply.doubts.get(sentence.tokens, []) if mode == "correct" else []
                return Task(
                    mode, ref, shown, doubts=tuple(doubts), is_active=is_active, strategy=strategy
                )
        return None


class BatchSource:
    """The batch's sentences in order, with any corrections that its .ann file already has."""

    def __init__(self, book: AnswerBook, batch: Batch) -> None:
        self.book = book
        self.stamp = batch.stamp
        is_open = book.ledger.remaining(batch)
        sentences = current_state(book.contents, batch) if is_open else batch.sentences
        self.offers = list(zip(batch.offers, sentences, strict=True))
        # Hiding the chunks of a sentence under review would invite saving it without them.
        self._modes: Sequence[str] = (
            ("correct",) if batch.purpose == "review" else ("correct", "plain")
        )
        if batch.purpose != "review" and not any(sentence.spans for sentence in sentences):
            self._modes = ("plain",)

    def modes(self) -> Sequence[str]:
        return self._modes

    def next_task(self, mode: str, level: float, is_free: IsFree) -> Task | None:
        for offer, sentence in self.offers:
            if not is_free(offer):
                continue
            marks = self._marks(offer, sentence)
            if offer.plan == "twice":
                return Task("overlap", offer.ref, marks or None, batch=self.stamp, plan="twice")
            shown = marks if mode == "correct" else None
            return Task(mode, offer.ref, shown, batch=self.stamp, plan=offer.plan)
        return None

    def _marks(self, offer: Offer, sentence: Sentence) -> Marks:
        """Return the marks to show. A review has all its sentence's, even those its tool lacks."""
        lines = self.book.lines
        shown = (sentence == offer.sentence and offer.shown) or Annotation.of_sentence(sentence)
        if offer.revises:
            shown = patched(replace(shown, layers=frozenset()), lines.annotation(lines.line(offer)))
        return lines.suggested(offer, shown)
