"""A PDF's text layer as raw text, page by page."""

import re
from collections.abc import Collection, Iterator
from typing import Any
from unicodedata import normalize

from pal.errors import PalError, listed
from pal.formats.archives import encrypted
from pal.formats.pdf.broken_words import with_whole_words
from pal.formats.pdf.columns import lines_of, may_cut_row
from pal.formats.pdf.drawing import Drawing
from pal.formats.pdf.flow import running_text
from pal.formats.pdf.fonts import Fonts
from pal.formats.pdf.layer import NOTHING
from pal.formats.pdf.ligatures import with_ligatures
from pal.formats.pdf.margins import line_number_places, take_margins
from pal.formats.pdf.pieces import Piece
from pal.formats.pdf.printed import printed_on
from pal.formats.readers import prose
from pal.formats.readers.file_kinds import damaged
from pal.formats.readers.input_file import InputFile
from pal.formats.sources import PARAGRAPH_BREAK, Source

# From a font that has no table
_NO_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x80-\x9f\ufffd\uffff]")
_PRIVATE = re.compile("[\ue000-\uf8ff\U000f0000-\U0010ffff]")
_MOST_UNREADABLE = 0.2  # of a text, as a share
# A scanned page may have a little text stamped on it, such as a fax's header.
_CHARACTERS_IN_STAMP = 200
_SIDE_BY_SIDE = "Read across as a table, a row at a time: the columns of text in {}"
_RECOGNISED = "Read as recognised (OCR) text: the unseen words that lie on pictures in {}"
_MARKS = "Read where they are drawn, which may be a letter off: the vowel marks in {}"
_UNSHAPING = re.compile("(?i)reportlab|fpdf|pdfbox")  # these may not fit a mark to its letter
_UNNAMED = "Read by their codes, and so perhaps wrongly: characters that fonts may misname, in {}"
_MISNAMED = "Read by their shapes: signs such as µ and = that their fonts misname, in {}"
_LIGATURES = "Read as the words that they make: joined letters such as fi that fonts misname, in {}"
_LATE = "Put in their lines, or else at a page's end: the words that are drawn out of order in {}"
_NUMBERED = "Put last, as line numbers: the numbers at the left edge of the text in {}"
_CUT = "Perhaps read in two parts, as the layout is unclear: some sentences or cells in {}"
# The first word of a paragraph that runs on to a full stop
_SENTENCE_END = re.compile(r"\n\n([^\W\d_]+),? (?:[^\s.]+ ){3}[^\n\t]*\.")
_HYPHENS = "Read as the likelier word: some that a hyphen parts at a line's end in {}"


def recognises(file: InputFile) -> bool:
    return file.kind == "PDF"


def read(file: InputFile, numbered: Collection[float] = ()) -> Iterator[Source]:
    """A manuscript is read a second time, once it is known where its lines are `numbered`."""
    import pypdfium2

    if not prose.has_content(file, "PDF"):
        return
    headings, fonts, numbers = set[str](), Fonts(), list[str]()
    pages, scanned, doubts, has_text = list[list[Piece]](), [], list[str](), False
    try:
        with pypdfium2.PdfDocument(file.path) as document:
            maker = document.get_metadata_value("Producer")
            for number, page in enumerate(document, 1):
                drawing, annotations = Drawing(page, number - 1), list(_annotations(page))
                drawing.remove_hidden([box for _, box in annotations])
                printed = printed_on(page, len(pages), drawing, fonts, numbered)
                numbers += filter(None, [printed.line_numbers])
                if pieces := printed.pieces():
                    pages.append(pieces)
                doubts += (f"{doubt} on page {number}" for doubt in printed.direction.doubts)
                headings.update(heading for heading, _ in annotations)
                scanned += [str(number)] * (is_scan := _is_scan(drawing, printed.lines.text))
                has_text |= bool(pieces) and not is_scan
                signs = {
                    prose.HIDDEN: drawing.hides_text,
                    _RECOGNISED: drawing.is_recognised,
                    prose.PICTURES: drawing.has_pictures and not (is_scan or drawing.is_recognised),
                    prose.FORMS: drawing.has_tick_boxes(),
                    prose.STRUCK_OUT: printed.rules.strike_out,
                    _LATE: printed.has_late_words,
                    _UNNAMED: printed.lines.has_unnamed,
                    _MARKS: printed.direction.has_marks_between and _UNSHAPING.search(maker),
                }
                headings.update(filter(signs.get, signs))
                page.close()
            if document.count_attachments():
                headings.add(prose.EMBEDDED)
            if document.get_formtype() > pypdfium2.raw.FORMTYPE_ACRO_FORM:
                headings.add(prose.FORMS)
    except pypdfium2.PdfiumError as error:
        locks = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        is_locked = error.err_code in locks
        raise (encrypted(file.path) if is_locked else damaged(file.path, "PDF")) from None
    if not numbered and (numbered := line_number_places(pages)):
        yield from read(file, numbered)
        return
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
    headings.update([_MISNAMED] * fonts.have_misnamed)
    headings.update([_UNNAMED] * fonts.may_have_misnamed)
    text = _text_of(pages, numbers, maker, headings)
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    headings.update([_UNNAMED] * (not text.isascii() and bool(_PRIVATE.search(paired))))
    text, unreadable = _NO_CHARACTER.subn("\ufffd", normalize("NFC", paired))
    if unreadable > _MOST_UNREADABLE * len(text):
        raise PalError(
            f"{file.path} has fonts that do not say which letters they draw. Have its text "
            "recognised (OCR) first, as for a scan."
        )
    yield prose.source_of(file, "PDF", text, headings)


def _text_of(pages: list[list[Piece]], numbers: list[str], maker: str, headings: set[str]) -> str:
    """Return the text with what stands in its margins last, and add the headings of its notes."""
    margins = take_margins(pages) + numbers
    headings.update([_NUMBERED] * bool(numbers))
    lines, is_doubtful = lines_of(pages)
    headings.update([_SIDE_BY_SIDE] * is_doubtful)
    text = PARAGRAPH_BREAK.join([running_text(lines), *margins])
    text, is_guessed = with_whole_words(text.replace(NOTHING, ""), "TeX" in maker)
    text, is_completed = with_ligatures(text)
    headings.update([_HYPHENS] * is_guessed, [_LIGATURES] * is_completed)
    is_cut = may_cut_row(lines) or any(map(str.islower, _SENTENCE_END.findall(text)))
    headings.update([_CUT] * is_cut)
    return text


def _is_scan(drawing: Drawing, text: str) -> bool:
    """Whether the page has something drawn and no text, or a stamp on a large picture."""
    if not text.strip():
        return drawing.has_pictures or drawing.count > _CHARACTERS_IN_STAMP
    return (
        len(text) <= _CHARACTERS_IN_STAMP and not drawing.is_recognised and drawing.scan_start >= 0
    )


def _annotations(page: Any) -> Iterator[tuple[str, list[float]]]:
    """Yield the note's heading and the box of each thing that lies on the page's text layer."""
    from pypdfium2 import raw

    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
        raw.FPDFPage_CloseAnnot(annotation)
        left, right = sorted([rect.left, rect.right])
        bottom, top = sorted([rect.bottom, rect.top])
        if kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            named = {raw.FPDF_ANNOT_WIDGET: prose.FORMS, raw.FPDF_ANNOT_HIGHLIGHT: prose.HIGHLIGHTS}
            yield named.get(kind, prose.COMMENTS), [left, bottom, right, top]
