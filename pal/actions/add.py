"""Bringing text into a project."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from pal.actions import layers
from pal.actions.extras import describe
from pal.actions.intake import Intake, read_intake
from pal.errors import PalError, counted, listed
from pal.formats import inputs
from pal.formats.readers.registry import Reader
from pal.project import events, ids, index
from pal.project.access import changing
from pal.project.annotators import as_known
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.documents import laid_end_to_end
from pal.project.events import Hold, Judgement, Layer, Ref
from pal.project.folders import Project
from pal.project.index import Head
from pal.project.library import group_key
from pal.project.store import records
from pal.text.placed import Extent
from pal.text.sentences import Sentence, count_chunks, from_text


@dataclass
class Addition:
    kinds: Counter[str] = field(default_factory=Counter)  # documents, by what they were read as
    labelled: list[Sentence] = field(default_factory=list)
    tested: list[Sentence] = field(default_factory=list)
    pool_sentences: int = 0
    pool_tokens: int = 0


def add_text(
    project: Project,
    reader: Reader,
    paths: Sequence[Path],
    language: str,
    test: bool,
    annotator: str | None = None,
) -> Addition:
    """With `test`, the annotations become the test set, and their documents are held out."""
    refuse_own_data(project, paths)
    reader.empty_is_checked |= test  # leaving such documents out would flatter precision
    intake = read_intake(reader, paths, language)
    if test and not any(own.spans for own in intake.annotated):
        raise PalError(
            "--test takes annotated text. To annotate a test set, add the text without it and "
            "run: pal select --evaluation N"
        )
    project.notes.extend(reader.findings.notes)
    with changing(project) as change:
        return add_documents(change, intake, test, annotator)


def refuse_own_data(project: Project, paths: Sequence[Path]) -> None:
    places = [own.resolve() for own in project.own_paths if own != project.pool_path.parent]
    for path in paths:
        given = path.resolve()
        is_own = any(given.is_relative_to(own) or own.is_relative_to(given) for own in places)
        if is_own and not given.is_relative_to(project.undone_dir.resolve()):
            raise PalError(f"{path} holds the project's own data. Name the new text alone.")


def add_documents(
    change: Change, intake: Intake, test: bool, annotator: str | None = None
) -> Addition:
    """Record those that are new, and the labels that came with any. It uses `intake` up."""
    project, stamp, added = change.project, change.project.new_stamp(), Addition()
    whose = as_known(annotator, change.contents.ledger.annotators) if annotator else ""
    names = _Names(change.contents)
    labels = _Labels(change.contents, f"added_{stamp}", intake, whose)
    heads, kept = index.joined(intake.indexes).heads, []
    for head, (kind, _, given) in zip(heads, intake.arrivals, strict=True):
        if test and given:
            given = replace(given, test=given.checked - given.held_out)
        has_labels = bool(given and labels.take(given, head))
        if test or (given and len(given.test | given.held_out) == head.sentences):
            labels.holds[Hold(group_key(head.group) if head.group else head.key)] = None
        kept.append(names.admit(head, has_labels))
        if kept[-1] or has_labels:
            added.kinds[kind] += 1
    names.report()
    labels.report()
    if not added.kinds and project.settings_path.exists():
        return added
    path, new = project.documents_dir / f"{stamp}.jsonl", index.joined(intake.indexes, kept)
    if new.heads:
        change.write(
            path, b"".join(a.record for a, own in zip(intake.arrivals, kept, strict=True) if own)
        )
        change.indexes[path] = new
    intake.arrivals.clear()
    change.record(labels.event())
    if new.heads:
        index.keep_index(project, path, new)
    for own in labels.judgements:
        (added.tested if own.file == labels.test_file else added.labelled).append(own.sentence)
    added.pool_sentences, added.pool_tokens = change.inserted
    if unlisted := [
        t
        for t in sorted(count_chunks(added.labelled + added.tested))
        if not change.contents.listed.listed(t)
    ]:
        project.notes.append(
            f"Kept, but not learnt until minority_classes lists them: {listed(unlisted)}."
        )
    return added


class _Names:
    """Tells new documents from those that the project has, by name and text."""

    def __init__(self, contents: Contents) -> None:
        self.notes = contents.project.notes
        heads = [head for _, head in contents.library.heads]
        self.known = {(head.name, head.key): head.group for head in heads}
        self.earlier_names = {head.name for head in heads}
        self.keys = {head.key for head in heads}
        self.repeats: list[str] = []
        self.twins: list[str] = []
        self.namesakes: list[str] = []

    def admit(self, head: Head, has_labels: bool) -> bool:
        if (group := self.known.get((head.name, head.key))) is not None:
            if head.group and head.group != group:
                return True  # it is the same one, now known to be in this group
            self.repeats += [] if has_labels else [head.name]
            return False
        if head.key in self.keys:
            self.twins.append(head.name)
        if head.name in self.earlier_names:
            self.namesakes.append(head.name)
        self.known[head.name, head.key] = head.group
        self.keys.add(head.key)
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
    """Turns the annotations that come with documents into an event."""

    def __init__(self, contents: Contents, stem: str, intake: Intake, annotator: str) -> None:
        self.annotator = annotator
        self.project = project = contents.project
        self.training_file = project.relative(project.column_file(project.labelled_dir, stem))
        self.test_file = project.relative(project.column_file(project.evaluation_dir, stem))
        self.judgements: list[Judgement] = []
        self.layers: dict[str, Layer] = {}
        self.holds: dict[Hold, None] = {}
        self._sources: dict[Path, None] = {}
        self._clashing: list[str] = []
        self._layers: dict[str, dict[str, Layer]] = defaultdict(dict)  # by text, and by name
        for layer in contents.ledger.layers.values() if intake.annotated else ():
            for key, part in layers.by_text(layer).items():
                self._layers[key][layer.name] = part
        self._by_text: dict[str, list[Judgement]] = defaultdict(list)
        for judgement in contents.ledger.standing.values():
            if judgement.file and not ids.is_bare(judgement.id):
                self._by_text[ids.stem(judgement.id)].append(judgement)
        self._types: dict[Path, set[str]] = defaultdict(set)
        for given in intake.annotated:  # a folder, like a file, was annotated for the types it has
            self._types[given.source.path.parent].update(given.types)

    def take(self, given: inputs.Document, head: Head) -> bool:
        """Takes the checked sentences that overlap nothing labelled. Says if it took anything."""
        refs, earlier = laid_end_to_end(head.key, from_text(given.tokens)), self._by_text[head.key]
        labelled = _coverage(earlier, ids.stretch(refs[-1].id)[1])
        types = tuple(
            dict.fromkeys(
                [*self.project.settings.types, *sorted(self._types[given.source.path.parent])]
            )
        )
        new, again = list[Judgement](), dict[int, Judgement]()
        for number in sorted(given.checked):
            ref, file = refs[number], self.test_file if number in given.test else self.training_file
            unknown = given.unknown.get(number)
            own = tuple(type_ for type_ in types if type_ not in unknown) if unknown else types
            spans = given.spans.get(number, ())
            judgement = Judgement(ref.id, ref.tokens, (), file, spans, own, "file", self.annotator)
            if labelled.find(1, *ids.stretch(ref.id)) < 0:
                new.append(judgement)
            else:
                again[number] = judgement
        covered = _coverage(list(again.values()), len(labelled))
        if is_clash := set(_marks(list(again.values()))) != {
            m for m in _marks(earlier) if covered[m[0][0]]
        }:
            self._clashing.append(head.name)
        has_extras = self._take_extras(given, head, refs, again if is_clash else {}, new)
        if len(apart := given.test | given.held_out) < len(refs):
            self.holds |= {Hold(head.key, ids.stretch(refs[n].id)): None for n in sorted(apart)}
        if new or has_extras:
            self._sources[given.source.path] = None
        earlier += new
        self.judgements += new
        return bool(new) or has_extras

    def _take_extras(
        self,
        given: inputs.Document,
        head: Head,
        refs: list[Ref],
        left_out: dict[int, Judgement],
        labelled: list[Judgement],
    ) -> bool:
        """They are added to those that the text has, and replace those in newly `labelled` text."""
        extras = tuple(own for own in given.extras if own.pieces[0].sentence not in left_out)
        parts = self._layers[head.key]
        if not (extras or (head.key in parts and labelled)):
            return False
        new = Layer(head.key, tuple(ref.id for ref in refs), extras, tuple(given.source.relations))
        result, before = new, list(parts.values())
        if before:
            old = parts.get(head.key, Layer(head.key, (), ()))
            fresh = {offset for own in labelled for offset in range(*ids.stretch(own.id))}
            others = [own for own in before if own is not old]
            result = layers.merged(old, new, fresh, others)
            if not left_out and layers.says_more(new, [result, *others]):
                self._clashing.append(head.name)
            if not (labelled or layers.says_more(result, before)):
                return False
        if not before:
            result = structs.replace(result, annotator=self.annotator)
        self.layers[head.key] = parts[head.key] = result
        return True

    def event(self) -> events.Added:
        relative = self.project.relative
        return events.Added(
            judgements=tuple(self.judgements),
            layers=tuple(self.layers.values()),
            holds=tuple(self.holds),
            sources={relative(path): records.digest_of(path) or "" for path in self._sources},
        )

    def report(self) -> None:
        self.project.notes.extend(describe(self.layers.values()))
        if self._clashing:
            self.project.notes.append(
                f"Some labels of {listed(self._clashing)} are left out: the project has that text "
                "labelled differently, and keeps its own. For a second annotator's version, use: "
                "pal import --annotator NAME"
            )


def _coverage(judgements: Sequence[Judgement], length: int) -> bytearray:
    """For each character of a text, whether one of these sentences has it."""
    covered = bytearray(length)
    for start, end in (ids.stretch(judgement.id) for judgement in judgements):
        covered[start:end] = b"\1" * (end - start)
    return covered


def _marks(judgements: Sequence[Judgement]) -> Iterator[tuple[Extent, str]]:
    for judgement in judgements:
        stretches = judgement.stretches() if judgement.spans else ()
        for start, end, type_ in judgement.spans:
            yield (stretches[start][0], stretches[end - 1][1]), type_
