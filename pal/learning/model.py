"""A trained model of any kind: it scores tokens, and the shared decoder does the rest."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from threadpoolctl import threadpool_limits

from pal import progress
from pal.corpus import Array, Corpus
from pal.learning.chain import Lattice, Packing
from pal.learning.design import Features
from pal.learning.logistic import log_probabilities
from pal.learning.states import States
from pal.sentences import Sentence, Tokens

T = TypeVar("T")

CELLS_IN_BLOCK = 1_000_000  # tokens times states
WORKERS = min(os.cpu_count() or 1, 8)


@dataclass(frozen=True, eq=False)
class Model:
    features: Features
    states: States
    weights: Array  # (features, states)
    transitions: Array  # (from, to)
    per_token: bool = False  # the weights give each token's log odds, not a path's score

    def scan(self, corpus: Corpus, use: Callable[[Corpus, Lattice], T]) -> list[T]:
        """Call `use` on each block of the corpus. Each distinct word is scored once."""

        def work(block: Corpus) -> T:
            scores = self.features.token_scores(block, word_scores, self.weights)
            scores = log_probabilities(scores) if self.per_token else scores
            packing = Packing(block.lengths)
            return use(block, Lattice(scores, self.transitions, self.states.moves, packing))

        word_scores = self.features.word_scores(corpus.words, self.weights)
        blocks = corpus.blocks(max(CELLS_IN_BLOCK // len(self.states), 1))
        if len(blocks) < 2:
            return list(map(work, blocks))
        results: list[T] = []
        with threadpool_limits(1), ThreadPoolExecutor(WORKERS) as threads:
            for result in threads.map(work, blocks):
                results.append(result)
                progress.report("Scoring sentences", len(results), len(blocks))
        return results

    def read_path(self, block: Corpus, path: Array) -> list[Sentence]:
        runs = zip(block, pairwise(block.starts.tolist()), strict=True)
        return [Sentence(tokens, self.states.decode(path[a:b])) for tokens, (a, b) in runs]

    def tag(self, sentences: Iterable[Tokens]) -> list[Sentence]:
        """Each sentence with its best tagging."""
        blocks = self.scan(Corpus.of(sentences), lambda b, lat: self.read_path(b, lat.best_path))
        return [sentence for block in blocks for sentence in block]
