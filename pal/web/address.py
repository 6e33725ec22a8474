"""The page's port, secret and personal links. They are kept in .pal, which git ignores."""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from secrets import compare_digest, token_urlsafe
from typing import Annotated

import msgspec
from msgspec.structs import replace

from pal.errors import PalError, listed
from pal.project.annotators import as_known
from pal.project.folders import Project
from pal.workflow.page.people import Person

_Secret = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_-]{32}$")]


def _secret() -> str:
    return token_urlsafe(24)


class Link(msgspec.Struct, frozen=True):
    person: Person
    secret: _Secret


class Address(msgspec.Struct, frozen=True):
    port: int
    secret: _Secret
    # A moved folder keeps its number, and one on a network drive its path. A copy keeps neither,
    # and must not answer the original's tabs.
    path: str
    number: int
    base: str = ""  # what stands before a secret
    links: tuple[Link, ...] = ()
    public: str = ""  # the base, if a proxy or a tunnel shows the page there

    def url(self, link: Link | None = None) -> str:
        return f"{self.base}/{(link or self).secret}/"

    def holder(self, secret: str) -> Person | None:
        mine = (
            link for link in self.links if compare_digest(link.secret.encode(), secret.encode())
        )
        return next((link.person for link in mine), None)


@dataclass(frozen=True)
class LinkChanges:
    annotators: Sequence[str] = ()
    adjudicators: Sequence[str] = ()
    revoked: Sequence[str] = ()

    @property
    def adds(self) -> bool:
        return bool(self.annotators or self.adjudicators)

    def made_to(self, links: Sequence[Link]) -> tuple[Link, ...]:
        """Return the links after these changes. Whoever has one keeps it, unless it is revoked."""
        names = list(dict.fromkeys(link.person.name for link in links))
        gone = {as_known(name, names) for name in self.revoked}
        if unknown := sorted(gone.difference(names)):
            holders = listed(names) or "nobody"
            raise PalError(f"There is no link for {listed(unknown)}. Links are held by {holders}.")
        by_person = {link.person: link for link in links if link.person.name not in gone}
        for wanted, is_confined in ((self.annotators, True), (self.adjudicators, False)):
            for name in wanted:
                names.append(name := as_known(name, names))
                person = Person(name, is_confined)
                by_person.setdefault(person, Link(person, _secret()))
        return tuple(by_person.values())


def read_address(project: Project) -> Address | None:
    folder = project.state_dir.resolve()
    with suppress(OSError, ValueError):
        kept = msgspec.json.decode((folder / "address.json").read_bytes(), type=Address)
        if kept.path == str(folder) or kept.number == folder.stat().st_ino:
            return kept
    return None


def write_address(project: Project, address: Address) -> None:
    """Store the address. The caller must hold the project's lock."""
    (new := project.state_dir / "address.new").unlink(missing_ok=True)
    with open(new, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(msgspec.json.encode(address))
    new.replace(project.state_dir / "address.json")


def listen(
    project: Project, host: str, port: int | None, renew: bool
) -> tuple[socket.socket, Address]:
    """Open a socket, and return it with the address: the last run's, unless told otherwise."""
    old = read_address(project)
    links, is_kept = old.links if old else (), bool(old and (old.links or not renew))
    try:
        listener = _listener(host, old.port if old and is_kept and port is None else port or 0)
    except PalError:
        if not old or not is_kept or port is not None:
            raise
        # Open tabs may have sent their secrets to whatever has taken the port.
        listener, renew = _listener(host, 0), True
        links = tuple(replace(link, secret=_secret()) for link in links)
        new = "a new address, and everyone a new link" if links else "a new address"
        project.notes.append(f"Port {old.port} is taken, so the page has {new}.")
    folder, secret = project.state_dir.resolve(), old.secret if old and not renew else _secret()
    place = str(folder), folder.stat().st_ino
    return listener, Address(listener.getsockname()[1], secret, *place, links=links)


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise PalError(
            f"Cannot listen on {host}, port {port}: {error}. Try another --port."
        ) from None
