"""Finding a model on this machine, and downloading one. Only `download` uses the network."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType

from pal import progress
from pal.errors import PalError
from pal.learning.encoders import folder as layout

SECONDS_TO_ANSWER = 8.0


def find(name: str) -> Path | None:
    """The folder of that name, or else the whole model in Hugging Face's cache."""
    if (folder := Path(name)).is_dir():
        if missing := layout.lacking(layout.files_in(folder)):
            raise layout.unloadable(name, f"the folder has no {missing}.")
        return folder
    cached = _cached(name)
    return cached if cached and not layout.lacking(layout.files_in(cached)) else None


def _client() -> ModuleType:
    """It reads its settings when it is first imported."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    return import_module("huggingface_hub")


def _cached(name: str) -> Path | None:
    try:
        config = _client().try_to_load_from_cache(name, layout.CONFIG)
    except ValueError:  # no model could have this name
        raise layout.unloadable(name, "there is no such folder.") from None
    return Path(config).parent if isinstance(config, str) else None


def download(name: str, check: Callable[[Path], object]) -> Path:
    """Fetch only the files that are read. `check` sees the small ones first, and may refuse."""
    client = _client()
    try:
        progress.report(f"Asking Hugging Face for {name}")
        listing = client.model_info(name, timeout=SECONDS_TO_ANSWER)
        files = [own.rfilename for own in listing.siblings or ()]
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


def absent(name: str) -> PalError:
    # If a part is here, the usual files may have been asked for already, and it has others.
    command = f"hf download {name}" if _cached(name) else _command(name)
    return PalError(
        f"This model needs the encoder {name}, which is not on this machine. To download it, run:\n"
        f"  {command}\n{_how_to_carry(name)}"
    )


def _failure(name: str, error: Exception) -> PalError:
    if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
        return PalError(
            f"The encoder {name} is no folder here, and Hugging Face has no such model or refuses "
            "it. Check the name. For a private or gated model, first run: hf auth login"
        )
    cause = layout.first_line(error).rstrip(".") or type(error).__name__
    return PalError(
        f"The encoder {name} is not on this machine and cannot be downloaded ({cause}).\n"
        + _how_to_carry(name)
    )


def _command(name: str) -> str:
    return f"hf download {name} config.json tokenizer.json tokenizer_config.json model.safetensors"


def _how_to_carry(name: str) -> str:
    return (
        "If this machine has no network, run this on one that has:\n"
        f"  {_command(name)} --local-dir {name}\n"
        f"Then copy the folder {name.partition('/')[0]} into the folder that you run PAL in. "
        "See docs/encoders.md."
    )
