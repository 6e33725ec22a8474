"""The report: one HTML file with everything in it, and its figures and plots as files."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from msgspec import Struct, to_builtins
from msgspec.structs import asdict

from pal import progress
from pal.actions.agreement import agreement
from pal.actions.count import Counts, count
from pal.actions.status import status
from pal.errors import PalError
from pal.evaluation.agreement import tables as agreement_tables
from pal.evaluation.agreement.results import Figures, ProjectAgreement
from pal.evaluation.curves import score_model
from pal.evaluation.layers.scores import curve_layers, curve_point
from pal.evaluation.layers.trials import labels_for
from pal.evaluation.plots import Mark, as_image, plot_intervals, plot_layers, plot_lines
from pal.formats.tables.figures import write_figures
from pal.learning.models.splits import fold_numbers
from pal.learning.models.training import Trainer
from pal.project.access import snapshot
from pal.project.contents import Contents
from pal.project.events import Sent
from pal.project.folders import Project
from pal.text.sentences import count_tokens
from pal.workflow.methods.findings import findings
from pal.workflow.methods.paragraph import Methods, methods
from pal.workflow.methods.reading import ReadShare
from pal.workflow.output.files import check_output, write_output
from pal.workflow.scoring import Evaluation, score_project
from pal.workflow.training.layers import examples_in, examples_without, layer_trainer
from pal.workflow.training.resources import project_trainer
from pal.workflow.volumes import Row, annotator_rows, answer_rows, as_text, corpus_rows

_SHARES = (0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)  # of the labelled data, for the learning curve
_FEWEST_FOR_CURVE = 5  # sentences, so that a fifth of them can be held out
_TOKENS = "tokens", "Labelled tokens"
_OWN_AGREEMENT = ("comparisons", "f1", "f1_interval")
_NARROW_INCHES, _NARROW_POINTS = 4.4, 7.5  # a plot's width on a phone, and the size of its labels


class WrittenReport(Struct):
    output: Path
    figures: list[Path]
    findings: dict[str, str]
    methods: str  # the paragraph
    references: list[str]
    reading: ReadShare
    counts: Counts
    tables: dict[str, list[Row]]  # as the CSV files have them, but with an interval as a pair


@dataclass
class Report:
    page: dict[str, Any]  # what the template needs besides the tables and the plots
    tables: dict[str, list[Row]] = field(default_factory=dict)
    plots: dict[str, Figure] = field(default_factory=dict)

    def html(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("pal.actions", "."), autoescape=True
        )
        environment.filters |= {"number": as_text, "written": agreement_tables.written}
        environment.filters["share"] = lambda v: f"{v:.0%}" if isinstance(v, float) else "–"
        images = {
            name: (_embedded(figure), _embedded(_narrowed(figure)))
            for name, figure in self.plots.items()
        }
        template = environment.get_template("report.html")
        return template.render(self.page, tables=self.tables, images=images)

    def files(self) -> Iterator[tuple[str, str | bytes]]:
        """Yield the paragraph, tables and plots as files, which quote no text of the project."""
        said: Methods = self.page["methods"]
        yield "methods.md", "\n\n".join([said.paragraph, *said.references]) + "\n"
        yield from ((f"{n}.csv", write_figures(rows)) for n, rows in self.tables.items() if rows)
        for name, figure in self.plots.items():
            yield from (
                (f"{name}.{suffix}", as_image(figure, suffix)) for suffix in ("svg", "pdf", "png")
            )

    def plot(
        self, name: str, x: tuple[str, str], lines: Mapping[str, str], y_name: str = "Per cent"
    ) -> None:
        """Plot columns of the named table. `x` and `lines` pair each column with its title."""
        rows = self.tables[name]
        shares = {title: [row[key] for row in rows] for key, title in lines.items()}
        self.plots[name] = plot_lines([row[x[0]] for row in rows], shares, x[1], y_name)


def _embedded(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + b64encode(as_image(figure, "svg")).decode()


def _narrowed(figure: Figure) -> Figure:
    """Return the figure laid out for a phone, where the wide one would be too small to read."""
    (figure := deepcopy(figure)).set_figwidth(_NARROW_INCHES)
    for axes in figure.axes:
        axes.tick_params(labelsize=_NARROW_POINTS)
        for text in (axes.title, axes.xaxis.label):
            text.set(fontsize=_NARROW_POINTS, wrap=True)
    return figure


def _named(column: str, rows: Mapping[str, Row]) -> list[Row]:
    return [{column: name} | row for name, row in rows.items()]


def write_report(
    project: Project,
    output: Path | None = None,
    figures: Path | None = None,
    question: Sequence[Any] = (),
) -> WrittenReport:
    """Write the page and, in the folder `figures`, its paragraph, tables and plots.

    `question` has the arguments of `count`, for counts in place of the plain ones by type.
    """
    output = output or project.output_dir / "report.html"
    if output.exists() and output.suffix.lower() not in (".html", ".htm"):
        raise PalError(f"{output} exists, and is not an earlier report. Choose another --output.")
    check_output(project, output, overwrite=True)
    if figures:
        if figures.is_file():
            raise PalError(f"{figures} is a file. Name a folder with --figures.")
        check_output(project, figures, overwrite=True)
    report, files = build_report(snapshot(project), question), []
    write_output([(output, report.html())], output, True, project)
    if figures:
        pieces = ((figures / name, content) for name, content in report.files())
        files = write_output(pieces, figures, True, project)
    page, said = report.page, report.page["methods"]
    return WrittenReport(
        output,
        files,
        dict(page["findings"]),
        said.paragraph,
        said.references,
        said.reading,
        page["counts"],
        {name: rows for name, rows in report.tables.items() if rows},
    )


def build_report(contents: Contents, question: Sequence[Any]) -> Report:
    facts = status(contents)
    name, time = contents.project.root.resolve().name, datetime.now()
    report = Report({"name": name, "time": time, "notes": contents.project.notes, **asdict(facts)})
    report.tables["corpus"] = corpus_rows(contents.view)
    if facts.audit and facts.audit.types:
        report.tables["audit"], report.page["audited"] = facts.audit.rows(), facts.audit.table()
    if facts.audit and facts.audit.layers:
        report.tables["audit_layers"] = facts.audit.layer_rows()
        report.page["audited_layers"] = facts.audit.layer_table()
    overall = count(contents)
    report.page["counts"] = counts = count(contents, *question) if any(question) else overall
    if counts.has_figures:
        report.tables["counts"], report.plots["counts"] = counts.records(), counts.plot()
        report.tables["comparisons"] = counts.comparison_records()
    _add_team(report, contents, agreed := agreement(contents))
    evaluation = _add_scores(report, contents)
    said = methods(contents, agreed, facts.audit, evaluation, counts)
    report.page["methods"] = said
    marked = sum(facts.corpus.mentions.values())
    report.page["findings"] = list(
        findings(marked, facts.audit, said.reading, overall, agreed, evaluation)
    )
    _add_uncertainty(report, contents, list(map(asdict, facts.trend)))
    report.tables["preannotations"] = list(map(asdict, facts.preannotations))
    report.tables["answers"] = answer_rows(contents.ledger)
    return report


def _add_team(report: Report, contents: Contents, result: ProjectAgreement) -> None:
    facts, tables = to_builtins(result), report.tables
    tables["annotators"] = [
        row
        | {key: facts["annotators"].get(row["annotator"], {}).get(key) for key in _OWN_AGREEMENT}
        for row in annotator_rows(contents)
    ]
    report.page["open_work"] = agreement_tables.open_work(result)
    if not (result.sentences or result.against_corpus):
        return
    report.page["agreement"] = {
        "sentences": result.sentences,
        "headline": agreement_tables.headline(result),
        "summary": agreement_tables.summary(result),
        "details": agreement_tables.details(result),
        "caveats": result.caveats,
    }
    tables["agreement_with_corpus"] = [
        {"annotator": name} | {key: row[key] for key in row if key != "layers"}
        for name, row in facts["against_corpus"].items()
    ]
    kinds = {"values": agreement_tables.value_rows, "relations": agreement_tables.relation_rows}
    for kind, rows_of in kinds.items():
        tables[f"agreement_on_{kind}"] = _named("layer", to_builtins(rows_of(result.layers)))
        tables[f"agreement_with_corpus_on_{kind}"] = [
            {"annotator": name} | row
            for name, figures in result.against_corpus.items()
            for row in _named("layer", to_builtins(rows_of(figures.layers)))
        ]
    if not result.sentences:
        return
    overall = {key: facts[key] for key in Figures.__struct_fields__}
    subsets = {"all": overall} | facts["preannotation"] | facts["parts"]
    tables["agreement"] = _named("subset", subsets)
    tables["agreement_by_pair"] = [
        dict(zip(("first", "second"), row["annotators"], strict=True))
        | {key: value for key, value in row.items() if key != "annotators"}
        for row in facts["pairs"]
    ]
    tables["agreement_by_type"] = _named("type", facts["types"])
    tables["confusions"] = [
        {"first": row["types"][0], "second": row["types"][1], "count": row["count"]}
        for row in facts["confusions"]
    ]
    totals = np.cumsum([row["comparisons"] for row in facts["trend"]]).tolist()
    tables["agreement_trend"] = [
        row | {"comparisons_so_far": total}
        for row, total in zip(facts["trend"], totals, strict=True)
    ]
    if len(totals) > 1:
        lines = {"f1": "Exact", "overlapping_f1": "Overlapping"}
        report.plot(
            "agreement_trend", ("comparisons_so_far", "Sentences compared"), lines, "Mention F1"
        )


def _add_scores(report: Report, contents: Contents) -> Evaluation | None:
    distinct = len({sentence.tokens for sentence in contents.labelled.sentences})
    if not contents.labelled.chunks or (distinct < 2 and not contents.evaluation.sentences):
        return None
    trainer = project_trainer(contents)
    result = score_project(contents, trainer)
    report.page |= {
        "scores": result.assessment.table(),
        "sources": result.sources and result.sources.table(),
        "folds": result.folds,
        "caveats": result.caveats,
    }
    figures = result.assessment.as_json()
    tested_on = f"{result.folds} folds" if result.folds else "test set"
    rows = [*_named("type", figures["types"]), {"type": "overall"} | figures["overall"]]
    report.tables["scores"] = [row | {"tested_on": tested_on} for row in rows]
    marks = [
        Mark(type_, "", *(100 * x for x in (row["f1"], *(row["f1_interval"] or [row["f1"]] * 2))))
        for type_, row in figures["types"].items()
        if row["f1"] is not None
    ]
    if marks:
        marks.sort(key=lambda mark: -mark.estimate)
        plot = report.plots["scores"] = plot_intervals(marks, "F1, with its 95% interval")
        plot.axes[0].set_xlim(0, 100)
    if result.layers:
        report.page["layer_scores"] = result.layers.tables()
        report.tables["layer_scores"] = [r | {"tested_on": tested_on} for r in result.layers.rows()]
    if result.sources:
        report.tables["suggestions"] = [
            {"source": name} | beside.source.overall.as_json()
            for name, beside in result.sources.sources.items()
            if beside.source
        ]
    if distinct >= _FEWEST_FOR_CURVE:
        points = report.tables["learning_curve"] = _learning_curve(contents, trainer)
        lines = {"f1": "F1", "precision": "Precision", "recall": "Recall"}
        report.plot("learning_curve", _TOKENS, lines, "Score")
        if curve_layers(points[-1]):
            report.plots["learning_curve_by_layer"] = plot_layers(points, _TOKENS[1])
    return result


def _add_uncertainty(report: Report, contents: Contents, trend: Sequence[Row]) -> None:
    rounds = {e.model.tokens: asdict(e.model) for e in contents.ledger.in_force(Sent) if e.model}
    by_tokens = rounds | {point["tokens"]: point for point in trend}
    if models := [by_tokens[tokens] for tokens in sorted(by_tokens)]:
        report.page["models"] = models
        report.tables["uncertainty"] = [
            {key: state.get(key) for key in ("tokens", "uncertainty", "agreement")}
            for state in models
        ]
        lines = {"uncertainty": "Pool uncertainty", "agreement": "Agreement with an earlier model"}
        report.plot("uncertainty", _TOKENS, lines)


def _learning_curve(contents: Contents, trainer: Trainer) -> list[Row]:
    """Score models of growing random shares of the labelled data on one fixed test set."""
    project, view = contents.project, contents.view
    examples = examples_without(project, examples_in(contents, contents.labelled), view.tested)
    if not (tests := examples_in(contents, contents.evaluation)):
        in_fifths = replace(trainer.options, nr_of_cross_validation_splits=5)
        folds = fold_numbers([example.sentence for example in examples], in_fifths)
        tests = [example for example, fold in zip(examples, folds, strict=True) if not fold]
        held_out = {example.sentence.tokens for example in tests}
        examples = [e for e in examples if e.sentence.tokens not in held_out] or tests
    order = np.random.default_rng(project.settings.random_seed).permutation(len(examples))
    sizes = sorted({max(round(share * len(examples)), 1) for share in _SHARES})
    # Each share keeps the labels' order, so that the last model is one that `evaluate` has made.
    shares = [[examples[number] for number in sorted(order[:size])] for size in sizes]
    test, *sets = ([example.sentence for example in part] for part in (tests, *shares))
    layers, rows = layer_trainer(project, view.schema), list[Row]()
    labels = labels_for(layers, trainer.types, tests) if view.schema else None
    with progress.within("Learning curve"):
        models = trainer.train_each(sets, "Model")
        for share, labelled, model in zip(shares, sets, models, strict=True):
            score, describer = score_model(model, test), layers.train(trainer, model, share)
            rows.append(
                {"tokens": count_tokens(labelled)}
                | {name: getattr(score, name) for name in ("f1", "precision", "recall")}
                | (curve_point(describer, labels) if labels else {})
            )
    return rows
