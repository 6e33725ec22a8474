"""Choosing a runtime, and loading a model on it.

A runtime's name fixes how vectors are computed: "int8-9" for nine layers at 8 bits, or "torch-" and
the digest of its word pieces. Settings and older saved models have a bare "torch".
"""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pal import progress
from pal.errors import PalError, quote
from pal.learning.encoders import hub
from pal.learning.encoders.fingerprint import Fingerprint
from pal.learning.encoders.folder import CONFIG, read_json, unloadable
from pal.learning.encoders.remedies import INSTALL_EXTRA
from pal.learning.encoders.runtime import Runtime

TORCH = "torch"
_EIGHT_BIT = re.compile(r"int8-([1-9][0-9]*)")
OLDER_MARKS = {"torch-unmarked": False, "torch-marked": True}  # what a bare "torch" may have been
_ON_TORCH = re.compile(r"torch(?:-[0-9a-f]{8}|-unmarked|-marked)?")
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn a ValueError from reading a model's files into an error that names the model."""
    try:
        yield
    except ValueError as error:
        raise unloadable(name, error) from error


def provide(name: str, runtime: str | None = None) -> str:
    """Download the model unless it is here. Return the full name of its runtime, or of the best."""

    def choose(folder: Path) -> str:
        with blaming(name):
            chosen = _usable(name, runtime) if runtime else _best(name, folder)
            if chosen != TORCH:
                return chosen
            files = Fingerprint.of(folder, weights=False).key
            with _ONE_AT_A_TIME:
                return f"{TORCH}-{_digest_of_pieces(folder, files)}"

    return choose(hub.find(name) or hub.download(name, check=choose))


@cache
def _digest_of_pieces(folder: Path, key: str) -> str:
    from pal.learning.encoders.torch_pieces import TorchPieces

    return TorchPieces(folder).digest


def _best(name: str, folder: Path) -> str:
    from pal.learning.encoders import bert, pieces

    config = read_json(folder / CONFIG)
    if cause := bert.obstacle(config) or pieces.obstacle(folder):
        _require_torch(f"The encoder {name} needs torch, since {cause}.")
        return TORCH
    # The top quarter of the layers serves the task of pretraining, and adds nothing for chunks.
    return f"int8-{max(3 * bert.size(config, 'num_hidden_layers') // 4, 1)}"


def _usable(name: str, runtime: str) -> str:
    if _ON_TORCH.fullmatch(runtime):
        _require_torch(f"The encoder {name} is to run on torch, as the model or the settings say.")
    elif not _EIGHT_BIT.fullmatch(runtime):
        raise PalError(
            f"The encoder's runtime {quote(runtime)} is of a newer PAL. Upgrade PAL to use it."
        )
    return runtime


def _require_torch(reason: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise PalError(f"{reason} {INSTALL_EXTRA}")


def load(name: str, folder: Path, runtime: str, key: str) -> Runtime:
    """Load the files whose fingerprint has this key, once in each process."""
    with _ONE_AT_A_TIME:
        # A forked process has the object, but not the threads that work for it.
        return _load(name, folder, _usable(name, runtime), key, os.getpid())


@cache
def _load(name: str, folder: Path, runtime: str, key: str, process: int) -> Runtime:
    progress.report(f"Loading {name}")
    loaded = _start(folder, runtime)
    if Fingerprint.of(folder).key != key:
        raise ValueError("its files changed while they were read. Try again.")
    return loaded


def _start(folder: Path, runtime: str) -> Runtime:
    if match := _EIGHT_BIT.fullmatch(runtime):
        from pal.learning.encoders.eight_bit import EightBit

        return EightBit(folder, int(match[1]))
    from pal.learning.encoders.on_torch import OnTorch
    from pal.learning.encoders.torch_pieces import TorchPieces

    is_recorded = runtime not in (TORCH, *OLDER_MARKS)
    pieces = TorchPieces(folder, is_recorded, OLDER_MARKS.get(runtime))
    if is_recorded and runtime != f"{TORCH}-{pieces.digest}":
        raise ValueError(
            "this version of transformers cuts words into other pieces than the model was trained "
            "on. Install the version that it was trained with, or train it again."
        )
    return OnTorch(folder, pieces)
