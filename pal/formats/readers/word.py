"""Word's .docx as raw text: the headers, the body, the footnotes and endnotes, and the footers."""

from collections.abc import Iterator
from zipfile import ZipFile

from pal.errors import PalError
from pal.formats.archives import Member, linked_parts, main_part, opened_archive, xml_member
from pal.formats.legibility import UNKNOWN, WHITE
from pal.formats.readers import prose
from pal.formats.readers.file_kinds import damaged
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.word_ink import Paper
from pal.formats.readers.word_styles import Styles, setting, styles_in, value_of
from pal.formats.readers.word_text import Part
from pal.formats.sources import PARAGRAPH_BREAK, Source
from pal.formats.xml_parsing import Element, local

_ORDER = ("header", "body", "footnotes", "endnotes", "footer")


def recognises(file: InputFile) -> bool:
    return file.kind == "Word"


def read(file: InputFile) -> Iterator[Source]:
    if not prose.has_content(file, "Word"):
        return
    headings: set[str] = set()
    with opened_archive(file.path) as archive:
        try:
            texts = dict.fromkeys(_texts(archive, headings))  # sections may repeat a header
        except (KeyError, ValueError, PalError):
            raise damaged(file.path, "Word") from None
    text = PARAGRAPH_BREAK.join(filter(None, texts)).replace("\xad", "")  # pasted soft hyphens
    if not text and prose.PICTURES in headings:
        prose.refuse_scan(file)
    else:
        yield prose.source_of(file, "Word file", text, headings)


def _texts(archive: ZipFile, headings: set[str]) -> Iterator[str]:
    """Yield the text of each part that is shown, and add to the headings of notes."""
    links = linked_parts(archive, main := main_part(archive))
    parts = {link.kind: link.part for link in links if link.part in archive.NameToInfo}
    styles = styles_in(Member.of(archive, parts["styles"])) if "styles" in parts else Styles()
    if local((body := xml_member(archive, main)).tag) != "document":
        raise ValueError("The main part is another program's.")
    others = ((link.kind, link.part, link.id) for link in links if link.kind in _ORDER)
    ordered = sorted([("body", main, ""), *others], key=lambda p: (_ORDER.index(p[0]), p))
    roots = [body if name == main else xml_member(archive, name) for _, name, _ in ordered]
    paper = Paper(roots, styles, _page_colours(body, archive, parts.get("settings")))
    for root, (*_, id_) in zip(roots, ordered, strict=True):
        part = Part(root, styles, paper)
        if id_ and part.text and _is_turned_off(id_, body, archive, parts.get("settings")):
            headings.add(prose.HIDDEN)
        else:
            headings |= part.headings
            yield part.text


def _page_colours(body: Element, archive: ZipFile, settings: str | None) -> set[str]:
    """Return each colour that the page may have. Programs differ on one that is not turned on."""
    for background in body.iterchildren("{*}background"):
        shown = xml_member(archive, settings).iter("{*}displayBackgroundShape") if settings else ()
        colour = UNKNOWN if len(background) else setting(background) or WHITE  # it holds a picture
        return {colour} if any(map(setting, shown)) else {colour, WHITE}
    return {WHITE}


def _is_turned_off(id_: str, body: Element, archive: ZipFile, settings: str | None) -> bool:
    """Whether a header or footer is for first or even pages that have ceased to differ."""
    references = body.iter("{*}headerReference", "{*}footerReference")
    pages = {value_of(each, "type") for each in references if id_ in each.values()}
    if pages == {"even"} and settings:
        return not any(map(setting, xml_member(archive, settings).iter("{*}evenAndOddHeaders")))
    return pages == {"first"} and not any(map(setting, body.iter("{*}titlePg")))
