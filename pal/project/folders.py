"""A project: its settings, and where each of its files belongs."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from secrets import token_hex

from pal.errors import PalError
from pal.formats.filesystem import relative_path
from pal.project.settings.loading import load_settings
from pal.project.settings.values import Settings

# The time in the names of a round's files. In a git clone it ends in a random part.
STAMP = re.compile(r"\d{8}_\d{6}(?:-[0-9a-f]{6})?")
_TIME = "%Y%m%d_%H%M%S"


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    notes: list[str] = field(default_factory=list)  # what the user should hear about afterwards
    has_cache: bool = True
    # settings.py as it was read, until the first lock has found it unchanged
    unconfirmed_settings: list[bytes] = field(default_factory=list)
    removals_when_read: list[list[str]] = field(default_factory=list)  # one, once it has been read

    @property
    def removals_path(self) -> Path:
        return self.state_dir / "removals"

    def removals_followed(self) -> list[str]:
        """Return the keys of the removals that this clone has carried out."""
        return self.removals_path.read_text().split() if self.removals_path.exists() else []

    def has_lost_text(self) -> bool:
        """Whether `pal remove` has withdrawn text since this process last read the project."""
        return any(then != self.removals_followed() for then in self.removals_when_read)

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
    def suggestions_dir(self) -> Path:
        return self.root / "suggestions"

    @property
    def ledger_dir(self) -> Path:
        return self.root / "ledger"

    @property
    def checks_dir(self) -> Path:
        return self.ledger_dir / "checks"

    @property
    def undone_dir(self) -> Path:
        return self.root / "undone"

    @property
    def monitoring_dir(self) -> Path:
        return self.root / self.settings.process_monitoring_dir

    @property
    def model_dir(self) -> Path:
        return self.root / self.settings.saved_model_dir

    @property
    def settings_path(self) -> Path:
        return self.root / "settings.py"

    @property
    def guidelines_path(self) -> Path:
        return self.root / "guidelines.md"

    @property
    def output_dir(self) -> Path:
        return self.root / self.settings.evaluation_output_dir

    @property
    def replaced_dir(self) -> Path:
        return self.root / "replaced"

    @property
    def state_dir(self) -> Path:
        return self.root / ".pal"

    @property
    def own_paths(self) -> list[Path]:
        """The files and folders that hold the project's data, which no output may replace."""
        folders = [self.labelled_dir, self.evaluation_dir, self.tolabel_dir, self.documents_dir]
        folders += [self.ledger_dir, self.log_dir, self.replaced_dir, self.undone_dir]
        folders += [self.suggestions_dir, self.state_dir, self.root / ".git"]
        files = [self.settings_path, self.pool_path, self.skipped_path, *self.pool_copies()]
        files += [self.root / ".gitignore", self.root / ".gitattributes", self.guidelines_path]
        if self.pool_path.parent.resolve() != self.root.resolve():
            folders.append(self.pool_path.parent)
        return folders + files

    def relative(self, path: Path) -> str:
        """Return a path as the records give it: relative to the project's folder."""
        return relative_path(path, self.root)

    def new_stamp(self, used: Iterable[str] = ()) -> str:
        """Return the time, or a second after the latest file's if the clock has not moved on."""
        folders = [self.tolabel_dir, self.documents_dir, self.log_dir, self.undone_dir]
        folders += [self.labelled_dir, self.pool_path.parent]
        names = " ".join([*used, *(path.name for folder in folders for path in folder.glob("*"))])
        moment = datetime.now().replace(microsecond=0)
        for stamp in STAMP.findall(names):
            with suppress(ValueError, OverflowError):  # a user's file may only look stamped
                moment = max(moment, datetime.strptime(stamp[:15], _TIME) + timedelta(seconds=1))
        # Another clone may be naming its files in the same second.
        return moment.strftime(_TIME) + (f"-{token_hex(3)}" if self.is_clone else "")

    @property
    def git_dir(self) -> Path | None:
        root = self.root.resolve()
        return next(
            filter(Path.exists, (folder / ".git" for folder in (root, *root.parents))), None
        )

    @property
    def is_clone(self) -> bool:
        return self.git_dir is not None

    def column_file(self, folder: Path, stem: str) -> Path:
        return folder / (stem + self.settings.data_file_extension)

    def replaced_path(self, path: Path, digest: str | None) -> Path:
        """Return where a file with this digest is kept when a command changes it."""
        return self.replaced_dir / f"{path.stem}_{str(digest)[:8]}{path.suffix}"

    def audit_path(self, stamp: str) -> Path:
        """Return the file of the predictions that were audited with this batch."""
        return self.ledger_dir / "audits" / f"{stamp}.npz"

    def pool_copy(self, stamp: str) -> Path:
        return self.pool_path.with_name(f"{self.pool_path.stem}_{stamp}{self.pool_path.suffix}")

    def pool_copies(self) -> list[Path]:
        """Return the stamped copies of the pool file, oldest first."""
        paths = sorted(self.pool_path.parent.glob("*"))
        return [p for p in paths if (at := STAMP.findall(p.name)) and p == self.pool_copy(at[-1])]

    def find(self, setting: str, path: str) -> Path:
        """Find a file that a setting names: in the project, or else below the current folder."""
        given = Path(path).expanduser()
        for candidate in (self.root / given, given):
            if candidate.is_file():
                return candidate
        raise PalError(f"{setting} in settings.py names {path}, but there is no such file.")


def possible_roots(name: str, data_directory: Path) -> list[Path]:
    """Return the folders that `name` may mean, as a path or a dotted one such as data.study."""
    path = data_directory / Path(name).expanduser()
    if path.name == "settings.py" and path.is_file():
        path = path.parent
    return [path, data_directory.joinpath(*name.split("."))] if all(name.split(".")) else [path]


def locate(name: str, data_directory: Path = Path()) -> Project:
    """Load a project's settings as they stand. Commands use `store.lock.open_project` instead."""
    roots = possible_roots(name, data_directory)
    for root in roots:
        if (root / "settings.py").is_file():
            settings, unused = load_settings(root / "settings.py")
            notes = [
                f"{name} in settings.py is not a setting, and has no effect." for name in unused
            ]
            return Project(root, settings, notes)
    raise PalError(
        f"There is no settings.py in {roots[0].absolute()}. Name a project's folder with --project."
    )
