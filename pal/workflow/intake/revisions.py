"""Giving new values to the fields of documents that the project has."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from pal.errors import PalError, counted, listed, quote
from pal.formats.readers.id_columns import folded
from pal.formats.readers.rows import as_name
from pal.formats.sources import FieldRow
from pal.project.documents import Document
from pal.project.library import Identity, Library
from pal.project.store import records
from pal.text.forms import composed
from pal.workflow.intake.withdrawn import Withdrawn


class Revisions:
    """A revision is a further record of its document, with just the fields that have changed."""

    def __init__(self, library: Library, withdrawn: Withdrawn, notes: list[str]) -> None:
        self._library, self._withdrawn, self._notes = library, withdrawn, notes
        self.documents: dict[Identity, Document] = {}
        self.columns: Counter[str] = Counter()  # documents, by what has changed in them

    def revise(self, identity: Identity, fields: Mapping[str, Any], group: str, name: str) -> bool:
        """Revise a document, and say if anything is new. An empty `group` or `name` is none."""
        stored, earlier = self._library.document(identity), self.documents.get(identity)
        spelt = {folded(column): column for column in stored.fields.keys() - fields.keys()}
        fields = {
            c if c in stored.fields else spelt.get(folded(c), c): v for c, v in fields.items()
        }
        changed = {
            column: value
            for column, value in fields.items()
            if column not in stored.fields or as_name(stored.fields[column]) != as_name(value)
        }
        renamed = name if name not in ("", stored.name) else ""
        regrouped = group if group not in ("", stored.group) else ""
        if regrouped:
            self._withdrawn.refuse_group(regrouped, stored.name)
        if not (changed or renamed or regrouped):
            return False
        self.columns.update([*changed, *["the name"] * bool(renamed)])
        self.columns.update(["the group"] * bool(regrouped))
        base = earlier or replace(stored, format=records.FORMAT, fields={}, former_name="")
        self.documents[identity] = replace(
            base,
            name=renamed or base.name,
            former_name=stored.name if renamed else base.former_name,
            group=regrouped or base.group,
            fields=base.fields | changed,
        )
        return True

    def take_rows(self, rows: Sequence[FieldRow]) -> None:
        """Give a row's fields to each document that has its id, as a name or in that column."""
        by_column = {column: self._by_id(column) for column in {row.column for row in rows}}
        given: dict[tuple[str, str, str], str] = {}
        unknown = []
        for row in rows:
            for column, value in row.fields.items():
                if given.setdefault((row.column, row.id, column), as_name(value)) != as_name(value):
                    raise PalError(
                        f"{row.where}: an earlier row has another {column!r} for {quote(row.id)}."
                    )
            documents = by_column[row.column].get(composed(row.id), [])
            unknown += [] if documents else [row.id]
            for document in documents:
                _refuse_text(row, document)
                self.revise((document.name, document.key), row.fields, row.group, "")
        if rows and len(unknown) == len(rows):
            raise PalError(
                f"{rows[0].where} has no text, and no document has a {rows[0].column!r} such as "
                f"{quote(rows[0].id)}. Name the text's column with --column, or the ids' with --id."
            )
        if unknown:
            self._notes.append(
                f"Left out, as no document has their id: {counted(len(unknown), 'row')} with no "
                f"text ({listed(unknown)})."
            )

    def _by_id(self, column: str) -> dict[str, list[Document]]:
        """Return the documents by their value in a column, or by name if it holds only names."""
        documents, by_id = list(self._library.documents()), defaultdict(list)
        values = [
            next((as_name(v) for c, v in d.fields.items() if folded(c) == folded(column)), "")
            for d in documents
        ]
        is_names = all(value in ("", d.name) for value, d in zip(values, documents, strict=True))
        for value, document in zip(values, documents, strict=True):
            by_id[composed(value or document.name * is_names)].append(document)
        return by_id


def _refuse_text(row: FieldRow, document: Document) -> None:
    """Raise if a field holds the text, as in a table whose text column was not named."""
    for column, value in row.fields.items():
        is_text = isinstance(value, str) and value.split() == (document.text or "-").split()
        if is_text and column not in document.fields:
            raise PalError(f"{row.where}: {column!r} holds the text. Add --column {column}.")
