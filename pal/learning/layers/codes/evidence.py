"""The candidate codes of phrases, and what speaks for each of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from pal.learning.features.design import Matrix
from pal.learning.layers.codes.index import CodeIndex
from pal.learning.layers.codes.phrases import Phrases, serial_stems
from pal.learning.layers.codes.search import Matches, Names, unit_vectors
from pal.text.corpus import Array

NO_CODE = -1
UNLISTED = -2  # the right code is none of the candidates

_FROM_VOCABULARY = 20
_FROM_LABELS = 8
_LABELLED_SHORTLIST = 20
_SAME = 0.9999  # a cosine from which two phrases have the same words
_KEY_SPAN = 1 << 32


def pair_keys(rows: Array, codes: Array) -> Array:
    """Return a number for each pair, which sorts by the row first."""
    keys: Array = rows.astype(np.int64) * _KEY_SPAN + (codes - UNLISTED)
    return keys


def key_pairs(keys: Array) -> tuple[Array, Array]:
    return keys // _KEY_SPAN, keys % _KEY_SPAN + UNLISTED


def ranks_within(rows: Array, scores: Array) -> Array:
    """Return each item's rank in its row, best first. Rows are sorted, and scores from 0 to 1."""
    ranks = np.empty(len(rows), np.int64)
    ranks[np.argsort(2.0 * rows - scores, kind="stable")] = np.arange(len(rows)) - np.searchsorted(
        rows, rows
    )
    return ranks


class Evidence(NamedTuple):
    """Features of pairs of a phrase and a code. A pair that is not here has zeros."""

    keys: Array  # `pair_keys`, distinct and in rising order
    features: dict[str, Array]

    def at(self, keys: Array) -> dict[str, Array]:
        places = np.searchsorted(self.keys, keys)
        places[np.append(self.keys, -1)[places] != keys] = len(self.keys)
        return {name: np.append(values, 0)[places] for name, values in self.features.items()}


class Labelled(Struct, frozen=True, eq=False, dict=True):
    """Distinct pairs of a labelled phrase and its code, or NO_CODE."""

    names: Names
    codes: Array
    counts: Array  # in how many documents the phrase has that code
    shares: Array  # of all the phrase's counts

    @classmethod
    def of(cls, index: CodeIndex, texts: Sequence[str], keys: Array) -> "Labelled":
        """Index labelled phrases. `keys` pairs a text's number with a code for each label."""
        keys, counts = np.unique(keys, return_counts=True)
        numbers, codes = key_pairs(keys)
        phrases = Phrases.of(texts[number] for number in numbers.tolist())
        shares = counts / np.bincount(numbers, counts)[numbers]
        return cls(Names.of(phrases, index.gram_weights), codes, counts, shares)

    @cached_property
    def by_code(self) -> Evidence:
        """Return what is known of each code, whatever the phrase. Its keys are those of row 0."""
        keys, places = np.unique(pair_keys(np.zeros(1), self.codes), return_inverse=True)
        counts = np.bincount(places, self.counts) * (key_pairs(keys)[1] != NO_CODE)
        return Evidence(keys, {"code_count": np.log1p(counts)})


class Queries(NamedTuple):
    vectors: Matrix
    stem_sets: Matrix

    @classmethod
    def of(cls, index: CodeIndex, texts: Sequence[str]) -> "Queries":
        phrases = Phrases.of(texts)
        return cls(unit_vectors(phrases, slice(None), index.gram_weights), phrases.stem_sets)


class _Nearest(NamedTuple):
    """Each phrase's nearest codes."""

    keys: Array
    best: Matches  # the nearest name of each
    places: Array  # of each of the matches among the keys, or just beyond them

    @classmethod
    def of(cls, matches: Matches, name_codes: Array, most: int) -> "_Nearest":
        keys = pair_keys(matches.phrases, name_codes[matches.names])
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        cosines, lengths = matches.cosines[order], np.diff(firsts, append=len(order))
        highest = np.repeat(np.maximum.reduceat(cosines, firsts), lengths)
        are_best = np.flatnonzero(cosines == highest)
        best = order[are_best[np.searchsorted(are_best, firsts)]]
        is_kept = ranks_within(matches.phrases[best], matches.cosines[best]) < most
        best, places = best[is_kept], np.empty_like(order)
        places[order] = np.where(is_kept, np.cumsum(is_kept) - 1, len(best)).repeat(lengths)
        return cls(keys[best], Matches(*(column[best] for column in matches)), places)

    def total(self, of_matches: Array) -> Array:
        return np.bincount(self.places, of_matches)[: len(self.keys)]


def _likeness(index: CodeIndex, queries: Queries, names: Names, best: Matches) -> dict[str, Array]:
    asked, named = queries.stem_sets[best.phrases], names.phrases.stem_sets[best.names]
    common, weights, serials = asked.multiply(named), index.stem_weights, serial_stems()
    of_phrase, of_name = index.swaps.covers(asked, named, weights)
    return {
        "name_matched": of_name,
        "both_matched": of_phrase * of_name,
        "cosine": best.cosines,
        "closeness": best.cosines**4,
        "same": best.cosines > _SAME,
        "phrase_covered": common @ weights / (asked @ weights),
        "name_covered": common @ weights / (named @ weights),
        "serial_lacking": asked @ serials > common @ serials,
        "serial_added": named @ serials > common @ serials,
    }


def from_vocabulary(index: CodeIndex, queries: Queries) -> Evidence:
    matches = index.names.near(queries.vectors, index.gram_weights)
    keys, best, _ = nearest = _Nearest.of(matches, index.name_codes, _FROM_VOCABULARY)
    codes, features = key_pairs(keys)[1], _likeness(index, queries, index.names, best)
    asked, weights = queries.stem_sets[best.phrases], index.stem_weights
    highest = np.zeros(queries.vectors.shape[0])
    np.maximum.at(highest, best.phrases, best.cosines)
    is_preferred = matches.names == index.name_starts[index.name_codes[matches.names]]
    of_preferred = nearest.total(matches.cosines * is_preferred)
    features |= {
        "in_vocabulary": np.ones(len(keys)),
        "nearest": best.cosines > _SAME * highest[best.phrases],
        "preferred_cosine": of_preferred,
        "same_as_preferred": of_preferred > _SAME,
        "close_names": np.log(nearest.total(matches.cosines**4) / features["closeness"]),
        "covered_by_code": asked.multiply(index.stem_sets[codes]) @ weights / (asked @ weights),
        "synonyms": np.log(np.diff(index.name_starts)[codes]),
    }
    return Evidence(keys, features)


def from_labels(index: CodeIndex, labelled: Labelled, queries: Queries) -> Evidence:
    matches = labelled.names.near(queries.vectors, index.gram_weights, _LABELLED_SHORTLIST)
    keys, best, _ = _Nearest.of(matches, labelled.codes, _FROM_LABELS)
    features = _likeness(index, queries, labelled.names, best)
    features["share"] = features["same"] * labelled.shares[best.names]
    return Evidence(keys, {f"labelled_{name}": values for name, values in features.items()})
