"""The page's HTTP side. Everything is served below a secret path, and only to the page itself."""

import ipaddress
import math
import socket
from secrets import compare_digest
from typing import Any
from urllib.parse import urlsplit

import flask
from flask.typing import ResponseReturnValue

from pal.errors import PalError
from pal.web.desk import Desk, Request

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_FILES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_ACTIONS = ("look", "switch", "answer", "skip", "undo", "back", "forward", "resume")


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _address(name)) and address.is_loopback)


def _is_own_name(name: str, host: str) -> bool:
    """Any other name could be a web site's, pointed at this machine to read from it."""
    if is_loopback(name) or is_loopback(host):
        return is_loopback(name)
    return bool(_address(name)) or name in (host.lower(), socket.gethostname().lower())


def create_app(desk: Desk, token: str, host: str, defaults: dict[str, str]) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 1 << 20

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        request = flask.request
        origin = request.headers.get("Origin", own := f"http://{request.host}")
        if origin != own or not _is_own_name(urlsplit(own).hostname or "", host):
            return {"error": "This page is served only at the address that PAL printed."}, 403
        if not compare_digest(request.path.split("/")[1].encode(), token.encode()):
            return {
                "error": "Open the address that pal annotate printed when it last started."
            }, 403
        return None

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get(f"/{token}/")
    @app.get(f"/{token}/<name>")
    def static_file(name: str = "index.html") -> ResponseReturnValue:
        return flask.send_from_directory("static", name, mimetype=_FILES.get(name.split(".")[-1]))

    @app.get(f"/{token}/api/project")
    def project() -> ResponseReturnValue:
        name = desk.project.root.resolve().name
        return {"name": name, "types": desk.project.settings.types, **defaults}

    @app.post(f"/{token}/api/desk")
    def act() -> ResponseReturnValue:
        try:
            return desk.handle(_read_request(flask.request.get_json()))
        except PalError as error:
            return {"error": str(error)}, 400
        except OSError as error:
            return {"error": f"Not saved: {error.strerror or error}. Try again."}, 507

    return app


def _read_request(body: Any) -> Request:
    try:
        request = Request(**body)
        texts = (request.tab, request.annotator, request.mode, request.ticket)
        if (
            all(isinstance(text, str) and len(text) <= 100 and text.isprintable() for text in texts)
            and request.action in _ACTIONS
            and 0 <= request.seconds < math.inf
        ):
            return request
    except TypeError:
        pass
    raise PalError("The request is not one that the page sends.")
