"""Likely annotation mistakes: what cross-validated models dispute, and uneven labelling.

Both suggest changes. Each is weighed by the odds that a model gives it against the labels, by how
the same phrase is labelled elsewhere, and by how common that kind of slip is. A sentence is no
evidence about a type that it was not checked for, and gets no suggestion about that type.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pal.errors import quote
from pal.evaluation.assessment import Difference, differences
from pal.learning.chain import Lattice
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.learning.states import States
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, Span, Tokens, count_chunks

DISAGREES = "a model trained without this sentence disagrees"
_LONGEST_PHRASE = 8
DISPUTED = 1.5  # the log odds from which a model counts as confident
_LEAST_EVIDENCE = -4.0  # so that its own usual errors are listed only if it is all but certain
_TRUST_IN_MODEL = 0.5  # it is overconfident, least rightly about words that it has not seen
# Log odds, by how the suggestion departs from the labels. Annotators mostly overlook a chunk or
# pick the wrong type. Where a model misses a chunk or cuts it differently, it is mostly wrong.
_PRIORS = {"spurious": -2.0, "wrong type": -2.0, "missed": -10.0, "wrong boundary": -10.0}


@dataclass(frozen=True)
class Suspect:
    difference: Difference  # from the labels to the suggestion
    score: float  # from 0 to 1; it orders suspects, and is not a calibrated probability
    reasons: tuple[str, ...]


def find_suspects(
    trainer: Trainer, labelled: Sequence[Sentence], folds: Sequence[tuple[Model, list[int]]] = ()
) -> list[Suspect]:
    """Return the suggested changes, most likely first, with at most one for each place.

    `folds` are the trainer's, if they have been trained already.
    """
    phrases = _Phrases(labelled)
    suspects: list[Suspect] = []
    for model, positions in folds or trainer.folds(labelled):
        readings = _read(model, [labelled[position] for position in positions])
        for number, (tagged, chances) in zip(positions, readings, strict=True):
            changes = [*_disputed(number, labelled[number], tagged), *phrases.uneven[number]]
            weighed = (
                _weigh(change, _log_odds(change, model.states, chances), phrases)
                for change in changes
            )
            suspects += [suspect for suspect in weighed if suspect.reasons]
    kept: list[Suspect] = []
    taken: set[tuple[int, int]] = set()
    for suspect in sorted(
        suspects, key=lambda s: (-s.score, s.difference.number, s.difference.start)
    ):
        change = suspect.difference
        if taken.isdisjoint(place := [(change.number, t) for t in range(change.start, change.end)]):
            taken.update(place)
            kept.append(suspect)
    return kept


def _disputed(number: int, sentence: Sentence, tagged: Sentence) -> Iterator[Difference]:
    """Yield the stretches where the model disagrees, unless either side has an unknown type."""
    for change in differences([replace(sentence, unknown=frozenset())], [tagged]):
        if sentence.unknown.isdisjoint(count_chunks([change.first, change.second])):
            sides = (sentence.with_spans(side.spans) for side in (change.first, change.second))
            yield Difference(number, *sides)


def _read(model: Model, sentences: Sequence[Sentence]) -> list[tuple[Sentence, Array]]:
    """Return each sentence's best tagging, with each token's probability of each state."""

    def read(block: Corpus, lattice: Lattice) -> Iterator[tuple[Sentence, Array]]:
        tagged = model.read_path(block, lattice.best_path)
        return zip(tagged, np.split(lattice.marginals, block.starts[1:-1]), strict=True)

    corpus = Corpus.of(sentence.tokens for sentence in sentences)
    return [pair for block in model.scan(corpus, read) for pair in block]


def _log_odds(change: Difference, states: States, chances: Array) -> float:
    """Return the log odds of the suggestion against the labels, each at its weakest token."""
    sides = (change.first, change.second)
    if any(side != side.only(states.types) for side in sides):
        return 0.0  # the model has never seen that type

    def least_chance(side: Sentence) -> float:
        permitted = states.permitted(states.encode([side]), states.unknown([side]))
        return float((chances * permitted).sum(axis=1)[change.start : change.end].min())

    labels, suggestion = map(least_chance, sides)
    return float(np.log((suggestion + 1e-6) / (labels + 1e-6)))


def _weigh(change: Difference, model_odds: float, phrases: "_Phrases") -> Suspect:
    evidence = _TRUST_IN_MODEL * model_odds + _PRIORS[change.kind]
    reasons = []
    if model_odds >= DISPUTED and evidence > _LEAST_EVIDENCE:
        reasons.append(DISAGREES)
    if change.kind != "wrong boundary":
        phrase = change.first.tokens[change.start : change.end]
        marked, other = (
            side.spans[0].type if side.spans else "" for side in (change.first, change.second)
        )
        counts = phrases.counts(phrase, marked, other)
        for_it = counts[other]
        against = max(counts[marked] - 1, 0)
        evidence += odds_of_counts(for_it, against)
        if for_it > against:
            how = f"marked as {other}" if other else "unmarked"
            reasons.append(
                f"{quote(' '.join(phrase))} is {how} in {for_it} of {counts.total()} places"
            )
    return Suspect(change, float(1 / (1 + np.exp(-evidence))), tuple(reasons))


def odds_of_counts(for_it: int, against: int) -> float:
    """Return the log odds that other places with the same phrase give a suggestion."""
    return float(np.log((for_it + 0.3) / (against + 0.3)))


class _Phrases:
    """How each phrase is marked where it is not part of a longer chunk. "" stands for unmarked."""

    def __init__(self, labelled: Sequence[Sentence]) -> None:
        # For each phrase, how often it has each mark in a sentence with each set of unknown types.
        self._marks: dict[Tokens, Counter[tuple[str, frozenset[str]]]] = defaultdict(Counter)
        chunks = {sentence.tokens[a:b] for sentence in labelled for a, b, _ in sentence.spans}
        words = {(token,) for sentence in labelled for token in sentence.tokens}
        counted = chunks | words  # single words too, which a model may suggest as chunks
        occurrences = []
        for number, sentence in enumerate(labelled):
            for span in (*sentence.spans, *_unmarked_runs(sentence)):
                if (phrase := sentence.tokens[span.start : span.end]) in counted:
                    occurrences.append((number, span, phrase))
                    self._marks[phrase][span.type, sentence.unknown] += 1
        # For each sentence, the changes that would mark its phrases as they mostly are.
        self.uneven: dict[int, list[Difference]] = defaultdict(list)
        for number, span, phrase in occurrences:
            sentence = labelled[number]
            if (usual := self._rival(phrase, span.type, sentence.unknown)) is not None:
                sides = ([s] if s.type else [] for s in (span, span._replace(type=usual)))
                self.uneven[number].append(Difference(number, *map(sentence.with_spans, sides)))

    def counts(self, phrase: Tokens, one: str, other: str) -> Counter[str]:
        """Count each of the phrase's marks, in the places that can decide between these two."""
        counts: Counter[str] = Counter()
        for (mark, unknown), count in self._marks[phrase].items():
            if unknown.isdisjoint({one, other} - {mark}):
                counts[mark] += count
        return counts

    def _rival(self, phrase: Tokens, marked: str, unknown: frozenset[str]) -> str | None:
        """Return the phrase's most common other mark, leaving out the `unknown` types."""
        if marked in unknown:
            return None
        others = (mark for mark, _ in self._marks[phrase] if mark != marked and mark not in unknown)
        support = {mark: self.counts(phrase, marked, mark)[mark] for mark in others}
        return max(filter(support.get, support), key=support.__getitem__, default=None)


def _unmarked_runs(sentence: Sentence) -> Iterator[Span]:
    edges = [0, *(edge for span in sentence.spans for edge in span[:2]), len(sentence)]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        for start in range(first, last):
            yield from (
                Span(start, end, "")
                for end in range(start + 1, min(start + _LONGEST_PHRASE, last) + 1)
            )
