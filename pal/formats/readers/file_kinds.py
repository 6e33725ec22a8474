"""Telling the files that are not plain text by their first bytes, whatever they are named."""

import re
from pathlib import Path
from typing import Literal

from pal.errors import PalError
from pal.formats.archives import encrypted, opened_archive

Kind = Literal["Word", "PDF", "Excel", "Parquet", "packed", "text"]
KINDS: dict[str, Kind] = {
    **{".docx": "Word", ".docm": "Word", ".pdf": "PDF"},
    **{".xlsx": "Excel", ".xlsm": "Excel", ".parquet": "Parquet"},
}
_TO_WORD = "Save it as .docx, or convert many at once with: soffice --convert-to docx FILE…"
_TO_EXCEL = "Save it as .xlsx, or convert many at once with: soffice --convert-to xlsx FILE…"
_TO_PDF = "Export it as PDF."
_TO_CSV = "Export its table as CSV."
# What a file that PAL does not read is, and what to do about it
UNREAD = {
    ".doc": ("a Word file of the older kind", _TO_WORD),
    ".odt": ("an OpenDocument text", _TO_WORD),
    ".rtf": ("an RTF file", _TO_WORD),
    ".wpd": ("a WordPerfect file", _TO_WORD),
    ".pages": ("a Pages file", _TO_WORD),
    ".xls": ("an Excel file of the older kind", _TO_EXCEL),
    ".xlsb": ("a binary Excel file", _TO_EXCEL),
    ".ods": ("an OpenDocument spreadsheet", _TO_EXCEL),
    ".numbers": ("a Numbers file", _TO_CSV),
    **dict.fromkeys((".ppt", ".pptx", ".odp"), ("a presentation", _TO_PDF)),
    **dict.fromkeys((".msg", ".eml"), ("an e-mail", "Save it as text or HTML.")),
    **dict.fromkeys((".mht", ".mhtml"), ("a web archive", "Save it as HTML.")),
    ".epub": ("an e-book", "Unpack it, and name the folder."),
    **dict.fromkeys(
        (".sav", ".dta", ".sas7bdat", ".rds", ".rdata", ".sqlite", ".accdb", ".arrow", ".feather"),
        ("another program's data file", _TO_CSV),
    ),
    **dict.fromkeys(
        (".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar", ".tar"),
        ("an archive", "Unpack it, and name what it holds."),
    ),
    **dict.fromkeys(
        (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".bmp", ".heic", ".webp"),
        ("a picture", "If it is a scan, have its text recognised (OCR) first."),
    ),
}
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_STARTS = {b"{\\rtf": ".rtf", b"\x1f\x8b": ".gz", b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg"}
_OLD_PARTS = {"WordDocument": ".doc", "Workbook": ".xls"}
_FOLDERS: dict[str, Kind] = {"word": "Word", "xl": "Excel"}
_PDF = re.compile(rb"%PDF-[12]\.")
_WEB_PAGE = re.compile(rb"<html", re.IGNORECASE)  # which some systems export as .doc


def kind_of(path: Path, start: bytes) -> Kind:
    """Return a file's kind. One that PAL does not read is refused, with advice."""
    suffix = path.suffix.lower()
    named = KINDS.get(suffix)
    if not start:
        return "text"
    if _PDF.match(start) or (named == "PDF" and _PDF.search(start)):
        return "PDF"
    if start.startswith(b"PARE") and named == "Parquet":
        raise encrypted(path)
    if start.startswith(b"PAR1") and named == "Parquet":
        return "Parquet"
    if start.startswith(_ZIP):
        if kind := named if named in ("Word", "Excel") else _kind_of_archive(path):
            return kind
    elif start.startswith(_OLD_OFFICE):
        suffix = _old_office_suffix(path) or suffix
    elif suffix == ".doc" and _WEB_PAGE.search(start):
        return "text"
    suffix = next((s for mark, s in _STARTS.items() if start.startswith(mark)), suffix)
    if suffix in UNREAD:
        what, remedy = UNREAD[suffix]
        raise PalError(f"{path} is {what}, which PAL does not read. {remedy}")
    if named:
        raise damaged(path, named)
    return "packed" if start.startswith(_ZIP) or suffix == ".spacy" else "text"


def _kind_of_archive(path: Path) -> Kind | None:
    if path.suffix.lower() in (".zip", ".xlsb"):
        return None
    with opened_archive(path) as archive:
        folders = {name.partition("/")[0] for name in archive.namelist()}
    return next((kind for folder, kind in _FOLDERS.items() if folder in folders), None)


def _old_office_suffix(path: Path) -> str:
    """Tell an old Office file's suffix by its parts, or raise if it wraps an encrypted one."""
    content = path.read_bytes()
    if "EncryptedPackage".encode("utf-16-le") in content:
        raise encrypted(path)
    if path.suffix.lower() in UNREAD:
        return ""
    return next((s for part, s in _OLD_PARTS.items() if part.encode("utf-16-le") in content), "")


def damaged(path: Path, kind: Kind) -> PalError:
    return PalError(f"{path} is damaged, or is no {kind} file. Open it, and save it again.")
