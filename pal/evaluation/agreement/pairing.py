"""Finding the passages of two annotators that are versions of the same one.

Documents are paired before sentences, so a repeated sentence meets the copy in its own document.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain

from pal.evaluation.agreement.passages import Passage

Pair = tuple[Passage, Passage]

_OPENING = 16  # characters, by which a document is looked up
_COST_OF_UNREAD = 1_000_000  # more than any two copies differ by, so that read ones meet first


class Pairing:
    """Each step takes passages of both sides, and returns those that it has left unpaired."""

    def __init__(self, first: Sequence[Passage], second: Sequence[Passage]) -> None:
        self.pairs: list[Pair] = []
        self.by_labels = 0  # pairs of copies that only their differing labels tell apart
        self._has_shared_names = not _is_renumbered(first, second)
        sides = list(_as_documents(first, second)), list(_as_documents(second, first))
        sides = self._pair_edited(*self._pair_equal(*sides))
        if _has_no_documents(first) or _has_no_documents(second):
            self._pair_equal(*map(_sentences, sides))

    def _pair_equal(
        self, first: list[Passage], second: list[Passage]
    ) -> tuple[list[Passage], list[Passage]]:
        """Pair passages with the same characters: by name, and else so that they agree most."""
        start = len(self.pairs)
        for copies in _grouped(first, second, lambda passage: passage.characters):
            named = _grouped(*copies, self._name)
            pairs = [(a[0], b[0]) for a, b in named if len(a) == len(b) == 1]
            ours, theirs = _unpaired(*copies, pairs)
            if closest := _closest(ours, theirs):
                is_free = all(len({copy.labels for copy in side}) == 1 for side in (ours, theirs))
                self.by_labels += 0 if is_free else len(closest)
            self.pairs += pairs + closest
        return _unpaired(first, second, self.pairs[start:])

    def _pair_edited(
        self, first: list[Passage], second: list[Passage]
    ) -> tuple[list[Passage], list[Passage]]:
        """Pair the sentences of documents that are the same but for a part of their text."""
        named = _grouped(first, second, self._name)
        edited = [(a[0], b[0]) for a, b in named if len(a) == len(b) == 1]
        alike = _mostly_alike(*_unpaired(first, second, edited))
        edited += ((a, b) for a, b in alike if not (a.name and b.name))
        first, second = _unpaired(first, second, edited)
        for pair in edited:
            ours, theirs = self._pair_equal(pair[0].sentences(), pair[1].sentences())
            first += ours
            second += theirs
        return first, second

    def _name(self, passage: Passage) -> Hashable:
        """Return the key to pair a passage by: its name, or itself if it has no usable one."""
        return passage.name if passage.name and self._has_shared_names else passage


def _grouped(
    first: Iterable[Passage], second: Iterable[Passage], key: Callable[[Passage], Hashable]
) -> list[tuple[list[Passage], list[Passage]]]:
    """Return the passages of each side, for each key that both have."""
    groups: dict[Hashable, tuple[list[Passage], list[Passage]]] = defaultdict(lambda: ([], []))
    for side, passages in enumerate((first, second)):
        for passage in passages:
            groups[key(passage)][side].append(passage)
    return [group for group in groups.values() if all(group)]


def _unpaired(
    first: list[Passage], second: list[Passage], pairs: Iterable[Pair]
) -> tuple[list[Passage], list[Passage]]:
    paired = set(chain.from_iterable(pairs))
    return [a for a in first if a not in paired], [b for b in second if b not in paired]


def _sentences(passages: Iterable[Passage]) -> list[Passage]:
    return [sentence for passage in passages for sentence in passage.sentences()]


def _closest(first: list[Passage], second: list[Passage]) -> list[Pair]:
    """Pair copies of one text so that the fewest labels differ, whatever order they came in."""
    if len(first) <= 1 and len(second) <= 1:
        return list(zip(first, second, strict=False))
    first, second = (
        sorted(side, key=lambda copy: (copy.labels, copy.text.unread, copy.text.group))
        for side in (first, second)
    )
    alike = _grouped(first, second, lambda copy: copy.labels if copy.is_read else copy)
    pairs = [pair for group in alike for pair in zip(*group, strict=False)]
    first, second = _unpaired(first, second, pairs)
    if first and second:
        from scipy.optimize import linear_sum_assignment

        costs = [[_distance(a, b) for b in second] for a in first]
        pairs += ((first[a], second[b]) for a, b in zip(*linear_sum_assignment(costs), strict=True))
    return pairs


def _distance(one: Passage, other: Passage) -> int:
    differing = set(chain(*one.labels)).symmetric_difference(chain(*other.labels))
    return len(differing) + _COST_OF_UNREAD * (2 - one.is_read - other.is_read)


def _is_renumbered(first: Sequence[Passage], second: Sequence[Passage]) -> bool:
    """Whether an id stands for two different documents, of which both sides have one."""
    shared = {a.characters for a in first} & {b.characters for b in second}
    namesakes = _grouped(first, second, lambda passage: passage.name or passage)
    texts = ([{copy.characters for copy in side} for side in group] for group in namesakes)
    return any(ours.isdisjoint(theirs) and ours | theirs <= shared for ours, theirs in texts)


def _mostly_alike(first: list[Passage], second: list[Passage]) -> Iterator[Pair]:
    """Yield the pairs of documents of which over half the sentences are in just those two."""
    documents = {passage.text: passage for passage in (*first, *second) if passage.text.group}
    shared = Counter[Pair]()
    for ours, theirs in _grouped(_sentences(first), _sentences(second), lambda s: s.characters):
        texts = list(dict.fromkeys(sentence.text for sentence in (*ours, *theirs)))
        if len(texts) == 2 and all(text in documents for text in texts):
            shared[documents[texts[0]], documents[texts[1]]] += min(len(ours), len(theirs))
    for pair, count in shared.items():
        if all(2 * count > len(document.sentence_numbers) for document in pair):
            yield pair


def _has_no_documents(side: Sequence[Passage]) -> bool:
    """Whether a side's sentences may be from anywhere, as in a batch or a plain column file."""
    is_by_line = all(len(passage.sentence_numbers) == 1 for passage in side)
    return is_by_line or len(side) == 1 or any(passage.text.is_loose for passage in side)


def _as_documents(side: Sequence[Passage], others: Sequence[Passage]) -> Iterator[Passage]:
    """Cut each file that marks no documents into the other side's, if those show its order."""
    texts = {other.characters for other in others}
    opening = min([_OPENING, *map(len, texts)])
    lengths = defaultdict(set)
    for text in texts:
        lengths[text[:opening]].add(len(text))

    def cut(passage: Passage) -> Iterator[Passage]:
        characters, edges, start = passage.characters, passage.sentence_edges, 0
        places = {edge: place for place, edge in enumerate(edges)}
        while start < len(characters):
            ends = (start + n for n in lengths.get(characters[start : start + opening], ()))
            fitting = (end for end in ends if end in places and characters[start:end] in texts)
            end = max(fitting, default=edges[places[start] + 1])
            yield passage.part(start, end)
            start = end

    size = sum(len(other.characters) for other in others)
    for passage in side:
        if not passage.text.is_loose:
            yield passage
            continue
        pieces, sentences = list(cut(passage)), passage.sentences()
        covered = sum(len(piece.characters) for piece in pieces if piece.characters in texts)
        order = [sentence.characters for sentence in sentences]
        if order == order[::-1]:  # then equal text does not show an equal order
            yield from sentences
        else:
            yield from pieces if covered >= min(size, len(passage.characters)) else [passage]
