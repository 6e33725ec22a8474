"""Reading what comes back from an annotation tool, and finding the batch that it answers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from pal.annotation.coverage import Coverage
from pal.annotation.layers import CODES, NESTED, reported, short_name
from pal.annotation.restricting import restricted
from pal.errors import PalError, counted, error_list, listed
from pal.formats.exports.brat_folder import SUBFOLDERS
from pal.formats.exports.names import safe_name
from pal.formats.readers import companions
from pal.formats.readers.folders import is_split, matching
from pal.formats.readers.input_file import Tally
from pal.formats.readers.registry import Reader, is_known_xml
from pal.formats.sources import Source
from pal.formats.standoff.marks import Findings
from pal.project.contents import Contents
from pal.project.folders import STAMP
from pal.project.ledger import Batch
from pal.project.opinions import details_key
from pal.text.forms import composed
from pal.text.placed import as_line
from pal.text.sentences import Sentence, count_chunks
from pal.workflow.corrections.marks import Correction, Interpreter, Item, lines_of


class _Return(NamedTuple):
    """One annotator's rows of one file that are of one batch, or of none."""

    path: Path
    name: str
    sources: list[Source]
    findings: Findings


def find_annotated(path: Path, notes: list[str]) -> list[Path]:
    """Return the annotated files that a path stands for.

    A BRAT document needs no suffix. A folder stands for its BRAT documents if it has any.
    """
    if (path / "corpus").is_dir() and (path / "saved").is_dir():  # a project of eHOST
        path /= "saved"
    if path.is_dir():
        files = [file for file in sorted(path.glob("[!.]*")) if file.is_file()]
        annotated = [file for file in files if file.suffix.lower() == ".ann"]
        if (path / "annotation.conf").is_file():  # an export has some documents in subfolders
            annotated += (
                file for name in SUBFOLDERS for file in sorted((path / name).glob("[!.]*.ann"))
            )
        annotated = annotated or [
            file
            for file, _ in companions.once_each((file, "") for file in files)
            if file.suffix.lower() != ".conf"
            and (file.suffix.lower() != ".xml" or is_known_xml(file))
        ]
        others = sorted(
            set(path.glob("[!.]*")) - {*annotated, *(file.parent for file in annotated)}
        )
        unread = [
            other.name
            for other in others
            if other.suffix.lower() not in (".txt", ".conf", ".xml", ".ast", ".rel")
            and not STAMP.search(other.name)
        ]
        remedy = f"Not read in {path}: {listed(unread)}. Import any of these by name."
        if not annotated:
            if any(other.is_dir() for other in others):
                remedy += " Add --annotator NAME for a folder that is one person's."
            raise error_list(f"There is no annotated file in {path}.", [remedy] if unread else [])
        notes += [remedy] if unread else []
        return annotated
    if (matches := matching(path)) != [path]:
        return list(dict.fromkeys(file for p in matches for file in find_annotated(p, notes)))
    ann = path.with_suffix(".ann") if path.suffix == ".txt" else path.with_name(path.name + ".ann")
    for candidate in (ann, path):
        if candidate.is_file():
            return [candidate]
    raise PalError(
        f"There is no {path if path.suffix else ann}. Name a BRAT document, a folder of them, "
        "or a file that another tool has exported."
    )


def by_annotator(path: Path) -> list[tuple[str, Path]]:
    """Return each file with its annotator, if the folder has only a folder for each of them.

    A file name that two folders share shows that they are annotators'.
    """
    entries = sorted(path.glob("[!.]*")) if path.is_dir() else []
    if any(entry.is_file() and entry.suffix.lower() not in (".conf", ".xml") for entry in entries):
        return []
    files = []
    for folder in filter(Path.is_dir, entries):
        with suppress(PalError):  # someone has yet to begin
            files += [(folder.name, file) for file in find_annotated(folder, [])]
    is_shared = len({file.name for _, file in files}) < len(files)
    return files if is_shared and not any(is_split(name) for name, _ in files) else []


def read_corrections(contents: Contents, reader: Reader, path: Path) -> list[Correction]:
    """Read what has come back. What cannot be read at all goes into the reader's findings."""
    batches, corrections = list(contents.ledger.batches.values()), []
    overall, interpreter, tally = reader.findings, Interpreter(contents), Tally()
    reader.types = _known_types(contents, batches)
    empty_files_are_read = reader.empty_is_checked
    reader.empty_is_checked = True  # to import a text is to say that it has been read
    reader.each_annotator = True
    reader.has_typed_codes = bool(contents.project.settings.declared.vocabularies)
    files = [("", path)]
    if reader.reads_disk:
        files = by_annotator(path) or [("", file) for file in find_annotated(path, overall.notes)]
    for annotator, file in files:
        try:
            for returned in _returns(reader, file, overall, annotator, tally):
                batch = _batch_of(returned, batches)
                if sources := interpreter.fitted(returned.sources, batch):
                    corrections.append(
                        interpreter.read(
                            returned.path, returned.name, sources, batch, returned.findings
                        )
                    )
        except PalError as error:
            overall.problems.append(str(error))
    reader.findings = overall
    overall.notes += tally.notes()
    interpreter.withdrawn.report()
    for number, correction in enumerate(corrections if empty_files_are_read else ()):
        if not count_chunks(correction.sentences):
            corrections[number] = replace(correction, needs_naming=False)
    return corrections


def with_coverage(
    corrections: Sequence[Correction], contents: Contents, stated: Sequence[str]
) -> tuple[list[Correction], Coverage]:
    """Give each sentence the layers that it counts as checked for."""
    known = contents.view.usage.layers
    coverage = Coverage(((c.collection, c.layers) for c in corrections), stated, known)

    def covered(correction: Correction, item: Item) -> Item:
        layers, batch = coverage.of(correction.collection, item.unknown_layers), correction.batch
        if not batch:
            return item._replace(annotation=coverage.applied(item.annotation, layers))
        offered = batch.sent.shown_layers
        if batch.purpose == "review":  # what its tool did not show may be there unseen
            layers = layers - known - ({NESTED} if batch.sent.cover else set()) | coverage.stated
        if correction.is_brat:
            layers = layers.union(offered, item.sent.layers if item.sent else ())
        else:
            shown = _proven(correction, item, batch)
            layers = layers.difference(known, offered) | shown | coverage.stated
            item = item._replace(sent=item.sent and restricted(item.sent, layers.__contains__))
        return item._replace(annotation=coverage.applied(item.annotation, layers))

    corrections = [replace(c, items=[covered(c, item) for item in c.items]) for c in corrections]
    for correction in corrections:
        _point_out_open_codes(correction)
        _point_out_unproven(correction)
    return corrections, coverage


def _proven(correction: Correction, item: Item, batch: Batch) -> frozenset[str]:
    """Return the layers that a tool which its user has set up is known to have shown.

    Under PAL's configuration, Label Studio names them in each answer. Otherwise it takes a value
    somewhere in the batch, and a review must have been able to show the present ones too.
    """
    layers = frozenset(correction.layers).difference(item.unknown_layers)
    is_review = batch.purpose == "review"
    if "Label Studio" in correction.kind and (is_review or correction.declares_layers):
        layers = item.declared
    if "Label Studio" in correction.kind and is_review:  # which always lets spans overlap
        layers |= {NESTED}.intersection(batch.sent.shown_layers)
    return layers.intersection(batch.sent.shown_layers) if is_review else layers


def _point_out_unproven(correction: Correction) -> None:
    """Add a note on the layers that a review's tool is not known to have shown."""
    if (batch := correction.batch) and batch.purpose == "review":
        offered = batch.sent.shown_layers
        coverages = {i.annotation.layers for i in correction.items}
        lacking = (layer for layer in offered if any(layer not in c for c in coverages))
        if names := list(map(short_name, reported(lacking))):
            correction.findings.notes.append(
                f"{correction.source} has no sign that its tool showed {listed(names)}, so nothing "
                "is removed or counts as checked there. If it did, "
                f"add --checked-for {','.join(names)}"
            )


def _point_out_open_codes(correction: Correction) -> None:
    annotations = (i.annotation for i in correction.items if CODES in i.annotation.layers)
    count = sum(CODES in mention.unchecked for said in annotations for mention in said.mentions)
    if count and correction.batch:
        correction.findings.notes.append(
            f"{correction.source}: not checked for codes, having neither a code nor 'none': "
            f"{counted(count, 'mention')}. If they have none, add --checked-for codes"
        )


def _returns(
    reader: Reader, file: Path, overall: Findings, annotator: str, tally: Tally
) -> Iterator[_Return]:
    reader.findings = findings = Findings(overall.resolve)
    groups: dict[tuple[str, str, str], _Return] = {}
    for source in reader.sources([file], tally):
        name = source.batch or (file.stem if reader.reads_disk else safe_name(source.name))
        new = _Return(source.path, name, [], Findings(overall.resolve))
        source = structs.replace(source, annotator=annotator or source.annotator)
        group = groups.setdefault((source.batch, name, source.annotator), new)
        group.findings.absorb(findings)  # which has this source's, so that others can be taken
        findings.clear()
        group.sources.extend([source] if source.checked or source.exported_at is not None else [])
    overall.problems += findings.problems
    if not (begun := [group for group in groups.values() if group.sources]):
        raise error_list(
            f"{file} has no submitted task, or other annotated text.",
            [*findings.notes, *tally.notes()],
        )
    yield from begun


def _known_types(contents: Contents, batches: Sequence[Batch]) -> list[str]:
    """Return the types that a returning batch can hold, listed in the settings or not."""
    sent_out = count_chunks(sentence for batch in batches for sentence in batch.sentences)
    renamed = (type_ for batch in batches for event in batch.retypings for type_ in event.old)
    return list(dict.fromkeys([*contents.project.settings.types, *sorted(sent_out), *renamed]))


def _batch_of(returned: _Return, batches: Sequence[Batch]) -> Batch | None:
    """Find the batch by the time stamp in its name or, if it was renamed, by its text."""
    if returned.sources[0].exported_at:
        return None
    stamps = STAMP.findall(returned.name)
    for batch in batches:
        if batch.stamp in stamps:
            return batch
    lines = Counter(composed(line) for source in returned.sources for line in lines_of(source))
    for batch in sorted(
        batches, key=lambda candidate: (not candidate.is_closed, candidate.stamp), reverse=True
    ):
        sent = Counter(composed(as_line(offer.tokens).strip(" ")) for offer in batch.offers)
        if lines == sent or (not batch.is_closed and lines and lines <= sent):
            return batch
    return None


def current_state(contents: Contents, batch: Batch) -> list[Sentence]:
    """Return a batch's sentences, with any corrections that have been made in its BRAT file."""
    settings, corrected = contents.project.settings, defaultdict(list)
    if (ann := contents.project.tolabel_dir / f"{batch.name}.ann").is_file():
        findings = Findings()
        for correction in read_corrections(contents, Reader(settings.style, (), findings), ann):
            findings.absorb(correction.findings)
            for item in (item for item in correction.items if not item.is_as_sent):
                shown = [offer.shown for offer in item.offers if offer.shown]
                if len(item.offers) > 1 or any(map(details_key, [item.annotation, *shown])):
                    raise PalError(
                        f"{ann} has changes with details or relations, or spans that nest, have "
                        "gaps or cross a line, which the page cannot show. Finish it in BRAT, and "
                        "run pal import."
                    )
                corrected[item.offers[0].id if item.offers else ""].append(item.sentence)
        if findings.problems:
            raise error_list(f"{ann} needs correcting first:", findings.problems)
    return [next(iter(corrected[offer.id]), offer.sentence) for offer in batch.offers]
