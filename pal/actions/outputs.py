"""Writing results outside the project's data, so that they appear whole or not at all."""

import tempfile
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from pal.errors import PalError
from pal.project.folders import Project


def check_output(project: Project | None, output: Path, overwrite: bool) -> None:
    if output.exists() and not overwrite and not (output.is_dir() and not any(output.iterdir())):
        raise PalError(f"{output} exists. Choose another --output, or add --overwrite.")
    if project:
        own = [project.labelled_dir, project.evaluation_dir, project.tolabel_dir, project.pool_path]
        own += [
            project.documents_dir,
            project.log_dir,
            project.state_dir,
            project.root / "settings.py",
        ]
        if any(output.resolve().is_relative_to(path.resolve()) for path in own):
            raise PalError(f"{output} is among the project's own data. Choose another --output.")


def write_output(
    pieces: Iterable[tuple[Path, str | bytes]], output: Path, overwrite: bool
) -> list[Path]:
    """Pieces for the same path are joined. The files lie in `output`, or beside it."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".pal-") as folder:
        staged: dict[Path, Path] = {}
        for path, own in groupby(pieces, lambda piece: piece[0]):
            if path.is_dir():
                raise PalError(f"{path} is a folder. Name a file with --output.")
            if path.exists() and not overwrite:
                raise PalError(f"{path} exists. Choose another --output, or add --overwrite.")
            with staged.setdefault(path, Path(folder, str(len(staged)))).open("ab") as file:
                file.writelines(c.encode() if isinstance(c, str) else c for _, c in own)
        for path, new in staged.items():
            path.parent.mkdir(exist_ok=True)
            new.replace(path)
    return list(staged)
