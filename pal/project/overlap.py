"""The overlap plan: which sentences two people are to annotate."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from pal.project import ids
from pal.project.apart import Share
from pal.project.contents import Contents
from pal.project.events import Judgement, Plan, Ref
from pal.text.sentences import Span

_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and in step with no pattern


class Overlap:
    """It follows the ledger if it is told which sentences change.

    A sentence is planned as it is handed out, so that it can go out unmarked. A count decides, and
    not chance, so the share is met closely even in a small project.
    """

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.ledger = contents.ledger
        self.settings = contents.project.settings
        self.is_on = bool(self.settings.overlap or self.settings.overlap_test_set)
        self._plans: dict[str, Plan] = {}  # of the labelled sentences that count towards the share
        self._counts: Counter[Plan] = Counter()
        self._unplanned: dict[str, tuple[bool, str]] = {}  # with each one's place in the draw
        self._drawn: set[str] = set()  # of those
        self._awaited: dict[str, None] = {}
        self.follow(self.ledger.labelled)

    def _redraw(self, sentence_ids: list[str]) -> list[str]:
        """Draw at random among the sentences that were labelled with no plan.

        Those with two versions already count first. Return all whose lot has changed.
        """
        is_changed = False
        for id_ in sentence_ids:
            before, labels = self._unplanned.pop(id_, None), self.ledger.labels(id_)
            is_unplanned = labels and not (labels[0].plan or self._is_doubled_test(labels[0]))
            if is_unplanned and any(self.ledger.authors(id_)):
                self._unplanned[id_] = len(self.ledger.readers(id_)) < 2, ids.key_of(id_)
            is_changed |= before != self._unplanned.get(id_)
        if not is_changed:
            return []
        whole = set(filter(self.is_by_document, self._unplanned))
        loose = sorted(self._unplanned.keys() - whole, key=self._unplanned.__getitem__)
        drawn = {
            *filter(self.has_document, whole),
            *loose[: round(self.settings.overlap * len(loose))],
        }
        self._drawn, changed = drawn, drawn ^ self._drawn
        return sorted(changed.difference(sentence_ids))

    def follow(self, sentence_ids: Iterable[str]) -> None:
        named = list(sentence_ids) if self.is_on else []
        for id_ in named + self._redraw(named):
            self._counts[self._plans.pop(id_, "")] -= 1
            is_wanted = False
            for label in self.ledger.labels(id_)[:1]:
                is_planned = bool(self.settings.overlap) and label.plan == "twice"
                is_wanted = is_planned or id_ in self._drawn or self._is_doubled_test(label)
                if label.plan and not self._is_doubled_test(label):
                    self._plans[id_] = label.plan
                    self._counts[label.plan] += 1
            if is_wanted and len(self.ledger.readers(id_)) < 2:
                self._awaited[id_] = None
            else:
                self._awaited.pop(id_, None)

    def is_test(self, label: Judgement) -> bool:
        path = self.contents.filing.paths.get(label.slot)
        return bool(path and path.parent == self.contents.project.evaluation_dir)

    def _is_doubled_test(self, label: Judgement) -> bool:
        return self.settings.overlap_test_set and self.is_test(label)

    # Sentences that one person has annotated

    def __contains__(self, id_: str) -> bool:
        """Whether it awaits its second annotator."""
        return id_ in self._awaited

    def __iter__(self) -> Iterator[str]:
        return iter(self._awaited)

    def __len__(self) -> int:
        return len(self._awaited)

    def awaited_from(self, share: Share, annotator: str = "") -> Iterator[Judgement]:
        """Yield the labels whose second reading falls to this clone, and that no batch has out.

        Those by `annotator`, who is by default the clone's, are left out.
        """
        batches = (b for b in self.ledger.batches.values() if not b.is_closed)
        out = {offer.id for batch in batches for offer in batch.offers if offer.is_second}
        for id_ in self._awaited:
            if id_ in out or (annotator or share.name) in (first := self.ledger.readers(id_)):
                continue
            if share.is_second(id_, first, self.is_by_document(id_)):
                yield self.ledger.labels(id_)[0]

    def uncut(self, label: Judgement) -> Ref:
        """Return a sentence with its document's tokens, as a cut would show the first's mark."""
        library = self.contents.library
        is_raw = not label.edges and library.is_raw(label.id)
        return library.uncut(label.id) if is_raw else label.ref

    def preannotation(self, label: Judgement) -> tuple[Span, ...] | None:
        """Return the marks that the second starts from: just what the first was shown, or none.

        A model of today would have learnt the first's answer.
        """
        if not self.settings.overlap_preannotation:
            return None
        for answer in reversed(self.ledger.answers.values()):
            if answer.sentence == label.id and answer.suggested is not None:
                return self._listed(Ref("", answer.tokens).as_marks(answer.suggested))
        batches = (b for b in reversed(self.ledger.batches.values()) if b.purpose == "training")
        offer = next((o for batch in batches for o in batch.offers if o.id == label.id), None)
        return self._listed(offer.as_marks(offer.spans)) if offer else None

    def _listed(self, marks: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(mark for mark in marks if mark.type in self.settings.types)

    # Sentences that nobody has

    def is_by_document(self, id_: str) -> bool:
        library = self.contents.library
        if self.settings.overlap_unit != "document" or not library.has(id_):
            return False
        return not library.texts[library.numbers[ids.stem(id_)]][1].loose

    def has_document(self, id_: str) -> bool:
        """Whether the sentence's document is one to be annotated twice."""
        number = self.contents.library.numbers.get(ids.stem(id_))
        return number is not None and (number + 1) * _GOLDEN % 1 < self.settings.overlap

    def plan_in_document(self, id_: str) -> Plan:
        """Return the plan for a sentence that is read with its whole document."""
        return "twice" if self.has_document(id_) else "once" if self.settings.overlap else ""

    def plan_for(self, id_: str, underway: Iterable[Plan]) -> Plan:
        """Return a sentence's plan, given those of the others that the page has `underway`."""
        if not self.settings.overlap or self.is_by_document(id_):
            return self.plan_in_document(id_)
        counts = Counter([*underway, *(o.plan for o in self.ledger.waiting("training"))])
        twice = self._counts["twice"] + counts["twice"]
        total = twice + self._counts["once"] + counts["once"] + 1
        return "twice" if twice + 0.5 <= self.settings.overlap * total else "once"


class TeamCounts(Struct):
    """Each is a number of labelled sentences."""

    doubled: int
    awaiting_second: int
    disputed: int
    with_majority: int  # of the disputed
    settled: int  # whose versions differ, and that someone has decided


def team_counts(contents: Contents) -> TeamCounts:
    view = contents.view
    several = [case for case in view.cases.values() if len(case.versions) > 1]
    decided = (case for case in several if case.judgement.settles and not case.is_open)
    return TeamCounts(
        sum(case.is_doubled for case in several),
        len(Overlap(contents)),
        len(view.disputes),
        sum(case.majority is not None for case in view.disputes.values()),
        sum(case.had_differences for case in decided),
    )
