"""Bringing text into a project."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pal import progress
from pal.errors import PalError, counted, error_list, listed
from pal.formats import inputs
from pal.formats.inputs import Reader
from pal.project import documents, events, ids
from pal.project.access import changing
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.documents import Document
from pal.project.events import Hold, Judgement
from pal.project.folders import Project
from pal.project.library import group_key
from pal.project.store import records
from pal.text.placed import Extent
from pal.text.sentences import Sentence, count_chunks


@dataclass
class Addition:
    kinds: Counter[str] = field(default_factory=Counter)  # documents, by what they were read as
    labelled: list[Sentence] = field(default_factory=list)
    tested: list[Sentence] = field(default_factory=list)
    pool_sentences: int = 0
    pool_tokens: int = 0


def read_inputs(reader: Reader, paths: Sequence[Path]) -> list[inputs.Document]:
    found = []
    for document in reader.read(paths):
        found.append(document)
        progress.report(f"Reading document {len(found):,}")
    reader.findings.raise_problems("The text was not read")
    if paths and not found:
        raise error_list(
            f"There is no text in {', '.join(map(str, paths))}.", reader.findings.notes
        )
    return found


def add_text(project: Project, reader: Reader, paths: Sequence[Path], test: bool) -> Addition:
    """With `test`, the annotations become the test set, and their documents are held out."""
    for path in paths:
        given = path.resolve()
        places = [own.resolve() for own in project.own_paths if own != project.pool_path.parent]
        is_own = any(given.is_relative_to(own) or own.is_relative_to(given) for own in places)
        if is_own and not given.is_relative_to(project.undone_dir.resolve()):
            raise PalError(f"{path} holds the project's own data. Name the new text alone.")
    reader.empty_is_checked = test  # leaving such documents out would flatter precision
    found = read_inputs(reader, paths)
    if test and not any(document.checked for document in found):
        raise PalError(
            "--test takes annotated text. To annotate a test set, add the text without it and "
            "run: pal select --evaluation N"
        )
    project.notes.extend(reader.findings.notes)
    with changing(project) as change:
        return add_documents(change, found, test)


def add_documents(change: Change, found: Sequence[inputs.Document], test: bool) -> Addition:
    """Record those that are new, and the labels that came with any."""
    project, contents = change.project, change.contents
    stamp, added = project.new_stamp(), Addition()
    labels = _Labels(contents, f"added_{stamp}")
    intake = _Intake(contents)
    sources: dict[str, str] = {}
    holds: dict[Hold, None] = {}
    marked: dict[Path, set[str]] = defaultdict(set)
    for given in found:  # a folder, like a file, was annotated for the types that it has
        marked[given.source.parent].update(count_chunks(given.sentences))
    for given in found:
        document = _as_record(given)
        if test:
            given = replace(given, test=given.checked - given.held_out)
        types = (*project.settings.types, *sorted(marked[given.source.parent]))
        taken = labels.take(given, document, tuple(dict.fromkeys(types)))
        if intake.admit(document, has_labels=bool(taken)) or taken:
            added.kinds[given.kind] += 1
        if taken:
            sources[project.relative(given.source)] = records.digest_of(given.source) or ""
        holds |= dict.fromkeys(_holds(given, document, test))
    intake.report()
    labels.report()
    if not added.kinds and project.settings_path.exists():
        return added
    if intake.new:
        content = b"".join(map(records.encode, intake.new))
        change.write(project.documents_dir / f"{stamp}.jsonl", content)
    event = events.Added(judgements=tuple(labels.judgements), holds=tuple(holds), sources=sources)
    change.record(event)
    for own in labels.judgements:
        (added.tested if own.file == labels.test_file else added.labelled).append(own.sentence)
    added.pool_sentences = len(change.inserted)
    added.pool_tokens = sum(map(len, change.inserted))
    if unlisted := set(count_chunks(added.labelled + added.tested)) - set(project.settings.types):
        project.notes.append(
            f"Kept, but not learnt until minority_classes lists them: {listed(sorted(unlisted))}."
        )
    return added


def _holds(given: inputs.Document, document: Document, test: bool) -> list[Hold]:
    """An export of PAL's says which of its sentences were not to be trained on."""
    apart = given.test | given.held_out
    if test or len(apart) == len(given.sentences):
        return [Hold(group_key(given.group) if given.group else document.key)]
    refs = document.refs() if apart else []
    return [Hold(document.key, ids.stretch(refs[number].id)) for number in sorted(apart)]


def _as_record(given: inputs.Document) -> Document:
    facts = {"group": given.group, "fields": given.fields, "loose": given.loose}
    if given.text is None:
        return documents.from_tokens(given.name, [s.tokens for s in given.sentences], **facts)
    return documents.from_text(given.name, given.text, given.extents, **facts)


class _Intake:
    """Tells new documents from those that the project has, by name and text."""

    def __init__(self, contents: Contents) -> None:
        self.notes = contents.project.notes
        heads = [head for _, head in contents.library.heads]
        self.known = {(head.name, head.key): head.group for head in heads}
        self.earlier_names = {head.name for head in heads}
        self.keys = {head.key for head in heads}
        self.new: list[Document] = []
        self.repeats: list[str] = []
        self.twins: list[str] = []
        self.namesakes: list[str] = []

    def admit(self, document: Document, has_labels: bool) -> bool:
        if (group := self.known.get((document.name, document.key))) is not None:
            if document.group and document.group != group:
                self.new.append(document)  # it is the same one, now known to be in this group
                return True
            self.repeats += [] if has_labels else [document.name]
            return False
        if document.key in self.keys:
            self.twins.append(document.name)
        if document.name in self.earlier_names:
            self.namesakes.append(document.name)
        self.known[document.name, document.key] = document.group
        self.keys.add(document.key)
        self.new.append(document)
        return True

    def report(self) -> None:
        for names, what in (
            (self.repeats, "Left out as already added"),
            (self.twins, "Kept with the same text as another, which is annotated once for both"),
            (self.namesakes, "Kept with the name of an earlier one that has another text"),
        ):
            if names:
                self.notes.append(f"{what}: {counted(len(names), 'document')} ({listed(names)}).")


class _Labels:
    """Turns the annotations that come with documents into judgements."""

    def __init__(self, contents: Contents, stem: str) -> None:
        project = contents.project
        self.notes = project.notes
        self.training_file = project.relative(project.column_file(project.labelled_dir, stem))
        self.test_file = project.relative(project.column_file(project.evaluation_dir, stem))
        self.judgements: list[Judgement] = []
        self.clashing: list[str] = []
        self._by_text: dict[str, list[Judgement]] = {}
        for judgement in contents.ledger.standing.values():
            if judgement.file and not ids.is_bare(judgement.id):
                self._by_text.setdefault(ids.stem(judgement.id), []).append(judgement)

    def take(
        self, given: inputs.Document, document: Document, types: tuple[str, ...]
    ) -> list[Judgement]:
        """Those of its checked sentences that overlap nothing that is labelled already."""
        if not given.checked:
            return []
        refs, earlier = document.refs(), self._by_text.setdefault(document.key, [])
        labelled = np.zeros(ids.stretch(refs[-1].id)[1], bool)
        for judgement in earlier:
            labelled[slice(*ids.stretch(judgement.id))] = True
        new, again = list[Judgement](), list[Judgement]()
        for number in sorted(given.checked):
            ref, spans = refs[number], given.sentences[number].spans
            own = again if labelled[slice(*ids.stretch(ref.id))].any() else new
            file = self.test_file if number in given.test else self.training_file
            own.append(Judgement(ref.id, ref.tokens, (), file, spans, types))
        covered = np.zeros_like(labelled)
        for judgement in again:
            covered[slice(*ids.stretch(judgement.id))] = True
        if set(_marks(again)) != {mark for mark in _marks(earlier) if covered[mark[0][0]]}:
            self.clashing.append(given.name)
        earlier += new
        self.judgements += new
        return new

    def report(self) -> None:
        if self.clashing:
            self.notes.append(
                f"Some labels of {listed(self.clashing)} are left out: the project has that text "
                "labelled differently, and keeps its own."
            )


def _marks(judgements: Sequence[Judgement]) -> Iterator[tuple[Extent, str]]:
    for judgement in judgements:
        stretches = judgement.stretches() if judgement.spans else ()
        for start, end, type_ in judgement.spans:
            yield (stretches[start][0], stretches[end - 1][1]), type_
