"""The lines of a column file that hold no token: document marks and comments."""

import re
from pathlib import Path

from pal.formats.files import numbered_lines

DOCUMENT_MARK = "-DOCSTART-"
_MARK = re.compile(rf" *{DOCUMENT_MARK}(?![^ \t])|# newdoc(?: id ?=([^\t]*))? *$")
_COMMENT = re.compile(r"# [\w.]+( id)? = [^\t]*$")  # as in CoNLL-U; a lone # is a token


def is_document_mark(line: str) -> bool:
    return _MARK.match(line) is not None


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def document_ids(path: Path) -> dict[int, str]:
    """Each `# newdoc id`, by its document's number: the count of marks up to and with its own."""
    marks = filter(None, (_MARK.match(line) for _, line in numbered_lines(path)))
    ids = ((mark[1] or "").strip() for mark in marks)
    return {number: id_ for number, id_ in enumerate(ids, 1) if id_}
