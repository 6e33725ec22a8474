"""A paper's words for how mentions were counted and compared."""

from collections.abc import Iterator

from pal.errors import counted
from pal.workflow.audit.summary import OUTERMOST
from pal.workflow.counts.results import Counts
from pal.workflow.methods.wording import MOVER, PREDICTION_POWERED, joined


def counts_in_words(counts: Counts) -> Iterator[str]:
    if not counts.has_figures:
        return
    mention = "outermost " * (counts.counts == OUTERMOST) + "mention"
    subject = f"Numbers of {mention}s"
    if counts.share:
        subject = f"The shares of {counts.share} with at least one {mention}"
    subject += f" where {joined(counts.where)}" if counts.where else ""
    if counts.sample:
        yield (
            f"{subject} were estimated from the annotations and predictions, corrected by the "
            f"errors in a random sample of {counts.sample}, each weighted by the inverse of its "
            f"probability (prediction-powered inference; {PREDICTION_POWERED})."
        )
        yield (
            "Their 95% intervals for this corpus combine gamma intervals for what the model missed "
            f"and what it found wrongly ({MOVER}), with an allowance for errors that the sample "
            "did not meet"
            + f", widened because {counts.look} samples were drawn" * (counts.look > 1)
            + "."
        )
    else:
        yield f"{subject} were counted in the annotations."
        if counts.sentences["disputed"]:
            yield "Their intervals for this corpus cover all versions of the sentences in dispute."
    if not counts.share:
        yield "Rates are per 1,000 words, that is, tokens with a letter or a digit."
    if counts.has_similar:
        yield (
            "Intervals for other documents of the same kind allow for the variation between "
            f"{counts.clustered_by}s."
        )
    if counts.comparisons and counts.tests > 1:
        yield (
            f"The comparison by {counts.by} was not one planned test: the adjusted intervals have "
            f"a Bonferroni correction for {counts.tests:,} tests, in "
            f"{counted(counts.groupings_tried, 'grouping')} of the corpus."
        )
