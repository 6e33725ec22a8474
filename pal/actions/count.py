"""Counting mentions: exactly where all is read, and elsewhere with the audit's sample."""

from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from typing import Literal

import numpy as np

from pal import progress
from pal.annotation.layers import CODES
from pal.errors import PalError, listed, quote
from pal.evaluation.counts.correction import Cell
from pal.evaluation.counts.totals import Totals
from pal.formats.tables.figures import write_figures
from pal.project.contents import Contents
from pal.project.folders import Project
from pal.text.corpus import Array
from pal.workflow.audit.state import Audit, latest_audit, looks
from pal.workflow.audit.summary import AT_ANY_DEPTH, OUTERMOST
from pal.workflow.counts import wording
from pal.workflow.counts.census import Census
from pal.workflow.counts.counting import Counting
from pal.workflow.counts.groupings import note_grouping
from pal.workflow.counts.question import Question, Value, in_order, is_layer, title_of
from pal.workflow.counts.results import Comparison, Interval, Row, State
from pal.workflow.counts.results import Counts as Counts
from pal.workflow.output.files import check_output, write_output

_IMAGES = (".png", ".svg", ".pdf")
Place = tuple[Value, str | None]  # a row's group and type


def count(
    contents: Contents,
    by: str | None = None,
    where: Sequence[str] = (),
    types: Sequence[str] = (),
    compare: Sequence[str] = (),
    share: Literal["documents", "groups"] | None = None,
    width: float | None = None,
) -> Counts:
    """Count the mentions. With `by`, note in the project that this grouping has been tried."""
    progress.report("Counting")
    census = Census(contents)
    _check(census, by, compare, share, width)
    question = Question(census, _listed_types(contents, types), by, where)
    audit = _audit_for(contents, share)
    usable = audit if audit and not (audit.lapse or audit.waiting) else None
    counting = Counting(census, question, usable)
    if counting.lacks_nested:
        counting = Counting(census, question, usable, at_any_depth=False)
    mentions = counting.mentions()
    asked = counting.shares("group" if share == "groups" else "document") if share else mentions
    cells = _cells(counting, mentions)
    groups = list(dict.fromkeys(group for group, _ in cells))
    pair = [question.meant(question.by, name, groups) for name in compare]
    if pair and pair[0] == pair[1]:
        raise PalError("Name two different groups to compare.")
    cells = {place: cell for place, cell in cells.items() if not pair or place[0] in pair}
    rows = _rows(counting, cells, mentions, asked if share else None)
    if width and usable:
        _plan(counting, asked, width, dict(zip(cells.values(), rows, strict=True)))
    sentences = dict(counting.sentences_left())
    state = _state(rows, asked) if sentences["all"] else "unknown"
    is_sampled = state == "estimated" and sentences["estimated"]
    counts = Counts(
        state=state,
        by=title_of(question.by) or None,
        where=[condition.words for condition in question.conditions],
        counts=AT_ANY_DEPTH if counting.labels.at_any_depth else OUTERMOST,
        share=share,
        rows=[row for row in rows if row.type],
        totals=[row for row in rows if not row.type],
        sentences=sentences,
        sample=usable.sample_in_words if usable and is_sampled else None,
        clustered_by="group" if any(census.groups) else "document",
        look=looks(contents.ledger),
        width=width,
    )
    if len(groups) > 1 and counts.has_figures:
        is_pair = len(groups) == 2 and None not in groups and not is_layer(question.by)
        _compare(counts, counting, asked, cells, groups, pair or groups * is_pair)
    counts.summary += wording.summary(counts, counting, audit)
    counts.findings += wording.findings(counts, counting)
    counts.cautions += wording.cautions(counts, counting)
    return counts


def _check(
    census: Census, by: str | None, compare: Sequence[str], share: str | None, width: float | None
) -> None:
    if compare and (len(compare) != 2 or by in (None, "type")):
        raise PalError("Compare two groups of --by, as in: --by genre --compare novel letter")
    if share not in (None, "documents", "groups"):
        raise PalError(f"A share is of documents or of groups, not of {quote(str(share))}.")
    if share == "groups" and not any(census.groups):
        raise PalError("No document has a group. Give them one with: pal add FILE --group COLUMN")
    if share and not census.is_document.any():
        raise PalError("There is no share of documents, since the project's sentences are in none.")
    if width is not None and not 0 < width < 1:
        raise PalError(f"A width is a share between 0 and 1, such as 0.1, and not {width}.")


def _state(rows: list[Row], totals: Totals) -> State:
    if not rows:  # no mention has a value, which is a finding only if nothing is unknown
        is_known, is_exact = bool(np.isfinite(totals.estimate).all()), not totals.correction
    else:
        given = [row.figure for row in rows if row.figure.estimate is not None]
        is_known, is_exact = bool(given), all(figure.low == figure.high for figure in given)
    return "unknown" if not is_known else "exact" if is_exact else "estimated"


def _audit_for(contents: Contents, share: str | None) -> Audit | None:
    """Return the latest audit or, for a share, the latest of whole units if it still holds."""
    units = ["group", *["document"] * (share == "documents")]
    whole = latest_audit(contents, units) if share else None
    return whole if whole and not whole.lapse else latest_audit(contents)


def _listed_types(contents: Contents, names: Sequence[str]) -> list[str]:
    types = contents.project.settings.types
    if unknown := [name for name in names if not contents.listed.listed(name)]:
        raise PalError(f"The project has no type {listed(unknown)}. It has {listed(types, 100)}.")
    wanted = set(map(contents.listed.spelt, names or types))
    return [type_ for type_ in types if type_ in wanted]


def _cells(counting: Counting, mentions: Totals) -> dict[Place, Cell]:
    """Return the cell of each row, in order. Codes come by their frequency."""
    question, cells = counting.question, dict[Place, Cell]()
    values = list(question.values)
    if question.by == CODES:
        totals = np.fmax(mentions.estimate, mentions.least)[0, question.width - 1 :: question.width]
        values = sorted(in_order(values), key=lambda v: (v is None, -totals[question.values[v]]))
    for number, group in enumerate(question.groups):
        for value in values:
            first, name = question.values[value] * question.width, value or group
            shown: dict[Place, Cell] = {
                (name, type_): (number, column)
                for column, type_ in enumerate(question.types, first)
                if counting.occurs[column] or question.is_expected(value, type_)
            }
            cells |= shown | ({(name, None): (number, first + question.width - 1)} if shown else {})
    return cells


def _interval(figures: Sequence[float]) -> Interval:
    """Make an interval, with whole numbers as ints and None for what is not finite."""
    return Interval(*(None if not isfinite(x) else int(x) if x % 1 == 0 else x for x in figures))


def _rows(
    counting: Counting, cells: dict[Place, Cell], mentions: Totals, shares: Totals | None
) -> list[Row]:
    at = tuple(np.array(list(cells.values()), int).reshape(-1, 2).T)

    def intervals(figures: Sequence[Array], factor: int = 1) -> list[Interval]:
        return list(map(_interval, (factor * np.stack(figures, axis=-1)[at]).tolist()))

    numbers = intervals(in_corpus := mentions.in_corpus())
    rates, similar = (
        intervals(mentions.rates(r), 1000) for r in (in_corpus, mentions.in_similar())
    )
    rows = [
        Row(
            group=group,
            type=type_,
            mentions=numbers[n],
            per_1000_words=rates[n],
            similar_documents=similar[n],
            words=int(mentions.sizes[cell[0]]),
            marked=int(mentions.least[cell]),
            name=counting.question.code_names.get(group),
        )
        for n, ((group, type_), cell) in enumerate(cells.items())
    ]
    if shares:
        here, beyond = (
            intervals(shares.rates(r)) for r in (shares.in_corpus(), shares.in_similar())
        )
        for row, size, *figures in zip(rows, shares.sizes[at[0]], here, beyond, strict=True):
            row.share_of, (row.share, row.share_in_similar_documents) = int(size), figures
    return rows


def _plan(counting: Counting, totals: Totals, width: float, rows: dict[Cell, Row]) -> None:
    """Give each row the sample that it needs. A count of 0 has no width to go by."""
    audit = counting.audit
    if not (totals.correction and audit and counting.audited and audit.draw.time):
        return
    estimate, low, high = totals.in_corpus()
    is_share = any(row.share for row in rows.values())
    margins = width * (totals.sizes[:, None] + 0 * estimate if is_share else estimate)
    weights = counting.audited.stored.every("weights")
    if audit.units:
        weights = np.ones(len(counting.audited.stored.units))
    sizes = totals.sizes_for(margins, weights, audit.draw.time)
    drawn = audit.unit_count
    more = np.minimum(sizes - drawn * audit.can_grow, np.count_nonzero(weights) - drawn)
    for cell, row in rows.items():
        if high[cell] - low[cell] <= 2 * margins[cell]:
            row.sample_needed = 0
        elif margins[cell] > 0:
            row.sample_needed = max(int(more[cell]), 1)


def _compare(
    counts: Counts,
    counting: Counting,
    totals: Totals,
    cells: dict[Place, Cell],
    groups: list[Value],
    pair: list[Value],
) -> None:
    """Note the grouping and, given a pair of its groups, compare them."""
    question, project = counting.question, counting.census.contents.project

    def comparisons(group_count: int, type_count: int) -> int:
        return group_count * (group_count - 1) // 2 * (type_count + (type_count > 1))

    shown = sorted(map(groups.index, pair)) or list(range(len(groups)))
    tried = note_grouping(
        project,
        (question.by, sorted(counts.where), counts.share),
        (shown, question.types),
        comparisons(len(shown), len(question.types)),
        comparisons(len(groups), len(project.settings.types)),
    )
    counts.groupings_tried, counts.tests = tried.groupings, tried.tests
    types = [t for t in (*question.types, None) if pair and all((g, t) in cells for g in pair)]
    types = types[:1] if len(question.types) == 1 else types
    pairs = [(cells[pair[0], type_], cells[pair[1], type_]) for type_ in types]
    ratios = (
        totals.ratios(pairs, is_general, tests).tolist()
        for tests in (1, tried.tests)
        for is_general in (False, True)
    )
    for type_, here, beyond, adjusted, adjusted_beyond in zip(types, *ratios, strict=True):
        counts.comparisons.append(
            Comparison(
                groups=(pair[0], pair[1]),
                type=type_,
                ratio=_interval(here),
                similar_documents=_interval(beyond),
                adjusted_ratio=_interval(adjusted),
                adjusted_similar_documents=_interval(adjusted_beyond),
                differs=_excludes_one(*adjusted[1:]),
                differs_in_similar_documents=_excludes_one(*adjusted_beyond[1:]),
            )
        )


def _excludes_one(low: float, high: float) -> bool:
    """Whether a ratio's interval excludes 1. An infinite one does, and an undefined one not."""
    return low > 1 or high < 1


def check_outputs(
    project: Project, output: Path | None, plot: Path | None, overwrite: bool
) -> None:
    if plot and plot.suffix.lower() not in _IMAGES:
        raise PalError(f"A plot's name must end in one of {', '.join(_IMAGES)}, unlike {plot}.")
    if output and output.suffix.lower() in (*_IMAGES, ".xlsx", ".json"):
        raise PalError(
            f"The table is written as CSV, so {output} would not open. Name a .csv file."
        )
    for path in filter(None, (output, plot)):
        if path.is_dir():
            raise PalError(f"{path} is a folder. Name a file.")
        check_output(project, path, overwrite)


def write_counts(
    counts: Counts,
    project: Project,
    output: Path | None,
    plot: Path | None,
    overwrite: bool = False,
) -> list[Path]:
    """Write the rows as CSV, and a plot of them."""
    check_outputs(project, output, plot, overwrite)
    if (output or plot) and not counts.has_figures:
        raise PalError(f"Nothing is written. {' '.join(counts.summary)}")
    files: list[tuple[Path, str | bytes]] = []
    if output:
        files.append((output, write_figures(counts.records())))
    if plot:
        from pal.evaluation.plots import as_image

        files.append((plot, as_image(counts.plot(), plot.suffix[1:].lower())))
    return [path for file in files for path in write_output([file], file[0], overwrite, project)]
