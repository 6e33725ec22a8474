"""Writing results outside the project's data, so that they appear whole or not at all.

An output of several files has a hidden manifest of their digests. Overwriting it replaces or
deletes only files that still match, and the one file that the user named.
"""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from secrets import token_hex
from typing import get_args

from pal.errors import PalError, counted, error_list
from pal.formats.corpora import FORMATS, Standing
from pal.formats.exports.sentences import sibling
from pal.formats.filesystem import require_closed
from pal.project.folders import Project
from pal.project.store.lock import locked_if_writable
from pal.project.store.records import digest_of

_MANIFEST = ".pal-export"
_NAMED_IN_ERROR = 20
_DOCUMENTS = (".txt", ".ann")
_Digests = Mapping[Path, Collection[str]]  # the contents that PAL may have left in each file


def check_output(
    project: Project | None, output: Path, overwrite: bool, option: str = "--output"
) -> None:
    """Refuse, before the work starts, an output that is taken or would touch the project's data."""
    _refuse_own(project, [output], option)
    is_free = not output.exists() or (
        output.is_dir() and all(path.name == _MANIFEST for path in output.iterdir())
    )
    if not (is_free or overwrite):
        raise _exists(output, option)
    require_closed([output])


def write_output(
    pieces: Iterable[tuple[Path, str | bytes]],
    output: Path,
    overwrite: bool,
    project: Project | None = None,
    names_files: bool = True,
) -> list[Path]:
    """Write the files, which lie in `output` or beside it. Pieces for the same path are joined.

    With `overwrite`, what is left of an earlier output goes. With no pieces, nothing changes.
    Without `names_files`, a refusal does not say which files are in the way.
    """
    _refuse_own(project, [output])
    output.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_folder(output.parent) as scratch, ExitStack() as lock:
        staged = _stage(pieces, scratch)
        if not staged:
            return []
        is_folder = output in next(iter(staged)).parents
        manifest = output / _MANIFEST if is_folder else output.parent / f".{output.name}{_MANIFEST}"
        earlier = _read_manifest(manifest)
        alike = _documents_in([*staged, *earlier]) if is_folder else _siblings_of(output)
        stale = sorted(path for path in {*earlier, *alike} - set(staged) if path.is_file())
        new = {path: [digest_of(file) or ""] for path, file in staged.items()}
        # A run that is cut short leaves some files of each export, and the next must know both.
        either = {path: [*earlier.get(path, ()), *new.get(path, ())] for path in {*earlier, *new}}
        _refuse_own(project, [*staged, *stale, manifest])
        most = _NAMED_IN_ERROR * names_files
        _refuse_taken([*staged, *stale], output, overwrite, either, most)
        require_closed([*staged, *stale])

        if project and project.removals_when_read:
            lock.enter_context(locked_if_writable(project))
            if project.has_lost_text():
                raise PalError(
                    "Nothing was written, since pal remove has withdrawn text meanwhile. Run this "
                    "again."
                )
        several = list(staged) != [output]
        for folder in {path.parent for path in staged}:
            folder.mkdir(parents=True, exist_ok=True)
        if several:
            _write_manifest(manifest, either, scratch)
        for path in stale:
            path.unlink()
        for path, file in staged.items():
            file.replace(path)
        if several:
            _write_manifest(manifest, new, scratch)
        else:
            manifest.unlink(missing_ok=True)
    for folder in {path.parent for path in stale} - {manifest.parent}:
        if not any(folder.iterdir()):
            folder.rmdir()
    return list(staged)


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a temporary folder with ordinary permissions.

    One from `tempfile` is for its owner only, and on Windows so are the files moved out of it.
    """
    try:
        (folder := parent / f".pal-{token_hex(8)}").mkdir()
    except OSError as error:
        raise PalError(
            f"Nothing can be written in {parent} ({error.strerror}). Choose another --output."
        ) from None
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _stage(pieces: Iterable[tuple[Path, str | bytes]], scratch: Path) -> dict[Path, Path]:
    """Return, for each path, a file in `scratch` with its content."""
    staged: dict[Path, Path] = {}
    for path, run in groupby(pieces, lambda piece: piece[0]):
        if path.is_dir():
            raise PalError(f"{path} is a folder. Name a file with --output.")
        with staged.setdefault(path, scratch / str(len(staged))).open("ab") as file:
            file.writelines(c.encode() if isinstance(c, str) else c for _, c in run)
    return staged


def _documents_in(paths: Iterable[Path]) -> list[Path]:
    """List the files in these paths' folders that a reader would take for part of the corpus."""
    folders = {path.parent for path in paths if path.suffix in _DOCUMENTS}
    return [
        file for folder in folders for file in folder.glob("[!.]*") if file.suffix in _DOCUMENTS
    ]


def _siblings_of(output: Path) -> list[Path]:
    """List the paths at and beside `output` that a reader would take for part of the corpus."""
    is_corpus = output.suffix in {form.suffix for form in FORMATS.values()}
    return [output, *(sibling(output, standing) for standing in get_args(Standing) if is_corpus)]


def _exists(path: Path, option: str = "--output") -> PalError:
    return PalError(f"{path} exists. Choose another {option}, or add --overwrite.")


def _refuse_own(project: Project | None, paths: Iterable[Path], option: str = "--output") -> None:
    if project is None:
        return
    reserved = {path.resolve() for path in project.own_paths}
    around = {folder for path in reserved for folder in path.parents}
    for path in paths:
        real = path.resolve()
        if real in reserved or not reserved.isdisjoint(real.parents):
            raise PalError(f"{path} is among the project's own data. Choose another {option}.")
        if real in around:
            raise PalError(
                f"{path} is a folder with the project's own data. Choose another {option}."
            )


def _refuse_taken(
    paths: list[Path], output: Path, overwrite: bool, ours: _Digests, most: int
) -> None:
    """Refuse unless each of these paths is free, or may be replaced or deleted."""
    for folder in {path.parent for path in paths}:
        if file := next((path for path in (folder, *folder.parents) if path.is_file()), None):
            raise PalError(f"{file} is a file, and a folder is needed. Choose another --output.")
    taken = [path for path in paths if path.exists()]
    if taken and not overwrite:
        raise _exists(taken[0])
    foreign = sorted(str(p) for p in taken if p != output and digest_of(p) not in ours.get(p, ()))
    if foreign:
        rest = len(foreign) - most
        raise error_list(
            f"Nothing was written: {counted(len(foreign), 'file')} in the way of {output} did "
            "not come from an export to it, or changed since.",
            foreign[:most] + ([f"and {rest:,} more"] if most and rest > 0 else []),
            "Move or delete what is in the way, or choose another --output.",
        )


def _read_manifest(manifest: Path) -> _Digests:
    """Return the digests of files in a manifest's folder, or none if it is missing or damaged."""
    try:
        listed = {
            Path(name): list(digests) for name, digests in json.loads(manifest.read_bytes()).items()
        }
    except (OSError, ValueError, AttributeError, TypeError):
        return {}
    return {
        manifest.parent / name: digests
        for name, digests in listed.items()
        if not name.anchor and ".." not in name.parts
    }


def _write_manifest(manifest: Path, digests: _Digests, scratch: Path) -> None:
    listed = {
        path.relative_to(manifest.parent).as_posix(): of_file for path, of_file in digests.items()
    }
    new = scratch / _MANIFEST
    new.write_text(json.dumps(listed, indent=0, sort_keys=True), encoding="ascii")
    new.replace(manifest)
