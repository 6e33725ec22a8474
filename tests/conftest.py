from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from pal.cli import main
from pal.project.folders import locate
from pal.project.store.lock import serving
from pal.web import supply
from tests.helpers import make_project
from tests.page import HeldWorker, Tab, trained_desk

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=80,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project")


@pytest.fixture
def pal(capsys):
    """Run a command in this process. It must succeed, unless `fails` says otherwise."""

    def run(command, root, *arguments, fails=False):
        where = [f"--project={root}"] if root else []
        result = Result(main([command, *where, *map(str, arguments)]), *capsys.readouterr())
        assert (result.status != 0) == fails, result
        return result

    return run


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setattr(supply, "worker_process", lambda held=HeldWorker(): held)  # noqa: B008
    return supply.worker_process()


@pytest.fixture
def open_tab(worker):
    """Opens a tab on a desk, or on a new desk for a project's folder."""
    return lambda where, batch=None, **options: Tab(
        where if hasattr(where, "handle") else trained_desk(where, worker, batch), **options
    )


@pytest.fixture
def served(project):
    with serving(locate(str(project)), "It is served already."):
        yield project
