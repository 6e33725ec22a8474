"""The folder for what is slow to work out. It can be deleted at any time."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pal.formats.record_cache import RecordCache
from pal.project.folders import Project
from pal.project.store.lock import make_state_dir


def cache_dir(project: Project) -> Path | None:
    if not project.has_cache or project.has_lost_text():
        return None
    folder = project.state_dir / "cache"
    with suppress(OSError):
        make_state_dir(project)
        folder.mkdir(exist_ok=True)
    return folder


def record_cache(project: Project, name: Literal["models", "resources"] = "models") -> RecordCache:
    """Return a cache of models. It is apart, so that they push out no vectors or index."""
    folder = cache_dir(project)
    return RecordCache.at(folder / name) if folder else RecordCache()
