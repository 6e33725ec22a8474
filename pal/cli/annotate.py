"""Annotate in the browser, while the model retrains in the background.

By default the page shows the model's two best taggings of a sentence, and you pick one or neither.
"""

import getpass
import signal
from argparse import ArgumentParser, Namespace

from pal.cli.common import open_project
from pal.cli.output import say, say_notes

EXAMPLE = "pal annotate --mode correct"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--mode",
        choices=["choose", "correct", "plain", "document"],
        default="choose",
        help="between two taggings (the default), from the best one, with no suggestions, "
        "or by whole documents",
    )
    add(
        "--batch",
        nargs="?",
        const="",
        metavar="NAME",
        help="work through an open batch instead of the pool (default: the oldest)",
    )
    add("--annotator", metavar="NAME", help="for the log (default: your login name)")
    add("--port", type=int, help="default: the same as last time, or else any free port")
    add("--new-address", action="store_true", help="make a new secret address, and end the old one")
    add("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine can reach")


def run(options: Namespace) -> None:
    from pal.web.server import is_loopback
    from pal.web.serving import Options, serve

    project = open_project(options)
    if not is_loopback(options.host):
        project.notes.append("Other machines can reach this address, and nothing is encrypted.")

    def announce(address: str) -> None:
        say(f"Open this address, and keep it to those who may read the text:\n  {address}")
        say_notes(project.notes)
        say("Each answer is saved at once. Press Ctrl+C to stop.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    annotator = options.annotator or _login_name()
    place = options.host, options.port, options.new_address
    serve(project, Options(options.mode, annotator, options.batch, *place), announce)
    say("Stopped. All answers are saved.")


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run as a user with no name
        return "annotator"
