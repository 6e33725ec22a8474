"""What the page shows at one time, and what of it the browser may know."""

from dataclasses import dataclass, field
from secrets import SystemRandom, token_urlsafe
from typing import Any

from pal.errors import PalError
from pal.learning.selection.alternatives import Question
from pal.project.events import Ref
from pal.text.sentences import Sentence, Span


@dataclass(frozen=True)
class Task:
    mode: str  # choose, correct, plain or revise
    ref: Ref
    shown: Sentence  # what the editor starts with
    question: Question | None = None
    answer_id: str = field(default_factory=lambda: token_urlsafe(9))
    ticket: str = field(default_factory=lambda: token_urlsafe(9))  # new each time it is shown
    # Drawn from the system, since anyone who knew the project's seed could work it out.
    swapped: bool = field(default_factory=lambda: SystemRandom().random() < 0.5)

    @property
    def alternatives(self) -> list[tuple[str, Sentence]]:
        if not self.question:
            return []
        ranked = [("first", self.question.best), ("second", self.question.second)]
        return ranked[::-1] if self.swapped else ranked

    def view(self) -> dict[str, Any]:
        """Nothing here depends on which tagging the model prefers."""
        return {
            "ticket": self.ticket,
            "mode": self.mode,
            "tokens": self.shown.tokens,
            "spans": self.shown.spans,
            "alternatives": [sentence.spans for _, sentence in self.alternatives],
            "disputed": self.question.disputed if self.question else [],
        }

    def read(self, pick: Any, spans: Any, types: tuple[str, ...]) -> tuple[str | None, Sentence]:
        """The choice to log and the sentence to save, from what the browser sent."""
        if type(pick) is int and 0 <= pick < len(self.alternatives):
            return self.alternatives[pick]
        allowed = {*types, *(span.type for span in self.shown.spans)}
        try:
            marked = [Span(*span) for span in spans]
            if all(type(a) is type(b) is int and type_ in allowed for a, b, type_ in marked):
                return "neither" if self.question else None, self.shown.with_spans(marked)
        except (TypeError, ValueError):
            pass
        raise PalError("The answer's chunks do not fit the sentence or the project's types.")
