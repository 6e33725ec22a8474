"""A PDF's text layer as raw text, page by page."""

import re
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from pal.errors import PalError, listed
from pal.formats.archives import encrypted
from pal.formats.readers import prose
from pal.formats.readers.file_kinds import damaged
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.pdf_columns import lines_of
from pal.formats.readers.pdf_glyphs import Printed
from pal.formats.readers.pdf_lines import running_text
from pal.formats.sources import Source

# From a font that has no table
_NO_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x80-\x9f\ufffd\uffff]")
_MOST_UNREADABLE = 0.2  # of a text, as a share
# A scanned page may have a little text stamped on it, such as a fax's header.
_CHARACTERS_IN_STAMP = 200
_SCANNED_SHARE = 0.5  # of a page's area
_SIDE_BY_SIDE = "Read across as a table, a row at a time: the columns of text in {}"


def recognises(file: InputFile) -> bool:
    return file.kind == "PDF"


def read(file: InputFile) -> Iterator[Source]:
    import pypdfium2

    if not prose.has_content(file, "PDF"):
        return
    headings: set[str] = set()
    pages, scanned, doubts, has_text = [], [], list[str](), False
    try:
        with pypdfium2.PdfDocument(file.path) as document:
            for number, page in enumerate(document, 1):
                printed = Printed(page)
                lines, is_doubtful = lines_of(list(printed.pieces()))
                pages.append(lines)
                doubts += (f"{doubt} on page {number}" for doubt in printed.direction.doubts)
                if is_doubtful:
                    headings.add(_SIDE_BY_SIDE)
                if _is_scan(page, printed.text):
                    scanned.append(str(number))
                elif lines:
                    has_text = True
                headings.update(_annotations(page))
                page.close()
            if document.count_attachments():
                headings.add(prose.EMBEDDED)
            if document.get_formtype() > pypdfium2.raw.FORMTYPE_ACRO_FORM:
                headings.add(prose.FORMS)
    except pypdfium2.PdfiumError as error:
        locks = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        raise (
            encrypted(file.path) if error.err_code in locks else damaged(file.path, "PDF")
        ) from None
    if scanned and not has_text:
        prose.refuse_scan(file)
        return
    if scanned:
        where = f"{file.path} (page {listed(scanned)})"
        remedy = "Have their text recognised (OCR) first."
        file.tally.add("Not read: the scanned pages of {}", "file", where, remedy)
    if doubts:
        cause = f"has right-to-left text, of which a PDF does not show {listed(doubts, 3)}"
        problem = f"{file.path} {cause}. Use the file that it was made from, if you can"
        file.options.findings.conflict(problem, "read in the likelier order")
    paired = running_text(pages).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text, unreadable = _NO_CHARACTER.subn("\ufffd", normalize("NFC", paired))
    if unreadable > _MOST_UNREADABLE * len(text):
        raise PalError(
            f"{file.path} has fonts that do not say which letters they draw. Have its text "
            "recognised (OCR) first, as for a scan."
        )
    yield prose.source_of(file, "PDF", text, headings)


def _is_scan(page: Any, text: str) -> bool:
    """Whether the page has something drawn and no text, or a stamp on a large picture."""
    from pypdfium2 import raw

    if len(text) > _CHARACTERS_IN_STAMP:
        return False
    pictures = [picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    if not text.strip():
        return bool(pictures) or raw.FPDFPage_CountObjects(page) > _CHARACTERS_IN_STAMP
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures)
    if area < _SCANNED_SHARE * page.get_width() * page.get_height():
        return False
    # Recognised text is laid over its scan unseen, however little there is.
    modes = map(raw.FPDFTextObj_GetTextRenderMode, page.get_objects([raw.FPDF_PAGEOBJ_TEXT]))
    return raw.FPDF_TEXTRENDERMODE_INVISIBLE not in modes


def _annotations(page: Any) -> Iterator[str]:
    """The heading of the note for each thing that lies on the page, outside its text layer."""
    from pypdfium2 import raw

    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            yield prose.FORMS
        elif kind == raw.FPDF_ANNOT_HIGHLIGHT:
            yield prose.HIGHLIGHTS
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            yield prose.COMMENTS
