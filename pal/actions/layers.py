"""Comparing and joining the extras and relations that come for a text at different times."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from pal.project import ids
from pal.project.events import Layer
from pal.text.details import Extra, Piece, Relation

ACROSS = "across"  # in place of a text's key, for what is in more than one


def spans_of_relations(layer: Layer) -> Iterator[tuple[Relation, list[Extra]]]:
    """Each relation with its spans. An argument that is a relation stands for its first span."""
    spans = {extra.id: extra for extra in layer.extras}
    relations = {relation.id: relation for relation in layer.relations}

    def first_span(id_: str) -> Extra | None:
        seen = set()
        while id_ not in spans and id_ not in seen and id_ in relations:
            seen.add(id_)
            id_ = next((own for _, own in relations[id_].arguments), id_)
        return spans.get(id_)

    for relation in layer.relations:
        found = (first_span(id_) for _, id_ in relation.arguments)
        yield relation, [extra for extra in found if extra is not None]


def on_sentences(layer: Layer, present: Sequence[tuple[str, int, int]]) -> Layer:
    """Counted from these sentences, each a key and a stretch, where they have replaced its own."""
    numbers = {id_: number for number, id_ in enumerate(layer.sentences)}
    sentences = list(layer.sentences)

    def moved(piece: Piece) -> Piece:
        if ids.is_bare(old := layer.sentences[piece.sentence]):
            return piece
        place = ids.stem(old), (offset := _start(layer, piece))
        before = bisect_right(present, place, key=lambda own: own[:2])
        key, start, end = present[before - 1] if before else ("", 0, 0)
        if key != place[0] or offset >= end:
            return piece
        if (id_ := ids.in_text(key, start, end)) not in numbers:
            numbers[id_] = len(sentences)
            sentences.append(id_)
        shift = offset - start - piece.start
        return Piece(numbers[id_], piece.start + shift, piece.end + shift, *piece[3:])

    extras = tuple(
        replace(own, pieces=tuple(map(moved, own.pieces)), chunks=tuple(map(moved, own.chunks)))
        for own in layer.extras
    )
    return replace(layer, sentences=tuple(sentences), extras=extras)


def _start(layer: Layer, piece: Piece) -> int:
    return ids.stretch(layer.sentences[piece.sentence])[0] + piece.start


def _place(layer: Layer, extra: Extra) -> Hashable:
    """The same however the text is cut. The type of a chunk is for the labelled data to say."""
    stretches = sorted((_start(layer, piece), piece.end - piece.start) for piece in extra.pieces)
    return "" if extra.chunks else extra.type.casefold(), *stretches


def _statements(layer: Layer) -> Iterator[tuple[Relation, Hashable]]:
    for own, spans in spans_of_relations(layer):
        yield own, (own.type, own.kind, *(_place(layer, extra) for extra in spans))


def _facts(layer: Layer) -> Iterator[Hashable]:
    for extra in layer.extras:
        yield (place := _place(layer, extra))
        if extra.details:
            yield place, extra.details
    for relation, statement in _statements(layer):
        yield statement
        if relation.details:
            yield statement, relation.details


def says_more(layer: Layer, others: Iterable[Layer]) -> bool:
    """Whether it has a span, a detail or a relation that the others of its text lack."""
    return not set(_facts(layer)) <= {fact for other in others for fact in _facts(other)}


def by_text(layer: Layer) -> dict[str, Layer]:
    """The part of a batch's layer that is in each text."""
    extras, relations = defaultdict(list), defaultdict(list)

    def text_of(spans: list[Extra]) -> str:
        own = {layer.sentences[piece.sentence] for extra in spans for piece in extra.pieces}
        keys = {"" if ids.is_bare(id_) else ids.stem(id_) for id_ in own}
        return keys.pop() if len(keys) == 1 else ACROSS

    for extra in layer.extras:
        extras[text_of([extra])].append(extra)
    for relation, spans in spans_of_relations(layer):
        if spans:
            relations[text_of(spans)].append(relation)
    return {
        key: replace(layer, extras=tuple(extras[key]), relations=tuple(relations[key]))
        for key in {*extras, *relations}
    }


def merged(old: Layer, new: Layer, fresh: Container[int], others: Iterable[Layer]) -> Layer:
    """What a text has, and what `new` adds. At the `fresh` offsets, only `new` counts.

    A span that is in one of the text's `others`, which came with batches, stays there alone.
    """
    elsewhere = {_place(other, extra) for other in others for extra in other.extras}
    extras = [own for own in old.extras if _start(old, own.pieces[0]) not in fresh]
    at: dict[Hashable, deque[int]] = defaultdict(deque)
    for number, extra in enumerate(extras):
        at[_place(old, extra)].append(number)
    taken = {own.id.partition(".")[0] for own in old.extras}
    taken |= {own.id.partition(".")[0] for own in old.relations}
    shift, prefix = len(old.sentences), next(f"{n}." for n in count(2) if str(n) not in taken)
    names: dict[str, str] = {}  # in the result, of the spans and relations of `new`

    def moved(pieces: tuple[Piece, ...]) -> tuple[Piece, ...]:
        return tuple(piece._replace(sentence=piece.sentence + shift) for piece in pieces)

    for extra in new.extras:
        if same := at[place := _place(new, extra)]:
            own = extras[number := same.popleft()]
            extras[number] = replace(own, details=own.details or extra.details)
            names[extra.id] = own.id
        elif place not in elsewhere:
            names[extra.id] = prefix + extra.id
            pieces, chunks = moved(extra.pieces), moved(extra.chunks)
            extras.append(replace(extra, id=names[extra.id], pieces=pieces, chunks=chunks))
    result = replace(old, sentences=old.sentences + new.sentences, extras=tuple(extras))
    kept = [(r, own) for r, own in spans_of_relations(result) if len(own) == len(r.arguments)]
    result = replace(result, relations=tuple(relation for relation, _ in kept))
    known = {statement: relation.id for relation, statement in _statements(result)}
    added = []
    for relation, statement in _statements(new):
        names[relation.id] = known.get(statement, prefix + relation.id)
        added += [] if statement in known else [relation]
    renamed = (
        replace(r, id=names[r.id], arguments=tuple((role, names[to]) for role, to in r.arguments))
        for r in added
        if all(to in names for _, to in r.arguments)
    )
    return replace(result, relations=(*result.relations, *renamed))
