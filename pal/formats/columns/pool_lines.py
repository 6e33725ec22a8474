"""What each line of a pool file means: a token, a break, a document mark or a header."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pal import limits
from pal.errors import PalError, error_at, quote
from pal.formats.columns.boundaries import is_comment, is_document_mark
from pal.formats.columns.labelled import TOKEN_HEADINGS, split_fields
from pal.formats.columns.line_memory import LineMemory
from pal.formats.files import decode_line
from pal.text.corpus import Array

BREAK = -1  # in place of a word's number, for a line that holds no token
MARK = -2  # likewise, for a line that begins a document
_REMEMBERED_LINES = 400_000
_LINES_TO_JUDGE_BY = 2_000


def is_header(line: bytes) -> bool:
    """Whether a line is a header. A lone `Word` or `Text` is not, as it may begin a sentence."""
    fields = split_fields(line.decode(errors="replace"))
    if len(fields) == 1:
        return fields[0] == "word" or fields[0].casefold() in ("token", "tokens")
    return (
        bool(fields)
        and fields[0].casefold() in TOKEN_HEADINGS
        and all(len(name) > 2 and name.replace("_", "").isalpha() for name in fields[1:])
    )


@dataclass(frozen=True)
class LineLayout:
    spaces_separate: bool = False  # the columns of a line that has no tab
    column: int = 0  # of the tokens

    def fields(self, line: str) -> list[str]:
        if "\t" in line:
            return [field.strip(" ") for field in line.rstrip(" \t").split("\t")]
        return (self.spaces_separate and split_fields(line)) or [line.strip(" ")]


def judge_layout(path: Path, block: bytes) -> LineLayout:
    lines = block.split(b"\n", _LINES_TO_JUDGE_BY)
    texts = [decode_line(line, path, n) for n, line in enumerate(lines[:_LINES_TO_JUDGE_BY], 1)]
    content = [text for text in texts if not (is_comment(text) or text.startswith("# newdoc"))]
    untabbed = [text for text in content if text.strip(" ") and "\t" not in text]

    def refuse(text: str, cause: str) -> PalError:
        return error_at(path, texts.index(text) + 1, f"{quote(text)} looks like {cause}")

    joined = [text for text in untabbed if text.endswith((",O", ";O", '"O"'))]
    if 2 * len(joined) > len(untabbed):
        raise refuse(joined[0], "columns with a comma or semicolon between them. Use a tab.")
    spaced = [text for text in untabbed if " " in text.strip(" ")]
    # In some languages most tokens have a space, but punctuation has none.
    layout = LineLayout(len(spaced) > 0.9 * len(untabbed))
    rows = [layout.fields(text) for text in content if not is_document_mark(text)]
    wide = [fields for fields in rows if len(fields) > 1]
    if layout.spaces_separate:
        uneven = max(Counter(map(len, wide)).values(), default=0) < 0.9 * len(wide)
        is_prose = uneven or all(text.endswith((".", "!", "?")) for text in spaced)
    else:
        is_prose = not wide and sum(len(split_fields(text)) for text in untabbed) > 3 * len(
            untabbed
        )
    if is_prose:
        raise refuse(spaced[0], "running text. Put one token on each line.")
    numbered = len(wide) > 2 and all(fields[0].isdecimal() for fields in wide)
    return LineLayout(layout.spaces_separate, int(numbered and wide[0][0] in ("0", "1")))


class WordNumbers(dict[bytes, int]):
    """Maps a line to the number of its word, working each new line out on first sight."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.layout = LineLayout()
        self.memory = LineMemory()
        self.words: dict[str, int] = {}

    def __missing__(self, line: bytes) -> int:
        number = self[line] = self.interpret(line, 0)
        return number

    def interpret(self, line: bytes, line_number: int) -> int:
        if line.isalnum() and len(line) <= limits.CHARACTERS_IN_TOKEN:  # most lines are this plain
            return self.words.setdefault(line.decode(), len(self.words))
        text = decode_line(line, self.path, line_number)
        if is_document_mark(text):
            return MARK
        fields = self.layout.fields(text)
        if fields == [""] or is_comment(text):
            return BREAK
        token = fields[min(self.layout.column, len(fields) - 1)]
        if not token:
            raise error_at(self.path, line_number, "the token's column is empty.")
        if len(token) > limits.CHARACTERS_IN_TOKEN:
            raise error_at(self.path, line_number, limits.LONG_TOKEN)
        return self.words.setdefault(token, len(self.words))

    def of(self, block: bytes, first: int) -> Array:
        """Return a number for each line of a block of whole lines, which follows `first` lines."""
        if len(self) > _REMEMBERED_LINES:
            self.clear()
        try:
            return self.memory.look_up(
                block, lambda new: np.fromiter(map(self.__getitem__, new), np.int32, len(new))
            )
        except PalError:
            for number, line in enumerate(block.splitlines(), first + 1):  # again, to say where
                self.interpret(line, number)
            raise
