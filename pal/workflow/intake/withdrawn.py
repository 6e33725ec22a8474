"""Keeping out what has been removed from a project, when a file brings it again."""

from collections.abc import Collection

from pal.errors import PalError, counted, listed, quote
from pal.formats.sources import Source
from pal.project.contents import Contents
from pal.project.documents import Document, content_key
from pal.project.removals import document_key, name_key, row_key, sentence_key
from pal.text.forms import composed, forms_of
from pal.text.sentences import Tokens


class Withdrawn:
    """`again` names the documents and groups that the user wants back, and so may `files`."""

    def __init__(
        self, contents: Contents, again: Collection[str] = (), files: Collection[str] = ()
    ) -> None:
        self._removals = contents.ledger.removals
        self._library = contents.library
        self._notes = contents.project.notes
        self._again = {composed(name) for name in again}
        self._files = {composed(name) for name in files}
        self._unmet = set(self._again)
        self._documents: dict[str, None] = {}  # left out
        self._sentences = 0  # left out, of files that mark no documents
        self.readmitted: dict[str, None] = {}  # keys of the removals that no longer hold
        self.had = self._removals.has_name
        self.may_apply = bool(self._removals or again)

    def refuse_group(self, group: str, name: str) -> None:
        """Raise if a document of the project is to join a removed group, unless that is wanted."""
        if (key := name_key(group, "group")) not in self._removals.names:
            return
        if composed(group) not in self._again:
            raise PalError(
                f"Nothing was added: {name} would join the group {group}, which has been removed. "
                f"Correct the table, remove {name} too, or add --again {group}."
            )
        self._unmet.discard(composed(group))
        self.readmitted[key] = None

    def has_sentence(self, tokens: Tokens) -> bool:
        sentences = self._removals.sentences
        return bool(sentences) and not sentences.isdisjoint(_sentence_keys(tokens))

    def leaves_out(self, document: Document, is_numbered: bool) -> bool:
        """Whether a new document is a removed one, by its name, its group or its text."""
        removals, name, sentences = self._removals, document.name, list(document.sentences())
        texts = [
            content_key(form, document.text is not None) for form in forms_of(document.content)
        ]
        texts += _sentence_keys((document.tokens,))
        names = [] if is_numbered else [name_key(name, "document")]
        group = [name_key(document.group, "group")] if document.group else []
        rows = [row_key(document, columns) for columns in removals.columns]
        is_removed = not removals.names.isdisjoint([*names, *group])
        if document.key in self._library.numbers:
            is_removed |= is_numbered and not removals.documents.isdisjoint(rows)
        elif not is_removed:
            size = sum(len("".join(tokens)) for tokens in sentences)
            gone = sum(len("".join(tokens)) for tokens in filter(self.has_sentence, sentences))
            is_removed = 2 * gone > size or not removals.texts.isdisjoint(texts)
        asked = self._again & {composed(name), composed(document.group)}
        self._unmet -= asked
        if not (asked or (composed(name) in self._files and not document.loose)):
            if is_removed:
                self._documents[f"{name} by its place now" if is_numbered else name] = None
            return is_removed
        if is_removed:
            keys = [*texts, *names, *rows, name_key(name, "file"), document_key(name, document.key)]
            keys += (key for tokens in sentences for key in _sentence_keys(tokens))
            keys += group if composed(document.group) in asked else []
            self.readmitted |= dict.fromkeys(keys)
        return False

    def without_sentences(self, source: Source) -> Source:
        """Take the removed sentences out of a file that marks no documents."""
        if not (self._removals and source.loose) or composed(source.name) in self._again:
            return source
        gone = {n for n, part in enumerate(source.sentences) if self.has_sentence(part.tokens)}
        if not 0 < len(gone) < len(source.sentences):
            return source
        self._sentences += len(gone)
        return source.without(gone)

    def leaves_out_sentence(self, tokens: Tokens) -> bool:
        self._sentences += (is_removed := self.has_sentence(tokens))
        return is_removed

    def require_met(self) -> None:
        """Raise unless each name that was wanted again was a new document's or its group's."""
        if unmet := [quote(name) for name in sorted(self._unmet)]:
            raise PalError(
                f"Nothing was added: --again names {listed(unmet)}, but the files have no such "
                "document or group that the project lacks."
            )

    def report(self) -> None:
        if names := list(self._documents):
            self._notes.append(
                f"Left out as removed from the project: {counted(len(names), 'document')} "
                f"({listed(names)}). To have one back, give pal add its file and --again NAME."
            )
        if self._sentences:
            self._notes.append(
                f"Left out as removed from the project: {counted(self._sentences, 'sentence')}."
            )


def _sentence_keys(tokens: Tokens) -> list[str]:
    return [sentence_key((form,)) for form in forms_of(" ".join(tokens))]
