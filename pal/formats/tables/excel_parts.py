"""What calamine does not tell of a workbook: its cells' formats, and what is not read."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from pal.errors import PalError
from pal.formats.archives import linked_parts, main_part, opened_archive, xml_member
from pal.formats.tables.number_formats import BUILT_IN
from pal.formats.xml_parsing import local

Formats = dict[int, list[tuple[int, str]]]  # by row from 1: each column from 0, with its code

_UNREAD_PARTS = {
    "xl/comments": "comments",
    "xl/drawings/drawing": "text boxes, charts and pictures",
}
# Each begins with plain letters, which are found many times faster than a pattern.
_NOTED = {
    re.compile(rb'mergeCell ref="[A-Z]+([0-9]+):[A-Z]+(?!\1")'): (
        "where a cell is merged over several rows, only the first has it."
    ),
    re.compile(rb'vertAlign val="superscript"'): "a superscript in a cell is read as usual text.",
}
_FORMULA = re.compile(rb"<c (?![^>]*\bt=\"str\")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>")
_STYLED = rb"""c(?<=[<:]c)(?=[^>]* s=["'](%b)["']%b)( [^>]*)(?<!/)>"""
_PLACE = re.compile(rb"""\br=["']([A-Z]+)([0-9]+)""")
_BYTES_IN_BLOCK = 1 << 20


def survey(path: Path) -> tuple[dict[str, Formats], list[str]]:
    """Return the formats by the name of their sheet, and the notes.

    Every part is unpacked once, since calamine would not stop at the size that one declares.
    """
    notes, formats = dict[str, None](), dict[str, Formats]()
    with opened_archive(path) as archive:
        try:
            sheets, codes = _sheets_and_codes(archive)
        except (KeyError, ValueError, PalError):
            raise PalError(f"{path} cannot be read as an Excel file: it is damaged.") from None
        unstyled = rb"|(?![^>]* s=)" * (b"0" in codes)  # a cell that names no style has the first
        styled = re.compile(_STYLED % (b"|".join(codes), unstyled))
        for part in archive.namelist():
            found = formats.setdefault(sheets.get(part, ""), {})
            for block in _blocks(archive, part):
                notes |= {note: None for sign, note in _NOTED.items() if sign.search(block)}
                if b"</f>" in block and _FORMULA.search(block):
                    notes["some formulas have no result yet. Open it, and save it again."] = None
                for style, cell in styled.findall(block) if codes and part in sheets else ():
                    if not (place := _PLACE.search(cell)):
                        raise PalError(f"{path} does not number its cells. Open it, and save it.")
                    entry = _column(place[1]), codes[style or b"0"]
                    found.setdefault(int(place[2]), []).append(entry)
        for start, what in _UNREAD_PARTS.items():
            if any(name.startswith(start) for name in archive.namelist()):
                notes[f"its {what} were not read."] = None
    return formats, list(notes)


def _sheets_and_codes(archive: ZipFile) -> tuple[dict[str, str], dict[bytes, str]]:
    """The name of each sheet by its part, and the code of each style that has one."""
    links = linked_parts(archive, main := main_part(archive))
    parts = {link.id: link.part for link in links}
    sheets = {
        parts.get(value, ""): sheet.get("name")
        for sheet in xml_member(archive, main).iterfind("{*}sheets/*")
        for key, value in sheet.items()
        if local(key) == "id"
    }
    codes = {}
    for root in (xml_member(archive, link.part) for link in links if link.kind == "styles"):
        known = {str(number): code for number, code in BUILT_IN.items()}
        known |= {f.get("numFmtId"): f.get("formatCode") for f in root.iterfind("{*}numFmts/*")}
        for number, style in enumerate(root.iterfind("{*}cellXfs/*")):
            if (code := known.get(style.get("numFmtId")) or "@").lower() not in ("general", "@"):
                codes[b"%d" % number] = code
    return sheets, codes


def _blocks(archive: ZipFile, part: str) -> Iterator[bytes]:
    """Yield the part in blocks, none of which ends inside a cell."""
    with archive.open(part) as content:
        rest = b""
        while block := content.read(_BYTES_IN_BLOCK):
            end = block.rfind(b"c>") + 2 if b"c>" in block else len(block)
            yield rest + block[:end]
            rest = block[end:]
        yield rest


@cache
def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
