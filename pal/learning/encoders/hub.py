"""Finding a model on this machine, and downloading one. Only `download` uses the network."""

import os
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType

from pal import progress
from pal.errors import PalError
from pal.learning.encoders import folder as layout
from pal.learning.encoders.remedies import how_to_carry

SECONDS_TO_ANSWER = 8.0
_COMMIT = re.compile(r"[0-9a-f]{40}")


def find(name: str) -> Path | None:
    """Return the folder of that name, or else the whole model in Hugging Face's cache."""
    if (folder := Path(name)).is_dir():
        if missing := layout.lacking(layout.files_in(folder)):
            raise layout.unloadable(name, f"the folder has no {missing}.")
        return folder
    if not is_valid_name(name):
        raise layout.unloadable(name, "there is no such folder.")
    return next(iter(whole_snapshots(name)), None)


def whole_snapshots(name: str) -> list[Path]:
    """Return the cached revisions of a model that lack no file."""
    return [folder for folder in snapshots(name) if not layout.lacking(layout.files_in(folder))]


def is_valid_name(name: str) -> bool:
    """Whether a model on Hugging Face could have this name."""
    try:
        _client("utils").validate_repo_id(name)
    except ValueError:
        return False
    return True


def snapshots(name: str | None = None) -> list[Path]:
    """List the cached revisions of this model or all, whole or not: main, and then the newest."""
    if name is not None and not is_valid_name(name):
        return []
    cache = Path(_client("constants").HF_HUB_CACHE).absolute()
    pattern = f"models--{(name or '*').replace('/', '--')}/snapshots/*"

    def precedence(snapshot: Path) -> tuple[bool, float]:
        main = _first_line_in(snapshot.parent.parent / "refs" / "main")
        return snapshot.name == main, snapshot.stat().st_mtime

    return sorted(filter(os.path.isdir, cache.glob(pattern)), key=precedence, reverse=True)


def revision_of(folder: Path) -> str | None:
    """Return the commit of a snapshot, or of a folder that `hf download --local-dir` filled."""
    commits = {folder.name}
    if folder.parent.name != "snapshots":
        records, files = folder / ".cache/huggingface/download", layout.files_in(folder)
        commits = {_first_line_in(records / f"{f}.metadata") for f in layout.model_files(files)}
    return commit if len(commits) == 1 and _COMMIT.fullmatch(commit := commits.pop()) else None


def assets_dir() -> Path:
    """Return the part of Hugging Face's cache that is set aside for other libraries."""
    return Path(_client("constants").HF_ASSETS_CACHE)


def _first_line_in(path: Path) -> str:
    try:
        return layout.first_line(path.read_text(encoding="ascii", errors="replace"))
    except OSError:
        return ""


def _client(module: str = "") -> ModuleType:
    """Import the client or one of its modules. It reads its settings when first imported."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    return import_module(f"huggingface_hub.{module}".rstrip("."))


def download(name: str, check: Callable[[Path], object]) -> Path:
    """Fetch only the files that are read. `check` sees the small ones first, and may refuse."""
    client = _client()
    try:
        progress.report(f"Asking Hugging Face for {name}")
        listing = client.model_info(name, timeout=SECONDS_TO_ANSWER)
        files = [sibling.rfilename for sibling in listing.siblings or ()]
        if missing := layout.lacking(files):
            raise layout.unloadable(name, f"it has no {missing}.")
        for file in (layout.CONFIG, *layout.tokenizer_files(files)):
            folder = Path(client.hf_hub_download(name, file)).parent
        check(folder)
        # The weights come last, so that `find` takes no interrupted download for a whole one.
        for file in layout.weight_files(files):
            progress.report(f"Downloading {name}")
            client.hf_hub_download(name, file)
    except PalError:
        raise
    except Exception as error:  # each version of the client has its own HTTP library
        raise _failure(name, error) from error
    return folder


def _failure(name: str, error: Exception) -> PalError:
    if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
        return PalError(
            f"The encoder {name} is no folder here, and Hugging Face has no such model or refuses "
            "it. Check the name. For a private or gated model, first run: hf auth login"
        )
    cause = layout.first_line(error).rstrip(".") or type(error).__name__
    return PalError(
        f"The encoder {name} is not on this machine and cannot be downloaded ({cause}).\n"
        + how_to_carry(name)
    )
