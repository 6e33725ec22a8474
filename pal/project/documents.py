"""The record of a document: its text as it came, and how it was cut into sentences."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from pal.project import ids
from pal.project.events import Ref
from pal.project.store.records import FORMAT
from pal.text.forms import composed
from pal.text.sentences import SPACE, Tokens, from_text, in_parts


class Document(Struct, frozen=True, omit_defaults=True):
    """The tokens of a text are its characters in order, less the blank ones.

    A later record with the same name and key revises a document's group and some of its fields.
    """

    format: int
    name: str
    key: str  # of its text, white space aside
    text: str | None  # None if it came as tokens
    tokens: str  # a line for each sentence, with tabs between its tokens
    group: str = ""
    fields: dict[str, Any] = {}
    loose: bool = False  # a column file that marks no documents, so each sentence stands alone
    original: str = ""  # its content as it came, if that was another Unicode form of a known text
    former_name: str = ""  # if this record renames it
    # If it has labels that differ from another document's with its text: the key of that text.
    # Its own key is then another, so that it has sentences of its own.
    twin_of: str = ""

    @property
    def content(self) -> str:
        return self.tokens if self.text is None else self.text

    @property
    def composed_key(self) -> str:
        """The key of its text in NFC, if it is in another form."""
        if self.content.isascii() or (normal := composed(self.content)) == self.content:
            return ""
        return content_key(normal, self.text is not None)

    def sentences(self) -> Iterator[Tokens]:
        return from_text(self.tokens)

    def refs(self) -> list[Ref]:
        return laid_end_to_end(self.key, self.sentences())


def document(name: str, text: str | None, tokens: str, **facts: Any) -> Document:
    key = content_key(tokens if text is None else text, text is not None)
    return Document(FORMAT, name, key, text, tokens, **facts)


def content_key(content: str, is_raw: bool) -> str:
    """Return the key of a raw text, or else of tokens as `Document.tokens` has them."""
    return text_key(content) if is_raw else ids.key_of("\t" + content)


def text_key(text: str) -> str:
    """Return a key that is the same however the text is spaced and wrapped."""
    spaced = text.replace("\n", " ").strip(" ")
    if "  " in spaced or not spaced.isprintable():  # which every other kind of blank is not
        parts = in_parts(spaced.replace("\ufeff", " ").replace("\u200b", " "), SPACE)
        spaced = " ".join(filter(None, (" ".join(part.split()) for part in parts)))
    return ids.key_of(spaced)


def laid_end_to_end(key: str, sentences: Iterable[Tokens]) -> list[Ref]:
    """Return the sentences of a whole text with their ids, however it has been cut."""
    start, placed = 0, []
    for tokens in sentences:
        end = start + len(ids.characters(tokens))
        placed.append(Ref(ids.in_text(key, start, end), tokens))
        start = end
    return placed
