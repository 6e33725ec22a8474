"""Tiny pretrained models with random weights, made with no download and no torch."""

import json
import struct

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tests.helpers import clinic

FAMILIES = ["bert", "roberta", "xlm-roberta"]
WIDTH, LAYERS, POSITIONS = 32, 4, 64
TEXT = [sentence.tokens for sentence in clinic(30)]
_WORDS = sorted({word for tokens in TEXT for word in tokens})[::2]  # the rest are spelt out
_LETTERS = [chr(code) for code in range(33, 127)]
_SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def _numbered(pieces):
    return {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}


def make_tokenizer(family):
    if family == "bert":
        special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        pieces = [*special, *_LETTERS, *(f"##{letter}" for letter in _LETTERS), *_WORDS]
        tokenizer = Tokenizer(models.WordPiece(_numbered(pieces), unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        tokenizer.add_special_tokens(special)
        return tokenizer
    if family == "roberta":
        merges = [("Ġ", letter) for letter in "abcdefghiop"] + [("i", "n"), ("e", "r")]
        pieces = [*_SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
        tokenizer = Tokenizer(models.BPE(_numbered(pieces), merges))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    else:
        pieces = ["▁", *_LETTERS, *(f"▁{word}" for word in _WORDS)]
        scored = [(piece, -99.0) for piece in _SPECIAL] + [(piece, -2.0) for piece in pieces]
        tokenizer = Tokenizer(models.Unigram(scored, 3, False))
        steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.add_special_tokens(_SPECIAL)
    return tokenizer


def make_weights(family, seed=0):
    """Each number fits a bfloat16 and a float16, so that all formats hold the same model."""
    rng, weights = np.random.default_rng(seed), {}

    def draw(name, scale, *shape, around=0):
        weights[name] = (np.rint(rng.normal(around, scale, shape) * 64) / 64).astype(np.float32)

    def dense(name, outputs, inputs):
        draw(f"{name}.weight", inputs**-0.5, outputs, inputs)
        draw(f"{name}.bias", 0.2, outputs)

    def norm(name):
        draw(f"{name}.weight", 0.2, WIDTH, around=1)
        draw(f"{name}.bias", 0.4, WIDTH)

    rows = {"word": make_tokenizer(family).get_vocab_size(), "token_type": 2}
    for kind, count in (rows | {"position": POSITIONS + 2 * (family != "bert")}).items():
        draw(f"embeddings.{kind}_embeddings.weight", 0.6 if kind == "word" else 0.3, count, WIDTH)
    norm("embeddings.LayerNorm")
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            dense(f"{layer}.attention.{name}", WIDTH, WIDTH)
        dense(f"{layer}.intermediate.dense", 2 * WIDTH, WIDTH)
        dense(f"{layer}.output.dense", WIDTH, 2 * WIDTH)
        norm(f"{layer}.attention.output.LayerNorm")
        norm(f"{layer}.output.LayerNorm")
    return weights


def save_weights(path, weights, kind="F32"):
    """As safetensors."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, numbers in weights.items():
        if kind == "BF16":
            stored = (numbers.view(np.uint32) >> 16).astype("<u2").tobytes()
        else:
            stored = numbers.astype({"F32": "<f4", "F16": "<f2", "I8": "i1"}[kind]).tobytes()
        offsets = [len(data), len(data := data + stored)]
        header[name] = {"dtype": kind, "shape": numbers.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def make_model(folder, family="bert", weights=None, **changes):
    """`changes` are to config.json."""
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = make_tokenizer(family)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    save_weights(folder / "model.safetensors", weights or make_weights(family))
    config = {
        "model_type": family,
        "vocab_size": tokenizer.get_vocab_size(),
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 4,
        "max_position_embeddings": POSITIONS + 2 * (family != "bert"),
        "type_vocab_size": 2,
        "pad_token_id": int(family != "bert"),
    }
    (folder / "config.json").write_text(json.dumps(config | changes))
    return folder
