"""Telling people's work from a model's guesses in a BRAT export that has layers.

A guess stays one while it is as the model made it, under a cover that says its layer is unknown.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from pal.annotation.layers import CODES, NESTED, RELATION, layers_in_details
from pal.annotation.records import Relation, without_loose_ends
from pal.annotation.restricting import details_in
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.stretches import Stretches
from pal.formats.standoff.brat_config import PARTLY_CHECKED, UNCHECKED
from pal.formats.standoff.brat_guesses import Summary, words_in
from pal.formats.standoff.marks import Mark
from pal.text.placed import Extent


@dataclass
class Cover:
    type: str
    extents: list[Extent]
    unknown: list[str]  # the layers and types that it says are not checked
    summary: Summary | None


@dataclass
class Guesses:
    """What an .ann file says a model has guessed, by id."""

    spans: set[str] = field(default_factory=set)
    moved: set[str] = field(default_factory=set)  # those given other edges or another type
    # For each layer of a span, its values as `words_in` gives them
    values: dict[str, dict[str, set[str]]] = field(default_factory=lambda: defaultdict(dict))
    relations: set[str] = field(default_factory=set)  # those that nobody has changed


def taken(guesses: Guesses, marks: Sequence[Mark], covers: Sequence[Cover]) -> list[Mark]:
    """Return the marks with all guesses as checked, and take their layers off the covers."""
    for cover in covers:
        filled = cover.summary.layers if cover.summary else ()
        cover.unknown = [name for name in cover.unknown if name not in filled]
    return [
        replace(m, unchecked=tuple(set(m.unchecked).difference(guesses.values.get(m.id, ()))))
        for m in marks
    ]


class Sifter:
    """Takes the guesses out. Where someone has removed one, it takes the layer off the cover."""

    def __init__(
        self, file: InputFile, guesses: Guesses, covers: Sequence[Cover], layers: frozenset[str]
    ) -> None:
        self._layers = layers.union(*guesses.values.values())
        self._file, self._guesses, self._covers = file, guesses, covers
        self._unread = Stretches(e for c in covers if c.type == UNCHECKED for e in c.extents)
        partial = [(e, c) for c in covers if c.type == PARTLY_CHECKED for e in c.extents]
        self._partial = sorted(partial, key=lambda pair: pair[0])
        self._is_corrected = False

    def sift(
        self, marks: Sequence[Mark], relations: Sequence[Relation]
    ) -> tuple[list[Mark], list[Relation]]:
        guessed, by_id = self._guesses.relations, {mark.id: mark for mark in marks}
        drawn = (r for r in relations if r.id not in guessed and r.kind != "equivalence")
        related = {end for relation in drawn for end in relation.ends}
        touched = related | self._guesses.moved
        kept = [new for mark in marks for new in self._sifted(mark, mark.id in touched)]
        gone = by_id.keys() - {mark.id for mark in kept}
        for relation in (relation for relation in relations if relation.id in guessed):
            ends = (by_id[end] for end in relation.ends if end in by_id)
            if any(self._is_open(end, RELATION + relation.type) for end in ends):
                gone.add(relation.id)
        self._point_out(by_id, relations)
        left = without_loose_ends((r for r in relations if r.id not in gone), gone)
        return self._with_removals(kept, by_id), list(left)

    def _cover(self, mark: Mark) -> Cover | None:
        start = min(mark.fragments, default=(-1, -1))[0]
        at = bisect_right(self._partial, start, key=lambda pair: pair[0][0]) - 1
        return self._partial[at][1] if at >= 0 and start < self._partial[at][0][1] else None

    def _is_unread(self, mark: Mark) -> bool:
        return any(map(self._unread.touch, mark.fragments))

    def _is_open(self, mark: Mark, layer: str) -> bool:
        """Whether a guess about the mark in this layer is still unchecked."""
        if self._is_unread(mark):
            return True
        if not (cover := self._cover(mark)) or self._file.is_vouched_for(layer):
            return False
        is_found = NESTED in self._guesses.values.get(mark.id, ()) and layer != NESTED
        return is_found or layer in cover.unknown or layer in mark.unchecked

    def _changed(self, mark: Mark) -> set[str]:
        """Return the layers in which a person has overruled the model, or added to its span."""
        guessed = self._guesses.values.get(mark.id, {})
        changed = {k for k, words in guessed.items() if words != words_in(mark.details, k, str)}
        if mark.id in self._guesses.spans:
            changed.update(set(layers_in_details(mark.details)).difference(guessed))
        return changed | {CODES} if mark.has_typed_codes else changed

    def _sifted(self, mark: Mark, is_touched: bool) -> Iterator[Mark]:
        """Yield a mark less its guesses. A predicted span under a cover stays only if touched."""
        guessed, changed = self._guesses.values.get(mark.id, {}), self._changed(mark)
        is_found = NESTED in guessed and self._is_open(mark, NESTED)
        is_guess = mark.id in self._guesses.spans and (is_found or self._is_unread(mark))
        self._is_corrected |= any(self._is_open(mark, layer) for layer in changed)
        if is_guess and not (changed or is_touched):
            return
        left = {layer for layer in guessed if layer not in changed and self._is_open(mark, layer)}
        unchecked = set(mark.unchecked).difference(guessed.keys() - left)
        if NESTED in guessed and not self._is_unread(mark):
            unchecked.update(k for k in self._layers - changed if self._is_open(mark, k))
        details = details_in(mark.details, lambda layer: layer not in left)
        yield replace(mark, details=details, unchecked=tuple(unchecked))

    def _with_removals(self, kept: list[Mark], before: dict[str, Mark]) -> list[Mark]:
        """Record removed values in the only way: as checked, but not for the other mentions."""
        denied: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for mark in kept:
            if (cover := self._cover(mark)) and not self._is_unread(mark):
                emptied = self._changed(before[mark.id]) - set(layers_in_details(mark.details))
                for layer in emptied.intersection(cover.unknown):
                    denied[id(cover)][layer].add(mark.id)
        for _, cover in self._partial:
            cover.unknown = [name for name in cover.unknown if name not in denied[id(cover)]]

        def doubts(mark: Mark) -> list[str]:
            return [k for k, ids in denied[id(self._cover(mark))].items() if mark.id not in ids]

        return [replace(mark, unchecked=(*mark.unchecked, *doubts(mark))) for mark in kept]

    def _point_out(self, marks: dict[str, Mark], relations: Sequence[Relation]) -> None:
        """Add a note if guesses were corrected. Deleted ones show only in their cover's count."""
        counts = {tuple(c.extents): c.summary.items for c in self._covers if c.summary}
        counted = Stretches(extent for extents in counts for extent in extents)
        firsts = (r.ends[0] for r in relations if r.id in self._guesses.relations)
        places = (marks[id_].fragments for id_ in (*self._guesses.spans, *firsts) if id_ in marks)
        left = sum(any(map(counted.touch, fragments)) for fragments in places)
        if self._is_corrected or left < sum(counts.values()):
            self._file.note(
                "predictions have been corrected under a cover. Values and relations that were set "
                "there are kept. That a span or relation was deleted, and that the rest is right, "
                f"counts once you delete the {UNCHECKED} or {PARTLY_CHECKED} span."
            )
