"""The one sentence type: fixed tokens and the chunks marked on them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

Tokens = tuple[str, ...]
SPACE = re.compile(r"\s")
CHARACTERS_IN_PART = 250_000


class Span(NamedTuple):
    """A chunk: the tokens from `start` up to, but not including, `end`."""

    start: int
    end: int
    type: str

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True, slots=True)
class Sentence:
    """At least one token, and spans that are in order and do not overlap."""

    tokens: Tokens
    spans: tuple[Span, ...] = ()
    # The types that nobody has looked for here, so that it may hold chunks of them unmarked.
    unknown: frozenset[str] = field(default=frozenset(), compare=False)
    # Its document or group, which a split keeps together. Empty if it stands alone.
    group: str = field(default="", compare=False)
    # Runs of tokens that annotators disagree about, so that they may hold any chunk or none.
    disputed: tuple[tuple[int, int], ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if not self.tokens:
            raise ValueError("a sentence needs a token")
        free = 0
        for span in self.spans:
            if not free <= span.start < span.end <= len(self.tokens):
                raise ValueError(f"{span} is empty, out of order, overlapping or out of range")
            free = span.end

    def __len__(self) -> int:
        return len(self.tokens)

    def phrase(self, span: Span) -> str:
        return " ".join(self.tokens[span.start : span.end])

    def with_spans(self, spans: Iterable[Span]) -> "Sentence":
        return Sentence(self.tokens, tuple(sorted(spans)), self.unknown, self.group, self.disputed)

    def plus(self, spans: Iterable[Span]) -> "Sentence":
        """Return the sentence with those of `spans` added that overlap none of its own."""
        free = (span for span in spans if not any(map(span.overlaps, self.spans)))
        return self.with_spans([*self.spans, *free])

    def is_disputed(self, span: Span) -> bool:
        """Whether a span is in dispute. One that reaches outside a disputed run is just wrong."""
        return any(start <= span.start and span.end <= end for start, end in self.disputed)

    def retyped(self, names: Mapping[str, str]) -> "Sentence":
        """Return the sentence with new names for some types. An empty name drops the type."""
        return self.with_spans(retyped(self.spans, names))

    def only(self, types: Collection[str]) -> "Sentence":
        return self.with_spans(span for span in self.spans if span.type in types)


def retyped(spans: Iterable[Span], names: Mapping[str, str]) -> tuple[Span, ...]:
    return tuple([Span(a, b, new) for a, b, old in spans if (new := names.get(old, old))])


def count_tokens(sentences: Iterable[Sentence]) -> int:
    return sum([len(sentence.tokens) for sentence in sentences])


def count_chunks(sentences: Iterable[Sentence]) -> Counter[str]:
    return Counter([span.type for sentence in sentences for span in sentence.spans])


def as_text(sentences: Iterable[Tokens]) -> str:
    """Write a line for each sentence, with tabs between its tokens. No token holds either."""
    return "\n".join(map("\t".join, sentences))


def from_text(text: str) -> Iterator[Tokens]:
    return (tuple(line.split("\t")) for line in text.split("\n") if line)


def in_parts(text: str, separator: re.Pattern[str]) -> Iterator[str]:
    """Split a long text at a separator now and then, to bound the memory for working on it."""
    start = 0
    while match := separator.search(text, start + CHARACTERS_IN_PART):
        yield text[start : match.start()]
        start = match.end()
    yield text[start:]
