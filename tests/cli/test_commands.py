import os
import shutil
import subprocess
import sys

import pytest

from pal.cli import COMMANDS, main
from pal.cli.output import say
from tests.helpers import ROOT, latest, read


def test_the_two_scripts_run_the_example_project_with_the_original_flags(tmp_path):
    root = shutil.copytree(ROOT / "data/example_project", tmp_path / "data/example_project")
    flags = ["--project=data.example_project", f"--data_directory={tmp_path}"]
    subprocess.run([sys.executable, ROOT / "active_learning_preannotation.py", *flags], check=True)
    flags.append(f"--annotated={latest(root).with_suffix('')}")
    subprocess.run([sys.executable, ROOT / "transform_from_brat_format.py", *flags], check=True)
    batch = read(root / "labelled" / f"{latest(root).stem}.csv")
    assert len(batch) == 10
    assert any(sentence.spans for sentence in batch)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(capsys, command):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"example:\n  pal {command}" in capsys.readouterr().out


def test_the_project_is_the_current_folder_by_default(project, pal, monkeypatch):
    monkeypatch.chdir(project)
    assert "  pal import --annotated=tolabel" in pal("select", None).out


def test_text_cannot_control_the_terminal(capsys):
    say("a\x1b[2Jb\u202ec")
    assert capsys.readouterr().out == "a\\x1b[2Jb\\u202ec\n"


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_only(project, pal):
    assert pal("select", project).err == ""
    reader, terminal = os.openpty()
    command = [sys.executable, "-m", "pal", "import", "--annotated", latest(project)]
    subprocess.run(command, cwd=project, stderr=terminal, check=True)
    assert b"Reading the project" in os.read(reader, 10_000)
