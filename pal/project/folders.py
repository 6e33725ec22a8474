"""A project: its settings, and where each of its files belongs."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pal.errors import PalError
from pal.project.settings.loading import load_settings
from pal.project.settings.values import Settings

STAMP = re.compile(r"\d{8}_\d{6}")  # the time in the names of a round's files


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    notes: list[str] = field(default_factory=list)  # what the user should hear about afterwards
    has_cache: bool = True

    @property
    def labelled_dir(self) -> Path:
        return self.root / self.settings.labelled_data_dir

    @property
    def evaluation_dir(self) -> Path:
        return self.root / self.settings.separate_evaluation_data_dir

    @property
    def tolabel_dir(self) -> Path:
        return self.root / self.settings.tolabel_data_dir

    @property
    def pool_path(self) -> Path:
        return self.root / self.settings.unlabelled_data_dir / self.settings.unlabelled_data_file

    @property
    def skipped_path(self) -> Path:
        return self.pool_copy("skipped")

    @property
    def log_dir(self) -> Path:
        return self.root / "annotation_log"

    @property
    def documents_dir(self) -> Path:
        return self.root / "documents"

    @property
    def output_dir(self) -> Path:
        return self.root / self.settings.evaluation_output_dir

    @property
    def replaced_dir(self) -> Path:
        return self.root / "replaced"

    @property
    def state_dir(self) -> Path:
        return self.root / ".pal"

    def column_file(self, folder: Path, stem: str) -> Path:
        return folder / (stem + self.settings.data_file_extension)

    def pool_copy(self, stamp: str) -> Path:
        return self.pool_path.with_name(f"{self.pool_path.stem}_{stamp}{self.pool_path.suffix}")

    def pool_copies(self) -> list[Path]:
        """Oldest first."""
        paths = sorted(self.pool_path.parent.glob("*"))
        return [p for p in paths if (at := STAMP.findall(p.name)) and p == self.pool_copy(at[-1])]

    def find(self, setting: str, path: str) -> Path:
        """A file that a setting names: in the project, or else below the current folder."""
        given = Path(path).expanduser()
        for candidate in (self.root / given, given):
            if candidate.is_file():
                return candidate
        raise PalError(f"{setting} in settings.py names {path}, but there is no such file.")


def locate(name: str, data_directory: Path = Path()) -> Project:
    """`name` is an ordinary path, or a dotted one such as data.example_project."""
    path = data_directory / Path(name).expanduser()
    dotted = data_directory.joinpath(*name.split("."))
    if path.name == "settings.py" and path.is_file():
        path = path.parent
    for root in (path, dotted) if all(name.split(".")) else (path,):
        if (root / "settings.py").is_file():
            settings, unused = load_settings(root / "settings.py")
            notes = [
                f"{name} in settings.py is not a setting, and has no effect." for name in unused
            ]
            return Project(root, settings, notes)
    raise PalError(
        f"There is no settings.py in {path.absolute()}. Name a project's folder with --project."
    )
