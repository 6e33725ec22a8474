"""Taking corrections back from other tools: all of what is new, or nothing."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from msgspec import structs

from pal.annotation.coverage import Coverage
from pal.annotation.layers import Usage
from pal.errors import PalError, counted, error_list, listed, quote
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from pal.project import events
from pal.project.access import changing
from pal.project.annotators import as_known, login_name
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.events import Part, Purpose
from pal.project.folders import Project
from pal.project.opinions import details_key
from pal.project.store import records
from pal.text.sentences import Sentence, count_chunks
from pal.workflow.corrections.attribution import Attribution
from pal.workflow.corrections.digests import PastImports, digest, text_digest
from pal.workflow.corrections.judging import Judge
from pal.workflow.corrections.marks import Correction, compare, on_characters
from pal.workflow.corrections.reimport import Reimport
from pal.workflow.corrections.returns import read_corrections, with_coverage

_NEWER = "--replace takes a newer correction"
_AGAIN = f"{_NEWER}, and --annotator NAME another person's version."


@dataclass(frozen=True)
class Imported:
    target: Path  # for a review, the labelled folder
    sentences: list[Sentence] = field(repr=False)
    edits: Counter[str] | None  # None if no round sent these sentences out
    annotator: str
    beside: int  # of the sentences, those that are kept as a version beside someone else's
    is_audit: bool

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "sentences": len(self.sentences),
            "chunks": count_chunks(self.sentences),
        }


@dataclass(frozen=True)
class Import:
    files: list[Imported]
    corrected: int  # labelled sentences that an export came back with changes in
    newly_checked: int  # its other sentences that have become labelled

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"files": [file.as_json() for file in self.files]}


def import_annotated(
    project: Project,
    reader: Reader,
    path: Path,
    replacing: bool = False,
    purpose: Purpose | None = None,
    annotator: str | None = None,
) -> Import:
    """Import corrections. `purpose` is for batches that have no record of theirs."""
    with changing(project) as change:
        contents, findings = change.contents, reader.findings
        judge = Judge(contents, replacing, purpose)
        returned = read_corrections(contents, reader, path)
        returned, coverage = with_coverage(returned, contents, reader.checked_for)
        reimport = Reimport(contents, as_known(login_name(), contents.ledger.annotators), replacing)
        exports, returned = _exports_and_rest(
            returned,
            reimport,
            sorter := _Sorter(contents, replacing, bool(coverage.stated)),
            bool(annotator),
        )
        for correction in exports:
            reimport.take(correction)
            findings.absorb(correction.findings)
        project.notes.extend(reimport.notes())
        new = dict[str, Correction]()
        attribution = Attribution(change.contents, returned, annotator, replacing)
        for correction in map(sorter.under_earlier_name, returned):
            correction = attribution.attribute(correction, sorter.past)
            is_one_of_many = reader.reads_disk and (len(returned) > 1 or path.is_dir())
            if is_one_of_many and sorter.passes_over(correction):
                continue
            correction = _less_page_answers(correction)
            if obstacle := sorter.obstacle(correction, new.get(correction.name)):
                findings.problems.append(obstacle)
            elif names := attribution.candidates(correction):
                findings.problems.append(
                    f"{correction.source} has been imported for {listed(names)}. Say whose this "
                    "is, with --annotator NAME."
                )
            new[correction.name] = correction
        if findings.problems:
            for correction in new.values():
                findings.absorb(correction.findings)
            findings.raise_problems("Nothing was imported")
        judged, event = _judged(contents, judge, list(new.values()), findings)
        if not (judged or reimport.judgements or reimport.drafts):
            remedy = "Nothing has changed." if replacing or exports else _AGAIN
            raise error_list(
                f"Nothing in {path} is ready that is not already imported.", project.notes, remedy
            )
        if not reader.reads_disk:
            _refuse_omissions(event)
        sources = [correction.source for correction, _ in judged]
        sources += (correction.source for correction in exports)
        event = structs.replace(
            event,
            judgements=(*event.judgements, *reimport.judgements.values()),
            withdrawn=(*event.withdrawn, *reimport.withdrawn),
            recut=(*event.recut, *reimport.recut),
            drafts=tuple(reimport.drafts),
            aliases=attribution.aliases,
            claimants=tuple(attribution.claimants),
            sources={
                project.relative(source): records.digest_of(source) or ""
                for source in sources
                if reader.reads_disk
            },
        )
        _record(change, event, coverage)
        for correction, result in judged:
            _point_out(contents, correction, result)
    files = [result for _, result in judged]
    return Import(files, reimport.corrected, len(reimport.judgements) - reimport.corrected)


def _refuse_omissions(event: events.Imported) -> None:
    """Raise if the import leaves out earlier sentences, as a program rarely means that."""
    kept = {label.id for label in (*event.judgements, *event.opinions)}.union(event.recut)
    omitted = {id_ for id_, _ in (*event.withdrawn, *event.retracted)} - kept
    if omitted:
        raise PalError(
            f"Nothing was imported: this would withdraw {counted(len(omitted), 'sentence')} that "
            "came in earlier. Hand those in again with the new ones."
        )


def _exports_and_rest(
    corrections: list[Correction], reimport: Reimport, sorter: "_Sorter", is_version: bool
) -> tuple[list[Correction], list[Correction]]:
    """Tell the project's exports, which correct its labels, from new work and others' versions."""
    exports, rest = [], []
    for correction in corrections:
        is_export = not correction.batch and (
            reimport.is_our_export(correction) or sorter.corrects(correction)
        )
        known = (
            reimport.placed(correction) if is_export or correction.has_marked_stretches else None
        )
        if known and is_export and not (is_version or correction.annotator):
            exports.append(known)
        elif correction.has_marked_stretches and not known:
            raise PalError(
                f"{correction.source} is not a text of this project, and some of it is marked "
                "Unchecked, or as not for training. Bring it in with pal add. If someone has "
                "corrected a model's tagging, add --checked."
            )
        elif items := [item for item in correction.items if item.is_checked]:
            rest.append(replace(correction, items=items))
        elif not known:
            rest.append(correction)
    return exports, rest


def _judged(
    contents: Contents, judge: Judge, corrections: list[Correction], findings: Findings
) -> tuple[list[tuple[Correction, Imported]], events.Imported]:
    project, results, parts = contents.project, [], []
    for correction, target, items in judge.judge_all(corrections):
        findings.absorb(correction.findings)
        batch, earlier = correction.batch, contents.ledger.parts.get(correction.name)
        if not (batch or earlier) and judge.known[correction.name] == len(correction.items):
            continue
        sentences = [item.sentence for item in items]
        is_audit = bool(batch and batch.sent.draw)
        is_suggested = batch and not (batch.sent.cover or is_audit)
        edits = compare([item.suggested for item in items], sentences) if is_suggested else None
        beside = judge.beside[correction.name]
        result = Imported(target, sentences, edits, correction.annotator, beside, is_audit)
        results.append((correction, result))
        had = earlier.layers if earlier and earlier.kind == correction.kind else ()
        parts.append(
            Part(
                correction.name,
                batch.stamp if batch else None,
                project.relative(target),
                digest(correction),
                text_digest(correction),
                edits,
                annotator=correction.annotator,
                is_named=correction.is_named,
                is_own_version=correction.is_own_version,
                version_of=correction.version_of,
                kind=correction.kind,
                layers=tuple(sorted(correction.layers.union(had))),
            )
        )
    findings.raise_problems("Nothing was imported")
    project.notes.extend(findings.notes)
    return results, events.Imported(
        parts=tuple(parts),
        judgements=tuple(judge.judgements),
        withdrawn=tuple(judge.withdrawn),
        opinions=tuple(judge.opinions),
        retracted=tuple(judge.retracted),
        recut=tuple(judge.recut),
        holds=tuple(judge.holds),
    )


def _record(change: Change, event: events.Imported, coverage: Coverage) -> None:
    project, labels = change.project, (*event.judgements, *event.opinions)
    usage = Usage.of(labels)
    usage.layers -= change.contents.view.usage.layers
    project.notes.extend(usage.in_words(project.settings.learnt_layers))
    project.notes.extend(coverage.notes(j.layers for j in labels if j.source == "import"))
    for name, written in change.record(event).files.items():
        if written.older:
            project.notes.append(f"The earlier {name} is kept as {project.root / written.older}.")
    for moved, where in (
        (change.inserted.sentences, "not annotated: back in"),
        (len(change.removed), "now annotated: out of"),
    ):
        if moved:
            project.notes.append(f"{counted(moved, 'sentence')} {where} the pool.")


def _point_out(contents: Contents, correction: Correction, result: Imported) -> None:
    notes = contents.project.notes
    for type_, chunks in count_chunks(result.sentences).items():
        if not contents.listed.listed(type_):
            notes.append(
                f"The type {type_} ({counted(chunks, 'mention')}) is kept in {result.target}, but "
                "is not learnt until minority_classes lists it."
            )
    if result.edits and result.sentences and all(item.is_as_sent for item in correction.items):
        notes.append(
            f"{correction.source} is just as the round wrote it. If nobody has checked it, "
            "take the import back with pal undo."
        )


def _page_answers(correction: Correction) -> dict[str, events.Answer]:
    """Return the page's answers to a correction's batch that may be by the same person."""
    answers = correction.batch.answers.items() if correction.batch else ()
    name, is_sure = correction.annotator, correction.is_own_version
    return {id_: answer for id_, answer in answers if not is_sure or answer.annotator == name}


def _less_page_answers(correction: Correction) -> Correction:
    """Return a correction less the sentences that were answered on the page."""
    answers, findings = _page_answers(correction), Findings(correction.findings.resolve)
    if not answers:
        return correction
    findings.absorb(correction.findings)
    rest = []
    for item in correction.items:
        if not (answer := answers.get(item.offers[0].id) if item.offers else None):
            rest.append(item)
            continue
        marks = set(on_characters(item.sentence))
        known = (item.suggested, Sentence(answer.tokens, answer.spans))
        has_details = bool(details_key(item.annotation)) and not item.is_as_sent
        if has_details or all(marks != set(on_characters(sentence)) for sentence in known):
            text = quote(" ".join(item.sentence.tokens))
            problem = f"{correction.source}: {text} was corrected here, and differently on the page"
            findings.conflict(problem, "the page's answer kept")
    findings.notes.append(f"{counted(len(answers), 'sentence')} already done on the page.")
    return replace(correction, items=rest, findings=findings)


class _Sorter:
    """Tells new corrections from those that are imported already, or that nobody has made."""

    def __init__(self, contents: Contents, replacing: bool, states_coverage: bool) -> None:
        self.project = contents.project
        self._takes_unchanged = replacing and states_coverage
        self.parts = contents.ledger.parts
        self.past = PastImports(contents)
        self.replacing = replacing
        self._register = contents.register
        self._names = {
            part.text_digest: part.version_of or name
            for name, part in self.parts.items()
            if not part.batch
        }
        self._files: dict[str, set[tuple[str, ...]]] = {}
        for judgement in (*contents.ledger.standing.values(), *contents.ledger.opinions):
            self._files.setdefault(judgement.file, set()).add(judgement.tokens)

    def _path(self, name: str) -> Path:
        return self.project.column_file(self.project.labelled_dir, name)

    def earlier(self, correction: Correction) -> Path | None:
        """Return where an earlier import of this document went."""
        if part := self.parts.get(correction.name):
            return self.project.root / part.target
        if batch := correction.batch:
            is_done = batch.is_imported and not correction.is_own_version
            return self.project.labelled_dir if is_done else None
        path = self._path(correction.name)
        return path if path.exists() or self.project.relative(path) in self._files else None

    def corrects(self, correction: Correction) -> bool:
        """Whether --replace is meant for a document's labels that no import has brought."""
        if not self.replacing or self.earlier(self.under_earlier_name(correction)):
            return False
        return any(
            item.ref and self._register.is_labelled(item.ref.id) for item in correction.items
        )

    def under_earlier_name(self, correction: Correction) -> Correction:
        """Give a text from no round the name that it had before, or else one that is free."""
        if correction.batch:
            return correction
        if name := self._names.get(text_digest(correction)):
            return replace(correction, name=name)
        texts = {sentence.tokens for sentence in correction.sentences}
        stem, numbers = correction.name, count(2)
        while path := self.earlier(correction):
            if texts & self._files.get(self.project.relative(path), set()):
                break
            correction = replace(correction, name=f"{stem}_{next(numbers)}")
        return correction

    def passes_over(self, correction: Correction) -> bool:
        """Whether to skip one batch of a folder or export, as it is done or has not been begun."""
        batch, source, notes = correction.batch, correction.source, self.project.notes
        rest = _less_page_answers(correction)
        if batch and len(_page_answers(correction)) >= len(batch.offers):
            return not rest.findings.problems
        if not self.earlier(correction):
            if batch:
                is_untouched = all(item.is_as_sent for item in rest.items)
            else:  # BRAT makes an empty file for every text that an annotator is given
                is_untouched = correction.is_own_version and not rest.types
            if is_untouched and correction.needs_naming and not rest.findings.problems:
                state = "just as it was sent" if count_chunks(rest.sentences) else "still empty"
                name = correction.version_of or correction.name
                flag = "" if count_chunks(rest.sentences) else ", or add --checked"
                notes.append(
                    f"{source}: {name} is {state}, and was passed over. "
                    f"If it has been read and is right, import it by name{flag}."
                )
                return True
            return False
        part = self.parts.get(correction.name)
        if part and not self._takes_unchanged and self.past.has_brought(part, rest):
            return True
        if not self.replacing:
            state = "is labelled already"
            state = f"has changed since {correction.name} was imported" if part else state
            notes.append(f"{source} {state}. --replace takes it.")
        return not self.replacing

    def obstacle(self, correction: Correction, twin: Correction | None) -> str:
        source, batch, earlier = correction.source, correction.batch, self.earlier(correction)
        if twin:
            return f"{source} and {twin.source} are the same batch. Import one of them."
        if batch and batch.offers and len(_page_answers(correction)) >= len(batch.offers):
            return f"{source} has been finished on the annotation page."
        if not batch and not correction.sentences:
            return f"{source} has no annotated sentence."
        if earlier and not self.replacing:
            advice = _NEWER + "." if batch and batch.purpose == "review" else _AGAIN
            return f"{source} is already imported, into {earlier}. {advice}"
        return ""
