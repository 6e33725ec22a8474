"""Putting the spans that are more than chunks back on their text, for export."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from pal.errors import counted
from pal.formats.corpora import Text
from pal.formats.standoff.marks import Mark
from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Layer
from pal.text.details import Extra, Piece
from pal.text.placed import Extent, counted_positions
from pal.text.segmentation import positions


def describe(layers: Iterable[Layer]) -> list[str]:
    """What a user should hear about layers that have just come in."""
    layers = list(layers)
    extras = [extra for layer in layers for extra in layer.extras]
    counts = {
        "nested or overlapping span": sum(not extra.chunks for extra in extras),
        "discontinuous span": sum(len(extra.chunks) > 1 for extra in extras),
        "span's attributes, links or notes": sum(bool(extra.details) for extra in extras),
        "relation": sum(len(layer.relations) for layer in layers),
    }
    plurals = {"span's attributes, links or notes": "spans' attributes, links or notes"}
    kinds = [counted(count, noun, plurals.get(noun, "")) for noun, count in counts.items() if count]
    if not kinds:
        return []
    return [f"Kept for export as documents or brat, but not learnt as such: {', '.join(kinds)}."]


class _Anchored(NamedTuple):
    layer: Layer
    prefix: str  # keeps its ids apart from those of other layers
    extra: Extra


class Extras:
    """An extra that chunks stand for follows them: if someone has removed them, it goes too."""

    def __init__(self, contents: Contents) -> None:
        self.listed = contents.listed
        self._loose = {head.key for _, head in contents.library.texts if head.loose}
        self._by_anchor: dict[str, list[_Anchored]] = defaultdict(list)
        for number, layer in enumerate(contents.ledger.layers.values()):
            for extra in layer.extras:
                anchor = self._anchor(layer.sentences[extra.pieces[0].sentence])
                self._by_anchor[anchor].append(_Anchored(layer, f"{number}.", extra))

    def _anchor(self, id_: str) -> str:
        """The text that a sentence is exported in, or the sentence if that may be any."""
        return id_ if ids.is_bare(id_) or ids.stem(id_) in self._loose else ids.stem(id_)

    def onto(self, text: Text, sentence_ids: Sequence[str]) -> Text:
        """The text with its extras. The ids are those of its entries."""
        anchors = dict.fromkeys(map(self._anchor, sentence_ids)) if self._by_anchor else {}
        if not (found := [own for anchor in anchors for own in self._by_anchor.get(anchor, ())]):
            return text
        layout = _Layout(text, sentence_ids)
        chunks = {
            placed.extent(span): span.type
            for entry, placed in text.laid_out()[1]
            for span in entry.sentence.spans
            if entry.by_person
        }
        several = len({own.prefix for own in found}) > 1
        marks, replaced, layers = [], set(), {}
        for layer, prefix, extra in found:
            prefix, type_ = prefix * several, self.listed.listed(extra.type) or extra.type
            fragments = layout.extents(layer, extra.pieces)
            if fragments is None or (standing := layout.extents(layer, extra.chunks)) is None:
                continue
            if standing:
                if len(types := {chunks.get(extent, "") for extent in standing}) > 1 or "" in types:
                    continue
                type_ = types.pop()
            replaced |= {
                (*own, type_)
                for own in standing or fragments
                if chunks.get(own) == type_ and (standing or len(fragments) == 1)
            }
            marks.append(Mark("", type_, fragments, "", prefix + extra.id, extra.details))
            layers[layer.name] = layer, prefix
        relations = [
            r.with_prefix(prefix) for layer, prefix in layers.values() for r in layer.relations
        ]
        return replace(text, extras=marks, replaced=replaced, relations=relations)


class _Layout:
    """From pieces of sentences to extents in a text as it is exported."""

    def __init__(self, text: Text, sentence_ids: Sequence[str]) -> None:
        self.text, placed = text.laid_out()
        self.is_original = text.text is not None
        if self.is_original:
            self.positions = positions(self.text)
            self.starts: dict[str, int] = {}
        else:
            self.positions = counted_positions(own for _, own in placed)
            widths = (len(ids.characters(own.tokens)) for _, own in placed)
            self.starts = dict(zip(sentence_ids, accumulate(widths, initial=0), strict=False))
        self.key = ids.stem(sentence_ids[0])

    def extents(self, layer: Layer, pieces: Sequence[Piece]) -> tuple[Extent, ...] | None:
        """None if any piece is not in this text."""
        found = []
        for piece in pieces:
            id_ = layer.sentences[piece.sentence]
            is_here = self.is_original and not ids.is_bare(id_) and ids.stem(id_) == self.key
            if (base := ids.stretch(id_)[0] if is_here else self.starts.get(id_)) is None:
                return None
            found.append(self._extent(base + piece.start, base + piece.end, piece))
        return tuple(found)

    def _extent(self, start: int, end: int, piece: Piece) -> Extent:
        """It takes in no more blanks than there are, in case this copy is spaced differently."""

        def following(offset: int) -> int:
            return self.positions[offset] if offset < len(self.positions) else len(self.text)

        def preceding(offset: int) -> int:
            return self.positions[offset - 1] + 1 if offset else 0

        first = max(following(start) - piece.before, preceding(start))
        return first, max(min(preceding(end) + piece.after, following(end)), first)
