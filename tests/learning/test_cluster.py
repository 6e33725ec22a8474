"""A real Dask cluster on this machine, with two worker processes."""

import os
import shutil
import signal
import socket

import distributed
import pytest

from pal.learning import cluster
from tests.helpers import clinic, latest, make_project


@pytest.fixture(scope="module")
def workers():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local:
        yield local


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("command", ["select", "tag"])
def test_a_worker_killed_midway_changes_nothing(tmp_path, pal, workers, monkeypatch, command):
    pool = [sentence.tokens for sentence in clinic(400)[25:]]
    alone = make_project(
        tmp_path / "alone", pool=pool, settings="selection_strategy = 'cost_aware'"
    )
    shared = shutil.copytree(alone, tmp_path / "shared")
    pal(command, alone)
    killed, parts = [], cluster._parts

    def parts_with_a_killing(*arguments):
        for number, part in enumerate(parts(*arguments)):
            if number == 8:
                killed.append(workers.workers[0].pid)
                os.kill(killed[0], signal.SIGKILL)
            yield part

    workers.wait_for_workers(2, timeout=60)
    monkeypatch.setattr(cluster, "_parts", parts_with_a_killing)
    pal(command, shared, "--scheduler", workers.scheduler_address)
    assert killed
    results = [
        (root / "export/tagged.jsonl").read_text()
        if command == "tag"
        else latest(root, ".txt").read_text()
        for root in (alone, shared)
    ]
    assert results[0] == results[1]


def test_an_address_with_no_scheduler_gives_a_message(project, pal, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "no Dask scheduler" in pal("select", project, "--scheduler", address, fails=True).err
