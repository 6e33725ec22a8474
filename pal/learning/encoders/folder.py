"""The files of a pretrained model, laid out as transformers saves them."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pal.errors import PalError

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
# What these say is in tokenizer.json too, so a download that has that file often leaves them out.
REPEATED_IN_TOKENIZER = ("special_tokens_map.json", "added_tokens.json")
_TOKENIZER_EXTRAS = (TOKENIZER_CONFIG, *REPEATED_IN_TOKENIZER)
_VOCABULARIES = (
    *("vocab.txt", "vocab.json", "merges.txt"),
    *(
        "sentencepiece.bpe.model",
        "sentencepiece.model",
        "spiece.model",
        "spm.model",
        "tokenizer.model",
    ),
)
_WEIGHTS = (("model", ".safetensors"), ("pytorch_model", ".bin"))


def unloadable(name: object, cause: object) -> PalError:
    return PalError(f"The encoder {name} cannot be loaded: {first_line(cause)}")


def first_line(cause: object) -> str:
    return str(cause).strip().split("\n")[0]


def files_in(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if path.is_file())


def read_json(path: Path) -> dict[str, Any]:
    """Return a file's JSON object, or an empty one if there is no such file."""
    try:
        content = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise ValueError(f"{path.name} is not JSON ({error}).") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path.name} is not a JSON object.")
    return content


def tokenizer_files(files: Collection[str]) -> list[str]:
    """Return the files that the tokenizer is made from, or none if there is no vocabulary."""
    main = [TOKENIZER] if TOKENIZER in files else [name for name in _VOCABULARIES if name in files]
    return [name for name in _TOKENIZER_EXTRAS if name in files and main] + main


def weight_files(files: Collection[str]) -> list[str]:
    """Return the files that hold one copy of the weights: one, or shards and their index."""
    for stem, suffix in _WEIGHTS:
        if stem + suffix in files:
            return [stem + suffix]
        if (index := f"{stem}{suffix}.index.json") in files:
            shards = [
                name for name in files if name.startswith(f"{stem}-") and name.endswith(suffix)
            ]
            return [*sorted(shards), index]
    return []


def lacking(files: Collection[str]) -> str | None:
    """Name what a model with just these files is missing, if anything."""
    if CONFIG not in files:
        return CONFIG
    if not tokenizer_files(files):
        return f"{TOKENIZER} or vocabulary file"
    return None if weight_files(files) else "model.safetensors or pytorch_model.bin"


def model_files(files: Collection[str]) -> list[str]:
    """Return the files that are read, with the weights last."""
    return [CONFIG, *tokenizer_files(files), *weight_files(files)]
