"""Starting and stopping the annotation page."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from secrets import token_urlsafe

import waitress

from pal.errors import PalError
from pal.project import pending
from pal.project.contents import snapshot
from pal.project.corrections import current_state
from pal.project.folders import Project
from pal.project.locking import locked
from pal.web import supply
from pal.web.desk import Desk
from pal.web.server import create_app
from pal.web.sources import BatchSource, PoolSource


def open_desk(project: Project, batch_name: str | None = None) -> Desk:
    """For the pool, or for a batch. The name "" stands for the oldest open batch."""
    contents = snapshot(project)
    if batch_name is None:
        contents.require_pool()
        retrainer = supply.Retrainer(project, supply.prepare(contents))
        return Desk(project, PoolSource(retrainer), retrainer)
    named = [b for b in contents.open_batches if not batch_name or b.stamp in batch_name]
    if not named:
        names = ", ".join(batch.name for batch in contents.open_batches) or "none"
        raise PalError(f"There is no such open batch. The open batches are: {names}.")
    source = BatchSource(named[0], current_state(project, named[0]))
    return Desk(project, source, supply.Retrainer(project, supply.Supply()))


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
    with pending.serving(project), _listening(host, port) as listener:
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
    with locked(project):
        pass  # taking the lock brings the pool up to date
