"""Writing the corpus, and tagging what nobody has read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pal.annotation.records import Relation
from pal.errors import NOT_A_SAMPLE, PalError, counted
from pal.formats.corpora import FORMATS, Target, Text
from pal.formats.exports.documents import document_row
from pal.formats.exports.mention_table import MentionTable
from pal.formats.exports.texts import whole
from pal.formats.standoff.marks import Mark
from pal.project import annotators
from pal.project.access import snapshot
from pal.project.contents import Contents
from pal.project.events import Judgement
from pal.project.folders import Project
from pal.project.tally import Tally, tally
from pal.text.placed import Extent
from pal.workflow.output.files import check_output
from pal.workflow.output.gathering import gather
from pal.workflow.output.tables import field_names, for_table
from pal.workflow.output.writing import Written, write_texts
from pal.workflow.provenance import Provenance

if TYPE_CHECKING:
    from pal.workflow.audit.state import Audit
    from pal.workflow.audit.summary import Summary

_NOT_CSV = (".xlsx", ".xls", ".ods", ".tsv")


@dataclass(frozen=True)
class Export:
    written: Written
    corpus: Tally | None  # None for one annotator's version
    disputed: int  # sentences, which are not written as checked
    selected: int  # of the checked sentences, those that PAL favoured; 0 once all are checked
    audit: "Summary | None"  # of the latest, if there are predictions and it may be about them
    has_unused_audit: bool


def export(
    project: Project,
    form: str,
    output: Path | None = None,
    overwrite: bool = False,
    predictions: bool = False,
    retrain: bool = False,
    annotator: str | None = None,
    boundaries: bool = False,
    verbatim: bool = False,
) -> Export:
    """Write the settled corpus, perhaps with predictions, or else one annotator's own version."""
    if verbatim and form != "mentions":
        raise PalError("--verbatim goes with --format mentions.")
    whose = f"_{annotators.in_file_name(annotator)}" if annotator else ""
    stem = "mentions" if form == "mentions" else "corpus"
    output = output or project.root / "export" / f"{stem}{whose}{FORMATS[form].suffix}"
    if form == "mentions" and output.suffix.lower() in _NOT_CSV:
        raise PalError(f"The table is CSV, so {output.name} would not open. End its name in .csv")
    check_output(project, output, overwrite)
    corpus = _corpus(project, form, predictions, retrain, annotator)
    target = corpus.target._replace(output=output, boundaries=boundaries, verbatim=verbatim)
    written = write_texts(corpus.texts, form, target, overwrite, project)
    view, audit, summary = corpus.contents.view, corpus.audit, None
    project.notes.extend(view.notes)
    checked = None if annotator else tally(view, view.gold)
    if checked and checked.loose_relations:
        project.notes.append(
            f"Left out: {counted(checked.loose_relations, 'relation')} to a mention that is in "
            "dispute, no longer marked, or in another document."
        )
    if audit and not retrain:
        from pal.workflow.audit.summary import summarise

        summary = summarise(audit)
    disputed = 0 if annotator else len(view.disputes)
    return Export(written, checked, disputed, corpus.selected, summary, bool(audit and retrain))


def mention_records(
    project: Project, predictions: bool = False, retrain: bool = False, annotator: str | None = None
) -> Iterator[dict[str, Any]]:
    """Return the rows of the format mentions, with None for an empty cell."""
    corpus = _corpus(project, "mentions", predictions, retrain, annotator, may_be_empty=True)
    table = MentionTable(corpus.target)
    rows = table.rows(FORMATS["mentions"].prepared(corpus.texts))
    return (dict(zip(table.columns, row, strict=True)) for row in rows)


class ExportedDocument(NamedTuple):
    row: dict[str, Any]  # its line in the format documents
    marks: list[Mark]  # all its mentions
    relations: Sequence[Relation]
    disputed: list[Extent]
    exported_at: str
    annotator: str  # if it is one person's own version


def exported_documents(
    project: Project, predictions: bool = False, retrain: bool = False, annotator: str | None = None
) -> Iterator[ExportedDocument]:
    corpus = _corpus(project, "documents", predictions, retrain, annotator)
    disputes, target = corpus.contents.view.disputes, corpus.target
    for text in FORMATS["documents"].prepared(corpus.texts):
        _, pairs = text.laid_out()
        marks = [
            Mark("", type_, ((start, end),), "", confidence=confidence)
            for start, end, type_, confidence in text.chunks(pairs)
        ]
        marks += text.mentions
        disputed = [
            whole(at) for entry, at in pairs if entry.id in disputes and not entry.by_person
        ]
        row = document_row(text, target)
        yield ExportedDocument(
            row, marks, text.relations, disputed, target.exported_at, target.annotator
        )


class _Corpus(NamedTuple):
    contents: Contents
    texts: Iterator[Text]
    target: Target  # with no output yet
    audit: "Audit | None"  # the latest, if there are predictions
    selected: int


def _corpus(
    project: Project,
    form: str,
    predictions: bool,
    retrain: bool,
    annotator: str | None,
    may_be_empty: bool = False,
) -> _Corpus:
    if retrain and not predictions:
        raise PalError("--retrain goes with --predictions.")
    if annotator and predictions:
        raise PalError("An annotator's own version has no predictions. Leave one option out.")
    contents = snapshot(project)
    view, ledger = contents.view, contents.ledger
    known = dict.fromkeys([*ledger.annotators, *map(ledger.people.as_stated, ledger.annotators)])
    name = annotators.among(annotator, known) if annotator else None
    labels = [row.label for row in view.gold]
    if name is not None:
        labels = [label for row in view.rows.values() for label in view.version_by(name, row.label)]
    if not (labels or may_be_empty or form == "documents"):
        why = (
            "every labelled sentence is in dispute"
            if view.rows
            else "no sentence has been labelled yet"
        )
        why = f"{annotator} has no version of their own" if annotator else why
        raise PalError(f"There is nothing to export: {why}.")
    texts, audit = gather(view, predictions or form == "documents", name, form == "mentions"), None
    if predictions:
        from pal.workflow.audit.state import latest_audit
        from pal.workflow.output.predicting import ProjectPredictor, with_predictions

        audit = latest_audit(contents)
        audited = audit.predictions if audit and not retrain else None
        if audit and audited is not None and audit.is_of_pupil:
            project.notes.append("The audited predictions are those of a taught model.")
        predictor = ProjectPredictor(contents, audited, with_layers=FORMATS[form].holds_layers)
        texts = with_predictions(texts, predictor, contents)
    marked = dict.fromkeys(span.type for label in labels for span in label.spans)
    types = list(dict.fromkeys([*project.settings.types, *map(view.listed.spelt, marked)]))
    latest = ledger.events[-1].key if ledger.events else ""
    target = Target(Path(), "checked", types, False, sorted(view.usage.layers), latest, name or "")
    if form == "mentions":
        has_groups = any(head.group for _, head in view.library.heads)
        target = for_table(target, view, [view.usage], field_names(view.library), has_groups)
    if selected := _count_selected(contents, labels, is_partial=bool(annotator)):
        is_audited = any(
            batch.sent.draw for batch in ledger.batches.values() if not batch.is_undone
        )
        project.notes.append(
            f"{NOT_A_SAMPLE}: PAL selected {selected:,} of them"
            + (", counting an audit's sample. " if is_audited else ". ")
            + (
                "Predictions have errors too, so do not count mentions in this export."
                if predictions
                else "Counts and rates in them do not hold for the corpus."
            )
            + " For figures that do, see: pal count"
        )
    return _Corpus(contents, texts, target, audit, selected)


def _count_selected(contents: Contents, labels: list[Judgement], is_partial: bool) -> int:
    """Count the labels that PAL favoured, or 0 if the whole corpus has been read."""
    provenance, view = Provenance(contents), contents.view
    count = sum(view.times(j.id) for j in labels if provenance.route(j.id).is_selected)
    return count if count and (is_partial or contents.repeats.unlabelled) else 0
