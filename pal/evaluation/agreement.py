"""Two annotators' files as the same sentences on the same tokens, ready to be scored."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

from pal.errors import PalError
from pal.evaluation.pairing import Pair, Pairing
from pal.evaluation.passages import Passage, Side
from pal.formats.columns.labelled import read_columns
from pal.text.forms import composed
from pal.text.sentences import Sentence, Span
from pal.text.tags import TagStyle

_COLUMN_SUFFIXES = (".csv", ".tsv", ".conll")


@dataclass(frozen=True)
class SharedSentences:
    """The sentences that both annotators have read, in the first's order."""

    first: list[Sentence]
    second: list[Sentence]
    places: list[Passage]  # in the first's files
    only_in: tuple[int, int]  # the sentences that just the first has read, and just the second
    paired_by_labels: int

    def where(self, number: int) -> str:
        path, sentence = self.places[number].text.path, self.places[number].sentence_numbers[0]
        lines = _lines(path)
        if sentence < len(lines):
            return f"{path}, line {lines[sentence]}"
        return f"{path}, sentence {sentence + 1}"


@lru_cache(maxsize=1)
def _lines(path: Path) -> list[int]:
    """Where each sentence starts, if this is a plain column file."""
    with suppress(PalError):
        return read_columns(path, TagStyle()).lines if path.suffix in _COLUMN_SUFFIXES else []
    return []


def shared_sentences(first: Side, second: Side) -> SharedSentences:
    pairing = Pairing(first.documents, second.documents)
    pairs = [sentences for pair in pairing.pairs for sentences in _read_by_both(pair)]
    pairs.sort(key=lambda pair: (str(pair[0].text.path), pair[0].sentence_numbers[0]))
    ours, theirs = ([pair[side] for pair in pairs] for side in (0, 1))
    recut = list(map(_on_same_tokens, pairs))
    return SharedSentences(
        [sentence for sentence, _ in recut],
        [sentence for _, sentence in recut],
        ours,
        (_count_uncompared(first, ours), _count_uncompared(second, theirs)),
        pairing.by_labels,
    )


def _read_by_both(pair: Pair) -> Iterator[Pair]:
    """Cut the passages wherever either ends a sentence and no chunk crosses."""
    edges = {edge for passage in pair for edge in passage.sentence_edges}
    for start, end, _ in (*pair[0].chunks, *pair[1].chunks) if len(edges) > 2 else ():
        edges.difference_update(range(start + 1, end))
    for start, end in pairwise(sorted(edges)):
        ours, theirs = pair[0].part(start, end), pair[1].part(start, end)
        if ours.is_read and theirs.is_read:
            yield ours, theirs


def _on_same_tokens(pair: Pair) -> list[Sentence]:
    edges, characters = sorted({*pair[0].token_edges, *pair[1].token_edges}), pair[0].characters
    tokens = tuple([composed(characters[start:end]) for start, end in pairwise(edges)])
    group, at = pair[0].text.group or pair[1].text.group, partial(bisect_left, edges)
    return [
        Sentence(tokens, tuple(Span(at(a), at(b), type_) for a, b, type_ in p.chunks), group=group)
        for p in pair
    ]


def _count_uncompared(side: Side, compared: Sequence[Passage]) -> int:
    numbers = {(passage.text, n) for passage in compared for n in passage.sentence_numbers}
    return sum(
        (document.text, number) not in numbers and document.part(*extent).is_read
        for document in side.documents
        for number, extent in zip(
            document.sentence_numbers, pairwise(document.sentence_edges), strict=True
        )
    )
