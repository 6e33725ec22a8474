"""The page's HTTP side. Everything is served below a secret path, and only to the page itself."""

from collections.abc import Callable
from secrets import compare_digest

import flask
import msgspec
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from pal.errors import PalError
from pal.web.address import read_address
from pal.web.desk import Desk
from pal.web.gate import Gate
from pal.web.guidelines import read_guidelines
from pal.web.requests import read_request
from pal.web.views import Changed, View
from pal.web.wording import without_commands
from pal.workflow.page.people import Person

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


def _refusal(reason: str) -> ResponseReturnValue:
    """Return a refusal: as a page if a person has asked, and else as JSON."""
    if "/api/" in flask.request.path:
        return {"error": reason}, 403
    return _REFUSAL.format(reason), 403


def offered(desk: Desk) -> View:
    """Return all that the page lets an annotator say of a mention."""
    schema = desk.book.lines.schema
    menus = msgspec.to_builtins(replace(schema, vocabularies=()))  # which would name files
    return {
        "types": desk.project.settings.types,
        "schema": menus | {"coded": schema.coded_types},
        "layers": schema.layers,
    }


def create_app(
    desk: Desk, token: str, gate: Gate, defaults: Callable[[Person | None], View]
) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        request = flask.request
        if not gate.admits(request.host, request.headers.get("Origin")):
            return _refusal("This page is served only at the address that PAL printed.")
        secret, flask.g.person = request.path.split("/")[1], None
        if not compare_digest(secret.encode(), token.encode()):
            address = read_address(desk.project)  # afresh, so that a revoked link ends at once
            flask.g.person = address and address.holder(secret)
            if not flask.g.person:
                return _refusal(
                    "This is not the page's address, or no longer. "
                    "Open the one that PAL printed when it started, or ask for a new link."
                )
        # Relative, since only the browser knows the whole address behind a proxy.
        return flask.redirect(f"{secret}/") if request.path == f"/{secret}" else None

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(PalError)
    def explain(error: PalError) -> ResponseReturnValue:
        message = without_commands(str(error)) if flask.g.person else str(error)
        return {"error": message}, 409 if isinstance(error, Changed) else 400

    @app.errorhandler(OSError)
    def ask_again(error: OSError) -> ResponseReturnValue:
        return {"error": f"PAL cannot use the project's files: {error.strerror or error}."}, 507

    @app.get("/<_secret>/")
    @app.get("/<_secret>/<name>")
    def static_file(_secret: str, name: str = "index.html") -> ResponseReturnValue:
        return flask.send_from_directory("static", name, mimetype=_FILES.get(name.split(".")[-1]))

    @app.get("/<_secret>/api/project")
    def project(_secret: str) -> ResponseReturnValue:
        name, language = desk.project.root.resolve().name, desk.project.settings.language
        return {"name": name, "language": language} | offered(desk) | defaults(flask.g.person)

    @app.get("/<_secret>/api/guidelines")
    def guidelines(_secret: str) -> ResponseReturnValue:
        return read_guidelines(desk.project)

    @app.post("/<_secret>/api/desk")
    def act(_secret: str) -> ResponseReturnValue:
        if not flask.request.is_json:  # which a form on another site cannot claim to be
            raise PalError("The request is not one that the page sends.")
        reply = desk.handle(read_request(flask.request.get_data()), flask.g.person)
        return flask.Response(msgspec.json.encode(reply), mimetype="application/json")

    return app
