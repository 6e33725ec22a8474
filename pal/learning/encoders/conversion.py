"""Writing a model's lower layers at 8 bits, in the format that CTranslate2 loads.

That format is versioned, and stays readable. The library's own converter needs torch, and holds
several copies of the model; this holds one layer at a time.
"""

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from pal.learning.encoders.bert import Affine, Bert
from pal.learning.encoders.weights import Tensor
from pal.text.corpus import Array

_VERSION, _REVISION = 6, 1  # of the file, and of its kind of model
_TYPES = ("float32", "int8", "int16")
_GELU = 3
_ROWS_AT_ONCE = 1_024
Variable = tuple[str, Any]


def convert(model: Bert, depth: int, sample: Sequence[int], folder: Path) -> None:
    """Write the first `depth` layers to the folder. `sample` is the pieces of any short text."""
    with (folder / "model.bin").open("wb") as file:
        file.write(struct.pack("<I", _VERSION) + _text("TransformerEncoderSpec"))
        file.write(struct.pack("<I", _REVISION))
        counted_at, count = file.tell(), 2
        file.write(bytes(4))
        _write_words(file, model.words)
        for name, value in _variables(model, depth, sample):
            _write(file, name, value.shape, value.dtype, [value])
            count += 1
        file.write(bytes(4))  # no aliases
        file.seek(counted_at)
        file.write(struct.pack("<I", count))
    # Pieces are given by number, so the vocabulary is a formality.
    marks = dict.fromkeys(("unk_token", "bos_token", "eos_token"), "<unk>")
    (folder / "config.json").write_text(json.dumps({"layer_norm_epsilon": model.epsilon, **marks}))
    (folder / "vocabulary.json").write_text('["<unk>"]')


def _variables(model: Bert, depth: int, sample: Sequence[int]) -> Iterator[Variable]:
    """Yield all the model's variables but the word table.

    At 8 bits, the step of a piece's numbers follows from the largest. In these models a few
    dimensions are always some twenty times the rest, which would drown those. So the states between
    blocks are shifted to lie around zero, and the next block's biases make up for it exactly.
    """
    yield "num_heads", np.int16(model.heads)
    yield "activation", np.int8(_GELU)
    yield "pre_norm", np.int8(False)
    yield "scale_embeddings", np.int8(False)
    yield "position_encodings/encodings", model.positions
    states = model.embed(sample)
    shift = _middle(states)
    yield from _norm("layernorm_embedding", model.first_norm, shift)
    for layer in range(depth):
        for kind, block in zip(("self_attention", "ffn"), model.blocks(layer), strict=True):
            name = f"layer_{layer}/{kind}"
            moved = np.flatnonzero(shift)
            made_up = (block.into.weight[:, moved] * shift[moved]).sum(axis=1)
            yield from _dense(f"{name}/linear_0", block.into, made_up)
            yield from _dense(f"{name}/linear_1", block.back, shift)
            states = model.apply(block, states)
            is_last = (layer, kind) == (depth - 1, "ffn")
            shift = np.zeros_like(shift) if is_last else _middle(states)
            yield from _norm(f"{name}/layer_norm", block.norm, shift)


def _middle(states: Array) -> Array:
    """Return each column's midrange in whole numbers, so that all machines agree on it."""
    middle: Array = np.rint((states.max(axis=0) + states.min(axis=0)) / 2).astype(np.float32)
    return middle


def _norm(name: str, norm: Affine, shift: Array) -> Iterator[Variable]:
    yield f"{name}/gamma", norm.weight
    yield f"{name}/beta", norm.bias - shift


def _dense(name: str, dense: Affine, added: Array) -> Iterator[Variable]:
    rows, scales = _quantised(dense.weight)
    yield f"{name}/weight", rows
    yield f"{name}/weight_scale", scales
    yield f"{name}/bias", dense.bias + added


def _quantised(matrix: Array) -> tuple[Array, Array]:
    """Return the rows in 8 bits, and what each was multiplied by."""
    largest = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
    if not np.isfinite(largest).all():
        raise ValueError("some of its weights are not numbers.")
    scales = np.float32(127) / np.maximum(largest, np.float32(1e-20))
    scaled = matrix * scales[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def _write_words(file: IO[bytes], words: Tensor) -> None:
    """Write the embeddings a part at a time, since they may be most of the model."""
    scales = np.empty(words.shape[0], np.float32)

    def parts() -> Iterator[Array]:
        for start in range(0, len(scales), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            rows, scales[block] = _quantised(words.read(block))
            yield rows

    _write(file, "embeddings/weight", words.shape, np.dtype(np.int8), parts())
    _write(file, "embeddings/weight_scale", scales.shape, scales.dtype, [scales])


def _write(
    file: IO[bytes], name: str, shape: Sequence[int], dtype: np.dtype[Any], parts: Iterable[Array]
) -> None:
    size = int(np.prod(shape)) * dtype.itemsize
    file.write(_text(f"encoder/{name}"))
    file.write(
        struct.pack(f"<B{len(shape)}IBI", len(shape), *shape, _TYPES.index(dtype.name), size)
    )
    file.writelines(part.tobytes() for part in parts)


def _text(text: str) -> bytes:
    return struct.pack("<H", len(text) + 1) + text.encode() + b"\0"
