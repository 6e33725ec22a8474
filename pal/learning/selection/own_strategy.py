"""A function in settings.py as the strategy. It gets `Candidates`, and gives each one a number."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple, overload

import numpy as np

from pal import progress
from pal.learning.chain import Lattice
from pal.learning.layers.describer import Describer
from pal.learning.own_code import OwnCode
from pal.learning.passages import Passages
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, Tokens

_SENTENCES_IN_BLOCK = 2_000
_BLOCKS_KEPT = 16


class Mention(NamedTuple):
    start: int  # in tokens
    end: int
    type: str
    text: str
    confidence: float


class Labelled(NamedTuple):
    """A sentence that the model has learnt from."""

    tokens: Tokens
    text: str
    mentions: list[Mention]


def _mentions(sentence: Sentence, confidences: Sequence[float]) -> list[Mention]:
    pairs = zip(sentence.spans, confidences, strict=True)
    return [Mention(*span, sentence.phrase(span), confidence) for span, confidence in pairs]


class Candidate:
    """An unread sentence, and what the model makes of it. Each figure is worked out on demand."""

    __slots__ = ("_candidates", "_number")

    def __init__(self, candidates: "Candidates", number: int) -> None:
        self._candidates, self._number = candidates, number

    def __repr__(self) -> str:
        return f"<Candidate {self.text!r}>"

    def _figure(self, name: str) -> Any:
        block, number = divmod(self._number, _SENTENCES_IN_BLOCK)
        return getattr(self._candidates._block(block), name)[number]

    @property
    def tokens(self) -> Tokens:
        return self._candidates._pool[self._number]

    @property
    def text(self) -> str:
        """The tokens, with a space between each two."""
        return " ".join(self.tokens)

    @property
    def confidence(self) -> float:
        """The model's probability that its tagging of the whole sentence is right."""
        return float(self._candidates._chances[0, self._number])

    @property
    def margin(self) -> float:
        """The best tagging's probability, less that of the second best."""
        return self.confidence - float(self._candidates._chances[1, self._number])

    @property
    def mentions(self) -> list[Mention]:
        """The predicted outermost mentions."""
        return _mentions(*self._figure("tagged"))

    @property
    def probabilities(self) -> Array:
        """A row for each token, with a column for no mention and then one for each of `types`."""
        rows: Array = self._figure("probabilities")
        return rows

    @property
    def layer_doubt(self) -> float:
        """The errors to expect in its attributes, codes, relations and nested mentions."""
        return float(self._figure("layer_doubts"))


class _Block:
    def __init__(self, describer: Describer, types: Sequence[str], passages: Passages) -> None:
        self._describer, self._types, self._passages = describer, types, passages
        self._model, self._corpus = describer.model, passages.corpus

    @cached_property
    def tagged(self) -> list[tuple[Sentence, list[float]]]:
        return self._model.tag_with_confidence(self._corpus)

    @cached_property
    def probabilities(self) -> list[Array]:
        states = self._model.states
        column_of = [0, *(1 + self._types.index(states.types[n]) for n in states.type_of[1:])]
        by_state = np.vstack(self._model.scan(self._corpus, lambda _, lattice: lattice.marginals))
        by_type = by_state @ np.eye(1 + len(self._types))[column_of]
        return [by_type[start:end] for start, end in pairwise(self._corpus.starts.tolist())]

    @cached_property
    def layer_doubts(self) -> Array:
        if not self._describer.trained:
            return np.zeros(len(self._corpus))
        return self._describer.doubts(self._passages)


def chances_of_two_best(block: Corpus, lattice: Lattice) -> Array:
    chances: Array = np.exp([lattice.best_score, lattice.second_score] - lattice.log_partition)
    return np.minimum(chances, 1)


class Candidates(Sequence[Candidate]):
    """The sentences to select from."""

    def __init__(
        self,
        pool: Corpus,
        describer: Describer,
        types: tuple[str, ...],
        labelled: Sequence[Sentence],
        rng: np.random.Generator,
        chances: Callable[[], Array],
        passages: Callable[[Array], Passages],
    ) -> None:
        """Wrap the pool, which `chances` measures and whose numbers `passages` takes."""
        self.types, self.random = types, rng
        self._pool, self._labelled, self._measure = pool, labelled, chances
        make = partial(_block_at, describer, types, passages, len(pool))
        self._block = lru_cache(_BLOCKS_KEPT)(make)

    @cached_property
    def labelled(self) -> list[Labelled]:
        return [
            Labelled(s.tokens, " ".join(s.tokens), _mentions(s, [1.0] * len(s.spans)))
            for s in self._labelled
        ]

    @cached_property
    def _chances(self) -> Array:
        return self._measure()

    def __len__(self) -> int:
        return len(self._pool)

    def __iter__(self) -> Iterator[Candidate]:
        for number in range(count := len(self)):
            if number % _SENTENCES_IN_BLOCK == 0:
                progress.report("Ranking the pool", number, count)
            yield Candidate(self, number)

    @overload
    def __getitem__(self, index: int) -> Candidate: ...

    @overload
    def __getitem__(self, index: slice) -> list[Candidate]: ...

    def __getitem__(self, index: int | slice) -> Candidate | list[Candidate]:
        if isinstance(chosen := range(len(self))[index], range):
            return [Candidate(self, number) for number in chosen]
        return Candidate(self, chosen)


def _block_at(
    describer: Describer,
    types: Sequence[str],
    passages: Callable[[Array], Passages],
    count: int,
    number: int,
) -> _Block:
    first = number * _SENTENCES_IN_BLOCK
    numbers = np.arange(first, min(first + _SENTENCES_IN_BLOCK, count))
    return _Block(describer, types, passages(numbers))


def ranks(strategy: OwnCode, candidates: Candidates) -> Array:
    """Return each candidate's rank, from 0 for the highest number. Equal numbers share a rank."""
    with strategy.running():
        result = strategy.value(candidates)
        result = list(result) if isinstance(result, Iterator) else result
    wanted = f"must return a number for each of the {len(candidates):,} candidates, but"
    try:
        numbers = np.asarray(result)
    except ValueError:  # lists of different lengths
        numbers = np.array([None])
    if numbers.ndim == 0:
        raise strategy.fault(f"{wanted} returned {'None' if result is None else 'no list'}.")
    if numbers.ndim > 1 or numbers.dtype.kind not in "fiub":
        raise strategy.fault(f"{wanted} returned something that is no number.")
    if len(numbers) != len(candidates):
        raise strategy.fault(f"{wanted} returned {len(numbers):,}.")
    if (missing := np.flatnonzero(np.isnan(numbers))).size:
        raise strategy.fault(f"{wanted} returned nan for {candidates[int(missing[0])].text!r}.")
    return np.unique(-numbers.astype(np.float64), return_inverse=True)[1]
