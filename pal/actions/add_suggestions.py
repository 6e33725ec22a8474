"""Bringing in another tagger's output. None of it becomes a label."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from pal.actions.add import Addition, add_documents, refuse_own_data
from pal.annotation.schema import Schema
from pal.errors import PalError, listed, quote
from pal.formats import inputs
from pal.formats.readers.registry import Reader
from pal.formats.sources import Source
from pal.formats.standoff.tiling import Tagging, tile
from pal.learning.features.suggestions import namesake
from pal.project import events, suggestions
from pal.project.access import EarlyRead
from pal.project.contents import Contents
from pal.project.documents import Document, document
from pal.project.folders import Project
from pal.project.register import HELD
from pal.project.store import records
from pal.project.suggestions import Seen, Suggested
from pal.text.characters import hashes_of
from pal.text.corpus import Array, Corpus
from pal.text.forms import Respelling
from pal.text.sentences import as_text
from pal.workflow.intake.reading import intake_of, read_sources, use_known_columns
from pal.workflow.intake.seen import layers_among, seen_in
from pal.workflow.intake.spellings import Spellings
from pal.workflow.intake.withdrawn import Withdrawn

_SHARE_OF_KNOWN_TEXT = 0.5  # of a document's characters, from which it counts as the project's
_Tiling = tuple[
    Tagging, list[tuple[int, int, int]]
]  # a form of a text, and what `tile` finds in it


@dataclass
class Taken:
    """What came from one source."""

    name: str
    sentences: dict[int, Seen] = field(default_factory=dict, repr=False)  # by hash
    strays: list[str] = field(default_factory=list)  # documents that fit the project's only in part
    replaced: int = 0  # sentences that it had suggestions for already
    counterparts: dict[str, str | None] = field(default_factory=dict)

    @property
    def chunks(self) -> Counter[str]:
        return Counter(
            type_ for in_text in self.sentences.values() for _, _, type_ in in_text.chunks
        )

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"sentences": len(self.sentences), "chunks": self.chunks}


def _point_out(project: Project, taken: Taken) -> None:
    pairs = taken.counterparts.items()
    if unpaired := [theirs for theirs, ours in pairs if not ours]:
        project.notes.append(
            f"No type of the project is named like {listed(unpaired)} in {taken.name}. The labels "
            "will show what they stand for. To pre-annotate with them from the start, add the file "
            f"again with --map, as in: --map {unpaired[0]}={project.settings.types[0]}"
        )
    if taken.strays:
        project.notes.append(
            f"Some of {taken.name} is left out, as the project has most of its text but not all: "
            f"{listed(taken.strays)}. If the tagger has changed no text, add that first, with "
            "--ignore-labels."
        )


def add_suggestions(
    project: Project,
    reader: Reader,
    paths: Sequence[Path],
    language: str,
    name: str | None,
    mapped: Mapping[str, str],
) -> tuple[list[Taken], Addition]:
    """Store each path as a source, or all as one under `name`. New text goes to the pool."""
    refuse_own_data(project, paths if reader.reads_disk else ())
    reader.suggestions = reader.empty_is_checked = True
    reading = EarlyRead(project)
    use_known_columns(reader, reading.contents)
    spellings, withdrawn = Spellings(reading.contents.library), Withdrawn(reading.contents)

    def fitted(files: list[Path]) -> Iterator[Source]:
        sources = map(withdrawn.without_sentences, read_sources(reader, files, language))
        return map(spellings.as_stored, sources)

    read = {
        source: _read(fitted(files), files, language)
        for source, files in _by_name(paths, name).items()
    }
    project.notes.extend(reader.findings.notes)
    with reading.changing() as change:
        known, new, taken = _known_hashes(change.contents), list[Source](), []
        schema = change.contents.view.schema
        for source, documents in read.items():
            taken.append(_take(source, documents, known, new, withdrawn, schema))
            known = np.union1d(known, np.array(list(taken[-1].sentences), np.uint64))
        withdrawn.report()
        if not (taken := [source for source in taken if source.sentences or source.strays]):
            return [], Addition()
        mapped = _checked(mapped, taken, project)
        earlier = suggestions.read_records(project)
        stamp = project.new_stamp(path.name for path in suggestions.paths(project))
        for number, tagger in enumerate(taken, 1):
            before = [record for record in earlier if record.source == tagger.name]
            if any(record.model for record in before):
                raise PalError(
                    f"The source {tagger.name} is an LLM's. Name a new one with --source."
                )
            tagger.replaced = len(
                tagger.sentences.keys() & {s.hash for r in before for s in r.sentences}
            )
            given = {type_: mapped[type_] for type_ in tagger.chunks if type_ in mapped}
            names = {a: b for record in before for a, b in record.mapped.items()} | given
            tagger.counterparts = {
                type_: namesake(names.get(type_, type_), project.settings.types)
                for type_ in sorted(tagger.chunks)
            }
            _point_out(project, tagger)
            record = Suggested(records.FORMAT, tagger.name, tuple(tagger.sentences.values()), given)
            path = project.suggestions_dir / suggestions.file_name(stamp, number, tagger.name)
            change.write(path, records.encode(record))
        added = (
            add_documents(change, intake_of(new, language, (), project.root), test=False)
            if new
            else None
        )
        if not added or not added.kinds:
            change.record(events.Added())
    return taken, added or Addition()


def _by_name(paths: Sequence[Path], name: str | None) -> dict[str, list[Path]]:
    if name is not None:
        return {name: list(paths)}
    named = {path.resolve().stem: [path] for path in paths}
    if len(named) < len(paths):
        raise PalError(
            "Two of the files have the same name. Add each with a --source NAME of its own, or "
            "both with one if they are from the same tagger."
        )
    return named


def _read(
    sources: Iterator[Source], paths: list[Path], language: str
) -> list[tuple[Source, Tagging]]:
    """Return each document without its annotations, and those annotations as a tagging."""
    work = partial(_cut, language=language)
    runs = inputs.on_all_cores(work, sources)
    documents = [pair for run in runs for pair in run]
    if not any(tagging.chunks for _, tagging in documents):
        raise PalError(
            f"There is no marked mention in {', '.join(map(str, paths))}, and so nothing to "
            "suggest. To add its text alone, leave out --suggestions."
        )
    return documents


def _cut(sources: list[Source], language: str) -> list[tuple[Source, Tagging]]:
    cut = []
    for source in sources:
        bare = Source(
            source.name,
            "text" if source.text is not None else "file of tokens",
            source.path,
            source.text,
            [sentence.with_spans(()) for sentence in source.sentences],
            held_out=sorted(source.test + source.held_out),
            group=source.group,
            fields=source.fields,
            loose=source.loose,
            table=source.table,
            id_column=source.id_column,
            original=source.original,
        )
        cut.append((bare, inputs.tagging_of(source, inputs.prepare(bare, language, ()).tokens)))
    return cut


def _known_hashes(contents: Contents) -> Array:
    """Return the hashes of all the project's sentences, in rising order."""
    ledger, register = contents.ledger, contents.register
    held = map(register.ref, np.flatnonzero(register.states == HELD).tolist())
    others = Corpus.of(
        ref.tokens for ref in (*ledger.placed.values(), *ledger.bare.values(), *held)
    )
    return np.union1d(hashes_of(contents.pool.corpus), hashes_of(others))


def _take(
    name: str,
    documents: list[tuple[Source, Tagging]],
    known: Array,
    new: list[Source],
    withdrawn: Withdrawn,
    schema: Schema,
) -> Taken:
    """Collect each sentence's first tagging, and put documents that the project lacks in `new`."""
    taken = Taken(name)
    layers = layers_among(schema, {k for _, tagging in documents for k in tagging.whole.layers})
    for source, tagging in documents:
        tilings, size = _tilings(tagging, known)
        if size < _SHARE_OF_KNOWN_TEXT * len(tagging.text):
            if withdrawn.may_apply and withdrawn.leaves_out(
                _record(source, tagging), source.is_numbered
            ):
                continue
            new.append(source)
            tilings = [(tagging, tile(tagging, None))]
        elif size < len(tagging.text):
            taken.strays.append(source.name)
        for form, pieces in tilings:
            for start, end, hash_ in pieces:
                if seen := seen_in(form, (start, end), hash_, schema, layers):
                    taken.sentences.setdefault(hash_, seen)
    return taken


def _tilings(tagging: Tagging, known: Array) -> tuple[list[_Tiling], int]:
    """Find the known sentences in as many forms of a text as needed, and count what they cover."""
    tilings, covered = [], np.zeros(len(tagging.text), bool)
    for form in tagging.forms() if len(known) else ():
        tilings.append((form, pieces := tile(form, known)))
        back = Respelling(form.text, tagging.text) if pieces and form is not tagging else None
        for start, end, _ in pieces:
            covered[slice(*(back.extent((start, end)) if back else (start, end)))] = True
        if covered.all():
            break
    return tilings, int(covered.sum())


def _record(source: Source, tagging: Tagging) -> Document:
    """Make a document to ask `Withdrawn` about. A raw text's sentence is one token here."""
    sentences = [sentence.tokens for sentence in source.sentences]
    sentences = sentences or [(tagging.text[a:b],) for a, b in pairwise(tagging.edges)]
    return document(source.name, source.text, as_text(sentences), group=source.group)


def _checked(mapped: Mapping[str, str], taken: list[Taken], project: Project) -> dict[str, str]:
    """Return the user's pairs of types, spelt as the sources and the settings spell them."""

    def spelt(name: str, types: Sequence[str], owner: str) -> str:
        if fitting := [type_ for type_ in types if type_.casefold() == name.casefold()]:
            return name if name in fitting else fitting[0]
        raise PalError(f"--map names {quote(name)}, but {owner} types are {listed(types)}.")

    theirs = sorted({type_ for document in taken for type_ in document.chunks})
    return {
        spelt(a, theirs, "the suggestions'"): spelt(b, project.settings.types, "the project's")
        for a, b in mapped.items()
    }
