"""What calamine does not tell of a workbook: formats, superscripts, and what is not read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from pal.errors import PalError
from pal.formats import raised_text
from pal.formats.archives import (
    linked_parts,
    main_part,
    member_bytes,
    opened_archive,
    opened_member,
    xml_member,
)
from pal.formats.symbol_fonts import SYMBOL_FONTS, symbols
from pal.formats.tables.number_formats import BUILT_IN
from pal.formats.xml_parsing import Element, local, parse

_COLUMNS = 16_384  # of a sheet
_MERGED = "where a cell is merged over several rows, only the first has it."
_UNREAD_PARTS = {
    "xl/comments": "comments",
    "xl/drawings/drawing": "text boxes, charts and pictures",
}
# Each begins with plain letters, which are found many times faster than a pattern.
_MERGED_ROWS = re.compile(rb'mergeCell ref="[A-Z]+([0-9]+):[A-Z]+(?!\1")')
_SCRIPT = re.compile(rb"""vertAlign val=["']su""")
_SYMBOLS = re.compile(rb"""rFont val=["'](?:Symbol|Wingdings)["']""")
# A program that cannot calculate leaves a formula's result out, or else writes 0 and asks Excel to
# calculate all when it opens the file.
_UNCALCULATED = rb"<c (?![^>]*\bt=\"str\")[^>]*><f\b[^>]*>[^<]*</f>(?:<v ?/>|<v>%b</v>)?</c>"
_STYLED = rb"""<%bc (?=[^>]*?\bs=["'](%b)["']%b)(?:[^>]*?\br=["']([A-Z]+)([0-9]+))?[^>]*(?<!/)>"""
_PREFIX = re.compile(rb"<(\w+:|)worksheet\b")
_HIDDEN = re.compile(rb"""hidden=["'][1t][^<>]*>""")
_LINE = re.compile(rb"<(?:\w+:)?(?:(col)\s|row\s[^>]*(?<!/)>)")
_BOUND = re.compile(rb"""\bm(?:in|ax)=["']([0-9]+)""")
_STRUCK_OUT = re.compile(rb"""strike ?(?:/>|val=["'][1t])""")
_FALLBACKS = "{*}cellXfs/{*}AlternateContent/{*}Fallback/*"
_BYTES_IN_BLOCK = 1 << 18


@dataclass
class SheetSurvey:
    # The codes by column from 0, and by row from 1
    formats: dict[int, dict[int, str]] = field(default_factory=dict)
    lacks_results: bool = False  # of its formulas
    hidden_rows: int = 0
    hidden_columns: set[int] = field(default_factory=set)


class Survey(NamedTuple):
    sheets: defaultdict[str, SheetSurvey]
    notes: list[str]
    mends: dict[str, Callable[[Element], None]]  # for the parts that calamine would misread


def survey(path: Path) -> Survey:
    """Survey a workbook. Every part is unpacked, as calamine would not stop at its stated size."""
    notes, result = dict[str, None](), Survey(defaultdict(SheetSurvey), [], {})
    with opened_archive(path) as archive:
        try:
            sheets, (codes, fonts) = _sheets(archive, result), _styles(archive, result)
            if fonts:
                mend = partial(_spell_out_cells, fonts, _shared_texts(archive))
                result.mends.update(dict.fromkeys(sheets.keys() & archive.NameToInfo.keys(), mend))
        except (KeyError, ValueError, PalError):
            raise unreadable(path, "a part of it is missing or damaged") from None
        is_asked = b'fullCalcOnLoad="1"' in member_bytes(archive, main_part(archive))
        uncalculated = re.compile(_UNCALCULATED % (b"0?" * is_asked))
        with_text = {*sheets, *_parts(archive, "sharedStrings")}
        for part in archive.namelist():
            prefix = None
            for block in _blocks(archive, part):
                has_fonts = part not in with_text or block.rfind(b"rPr>") > 0
                if has_fonts and (_SCRIPT.search(block) or _SYMBOLS.search(block)):
                    result.mends.setdefault(part, _spell_out_scripts)
                if has_fonts and _STRUCK_OUT.search(block):
                    notes["what is struck out in it was read like any other text."] = None
                if part in sheets:
                    sheet, prefix = result.sheets[sheets[part]], prefix or _PREFIX.search(block)
                    if _MERGED_ROWS.search(block, block.rfind(b"</row>")):  # they follow the rows
                        notes[_MERGED] = None
                    if block.rfind(b"</f>") > 0 and uncalculated.search(block):
                        sheet.lacks_results = True
                    if block.rfind(b"hidden=") > 0:
                        _add_hidden(sheet, block)
                    if codes and not _add_formats(
                        sheet, block, prefix[1] if prefix else b"", codes
                    ):
                        raise PalError(f"{path} does not number its cells. Open it, and save it.")
        for start, what in _UNREAD_PARTS.items():
            if any(name.startswith(start) for name in archive.namelist()):
                notes[f"its {what} were not read."] = None
    return result._replace(notes=[*result.notes, *notes])


def unreadable(path: Path, cause: str) -> PalError:
    return PalError(
        f"{path} cannot be read as an Excel file: {cause}. If you trust it, open it in Excel or "
        "LibreOffice, and save it again as .xlsx."
    )


def _add_hidden(sheet: SheetSurvey, block: bytes) -> None:
    for end in _HIDDEN.finditer(block):
        tag = block[block.rfind(b"<", 0, end.start()) : end.end()]
        if (line := _LINE.match(tag)) and not line[1]:
            sheet.hidden_rows += 1
        elif line and (bounds := [min(int(n[:9]), _COLUMNS) for n in _BOUND.findall(tag)]):
            sheet.hidden_columns.update(range(min(bounds) - 1, max(bounds)))


def _add_formats(sheet: SheetSurvey, block: bytes, prefix: bytes, codes: dict[bytes, str]) -> bool:
    """Return whether each cell that has a format says where it is."""
    unstyled = rb"|(?![^>]*\bs=)" * (b"0" in codes)  # a cell that names no style has the first
    columns = defaultdict[bytes, dict[int, str]](dict)
    for style, letters, row in re.findall(_STYLED % (prefix, b"|".join(codes), unstyled), block):
        columns[letters][int(row or 0)] = codes[style or b"0"]
    for letters, column in columns.items():
        sheet.formats.setdefault(_column(letters), {}).update(column)
    return b"" not in columns


def mended_copy(path: Path, surveyed: Survey) -> BytesIO:
    from lxml import etree

    with opened_archive(path) as archive, ZipFile(copy := BytesIO(), "w") as written:
        for part in dict.fromkeys(archive.namelist()):
            content = member_bytes(archive, part)
            if mend := surveyed.mends.get(part):
                mend(root := parse(content, path))
                content = etree.tostring(root, encoding="UTF-8")
            written.writestr(part, content)
    copy.seek(0)
    return copy


def _spell_out_scripts(root: Element) -> None:
    for text in root.iter("{*}si", "{*}is"):
        _spell_out(text)


def _spell_out(text: Element, font: str = "") -> None:
    """Put all of a cell's text into its first run, with 10⁹ and not 109, and µg and not mg.

    A run with no format has the `font` of the cell.
    """
    runs, pieces = text.findall("{*}r/{*}t") or text.findall("{*}t") * bool(font), []
    for run in runs:
        settings = {local(s.tag): s.get("val") for s in run.getparent().iterfind("{*}rPr/*")}
        letters, name = run.text or "", settings.get("rFont", font)
        letters = symbols(letters, name) if name in SYMBOL_FONTS else letters
        pieces.append(raised_text.BY_ALIGNMENT.get(settings.get("vertAlign", ""), str)(letters))
        run.text = ""
    if runs:
        runs[0].text = raised_text.settled("".join(pieces))
        runs[0].set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _spell_out_cells(fonts: dict[str, str], shared: list[Element], sheet: Element) -> None:
    """Spell out a sheet's texts, given the font of symbols that some styles have."""
    for cell in sheet.iter("{*}c"):
        font, number = fonts.get(cell.get("s", "0"), ""), cell.findtext("{*}v") or ""
        if font and cell.get("t") == "s" and number.isdecimal() and int(number) < len(shared):
            cell[:] = [text := deepcopy(shared[int(number)])]
            text.tag = text.tag.removesuffix("si") + "is"
            cell.set("t", "inlineStr")
        for text in cell.iterfind("{*}is"):
            _spell_out(text, font)


def _parts(archive: ZipFile, kind: str) -> list[str]:
    return [link.part for link in linked_parts(archive, main_part(archive)) if link.kind == kind]


def _shared_texts(archive: ZipFile) -> list[Element]:
    parts = _parts(archive, "sharedStrings")
    return [text for part in parts for text in xml_member(archive, part).iterfind("{*}si")]


def _drop_modules(workbook: Element) -> None:
    """Take out old macro modules, which are listed as sheets that have no part."""
    for sheet in workbook.findall("{*}sheets/*"):
        if not _link_of(sheet):
            sheet.getparent().remove(sheet)


def _take_fallbacks(styles: Element) -> None:
    """Keep one of the two forms in which Hancom Office writes each style."""
    for fallback in styles.findall(_FALLBACKS):
        (both := fallback.getparent().getparent()).getparent().replace(both, fallback)


def _link_of(sheet: Element) -> str:
    return next((value for key, value in sheet.items() if local(key) == "id"), "")


def _sheets(archive: ZipFile, surveyed: Survey) -> dict[str, str]:
    """Return the name of each sheet by its part."""
    links = linked_parts(archive, main := main_part(archive))
    parts = {link.id: link.part for link in links}
    sheets = xml_member(archive, main).findall("{*}sheets/*")
    if not all(map(_link_of, sheets)):
        surveyed.mends[main] = _drop_modules
    return {parts.get(_link_of(sheet), ""): sheet.get("name") for sheet in sheets}


def _styles(archive: ZipFile, surveyed: Survey) -> tuple[dict[bytes, str], dict[str, str]]:
    """Return the format's code, and the font of symbols, of each style that has one."""
    codes, fonts = {}, {}
    for part in _parts(archive, "styles"):
        if (root := xml_member(archive, part)).findall(_FALLBACKS):
            surveyed.mends[part] = _take_fallbacks
            _take_fallbacks(root)
        known = {str(number): code for number, code in BUILT_IN.items()}
        known |= {f.get("numFmtId"): f.get("formatCode") for f in root.iterfind("{*}numFmts/*")}
        names = {
            str(number): name.get("val")
            for number, font in enumerate(root.iterfind("{*}fonts/*"))
            for name in font.iterfind("{*}name")
        }
        for number, style in enumerate(root.iterfind("{*}cellXfs/*")):
            if (font := names.get(style.get("fontId"))) in SYMBOL_FONTS:
                fonts[str(number)] = font
            if (code := known.get(style.get("numFmtId")) or "@").lower() not in ("general", "@"):
                codes[b"%d" % number] = code
    return codes, fonts


def _blocks(archive: ZipFile, part: str) -> Iterator[bytes]:
    """Yield the part in blocks, none of which ends inside a cell."""
    with opened_member(archive, part) as content:
        rest = b""
        while block := content.read(_BYTES_IN_BLOCK):
            end = block.rfind(b"c>") + 2
            end = end if end > 1 else block.rfind(b">") + 1 or len(block)
            yield rest + block[:end]
            rest = block[end:]
        yield rest


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
