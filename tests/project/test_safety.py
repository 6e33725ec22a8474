"""Crashes, full disks and commands that run at the same time."""

import re
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count

import pytest

from pal.cli import main
from pal.project.folders import locate
from pal.project.store import lock
from pal.project.store.lock import locked
from tests.helpers import everywhere, latest, make_project, snapshot
from tests.project.failures import Killed, failing_at

STEPS = {
    "select": [["select"]],
    "import": [["select"], ["import", "--annotated=tolabel"]],
    "replace": [["select"], ["import", "--annotated=tolabel"], ["import", "--replace"]],
    "undo round": [["select"], ["undo"]],
    "undo import": [["select"], ["import", "--annotated=tolabel"], ["undo"]],
}


def recovered(root):
    """The project as the next command sees it, less the time stamps."""
    with locked(locate(str(root))):
        return {re.sub(r"\d{8}_\d{6}", "", name): data for name, data in snapshot(root).items()}


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "disk full"])
@pytest.mark.parametrize("name", STEPS)
def test_a_failure_at_any_operation_leaves_before_or_after(tmp_path, monkeypatch, name, kill):
    start = make_project(
        tmp_path / "start", settings="model_type = 'NonStructuredLogisticRegression'"
    )
    monkeypatch.chdir(start)
    *preparation, command = STEPS[name]
    assert [main(step) for step in preparation] == [0] * len(preparation)
    if name == "replace":
        latest(start).write_text("")
        command = [*command, f"--annotated=tolabel/{latest(start).name}"]
    before, sentences, outcomes = recovered(start), everywhere(start), []
    for number in count():
        root = shutil.copytree(start, tmp_path / str(number))
        monkeypatch.chdir(root)
        with failing_at(number, kill) as raised, suppress(Killed):
            assert main(command) == bool(raised)
        outcomes.append(recovered(root))
        assert everywhere(root) == sentences
        if not raised:
            break
    after = outcomes[-1]
    assert len(outcomes) > 15
    assert after != before
    assert outcomes == [before] * outcomes.count(before) + [after] * outcomes.count(after)


def test_a_pool_edited_after_a_crash_is_kept(project, pal):
    pool = project / "unlabelled/unlabelled.csv"
    recovered(project)
    for number in count():
        with failing_at(number, kill=True), suppress(Killed):
            main(["select", f"--project={project}"])
        if (project / ".pal/commit.json").exists():
            break
        recovered(project)
    pool.write_text("typed\nby\nhand\n")
    assert "was edited in the meantime" in pal("select", project).out
    assert pool.with_name("unlabelled.csv.edited").read_text() == "typed\nby\nhand\n"


def test_commands_started_together_take_turns(project):
    before = everywhere(project)
    command = [sys.executable, "-m", "pal", "select", f"--project={project}"]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    statuses = [process.wait() for process in processes]
    assert len(list(project.glob("tolabel/*.ann"))) == statuses.count(0) > 0
    assert everywhere(project) == before


def test_a_command_that_cannot_get_its_turn_says_so(project, pal, monkeypatch):
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0.05)
    with locked(locate(str(project))):
        assert "Another pal command" in pal("select", project, fails=True).err


@pytest.mark.parametrize(("content", "message"), [("{", "is damaged"), ('{"format": 99}', "newer")])
def test_a_record_that_cannot_be_read_is_not_passed_over(project, pal, content, message):
    pal("select", project)
    (project / ".pal/history/00001.json").write_text(content)
    assert message in pal("select", project, fails=True).err
