"""Everything that anyone has marked in a sentence and that still stands, chunk or not."""

from collections import defaultdict
from collections.abc import Iterator

from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Ref
from pal.text.sentences import Span

_BUCKET = 256  # characters


class Sightings:
    """Labels, each side of a dispute, marked phrases, and the spans that no chunk stands for."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        # By their place in a text, since its sentences may have been cut differently since
        self._extras: dict[tuple[str, int], list[Span]] = defaultdict(list)
        for layer in contents.ledger.layers.values():
            for extra in layer.extras:
                is_chunk = [own[:3] for own in extra.chunks] == [own[:3] for own in extra.pieces]
                for piece in () if is_chunk or extra.is_draft else extra.pieces:
                    text, base = _origin(layer.sentences[piece.sentence])
                    span = Span(base + piece.start, base + piece.end, extra.type)
                    for bucket in _buckets(span.start, span.end):
                        self._extras[text, bucket].append(span)

    def within(self, ref: Ref) -> set[Span]:
        """Counted in the sentence's `offsets`, and cut off at its ends."""
        width, spelt = len(ids.characters(ref.tokens)), self._contents.listed.spelt
        return {
            Span(max(start, 0), min(end, width), spelt(type_))
            for start, end, type_ in (self._marks(ref.id, width) if ref.id else ())
            if max(start, 0) < min(end, width)
        }

    def _marks(self, id_: str, width: int) -> Iterator[Span]:
        ledger = self._contents.ledger
        for label in ledger.labels(id_):
            yield from label.as_marks(label.spans)
        if case := self._contents.cases.get(id_):
            yield from (mark for vote in case.votes for mark in vote)
            yield from (m for own in case.versions for m in own.marks if m.type not in case.types)
        if id_ in ledger.phrases and id_ not in ledger.labelled:
            yield from ledger.phrases[id_].marks
        text, base = _origin(id_)
        for bucket in _buckets(base, base + width) if self._extras else ():
            for start, end, type_ in self._extras.get((text, bucket), ()):
                yield Span(start - base, end - base, type_)


def _origin(id_: str) -> tuple[str, int]:
    return (id_, 0) if ids.is_bare(id_) else (ids.stem(id_), ids.stretch(id_)[0])


def _buckets(start: int, end: int) -> range:
    return range(start // _BUCKET, end // _BUCKET + 1)
