"""The answer to a count: its figures, and the same as tables and a plot."""

from collections.abc import Iterator
from math import floor, log10
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import asdict, astuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALL_TYPES = "All types"
_PLOTTED_ROWS = 40
_MOST_DECIMALS = 6  # what is smaller is an error of floating point
Record = dict[str, str | float | None]
State = Literal["exact", "estimated", "unknown"]  # the last if no row has a figure


class Interval(Struct, frozen=True):
    """An estimate and its limits, all None if there is no figure. An unlimited high is None."""

    estimate: float | None = None
    low: float | None = None
    high: float | None = None

    def times(self, factor: float) -> "Interval":
        return Interval(*(None if end is None else end * factor for end in astuple(self)))


class Row(Struct, kw_only=True):
    """The intervals are for this corpus, except for those that say otherwise."""

    group: str | None  # None without `by`, and for what has no value in it
    type: str | None  # None for all types together
    mentions: Interval
    per_1000_words: Interval
    similar_documents: Interval  # the rate per 1,000 words in other documents like these
    words: int
    marked: int  # the mentions that people have marked and agree on, also in repeats
    name: str | None = None  # of a code
    share: Interval | None = None  # of the documents or groups that have any such mention
    share_in_similar_documents: Interval | None = None
    share_of: int | None = None  # how many documents or groups there are
    sample_needed: int | None = None  # how many more to draw, for the wanted width

    @property
    def figure(self) -> Interval:
        """The one that was asked for."""
        return self.share or self.mentions

    @property
    def is_vague(self) -> bool:
        estimate, low, high = astuple(self.figure)
        return bool(estimate is not None and low != high and high > 2 * estimate)

    @property
    def has_similar(self) -> bool:
        return (self.share_in_similar_documents or self.similar_documents).low is not None


class Comparison(Struct, kw_only=True):
    """The first group's rate, or share, over the second's.

    The plain intervals are those of one planned test. The adjusted ones, and so the two verdicts,
    allow for all that has been tried in the project.
    """

    groups: tuple[str | None, str | None]
    type: str | None
    ratio: Interval
    similar_documents: Interval
    adjusted_ratio: Interval
    adjusted_similar_documents: Interval
    differs: bool
    differs_in_similar_documents: bool


class Counts(Struct, kw_only=True):
    state: State
    by: str | None
    where: list[str]
    counts: str  # mentions at any depth, or only the outermost
    share: Literal["documents", "groups"] | None
    rows: list[Row]
    totals: list[Row]  # of all types together
    comparisons: list[Comparison] = []
    groupings_tried: int = 0  # in the project
    tests: int = 1  # that the adjusted intervals allow for
    sentences: dict[str, int]  # of the wanted documents, by their state
    sample: str | None = None  # that corrects the predictions, such as "300 sentences"
    clustered_by: Literal["document", "group"]  # for the intervals about other documents
    look: int  # the audit's samples so far
    width: float | None = None
    confidence: float = 0.95
    summary: list[str] = []  # what the figures are, or why there are none
    findings: list[str] = []  # what the comparisons and the wanted width come to
    cautions: list[str] = []

    @property
    def has_figures(self) -> bool:
        return self.state != "unknown"

    @property
    def has_similar(self) -> bool:
        """Whether any row has an interval for other documents like these."""
        return any(row.has_similar for row in self.rows)

    @property
    def comparison_title(self) -> str:
        first, second = (group or "(none)" for group in self.comparisons[0].groups)
        return f"The {'share' if self.share else 'rate'} of {first}, divided by that of {second}:"

    @property
    def text_columns(self) -> int:
        return 1 + (self.by is not None)

    def _shown(self) -> list[Row]:
        """Return the rows, with each group's total after them if it has several."""
        by_group: dict[str | None, list[Row]] = {}
        for row in self.rows:
            by_group.setdefault(row.group, []).append(row)
        for total in self.totals:
            by_group[total.group] += [total] * (len(by_group[total.group]) > 1)
        return [row for rows in by_group.values() for row in rows]

    def table(self) -> list[list[str]]:
        rows = self._shown()
        columns = {"Type": [row.type or ALL_TYPES for row in rows]}
        if self.by is not None:
            columns = {f"{self.by} ": list(map(label_of, rows))} | columns
        if not self.has_figures:
            columns["Marked so far"] = [f"{row.marked:,}" for row in rows]
        elif self.share:
            columns[self.share.capitalize()] = [f"{row.share_of:,}" for row in rows]
            columns["With any, %"] = [_text(row.share, 1, 100) for row in rows]
            similar = (row.share_in_similar_documents for row in rows)
            columns["In others like these"] = [_range(shares, 1, 100) for shares in similar]
        else:
            columns["Words"] = [f"{row.words:,}" for row in rows]
            columns["Mentions"] = [_text(row.mentions, 0) for row in rows]
            columns["Per 1,000 words"] = [_text(row.per_1000_words) for row in rows]
            columns["In others like these"] = [_range(row.similar_documents) for row in rows]
        if not self.has_similar:
            columns.pop("In others like these", None)
        if self.width and self.state == "estimated":
            needed = (row.sample_needed for row in rows)
            columns["To draw"] = ["-" if size is None else f"{size:,}" for size in needed]
        return _as_table(columns)

    def comparison_table(self) -> list[list[str]]:
        rows = self.comparisons
        columns = {
            "Type": [row.type or ALL_TYPES for row in rows],
            "In this corpus": [_text(row.ratio, 2) for row in rows],
            "Adjusted": [_range(row.adjusted_ratio, 2) for row in rows],
            "In others like these": [_range(row.similar_documents, 2) for row in rows],
            "Adjusted ": [_range(row.adjusted_similar_documents, 2) for row in rows],
        }
        if self.tests == 1 or self.state == "exact":
            del columns["Adjusted"]
        if self.tests == 1:
            del columns["Adjusted "]
        return _as_table(columns)

    def records(self) -> list[Record]:
        """Return the rows, with three columns for each interval."""
        unasked = {"name"} if not any(row.name for row in self.rows) else set()
        unasked.update(() if self.share else ("share", "share_in_similar_documents", "share_of"))
        unasked.update(() if self.width else ["sample_needed"])
        return [dict(_flat(row, unasked)) for row in self.rows]

    def comparison_records(self) -> list[Record]:
        return [
            dict(zip(("first", "second"), row.groups, strict=True)) | dict(_flat(row, {"groups"}))
            for row in self.comparisons
        ]

    def plot(self) -> "Figure":
        """Plot the rows or, if there are many, those with the most mentions."""
        from pal.evaluation.plots import Mark, plot_intervals

        figures = [(r, r.share.times(100) if r.share else r.per_1000_words) for r in self.rows]
        figures = [(row, figure) for row, figure in figures if figure.estimate is not None]
        ranks = sorted(range(len(figures)), key=lambda n: -(figures[n][0].mentions.estimate or 0))
        types = list(dict.fromkeys(row.type for row in self.rows))
        shown = sorted(ranks[:_PLOTTED_ROWS], key=lambda n: (types.index(figures[n][0].type), n))
        marks = [
            Mark(str(row.type), label_of(row) * (self.by is not None), *astuple(figure))
            for row, figure in map(figures.__getitem__, shown)
        ]
        title = f"% of {self.share} with a mention" if self.share else "Mentions per 1,000 words"
        title += f", where {' and '.join(self.where)}" * bool(self.where)
        title += "\nBars are 95% intervals for this corpus" * (self.state == "estimated")
        if len(shown) < len(figures):
            title += f"\nThe {len(shown)} of {len(figures):,} rows with the most mentions"
        return plot_intervals(marks, title)


def label_of(row: Row) -> str:
    return " ".join(f"{row.group or '(none)'} {row.name or ''}".split())


def _flat(row: Row | Comparison, unasked: set[str]) -> Iterator[tuple[str, str | float | None]]:
    for name, value in asdict(row).items():
        if isinstance(value, Interval):
            yield from zip((name, f"{name}_low", f"{name}_high"), astuple(value), strict=True)
        elif name not in unasked:
            yield name, value


def _as_table(columns: dict[str, list[str]]) -> list[list[str]]:
    """Turn columns into rows, dropping the space that tells two equal headings apart."""
    return [[name.strip() for name in columns], *map(list, zip(*columns.values(), strict=True))]


def _decimals(interval: Interval) -> int:
    """Return enough for three figures."""
    return max(2 - floor(log10(interval.estimate or interval.high or 100)), 0)


def _range(interval: Interval | None, decimals: int | None = None, factor: float = 1) -> str:
    if not interval or (shown := interval.times(factor)).low is None:
        return "-"
    decimals = _decimals(shown) if decimals is None else decimals
    high = "any" if shown.high is None else f"{shown.high:,.{decimals}f}"
    return f"{shown.low:,.{decimals}f} to {high}"


def _text(interval: Interval | None, decimals: int | None = None, factor: float = 1) -> str:
    if not interval or interval.low is None:
        return "-"
    decimals = _decimals(interval) if decimals is None else decimals
    if (size := round(factor * (interval.estimate or 0), _MOST_DECIMALS)) > 0:
        decimals = max(decimals, -floor(log10(size)))  # so that a little never reads as none
    estimate = "-" if interval.estimate is None else f"{factor * interval.estimate:,.{decimals}f}"
    is_exact = interval.low == interval.high
    return estimate if is_exact else f"{estimate} ({_range(interval, decimals, factor)})"
