"""Cutting tokens into word pieces for the torch runtime, with the tokenizer of transformers.

Versions of that library build different tokenizers from the same files. So a runtime's name has a
digest of how its tokenizer cuts a sample, and a model runs only where that is the same.
"""

import json
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import transformers
from xxhash import xxh32_hexdigest

from pal.learning.encoders.folder import TOKENIZER, first_line, read_json
from pal.learning.encoders.remedies import INSTALL_EXTRA, UnknownMarksError
from pal.learning.encoders.runtime import LONGEST_WINDOW, Window
from pal.text.sentences import Tokens

LOCAL_AND_NO_CODE = {"trust_remote_code": False, "local_files_only": True}
# Saved models hold digests of this sample, so it must never change.
_SAMPLE = (
    "The patient's BRCA1 ( mg/kg ) hydroxychloroquine 2024 3.5 % , don’t \u2026 na\u00efve "
    "cafe\u0301 Åsa STRASSE \ufb01brosis m\u00b2 \u00b5g \uff21\uff22 co\u00adop Москва 東京 "
    "한국어 سلام हिंदी \U0001f642 [SEP] </s>"
)


class TorchPieces:
    def __init__(self, folder: Path, is_recorded: bool = True, marks: bool | None = None) -> None:
        """Load the tokenizer. Models of formats 1 and 2 record no pieces, and get transformers'.

        Where those hang on its version, `marks` must say whether words had their starts marked.
        """
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        _require_sentencepiece(folder)
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                folder,
                add_prefix_space=marks is not False,
                split_special_tokens=is_recorded,
                **LOCAL_AND_NO_CODE,
            )
        except Exception as error:  # the file system and each architecture have their own
            raise ValueError(first_line(error)) from error
        if not self.tokenizer.is_fast:
            raise ValueError("it is not an encoder with a fast tokenizer, such as BERT.")
        # A byte-level vocabulary knows the start of a word by the space before it.
        is_byte_level = "ByteLevel" in repr(self.tokenizer.backend_tokenizer.pre_tokenizer)
        self._mark = " " * (is_byte_level and (is_recorded or bool(marks)))
        if not is_recorded and marks is None and self._depends_on_version(folder):
            raise UnknownMarksError(
                "transformers 4 and 5 cut words differently for the model's encoder, and this "
                "older model does not show which it was trained with. Train it again, with: "
                "pal tag --save-model"
            )

    def _depends_on_version(self, folder: Path) -> bool:
        """Whether only one of transformers 4 and 5 marks the starts of words when asked to.

        Version 4 does so if that is its file's only step, and 5 if it has a class of its own.
        """
        steps = read_json(folder / TOKENIZER).get("pre_tokenizer") or {}
        if '"ByteLevel", "add_prefix_space": false' not in json.dumps(steps):
            return False
        is_generic = type(self.tokenizer) is transformers.PreTrainedTokenizerFast
        return is_generic == bool(steps["type"] == "ByteLevel")

    @cached_property
    def digest(self) -> str:
        (window,) = self.windows([tuple(_SAMPLE.split())], LONGEST_WINDOW)
        return xxh32_hexdigest(json.dumps(window).encode())

    def windows(self, sentences: Sequence[Tokens], longest: int) -> list[Window]:
        """Cut sentences into windows that overlap by a quarter. This is not thread-safe."""
        pieces = self.tokenizer(
            [
                [self._mark + token.encode(errors="replace").decode() for token in tokens]
                for tokens in sentences
            ],
            is_split_into_words=True,
            truncation=True,
            max_length=longest,
            stride=longest // 4,
            return_overflowing_tokens=True,
        )
        numbered = zip(pieces["overflow_to_sample_mapping"], pieces["input_ids"], strict=True)
        return [Window(words, ids, pieces.word_ids(n)) for n, (words, ids) in enumerate(numbered)]


def _require_sentencepiece(folder: Path) -> None:
    """Raise if sentencepiece is needed but missing, where transformers would ask for tiktoken."""
    is_installed = all(map(find_spec, ("sentencepiece", "google", "google.protobuf")))
    if not is_installed and not (folder / TOKENIZER).exists() and any(folder.glob("*.model")):
        raise ValueError(f"its vocabulary needs sentencepiece and protobuf. {INSTALL_EXTRA}")
