"""What has been withdrawn, by hashes, so that it stays out and other clones can follow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pal.project import events, ids
from pal.project.documents import Document
from pal.project.index import Head
from pal.text.forms import composed
from pal.text.sentences import Tokens


def sentence_key(tokens: Tokens) -> str:
    """Return a hash of the sentence that does not depend on how it is spaced or cut."""
    return ids.key_of(re.sub(r"[\s\x1c-\x1e]", "", "".join(tokens)))


def name_key(name: str, kind: Literal["document", "group", "file"]) -> str:
    """Return a hash of a name.

    For the kind "file", the folders in a document's name are left off.
    """
    name = name.rpartition("/")[2] if kind == "file" else name
    return ids.key_of(f"{kind}\n{composed(name)}")


def document_key(name: str, text_key: str) -> str:
    return ids.key_of(f"{text_key}\n{composed(name)}")


def row_key(document: Document, columns: Sequence[str]) -> str:
    """Return what tells a row with no id from the others with its text."""
    values = [str(document.fields.get(column, "")).strip() for column in columns]
    return ids.key_of(ascii([document.key, *values]))


@dataclass
class Removals:
    """The keys that `Removed` events hold, less those of what the user has asked for again."""

    texts: set[str] = field(default_factory=set)
    sentences: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    documents: set[str] = field(default_factory=set)
    shared_texts: set[str] = field(default_factory=set)
    columns: set[tuple[str, ...]] = field(default_factory=set)
    # Format 2 let a text be added again with no record of it, so only later removals bar theirs.
    _barred: set[str] = field(default_factory=set)
    _readmitted: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.texts or self.documents or self.names)

    def apply(self, event: events.Event) -> None:
        if isinstance(event, events.Removed):
            self.texts.update(event.texts, event.other_forms)
            self.sentences.update(event.sentences)
            self.names.update(event.names)
            self.documents.update(event.documents)
            self.shared_texts.update(event.shared_texts)
            self.columns.update(event.columns)
            self._readmitted.difference_update(event.documents)
            if event.documents:
                self._barred.update(event.texts, event.other_forms)
        elif isinstance(event, events.Added) and event.readmitted:
            self._readmitted.update(event.readmitted)
            for keys in (self.texts, self.sentences, self.names, self.documents, self._barred):
                keys.difference_update(event.readmitted)

    def has_name(self, name: str) -> bool:
        """Whether a removed document had this name."""
        return bool(self.names) and name_key(name, "document") in self.names

    def bars(self, head: Head, group: str) -> bool:
        """Whether a document can be in the project only because a clone had not heard."""
        if head.key in self._barred or head.composed_key in self._barred:
            return True
        if head.key in self.shared_texts and document_key(head.name, head.key) in self.documents:
            return True
        is_in_group = bool(group) and name_key(group, "group") in self.names
        return is_in_group and document_key(head.name, head.key) not in self._readmitted
