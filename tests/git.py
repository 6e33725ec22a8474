"""Keeping a study in git, as users do."""

import shutil
import subprocess

from tests.study import Study


def git(root, *arguments, check=True):
    settings = ["user.name=test", "user.email=test@example.invalid", "core.autocrlf=true"]
    settings += ["core.editor=true"]
    command = ["git", "-C", root, *(part for one in settings for part in ("-c", one)), *arguments]
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout


def commit(study):
    shutil.rmtree(study.root / "back", ignore_errors=True)
    git(study.root, "add", "--all")
    git(study.root, "commit", "--allow-empty", "--message=work")


def clone(study, name):
    """Another clone of what the study has committed. One that is not in git yet is put there."""
    if not (study.root / ".git").exists():
        git(study.root, "init")
        commit(study)
    git(study.root.parent, "clone", study.root, name)
    return Study(study.pal, study.root.parent / name)


def merge(study, other, side="--ours"):
    for each in (study, other):
        commit(each)
    git(study.root, "pull", "--no-rebase", "--no-edit", other.root, check=False)
    conflicts = git(study.root, "diff", "--name-only", "--diff-filter=U").split()
    assert conflicts in ([], ["unlabelled/unlabelled.csv"])
    if conflicts:
        git(study.root, "checkout", side, *conflicts)
        commit(study)
