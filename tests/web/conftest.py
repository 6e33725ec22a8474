from concurrent.futures import Executor, Future

import pytest

from pal.project.folders import locate
from pal.project.store.lock import serving
from pal.web import supply
from pal.web.desk import Request
from pal.web.serving import open_desk


class HeldWorker(Executor):
    """Runs its job only when a test says so."""

    def __init__(self):
        self.jobs = []

    def submit(self, function, *arguments):
        self.jobs.append((future := Future(), function, arguments))
        return future

    def finish(self):
        future, function, arguments = self.jobs.pop(0)
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)


class Tab:
    """A browser tab, as the desk sees it."""

    def __init__(self, desk, name="tab", mode="choose", annotator="A"):
        self.desk, self.identity = desk, {"tab": name, "annotator": annotator, "mode": mode}
        self.task = None
        self.send("look")

    def send(self, action, **details):
        details.setdefault("ticket", self.task["ticket"] if self.task else "")
        self.view = self.desk.handle(Request(**self.identity, action=action, **details))
        self.task = self.view["task"]
        return self.view

    @property
    def tokens(self):
        return tuple(self.task["tokens"])


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setattr(supply, "worker_process", lambda held=HeldWorker(): held)  # noqa: B008
    return supply.worker_process()


@pytest.fixture
def open_tab(worker):
    """Opens a tab on a desk, or on a new desk for a project's folder."""
    return lambda where, batch=None, **options: Tab(
        where if hasattr(where, "handle") else open_desk(locate(str(where)), batch), **options
    )


@pytest.fixture
def served(project):
    with serving(locate(str(project)), "It is served already."):
        yield project
