"""Choosing a runtime, and loading a model on it.

A runtime's name fixes how vectors are computed: "torch", or "int8-9" for nine layers at 8 bits.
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
from pal.learning.encoders.runtime import Runtime

TORCH = "torch"
_EIGHT_BIT = re.compile(r"int8-([1-9][0-9]*)")
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """The modules that read a model's files raise ValueError, with the cause."""
    try:
        yield
    except ValueError as error:
        raise unloadable(name, error) from error


def provide(name: str, runtime: str | None = None) -> str:
    """Download the model unless it is here. Returns its runtime: the one given, or the best."""

    def choose(folder: Path) -> str:
        with blaming(name):
            return _usable(name, runtime) if runtime else _best(name, folder)

    return choose(hub.find(name) or hub.download(name, check=choose))


def _best(name: str, folder: Path) -> str:
    from pal.learning.encoders import bert, pieces

    config = read_json(folder / CONFIG)
    if cause := bert.obstacle(config) or pieces.obstacle(folder):
        _require_torch(f"The encoder {name} needs torch, since {cause}.")
        return TORCH
    # The top quarter of the layers serves the task of pretraining, and adds nothing for chunks.
    return f"int8-{max(3 * bert.size(config, 'num_hidden_layers') // 4, 1)}"


def _usable(name: str, runtime: str) -> str:
    if runtime == TORCH:
        _require_torch(f"The encoder {name} is to run on torch, as the model or the settings say.")
    elif not _EIGHT_BIT.fullmatch(runtime):
        raise PalError(
            f"The encoder's runtime {quote(runtime)} is of a newer PAL. Upgrade PAL to use it."
        )
    return runtime


def _require_torch(reason: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise PalError(f"{reason} In PAL's folder, run: pip install '.[encoder]'")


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

    return OnTorch(folder)
