"""A web page as raw text: what a browser shows of it, with no markup."""

import codecs
import html
import re
from collections.abc import Iterator
from contextlib import suppress

from pal.formats import files
from pal.formats.readers import prose
from pal.formats.readers.input_file import InputFile
from pal.formats.sources import Source

SUFFIXES = (".html", ".htm", ".xhtml")
_OPENING = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:(?!-->).)*-->\s*)*<(?:!doctype\s+html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_DECLARED = re.compile(
    r"""<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE
)
# How browsers take these declarations.
_MEANT = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}
# What XHTML means otherwise than HTML: an element that closes itself, and a section of plain text
_XML = re.compile(
    r"<(script|style)\b[^<>]*(?<!/)>.*?</\1|<(?!br\b)([\w:-]+)([^<>]*)/>|<!\[CDATA\[(.*?)]]>",
    re.DOTALL,
)


def recognises(file: InputFile) -> bool:
    return file.suffix in SUFFIXES or bool(_OPENING.match("\n".join(file.head[:50])))


def read(file: InputFile) -> Iterator[Source]:
    from pal.formats.readers.html_text import Page

    content = _content(file).decode().removeprefix("\ufeff")
    if file.suffix == ".xhtml" or content.lstrip().startswith("<?xml"):
        content = _XML.sub(_as_html, content)
    page = Page(content, file.path)
    yield prose.source_of(file, "web page", page.text, page.headings)


def _as_html(part: re.Match[str]) -> str:
    if part[1]:
        return part[0].replace("<![CDATA[", "").replace("]]>", "")
    return f"<{part[2]}{part[3]}></{part[2]}>" if part[2] else html.escape(part[4])


def _content(file: InputFile) -> bytes:
    """The page as UTF-8. An editor that saves one as UTF-8 leaves its old declaration in it."""
    files.refuse_large_document(file.path)
    declared = None if file.options.encoding else _DECLARED.search("\n".join(file.head))
    if declared and not files.shows_utf8(file.path.read_bytes()):
        with suppress(LookupError):
            if not (name := codecs.lookup(declared[1]).name).startswith("utf"):
                return files.as_utf8(file.path, _MEANT.get(name, name))
    return file.text().encode()
