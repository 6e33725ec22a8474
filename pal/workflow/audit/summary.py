"""Where the corpus stands, as figures and in words."""

from collections.abc import Collection, Iterable
from math import ceil, floor
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, astuple

from pal.annotation.layers import NESTED, short_name
from pal.errors import counted, listed
from pal.evaluation.bounds import Evidence, risk_of
from pal.evaluation.claims import Measure, layer_measures, type_measures
from pal.evaluation.targets import plan_for
from pal.project.events import Unit
from pal.project.tally import tally
from pal.workflow.audit.counting import Findings
from pal.workflow.audit.pairs import of_masks
from pal.workflow.audit.state import Audit, looks

Row = dict[str, str | float | None]

ASSUMPTION = (
    "The annotator is right, both in the sample and in all else that is checked, and a repeated "
    "sentence has the mentions of its checked copy."
)
AT_ANY_DEPTH, OUTERMOST = "mentions at any depth", "outermost mentions"
LAYER_SCOPE = (
    "A value, code or relation is right only if its mentions are, so one on a mention that the "
    "model cannot find, such as one with gaps, counts as missed. Left out are events, relations "
    "across sentences, and whatever a labelled sentence lacks on types for which the settings do "
    "not declare the layer."
)
_UNREVIEWED = (
    "{} of the sample came back unchanged, one after the other, where the model is sure of many "
    "values. If the file was half done, finish it and import it with --replace."
)
_BEHIND = (
    "The audited predictions are outdated by {} labelled since, which they have not learnt from. "
    "The audit's figures still hold for them. pal audit --draw audits a new model, and export "
    "--retrain uses one unmeasured."
)


class Bound(Struct):
    estimate: float
    low: float


class Figures(Struct, kw_only=True):
    """The figures of one type, or of all. `chunks` is how many mentions the export has."""

    recall: Bound | None = None
    precision: Bound | None = None
    chunks: int | None = None
    missed: float | None = None


class LayerFigures(Figures, kw_only=True):
    """The figures of an attribute's value, of codes or of a relation, which `chunks` counts."""

    layer: str
    value: str | bool | None  # False for the mentions that are exported without a flag

    @property
    def name(self) -> str:
        name = short_name(self.layer)
        if isinstance(self.value, str):
            return f"{name}={self.value}"
        return f"not {name}" if self.value is False else name


class Left(Struct):
    estimate: float
    high: float


class Masking(Struct):
    types: list[str]
    left: Left  # the share of identifiers that are not wholly masked
    missed: float

    def in_words(self) -> str:
        return (
            f"about {self.left.estimate:.1%} of the identifiers ({round(self.missed):,}) not "
            f"wholly masked, and with 95% confidence at most {at_most(self.left.high)}"
        )


class Target(Struct):
    """What it takes to show a recall: reading so much more, and then a sample of this size."""

    recall: float
    reached: bool
    sentences: int
    tokens: int
    sample: int


class Sample(Struct):
    sentences: int
    waiting: int
    unit: Unit  # what was drawn
    units: int  # how many of those

    def in_words(self) -> str:
        if self.unit == "sentence":
            return f"{self.sentences:,}"
        return f"{counted(self.units, self.unit)} ({counted(self.sentences, 'sentence')})"


class Summary(Figures, kw_only=True):
    """The figures are None while they would not be about what is exported."""

    state: Literal["outdated", "unfinished", "done"]
    outdated: str | None
    counts: str = AT_ANY_DEPTH  # what the figures count
    types: dict[str, Figures] | None = None
    layers: list[LayerFigures] | None = None
    unmeasured: dict[str, str] = {}  # the learnt layers that have no figure, and why
    layer_scope: str | None = None  # what their figures count
    masking: Masking | None = None
    target: Target | None = None
    confidence: float = 0.95
    assumes: str = ASSUMPTION
    drawn: str
    batches: list[str]
    look: int
    sample: Sample
    corpus: dict[str, int]  # sentences, by how the export has them
    labelled_since: int
    cautions: list[str]
    summary: str = ""

    def rows(self) -> list[Row]:
        """Return the figures for each type and then for all, as far as there are any."""
        return [{"type": name} | _columns(figures) for name, figures in self._named()]

    def table(self) -> list[list[str]]:
        noun = "Mentions" if self.counts == AT_ANY_DEPTH else "Outermost"
        return _table(["Type", noun], self._named())

    def layer_rows(self) -> list[Row]:
        return [{"layer": f.layer, "value": f.value} | _columns(f) for f in self.layers or ()]

    def layer_table(self) -> list[list[str]]:
        return _table(["Layer", "Exported"], [(f.name, f) for f in self.layers or ()])

    def _named(self) -> list[tuple[str, Figures]]:
        return [*(self.types or {}).items(), *[("All types", self)] * (self.chunks is not None)]


def _columns(figures: Figures) -> Row:
    row: Row = {"chunks": figures.chunks, "missed": figures.missed}
    for column, bound in (("recall", figures.recall), ("precision", figures.precision)):
        row[column], row[f"{column}_low"] = astuple(bound) if bound else (None, None)
    return row


def _table(headings: list[str], named: Iterable[tuple[str, Figures]]) -> list[list[str]]:
    table = [[*headings, "Missed", "Recall", "At least", "Precision", "At least"]]
    for name, figures in named:
        table.append([name, f"{figures.chunks:,}", f"{round(figures.missed or 0):,}"])
        for bound in (figures.recall, figures.precision):
            table[-1] += [f"{bound.estimate:.1%}", at_least(bound.low)] if bound else "--"
    return table


def summarise(audit: Audit, masked: Collection[str] = (), target: float | None = None) -> Summary:
    """Sum up an audit. `masked` are the types of a redaction, by default all."""
    view, repeats = audit.contents.view, audit.contents.repeats
    summary = Summary(
        state="outdated" if audit.lapse else "unfinished" if audit.waiting else "done",
        outdated=audit.lapse or None,
        drawn=audit.batches[0].sent.time,
        batches=[batch.name for batch in audit.batches],
        look=looks(view.ledger),
        sample=Sample(audit.size, audit.waiting, audit.draw.unit, audit.unit_count),
        corpus={
            "checked": sum(view.times(row.label.id) for row in view.gold),
            "repeated": sum(repeats.repeated.values()),
            "predicted": int(repeats.unread[1].sum()) + sum(map(view.times, view.disputes)),
        },
        labelled_since=audit.labelled_since,
        cautions=[],
    )
    if audit.labelled_since and not audit.lapse:
        summary.cautions.append(_BEHIND.format(counted(audit.labelled_since, "sentence")))
    if summary.state == "done":
        _measure(audit, summary, masked, target)
    summary.summary = _in_words(summary, audit)
    return summary


def _measure(audit: Audit, summary: Summary, masked: Collection[str], target: float | None) -> None:
    view, types = audit.contents.view, audit.contents.project.settings.types
    findings, risk = Findings(audit), risk_of(summary.look)
    unknown = frozenset().union(
        *{view.listed.unknown(row.label.types) for row in view.rows.values()}
    )
    summary.counts = AT_ANY_DEPTH if findings.at_any_depth else OUTERMOST
    summary.cautions += _cautions(audit, findings, unknown)
    summary.types = {
        t: _figures(findings.evidence(type_measures([t])), risk) for t in types if t not in unknown
    }
    _measure_layers(findings, summary, bool(unknown))
    if unknown.isdisjoint(masked := [type_ for type_ in types if type_ in (masked or types)]):
        evidence = findings.evidence(type_measures(masked), of_masks)
        if recall := evidence.recall(risk):
            left = Left(float(1 - recall.estimate), float(1 - recall.low))
            summary.masking = Masking(masked, left, float(evidence.errors().missed))
    if not unknown:
        overall = _figures(findings.evidence(measures := type_measures(types)), risk)
        summary.recall, summary.precision, summary.chunks, summary.missed = astuple(overall)
        if target and overall.recall:
            is_met = overall.recall.low >= target
            plan = (0, 0, 0) if is_met else _plan(findings, measures, target, summary.look)
            summary.target = Target(target, is_met, *plan)


def _figures(evidence: Evidence, risk: float) -> Figures:
    recall, precision = (
        f and Bound(*map(float, f)) for f in (evidence.recall(risk), evidence.precision(risk))
    )
    return Figures(
        recall=recall,
        precision=precision,
        chunks=evidence.chunks,
        missed=float(evidence.errors().missed),
    )


def _plan(
    findings: Findings, measures: list[Measure], target: float, look: int
) -> tuple[int, int, int]:
    earlier = findings.audit.size * (findings.audit.can_grow and not findings.audit.units)
    parts = findings.to_plan(measures)
    return plan_for(target, findings.evidence(measures), *parts, risk_of(look + 1), earlier)


def _measure_layers(findings: Findings, summary: Summary, has_unknown_types: bool) -> None:
    summary.layers, layers = [], findings.audit.contents.view.schema.layers
    for layer in layers:
        if why := _why_unmeasured(findings, layer, has_unknown_types):
            summary.unmeasured[layer] = why
    for measure in layer_measures(findings.schema):
        if measure.layer not in summary.unmeasured:
            figures = _figures(findings.evidence([measure]), risk_of(summary.look))
            summary.layers.append(LayerFigures(**asdict(figures), **measure._asdict()))
    summary.layer_scope = LAYER_SCOPE if summary.layers else None
    for why in dict.fromkeys(summary.unmeasured.values()):
        names = [short_name(k) for k, reason in summary.unmeasured.items() if reason == why]
        summary.cautions.append(f"There is no figure for {listed(names, 30)}: {why}")
    late = findings.reviews and findings.reviews.sampled
    if late and summary.layers and (out := int(late.left[late.unreachable].sum())):
        summary.cautions.append(
            f"The figures take the worst of the guesses in {counted(out, 'labelled sentence')} "
            "that could not be drawn, until they are checked."
        )


def _why_unmeasured(findings: Findings, layer: str, has_unknown_types: bool) -> str:
    """Say why a layer has no figure, or return "".

    Nested mentions have no figure apart from all mentions, but every other layer needs them.
    """
    again, review = "pal audit --draw 300 --retrain", "pal check --new-layers --batch"
    if layer == NESTED and findings.at_any_depth:
        return ""
    if lapse := findings.audit.layer_lapse:
        return (
            f"the audit is outdated in its layers, as {lapse}. Export has a new model's guesses "
            "in them, on the audited mentions. pal audit --draw begins a new audit."
        )
    if layer not in findings.schema.layers and layer != NESTED:
        return (
            "nothing was checked for that at the draw, so the audited predictions lack it. Once "
            f"something is, run: {again}"
        )
    if layer in findings.unchecked or (layer == NESTED and not findings.unaudited[layer]):
        return (
            "some of the sample is not checked for that. Annotate a sample in BRAT, import it "
            f"with --checked-for if someone did look, or review its sentences with: {review}"
        )
    if sentences := findings.unaudited[layer]:
        return (
            f"export has a new model's guesses in {counted(sentences, 'sentence')} labelled since "
            f"the draw. Review them with {review}, or run: {again}"
        )
    if not findings.at_any_depth:
        return "there is none for mentions at any depth."
    if (reviews := findings.reviews) and reviews.blank and reviews.with_guesses_in([layer, NESTED]):
        return _UNREVIEWED.format(counted(reviews.blank, "sentence"))
    return "there is none for some types." * has_unknown_types


def _cautions(audit: Audit, findings: Findings, unknown: Collection[str]) -> list[str]:
    answers, cautions = findings.answers, []
    worst = "The figures take the worst of"
    if skipped := answers.readings.count(None) - len(answers.blank):
        cautions.append(
            f"{worst} {counted(skipped, 'sentence')} of the sample, skipped or left out. To "
            "mend that, label them under Find on the annotation page, or import the whole batch "
            "with --replace."
        )
    if answers.blank:
        cautions.append(
            f"{worst} {counted(len(answers.blank), 'sentence')} of the sample that came back with "
            "no mark, one after the other, where the model is sure of many mentions. If the file "
            "was half done, finish it and import it with --replace."
        )
    if out := int(audit.unread[findings.unread.unreachable].sum()):
        cautions.append(
            f"{worst} {counted(out, 'sentence')} that other batches had out when the sample was "
            "drawn, until they are labelled."
        )
    if disputed := len(audit.contents.view.disputes):
        cautions.append(f"{worst} the versions of {counted(disputed, 'sentence')} in dispute.")
    view = audit.contents.view
    if not findings.at_any_depth:
        cautions.append(
            "The figures count only outermost mentions, and the export has nested ones too."
            if view.schema.nested
            else "The figures count only outermost mentions, since some of the sample is not "
            "checked for nested ones. The export has those too, and the model finds none. To count "
            "them, annotate the sample in BRAT, or import it with --checked-for nested."
        )
    elif NESTED in view.usage.layers - set(findings.schema.layers) and (
        count := tally(view, view.gold).unchecked.get(NESTED)
    ):
        cautions.append(
            f"No nested mention counts as missed in {counted(count, 'checked sentence')} where "
            "nobody has looked for them."
        )
    if unknown:
        cautions.append(
            f"There is no figure for {listed(sorted(unknown))}, or for all types together, since "
            "some labelled sentences were not read for them. Review those with: pal check "
            "--new-types --batch"
        )
    return cautions


def at_least(share: float) -> str:
    """Format a lower bound as a percentage, rounded down to be safe."""
    return f"{floor(1000 * share + 1e-9) / 1000:.1%}"


def at_most(share: float) -> str:
    return f"{ceil(1000 * share - 1e-9) / 1000:.1%}"


def _in_words(summary: Summary, audit: Audit) -> str:
    """Return the standing of the corpus with the audited predictions."""
    if summary.state == "outdated":
        return f"The audit is outdated, as {summary.outdated}. pal audit --draw begins a new one."
    if summary.state == "unfinished":
        return (
            f"The audit is unfinished: {summary.sample.waiting:,} of its "
            f"{counted(summary.sample.sentences, 'sentence')} still to do, "
            f"in {audit.open_batches}."
        )
    figures = [
        f"{name} {bound.estimate:.1%} (at least {at_least(bound.low)})"
        for name, bound in (("recall", summary.recall), ("precision", summary.precision))
        if bound
    ]
    if not figures:
        return "The audit has no figure for the whole corpus."
    subject = f" of {OUTERMOST}" * (summary.counts == OUTERMOST)
    more = ""
    if audit.contents.view.schema.only(NESTED.__ne__):
        subject = subject or " of mentions"
        more = " pal audit has the figures of other layers." * bool(summary.layers)
    return (
        f"Audited {' and '.join(figures)}{subject}, with 95% confidence, if the annotator is "
        f"right.{more}"
    )
