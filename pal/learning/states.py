"""The states that a model gives to tokens, and which of them may follow which."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pal.text.corpus import Array, ranges, starts_of
from pal.text.sentences import Sentence, Span


class Moves(NamedTuple):
    """0 for what is allowed, and minus infinity for what is not."""

    first: Array  # (states,) to begin a sentence
    step: Array  # (from, to)
    last: Array  # (states,) to end a sentence

    @classmethod
    def where(cls, first: Array, step: Array, last: Array) -> "Moves":
        return cls(*(np.where(allowed, 0.0, -np.inf) for allowed in (first, step, last)))


@dataclass(frozen=True)
class States:
    """State 0 is outside. Each type then has a state for each of the roles, "BI" or "BIES"."""

    types: tuple[str, ...]
    roles: str = "BI"

    def __len__(self) -> int:
        return 1 + len(self.types) * len(self.roles)

    @cached_property
    def role_of(self) -> Array:
        return np.array(["O", *self.roles * len(self.types)])

    @cached_property
    def type_of(self) -> Array:
        """Each state's type as a position in `types`, and -1 for outside."""
        return (np.arange(len(self)) - 1) // len(self.roles)

    @cached_property
    def continues(self) -> Array:
        return np.isin(self.role_of, ["I", "E"])

    @cached_property
    def moves(self) -> Moves:
        is_open = np.isin(self.role_of, ["B", "I"])
        may_close = ~is_open if "E" in self.roles else np.ones(len(self), bool)
        goes_on = is_open[:, None] & self.continues & (self.type_of[:, None] == self.type_of)
        return Moves.where(
            ~self.continues, goes_on | (may_close[:, None] & ~self.continues), may_close
        )

    def encode(self, sentences: Iterable[Sentence]) -> Array:
        """Return the state of each token of each sentence, end to end."""
        numbers = {type_: number for number, type_ in enumerate(self.types)}
        chunks, first = [], 0
        for sentence in sentences:
            chunks += [(first + a, first + b, numbers[type_]) for a, b, type_ in sentence.spans]
            first += len(sentence.tokens)
        return self.spell(chunks, first)

    def spell(self, chunks: Sequence[tuple[int, int, int]], tokens: int) -> Array:
        """Return the state of each token, from the start, end and type's number of each chunk."""
        starts, ends, types = np.array(chunks, np.intp).reshape(-1, 3).T
        bases = 1 + types * len(self.roles)
        path = np.zeros(tokens, np.intp)
        path[ranges(starts, ends - starts)] = np.repeat(bases, ends - starts) + self.roles.index(
            "I"
        )
        path[starts] = bases + self.roles.index("B")
        if "E" in self.roles:
            last = np.where(ends - starts > 1, self.roles.index("E"), self.roles.index("S"))
            path[ends - 1] = bases + last
        return path

    def unknown(self, sentences: Sequence[Sentence]) -> Array:
        """Return whether each token may be in an unmarked chunk of a type: (tokens, types)."""
        unchecked = np.zeros((len(sentences), len(self.types)), bool)
        for column, type_ in zip(unchecked.T, self.types, strict=True):
            column[:] = [type_ in sentence.unknown for sentence in sentences]
        unknown = np.repeat(unchecked, lengths := list(map(len, sentences)), axis=0)
        for sentence, first in zip(sentences, starts_of(lengths).tolist(), strict=False):
            for start, end in sentence.disputed:
                unknown[first + start : first + end] = True
        if unknown.any():
            unknown[self.encode(sentences) > 0] = False
        return unknown

    def permitted(self, gold: Array, unknown: Array) -> Array:
        """Return which (tokens, states) fit what is known, given `encode` and `unknown`."""
        permitted: Array = unknown[:, self.type_of]
        permitted[:, 0] = False
        after_chunk = np.flatnonzero(gold[:-1]) + 1
        permitted[after_chunk] &= ~self.continues  # a marked chunk ends where it is marked
        permitted[np.arange(len(gold)), gold] = True
        return permitted

    def decode(self, path: Array) -> tuple[Span, ...]:
        """Return the chunks of one sentence's legal path."""
        spans: list[Span] = []
        for position in np.flatnonzero(path).tolist():
            if self.continues[path[position]]:
                spans[-1] = spans[-1]._replace(end=position + 1)
            else:
                spans.append(Span(position, position + 1, self.types[self.type_of[path[position]]]))
        return tuple(spans)
