"""The architecture that BERT, RoBERTa and XLM-R share, as a checkpoint holds it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pal.errors import quote
from pal.learning.encoders.folder import CONFIG, read_json
from pal.learning.encoders.weights import Tensor, read_weights
from pal.text.corpus import Array

FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")
_PLAIN = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}


class Affine(NamedTuple):
    weight: Array  # (out, in) for a dense layer, and (width,) for a normalisation
    bias: Array

    def __call__(self, inputs: Array) -> Array:
        outputs: Array = inputs @ self.weight.T + self.bias
        return outputs


class Block(NamedTuple):
    """Half a layer. It computes norm(x + back(middle(into(x))))."""

    into: Affine
    middle: Callable[[Array], Array]
    back: Affine
    norm: Affine


def obstacle(config: dict[str, Any]) -> str | None:
    """Say how the model differs from this architecture, if it does."""
    if (kind := _kind(config)) not in FAMILIES:
        return f"it is of the type {quote(kind)}, not BERT, RoBERTa or XLM-R"
    odd = [key for key, plain in _PLAIN.items() if config.get(key, plain) != plain]
    if "AutoModel" in config.get("auto_map", ()):
        return "it has code of its own"
    return f"its {odd[0]} is {config[odd[0]]}" if odd else None


def _kind(config: dict[str, Any]) -> str:
    """Return the model's type, which the first BERT checkpoints do not name."""
    return str(config.get("model_type", "bert" if "type_vocab_size" in config else "unknown"))


def size(config: dict[str, Any], key: str) -> int:
    if not isinstance(value := config.get(key), int) or value < 1:
        raise ValueError(f"{CONFIG} has no {key}.")
    return value


class Bert:
    def __init__(self, folder: Path) -> None:
        config = read_json(folder / CONFIG)
        if cause := obstacle(config):
            raise ValueError(f"{cause}.")
        self._tensors = read_weights(folder)
        self.width, self.heads = size(config, "hidden_size"), size(config, "num_attention_heads")
        if self.width % self.heads:
            raise ValueError(f"the hidden_size in {CONFIG} is no multiple of its heads.")
        self._inner = size(config, "intermediate_size")
        self.epsilon = float(config.get("layer_norm_eps", 1e-12))
        self.words, positions, types = (
            self._tensor(f"embeddings.{kind}_embeddings.weight", None, self.width)
            for kind in ("word", "position", "token_type")
        )
        # RoBERTa counts positions from after its padding piece. All text is of the first type.
        first = 0 if _kind(config) == "bert" else config.get("pad_token_id", 1) + 1
        self.positions: Array = positions.read()[first:] + types.read()[0]
        self.first_norm = self._affine("embeddings.LayerNorm", self.width)

    def blocks(self, layer: int) -> tuple[Block, Block]:
        """Return a layer's attention, and then its feed-forward network."""

        def part(name: str, *shape: int) -> Affine:
            return self._affine(f"encoder.layer.{layer}.{name}", *shape)

        width, inner = self.width, self._inner
        three = [part(f"attention.self.{role}", width, width) for role in ("query", "key", "value")]
        attention = Block(
            Affine(*map(np.concatenate, zip(*three, strict=True))),
            self._attend,
            part("attention.output.dense", width, width),
            part("attention.output.LayerNorm", width),
        )
        return attention, Block(
            part("intermediate.dense", inner, width),
            lambda inputs: inputs * special.ndtr(inputs),  # GELU
            part("output.dense", width, inner),
            part("output.LayerNorm", width),
        )

    def embed(self, ids: Sequence[int]) -> Array:
        """Return the first layer's input: (pieces, width)."""
        words = np.concatenate([self.words.read(slice(id_, id_ + 1)) for id_ in ids])
        return self._normalise(words + self.positions[: len(ids)], self.first_norm)

    def apply(self, block: Block, states: Array) -> Array:
        return self._normalise(states + block.back(block.middle(block.into(states))), block.norm)

    def _normalise(self, states: Array, norm: Affine) -> Array:
        deviation = np.sqrt(states.var(axis=1, keepdims=True) + self.epsilon)
        scaled: Array = (states - states.mean(axis=1, keepdims=True)) / deviation * norm.weight
        return scaled + norm.bias

    def _attend(self, three: Array) -> Array:
        queries, keys, values = three.reshape(len(three), 3, self.heads, -1).transpose(1, 2, 0, 3)
        shares = special.softmax(queries @ keys.swapaxes(1, 2) / keys.shape[2] ** 0.5, axis=2)
        mixed: Array = (shares @ values).swapaxes(0, 1).reshape(len(three), -1)
        return mixed

    def _affine(self, name: str, *shape: int) -> Affine:
        weight = self._tensor(f"{name}.weight", *shape)
        bias = self._tensor(f"{name}.bias", shape[0])
        return Affine(weight.read(), bias.read())

    def _tensor(self, name: str, *shape: int | None) -> Tensor:
        if (tensor := self._tensors.get(name)) is None:
            raise ValueError(f"its weights lack {name}.")
        pairs = zip(shape, tensor.shape, strict=False)
        if len(shape) != len(tensor.shape) or any(
            wanted not in (None, has) for wanted, has in pairs
        ):
            raise ValueError(f"its {name} has the shape {tensor.shape}, at odds with {CONFIG}.")
        return tensor
