"""The layers of a text's sentences, with offsets in tokens."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from pal.annotation.moving import start_of
from pal.annotation.records import Mention, Relation, whole
from pal.formats.exports.json_fields import free_ids, mention_fields, relation_fields, rounded
from pal.formats.exports.texts import Target, Text
from pal.formats.standoff.marks import Mark
from pal.text.placed import Extent, Placed


def layer_fields(text: Text, target: Target) -> Iterator[dict[str, Any]]:
    """Yield the fields for each entry. A mention that goes on in another has a part in each."""
    content, pairs = text.laid_out()
    starts, free = [p.extents[0][0] for _, p in pairs], free_ids([*text.mentions, *text.relations])

    def number_at(offset: int) -> int:
        return max(bisect_right(starts, offset) - 1, 0)

    chunks = [
        Mark("", span.type, (placed.extent(span),), "", confidence=confidence)
        for entry, placed in pairs
        if not entry.annotation
        for span, confidence in entry.chunks
    ]
    mentions: dict[int, list[dict[str, Any]]] = defaultdict(list)
    written: dict[str, Mention | Relation] = {}
    for mark in sorted([*chunks, *text.mentions], key=_outer_first):
        first, last = number_at(min(mark.fragments)[0]), number_at(max(mark.fragments)[1] - 1)
        if mark.confidence is None and not pairs[first][0].by_person:
            continue  # someone has marked it in a sentence that nobody has checked
        written[id_ := mark.id or next(free)] = Mention(mark.type, mark.fragments)
        for number in range(first, last + 1):
            if place := _place(mark, content, pairs[number][1]):
                mentions[number].append({"id": id_, "type": mark.type, **place, **_said(mark)})
    relations: dict[int, list[dict[str, Any]]] = defaultdict(list)
    kept = whole(text.relations, written)
    written |= {relation.id: relation for relation in kept}
    for relation in kept:
        relations[number_at(start_of(relation, written))].append(relation_fields(relation))
    for number, (entry, _) in enumerate(pairs):
        yield {
            "mentions": mentions[number],
            "relations": relations[number],
            "unchecked_layers": target.unknown_layers(entry),
            "predicted_layers": sorted(entry.guessed),
        }


def _outer_first(mark: Mark) -> Extent:
    return min(mark.fragments)[0], -max(mark.fragments)[1]


def _place(mark: Mark, content: str, placed: Placed) -> dict[str, Any]:
    """Return a mark's place in whole tokens, and its exact text, which may be part of one."""
    fragments, phrases, extents = [], [], placed.extents
    for start, end in sorted(mark.fragments):
        first = bisect_right(extents, start, key=itemgetter(1))
        if first < (after := bisect_left(extents, end, key=itemgetter(0))):
            fragments.append((first, after))
            phrases.append(content[max(start, extents[first][0]) : min(end, extents[after - 1][1])])
    if not fragments:
        return {}
    place = {"start": fragments[0][0], "end": fragments[-1][1], "text": " ".join(phrases)}
    return place | {"fragments": fragments} if len(fragments) > 1 else place


def _said(mark: Mark) -> dict[str, Any]:
    if mark.confidence is None:
        return {"confidence": 1.0, **mention_fields(mark)}
    return {"confidence": rounded(mark.confidence), "predicted": True, **mention_fields(mark)}
