"""Starting and stopping the annotation page."""

import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import waitress

from pal.actions.page.book import AnswerBook
from pal.actions.returns import current_state
from pal.errors import PalError
from pal.project.access import snapshot
from pal.project.folders import Project
from pal.project.ledger import Batch, Ledger
from pal.project.store.lock import serving
from pal.web import supply
from pal.web.address import listen
from pal.web.desk import Desk
from pal.web.server import LARGEST_REQUEST, create_app
from pal.web.sources import BatchSource, PoolSource


@dataclass(frozen=True)
class Options:
    mode: str
    annotator: str
    batch_name: str | None
    host: str
    port: int | None
    new_address: bool


def open_desk(project: Project, batch_name: str | None = None) -> Desk:
    """For the pool, or for a batch. It trains nothing itself, so that the page starts at once."""
    book = AnswerBook(project)
    contents = book.contents
    if batch_name is None:
        if not book.ledger.standing and not book.ledger.open_batches:
            contents.require_pool()
        retrainer = supply.Retrainer(project, supply.unsuggested(contents))
        source: PoolSource | BatchSource = PoolSource(retrainer)
    else:
        batch = _named(book.ledger, batch_name)
        book.stamp, retrainer = batch.stamp, supply.Retrainer(project, supply.Supply())
        is_open = book.ledger.remaining(batch)
        source = BatchSource(batch, current_state(contents, batch) if is_open else batch.sentences)
    retrainer.changes = int(bool(contents.labelled.chunks))
    if not book.stamp:
        retrainer.advance()
    return Desk(book, source, retrainer)


def _named(ledger: Ledger, name: str) -> Batch:
    """The name "" stands for the oldest open batch, or else the last that the page has finished."""
    finished = [b for b in reversed(ledger.batches.values()) if b.answers and not b.is_undone]
    named = [b for b in (*ledger.open_batches, *finished) if not name or b.stamp[:15] in name]
    named = [b for b in named if b.stamp in name] or named
    if not named:
        names = ", ".join(batch.name for batch in ledger.open_batches) or "none"
        raise PalError(f"There is no such open batch. The open batches are: {names}.")
    if named[0].purpose == "unknown":
        raise PalError(
            f"{named[0].name} has lost its record, and may be a test set. Restore the record, or "
            "correct the batch in its tool and import it with --purpose."
        )
    return named[0]


def defaults(desk: Desk, options: Options) -> dict[str, str]:
    """What a new tab starts with. A model that is yet to be made is only offered to it."""
    wanted = "correct" if options.mode == "document" else options.mode
    modes = desk.dealer.source.modes()
    is_agreed = wanted in modes or desk.book.stamp or desk.book.contents.labelled.chunks
    return {
        "annotator": options.annotator,
        "screen": "documents" if options.mode == "document" else "annotate",
        "mode": wanted if is_agreed else modes[0],
        "wanted": wanted,
    }


def serve(project: Project, options: Options, announce: Callable[[str], None]) -> None:
    """Runs until it is interrupted, and then takes the answered sentences out of the pool."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    running = (
        f"pal annotate is already running for {project.root}. Several people can use its address."
    )
    with serving(project, running):
        listener, token = listen(project, host := options.host, options.port, options.new_address)
        with listener:
            desk = open_desk(project, options.batch_name)
            try:
                app = create_app(desk, token, host, defaults(desk, options))
                server = waitress.create_server(
                    app, sockets=[listener], max_request_body_size=LARGEST_REQUEST
                )
                name = socket.gethostname() if host in ("0.0.0.0", "::") else host
                name = f"[{name}]" if ":" in name else name
                with suppress(KeyboardInterrupt):
                    announce(f"http://{name}:{listener.getsockname()[1]}/{token}/")
                    server.run()
            finally:
                desk.stop()
    with suppress(PalError):  # the answers are saved, and any later command can do this
        snapshot(project)
