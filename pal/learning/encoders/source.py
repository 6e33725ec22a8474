"""Which files an encoder is, and the search for them on this machine."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path, PureWindowsPath

from pal.errors import PalError
from pal.learning.encoders import bookmarks, hub, remedies
from pal.learning.encoders.fingerprint import Fingerprint
from pal.learning.encoders.folder import CONFIG

_LAST_MATCH: dict[str, Path] = {}  # by fingerprint, since every call of a model asks again


@dataclass(frozen=True)
class Pin:
    """The very files that a model was trained on, and where they came from."""

    fingerprint: Fingerprint
    revision: str | None  # the commit on Hugging Face, if it is known
    is_folder: bool  # the encoder's name is a path, and perhaps no name on Hugging Face


@dataclass(frozen=True)
class Source:
    """Where an encoder comes from. With a pin, only a folder with the pinned content will do.

    Without one, the name decides: before training, and in saved models of formats 1 and 2.
    """

    name: str  # on the Hugging Face hub, or a folder
    pin: Pin | None = None
    # These two are absolute. They travel to other processes, but never into a saved model.
    folder: Path | None = None  # the one that the name stands for
    near: tuple[Path, ...] = field(default=(), repr=False)  # further places to look
    is_saved: bool = False  # a model has been trained on it already

    @property
    def address(self) -> str:
        """The folder if it is known, or else the name."""
        return str(self.folder or self.name)

    def locate(self) -> Path:
        """Return the folder that holds the encoder. Nothing is downloaded."""
        if self.pin:
            return self._locate_by_content(self.pin)
        if folder := self._locate_by_name():
            if self.is_saved:
                self._refuse_to_guess(folder)
            return folder
        # If a part is here, the usual files may have been asked for already, and it has others.
        files = () if hub.snapshots(self.name) else remedies.USUAL_FILES
        raise remedies.absent(self.name, not hub.is_valid_name(self.name), files)

    def pinned(self) -> "Source":
        """Return the same source, tied to the files that it leads to now."""
        folder = self.locate()
        is_folder = folder not in hub.snapshots(self.name)
        pin = self.pin or Pin(Fingerprint.of(folder), hub.revision_of(folder), is_folder)
        return replace(self, pin=pin, folder=folder)

    def for_saving(self) -> "Source":
        """Return the source with no absolute path, and bookmark that path on this machine."""
        source = self
        with suppress(PalError):  # a model can be saved again where its encoder is missing
            source = self.pinned()
            if source.pin and source.folder and source.folder not in hub.snapshots(self.name):
                bookmarks.add(source.pin.fingerprint, source.folder)
        return Source(source._relative_name(), source.pin)

    def opened(self, near: tuple[Path, ...]) -> "Source":
        """Return a saved source with the places that this process knows, for Dask's workers."""
        marked = bookmarks.read(self.pin.fingerprint) if self.pin else []
        places = *(place.resolve() for place in (*near, Path())), *marked
        return replace(self, near=places, is_saved=True)

    def _refuse_to_guess(self, folder: Path) -> None:
        """Raise if the folder is one of several different revisions in the cache."""
        revisions = hub.whole_snapshots(self.name)
        if folder in revisions and len({Fingerprint.of(path).key for path in revisions}) > 1:
            files = {path.name: list(Fingerprint.of(path).digests) for path in revisions}
            raise remedies.ambiguous(self.name, files)

    def _relative_name(self) -> str:
        """Cut an absolute name to the part below a nearby place, or else to its last part."""
        if not _is_absolute(self.name):
            return self.name
        for folder in filter(None, (Path(self.name), self.folder)):
            for place in self.near:
                if place in folder.parents[:-1]:  # not the root, which would keep the whole path
                    return folder.relative_to(place).as_posix()
        return _endings(self.name)[-1]

    def _locate_by_name(self) -> Path | None:
        may_be_here = hub.is_valid_name(self.address) or Path(self.address).is_dir()
        if may_be_here and (folder := hub.find(self.address)):
            return folder.absolute()
        names = _endings(self.name) if _is_absolute(self.name) else [self.name]
        moved = (place / name for name in names for place in self.near)
        return next((hub.find(str(folder)) for folder in moved if _has_model(folder)), None)

    def _locate_by_content(self, pin: Pin) -> Path:
        fingerprint, key = pin.fingerprint, pin.fingerprint.key
        likely = filter(None, (self.folder, _LAST_MATCH.get(key)))
        for folder in chain(likely, self._namesakes(), self._other_folders(fingerprint)):
            if _has_model(folder) and not fingerprint.mismatch(folder):
                _LAST_MATCH[key] = folder
                return folder
        namesakes = {path.resolve() for path in self._namesakes() if _has_model(path)}
        mismatches = {folder: fingerprint.mismatch(folder) for folder in sorted(namesakes)}
        raise remedies.absent(
            self.name,
            is_folder=pin.is_folder,
            files=list(fingerprint.digests),
            revision=pin.revision,
            mismatches={folder: cause for folder, cause in mismatches.items() if cause},
        )

    def _namesakes(self) -> Iterator[Path]:
        """Yield the folders that the name may stand for, from any place or from above it."""
        if self.folder:
            yield self.folder
        above = (parent for place in self.near for parent in place.parents)
        places = dict.fromkeys((*self.near, Path.cwd(), *above))
        yield from (place / ending for ending in _endings(self.name) for place in places)
        yield from hub.snapshots(self.name)

    def _other_folders(self, fingerprint: Fingerprint) -> Iterator[Path]:
        """Yield the folders that may hold the same files under another name."""
        places = (*self.near, Path.cwd())
        yield from (*places, *bookmarks.read(fingerprint), *hub.snapshots())
        for place in places:
            with suppress(OSError):
                yield from sorted(place.iterdir())


def _has_model(folder: Path) -> bool:
    try:
        return (folder / CONFIG).is_file()
    except OSError:  # such as another user's folder
        return False


def _is_absolute(name: str) -> bool:
    """Whether the name is a path that holds on one machine only, of any operating system."""
    return bool(PureWindowsPath(name).anchor) or name.startswith("~")


def _endings(name: str) -> list[str]:
    """Return the relative paths that a name ends in, longest first: a/b and b for /a/b."""
    path = PureWindowsPath(name)  # it reads both kinds of slash
    parts = path.parts[bool(path.anchor) :]
    return ["/".join(parts[start:]) for start in range(len(parts))] or ["."]
