"""The page's port and secret. They are kept between runs in .pal, which git ignores."""

import os
import socket
from contextlib import suppress
from secrets import token_urlsafe
from typing import Annotated

import msgspec

from pal.errors import PalError
from pal.project.folders import Project


class _Address(msgspec.Struct):
    port: int
    secret: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_-]{32}$")]
    # A moved folder keeps its number, and one on a network drive its path. A copy keeps neither,
    # and must not answer the original's tabs.
    path: str
    number: int


def listen(project: Project, host: str, port: int | None, renew: bool) -> tuple[socket.socket, str]:
    """A listening socket and the secret: those of the last run, unless told otherwise."""
    folder = project.state_dir.resolve()
    path, number = str(folder), folder.stat().st_ino
    old = None
    with suppress(OSError, ValueError):
        old = msgspec.json.decode((folder / "address.json").read_bytes(), type=_Address)
    if renew or (old and old.path != path and old.number != number):
        old = None
    try:
        listener = _listener(host, old.port if old and port is None else port or 0)
    except PalError:
        if not old or port is not None:
            raise
        # Open tabs may have sent the secret to whatever has taken the port, so it changes too.
        listener = _listener(host, 0)
        project.notes.append(f"Port {old.port} is taken, so the page has a new address.")
        old = None
    secret = old.secret if old else token_urlsafe(24)
    (new := folder / "address.new").unlink(missing_ok=True)
    with open(new, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(msgspec.json.encode(_Address(listener.getsockname()[1], secret, path, number)))
    new.replace(folder / "address.json")
    return listener, secret


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise PalError(
            f"Cannot listen on {host}, port {port}: {error}. Try another --port."
        ) from None
