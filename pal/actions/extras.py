"""Putting the spans that are more than chunks back on their text, for export."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from msgspec import structs

from pal.actions.layers import on_sentences, spans_of_relations
from pal.errors import counted
from pal.formats.corpora import Entry, Text
from pal.formats.exports.texts import whole
from pal.formats.readers.stretches import Stretches
from pal.formats.standoff.marks import Mark
from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Layer
from pal.text.details import Extra, Piece, Relation
from pal.text.placed import Extent, counted_positions
from pal.text.segmentation import positions


def describe(layers: Iterable[Layer]) -> list[str]:
    """What a user should hear about layers that have just come in."""
    layers = list(layers)
    extras = [extra for layer in layers for extra in layer.extras]
    counts = {
        "nested or overlapping span": sum(not (e.chunks or e.is_draft) for e in extras),
        "unchecked span": sum(extra.is_draft for extra in extras),
        "discontinuous span": sum(len(extra.chunks) > 1 for extra in extras),
        "span's attributes, links or notes": sum(bool(extra.details) for extra in extras),
        "relation": sum(len(layer.relations) for layer in layers),
    }
    plurals = {"span's attributes, links or notes": "spans' attributes, links or notes"}
    kinds = [counted(count, noun, plurals.get(noun, "")) for noun, count in counts.items() if count]
    if not kinds:
        return []
    return [f"Kept for export as documents or brat, but not learnt as such: {', '.join(kinds)}."]


def _marked_phrases(contents: Contents) -> list[Layer]:
    """The phrases that are marked in unread sentences of documents, as drafts."""
    found = [own for own in contents.ledger.unread_phrases if not ids.is_bare(own.id)]
    extras = tuple(
        Extra(f"phrase{number}_{start}", type_, (Piece(number, start, end),), is_draft=True)
        for number, own in enumerate(found)
        for start, end, type_ in own.marks
    )
    return [Layer("phrases", tuple(own.id for own in found), extras)] if found else []


def _settled(layer: Layer, disputed: Container[str]) -> Layer:
    """Less what is on a second version of a sentence, or on one in dispute."""
    apart = {n for n, id_ in enumerate(layer.sentences) if id_ in disputed}.union(layer.opinions)
    extras = (own for own in layer.extras if apart.isdisjoint(p.sentence for p in own.pieces))
    return structs.replace(layer, extras=tuple(extras)) if apart else layer


class _Anchored(NamedTuple):
    layer: Layer
    prefix: str  # keeps its ids apart from those of other layers
    extra: Extra
    relations: list[tuple[int, Relation]]  # that start from it, each with its place in the layer
    partners: list[Extra]  # the other spans of those


class Extras:
    """An extra that chunks stand for follows them: if someone has removed them, it goes too.

    So does a draft, once its sentence has been checked.
    """

    def __init__(self, contents: Contents, annotator: str | None = None) -> None:
        """For the settled corpus, or for one annotator's version."""
        self.listed = contents.listed
        self._loose = {head.key for _, head in contents.library.texts if head.loose}
        standing = contents.ledger.standing.values()
        self._respelt = {own.id: own.edges for own in standing if own.edges}
        self._by_anchor: dict[str, list[_Anchored]] = defaultdict(list)
        layers = [own for own in contents.ledger.layers.values() if own.annotator == annotator]
        if annotator is None:
            layers = [_settled(own, contents.disputes) for own in contents.ledger.layers.values()]
            layers += _marked_phrases(contents)
        placed = (own.id for own in standing if layers and not ids.is_bare(own.id))
        present = sorted((ids.stem(id_), *ids.stretch(id_)) for id_ in placed)
        for number, recorded in enumerate(layers):
            layer = on_sentences(recorded, present)  # a hand may have split or joined its own
            anchored = [_Anchored(layer, f"{number}.", extra, [], []) for extra in layer.extras]
            for own in anchored:
                anchor = self._anchor(layer.sentences[own.extra.pieces[0].sentence])
                self._by_anchor[anchor].append(own)
            by_id = {own.extra.id: own for own in anchored}
            for place, (relation, spans) in enumerate(spans_of_relations(layer)):
                if spans:
                    by_id[spans[0].id].relations.append((place, relation))
                    by_id[spans[0].id].partners.extend(spans[1:])

    def _anchor(self, id_: str) -> str:
        """The text that a sentence is exported in, or the sentence if that may be any."""
        return id_ if ids.is_bare(id_) or ids.stem(id_) in self._loose else ids.stem(id_)

    def _found(self, sentence_ids: Iterable[str]) -> list[_Anchored]:
        anchors = dict.fromkeys(map(self._anchor, sentence_ids)) if self._by_anchor else {}
        return [own for anchor in anchors for own in self._by_anchor.get(anchor, ())]

    def ties(self, entries: Sequence[tuple[str, Entry]]) -> Iterator[bool]:
        """For each of a run of sentences, whether a span or a relation reaches past its end."""
        numbers = {id_: number for number, (id_, _) in enumerate(entries)}
        reach, found = [0] * len(entries), self._found(numbers)
        widths = (len(ids.characters(entry.sentence.tokens)) for _, entry in entries)
        starts = list(accumulate(widths, initial=0)) if found else []
        for layer, _, extra, _, partners in found:
            here = []
            for piece in (piece for own in (extra, *partners) for piece in own.pieces):
                if (first := numbers.get(layer.sentences[piece.sentence])) is not None:
                    here += [first, max(bisect_left(starts, starts[first] + piece.end) - 1, first)]
            if here:
                reach[min(here)] = max(reach[min(here)], *here)
        return (last > number for number, last in enumerate(accumulate(reach, max)))

    def onto(self, text: Text, sentence_ids: Sequence[str]) -> Text:
        """The text with its extras. The ids are those of its entries."""
        if not (found := self._found(sentence_ids)):
            return text
        layout, pairs = _Layout(text, sentence_ids, self._respelt), text.laid_out()[1]
        judged = [(entry, placed) for entry, placed in pairs if entry.by_person]
        chunks = {
            placed.extent(s): s.type for entry, placed in judged for s in entry.sentence.spans
        }
        checked = Stretches(whole(placed) for _, placed in judged)
        several = len({own.prefix for own in found}) > 1
        marks, replaced, related = [], set(), dict[tuple[str, int], Relation]()
        for layer, prefix, extra, relations, _ in found:
            prefix, type_ = prefix * several, self.listed.listed(extra.type) or extra.type
            fragments = layout.extents(layer, extra.pieces)
            if fragments is None or (standing := layout.extents(layer, extra.chunks)) is None:
                continue
            if extra.is_draft and any(map(checked.touch, fragments)):
                standing = fragments
            if standing:
                if len(types := {chunks.get(extent, "") for extent in standing}) > 1 or "" in types:
                    continue
                type_ = types.pop()
            replaced |= {
                (*own, type_)
                for own in standing or fragments
                if chunks.get(own) == type_ and (standing or len(fragments) == 1)
            }
            marks.append((prefix, Mark("", type_, fragments, "", prefix + extra.id, extra.details)))
            related |= {(prefix, place): own.with_prefix(prefix) for place, own in relations}
        ordered = [(prefix, related[prefix, place]) for prefix, place in sorted(related)]
        extras, unique = _without_repeats(marks, ordered)
        return replace(text, extras=extras, replaced=replaced, relations=unique)


def _without_repeats(
    marks: list[tuple[str, Mark]], relations: list[tuple[str, Relation]]
) -> tuple[list[Mark], list[Relation]]:
    """Each comes with its layer. What an earlier layer has too, as after a review, is the same."""
    spans: dict[Hashable, Mark] = {}
    links: dict[Hashable, Relation] = {}
    copies: Counter[Hashable] = Counter()  # within a layer, two that are alike are still two
    names: dict[str, str] = {}

    def identity(layer: str, *facts: Hashable) -> Hashable:
        copies[layer, facts] += 1
        return facts, copies[layer, facts]

    def renamed(relation: Relation) -> tuple[tuple[str, str], ...]:
        return tuple((role, names.get(id_, id_)) for role, id_ in relation.arguments)

    for layer, mark in marks:
        first = spans.setdefault(key := identity(layer, mark.type, *mark.fragments), mark)
        if first is not mark:
            names[mark.id] = first.id
            spans[key] = replace(first, details=first.details.plus(mark.details))
    for layer, own in relations:
        earlier = links.setdefault(key := identity(layer, own.type, own.kind, renamed(own)), own)
        if earlier is not own:
            names[own.id] = earlier.id
            links[key] = structs.replace(earlier, details=earlier.details.plus(own.details))
    return [*spans.values()], [structs.replace(r, arguments=renamed(r)) for r in links.values()]


class _Layout:
    """From pieces of sentences to extents in a text as it is exported."""

    def __init__(
        self, text: Text, sentence_ids: Sequence[str], respelt: Mapping[str, Sequence[Extent]]
    ) -> None:
        self.text, placed = text.laid_out()
        self.is_original = text.text is not None
        self.starts: dict[str, int] = {}
        self.key = ids.stem(sentence_ids[0])
        if self.is_original:
            self.positions = self.last_positions = positions(self.text)
            return
        # For each character that the tokens came with, the first and last that stand for it now
        self.positions, self.last_positions = [], []
        for id_, (_, own) in zip(sentence_ids, placed, strict=True):
            self.starts[id_] = len(self.positions)
            if id_ not in respelt:
                self.positions += (unchanged := counted_positions([own]))
                self.last_positions += unchanged
                continue
            free, sentence_end = ids.stretch(id_)
            for (_, end), (first, last) in zip(respelt[id_], own.extents, strict=False):
                self.positions += [first] * (end - free)
                self.last_positions += [last - 1] * (end - free)
                free = max(free, end)
            self.positions += [own.extents[-1][1]] * (sentence_end - free)
            self.last_positions += [own.extents[-1][1] - 1] * (sentence_end - free)

    def extents(self, layer: Layer, pieces: Sequence[Piece]) -> tuple[Extent, ...] | None:
        """None if any piece is not in this text."""
        found = []
        for piece in pieces:
            id_ = layer.sentences[piece.sentence]
            is_here = self.is_original and not ids.is_bare(id_) and ids.stem(id_) == self.key
            if (base := ids.stretch(id_)[0] if is_here else self.starts.get(id_)) is None:
                return None
            if base + piece.end > len(self.positions):  # a hand has taken text away
                return None
            found.append(self._extent(base + piece.start, base + piece.end, piece))
        return tuple(found)

    def _extent(self, start: int, end: int, piece: Piece) -> Extent:
        """It takes in no more blanks than there are, in case this copy is spaced differently."""

        def following(offset: int) -> int:
            return self.positions[offset] if offset < len(self.positions) else len(self.text)

        def preceding(offset: int) -> int:
            return self.last_positions[offset - 1] + 1 if offset else 0

        first = max(following(start) - piece.before, min(preceding(start), following(start)))
        last = min(preceding(end) + piece.after, max(following(end), preceding(end)))
        return first, max(last, first)
