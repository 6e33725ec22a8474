"""From sources to records. Each worker process imports this module, so it imports little."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from pal.errors import PalError
from pal.formats import inputs
from pal.formats.sources import Source
from pal.project.documents import document
from pal.project.index import Index, index_of
from pal.project.store import records


class Arrival(NamedTuple):
    """What is known of a document that comes in, besides its record."""

    kind: str
    annotated: inputs.Prepared | None  # if there is more to it than its record
    table: str  # these two as its source has them
    id_column: str

    @property
    def is_numbered(self) -> bool:
        return bool(self.table) and not self.id_column

    @property
    def is_version(self) -> bool:
        """Whether this is one annotator's version, so that its file may have the document again."""
        return bool(self.annotated and self.annotated.source.annotator)


def prepare_all(
    sources: list[Source], language: str, types: Collection[str]
) -> list[inputs.Prepared]:
    return [inputs.prepare(source, language, types) for source in sources]


def as_records(
    sources: list[Source], language: str, types: Collection[str]
) -> tuple[list[Arrival], Index, bytes]:
    """Return the sources' arrivals, their index, and their records end to end."""
    arrivals: list[Arrival] = []
    documents, lines = [], []
    for prepared in prepare_all(sources, language, types):
        source = prepared.source
        facts = {"group": source.group, "fields": source.fields, "loose": source.loose}
        facts["original"] = source.original
        documents.append(document(source.name, source.text, prepared.tokens, **facts))
        try:
            lines.append(records.encode(documents[-1]))
        except (ValueError, TypeError, OverflowError) as error:
            raise PalError(f"{source.path}: {source.name} cannot be stored ({error}).") from None
        annotated = None
        if prepared.checked or prepared.held_out or prepared.annotations:
            bare = structs.replace(
                source, text=None, sentences=[], marks=[], relations=[], original=""
            )
            annotated = replace(prepared, source=bare)
        arrival = Arrival(source.kind, annotated, source.table, source.id_column)
        is_alike = not annotated and arrivals and arrivals[-1] == arrival
        arrivals.append(arrivals[-1] if is_alike else arrival)  # a table's rows share one
    return arrivals, index_of(documents, map(len, lines)), b"".join(lines)
