"""Reading a checkpoint with numpy alone: safetensors, and both of torch's own formats.

A tensor is read when it is asked for, and only the rows that are, so a checkpoint is never in
memory as a whole.
"""

import json
import pickle
import struct
import zipfile
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from pal.learning.encoders.folder import files_in, first_line, weight_files
from pal.text.corpus import Array

_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_STORAGES = {  # torch's name, safetensors' name, and the bytes in a number
    "DoubleStorage": ("F64", 8),
    "FloatStorage": ("F32", 4),
    "HalfStorage": ("F16", 2),
    "BFloat16Storage": ("BF16", 2),
    "LongStorage": ("I64", 8),
    "IntStorage": ("I32", 4),
    "ByteStorage": ("U8", 1),
    "BoolStorage": ("BOOL", 1),
}
_LONGEST_HEADER = 100_000_000  # safetensors' own limit


@dataclass(frozen=True)
class Tensor:
    path: Path
    kind: str
    start: int  # in bytes
    shape: tuple[int, ...]
    steps: tuple[int, ...]  # in numbers, along each axis

    def read(self, rows: slice | Sequence[int] = slice(None)) -> Array:
        """As 32-bit floats."""
        if self.kind not in _FLOATS:
            raise ValueError(f"{self.path.name} has weights of the type {self.kind}, not floats.")
        dtype = np.dtype(_FLOATS[self.kind])
        strides = [step * dtype.itemsize for step in self.steps]
        try:
            file = np.memmap(self.path, mode="r")
            stored = np.ndarray(self.shape, dtype, file, self.start, strides)[rows]
        except (TypeError, ValueError):
            raise ValueError(f"{self.path.name} is cut short. Copy it again.") from None
        if self.kind == "BF16":  # the upper half of a 32-bit float
            return (stored.astype(np.uint32, order="C") << 16).view(np.float32)
        return stored.astype(np.float32, order="C")


def read_weights(folder: Path) -> dict[str, Tensor]:
    """By the names that they have in a bare model of today: with no prefix, gamma or beta."""
    tensors: dict[str, Tensor] = {}
    for name in weight_files(files_in(folder)):
        if not name.endswith(".json"):
            tensors |= _read_file(folder / name)
    words = "embeddings.word_embeddings.weight"
    prefix = next((name.removesuffix(words) for name in tensors if name.endswith(words)), "")
    return {
        name.removeprefix(prefix).replace(".gamma", ".weight").replace(".beta", ".bias"): tensor
        for name, tensor in tensors.items()
    }


def _read_file(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        opening = file.read(20)
        file.seek(0)
        if opening.startswith(b"version https://git"):
            raise ValueError(f"{path.name} is only a Git LFS pointer. Run: git lfs pull")
        try:
            if path.suffix == ".safetensors":
                return _safetensors(path, file)
            return (_zipped if opening.startswith(b"PK") else _unzipped)(path, file)
        except Exception as error:  # an unpickler raises whatever it runs into
            raise ValueError(
                f"{path.name} is damaged, or holds more than weights ({first_line(error)})."
            ) from error


def _safetensors(path: Path, file: IO[bytes]) -> dict[str, Tensor]:
    size = int.from_bytes(file.read(8), "little")
    header = json.loads(file.read(min(size, _LONGEST_HEADER)))
    header.pop("__metadata__", None)
    tensors = {}
    for name, own in header.items():
        shape = tuple(own["shape"])
        steps = tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))
        tensors[name] = Tensor(path, own["dtype"], 8 + size + own["data_offsets"][0], shape, steps)
    return tensors


class _Unpickler(pickle.Unpickler):
    """Builds dictionaries and notes where tensors lie. No code that the file names is run."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        super().__init__(file)
        self.path = path
        self.sizes: dict[str, int] = {}  # of each storage, in bytes

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _STORAGES:
            return _STORAGES[name]
        known = {
            "collections.OrderedDict": OrderedDict,
            "torch._utils._rebuild_tensor_v2": self._tensor,
            "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
        }
        if (own := known.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"it names {module}.{name}")
        return own

    def persistent_load(self, pid: Any) -> tuple[str, str, int]:
        _, (kind, size), key, _, count, *_ = pid
        self.sizes[key] = count * size
        return key, kind, size

    def _tensor(self, storage: Any, first: int, shape: Any, steps: Any, *_: Any) -> Any:
        key, kind, size = storage
        return key, Tensor(self.path, kind, first * size, tuple(shape), tuple(steps))


def _placed(state: dict[str, Any], starts: dict[str, int]) -> dict[str, Tensor]:
    return {name: replace(own, start=starts[key] + own.start) for name, (key, own) in state.items()}


def _zipped(path: Path, file: IO[bytes]) -> dict[str, Tensor]:
    """Since torch 1.6: a pickle and each storage, in a zip file with no compression."""
    with zipfile.ZipFile(file) as archive:
        members = {own.filename.partition("/")[2]: own for own in archive.infolist()}
        with archive.open(members["data.pkl"]) as pickled:
            state = (unpickler := _Unpickler(path, pickled)).load()
    starts = {}
    for key in unpickler.sizes:
        member = members[f"data/{key}"]
        if member.compress_type != zipfile.ZIP_STORED:
            raise ValueError("it has been compressed")
        file.seek(member.header_offset + 26)  # to the lengths of the name and the extra field
        starts[key] = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
    return _placed(state, starts)


def _unzipped(path: Path, file: IO[bytes]) -> dict[str, Tensor]:
    """Before that: five pickles, and then each storage after its length."""
    for _ in range(3):
        _Unpickler(path, file).load()
    state = (unpickler := _Unpickler(path, file)).load()
    keys = _Unpickler(path, file).load()
    starts, position = {}, file.tell()
    for key in keys:
        starts[key] = position + 8
        position = starts[key] + unpickler.sizes[key]
    return _placed(state, starts)
