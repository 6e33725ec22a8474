"""A real server, and tabs that talk to it as the page does."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import takewhile
from secrets import token_hex
from urllib.parse import urlsplit

_AGAIN = 1.0  # seconds after which the page sends a request again
_TRIES = 120


@contextmanager
def serving(folder: object, *flags: str) -> Iterator[tuple[subprocess.Popen, list[str]]]:
    """The process, with its address and then each link."""
    command = [sys.executable, "-m", "pal", "annotate", f"--project={folder}", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = takewhile(lambda line: "Ctrl+C" not in line, server.stdout)
            yield server, [line.strip() for line in lines if "http://" in line]
        finally:
            server.terminate()


class Tab:
    def __init__(self, address: str, mode: str = "choose") -> None:
        self.address, self.mode = urlsplit(address), mode
        self.connection = HTTPConnection(self.address.netloc)
        self.task = None
        self.connection.request("GET", f"{self.address.path}api/project")
        self.layers = json.load(self.connection.getresponse())["layers"]

    def post(self, body: str) -> dict:
        headers = {"Content-Type": "application/json"}
        for self.tries in range(1, _TRIES):
            try:
                self.connection.request("POST", f"{self.address.path}api/desk", body, headers)
                return json.load(self.connection.getresponse())
            except (OSError, HTTPException):
                self.connection.close()
                time.sleep(_AGAIN)
        raise RuntimeError("The server is not answering.")

    def send(self, action: str = "look", **fields: object) -> dict:
        held = self.task and {key: self.task[key] for key in ("ticket", "sentence", "mode")}
        identity = {"tab": "t", "annotator": "benchmark", "mode": self.mode, "held": held}
        self.step = token_hex(8)
        self.view = self.post(
            json.dumps({"action": action, "step": self.step, **identity, **fields})
        )
        if "error" in self.view:
            raise RuntimeError(self.view["error"])
        self.task = self.view.get("task", self.task)
        return self.view

    @property
    def line(self) -> dict:
        return next(line for line in self.task["lines"] if line["id"] == self.task["sentence"])

    def answer(self, marks: Sequence | None = None) -> float:
        """By default with the first tagging, or the one shown. Returns the milliseconds."""
        task, start = self.task, time.perf_counter()
        shown = [[list(mark) for mark in alternative] for alternative in task["alternatives"]]
        marks = [
            list(mark)
            for mark in ([*shown, task["suggested"] or []][0] if marks is None else marks)
        ]
        passage = {"lines": [[self.line["id"], self.line["version"]]], "marks": marks}
        passage["layers"] = self.layers
        self.send("answer", passage=passage, pick=shown.index(marks) if marks in shown else None)
        return 1000 * (time.perf_counter() - start)
