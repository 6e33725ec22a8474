"""Cutting tokens into a model's word pieces, with no need of transformers."""

from collections.abc import Iterator
from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from pal.learning.encoders.folder import TOKENIZER, TOKENIZER_CONFIG, first_line, read_json
from pal.text.sentences import Tokens

_PLAIN = ("", "Bert", "Roberta")  # tokenizers that their vocabulary files describe in full
_ENDS = (("[CLS]", "[SEP]"), ("<s>", "</s>"))


def obstacle(folder: Path) -> str | None:
    """Say why the folder's tokenizer cannot be built, if it cannot."""
    if (folder / TOKENIZER).exists():
        return None
    named = (read_json(folder / name) for name in (TOKENIZER_CONFIG, "config.json"))
    kind = next(
        (str(config["tokenizer_class"]) for config in named if config.get("tokenizer_class")), ""
    )
    if kind.removesuffix("Fast").removesuffix("Tokenizer") not in _PLAIN:
        return f"it has no {TOKENIZER} for its {kind}"
    if not (folder / "vocab.txt").exists() and not _is_byte_level(folder):
        return f"it has no {TOKENIZER}, no vocab.txt, and no vocab.json with merges.txt"
    return None


def _is_byte_level(folder: Path) -> bool:
    return (folder / "vocab.json").exists() and (folder / "merges.txt").exists()


class Pieces:
    def __init__(self, folder: Path) -> None:
        try:
            self._tokenizer = tokenizer = _tokenizer(folder)
        except Exception as error:  # the library raises no narrower kind
            raise ValueError(f"its tokenizer cannot be read ({first_line(error)}).") from error
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        named = ([tokenizer.token_to_id(item) for item in pair] for pair in _ENDS)
        ends = next(
            (candidate for candidate in (tokenizer.encode("").ids, *named) if _is_pair(candidate)),
            None,
        )
        if ends is None:
            raise ValueError("its vocabulary has neither [CLS] and [SEP] nor <s> and </s>.")
        self.first, self.last = ends

    def windows(self, tokens: Tokens, longest: int) -> Iterator[tuple[list[int], list[int | None]]]:
        """Yield each window's pieces, and the token of each. Windows overlap by a quarter."""
        # A byte-level vocabulary knows the start of a word by the space; the others drop it.
        words = [" " + token.encode(errors="replace").decode() for token in tokens]
        pieces = self._tokenizer.encode(words, is_pretokenized=True, add_special_tokens=False)
        ids, owners, room, overlap = pieces.ids, pieces.word_ids, longest - 2, longest // 4
        for start in range(0, max(len(ids) - overlap, 1), room - overlap):
            window = slice(start, start + room)
            yield [self.first, *ids[window], self.last], [None, *owners[window], None]


def _is_pair(ids: list[int | None]) -> bool:
    return len(ids) == 2 and None not in ids


def _tokenizer(folder: Path) -> Tokenizer:
    options = read_json(folder / TOKENIZER_CONFIG)
    if (folder / TOKENIZER).exists():
        tokenizer = Tokenizer.from_str((folder / TOKENIZER).read_text(encoding="utf-8-sig"))
    elif _is_byte_level(folder):
        lines = _lines(folder / "merges.txt")
        merges = [tuple(line.split(" ")) for line in lines if not line.startswith("#version")]
        tokenizer = Tokenizer(models.BPE(read_json(folder / "vocab.json"), merges))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    else:
        rows = {piece: row for row, piece in enumerate(_lines(folder / "vocab.txt"))}
        if "[UNK]" not in rows:
            raise ValueError("vocab.txt has no [UNK]")
        # Many cased models do not say that they are. Their vocabulary shows it.
        is_cased = any(piece.isalpha() and piece.isascii() and piece.istitle() for piece in rows)
        tokenizer = Tokenizer(models.WordPiece(rows, unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=not is_cased)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    if isinstance(stored := tokenizer.normalizer, normalizers.BertNormalizer):
        tokenizer.normalizer = normalizers.BertNormalizer(
            clean_text=stored.clean_text,
            handle_chinese_chars=options.get("tokenize_chinese_chars", stored.handle_chinese_chars),
            strip_accents=options.get("strip_accents", stored.strip_accents),
            lowercase=options.get("do_lower_case", stored.lowercase),
        )
    return tokenizer


def _lines(path: Path) -> list[str]:
    """Return a file's lines, cut only at line feeds, since a piece may be another line break."""
    return path.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
