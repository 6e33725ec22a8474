"""The lines of WebAnno TSV 3: its layers, its text, and a row for each token or part of one."""

import re
from itertools import accumulate
from typing import NamedTuple

from pal import limits
from pal.errors import quote
from pal.formats.files import refuse_conflict_marker
from pal.formats.readers.input_file import InputFile

_LAYER = re.compile(r"#T_(SP|CH|RL)=(.*)")
_ROW = re.compile(r"([0-9]+-[0-9]+(?:\.[0-9]+)?)\t([0-9]{1,12})-([0-9]{1,12})\t(.*)")
_ESCAPE = re.compile(r"\\(->|[\\\[\]|_;*tnrfb])")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}


class Layer(NamedTuple):
    kind: str  # SP for spans, CH for chains, RL for relations
    name: str
    features: list[str]  # one for each of its columns
    first_column: int


class Unit(NamedTuple):
    line: int
    address: str
    start: int  # in UTF-16 units
    end: int
    token: str
    cells: list[str]


class Parsed(NamedTuple):
    layers: list[Layer]
    text: str
    units: list[Unit]


def unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda match: _CONTROLS.get(match[1], match[1]), value)


def parse(file: InputFile) -> Parsed:
    declared: list[tuple[str, str, list[str]]] = []
    sentences: list[tuple[list[str], list[Unit]]] = []
    content = file.text().removeprefix("\ufeff")
    for number, line in enumerate(re.split("\r\n|\n|\r", content), 1):
        if layer := _LAYER.fullmatch(line.rstrip()):
            name, *features = layer[2].split("|")
            declared.append((layer[1], name, features or [""]))
        elif line.startswith("#Text="):
            if not sentences or sentences[-1][1]:
                sentences.append(([], []))
            # A tab in the text is escaped, so any at the end are a spreadsheet's.
            sentences[-1][0].append(unescaped(line.removeprefix("#Text=").rstrip("\t")))
        elif sentences and (row := _ROW.fullmatch(line)):
            token, *cells = row[4].rstrip("\t ").split("\t")
            unit = Unit(number, row[1], int(row[2]), int(row[3]), token, cells)
            sentences[-1][1].append(unit)
        elif line.strip() and not line.startswith("#"):
            refuse_conflict_marker(line, file.path, number)
            raise file.stream.error(
                number,
                f"{quote(line)} is not a row of WebAnno TSV 3, which has a position, offsets and "
                "a token with tabs between them, below a #Text= line.",
            )
    columns = list(accumulate((len(features) for _, _, features in declared), initial=0))
    layers = [Layer(*declaration, at) for declaration, at in zip(declared, columns, strict=False)]
    units = [unit for _, rows in sentences for unit in rows]
    for unit in units:
        # INCEpTION can leave the last columns out of a row that has nothing in them.
        if any(cell != "_" for cell in unit.cells[columns[-1] :]) or (
            columns[-1] and not unit.cells
        ):
            cause = f"{len(unit.cells)} columns of annotations, but the header has {columns[-1]}."
            raise file.stream.error(unit.line, cause)
        unit.cells.extend(["_"] * (columns[-1] - len(unit.cells)))
    return Parsed(layers, _text(file, sentences), units)


def _text(file: InputFile, sentences: list[tuple[list[str], list[Unit]]]) -> str:
    """Lay the sentences out at their offsets. The file does not say what was between them."""
    parts, length = [], 0
    for lines, units in sentences:
        gap = units[0].start - length if units else 1
        if not 0 <= gap <= limits.BYTES_IN_DOCUMENT - length:
            cause = (
                f"the sentence starts at {units[0].start}, but the text before ends at {length}."
            )
            raise file.stream.error(units[0].line, cause)
        parts.append("\n"[:gap].ljust(gap) + "\n".join(lines))
        length += len(parts[-1].encode("utf-16-le")) // 2
    return "".join(parts)
