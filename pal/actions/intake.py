"""Reading what a user brings, as records that are ready to be written."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pal import progress
from pal.errors import PalError, error_list
from pal.formats import inputs
from pal.formats.readers.registry import Reader
from pal.formats.sources import Source
from pal.project.documents import document
from pal.project.index import Index, index_of
from pal.project.store import records
from pal.text.segmentation import has_rules


class Arrival(NamedTuple):
    kind: str
    record: bytes
    annotated: inputs.Document | None  # if there is more to it than its record


@dataclass
class Intake:
    arrivals: list[Arrival] = field(default_factory=list)
    indexes: list[Index] = field(default_factory=list)  # of the same documents, in runs

    @property
    def annotated(self) -> list[inputs.Document]:
        return [arrival.annotated for arrival in self.arrivals if arrival.annotated]


def read_sources(reader: Reader, paths: Sequence[Path], language: str) -> Iterator[Source]:
    """Raises at the end if there was a problem, or no text."""
    is_empty, has_raw_text = True, False
    for source in reader.sources(paths):
        progress.report("Reading the text", reader.bytes_read, reader.bytes_total)
        is_empty, has_raw_text = False, has_raw_text or source.text is not None
        yield source
    reader.findings.raise_problems("The text was not read")
    if paths and is_empty:
        names = ", ".join(map(str, paths))
        raise error_list(f"There is no text in {names}.", reader.findings.notes)
    if has_raw_text and not has_rules(language):
        reader.findings.notes.append(
            f"PAL knows no abbreviations of the language {language!r}, so some sentences may end "
            "too early."
        )


def read_documents(
    reader: Reader, paths: Sequence[Path], language: str
) -> Iterator[inputs.Document]:
    work = partial(_prepare_all, language=language, types=tuple(reader.types))
    for documents in inputs.on_all_cores(work, read_sources(reader, paths, language)):
        for own in documents:
            reader.findings.notes.extend(own.notes)
            yield own


def read_intake(reader: Reader, paths: Sequence[Path], language: str) -> Intake:
    intake = intake_of(read_sources(reader, paths, language), language, reader.types)
    reader.findings.notes.extend(note for own in intake.annotated for note in own.notes)
    return intake


def intake_of(sources: Iterable[Source], language: str, types: Sequence[str]) -> Intake:
    intake, work = Intake(), partial(_records, language=language, types=tuple(types))
    for arrivals, index in inputs.on_all_cores(work, sources):
        intake.arrivals += arrivals
        intake.indexes.append(index)
    return intake


def _prepare_all(
    sources: list[Source], language: str, types: Collection[str]
) -> list[inputs.Document]:
    return [inputs.prepare(source, language, types) for source in sources]


def _records(
    sources: list[Source], language: str, types: Collection[str]
) -> tuple[list[Arrival], Index]:
    arrivals, documents = [], []
    for own in _prepare_all(sources, language, types):
        source = own.source
        facts = {"group": source.group, "fields": source.fields, "loose": source.loose}
        documents.append(document(source.name, source.text, own.tokens, **facts))
        try:
            record = records.encode(documents[-1])
        except (ValueError, TypeError, OverflowError) as error:
            raise PalError(f"{source.path}: {source.name} cannot be stored ({error}).") from None
        annotated = None
        if own.checked or own.held_out or own.extras:
            annotated = replace(own, source=replace(source, text=None, sentences=[], marks=[]))
        arrivals.append(Arrival(source.kind, record, annotated))
    return arrivals, index_of(documents, [len(arrival.record) for arrival in arrivals])
