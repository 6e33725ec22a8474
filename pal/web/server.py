"""The page's HTTP side. Everything is served below a secret path, and only to the page itself."""

import ipaddress
import socket
from secrets import compare_digest
from urllib.parse import urlsplit

import flask
import msgspec
from flask.typing import ResponseReturnValue

from pal.errors import PalError
from pal.web.desk import Desk
from pal.web.guidelines import read_guidelines
from pal.web.requests import read_request
from pal.web.views import Changed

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
_REFUSAL = (
    '<!doctype html><html lang="en"><meta charset="utf-8"><title>PAL</title>'
    '<meta name="viewport" content="width=device-width"><main><h1>PAL</h1><p>{}</p></main></html>'
)
LARGEST_REQUEST = 16 << 20  # bytes; saving every sentence of a novel at once takes about two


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


def _refusal(reason: str) -> ResponseReturnValue:
    """In words that a person can read, if it is a person who asked."""
    if "/api/" in flask.request.path:
        return {"error": reason}, 403
    return _REFUSAL.format(reason), 403


def create_app(desk: Desk, token: str, host: str, defaults: dict[str, str]) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        request = flask.request
        origin = request.headers.get("Origin", own := f"http://{request.host}")
        if origin != own or not _is_own_name(urlsplit(own).hostname or "", host):
            return _refusal("This page is served only at the address that PAL printed.")
        if not compare_digest(request.path.split("/")[1].encode(), token.encode()):
            return _refusal(
                "This is not the page's address, or no longer. "
                "Open the one that pal annotate printed when it last started."
            )
        return None

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(PalError)
    def explain(error: PalError) -> ResponseReturnValue:
        return {"error": str(error)}, 409 if isinstance(error, Changed) else 400

    @app.errorhandler(OSError)
    def ask_again(error: OSError) -> ResponseReturnValue:
        return {"error": f"PAL cannot use the project's files: {error.strerror or error}."}, 507

    @app.get(f"/{token}/")
    @app.get(f"/{token}/<name>")
    def static_file(name: str = "index.html") -> ResponseReturnValue:
        return flask.send_from_directory("static", name, mimetype=_FILES.get(name.split(".")[-1]))

    @app.get(f"/{token}/api/project")
    def project() -> ResponseReturnValue:
        settings, name = desk.project.settings, desk.project.root.resolve().name
        return {"name": name, "types": settings.types, "language": settings.language, **defaults}

    @app.get(f"/{token}/api/guidelines")
    def guidelines() -> ResponseReturnValue:
        return read_guidelines(desk.project)

    @app.post(f"/{token}/api/desk")
    def act() -> ResponseReturnValue:
        if not flask.request.is_json:  # which a form on another site cannot claim to be
            raise PalError("The request is not one that the page sends.")
        reply = desk.handle(read_request(flask.request.get_data()))
        return flask.Response(msgspec.json.encode(reply), mimetype="application/json")

    return app
