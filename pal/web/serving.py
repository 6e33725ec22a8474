"""Starting and stopping the annotation page."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import waitress
from msgspec.structs import replace

from pal.errors import PalError
from pal.project.access import snapshot
from pal.project.apart import Share
from pal.project.folders import Project
from pal.project.store.lock import locked, serving
from pal.web import supply
from pal.web.address import Address, LinkChanges, listen, read_address, write_address
from pal.web.desk import Desk
from pal.web.gate import Gate, public_url
from pal.web.server import LARGEST_REQUEST, create_app
from pal.web.views import View
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.people import Person

_CONNECTIONS = 500  # a browser keeps up to six open


@dataclass(frozen=True)
class Options:
    mode: str
    annotator: str
    batch_name: str | None
    gate: Gate  # with no public address, the last run's is kept unless the address is to be new
    port: int | None
    new_address: bool
    links: LinkChanges


def open_desk(project: Project, batch_name: str | None = None, annotator: str = "") -> Desk:
    """Open a desk for the pool or a batch. Nothing is trained here, so the page starts at once."""
    share = Share.of(project.settings, annotator) if annotator else Share()
    book = AnswerBook(project, share)
    contents, stock = book.contents, supply.Supply()
    if batch_name is None:
        if not book.ledger.standing and not book.ledger.open_batches:
            contents.require_pool()
        stock = supply.last_supply(contents, share) or supply.unsuggested(contents, share)
    retrainer = supply.Retrainer(project, stock, share)
    desk = Desk(book, retrainer, batch_name)
    retrainer.changes = int(bool(contents.labelled.chunks or book.stamp))
    if not book.stamp:
        retrainer.advance()
    return desk


def defaults(desk: Desk, options: Options, link: Person | None) -> View:
    """Return what a new tab starts with, and the mode `wanted`, which may await a model."""
    mode = options.mode
    if link and not link.is_confined:
        mode = "adjudicate"
    elif link and mode == "adjudicate":
        mode = "choose"
    wanted, modes = "correct" if mode == "document" else mode, desk.dealer.source.modes()
    is_agreed = wanted in (*modes, "adjudicate", "quick") or desk.book.stamp
    return {
        "annotator": link.name if link else options.annotator,
        "is_link": bool(link),
        "is_confined": bool(link and link.is_confined),
        "screen": "documents" if mode == "document" else "annotate",
        "mode": wanted if is_agreed or desk.book.contents.labelled.chunks else modes[0],
        "wanted": wanted,
    }


def change_links(project: Project, changes: LinkChanges) -> Address:
    """Add and revoke personal links. A running server follows at once."""
    with locked(project):
        if not (address := read_address(project)):
            raise PalError("The project has no links, since pal annotate has not run here.")
        write_address(project, address := replace(address, links=changes.made_to(address.links)))
    return address


def serve(project: Project, options: Options, announce: Callable[[Address], None]) -> None:
    """Serve the page until interrupted, and then take the answered sentences out of the pool."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    running = (
        f"pal annotate is already running for {project.root}. Several people can use its address, "
        "and --link NAME gives one a link of their own."
    )
    with serving(project, running):
        gate = options.gate
        with locked(project):
            old = read_address(project)
            if old and old.public and not (gate.public or options.new_address):
                gate = Gate(gate.host, public_url(old.public))
            listener, address = listen(project, gate.host, options.port, options.new_address)
            links = options.links.made_to(address.links)
            public = gate.public.geturl() if gate.public else ""
            address = replace(address, base=gate.base(address.port), links=links, public=public)
            write_address(project, address)
        with listener:
            desk = open_desk(project, options.batch_name, options.annotator)
            try:
                server = waitress.create_server(
                    create_app(desk, address.secret, gate, partial(defaults, desk, options)),
                    sockets=[listener],
                    max_request_body_size=LARGEST_REQUEST,
                    connection_limit=_CONNECTIONS,
                    url_prefix=gate.public.path if gate.public else "",  # if a proxy leaves it on
                )
                with suppress(KeyboardInterrupt):
                    announce(address)
                    server.run()
            finally:
                desk.stop()
    with suppress(PalError):  # the answers are saved, and any later command can do this
        snapshot(project)
