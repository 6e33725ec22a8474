"""Telling which columns of a file with a token on each row hold tags."""

import re
from collections.abc import Sequence

from pal.formats.files import line_blocks
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.tokens import is_tag
from pal.text.sentences import Span
from pal.text.tags import TagStyle

Rows = Sequence[Sequence[str]]
REMARK = re.compile(r'"?#+[ \t]')  # how a comment starts, but also the token #
_SENTENCE = re.compile(r".{3}[。！？]| .*[.!?]$")
_PHRASES = {"NP", "VP", "PP"}  # the types of a column of syntax, as CoNLL-2003 has beside its names


def cells(rows: Rows, column: int) -> list[str]:
    return [row[column] if column < len(row) else "" for row in rows]


def tag_columns(file: InputFile, rows: Rows, width: int) -> list[int]:
    """Return the columns where most rows have a tag, or many have O and the rest a few words."""
    tagged = []
    for column in range(width):
        values = cells(rows, column)
        tags = [value for value in values if is_tag(file, value)]
        mostly = len(tags) > 0.6 * len(rows) and (set(tags) != {"0"} or len(rows) > 50)
        few_words = all(map(str.isidentifier, values)) and 2 * len(set(values)) <= len(rows)
        if mostly and not {"O", "0"} & set(values) and _has_prose(rows, width):
            continue  # codes such as B-12, beside what is said about them
        if mostly or (few_words and values.count("O") >= max(3, 0.2 * len(rows))):
            tagged.append(column)
    # A column of zeros, such as a flag, only looks like tags.
    return [c for c in tagged if not all(v.isdecimal() for v in cells(rows, c) if v)] or tagged


def goes_on(style: TagStyle, tags: Sequence[str], following: str) -> bool:
    """Whether a tag continues a chunk that these began with B-. In IOB1, I- begins one too."""
    role, type_ = style.parse(following)
    earlier = (parsed for parsed in map(style.parse, reversed(tags)) if parsed != ("I", type_))
    return role in ("I", "E") and next(earlier, None) == ("B", type_)


def cut_chunk(file: InputFile, is_last: bool = True) -> re.Match[bytes] | None:
    """Find the first empty line inside a chunk. `is_last` says that no column follows the tags."""
    start, end = r"[^\r\n]*[ \t]", r"(?:\r\n|\r(?!\n)|\n)"
    rest = (r"[ \t]*" if is_last else r"(?:[ \t][^\r\n]*)?") + end
    inside = rf"(?:(?={start}[IM]-\1{rest})[^\r\n]*{end})*"
    cut = rf"B-(\S+){rest}{inside}(?P<gap>(?:[ \t]*{end})+){start}[IMEL]-\1(?!\S)"
    matches = map(re.compile(cut.encode()).search, line_blocks(file.path, file.stream.open))
    return next(filter(None, matches), None)


def _has_prose(rows: Rows, width: int) -> bool:
    columns = (cells(rows, column) for column in range(width))
    return any(2 * sum(bool(_SENTENCE.search(v)) for v in column) > len(rows) for column in columns)


def _spans(file: InputFile, rows: Rows, column: int) -> Sequence[Span]:
    return file.options.style.spans(value or "O" for value in cells(rows, column))


def less_syntax(file: InputFile, rows: Rows, columns: Sequence[int]) -> list[int]:
    """Drop the columns that hold phrases of syntax, unless those are the project's types."""
    ignored = _PHRASES - set(file.options.types)
    kept = [c for c in columns if not ignored & {span.type for span in _spans(file, rows, c)}]
    return kept or list(columns)


def are_layers(file: InputFile, rows: Rows, columns: Sequence[int]) -> bool:
    """Whether the columns hold different spans, such as names and the names inside them.

    Columns with mostly the same spans are two opinions, or coarse and fine types.
    """
    layers = [{span[:2] for span in _spans(file, rows, column)} for column in columns]
    repeats = sum(map(len, layers)) - len(set().union(*layers))
    return len(layers) > 1 and 2 * repeats <= sum(map(len, layers)) - max(map(len, layers))
