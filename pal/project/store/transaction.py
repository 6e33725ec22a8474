"""Changing several files as one.

1. The plan is written to .pal/intent.json.
2. Each new file is written beside its place, under a hidden name.
3. intent.json is renamed to commit.json. From here on the change has happened.
4. The new files are renamed into place, and commit.json is removed.

The next command discards a change that did not reach step 3, and finishes one that did.
"""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pal.errors import PalError
from pal.formats import filesystem
from pal.formats.files import byte_blocks
from pal.processes import in_threads
from pal.project.store import records

Content = str | bytes | Iterable[bytes]


class _Plan(msgspec.Struct):
    format: int
    steps: list[tuple[str, bool, str | None]]  # the fields of a _Step, its path from the plan


@dataclass(frozen=True)
class _Step:
    path: Path
    deletes: bool
    expected: str | None  # the digest of the file that is there before

    @property
    def staged(self) -> Path:
        return self.path.with_name(f".{self.path.name}.staged")


class Transaction:
    """Collects changes and makes them together. The project must be locked.

    A later change to a file takes the place of an earlier one.
    """

    def __init__(self, state: Path) -> None:
        self._state = state
        self.committed = False
        self._steps: dict[Path, _Step] = {}
        self._contents: dict[Path, tuple[Content, Path]] = {}

    def __bool__(self) -> bool:
        return bool(self._steps)

    def touches(self, path: Path) -> bool:
        return path in self._steps

    def write(self, path: Path, content: Content, like: Path | None = None) -> None:
        """Stage a file's content. It gets the permissions of `like`, or of what it replaces."""
        step = _Step(path.resolve(), False, records.digest_of(path))
        self._steps[path] = step
        self._contents[path] = content, like or path

    def copy(self, source: Path, path: Path) -> None:
        self.write(path, byte_blocks(source), like=source)

    def move(self, source: Path, path: Path) -> None:
        """Rename a file as the changes so far leave it. One that they delete stays deleted."""
        if source in self._contents:
            self.write(path, *self._contents[source])
        elif source not in self._steps:
            self.copy(source, path)
        self.delete(source)

    def delete(self, path: Path) -> None:
        self._steps[path] = _Step(path, True, records.digest_of(path))
        self._contents.pop(path, None)

    def commit(self) -> None:
        state = self._state.resolve()
        steps = list(self._steps.values())
        plan = [(filesystem.relative_path(s.path, state), s.deletes, s.expected) for s in steps]
        try:
            _write(state / "intent.new", records.encode(_Plan(records.FORMAT, plan)))
            (state / "intent.new").replace(state / "intent.json")
            # Large files come in blocks, and two of those are written at once.
            large = sum(not isinstance(c, str | bytes) for c, _ in self._contents.values())
            list(in_threads(self._stage, self._contents, min(large, 2)))
            for step in steps:
                if records.digest_of(step.path) != step.expected:
                    raise PalError(f"{step.path} was edited while PAL was working. Try again.")
            filesystem.require_closed(step.path for step in steps)
            _sync_folders(step.path for step in steps)
            (state / "intent.json").replace(state / "commit.json")
            self.committed = True
        except BaseException:
            _discard(state)
            raise
        try:
            _finish(state, steps)
        except OSError as error:
            raise _unfinished("The change", error) from error

    def _stage(self, path: Path) -> None:
        _write(self._steps[path].staged, *self._contents[path])


def recover(state: Path) -> list[str]:
    """Discard or finish what an interrupted command left, and say what happened."""
    state = state.resolve()
    _discard(state)
    if not (state / "commit.json").exists():
        return []
    notes = ["Finished the work of an earlier command that was interrupted."]
    steps = _read_plan(state / "commit.json")
    pending = [step for step in steps if step.deletes or step.staged.exists()]
    try:
        filesystem.require_closed(step.path for step in pending)
        for step in pending:
            if records.digest_of(step.path) not in (step.expected, None):
                kept = free_name(step.path.with_name(step.path.name + ".edited"))
                step.path.replace(kept)
                notes.append(f"{step.path} was edited in the meantime. Your version is now {kept}.")
        _finish(state, steps)
    except OSError as error:
        raise _unfinished("An earlier change", error) from error
    return notes


def _unfinished(change: str, error: OSError) -> PalError:
    return PalError(
        f"{change} is saved, but its files are not all in place. {filesystem.explain(error)} "
        "The next pal command will finish the change."
    )


def is_unfinished(state: Path) -> bool:
    return any((folder / "commit.json").exists() for folder in (state, state / "page"))


def refuse_unfinished(state: Path) -> None:
    """Raise if a change is unfinished, for a reader that may not write and so cannot end it."""
    if is_unfinished(state):
        raise PalError(
            f"A command in {state.parent} was interrupted, or is running. Run pal status there "
            "with leave to write, or on a copy."
        )


def free_name(path: Path) -> Path:
    """Return the path, numbered if a file has it already."""
    candidate, number = path, 1
    while candidate.exists():
        number += 1
        candidate = path.with_name(f"{path.stem}_{number}{path.suffix}")
    return candidate


def _read_plan(plan: Path) -> list[_Step]:
    steps = records.decode(plan.read_bytes(), _Plan, plan).steps
    return [_Step(Path(os.path.normpath(plan.parent / name)), *rest) for name, *rest in steps]


def _discard(state: Path) -> None:
    (state / "intent.new").unlink(missing_ok=True)
    if (state / "intent.json").exists():
        for step in _read_plan(state / "intent.json"):
            if step.staged.exists():
                step.staged.unlink()
        (state / "intent.json").unlink()


def _finish(state: Path, steps: list[_Step]) -> None:
    _sync_folders([state / "commit.json"])
    for step in steps:
        if step.deletes:
            step.path.unlink(missing_ok=True)
        elif step.staged.exists():
            step.staged.replace(step.path)
    _sync_folders(step.path for step in steps)
    (state / "commit.json").unlink()


def _write(path: Path, content: Content, like: Path | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        if like and like.exists():
            with filesystem.if_supported():
                shutil.copymode(like, path)
        content = content.encode() if isinstance(content, str) else content
        file.writelines([content] if isinstance(content, bytes) else content)
        file.flush()
        with filesystem.if_supported():
            os.fsync(file.fileno())


def _sync_folders(paths: Iterable[Path]) -> None:
    """Make the names of these files outlast a power cut. Windows has no way to ask for that."""
    for folder in (
        {path.parent for path in paths if path.parent.exists()} if os.name == "posix" else ()
    ):
        with filesystem.if_supported():
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
