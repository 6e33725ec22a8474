"""Chain arithmetic for every model: best paths, the second best, and forward-backward.

A path gives each token a state. Its score is the sum of its tokens' scores and of the transitions
between them. All sentences advance together, one position at a time, so that numpy does the work.
"""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise

import numpy as np

from pal.learning.states import Moves
from pal.text.corpus import Array, ranges, starts_of

# A legal state is never less likely than exp(floor), so that no sum underflows to 0.
_FLOORS = {np.dtype(np.float64): -300.0, np.dtype(np.float32): -20.0}
_MANY_SOURCES = 24  # states that may come before one; from so many, it pays to rule some out first

# glibc keeps at hand twice the largest block that has been freed, of up to 32 MB. With less, it
# gives each lattice's arrays back to the system, and getting them again takes a fifth of a scan.
np.empty(31_000_000, np.uint8)


class Packing:
    """Orders tokens by position in their sentence, and then by sentence, longest first.

    The tokens at one position are then a slice, and those that have a successor are its head.
    """

    def __init__(self, lengths: Array) -> None:
        self.lengths = lengths
        self.starts = starts_of(lengths)
        order = np.argsort(-lengths, kind="stable")
        counts = np.cumsum(np.bincount(lengths)[::-1])[::-1][1:]  # sentences that reach a position
        places = np.repeat(np.arange(len(counts)), counts)
        self.tokens = self.starts[order[ranges(np.zeros_like(counts), counts)]] + places
        self.slots = np.empty_like(self.tokens)  # the inverse of `tokens`
        self.slots[self.tokens] = np.arange(len(self.tokens))
        self.first = slice(0, len(lengths))
        self.later = slice(len(lengths), None)  # every token but a sentence's first
        self.last = self.slots[self.starts[1:] - 1]
        self.steps = [  # (tokens that have a successor, those successors)
            (slice(start, start + end - middle), slice(middle, end))
            for (start, middle), (_, end) in pairwise(pairwise(starts_of(counts).tolist()))
        ]

    @cached_property
    def previous(self) -> Array:
        """The token before each of the `later` ones."""
        slots: Array = self.slots[self.tokens[self.later] - 1]
        return slots

    def total(self, per_token: Array) -> Array:
        sums: Array = np.add.reduceat(per_token, self.starts[:-1])
        return sums

    def least(self, per_token: Array) -> Array:
        minima: Array = np.minimum.reduceat(per_token, self.starts[:-1])
        return minima


class Sums:
    """Forward-backward. Arrays are (states, tokens) in packed order, and `scores` is used up.

    alpha[j, t] = weight[j, t] * sum over i of alpha[i, t - 1] * step[i, j] / norm[t]
    """

    def __init__(self, scores: Array, transitions: Array, moves: Moves, packing: Packing) -> None:
        floor = _FLOORS[scores.dtype]
        step = np.exp(np.clip(transitions, floor / 2, -floor / 2) + moves.step)
        # One dense product is as quick as several that leave out the illegal steps.
        self.step: Array = step.astype(scores.dtype)
        self.packing = packing
        scores[:, packing.first] += moves.first[:, None]
        scores[:, packing.last] += moves.last[:, None]
        peak = scores.max(axis=0)
        scores -= peak
        weights = np.exp(np.maximum(scores, floor, out=scores), out=scores)
        weights[:, packing.first] *= np.exp(moves.first)[:, None]
        weights[:, packing.last] *= np.exp(moves.last)[:, None]
        alpha, norm = np.empty_like(weights), np.empty_like(peak)
        norm[packing.first] = weights[:, packing.first].sum(axis=0)
        alpha[:, packing.first] = weights[:, packing.first] / norm[packing.first]
        into = self.step.T.copy()
        for before, here in packing.steps:
            column = into @ alpha[:, before]
            column *= weights[:, here]
            np.divide(column, np.add.reduce(column, axis=0, out=norm[here]), out=alpha[:, here])
        self._weights = weights
        self._alpha = alpha
        self._norm = norm
        self.logs: Array = np.log(norm) + peak  # a sentence's add up to its log partition

    @cached_property
    def backward(self) -> tuple[Array, Array]:
        """The backward pass, as beta and onward.

        beta[i, t] = sum over j of step[i, j] * onward[j, t + 1]
        onward[j, t] = weight[j, t] * beta[j, t] / norm[t]
        """
        beta, onward = np.ones_like(self._weights), self._weights
        onward /= self._norm
        for before, here in reversed(self.packing.steps):
            onward[:, here] *= beta[:, here]
            np.matmul(self.step, onward[:, here], out=beta[:, before])
        return beta, onward

    def marginals(self) -> Array:
        """Return each token's probability of each state."""
        chances: Array = self._alpha * self.backward[0]
        return chances

    def expected_transitions(self) -> Array:
        """Return how often each state is expected to follow each: (from, to)."""
        sources = self._alpha.take(self.packing.previous, axis=1)
        counts: Array = self.step * (sources @ self.backward[1][:, self.packing.later].T)
        return counts


class Lattice:
    """All legal paths through some sentences.

    `scores` is (tokens, states) and `transitions` is (from, to). Results come per sentence or per
    token, in the order given. Private arrays are (states, tokens) in packed order.
    """

    def __init__(self, scores: Array, transitions: Array, moves: Moves, packing: Packing) -> None:
        self.scores = scores
        self.transitions = transitions
        self.moves = moves
        self.packing = packing
        self._step = transitions + moves.step
        self._scores = np.array(scores.take(packing.tokens, axis=0).T, np.float64, order="C")
        self._scores[:, packing.first] += moves.first[:, None]
        self._scores[:, packing.last] += moves.last[:, None]

    # Best paths

    @cached_property
    def _best_to(self) -> Array:
        """The best score to [j, t]: score[j, t] + max over i of ([i, t - 1] + step[i, j])."""
        best, onward = np.empty_like(self._scores), _MaxPlus(self._step)
        best[:, self.packing.first] = self._scores[:, self.packing.first]
        for before, here in self.packing.steps:
            np.add(self._scores[:, here], onward(best[:, before]), out=best[:, here])
        return best

    @cached_property
    def _path(self) -> Array:
        path = np.empty(len(self.scores), np.intp)
        path[self.packing.last] = self._best_to[:, self.packing.last].argmax(axis=0)
        for before, here in reversed(self.packing.steps):
            path[before] = (self._best_to[:, before] + self._step[:, path[here]]).argmax(axis=0)
        return path

    @cached_property
    def best_path(self) -> Array:
        path: Array = self._path[self.packing.slots]
        return path

    @cached_property
    def best_score(self) -> Array:
        scores: Array = self._best_to[:, self.packing.last].max(axis=0)
        return scores

    @cached_property
    def _rivals(self) -> Array:
        """The second highest score among the best paths through each token's states."""
        through, back = np.zeros_like(self._scores), _MaxPlus(self._step.T)
        for before, here in reversed(self.packing.steps):  # first, the best that can follow
            through[:, before] = back(through[:, here] + self._scores[:, here])
        through += self._best_to
        highest, second = through[0], np.full(len(self.scores), -np.inf)
        for row in through[1:]:
            np.maximum(second, np.minimum(highest, row), out=second)
            np.maximum(highest, row, out=highest)
        return second.take(self.packing.slots)

    @cached_property
    def second_score(self) -> Array:
        """The second best path's exact score, since it differs from the best at some token."""
        return -self.packing.least(-self._rivals)

    def second_path(self) -> Array:
        """Return the best path once the best one's state is forbidden where that costs least."""
        turns = [a + int(self._rivals[a:b].argmax()) for a, b in pairwise(self.packing.starts)]
        scores = self.scores.astype(np.float64)
        scores[turns, self.best_path[turns]] = -np.inf
        return Lattice(scores, self.transitions, self.moves, self.packing).best_path

    # Sums over all paths, each weighted by exp(score)

    @cached_property
    def _sums(self) -> Sums:
        return Sums(self._scores.copy(), self.transitions, self.moves, self.packing)

    @cached_property
    def log_partition(self) -> Array:
        return self.packing.total(self._sums.logs[self.packing.slots])

    @cached_property
    def marginals(self) -> Array:
        """Each token's probability of each state: (tokens, states)."""
        chances: Array = self._sums.marginals().take(self.packing.slots, axis=1).T
        return chances

    def chances_after(self, given: Array, wanted: Array) -> Array:
        """Return each token's chance of its `wanted` state if the one before has its `given`.

        A sentence's first token gets 0.
        """
        (beta, onward), packing = self._sums.backward, self.packing
        here = np.arange(len(given))[packing.later]
        source, target = given[packing.tokens[packing.previous]], wanted[packing.tokens[here]]
        chances = np.zeros(len(given))
        reach = self._sums.step[source, target] * onward[target, here]
        chances[packing.tokens[here]] = reach / np.maximum(beta[source, packing.previous], 1e-300)
        return chances


class _MaxPlus:
    """Maps values to [j, n] = max over i of (step[i, j] + values[i, n]), by legal steps only."""

    def __init__(self, step: Array) -> None:
        self.step = step[:, :, None]
        alike: dict[tuple[int, ...], list[int]] = defaultdict(list)  # states with the same sources
        for state, into in enumerate(step.T):
            alike[tuple(np.flatnonzero(into > -np.inf).tolist())].append(state)
        self.wide = [_Wide(step, list(i), j) for i, j in alike.items() if len(i) >= _MANY_SOURCES]
        by_shape = defaultdict(list)  # each type has the same groups, and they are done as one
        for i, j in alike.items():
            if len(i) < _MANY_SOURCES:
                by_shape[len(i), len(j)].append((i, j))
        self.groups = []
        for pairs in by_shape.values():
            sources, targets = (np.array(column, np.intp) for column in zip(*pairs, strict=True))
            self.groups.append((sources.T, targets, self.step[sources.T[:, :, None], targets]))

    def __call__(self, values: Array) -> Array:
        best: Array = np.empty_like(values)
        if self.step.size * values.shape[1] <= 10_000:  # so few that the calls cost the most
            np.maximum.reduce(self.step + values[:, None], out=best)
            return best
        for sources, targets, step in self.groups:
            best[targets] = np.maximum.reduce(step + values[sources][:, :, None])
        for wide in self.wide:
            best[wide.targets] = wide(values[wide.sources])
        return best


class _Wide:
    """A `_MaxPlus` for many sources. Mostly one is too far ahead for any step to matter."""

    def __init__(self, step: Array, sources: list[int], targets: list[int]) -> None:
        self.sources, self.targets = sources, targets
        self.step = step[np.ix_(sources, targets)]

    @cached_property
    def _gains(self) -> Array:
        """The most that source i can gain on source k, at [i, k]."""
        return np.array([(row - self.step).max(axis=1) for row in self.step])

    def __call__(self, values: Array) -> Array:
        first, highest = values.argmax(axis=0), values.max(axis=0)
        best: Array = self.step.T.take(first, axis=1) + highest
        close = np.flatnonzero((values + self._gains.take(first, axis=1) > highest).any(axis=0))
        rest = values.take(close, axis=1)
        best[:, close] = np.maximum.reduce(self.step[:, :, None] + rest[:, None])
        return best


def count_transitions(path: Array, lengths: Array, states: int) -> Array:
    """Count how often each state follows each within the sentences of a path: (from, to)."""
    inside = np.ones(len(path) - 1, bool)
    inside[np.cumsum(lengths)[:-1] - 1] = False
    pairs = (path[:-1] * states + path[1:])[inside]
    return np.bincount(pairs, minlength=states * states).reshape(states, states)
