import gc
import os
import signal
from copy import deepcopy
from functools import cache
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from pal import cli
from pal.formats.record_cache import RecordCache
from pal.limits import OBJECTS_BETWEEN_COLLECTIONS
from pal.project.folders import locate
from pal.project.store.lock import serving
from pal.web import supply
from tests.helpers import ROOT, make_project
from tests.page import HeldWorker, Tab, trained_desk

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=80,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=15)

# These need a browser, an encoder, Dask, spaCy, datasets or git, or are exhaustive.
_NOT_QUICK = (
    *("web/browser", "learning/encoders", "learning/test_cluster.py", "test_spacy.py"),
    *("formats/test_docbin.py", "formats/test_datasets.py", "project/test_machine.py"),
    "formats/readers/test_docbin_input.py",
    *("project/test_copies.py", "project/test_merges.py", "project/test_together.py"),
    "project/test_versions.py",
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only what make test runs")


def pytest_configure(config):
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)  # as the first command would
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    settings.load_profile("quick" if config.getoption("quick") else "seeded")


def pytest_ignore_collect(collection_path, config):
    heavy = (ROOT / "tests" / name for name in _NOT_QUICK)
    return (config.getoption("quick") and collection_path in heavy) or None


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        form = item.callspec.params.get("form") if hasattr(item, "callspec") else None
        return item.get_closest_marker("slow") or form == "spacy"

    if config.getoption("quick"):
        config.hook.pytest_deselected(items=list(filter(is_slow, items)))
        items[:] = [item for item in items if not is_slow(item)]


@pytest.fixture(scope="session", autouse=True)
def quick_commands(pytestconfig):
    """In make test, commands share one parser, lay out no plot and wait for no disk or lock."""
    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("quick"):
            patch.setattr(cli, "build_parser", cache(cli.build_parser))
            patch.setattr("pal.project.store.lock.HANDOVER_SECONDS", 0.1)
            patch.setattr(os, "fsync", lambda descriptor: None)
            patch.setattr(
                "matplotlib.layout_engine.ConstrainedLayoutEngine.execute", lambda *_: None
            )
        yield


_trained = {}


@pytest.fixture(autouse=True)
def shared_models(pytestconfig, monkeypatch):
    """In make test, projects with the same labels and settings train once between them.

    A module that tests the cache itself overrides this fixture.
    """
    recall = RecordCache.recall

    def recall_shared(self, key, kind, make):
        def shared():
            if key not in _trained:
                _trained[key] = make()
            return deepcopy(_trained[key])

        return recall(self, key, kind, shared if key else make)

    if pytestconfig.getoption("quick"):
        monkeypatch.setattr(RecordCache, "recall", recall_shared)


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
        result = Result(cli.main([command, *where, *map(str, arguments)]), *capsys.readouterr())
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
