"""Crashes, full disks and commands that run at the same time."""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count, groupby
from pathlib import Path

import pytest

from pal.cli import main
from pal.errors import PalError
from pal.learning.models.training import Trainer
from pal.project.folders import locate
from pal.project.store import lock
from pal.project.store.lock import locked
from pal.project.store.transaction import recover
from tests.helpers import ROOT, add_settings, annotate_notes, everywhere, latest, read, write_notes
from tests.project.clone import Clone
from tests.project.failures import Killed, before_each_operation, failing_at
from tests.project.stand_ins import repeatable, stock_model
from tests.study import notes

IMPORT = "import --annotated={latest}"
REVIEW = ["add_type", "status", "check --new-types --batch --limit=2", "unmark", IMPORT]
STEPS = {
    "add": ["add ../more"],
    "add test set": ["add --test ../test"],
    "select": ["select"],
    "select test set": ["select --evaluation=2"],
    "import": ["select", IMPORT],
    "replace": ["select", IMPORT, "unmark", f"{IMPORT} --replace"],
    "review": REVIEW[:2],
    "import review": REVIEW,
    "types": ["select", "types --rename drug medicine"],
}
STEPS |= {f"undo {name}": [*steps, "undo"] for name, steps in STEPS.items()}
STEPS |= {
    "init": ["start_afresh", "init --types=drug,disorder --text ../raw ../gold"],
    "remove": ["select", IMPORT, "select", "remove note0 note1 note4 --yes"],
    "hand edit": ["edit_by_hand", "status"],
    "merge": ["merge", "status"],
    "migration": ["go_back_to_format_1", "status"],
}


class Scene(Clone):
    """A small project, and the steps that are no commands."""

    def __init__(self, folder):
        super().__init__(folder / "project")
        texts = list(notes(8, size=3).items())
        write_notes(folder / "raw", dict(texts[:4]))
        annotate_notes(folder / "gold", dict(texts[4:6]))
        write_notes(folder / "more", dict(texts[6:7]))
        annotate_notes(folder / "test", dict(texts[7:]))
        self.pal("init", "--types=drug,disorder", "--text", folder / "raw", folder / "gold")
        add_settings(self.root, "nr_of_samples = 3\nuse_pool_vectors = False")

    def command(self, step):
        if "{latest}" in step:
            step = step.format(latest=latest(self.root).relative_to(self.root))
        return step.split()

    def take(self, step):
        if step.isidentifier() and hasattr(self, step):
            getattr(self, step)()
        else:
            self.pal(*self.command(step))

    def start_afresh(self):
        for path in self.root.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def go_back_to_format_1(self):
        self.start_afresh()
        shutil.copytree(ROOT / "tests/stored/format-1/study", self.root, dirs_exist_ok=True)

    def add_type(self):
        add_settings(self.root, 'minority_classes += ["B-dose", "I-dose"]')

    def unmark(self):
        assert latest(self.root).read_text()
        latest(self.root).write_text("")

    def edit_by_hand(self):
        ((path, (_, relabelled, *rest)),) = self.labelled_files(is_test=False).items()
        self.write_labelled(path, [relabelled.with_spans(()), *rest])
        self.write_pool(self.pool()[1:])

    def merge(self):
        self.git("init")
        self.commit()
        self.git("clone", ".", "../other")
        other = Clone(self.root.parent / "other")
        other.pal("select", "--evaluation=2")
        other.commit()
        self.pal("select")
        self.commit()
        self.git("pull", "--no-rebase", other.root, check=False)
        shutil.rmtree(self.root / ".git")

    def state(self):
        return {path.relative_to(self.root): data for path, data in self.files().items()}

    def recovered(self):
        """Every file as the next command finds it, the ledger's too, less locks and caches."""
        recover(self.root / ".pal")
        state = self.state().items()
        lasting = ((p, data) for p, data in state if p.parts[0] != ".pal" or len(p.parts) > 2)
        return {p: data for p, data in lasting if p.parts[:2] != (".pal", "cache")}

    def restore(self, state):
        shutil.rmtree(self.root / "undone", ignore_errors=True)  # its folders' names count
        present = self.state()
        for path in present.keys() - state.keys():
            (self.root / path).unlink()
        for path, data in state.items() - present.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(data)


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.slow
def test_a_kill_or_a_full_disk_leaves_before_or_after(tmp_path, monkeypatch, name):
    """A kill is tried at every operation. A full disk takes a run each, so only at some."""
    monkeypatch.setattr(Trainer, "train", lambda trainer, labelled: stock_model(trainer.types))
    with repeatable():
        scene = Scene(tmp_path)
        monkeypatch.chdir(scene.root)
        for step in STEPS[name][:-1]:
            scene.take(step)
    command, before, start = scene.command(STEPS[name][-1]), scene.recovered(), scene.state()
    moments = []  # the files as a kill would leave them
    with repeatable(seed=1), before_each_operation(lambda: moments.append(scene.state())):
        scene.pal(*command)
    after, outcomes = scene.recovered(), []
    assert len(moments) > 10
    assert after != before

    def outcome():
        found = scene.recovered()
        assert found in (before, after)
        if name == "remove" and found == after:
            assert not [path for path in scene.state() if path.parts[:2] == (".pal", "cache")]
        return found == after

    for state, _ in groupby(moments):
        scene.restore(state)
        outcomes.append(outcome())
    assert outcomes == sorted(outcomes)
    for number in range(0, len(moments), 1 if name == "import" else len(moments) // 8):
        scene.restore(start)
        with repeatable(seed=1), failing_at(number, kill=False):
            status, said = scene.run(*command)
        assert outcome() or (status and "No space left" in said)


@pytest.mark.slow
def test_an_init_that_was_killed_can_be_run_again(tmp_path, pal):
    texts = write_notes(tmp_path / "texts", notes(2))
    for number in count():
        clone, command = Clone(tmp_path / str(number)), ["init", "--types=drug", "--text", texts]
        with failing_at(number, kill=True) as raised, suppress(Killed):
            clone.run(*command)
        clone.pal(*command, unless=["is a project already"])
        clone.pal("status")
        assert len(clone.pool()) == 8
        if not raised:
            break


@pytest.mark.slow
def test_a_pool_edited_after_a_crash_is_kept(project, pal):
    pool = project / "unlabelled/unlabelled.csv"
    add_settings(project, "use_pool_vectors = False")
    pal("status", project)
    for number in count():
        with failing_at(number, kill=True), suppress(Killed):
            main(["select", f"--project={project}"])
        if (project / ".pal/commit.json").exists():
            break
    pool.write_text("typed\nby\nhand\n")
    assert "was edited in the meantime" in pal("select", project).out
    assert pool.with_name("unlabelled.csv.edited").read_text() == "typed\nby\nhand\n"


@pytest.mark.slow
def test_commands_started_together_take_turns(project):
    add_settings(project, "nr_of_samples = 5\nuse_pool_vectors = False")
    before = everywhere(project)
    command = [sys.executable, "-m", "pal", "select", f"--project={project}"]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    batches = [{line.tokens for line in read(path)} for path in project.glob("tolabel/*.csv")]
    assert (list(map(len, batches)), len(set.union(*batches))) == ([5, 5, 5], 15)
    assert everywhere(project) == before


def test_a_command_that_cannot_get_its_turn_says_so(project, pal, monkeypatch):
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0.05)
    with locked(locate(str(project))):
        assert "Another pal command" in pal("select", project, fails=True).err


@pytest.mark.parametrize(("content", "message"), [("{", "is damaged"), ('{"format": 99}', "newer")])
def test_a_record_that_cannot_be_read_is_not_passed_over(project, pal, content, message):
    pal("select", project)
    max(project.glob("ledger/*.json")).write_text(content)
    assert message in pal("select", project, fails=True).err


def kill_after_commit(clone, *command):
    for number in count():
        with failing_at(number, kill=True), suppress(Killed):
            clone.run(*command)
        if (clone.root / ".pal/commit.json").exists():
            return


@pytest.mark.parametrize("steps", [[], ["undo"]])
def test_the_command_after_a_killed_change_of_types_has_the_new_settings(tmp_path, steps):
    scene, rename = Scene(tmp_path), ["types", "--rename", "drug", "medicine"]
    if steps:
        scene.pal(*rename)
    kill_after_commit(scene, *(steps or rename))
    status, said = scene.run("tag", "--format=conll", "--output", output := tmp_path / "out.conll")
    assert (status, "Finished the work" in said, "ignored" in said) == (0, True, False)
    tagged = {span.type for sentence in read(output) for span in sentence.spans}
    assert tagged == {"drug" if steps else "medicine", "disorder"}


def test_any_command_finishes_an_init_that_was_killed(tmp_path):
    clone, texts = Clone(tmp_path / "new"), write_notes(tmp_path / "texts", notes(2))
    kill_after_commit(clone, "init", "--types=drug", "--text", texts)
    clone.pal("status")
    assert len(clone.pool()) == 8


def test_settings_that_change_before_a_command_gets_its_turn_are_not_used(project, pal):
    waiting = lock.open_project(str(project), Path())
    pal("types", project, "--rename", "drug", "medicine")
    with pytest.raises(PalError, match="Run it again"), locked(waiting):
        pass


@pytest.mark.parametrize("code", [errno.EINVAL, errno.ENOTSUP, errno.EACCES, errno.EBADF])
def test_a_drive_that_refuses_fsync_and_chmod_works(tmp_path, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", refuse)
    monkeypatch.setattr(shutil, "copymode", refuse)
    scene = Scene(tmp_path)
    scene.pal("add", tmp_path / "more")
    assert len(scene.pool()) == 15
