"""A model as one .npz file: arrays, and JSON for the rest. Nothing is pickled."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import msgspec

from pal.errors import PalError
from pal.formats.arrays import UNREADABLE, decode_record, read_arrays, write_record
from pal.learning.archive import format1, reading, schema, writing
from pal.learning.layers.describer import Describer
from pal.learning.layers.learners import Layer, Nesting


class _Versioned(msgspec.Struct):
    format: int


class _Layers(msgspec.Struct):
    layers: tuple[Layer, ...] = ()


def to_bytes(describer: Describer, language: str) -> bytes:
    """Return the model's file. It has no suggestions, and tags as if there had never been any."""
    description = writing.describe(model := describer.model.alone(), language)
    description.layers = tuple(
        Nesting(writing.describe_nested(layer.model, model))
        if isinstance(layer, Nesting)
        else layer
        for layer in describer.trained
    )
    write_record(description, buffer := BytesIO())
    return buffer.getvalue()


def places_around(file: Path) -> list[Path]:
    """Return the folder of a saved model, and the one above it, which is usually its project."""
    folders = dict.fromkeys((file.parent.resolve(), file.resolve().parent))  # it may be a link
    return [place for folder in folders for place in (folder, folder.parent)]


def from_file(source: Path | bytes, near: Sequence[Path] = ()) -> tuple[Describer, str]:
    """Load a model from a file or its content, with the language that its text was cut by.

    An encoder's folder is looked for around the file, and `near` names further places.
    """
    path = source if isinstance(source, Path) else "The model"
    places = (*(places_around(source) if isinstance(source, Path) else ()), *near)
    try:
        arrays = read_arrays(source)
        description = arrays["description"].tobytes()
        version = msgspec.json.decode(description, type=_Versioned).format
        if version > schema.FORMAT:
            raise PalError(f"{path} was saved by a newer PAL. Upgrade PAL to use it.")
        model, language = (format1 if version == 1 else reading).build(arrays, places)
        count = len(model.states)
        shapes = (sum(model.features.widths), count), (count, count)
        layers = decode_record(arrays, _Layers).layers
        fit = all(layer.model.fits(model) for layer in layers if isinstance(layer, Nesting))
        if fit and (model.weights.shape, model.transitions.shape) == shapes:
            return Describer(model, layers), language
    except (*UNREADABLE, IndexError, AttributeError):
        pass
    raise PalError(f"{path} is damaged, or is not a model that PAL saved.")
