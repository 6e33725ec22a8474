"""The files that make a project safe to keep in git, and what git knows of its merges."""

import os
import re
import subprocess
from typing import NamedTuple

from pal.project.folders import Project

_MERGES_IN_NEW_CLONE = 3  # the clones that made earlier ones have long since seen to them
_LARGE_FILE_POINTER = b"version https://git-lfs"


class Merge(NamedTuple):
    base: str
    sides: list[str]
    result: str  # empty until it is committed


def git_files(project: Project) -> dict[str, bytes]:
    """Return .gitignore and .gitattributes, with PAL's rules after any that they have."""

    def pattern(name: str) -> str:
        return "/" + re.sub(r"[\s*?\[\]\\]", "?", name)

    pool, skipped = (
        pattern(project.relative(p)) for p in (project.pool_path, project.skipped_path)
    )
    copies = pattern(project.relative(project.pool_copy("\0"))).replace("\0", "[0-9]*")
    report = project.relative(project.output_dir / "report.html")
    rules = {
        ".gitignore": [
            "# PAL: caches, work in flight, and what a command can make again",
            *(".pal/", ".*.staged", "__pycache__/", copies, "/export/", pattern(report)),
            pattern(project.relative(project.model_dir / "model.npz")),
        ],
        ".gitattributes": [
            "# PAL: offsets count line ends, so git must not convert them",
            "* -text",
            "# PAL repairs these after a merge. Of the pool, either side will do.",
            f"{pool} -merge",
            f"{skipped} merge=union",
            f"{pattern(project.relative(project.tolabel_dir))}/*.conf merge=union",
        ],
    }
    files = {}
    for name, lines in rules.items():
        path = project.root / name
        present = path.read_bytes() if path.exists() else b""
        if new := [line for line in map(str.encode, lines) if line not in present.splitlines()]:
            files[name] = b"\n".join([present.rstrip(b"\r\n"), *new, b""]).lstrip(b"\n")
    return files


def merges_since(project: Project, commit: str) -> tuple[str, list[Merge]]:
    """Return the present commit, and the merges that are under way or follow the given one."""
    names = ("HEAD", _squashed(project) or "MERGE_HEAD", "REBASE_HEAD")
    answers = _git(project, "cat-file", "--batch-check=%(objectname)", given="\n".join(names))
    commits = ["" if " " in line else line for line in answers.decode().splitlines()]
    if len(commits) < len(names) or not commits[0]:
        return commit, []
    head, merging, rebasing = commits
    lines = [["", head, merging]] if merging else []
    if head != commit:
        limit = f"^{commit}" if commit else f"--max-count={_MERGES_IN_NEW_CLONE}"
        listing = _git(
            project, "rev-list", "--merges", "--parents", "--ignore-missing", limit, head
        )
        lines += [line.split() for line in listing.decode().splitlines()]
    merges = [
        Merge(_git(project, "merge-base", *sides).decode().strip(), sides, result)
        for result, *sides in lines
    ]
    if rebasing and _is_rebasing(project):
        merges.append(Merge(f"{rebasing}^", [head, rebasing], ""))
    return head, [merge for merge in merges if merge.base]


def _is_rebasing(project: Project) -> bool:
    """Whether a rebase is under way. Git may leave REBASE_HEAD behind, but not these folders."""
    folders = _git(project, "rev-parse", "--git-path", "rebase-merge", "--git-path", "rebase-apply")
    return any((project.root / os.fsdecode(path)).is_dir() for path in folders.splitlines())


def _squashed(project: Project) -> str:
    """Return the commit that a merge with --squash is bringing in. Only its message names that."""
    path = project.git_dir and project.git_dir / "SQUASH_MSG"
    named = path and path.is_file() and re.search(rb"(?m)^commit ([0-9a-f]+)", path.read_bytes())
    return named[1].decode() if named else ""


def pool_at(project: Project, commit: str) -> bytes:
    """Return the pool file of a commit, or with none the present one. Empty if git lacks it."""
    if not commit:
        return project.pool_path.read_bytes()
    content = _git(project, "cat-file", "blob", f"{commit}:./{project.relative(project.pool_path)}")
    return b"" if content.startswith(_LARGE_FILE_POINTER) else content


def _git(project: Project, *arguments: str, given: str = "") -> bytes:
    """Return what a git command prints, or nothing if it fails or git is not installed."""
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=project.root, input=given.encode(), capture_output=True
        )
    except OSError:
        return b""
    return b"" if done.returncode else done.stdout
