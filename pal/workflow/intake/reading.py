"""Reading what a user brings, as records that are ready to be written."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from pal import progress
from pal.errors import error_list, listed
from pal.formats import inputs
from pal.formats.readers.folders import has_annotators
from pal.formats.readers.registry import Reader
from pal.formats.readers.rows import as_name
from pal.formats.sources import FieldRow, Source
from pal.project.contents import Contents
from pal.project.index import Spooled, joined
from pal.project.store.spool import Spool
from pal.text.corpus import starts_of
from pal.text.segmentation import has_rules
from pal.workflow.intake.arrivals import Arrival, as_records, prepare_all
from pal.workflow.intake.fitting import Fitter, without_known_guesses, without_preannotation
from pal.workflow.intake.withdrawn import Withdrawn

_DOCUMENTS_ASKED = 20


@dataclass
class Intake:
    documents: Spooled
    arrivals: list[Arrival]  # one for each of the documents
    field_rows: list[FieldRow] = field(default_factory=list)
    group_columns: list[str] = field(default_factory=list)
    checked_for: Sequence[str] = ()  # layers, as the user names them

    @property
    def id_columns(self) -> list[str]:
        """The columns that have named the documents, less `id`, which needs no remembering."""
        columns = dict.fromkeys(arrival.id_column for arrival in self.arrivals)
        return [column for column in columns if column.casefold() not in ("", "id")]

    @property
    def annotated(self) -> list[inputs.Prepared]:
        return [arrival.annotated for arrival in self.arrivals if arrival.annotated]


def read_sources(reader: Reader, paths: Sequence[Path], language: str) -> Iterator[Source]:
    """Yield what the paths hold, and raise at the end if there was a problem or no text."""
    is_empty, has_raw_text, reported = True, False, -1
    for source in reader.sources(paths):
        if reader.bytes_read > reported:
            progress.report("Reading the text", reported := reader.bytes_read, reader.bytes_total)
        is_empty, has_raw_text = False, has_raw_text or source.text is not None
        yield source
    reader.findings.raise_problems("The text was not read")
    if paths and is_empty and not reader.field_rows:
        names = ", ".join(map(str, paths))
        raise error_list(f"There is no text in {names}.", reader.findings.notes)
    if has_raw_text and not has_rules(language):
        reader.findings.notes.append(
            f"PAL knows no abbreviations of the language {language!r}, so some sentences may end "
            "too early."
        )


def read_documents(
    reader: Reader, paths: Sequence[Path], language: str
) -> Iterator[inputs.Prepared]:
    work = partial(prepare_all, language=language, types=tuple(reader.types))
    for documents in inputs.on_all_cores(work, read_sources(reader, paths, language)):
        for prepared in documents:
            reader.findings.notes.extend(prepared.notes)
            yield prepared


def read_intake(
    reader: Reader,
    paths: Sequence[Path],
    language: str,
    root: Path,
    contents: Contents | None = None,
    withdrawn: Withdrawn | None = None,
) -> Intake:
    """Read text for the project that has these `contents`, or for one that is yet to be made."""
    if contents:
        use_known_columns(reader, contents)
    sources = without_preannotation(read_sources(reader, paths, language), reader, contents)
    sources = without_known_guesses(sources, reader, contents) if contents else sources
    known = contents.ledger.annotators if contents else {}
    may_be_teams = (
        paths if reader.reads_disk and (reader.each_annotator or reader.findings.resolve) else ()
    )
    if teams := [path for path in may_be_teams if has_annotators(path, known)]:
        documents = [name for name, _ in contents.library.records] if contents else []
        sources = _by_annotator(sources, teams, documents)
        reader.findings.notes.append(
            f"Each folder in {listed(list(map(str, teams)))} is read as one annotator's."
        )
    fitted = map(Fitter(contents, withdrawn).fit, sources)
    intake = intake_of(fitted, language, reader.types, root)
    intake.field_rows, intake.checked_for = reader.field_rows or [], reader.checked_for
    intake.group_columns = [reader.group] if reader.group else []
    reader.findings.notes.extend(note for annotated in intake.annotated for note in annotated.notes)
    return intake


def _by_annotator(
    sources: Iterable[Source], teams: Sequence[Path], documents: Sequence[str]
) -> Iterator[Source]:
    """Yield the sources, those in a team's folder with their subfolder as their annotator.

    The subfolder is no part of a document's name, unless one of the project's `documents` has it.
    """
    people = {folder.name for team in teams for folder in team.iterdir()}
    parts = (name.partition("/") for name in reversed(documents))
    names = {rest: f"{folder}/{rest}" for folder, _, rest in parts if rest and folder in people}
    for source in sources:
        annotator, _, name = source.name.partition("/")
        is_version = name and any(source.path.is_relative_to(team / annotator) for team in teams)
        yield (
            replace(source, name=names.get(name, name), annotator=annotator)
            if is_version
            else source
        )


def use_known_columns(reader: Reader, contents: Contents) -> None:
    """Tell the reader which columns have given the project's documents their ids and groups."""
    library = contents.library
    reader.known_ids, reader.known_groups = contents.ledger.table_columns()
    if not reader.known_groups and any(head.group for _, head in library.heads):
        # No record of format 2 names the column, but it is among the fields.
        grouped = islice(filter(library.group_of, reversed(library.records)), _DOCUMENTS_ASKED)
        columns = (
            {column for column, value in known.fields.items() if as_name(value) == known.group}
            for known in map(library.document, grouped)
        )
        reader.known_groups = sorted(set.intersection(*columns))


def intake_of(sources: Iterable[Source], language: str, types: Sequence[str], root: Path) -> Intake:
    """Turn sources into records, which wait on the disk of `root`, the project's folder."""
    work = partial(as_records, language=language, types=tuple(types))
    spool, arrivals, indexes = Spool(root), [], []
    for more, index, content in inputs.on_all_cores(work, sources):
        arrivals += more
        indexes.append(index)
        spool.add(content)
    index = joined(indexes)
    offsets = starts_of([head.size for head in index.heads])[:-1]
    return Intake(Spooled(spool, index, offsets), arrivals)
