"""What the page works through, the pool or a batch, and making a batch while it runs."""

from contextlib import suppress

from pal.actions.audit import draw_sample
from pal.actions.check import likely_mistakes, older_than_layers, older_than_types, send_for_review
from pal.actions.select import run_round
from pal.errors import Overtaken, PalError
from pal.project.access import snapshot
from pal.project.folders import Project
from pal.project.ledger import Batch, Ledger
from pal.web import requests
from pal.web.dealer import Dealer
from pal.web.jobs import Job
from pal.web.sources import BatchSource, PoolSource
from pal.web.supply import Retrainer, new_worker


class Batches:
    def __init__(self, dealer: Dealer, retrainer: Retrainer) -> None:
        self.dealer = dealer
        self.book = dealer.book
        self.retrainer = retrainer
        self.job: Job[str] = Job(new_worker())
        self.failure = ""  # of the latest start

    def start(self, request: requests.Start) -> None:
        self.book.viewer.require_lead("start a batch")
        if self.job.busy:
            raise PalError("A batch is being made already.")
        self.failure, self.dealer.is_paused = "", request.kind == "audit"
        self.job.start(_make, self.book.project, request.kind, request.size)

    def advance(self) -> None:
        """Go over to a batch that has been made, or to the second half of an audit's sample."""
        batch, stamp = self.book.batch, None
        if self.job.busy:
            stamp = self.job.result()
            self.failure = "" if self.job.busy else self.job.failure
            self.dealer.is_paused &= self.job.busy
        elif batch and batch.sent.draw and not self.book.open_ids():
            halves = ((b.stamp, b.sent.draw) for b in self.book.ledger.open_batches)
            stamp = next((s for s, draw in halves if draw and draw.adds_to == batch.stamp), None)
        if stamp:
            self.book.catch_up()
            self.work_on(stamp)

    def work_on(self, name: str | None) -> None:
        """Go over to a batch or, with None, to the pool. Everyone first finishes their sentence."""
        book = self.book
        batch = None if name is None else _named(book.ledger, name)
        self.dealer.source = BatchSource(book, batch) if batch else PoolSource(book, self.retrainer)
        book.stamp = batch.stamp if batch else None
        for seat in self.dealer.seats.by_tab.values():
            seat.aside.clear()


def _make(project: Project, kind: str, size: int) -> str:
    """Return the new batch's stamp."""
    if kind == "test":
        return run_round(project, evaluation=size).sent.stamp
    if kind == "audit":
        for _ in range(2):  # answers that were under way may overtake the training
            with suppress(Overtaken):
                return _draw(project, size)
        return _draw(project, size)
    contents = snapshot(project)
    if kind == "mistakes":
        findings = likely_mistakes(contents, lambda layer: True)
    else:
        findings = older_than_types(contents) if kind == "types" else older_than_layers(contents)
    return send_for_review(project, findings[:size], "brat").stamp


def _draw(project: Project, size: int) -> str:
    drawn = draw_sample(project, size)
    return next(batch.stamp for batch in (drawn.sent, drawn.review) if batch)


def _named(ledger: Ledger, name: str) -> Batch:
    """Find a batch by name. "" means the oldest open one, or else the page's last finished one."""
    finished = [b for b in reversed(ledger.batches.values()) if b.answers and not b.is_undone]
    named = [b for b in (*ledger.open_batches, *finished) if not name or b.stamp[:15] in name]
    named.sort(key=lambda batch: bool(batch.sent.cover))
    named = [b for b in named if b.stamp in name] or named
    if not named:
        names = ", ".join(batch.name for batch in ledger.open_batches) or "none"
        raise PalError(f"There is no such open batch. The open batches are: {names}.")
    if named[0].purpose == "unknown":
        raise PalError(
            f"{named[0].name} has lost its record, and may be a test set. Restore the record, or "
            "correct the batch in its tool and import it with --purpose."
        )
    if named[0].sent.cover:
        raise PalError(
            f"{named[0].name} holds disagreements for BRAT. Import it, or take it back with pal "
            "undo and settle them on the page with --mode adjudicate."
        )
    return named[0]
