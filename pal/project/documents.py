"""The record of a document: its text as it came, and how it was cut into sentences."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from msgspec import Struct

from pal.project import ids
from pal.project.events import Ref
from pal.project.store.records import FORMAT
from pal.text.placed import Extent
from pal.text.sentences import Tokens

_INVISIBLE = str.maketrans("\ufeff\u200b", "  ")  # which, like white space, are in no token


class Document(Struct, frozen=True, omit_defaults=True):
    format: int
    name: str
    key: str  # of its text, white space aside
    text: str  # if it came as tokens: a line for each sentence, with tabs between the tokens
    offsets: list[list[int]] | None = None  # for each sentence, the start and end of each token
    group: str = ""
    fields: dict[str, Any] = {}
    loose: bool = False  # a column file that marks no documents, so each sentence stands alone

    def sentences(self) -> Iterator[Tokens]:
        if self.offsets is None:
            return (tuple(line.split("\t")) for line in self.text.split("\n"))
        return (tuple(self.text[a:b] for a, b in _pairs(own)) for own in self.offsets)

    def refs(self) -> list[Ref]:
        return laid_end_to_end(self.key, self.sentences())

    def positions(self) -> list[int]:
        """Where in a raw text each of the characters stands that a stretch counts."""
        return [at for own in self.offsets or () for a, b in _pairs(own) for at in range(a, b)]


def laid_end_to_end(key: str, sentences: Iterable[Tokens]) -> list[Ref]:
    """The sentences of a whole text with their ids, however it has been cut."""
    start, found = 0, []
    for tokens in sentences:
        end = start + len(ids.characters(tokens))
        found.append(Ref(ids.in_text(key, start, end), tokens))
        start = end
    return found


def _pairs(offsets: list[int]) -> Iterator[Extent]:
    return zip(offsets[::2], offsets[1::2], strict=True)


def text_key(text: str) -> str:
    return ids.key_of(" ".join(text.translate(_INVISIBLE).split()))


def from_text(name: str, text: str, extents: Sequence[Sequence[Extent]], **facts: Any) -> Document:
    offsets = [list(chain.from_iterable(own)) for own in extents]
    return Document(FORMAT, name, text_key(text), text, offsets, **facts)


def from_tokens(name: str, sentences: Sequence[Tokens], **facts: Any) -> Document:
    text = "\n".join(map("\t".join, sentences))
    return Document(FORMAT, name, ids.key_of("\t" + text), text, **facts)
