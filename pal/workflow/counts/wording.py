"""What a count's figures are, why any are missing, and what its comparisons come to."""

from collections.abc import Iterator

from pal.annotation.layers import CODES
from pal.errors import counted, listed
from pal.workflow.audit.state import Audit
from pal.workflow.counts.counting import Counting
from pal.workflow.counts.question import title_of
from pal.workflow.counts.results import ALL_TYPES, Counts

_DRAW = "pal audit --draw 300"
_DRAW_WHOLE = "pal audit --draw 50 --unit document"
_NO_SAMPLE = (
    "The checked sentences are no random sample, and the predictions miss some mentions, so a rate "
    "from either would mislead."
)


def summary(counts: Counts, counting: Counting, audit: Audit | None) -> Iterator[str]:
    """Yield the notes on the counts. `audit` is the latest, even if they could not use it."""
    sentences, question = counts.sentences, counting.question
    if counts.where:
        yield f"Counted only where {' and '.join(counts.where)}."
    if counts.state == "exact":
        yield "The figures for this corpus are exact counts of what people have marked."
    elif counts.sample:
        yield (
            f"Of {counted(sentences['all'], 'sentence')}, {sentences['estimated']:,} are counted "
            f"from the model's predictions, corrected by a random sample of {counts.sample}. In "
            "brackets is a 95% interval for this corpus: what reading all of it would give, if the "
            "annotator is right."
        )
    if counts.has_figures and sentences["repeated"]:
        repeats = counted(sentences["repeated"], "unread sentence")
        yield f"Counted as their checked copies are: {repeats}."
    if counts.has_similar:
        yield (
            '"In others like these" is a 95% interval for another question: the '
            f"{'share' if counts.share else 'rate'} in all documents of this kind, if these are a "
            f"random choice of them. It allows for mentions clustering by {counts.clustered_by}."
        )
    rows = [*counts.rows, *counts.totals]
    if counts.has_figures and all(row.figure.estimate is not None for row in rows):
        return
    lead = "Some rows have no estimate" if counts.has_figures else "There is no estimate"
    reasons = []
    if sentences["lacking_types"]:
        reasons.append(
            f"{counted(sentences['lacking_types'], 'labelled sentence')} not read for every type. "
            "Review them with: pal check --new-types --batch"
        )
    if sentences["lacking_layers"]:
        is_learnt = set(question.layers) <= set(counting.census.contents.view.schema.layers)
        reasons.append(
            f"{counted(sentences['lacking_layers'], 'labelled sentence')} not checked for "
            f"{listed(list(map(title_of, question.layers)))}. "
            + (
                f"Review them with pal check --new-layers --batch, or audit a model's guesses "
                f"there: {_DRAW} --retrain"
                if is_learnt
                else "Declare that in settings.py, and review them: pal check --new-layers --batch"
            )
        )
    yield from (f"{lead}, with {reason}" for reason in reasons)
    if why := _why_unaudited(counts, counting, audit, bool(reasons)):
        yield f"{lead}: {why}"


def _why_unaudited(counts: Counts, counting: Counting, audit: Audit | None, is_told: bool) -> str:
    sentences, draw = counts.sentences, _DRAW_WHOLE if counts.share else _DRAW
    if not sentences["all"]:
        return "the project has no text."
    if counting.audited and (blank := counting.audited.came_back_blank):
        return (
            f"{counted(blank, 'sentence')} of the audit's sample came back with no mark or no "
            "change, one after the other, where the model is sure of many. If the file was half "
            "done, finish it and import it with --replace."
        )
    if counting.audit:
        is_told |= not (counts.share and sentences["estimated"])
        whole = f"whole {counts.share}"
        if counting.audit.draw.unit in ("group", str(counts.share).removesuffix("s")):
            whole += ", and those have changed since the draw"
        return "" if is_told else f"a share needs a sample of {whole}. Draw one: {draw}"
    if not sentences["unread"]:
        return ""
    left = f"{sentences['unread']:,} of {counted(sentences['all'], 'sentence')} still unread"
    if audit and not audit.lapse:
        return (
            f"with {left}, it needs the audit's sample, which has {audit.waiting:,} left to do in "
            f"{audit.open_batches}."
        )
    lacking = f"the audit is outdated, as {audit.lapse}" if audit else "there is no audit"
    skipped = len(counting.census.contents.ledger.skipped)
    aside = f", which includes any of the {skipped:,} skipped" * bool(skipped)
    return (
        f"{lacking}, with {left}{aside}. "
        f"{_NO_SAMPLE} Draw a sample, annotate it, and count again: {draw}"
    )


def cautions(counts: Counts, counting: Counting) -> Iterator[str]:
    sentences, census, question = counts.sentences, counting.census, counting.question
    view, audit = census.contents.view, counting.audit
    if not counts.has_figures:
        return
    if sentences["disputed"]:
        yield (
            f"Annotators disagree about {counted(sentences['disputed'], 'sentence')}. Each "
            "interval covers all their versions. See: pal agreement"
        )
    if sentences["unanswered"]:
        yield (
            f"The intervals allow for the worst in {counted(sentences['unanswered'], 'sentence')} "
            "that the sample skipped or could not draw. Label them to narrow the intervals."
        )
    if not counting.labels.at_any_depth:
        yield (
            "Only outermost mentions are counted, since some sentences are not checked for nested "
            "ones. Review those with: pal check --new-layers --batch"
        )
    is_loose = (question.document_groups >= 0) & ~census.is_document
    if is_loose.any():
        yield "Some sentences are in no document. " + (
            "The shares leave them out."
            if counts.share
            else "Where they count, there is no interval for other documents."
        )
    elif counts.has_similar and any(r.figure.high and not r.has_similar for r in counts.rows):
        yield f"A row with only one {counts.clustered_by} has no interval for others like it."
    marked = {view.listed.spelt(type_) for label in census.labels for type_ in label.marked_types}
    if unlisted := sorted(marked - view.listed.types):
        yield f"Not counted, as the settings do not list them as types: {listed(unlisted)}."
    if CODES in question.layers and not counting.occurs.any():
        yield "No mention has such a code. Check how it is written, with: pal count --by code"
    if audit and sentences["estimated"]:
        if question.by == CODES:
            yield "A code that nobody has marked, and the model has not predicted, has no row."
        if counts.look > 1:
            yield (
                f"This is the project's sample number {counts.look}. Its intervals are wider for "
                "that, so that drawing until a difference shows gains little."
            )
        if audit.labelled_since:
            yield (
                f"Labelled since the draw: {counted(audit.labelled_since, 'sentence')}. They are "
                "no part of its sample, and do little to narrow the intervals until a new audit."
            )


def findings(counts: Counts, counting: Counting) -> Iterator[str]:
    if rows := counts.comparisons:
        if counts.tests > 1:
            tried = counted(counts.groupings_tried, "grouping")
            yield (
                f"This is not one planned test: the project has tried {tried}, and this one has "
                f"shown {counted(counts.tests // counts.groupings_tried, 'comparison')}. The "
                "adjusted intervals allow for that."
            )
        here = [row.type or ALL_TYPES.lower() for row in rows if row.differs]
        beyond = [row.type or ALL_TYPES.lower() for row in rows if row.differs_in_similar_documents]
        yield f"In this corpus, {_verdict(here)}"
        if any(row.similar_documents.low is not None for row in rows):
            yield f"For other documents like these, {_verdict(beyond)}"
    elif counts.groupings_tried:
        yield (
            "Each interval holds by itself, and not all at once. To test a difference, name two "
            "groups with --compare."
        )
    rows_and_totals = (*counts.rows, *counts.totals)
    needed = [row.sample_needed for row in rows_and_totals if row.sample_needed is not None]
    if counts.sample and not counts.width and (vague := sum(row.is_vague for row in counts.rows)):
        yield (
            f"The sample is too small to say much of {counted(vague, 'row')}, where the truth may "
            "be over twice the estimate. To see how large a sample it takes, add: --width 20%"
        )
    if counts.width and not counts.has_figures and counts.sentences["unread"]:
        yield "What a width takes depends on the model's errors, which only a first sample shows."
    if counts.width and needed and (audit := counting.audit):
        goal = f"±{100 * counts.width:g}{' points' if counts.share else '%'} in this corpus"
        unit = audit.draw.unit
        flags = " --unit document" * (unit != "sentence")
        flags += " --ungrouped" * (unit == "document" and any(counting.census.groups))
        kind = "further" if audit.can_grow else "new"
        yield (
            f"For {goal} in every row, it takes a {kind} sample of about "
            f"{counted(max(needed), unit)}: pal audit --draw {max(needed)}{flags}"
            if max(needed)
            else f"Every row is within {goal} already."
        )


def _verdict(types: list[str]) -> str:
    return f"the groups differ in {listed(types, 30)}." if types else "no difference is shown."
