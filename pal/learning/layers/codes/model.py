"""The learner of codes. It remembers labelled phrases, and learns how to weigh the evidence.

The weights are fitted on mentions whose own documents are left out of the remembered phrases.
The softmax therefore gives held-out chances, and needs no further calibration.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from pal.annotation.records import Link
from pal.learning.layers.codes import ranking
from pal.learning.layers.codes.evidence import (
    NO_CODE,
    UNLISTED,
    Labelled,
    key_pairs,
    pair_keys,
    ranks_within,
)
from pal.learning.layers.codes.index import CodeIndex
from pal.learning.layers.codes.ranking import PRIOR_WEIGHTS, Choices
from pal.learning.layers.codes.readings import Readings, read_mentions
from pal.learning.layers.codes.short_forms import Definitions
from pal.learning.layers.mentions import Mentions
from pal.text.corpus import Array, runs_of

BEST = 5
_FOLDS = 5
_READINGS_FOR_WEIGHTS = 5_000  # no more folds are described than it takes to hold out so many
_PHRASES_IN_BLOCK = 4_000
_READINGS_IN_BLOCK = 20_000


class Candidates(NamedTuple):
    codes: Array  # (mentions, BEST): numbers for `CodeModel.link`, best first, and then -1
    chances: Array  # (mentions, BEST)
    no_code: Array  # the chance that a mention has none

    @property
    def answers(self) -> Array:
        """Return each mention's best code, or -1 where "no code" is likelier."""
        return np.where(self.chances[:, 0] > self.no_code, self.codes[:, 0], NO_CODE)

    @property
    def confidences(self) -> Array:
        """Return the chance that each answer is right."""
        confidences: Array = np.maximum(self.chances[:, 0], self.no_code)
        return confidences

    @property
    def doubts(self) -> Array:
        return 1 - self.confidences


class CodeModel(Struct, frozen=True, eq=False):
    index_digest: str
    weights: Array
    labelled: Labelled
    further_codes: tuple[Link, ...]  # labelled ones that the vocabulary lacks, numbered after its
    source: str  # what annotators write for the ids that the vocabulary gives no source

    def link(self, index: CodeIndex, code: int) -> Link:
        if code < 0:
            raise ValueError("A negative number stands for no code.")
        if code >= len(index):
            return self.further_codes[code - len(index)]
        return index.link(code, self.source)

    def candidates(
        self,
        index: CodeIndex,
        mentions: Mentions,
        documents: Array,
        definitions: Definitions | None = None,
    ) -> Candidates:
        """Rank each mention's codes. `documents` has each sentence's key in `definitions`."""
        if index.digest != self.index_digest:
            raise ValueError("The model was trained with another vocabulary.")
        readings = read_mentions(mentions, documents, definitions or {})
        count = len(readings.documents)
        codes = np.full((count, BEST), NO_CODE, np.int32)
        chances = np.zeros((count, BEST), np.float32)
        no_code = np.zeros(count, np.float32)
        if count:
            phrases, places = _distinct_phrases(readings, slice(None))
            scored = self._scored(index, readings.texts, phrases)
            starts = np.flatnonzero(np.diff(readings.documents, prepend=-np.inf, append=np.inf))
            for first, end in starts[runs_of(starts, _READINGS_IN_BLOCK),].tolist():
                choices = scored.pick(places[first:end])
                prior_scores, scores = choices.values.T
                support = ranking.in_document(choices, prior_scores, readings.documents[first:end])
                all_chances = choices.chances(scores + self.weights[-1] * support)
                no_code[first:end] = all_chances[choices.codes == NO_CODE]
                real = np.flatnonzero(choices.codes >= 0)
                rows = first + choices.rows[real]
                ranks = ranks_within(rows, all_chances[real])
                cells, best = (rows[ranks < BEST], ranks[ranks < BEST]), real[ranks < BEST]
                codes[cells], chances[cells] = choices.codes[best], all_chances[best]
        return Candidates(*(array[readings.of_mentions] for array in (codes, chances, no_code)))

    def _scored(self, index: CodeIndex, texts: Sequence[str], phrases: Array) -> Choices:
        """Return candidates with their scores by the prior and by this model, out of context."""
        weights = np.c_[PRIOR_WEIGHTS, self.weights][:-1].astype(np.float32)
        parts = []
        for first in range(0, len(phrases), _PHRASES_IN_BLOCK):
            block = phrases[first : first + _PHRASES_IN_BLOCK]
            choices = ranking.describe(index, self.labelled, texts, block)
            parts.append(choices._replace(values=choices.values @ weights))
        return Choices.joined(parts)


def _distinct_phrases(readings: Readings, chosen: Array | slice) -> tuple[Array, Array]:
    """Return the distinct pairs of a text spelt out and as written, and each reading's pair."""
    keys = pair_keys(readings.spelt_out[chosen], readings.written[chosen])
    keys, places = np.unique(keys, return_inverse=True)
    return np.stack(key_pairs(keys), axis=1), places


def train_codes(
    index: CodeIndex,
    mentions: Mentions,
    codes: Sequence[tuple[Link, ...] | None],
    documents: Array,
    seed: int = 0,
    definitions: Definitions | None = None,
) -> CodeModel:
    """Train on mentions' `codes`: None for an unchecked one, and () for one that has no code."""
    numbers, further_codes = _number_links(index, codes)
    readings = read_mentions(mentions, documents, definitions or {})
    answers = [
        (reading, frozenset([numbers[link] for link in links] or [NO_CODE]))
        for reading, links in zip(readings.of_mentions.tolist(), codes, strict=True)
        if links is not None
    ]
    return CodeModel(
        index.digest,
        _fit_weights(index, readings, Counter(answers), seed),
        _remember(index, readings, answers),
        further_codes,
        index.usual_source(link for links in codes for link in links or ()),
    )


def _number_links(
    index: CodeIndex, codes: Sequence[tuple[Link, ...] | None]
) -> tuple[dict[Link, int], tuple[Link, ...]]:
    """Return each link's code, and the further codes less their names, which may quote the text."""
    numbers: dict[Link, int] = {}
    further: dict[Link, int] = {}
    for link in dict.fromkeys(link for links in codes for link in links or ()):
        if (number := index.number(link)) is None:
            number = further.setdefault(Link(link.source, link.id), len(index) + len(further))
        numbers[link] = number
    return numbers, tuple(further)


_Answer = tuple[int, frozenset[int]]  # a reading, and the codes that a mention of it was given


def _remember(index: CodeIndex, readings: Readings, answers: Sequence[_Answer]) -> Labelled:
    pairs = sorted({(reading, code) for reading, codes in answers for code in codes})
    rows, codes = np.array(pairs, np.int64).reshape(-1, 2).T
    spelt_out, written = (
        pair_keys(texts[rows], codes) for texts in (readings.spelt_out, readings.written)
    )
    return Labelled.of(index, readings.texts, np.append(spelt_out, written[written != spelt_out]))


def _fit_weights(
    index: CodeIndex, readings: Readings, answers: Counter[_Answer], seed: int
) -> Array:
    checked = np.unique(readings.documents[[reading for reading, _ in answers]])
    shuffled = np.random.default_rng(seed).permutation(checked)
    parts: list[Choices] = []
    held_out: list[_Answer] = []
    for fold in range(min(_FOLDS, len(shuffled))):
        is_held = np.isin(readings.documents, shuffled[fold::_FOLDS])
        labelled = _remember(index, readings, [a for a in answers if not is_held[a[0]]])
        phrases, places = _distinct_phrases(readings, is_held)
        choices = ranking.describe(index, labelled, readings.texts, phrases).pick(places)
        prior_scores = choices.values @ PRIOR_WEIGHTS[:-1]
        support = ranking.in_document(choices, prior_scores, readings.documents[is_held])
        held = [answer for answer in answers if is_held[answer[0]]]
        rows = (np.cumsum(is_held) - 1)[[reading for reading, _ in held]]
        parts.append(choices._replace(values=np.c_[choices.values, support]).pick(rows))
        if len(held_out := held_out + held) >= _READINGS_FOR_WEIGHTS:
            break
    if not parts:
        return PRIOR_WEIGHTS
    choices = Choices.joined(parts)
    right = [(row, code) for row, (_, codes) in enumerate(held_out) for code in codes]
    rows = choices.rows
    is_right = np.isin(pair_keys(rows, choices.codes), pair_keys(*np.array(right).T))
    is_right[choices.codes == UNLISTED] = np.bincount(rows, is_right) == 0
    counts = np.array([answers[answer] for answer in held_out])
    return ranking.fit(choices, is_right, counts / counts.mean())
