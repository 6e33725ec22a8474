"""One sentence as it is put to an annotator."""

from dataclasses import dataclass, field, replace
from secrets import SystemRandom, token_urlsafe
from typing import Any

from pal.learning.selection.alternatives import Question
from pal.project.events import Ref, Slot
from pal.text.sentences import Span

Marks = tuple[Span, ...]


@dataclass(frozen=True)
class Task:
    mode: str  # choose, correct, plain or revise
    ref: Ref
    suggested: Marks | None = None  # what the editor starts with, if not the sentence's own marks
    question: Question | None = None
    batch: str | None = None  # the stamp of the one that it is from
    slot: Slot | None = None  # of the judgement that it revises
    is_second_look: bool = False
    answer_id: str = field(default_factory=lambda: token_urlsafe(9))
    ticket: str = field(default_factory=lambda: token_urlsafe(9))  # new each time it is shown
    # Drawn from the system, since anyone who knew the project's seed could work it out.
    swapped: bool = field(default_factory=lambda: SystemRandom().random() < 0.5)

    @classmethod
    def asking(cls, ref: Ref, question: Question) -> "Task":
        return cls("choose", ref, ref.as_marks(question.agreed.spans), question)

    def again(self) -> "Task":
        return replace(self, ticket=token_urlsafe(9))

    @property
    def alternatives(self) -> list[tuple[str, Marks]]:
        """In the order shown, each with its rank."""
        if not self.question:
            return []
        pairs = (("first", self.question.best), ("second", self.question.second))
        ranked = [(rank, self.ref.as_marks(sentence.spans)) for rank, sentence in pairs]
        return ranked[::-1] if self.swapped else ranked

    @property
    def disputed(self) -> list[tuple[int, int]]:
        offsets = self.ref.offsets()
        tokens = self.question.disputed if self.question else []
        return [(offsets[token], offsets[token + 1]) for token in tokens]

    def view(self) -> dict[str, Any]:
        """Nothing here depends on which tagging the model prefers."""
        return {
            "ticket": self.ticket,
            "mode": self.mode,
            "sentence": self.ref.id,
            "suggested": self.suggested,
            "alternatives": [marks for _, marks in self.alternatives],
            "disputed": self.disputed,
        }
