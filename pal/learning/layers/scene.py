"""The mentions that are being described, and what each layer has said of them so far."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pal.annotation.records import Details, Link
from pal.annotation.schema import RelationType
from pal.learning.layers.advice import LayerAdviser, Votes
from pal.learning.layers.mentions import Mentions
from pal.learning.layers.shared import Shared
from pal.learning.models.calibration import Tagged
from pal.learning.models.model import Model
from pal.learning.passages import Passages
from pal.text.corpus import Array
from pal.text.sentences import Sentence, Span


class Value(NamedTuple):
    """What a model says of one mention in one layer. Empty details say that it has no value."""

    mention: int
    layer: str
    details: Details
    confidence: float
    candidates: tuple[tuple[Link, float], ...] = ()


class Tie(NamedTuple):
    """A predicted relation."""

    first: int
    second: int
    type: RelationType
    confidence: float


@dataclass(eq=False)
class Scene:
    """Values and ties are worked out only when they are read, since selection needs none."""

    passages: Passages
    model: Model
    mentions: Mentions
    origins: Array  # each mention's number among those that were given; -1 for one found here
    confidences: Array  # that each is a mention
    is_chunk: Array
    is_checked: Callable[[str], Array] | None = None  # of given mentions, if people marked them
    lacks_nesting: Array | None = None  # of the sentences; None if all do
    values: list[Iterable[Value]] = field(default_factory=list)
    ties: list[Iterable[Tie]] = field(default_factory=list)
    advisers: Sequence[LayerAdviser] = ()

    @classmethod
    def of_chunks(
        cls, passages: Passages, model: Model, chunks: Mentions, confidences: Array
    ) -> "Scene":
        """Return a scene of predicted chunks."""
        origins, is_chunk = np.full(len(chunks), -1), np.ones(len(chunks), bool)
        return cls(passages, model, chunks, origins, confidences, is_chunk)

    def tagged(self) -> Iterator[Tagged]:
        """Yield each sentence with its chunks, and their confidences."""
        chunks = self.mentions.pick(self.is_chunk)
        types = [chunks.types[kind] for kind in chunks.kinds.tolist()]
        spans = tuple(map(Span, chunks.starts.tolist(), chunks.ends.tolist(), types))
        confidences = self.confidences[self.is_chunk].tolist()
        for tokens, (a, b) in zip(chunks.corpus, pairwise(chunks.firsts.tolist()), strict=True):
            yield Sentence(tokens, spans[a:b]), confidences[a:b]

    @cached_property
    def shared(self) -> Shared:
        return Shared.of(self.model)

    @cached_property
    def doubts(self) -> Array:
        """Return the errors to expect in each sentence, besides those in its chunks."""
        return np.zeros(len(self.passages))

    @cached_property
    def votes(self) -> list[tuple[Mapping[str, Array], Votes]]:
        """Each source's tables, and what it says. No inner mention may be added after this."""
        return [(adviser.tables, Votes(adviser.source, self.mentions)) for adviser in self.advisers]

    def is_open(self, layer: str) -> Array:
        """Return whether each mention is still to be given a value in this layer."""
        if not self.is_checked:
            return np.ones(len(self.mentions), bool)
        is_open: Array = ~np.append(self.is_checked(layer), False)[self.origins]
        return is_open

    def add_doubts(self, of_mentions: Array) -> None:
        """Add each mention's doubt to its sentence's, times the chance that it is a mention."""
        np.add.at(self.doubts, self.mentions.sentences, of_mentions * self.confidences)

    def add_inner(self, inner: Mentions, confidences: Array) -> None:
        """Take in further mentions. No layer may have said anything yet."""
        old, types = self.mentions, tuple(dict.fromkeys(self.mentions.types + inner.types))
        kinds = np.array([types.index(type_) for type_ in inner.types], np.int64)[inner.kinds]
        order = np.argsort(np.append(old.sentences, inner.sentences), kind="stable")

        def both(ours: Array, theirs: Array) -> Array:
            joined: Array = np.append(ours, theirs)[order]
            return joined

        columns = [(old.sentences, inner.sentences), (old.starts, inner.starts)]
        sentences, starts = (both(*pair) for pair in columns)
        ends = both(old.ends, inner.ends)
        self.mentions = Mentions(old.corpus, sentences, starts, ends, both(old.kinds, kinds), types)
        self.origins = both(self.origins, np.full(len(inner), -1))
        self.confidences = both(self.confidences, confidences)
        self.is_chunk = both(self.is_chunk, np.zeros(len(inner), bool))
