"""The runtime for any architecture, and for a GPU. It needs the `encoder` extra.

Saved models depend on its very numbers.
"""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
import transformers

from pal.learning.encoders.folder import first_line
from pal.learning.encoders.runtime import LONGEST_WINDOW, PADDING_STEP, Batch, Window
from pal.learning.encoders.torch_pieces import LOCAL_AND_NO_CODE, TorchPieces
from pal.text.corpus import Array
from pal.text.sentences import Tokens


def _device_and_precision() -> tuple[str, torch.dtype]:
    if torch.cuda.is_available():
        return "cuda", torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return "cpu", torch.bfloat16 if capabilities.get("avx512_bf16") else torch.float32


class OnTorch:
    def __init__(
        self, folder: Path, pieces: TorchPieces, precision: torch.dtype | None = None
    ) -> None:
        self._pieces = pieces
        self.device, usual = _device_and_precision()
        try:
            model = transformers.AutoModel.from_pretrained(folder, **LOCAL_AND_NO_CODE)
        except Exception as error:  # the file system and each architecture have their own
            raise ValueError(first_line(error)) from error
        if model.config.is_encoder_decoder:
            raise ValueError("it is not an encoder, such as BERT.")
        model.pooler = None  # not used
        self.model = model.to(self.device, precision or usual).eval()
        self.width: int = model.config.hidden_size
        self.pieces_in_batch = 512 if self.device == "cpu" else 4096
        positions = getattr(model.config, "max_position_embeddings", LONGEST_WINDOW) - 2
        longest = min(pieces.tokenizer.model_max_length, positions, LONGEST_WINDOW)
        self._longest = longest - longest % PADDING_STEP
        self._one_at_a_time = threading.Lock()

    def windows(self, sentences: Sequence[Tokens]) -> list[Window]:
        with self._one_at_a_time:
            return self._pieces.windows(sentences, self._longest)

    def run(self, batches: Sequence[Batch]) -> Iterator[Array]:
        return map(self._run, batches)

    def _run(self, batch: Batch) -> Array:
        """Return the mean of the upper third of the layers, each scaled to unit length."""
        ids = torch.full((batch.rows, batch.length), self._pieces.tokenizer.pad_token_id or 0)
        mask = torch.zeros_like(ids)
        mask[:, 0] = 1
        for row, (_, window, _) in enumerate(batch.windows):
            ids[row, : len(window)], mask[row, : len(window)] = torch.tensor(window), 1
        with self._one_at_a_time, torch.inference_mode():
            inputs = {"input_ids": ids.to(self.device), "attention_mask": mask.to(self.device)}
            layers = self.model(**inputs, output_hidden_states=True).hidden_states
            upper = torch.stack(layers[2 * (len(layers) - 1) // 3 :]).float()
            vectors: Array = torch.nn.functional.normalize(upper, dim=-1).mean(dim=0).cpu().numpy()
        return vectors
