"""The lines of a column file that hold no token, and the mark on a model's guesses."""

import re
from pathlib import Path

from pal.formats.files import Opener, line_blocks, numbered_lines

DOCUMENT_MARK = "-DOCSTART-"
GUESS_MARK = "pal:predicted"  # a column between the token and the tag, on each line that is a guess
_MARK = re.compile(rf" *{DOCUMENT_MARK}(?![^ \t])|# newdoc(?: id ?=([^\t]*))? *$")
_COMMENT = re.compile(r"# [\w.]+( id)? = [^\t]*$")  # as in CoNLL-U; a lone # is a token


def is_document_mark(line: str) -> bool:
    return _MARK.match(line) is not None


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def has_guesses(path: Path, opener: Opener | None = None) -> bool:
    """Whether any line has the mark, however the file has been cut, joined or saved since."""
    return any(GUESS_MARK.encode() in block for block in line_blocks(path, opener))


def document_ids(path: Path, opener: Opener | None = None) -> dict[int, str]:
    """Return each `# newdoc id` by its document's number, which counts the marks up to its own."""
    marks = filter(None, (_MARK.match(line) for _, line in numbered_lines(path, opener)))
    ids = ((mark[1] or "").strip() for mark in marks)
    return {number: id_ for number, id_ in enumerate(ids, 1) if id_}
