"""What another tagger made of some sentences."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pal.annotation.records import Annotation
from pal.formats.record_cache import key_of
from pal.learning.features import marks
from pal.text import characters
from pal.text.corpus import Array, Corpus, ranges, starts_of
from pal.text.sentences import Sentence

_SHORTEST_ABBREVIATION = 3
# The labels pair a source's type with one of the project's if such a share of its chunks are
# exactly chunks of that type.
_LEAST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Suggestions:
    """One source's chunks, in characters. A sentence is known by the hash of its characters."""

    name: str
    types: tuple[str, ...]
    named: Mapping[str, str]  # the project's type for each of its own whose name says which
    hashes: Array = field(repr=False)  # in rising order
    firsts: Array = field(repr=False)  # each sentence's first row in `chunks`, and the end
    chunks: Array = field(repr=False)  # start, end and the type's number
    annotations: Mapping[int, Annotation] = field(default_factory=dict, repr=False)  # with layers

    @classmethod
    def of(
        cls,
        name: str,
        sentences: Mapping[int, Sequence[tuple[int, int, str]]],
        named: Mapping[str, str],
    ) -> "Suggestions":
        """Make a source from the chunks of each sentence, by its hash."""
        hashes = sorted(sentences)
        every = [chunk for digest in hashes for chunk in sentences[digest]]
        numbers = {t: n for n, t in enumerate(sorted({type_ for _, _, type_ in every}))}
        rows = np.array([(start, end, numbers[t]) for start, end, t in every], np.int32)
        firsts = starts_of([len(sentences[digest]) for digest in hashes])
        renamed = {type_: named[type_] for type_ in numbers if type_ in named}
        return cls(
            name, tuple(numbers), renamed, np.array(hashes, np.uint64), firsts, rows.reshape(-1, 3)
        )

    @cached_property
    def key(self) -> str:
        """A digest of all that it says."""
        layers = sorted(self.annotations.items())
        return key_of(self.types, self.named, self.hashes, self.firsts, self.chunks, layers)

    def find(self, corpus: Corpus) -> tuple[Array, list[marks.Mark]]:
        """Return which sentences it has seen, and its chunks there, widened to whole tokens."""
        hashes, starts = characters.measure(corpus)
        rows = characters.look_up(hashes, self.hashes)
        seen = rows >= 0
        counts = np.diff(self.firsts)[rows[seen]]
        begins, ends, types = self.chunks[ranges(self.firsts[rows[seen]], counts)].T
        shift = np.repeat(starts[corpus.starts[:-1]][seen], counts)
        first = np.searchsorted(starts, begins + shift, "right") - 1
        end = np.searchsorted(starts, ends + shift, "left")
        return seen, marks.apart(zip(first.tolist(), end.tolist(), types.tolist(), strict=True))

    def annotations_in(self, corpus: Corpus) -> dict[int, Annotation]:
        """Return what it says of the layers, by the position of each sentence that has any."""
        hashes = characters.measure(corpus)[0].tolist() if self.annotations else []
        return {n: said for n, hash_ in enumerate(hashes) if (said := self.annotations.get(hash_))}

    def tag(self, corpus: Corpus) -> list[Sentence | None]:
        """Return each sentence with the source's own types, or None if it has not seen it."""
        seen, spans = self.find(corpus)
        tagged = marks.as_chunks(spans, corpus, self.types)
        return [
            sentence if is_seen else None for sentence, is_seen in zip(tagged, seen, strict=True)
        ]

    def counterparts(self, labelled: Sequence[Sentence]) -> dict[str, str]:
        """Map its types to the project's: by name, or else by what the labels show."""
        pairs: Counter[tuple[str, str]] = Counter()
        suggested: Counter[str] = Counter()
        tagged = self.tag(Corpus.of(sentence.tokens for sentence in labelled))
        for gold, guess in zip(labelled, tagged, strict=True):
            types = {span[:2]: span.type for span in gold.spans}
            for span in guess.spans if guess else ():
                suggested[span.type] += span[:2] in types or not gold.unknown
                if span[:2] in types:
                    pairs[span.type, types[span[:2]]] += 1
        shown = {
            theirs: ours
            for (theirs, ours), count in reversed(pairs.most_common())
            if count >= _LEAST_SHARE * suggested[theirs]
        }
        return shown | dict(self.named)


def translated(sentence: Sentence, counterparts: Mapping[str, str]) -> Sentence:
    """Return a sentence with the project's types. Chunks of any other are left out."""
    translatable = (span for span in sentence.spans if span.type in counterparts)
    return sentence.with_spans(span._replace(type=counterparts[span.type]) for span in translatable)


def namesake(name: str, types: Iterable[str]) -> str | None:
    """Find the type with this name in any case, or else the only one akin, as PER is to person."""
    folded = {type_.casefold(): type_ for type_ in types}
    wanted = name.casefold()
    akin = [
        type_
        for key, type_ in folded.items()
        if (key.startswith(wanted) or wanted.startswith(key))
        and min(len(key), len(wanted)) >= _SHORTEST_ABBREVIATION
        and (key + wanted).isalpha()
    ]
    return folded.get(wanted) or (akin[0] if len(akin) == 1 else None)
