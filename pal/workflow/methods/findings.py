"""What the report says first, in a sentence or two on each matter."""

from collections.abc import Iterator

from pal.errors import counted, listed
from pal.evaluation.agreement.results import ProjectAgreement
from pal.workflow.audit.summary import Summary
from pal.workflow.counts.results import Counts
from pal.workflow.methods.reading import ReadShare
from pal.workflow.methods.wording import figure_in_words
from pal.workflow.scoring import Evaluation

_NAMED = 3  # types


def findings(
    marked: int,
    audit: Summary | None,
    reading: ReadShare,
    counts: Counts,
    agreed: ProjectAgreement,
    evaluation: Evaluation | None,
) -> Iterator[tuple[str, str]]:
    """Yield each matter with its words. `marked` counts the checked corpus's mentions."""
    selected = sum(way.sentences for way in reading.ways if way.is_selected)
    is_biased = bool(selected) and reading.labelled < reading.sentences
    yield (
        "Read",
        f"{reading.labelled:,} of {counted(reading.sentences, 'sentence')} ({reading.share})."
        + " They are not a random sample." * is_biased,
    )
    yield "Mentions", _mentions(marked, counts)
    if audit and reading.labelled < reading.sentences:
        yield "Audit", audit.summary
    if agreed.f1 is not None:
        f1, size = figure_in_words(agreed, "f1"), counted(agreed.sentences, "sentence")
        disputed = f" {agreed.disputed:,} in dispute." * bool(agreed.disputed)
        yield "Agreement", f"F1 {f1} on {size}.{disputed}"
    if evaluation and evaluation.assessment.overall.has_score:
        f1 = figure_in_words(evaluation.assessment.overall.as_json(), "f1")
        where = "in cross-validation" if evaluation.folds else "on the test set"
        yield "Model", f"F1 {f1} {where}."


def _mentions(marked: int, counts: Counts) -> str:
    total = counts.totals[0] if counts.totals else None
    if not total or (number := total.mentions).estimate is None:
        return f"{marked:,} marked so far. There is no estimate for the whole corpus yet."
    words = f"{number.estimate:,.0f}"
    if number.low != number.high:
        words = f"About {words} (95% CI {number.low:,.0f} to {number.high:,.0f})"
    words += f" in {counted(total.words, 'word')}."
    rows = sorted(counts.rows, key=lambda row: -(row.mentions.estimate or 0))
    if len(rows) > _NAMED and rows[_NAMED - 1].mentions.estimate:
        words += f" The commonest: {listed([str(row.type) for row in rows[:_NAMED]])}."
    return words
