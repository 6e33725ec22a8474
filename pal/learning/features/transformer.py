"""Running a frozen pretrained transformer. Only this module needs the `encoder` extra."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256

import numpy as np
import torch
import transformers

from pal.errors import PalError
from pal.text.corpus import Array
from pal.text.sentences import Tokens

_LONGEST_WINDOW = 512  # word pieces
_PADDING_STEP = 8


def _device_and_precision() -> tuple[str, torch.dtype]:
    if torch.cuda.is_available():
        return "cuda", torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return "cpu", torch.bfloat16 if capabilities.get("avx512_bf16") else torch.float32


class Transformer:
    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device, precision = _device_and_precision()
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, add_prefix_space=True, trust_remote_code=False
            )
            model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False)
        except Exception as error:  # the hub, the file system and each architecture have their own
            cause = str(error).strip().split("\n")[0]
            raise PalError(f"The encoder {name} cannot be loaded: {cause}") from error
        if not self.tokenizer.is_fast or model.config.is_encoder_decoder:
            raise PalError(f"{name} is not an encoder with a fast tokenizer, such as BERT.")
        model.pooler = None  # not used, and filled at random where a checkpoint has none
        identity = sha256(f"{self.device} {precision} {torch.__version__}".encode())
        identity.update(self.tokenizer.backend_tokenizer.to_str().encode())
        for weights in model.parameters():
            identity.update(weights.detach().float().numpy().data)
        self.identity = identity.hexdigest()[:16]
        self.model = model.to(self.device, precision).eval()
        self.width: int = model.config.hidden_size
        positions = getattr(model.config, "max_position_embeddings", _LONGEST_WINDOW) - 2
        longest = min(self.tokenizer.model_max_length, positions, _LONGEST_WINDOW)
        self.window = longest - longest % _PADDING_STEP

    def encode(self, sentences: Sequence[Tokens]) -> list[Array]:
        """For each token, the mean of its word pieces; zeros if it has none.

        A long sentence is cut into overlapping windows. A window always runs in a batch of the
        same shape, so its numbers do not depend on which other sentences are encoded with it.
        """
        pieces = self.tokenizer(
            [list(tokens) for tokens in sentences],
            is_split_into_words=True,
            truncation=True,
            max_length=self.window,
            stride=self.window // 4,
            return_overflowing_tokens=True,
        )
        by_length = defaultdict(list)
        for window, ids in enumerate(pieces["input_ids"]):
            by_length[-(-max(len(ids), 1) // _PADDING_STEP) * _PADDING_STEP].append(window)
        sums = [np.zeros((len(tokens), self.width), np.float32) for tokens in sentences]
        counts = [np.zeros(len(tokens), np.float32) for tokens in sentences]
        for length, windows in sorted(by_length.items()):
            rows = max((512 if self.device == "cpu" else 4096) // length, 1)
            for first in range(0, len(windows), rows):
                batch = windows[first : first + rows]
                vectors = self._run([pieces["input_ids"][window] for window in batch], rows, length)
                for window, own in zip(batch, vectors, strict=False):
                    number, owners = (
                        pieces["overflow_to_sample_mapping"][window],
                        pieces.word_ids(window),
                    )
                    for token, vector in zip(owners, own, strict=False):
                        if token is not None:
                            sums[number][token] += vector
                            counts[number][token] += 1
        return [
            (s / np.maximum(n, 1)[:, None]).astype(np.float16)
            for s, n in zip(sums, counts, strict=True)
        ]

    def _run(self, windows: list[list[int]], rows: int, length: int) -> Array:
        """The mean of the upper third of the layers, each scaled to unit length."""
        ids = torch.full((rows, length), self.tokenizer.pad_token_id or 0)
        mask = torch.zeros_like(ids)
        mask[:, 0] = 1
        for row, window in enumerate(windows):
            ids[row, : len(window)], mask[row, : len(window)] = torch.tensor(window), 1
        with torch.inference_mode():
            inputs = {"input_ids": ids.to(self.device), "attention_mask": mask.to(self.device)}
            layers = self.model(**inputs, output_hidden_states=True).hidden_states
            upper = torch.stack(layers[2 * (len(layers) - 1) // 3 :]).float()
            vectors: Array = torch.nn.functional.normalize(upper, dim=-1).mean(dim=0).cpu().numpy()
        return vectors
