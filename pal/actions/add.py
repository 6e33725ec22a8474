"""Bringing text into a project."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, filterfalse, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from pal.errors import PalError, counted, error_list, listed
from pal.formats.readers.folders import has_annotators, matching
from pal.formats.readers.registry import Reader
from pal.project import ids, index
from pal.project.access import EarlyRead
from pal.project.annotators import as_known
from pal.project.change import Change
from pal.project.events import Hold
from pal.project.folders import Project
from pal.project.index import Head, Spooled
from pal.project.library import Identity, Library, group_key
from pal.project.store import records
from pal.text.sentences import Sentence, count_chunks
from pal.workflow.intake.arrivals import Arrival
from pal.workflow.intake.given_labels import GivenLabels
from pal.workflow.intake.reading import Intake, read_intake
from pal.workflow.intake.recognition import Recogniser
from pal.workflow.intake.revisions import Revisions
from pal.workflow.intake.withdrawn import Withdrawn

_INDEXED_AT_ONCE = 1_000  # documents; it bounds the memory
_REPEATED = "Left out as already added"


@dataclass
class Addition:
    kinds: Counter[str] = field(default_factory=Counter)  # documents, by what they were read as
    labelled: list[Sentence] = field(default_factory=list, repr=False)
    tested: list[Sentence] = field(default_factory=list, repr=False)
    pool_sentences: int = 0
    pool_tokens: int = 0
    revised: int = 0  # documents that the project had
    revised_columns: Counter[str] = field(default_factory=Counter)  # and how many in each

    def as_json(self) -> dict[str, Any]:
        parts = {"labelled": self.labelled, "tested": self.tested}
        return vars(self) | {
            name: {"sentences": len(sentences), "chunks": count_chunks(sentences)}
            for name, sentences in parts.items()
        }


def add_text(
    project: Project,
    reader: Reader,
    paths: Sequence[Path],
    language: str,
    test: bool,
    annotator: str | None = None,
    again: Collection[str] = (),
) -> Addition:
    """Add documents. With `test`, their annotations become the test set, and they are held out.

    Removed documents stay out, unless `again` names them or theirs is the only file.
    """
    paths = [path for given in paths for path in matching(given)]
    refuse_own_data(project, paths if reader.reads_disk else ())
    if annotator and reader.reads_disk and (teams := [p for p in paths if has_annotators(p, ())]):
        raise PalError(
            f"{teams[0]} has a folder for each annotator, so --annotator cannot name it. "
            "Leave it out, and each keeps their name."
        )
    reader.empty_is_checked |= test  # leaving such documents out would flatter precision
    reader.each_annotator = not (annotator or reader.findings.resolve)
    reader.field_rows = []
    reading = EarlyRead(project)
    by_file = [path.stem for path in paths if len(paths) == 1 and path.is_file()]
    withdrawn = Withdrawn(reading.contents, again, by_file)
    intake = read_intake(reader, paths, language, project.root, reading.contents, withdrawn)
    if test and not any(document.spans for document in intake.annotated):
        raise error_list(
            "--test takes annotated text. To annotate a test set, add the text without it and "
            "run: pal select --evaluation N",
            reader.findings.notes,
        )
    project.notes.extend(reader.findings.notes)
    with reading.changing() as change:
        return add_documents(change, intake, test, annotator, withdrawn)


def refuse_own_data(project: Project, paths: Sequence[Path]) -> None:
    places = [taken.resolve() for taken in project.own_paths if taken != project.pool_path.parent]
    for path in paths:
        given = path.resolve()
        is_own = any(
            given.is_relative_to(reserved) or reserved.is_relative_to(given) for reserved in places
        )
        if is_own and not given.is_relative_to(project.undone_dir.resolve()):
            raise PalError(f"{path} holds the project's own data. Name the new text alone.")


def add_documents(
    change: Change,
    intake: Intake,
    test: bool,
    annotator: str | None = None,
    withdrawn: Withdrawn | None = None,
) -> Addition:
    """Record the new documents, and the labels and fields that came. This empties `intake`."""
    project, contents, added = change.project, change.contents, Addition()
    stamp, withdrawn = project.new_stamp(), withdrawn or Withdrawn(contents)
    whose = as_known(annotator, contents.ledger.annotators) if annotator else ""
    labels = GivenLabels(contents, f"added_{stamp}", intake, whose)
    arriving, recogniser = intake.documents, Recogniser(contents.library, intake)
    matches = recogniser.matches()
    sorter = _Sorter(contents.library, withdrawn, project.notes, arriving)
    if shifted := sorted(recogniser.renumbered):
        project.notes.append(
            f"The ids in {listed(shifted)} have moved to other rows, so the rows are known by "
            "their text and keep their names. If another column has lasting ids, give it to --id."
        )
    for number, (head, arrival) in enumerate(
        zip(arriving.index.heads, intake.arrivals, strict=True)
    ):
        known, given = matches.get(number), arrival.annotated
        if recogniser.is_numbered(number):
            arrival = arrival._replace(id_column="")
        is_doubtful = withdrawn.may_apply and not known
        if is_doubtful and withdrawn.leaves_out(arriving.document(number), arrival.is_numbered):
            continue
        if test and given:
            given = replace(given, test=given.checked - given.held_out)
        is_twin = given and not known and not sorter.has_met(head) and labels.differs(given, head)
        key = known[1] if known else sorter.key_for(head, bool(is_twin))
        has_labels = bool(given and labels.take(given, head._replace(key=key)))
        if test or (given and len(given.test | given.held_out) == head.sentences):
            labels.holds[Hold(group_key(head.group) if head.group else head.key)] = None
        if sorter.take(number, arrival, head, known, has_labels):
            added.kinds[arrival.kind] += 1
    sorter.revisions.take_rows(intake.field_rows)
    withdrawn.require_met()
    for reporter in (sorter, labels, withdrawn):
        reporter.report()
    added.revised, added.revised_columns = len(sorter.revisions.documents), sorter.revisions.columns
    id_columns, groups = contents.ledger.table_columns()
    event = structs.replace(
        labels.event(),
        readmitted=tuple(withdrawn.readmitted),
        id_columns=tuple(column for column in intake.id_columns if column not in id_columns[:1]),
        group_columns=tuple(column for column in intake.group_columns if column not in groups[:1]),
    )
    is_news = (
        added.kinds or added.revised or event.sources or event.id_columns or event.group_columns
    )
    if not is_news and project.settings_path.exists():
        return added
    path = project.documents_dir / f"{stamp}.jsonl"
    new = sorter.file()
    del sorter  # to spare the memory
    intake.arrivals.clear()
    if new.index.heads:
        change.write_documents(path, new)
    change.record(event)
    if new.index.heads:
        index.keep_index(project, path, new.index)
    for judgement in labels.new.values():
        part = added.tested if judgement.file == labels.test_file else added.labelled
        part.append(judgement.sentence)
    added.pool_sentences, added.pool_tokens = change.inserted
    types = sorted(count_chunks(added.labelled + added.tested))
    if unlisted := [type_ for type_ in types if not contents.listed.listed(type_)]:
        project.notes.append(
            f"Kept, but not learnt until minority_classes lists them: {listed(unlisted)}."
        )
    return added


class _Sorter:
    """Sorts arrivals into new documents, revisions of known ones, and mere repeats."""

    def __init__(
        self, library: Library, withdrawn: Withdrawn, notes: list[str], arriving: Spooled
    ) -> None:
        self.revisions = Revisions(library, withdrawn, notes)
        self._library, self._withdrawn = library, withdrawn
        self._notes = notes
        self._earlier_names = {head.name for _, head in library.heads}
        self._keys = set(library.numbers)
        self._arriving = arriving
        self._met: set[Identity] = set()  # as they came
        self._twin_keys: dict[Identity, str] = {}
        self._new: dict[int, str] = {}  # the name that each gets, by its number among the arrivals
        self._free_names: dict[str, Iterator[str]] = {}  # by table
        self._named: dict[str, list[str]] = defaultdict(list)  # by what is to be said of them

    def has_met(self, head: Head) -> bool:
        return (head.name, head.key) in self._met

    def key_for(self, head: Head, is_twin: bool) -> str:
        """Return a new document's key. A twin needs one of its own, for sentences of its own."""
        if is_twin:
            keys = (ids.key_of(f"{head.key} {head.name} {number}") for number in count())
            self._twin_keys[head.name, head.key] = next(filterfalse(self._keys.__contains__, keys))
        return self._twin_keys.get((head.name, head.key), head.key)

    def take(
        self, number: int, arrival: Arrival, head: Head, known: Identity | None, has_labels: bool
    ) -> bool:
        """Sort an arrival, and say whether it brings a document or the first labels of one."""
        is_first = not self.has_met(head)
        self._met.add((head.name, head.key))
        if is_first and not known:
            self._new[number] = self._admit(arrival, head)
            return True
        is_revised = False
        if is_first and known:
            is_new_name = not arrival.is_numbered and head[:2] not in self._library.identities
            name = head.name if is_new_name else ""
            is_revised = self.revisions.revise(
                known, self._arriving.document(number).fields, head.group, name
            )
        name, repeats = known[0] if known else head.name, self._named[_REPEATED]
        if not (has_labels or is_revised or (arrival.is_version and not is_first)):
            repeats.append(name)
        elif has_labels and repeats[-1:] == [name]:  # only its first version was known
            repeats.pop()
            return True
        return has_labels and is_first

    def _admit(self, arrival: Arrival, head: Head) -> str:
        name = head.name
        if arrival.is_numbered and (name in self._earlier_names or self._withdrawn.had(name)):
            name = self._free_name(arrival.table)
        elif name in self._earlier_names:
            self._named["Kept with the name of an earlier one that has another text"].append(name)
        if (head.name, head.key) in self._twin_keys:
            self._named["Kept with the same text as another, but with its own labels"].append(name)
        elif head.key in self._keys:
            heading = "Kept with the same text as another, which is annotated once for both"
            self._named[heading].append(name)
        self._keys.add(head.key)
        return name

    def _free_name(self, table: str) -> str:
        """Return a name for a new row whose line had another in an earlier version of its table."""
        if table not in self._free_names:
            taken = self._earlier_names.union(head.name for head in self._arriving.index.heads)
            numbers = (name.removeprefix(f"{table}_") for name in taken)
            last = max((int(n) for n in numbers if n.isdecimal() and len(n) < 10), default=0)
            names = (f"{table}_{n}" for n in count(last + 1))
            self._free_names[table] = filterfalse(self._withdrawn.had, names)
        return next(self._free_names[table])

    def file(self) -> Spooled:
        """Return the new documents, and then the revisions."""
        arriving, spool = self._arriving, self._arriving.spool
        is_new = [number in self._new for number in range(len(arriving.index.heads))]
        new, offsets = index.joined([arriving.index], is_new), arriving.offsets[list(self._new)]
        for place, (number, name) in enumerate(self._new.items()):
            head, changes = new.heads[place], {"name": name}
            if key := self._twin_keys.get((head.name, head.key)):
                changes |= {"key": key, "twin_of": head.key}
            if key or name != head.name:
                document = structs.replace(arriving.document(number), **changes)
                offsets[place] = spool.add(line := records.encode(document))
                new.heads[place] = index.head_of(document, len(line))
        revised, indexes = iter(self.revisions.documents.values()), [new]
        while documents := list(islice(revised, _INDEXED_AT_ONCE)):
            lines = list(map(records.encode, documents))
            offsets = np.append(offsets, list(map(spool.add, lines)))
            indexes.append(index.index_of(documents, map(len, lines)))
        return Spooled(spool, index.joined(indexes), offsets)

    def report(self) -> None:
        for what, names in filter(itemgetter(1), self._named.items()):
            self._notes.append(f"{what}: {counted(len(names), 'document')} ({listed(names)}).")
