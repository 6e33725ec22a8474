"""The Overview screen: the report's figures for a lead, and an annotator's own for the others."""

from itertools import islice

from msgspec import to_builtins

from pal.actions.agreement import agreement
from pal.actions.status import status
from pal.evaluation.agreement import tables
from pal.project.access import preview
from pal.project.folders import Project
from pal.web.dealer import Dealer
from pal.web.jobs import Job
from pal.web.supply import new_worker
from pal.web.views import View, Viewer
from pal.workflow.page.answers import line_of
from pal.workflow.volumes import Row, annotator_rows, answer_rows, as_text, corpus_rows

_RECENT = 20
_PARTS = {"training": "Training", "test_set": "Test set", "held_out": "Held out", "all": "All"}
_VOLUMES = {
    "annotator": "Annotator",
    "sentences": "Sentences",
    "tokens": "Tokens",
    "chunks": "Outermost mentions",
    "adjudicated": "Adjudicated or corrected",
    "minutes": "Minutes",
    "f1": "F1 with the others",
}
_PACES = {
    "mode": "Mode",
    "answers": "Answers",
    "skipped": "Skipped",
    "median_seconds": "Median seconds",
    "minutes": "Minutes",
}


class Overview:
    def __init__(self, dealer: Dealer) -> None:
        self.dealer = dealer
        self.book = dealer.book
        self.job: Job[View] = Job(new_worker())
        self._figures: View = {}
        self._version = -1  # of the project, when the latest figures were asked for

    def view(self) -> View:
        """Return the screen. The study's figures come from another process, so they may lag."""
        book, name = self.book, self.book.viewer.name
        viewer, answers = Viewer(book, name), reversed(book.ledger.answers.values())
        lines = (line_of(book, a) for a in answers if a.stands and a.annotator == name)
        recent = {line.id: line for line in islice(filter(None, lines), _RECENT)}
        view: View = {"recent": list(map(viewer.row, recent.values()))}
        if book.viewer.is_confined:
            rows = answer_rows(book.ledger, book.history, name)
            return view | {"sections": [_section("Your progress", [], _table(_PACES, rows))]}
        self._figures = self.job.result() or self._figures
        if not self.job.busy and self._version != len(book.ledger.events):
            self._version = len(book.ledger.events)
            self.job.start(study_figures, book.project)
        batches = [
            {
                "stamp": batch.stamp,
                "name": batch.name,
                "purpose": "audit" if batch.sent.draw else batch.purpose,
                "left": len(book.ledger.remaining(batch)),
            }
            for batch in book.ledger.open_batches
        ]
        facts = {"batches": batches, "stamp": book.stamp, "pending": self.job.busy}
        return view | {"sections": []} | self._figures | facts | {"fault": self.job.failure}


def study_figures(project: Project) -> View:
    contents = preview(project)
    facts, agreed = status(contents), agreement(contents)
    counts = {
        "Checked": facts.corpus.sentences,
        "In the pool": facts.pool["sentences"],
        "In batches": facts.in_batches,
        "Doubled": facts.doubled,
        "Awaiting a second": facts.awaiting_second,
        "Disputed": facts.disputed,
        "Flagged": facts.flagged,
        "Skipped": facts.skipped,
    }
    if isinstance(facts.awaiting_layers, int):
        counts["Lacking a layer"] = facts.awaiting_layers
    scores = to_builtins(agreed.annotators)
    people = [
        row | {"f1": tables.written(scores.get(row["annotator"], {}), "f1")}
        for row in annotator_rows(contents)
    ]
    paces = _table({"annotator": "Annotator"} | _PACES, answer_rows(contents.ledger))
    about = "Each one's own versions, also those that were overruled. Only this page keeps time."
    sections = [_section("Annotators", [about], _table(_VOLUMES, people), paces)]
    if agreed.sentences:
        words = [*tables.headline(agreed), *agreed.caveats]
        sections.append(_section("Agreement", words, tables.summary(agreed)))
    if audit := facts.audit:
        words = [audit.summary, *audit.cautions, audit.layer_scope or ""]
        grids = audit.table() if audit.types else [], audit.layer_table()
        sections.append(_section("Audit", words, *grids))
    corpus = _table({"figure": "Checked and undisputed"} | _PARTS, corpus_rows(contents.view))
    return {"counts": list(counts.items()), "sections": [*sections, _section("Corpus", [], corpus)]}


def _section(title: str, words: list[str], *grids: tables.Table) -> View:
    return {
        "title": title,
        "words": list(filter(None, words)),
        "tables": [grid for grid in grids if len(grid) > 1],
    }


def _table(columns: dict[str, str], rows: list[Row]) -> tables.Table:
    return [list(columns.values()), *([as_text(row[key]) for key in columns] for row in rows)]
