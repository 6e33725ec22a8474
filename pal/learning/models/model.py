"""A trained model of any kind: it scores tokens, and the shared decoder does the rest."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from math import prod
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from pal import progress
from pal.learning.chain import Lattice, Packing
from pal.learning.features.design import Features
from pal.learning.models.advice import Advice
from pal.learning.models.calibration import Calibration, Tagged
from pal.learning.models.logistic import log_probabilities
from pal.learning.models.own_classifier import TokenClassifier
from pal.learning.states import States
from pal.text.corpus import Array, Corpus, runs_of, starts_of
from pal.text.sentences import Sentence, Tokens

T = TypeVar("T")

CELLS_IN_BLOCK = 1_000_000  # tokens times states
WORKERS = min(os.cpu_count() or 1, 8)


@dataclass(frozen=True, eq=False)
class Model:
    features: Features
    states: States
    weights: Array  # (features, states)
    transitions: Array  # (from, to)
    chunks: dict[str, int]  # how many of each type it was trained on
    common_words: list[str] = field(repr=False)  # of its training data; a saved model has none
    per_token: bool = False  # the weights give each token's log odds, not a path's score
    advice: Advice | None = None  # with it, `states` may end in some that have no weights
    calibration: Calibration | None = None  # of the model alone; `advice` has its own
    classifier: TokenClassifier | None = None  # scores the tokens in place of the weights
    key: str = ""  # in the cache, of all that its features were made from

    def advised(self, advice: Advice) -> "Model":
        transitions = advice.widened_transitions(self.transitions)
        return replace(self, states=advice.states, transitions=transitions, advice=advice)

    def alone(self) -> "Model":
        """Return the model as it would be if there were no suggestions."""
        states = self.advice.model_states if self.advice else self.states
        transitions = self.transitions[: len(states), : len(states)]
        return replace(self, states=states, transitions=transitions, advice=None)

    def require_weights(self) -> None:
        """Refuse a model that is more than arrays, before it is saved."""
        if self.classifier:
            raise self.classifier.code.fault(
                "cannot be saved without pickle, which PAL does not use, since opening such a file "
                "can run any code. To save a model, use a linear classifier, such as LinearSVC or "
                'LogisticRegression, or "ChainCRF".'
            )

    def scan(
        self, corpus: Corpus, use: Callable[[Corpus, Lattice], T], order: Array | None = None
    ) -> list[T]:
        """Call `use` on each block of the corpus. Each distinct word is scored once."""
        positions = np.arange(len(corpus)) if order is None else order

        def work(run: tuple[int, int]) -> T:
            block = corpus.pick(positions[slice(*run)])
            if self.classifier:
                scores = self.classifier.scores(self.features, block)
            else:
                scores = self.features.token_scores(block, word_scores, self.weights)
            scores = log_probabilities(scores) if self.per_token else scores
            scores = self.advice.apply(block, scores) if self.advice else scores
            packing = Packing(block.lengths)
            return use(block, Lattice(scores, self.transitions, self.states.moves, packing))

        cells = len(self.states) + sum(feature.width for feature in self.features.of_tokens) // 32
        runs = runs_of(starts_of(corpus.lengths[positions]), max(CELLS_IN_BLOCK // cells, 1))
        if len(runs) < 2:
            word_scores = self.features.word_scores(corpus.words, self.weights)
            return list(map(work, runs))
        results: list[T] = []
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(WORKERS) as threads:
            word_scores = self.features.word_scores(corpus.words, self.weights, threads.map)
            for result in threads.map(work, runs):
                results.append(result)
                progress.report("Scoring sentences", len(results), len(runs))
        return results

    def measure(self, corpus: Corpus, use: Callable[[Corpus, Lattice], Array]) -> Array:
        """Return `use`'s (figures, sentences). Blocks go by length, which takes fewest steps."""
        order = np.argsort(corpus.lengths, kind="stable")
        by_length = np.concatenate(self.scan(corpus, use, order), axis=1)
        figures = np.empty_like(by_length)
        figures[:, order] = by_length
        return figures

    def read_path(self, block: Corpus, path: Array) -> list[Sentence]:
        runs = zip(block, pairwise(block.starts.tolist()), strict=True)
        return [Sentence(tokens, self.states.decode(path[a:b])) for tokens, (a, b) in runs]

    def tag(self, sentences: Iterable[Tokens]) -> list[Sentence]:
        """Return each sentence with its best tagging."""
        blocks = self.scan(Corpus.of(sentences), lambda b, lat: self.read_path(b, lat.best_path))
        return [sentence for block in blocks for sentence in block]

    def two_best(self, corpus: Corpus) -> list[tuple[Sentence, Sentence]]:
        """Return each sentence with its best tagging, and with its second best."""

        def read(block: Corpus, lattice: Lattice) -> Iterable[tuple[Sentence, Sentence]]:
            best, second = (
                self.read_path(block, p) for p in (lattice.best_path, lattice.second_path())
            )
            return zip(best, second, strict=True)

        return [pair for block in self.scan(corpus, read) for pair in block]

    def tag_with_confidence(self, corpus: Corpus) -> list[Tagged]:
        """Tag, with the chance that each chunk has the right start, end and type."""
        return [result for block in self.scan(corpus, self.read_confidences) for result in block]

    def read_confidences(self, block: Corpus, lattice: Lattice) -> list[Tagged]:
        """Return taggings with confidences: with no calibration, the model's own probabilities."""
        tagged = self.read_path(block, lattice.best_path)
        has_chunks = np.array([bool(sentence.spans) for sentence in tagged])
        marked = [sentence for sentence in tagged if sentence.spans]
        chances = self._probabilities(marked, lattice, has_chunks) if marked else []
        if calibration := (self.advice or self).calibration:
            types = (span.type for sentence in marked for span in sentence.spans)
            chances = calibration(chances, types).tolist()
        rest = iter(chances)
        return [(sentence, list(islice(rest, len(sentence.spans)))) for sentence in tagged]

    def _probabilities(self, marked: list[Sentence], whole: Lattice, chosen: Array) -> list[float]:
        """Return each chunk's probability. Only the `chosen` sentences have any."""
        tokens = chosen.repeat(whole.packing.lengths)
        packing = Packing(whole.packing.lengths[chosen])
        lattice = Lattice(whole.scores[tokens], whole.transitions, whole.moves, packing)
        path, states = whole.best_path[tokens], self.states
        chances = lattice.marginals[np.arange(len(path)), path]
        chances = np.where(states.continues[path], lattice.chances_after(path, path), chances)
        # Without end states, a chunk ends only if the next token does not go on with it.
        if "E" not in states.roles:
            before = np.roll(path, 1)
            stops = 1 - lattice.chances_after(
                path, np.where(before, 2 * states.type_of[before] + 2, 0)
            )
            chances *= np.roll(np.where((before > 0) & ~states.continues[path], stops, 1), -1)
        values = chances.tolist()
        return [
            min(prod(values[first + a : first + b]), 1.0)
            for sentence, first in zip(marked, packing.starts.tolist(), strict=False)
            for a, b, _ in sentence.spans
        ]
