"""How format 2 stored all that is more than a chunk. `migration.format2` reads it into mentions."""

from collections.abc import Container, Mapping
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pal.annotation.identities import scope_of, scoped
from pal.annotation.layers import Usage
from pal.annotation.moving import by_sentence
from pal.annotation.records import Annotation, Details, Mention, Relation, whole
from pal.project import ids

_BARE_WIDTH = 10_000_000  # more than any sentence's, since a bare id does not say


class Piece(NamedTuple):
    """A fragment, counted from the start of a sentence, with the blanks that it takes in."""

    sentence: int
    start: int
    end: int
    before: int = 0
    after: int = 0


class Extra(Struct, frozen=True, omit_defaults=True):
    id: str
    type: str
    pieces: tuple[Piece, ...]
    chunks: tuple[Piece, ...] = ()  # that stand for it in the labelled data, if any do
    details: Details = Details()
    is_draft: bool = False  # it came in text that nobody had checked


class OldLayer(Struct, frozen=True, omit_defaults=True):
    """What came with a document or a batch. A later one replaces its namesake."""

    name: str
    sentences: tuple[str, ...]  # the ids of those that its extras' pieces number
    extras: tuple[Extra, ...]
    relations: tuple[Relation, ...] = ()
    annotator: str = ""
    opinions: tuple[int, ...] = ()  # those of its sentences for which the files have another's work
    # These two follow from its spans, and so are stored once a removal has taken some out.
    once_had: tuple[str, ...] = ()  # the layers in which it had values
    scope: str = ""  # of its ids, by which later events know its mentions

    def annotations(self) -> dict[int, Annotation]:
        """Return its annotations by the numbers of their sentences."""
        annotation, starts, scope = self._laid_end_to_end()
        return by_sentence(scoped(annotation, scope), starts) if self.extras else {}

    def _laid_end_to_end(self) -> tuple[Annotation, list[int], str]:
        """Return one annotation of all its sentences, where each of them starts, and its scope."""
        stretches = (
            ids.stretch(i) if i and not ids.is_bare(i) else (0, _BARE_WIDTH) for i in self.sentences
        )
        starts = list(accumulate((end - start for start, end in stretches), initial=0))
        mentions = tuple(
            Mention(
                extra.type,
                tuple(
                    (starts[p.sentence] + p.start, starts[p.sentence] + p.end) for p in extra.pieces
                ),
                extra.id,
                extra.details,
                is_inner=not (extra.chunks or extra.is_draft),
                blanks=tuple(
                    (p.before, p.after)
                    for p in extra.pieces
                    if any(any(q[3:]) for q in extra.pieces)
                ),
            )
            for extra in self.extras
        )
        annotation = Annotation(mentions, self.relations)
        return annotation, starts, self.scope or scope_of(annotation, "".join(self.sentences[:1]))

    def covers(self, annotations: Mapping[int, Annotation]) -> frozenset[str]:
        """Return the layers that its sentences are checked for, given its `annotations`."""
        return frozenset(Usage.of(annotations.values()).layers).union(self.once_had)

    def without(self, texts: Container[str]) -> "OldLayer":
        """Return it less its spans in these texts, whose notes may quote them."""
        if not (gone := {n for n, id_ in enumerate(self.sentences) if ids.stem(id_) in texts}):
            return self
        had = tuple(sorted(self.covers(self.annotations())))
        if len(gone) == sum(map(bool, self.sentences)):
            return OldLayer(self.name, (), (), (), self.annotator, once_had=had)
        extras = tuple(e for e in self.extras if gone.isdisjoint(p.sentence for p in e.pieces))
        relations = whole(self.relations, (extra.id for extra in extras))
        *_, scope = self._laid_end_to_end()
        return replace(self, extras=extras, relations=relations, once_had=had, scope=scope)
