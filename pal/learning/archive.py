"""Models and their parts as one .npz file: arrays, and JSON for the rest. Nothing is pickled."""

import json
from dataclasses import fields
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pal.errors import PalError
from pal.formats.arrays import UNREADABLE, read_arrays
from pal.learning.features.design import Features, Windowed
from pal.learning.features.encoder import Encoded, Encoder
from pal.learning.features.lexicons import Lexicons
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.spelling import OneHot
from pal.learning.features.word_vectors import Clusters, WordVectors
from pal.learning.models.model import Model
from pal.learning.states import States

T = TypeVar("T")

FORMAT = 2  # lexicons gained a field, which format 1 lacks
_PARTS = (Model, States, Features, Windowed, OneHot, WordVectors, Clusters, PoolVectors)
_CLASSES = {part.__name__: part for part in (*_PARTS, Lexicons, Encoder, Encoded)}


def to_bytes(whole: object, **facts: str) -> bytes:
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[names.setdefault(id(value), f"array{len(names)}")] = value
            return {"array": names[id(value)]}
        if isinstance(value, tuple):
            return {"tuple": [describe(item) for item in value]}
        if type(value) in _CLASSES.values():
            parts = {field.name: describe(getattr(value, field.name)) for field in fields(value)}
            return {"class": type(value).__name__, "fields": parts}
        return {"value": None if isinstance(value, Path) else value}  # caches do not travel

    description = json.dumps(
        {"format": FORMAT, "facts": facts, "content": describe(whole)}
    ).encode()
    np.savez(buffer := BytesIO(), description=np.frombuffer(description, np.uint8), **arrays)
    return buffer.getvalue()


def from_file(path: Path, kind: type[T]) -> tuple[T, dict[str, str]]:
    def build(node: Any) -> Any:
        if "class" in node:
            parts = {name: build(part) for name, part in node["fields"].items()}
            return _CLASSES[node["class"]](**parts)
        if "tuple" in node:
            return tuple(map(build, node["tuple"]))
        return arrays[node["array"]] if "array" in node else node["value"]

    try:
        arrays = read_arrays(path)
        description = json.loads(arrays["description"].tobytes())
        if description["format"] > FORMAT:
            raise PalError(f"{path} was saved by a newer PAL. Upgrade PAL to use it.")
        whole = build(description["content"])
    except UNREADABLE:
        whole = None
    if not isinstance(whole, kind):
        raise PalError(f"{path} is damaged, or is not a model that PAL saved.")
    return whole, description["facts"]
