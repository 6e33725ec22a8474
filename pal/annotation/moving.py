"""Carrying annotations to another cut of their text, as when sentences are split or joined."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain

from msgspec.structs import replace

from pal.annotation.layers import NESTED, of_mentions
from pal.annotation.records import ALL_BLANKS, Annotation, Details, Mention, Relation, merged, whole
from pal.text.placed import Extent, token_edges, tokens_at
from pal.text.sentences import Tokens

Move = Callable[[Extent], Extent]


def moved(annotation: Annotation, move: Move) -> Annotation:
    """Move every fragment. A mention goes if none of its text is left, and so do its relations."""
    pairs = ((m, replace(m, fragments=tuple(map(move, m.fragments)))) for m in annotation.mentions)
    result = replace(
        annotation, mentions=tuple(new for old, new in pairs if new.runs or not old.runs)
    )
    return result.less_loose_ends(annotation)


def shifted(annotation: Annotation, by: int) -> Annotation:
    if not by:
        return annotation
    mentions = [
        replace(mention, fragments=tuple([(a + by, b + by) for a, b in mention.fragments]))
        for mention in annotation.mentions
    ]
    return replace(annotation, mentions=tuple(mentions))


def between_tokens(old: Tokens, new: Tokens) -> Move:
    """Return a move for text that only its tokens identify. What `new` lacks lands outside it."""
    old_edges, edges = token_edges(old), token_edges(new)
    places: list[Extent] = []  # of each old token
    for _, a, b, c, d in SequenceMatcher(None, old, new, False).get_opcodes():
        if b - a == d - c:
            places += zip(edges[c:d], edges[c + 1 : d + 1], strict=True)
        else:
            is_beyond = c == d and d in (0, len(new))
            outside = (-1, 0) if d == 0 else (edges[d], edges[d] + 1)
            places += [outside if is_beyond else (edges[c], edges[d])] * (b - a)

    def move(extent: Extent) -> Extent:
        first, end = tokens_at(old_edges, extent)
        start = places[min(first, len(old) - 1)][0]
        return start, places[end - 1][1] if first < end else start

    return move


def start_of(relation: Relation, items: Mapping[str, Mention | Relation]) -> int:
    """Return where the earliest of a relation's mentions begins, also through other relations."""
    starts, seen, waiting = [], set[str](), relation.ends
    while waiting:
        if (id_ := waiting.pop()) not in seen and (item := items.get(id_)):
            seen.add(id_)
            if isinstance(item, Mention):
                starts.append(item.extent[0])
            else:
                waiting += item.ends
    return min(starts, default=0)


def within(annotation: Annotation, width: int, clip: bool = True) -> Annotation:
    """Keep what touches a sentence of this width. A relation goes with its earliest mention.

    With `clip`, a mention that reaches beyond the sentence is cut to its part in it.
    """
    items = annotation.by_id()

    def touches(extent: Extent) -> bool:
        start, end = extent
        return start < width and end > 0 if start < end else 0 <= start <= width

    mentions = (m for m in annotation.mentions if any(map(touches, m.fragments)))
    return Annotation(
        tuple(_clipped(mention, width, touches) if clip else mention for mention in mentions),
        tuple(r for r in annotation.relations if 0 <= start_of(r, items) < width),
        annotation.layers,
    )


def by_sentence(annotation: Annotation, starts: Sequence[int]) -> dict[int, Annotation]:
    """Divide a text's annotation among its sentences, and leave out those that are flat."""
    last, items = len(starts) - 2, annotation.by_id() if annotation.relations else {}
    mentions, relations = defaultdict(list), defaultdict(list)

    def number_at(offset: int) -> int:
        return min(bisect_right(starts, offset) - 1, last)

    for mention in annotation.mentions:
        touched = (range(number_at(a), number_at(max(a, b - 1)) + 1) for a, b in mention.fragments)
        for number in set(chain.from_iterable(touched)):
            mentions[number].append(mention)
    for relation in whole(annotation.relations, (mention.id for mention in annotation.mentions)):
        relations[number_at(start_of(relation, items))].append(relation)
    parts = {}
    for number in sorted({*mentions, *relations}):
        if relations[number] or not Annotation(tuple(mentions[number])).is_flat:
            here = shifted(Annotation(tuple(mentions[number])), -starts[number])
            here = within(here, starts[number + 1] - starts[number])
            parts[number] = Annotation(here.mentions, tuple(relations[number]))
    return parts


def _clipped(mention: Mention, width: int, touches: Callable[[Extent], bool]) -> Mention:
    start, end = mention.extent
    if start >= 0 and end <= width:
        return mention
    pairs = zip(mention.fragments, mention.blanks or [(0, 0)] * len(mention.fragments), strict=True)
    fragments, blanks = [], []
    for (a, b), (before, after) in (pair for pair in pairs if touches(pair[0])):
        fragments.append((max(a, 0), min(b, width)))
        blanks.append((before * (a >= 0), after if b <= width else ALL_BLANKS))
    if not mention.id:
        return Mention(mention.type, tuple(fragments), unchecked=mention.unchecked)
    part = replace(mention, fragments=tuple(fragments), blanks=tuple(blanks))
    return replace(part, is_rest=True, details=Details()) if start < 0 else part


def joined(annotations: Sequence[Annotation]) -> Annotation:
    """Put together the annotations of neighbouring stretches, which count from the same start."""
    if len(annotations) == 1:
        return annotations[0]
    layers = frozenset().union(*(annotation.layers for annotation in annotations))
    mentions: list[Mention] = []
    numbers: dict[tuple[str, str], int] = {}
    for annotation in annotations:
        lacking = layers - annotation.layers
        for mention in annotation.mentions:
            if mention.is_rest and (number := numbers.get((mention.id, mention.type))) is not None:
                mentions[number] = _with_rest(mentions[number], mention)
            else:
                numbers[mention.id, mention.type] = len(mentions)
                mentions.append(with_unchecked(mention, lacking))
    if not all(NESTED in annotation.layers for annotation in annotations):
        layers -= {NESTED}
    relations = (relation for annotation in annotations for relation in annotation.relations)
    return Annotation(tuple(mentions), tuple(dict.fromkeys(relations)), layers)


def _with_rest(first: Mention, rest: Mention) -> Mention:
    fragments = tuple(merged([*first.fragments, *rest.fragments]))
    outer = (first.blanks or [(0, 0)])[0][0], (rest.blanks or [(0, 0)])[-1][1]
    blanks = [(0, 0)] * len(fragments)
    blanks[0] = outer[0], 0
    blanks[-1] = blanks[-1][0], outer[1]
    return replace(first, fragments=fragments, blanks=tuple(blanks) if any(outer) else ())


def with_unchecked(mention: Mention, layers: Iterable[str]) -> Mention:
    """Return the mention, as not checked for these layers either."""
    unchecked = of_mentions([*mention.unchecked, *layers])
    return mention if unchecked == mention.unchecked else replace(mention, unchecked=unchecked)
