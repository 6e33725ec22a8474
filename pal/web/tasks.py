"""One sentence as it is put to an annotator."""

from dataclasses import dataclass, field, replace
from secrets import SystemRandom, token_urlsafe
from typing import Any

from msgspec import structs

from pal.annotation.layers import CODES
from pal.annotation.records import Annotation, merged
from pal.annotation.schema import Schema
from pal.learning.options import TWO_ALTERNATIVES
from pal.learning.selection.alternatives import Question
from pal.project import ids
from pal.project.cases import Case, Vote
from pal.project.events import Plan, Ref
from pal.text.placed import Extent
from pal.workflow.page.lines import Lines
from pal.workflow.page.marks import Marks, as_marks, in_common, named, written


@dataclass(frozen=True)
class Task:
    mode: str  # choose, correct, plain, overlap, quick, revise or adjudicate
    ref: Ref
    suggested: Marks | None = None  # what the editor starts with, if not the sentence's marks
    options: tuple[Marks, ...] = ()  # the model's best first, or the `versions` in their order
    doubts: tuple[Extent, ...] = ()  # of the model's, in what is suggested
    batch: str | None = None  # the stamp of the one that it is from
    plan: Plan = ""
    case: Case | None = None  # that is to be adjudicated
    versions: tuple[Vote, ...] = ()
    is_second_look: bool = False
    is_active: bool | None = False  # a model chose it for being hard; None if a restart lost that
    strategy: str = ""  # by which it was chosen from the pool, if that is known
    is_taken_up: bool = False  # from before a restart, so only its tab knows what it showed
    answer_id: str = field(default_factory=lambda: token_urlsafe(9))
    ticket: str = field(default_factory=lambda: token_urlsafe(9))  # new each time it is shown
    # Drawn from the system, since anyone who knew the project's seed could work it out.
    swapped: bool = field(default_factory=lambda: SystemRandom().random() < 0.5)

    @classmethod
    def asking(cls, ref: Ref, question: Question, lines: Lines) -> "Task":
        pair = question.annotations or (question.best, question.second)
        best, second = (lines.suggested(ref, guess) for guess in pair)
        task = cls("choose", ref, in_common(best, second), (best, second))
        return replace(task, is_active=True, strategy=TWO_ALTERNATIVES)

    @classmethod
    def adjudicating(cls, case: Case, schema: Schema) -> "Task":
        versions = tuple(SystemRandom().sample(case.alternatives, len(case.alternatives)))
        anonymous = (named(vote.annotation, case.judgement.id, anew=True) for vote in versions)
        options = tuple(as_marks(annotation, schema) for annotation in anonymous)
        start = as_marks(_to_be_decided(case), schema)
        return cls("adjudicate", case.judgement.ref, start, options, case=case, versions=versions)

    @property
    def is_choice(self) -> bool:
        """Whether the task has a model's two best annotations."""
        return bool(self.options) and not self.case

    @property
    def is_teamwork(self) -> bool:
        """Whether the task must be shown just as it is, with no later suggestion."""
        return self.mode in ("overlap", "adjudicate")

    @property
    def best(self) -> Marks | None:
        return self.options[0] if self.is_choice else self.suggested

    @property
    def basis(self) -> str:
        """A digest of the versions that an adjudicator is to decide between."""
        return ids.key_of(ascii(sorted(map(repr, self.options)))) if self.case else ""

    def again(self) -> "Task":
        return replace(self, ticket=token_urlsafe(9))

    @property
    def alternatives(self) -> list[tuple[str, Marks]]:
        """The options in the order shown, each with its rank."""
        if not self.is_choice:
            return [("version", marks) for marks in self.options]
        ranked = list(zip(("first", "second"), self.options, strict=True))
        return ranked[::-1] if self.swapped else ranked

    @property
    def disputed(self) -> list[tuple[int, int]]:
        """Each stretch where the alternatives differ, in any layer."""
        if self.case:
            return self.case.differences
        if not self.options:
            return []
        said = [dict(_statements(marks)) for marks in self.options]
        return merged(
            extent for key in said[0].keys() ^ said[1].keys() for extent in (said[0] | said[1])[key]
        )

    def view(self) -> dict[str, Any]:
        """Return the task for a tab, with no sign of a favourite or of a version's author."""
        return {
            "ticket": self.ticket,
            "mode": self.mode,
            "basis": self.basis,
            "sentence": self.ref.id,
            "suggested": None if self.suggested is None else written(self.suggested),
            "doubts": self.doubts,
            "alternatives": [written(marks) for _, marks in self.alternatives],
            "about": [self.case.in_words(vote) for vote in self.versions] if self.case else [],
            "disputed": self.disputed,
        }


def _statements(marks: Marks) -> list[tuple[object, list[tuple[int, int]]]]:
    """Return each thing that the marks say, with the stretches that it is about."""
    places = {mark.more.id: mark[:3] for mark in marks if mark.more}
    statements: list[tuple[object, list[tuple[int, int]]]] = []
    for mark in marks:
        place, here = mark[:3], [(mark.start, mark.end)]
        statements.append((place, here))
        if more := mark.more:
            statements += (((place, said), here) for said in (*more.values.items(), *more.codes))
            ends = ((tie.type, places[tie.other]) for tie in more.ties if tie.other in places)
            statements += (((place, type_, end), [*here, end[:2]]) for type_, end in ends)
    return statements


def _to_be_decided(case: Case) -> Annotation:
    """Return what all versions share. What they dispute, an adjudicator's save decides."""
    unchecked: dict[object, set[str]] = {}
    for mention in (m for vote in case.votes for m in vote.annotation.mentions):
        unchecked.setdefault(mention.place, set(mention.unchecked)).intersection_update(
            mention.unchecked
        )
    mentions = (
        structs.replace(
            m, unchecked=tuple(k for k in m.unchecked if k == CODES or k in unchecked[m.place])
        )
        for m in case.shared.mentions
    )
    return structs.replace(case.shared, mentions=tuple(mentions))
