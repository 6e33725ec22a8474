"""Starting and stopping the annotation page."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from secrets import token_urlsafe

import waitress

from pal.actions.answer import AnswerBook
from pal.actions.returns import current_state
from pal.errors import PalError
from pal.project.access import snapshot
from pal.project.folders import Project
from pal.project.store.lock import serving
from pal.web import supply
from pal.web.desk import Desk
from pal.web.server import create_app
from pal.web.sources import BatchSource, PoolSource


def open_desk(project: Project, batch_name: str | None = None) -> Desk:
    """For the pool, or for a batch. The name "" stands for the oldest open batch."""
    book = AnswerBook(project)
    contents, batches = book.contents, book.ledger.open_batches
    if batch_name is None:
        contents.require_pool()
        retrainer = supply.Retrainer(project, supply.prepare(contents))
        return Desk(book, PoolSource(retrainer), retrainer)
    named = [b for b in batches if not batch_name or b.stamp[:15] in batch_name]
    named = [b for b in named if b.stamp in batch_name] or named
    if not named:
        names = ", ".join(batch.name for batch in batches) or "none"
        raise PalError(f"There is no such open batch. The open batches are: {names}.")
    if named[0].purpose == "unknown":
        raise PalError(
            f"{named[0].name} has lost its record, and may be a test set. Restore the record, or "
            "correct the batch in its tool and import it with --purpose."
        )
    book.stamp = named[0].stamp
    source = BatchSource(named[0], current_state(contents, named[0]))
    return Desk(book, source, supply.Retrainer(project, supply.Supply()))


@contextmanager
def _listening(host: str, port: int) -> Iterator[socket.socket]:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise PalError(
            f"Cannot listen on {host}, port {port}: {error}. Try another --port."
        ) from None
    with listener:
        yield listener


def serve(
    project: Project,
    host: str,
    port: int,
    batch_name: str | None,
    defaults: dict[str, str],
    announce: Callable[[str], None],
) -> None:
    """Runs until it is interrupted, and then takes the answered sentences out of the pool."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    running = (
        f"pal annotate is already running for {project.root}. Several people can use its address."
    )
    with serving(project, running), _listening(host, port) as listener:
        desk, token = open_desk(project, batch_name), token_urlsafe(24)
        try:
            app = create_app(desk, token, host, defaults)
            server = waitress.create_server(app, sockets=[listener], max_request_body_size=1 << 20)
            name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(host, host)
            name = f"[{name}]" if ":" in name else name
            with suppress(KeyboardInterrupt):
                announce(f"http://{name}:{listener.getsockname()[1]}/{token}/")
                server.run()
        finally:
            desk.retrainer.stop()
    with suppress(PalError):  # the answers are saved, and any later command can do this
        snapshot(project)
