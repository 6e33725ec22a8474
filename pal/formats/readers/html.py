"""A web page as raw text: what a browser shows of it, with no markup."""

import codecs
import html
import re
from collections.abc import Iterator
from contextlib import suppress

from pal.formats import files
from pal.formats.readers import prose
from pal.formats.readers.input_file import HTML_SUFFIXES, InputFile
from pal.formats.sources import Source

_OPENING = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:(?!-->).)*-->\s*)*<(?:!doctype\s+html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_DECLARED = re.compile(
    r"""<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE
)
# How browsers take these declarations.
_MEANT = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}
_XHTML = re.compile(r"""<\?xml\b|<!DOCTYPE[^>]*XHTML|<html\s[^>]*/1999/xhtml""", re.IGNORECASE)
# In HTML, no text is shown after one of these until its end tag.
_SWALLOWING = (
    "script|style|title|textarea|iframe|xmp|noscript|noframes|noembed|template|video|audio|canvas|"
    "select|datalist"
)
_ATTRIBUTES = r"""(?:\s(?:[^<>"']|"[^"]*"|'[^']*')*)?"""
_SELF_CLOSED = re.compile(rf"<(?:{_SWALLOWING}){_ATTRIBUTES}/>", re.IGNORECASE)
# What XHTML means otherwise than HTML, which is a section of plain text and an element that closes
# itself, and the comments and code in which those mean nothing
_XML = re.compile(
    rf"<(?:!\[CDATA\[(?P<text>.*?)(?:]]>|\Z)|!--.*?(?:-->|\Z)|(?!br\b)(?P<tag>[\w:-]+){_ATTRIBUTES}/>"
    r"|(?P<code>script|style)\b.*?(?:</(?P=code)|\Z))",
    re.DOTALL | re.IGNORECASE,
)
_CLOSED = "Read past a tag such as <script/>, which hides what follows from a browser, in {}"


def recognises(file: InputFile) -> bool:
    return file.suffix in HTML_SUFFIXES or bool(_OPENING.match("\n".join(file.head[:50])))


def read(file: InputFile) -> Iterator[Source]:
    from pal.formats.readers.html_text import Page

    content = _content(file).decode().removeprefix("\ufeff")
    is_xhtml = file.suffix == ".xhtml" or bool(_XHTML.search("\n".join(file.head)[:2_000]))
    mended = _as_html(content, is_xhtml) if is_xhtml or _SELF_CLOSED.search(content) else content
    page = Page(mended, file.path)
    page.headings.update([_CLOSED] * (mended != content and not is_xhtml))
    yield prose.source_of(file, "web page", page.text, page.headings)


def _as_html(content: str, is_xhtml: bool) -> str:
    """Give end tags to the elements that close themselves: in HTML, to those that swallow text."""

    def mended(part: re.Match[str]) -> str:
        if not (tag := part["tag"]):
            if not is_xhtml:
                return part[0]
            if part["text"] is not None:
                return html.escape(part["text"])
            return part[0].replace("<![CDATA[", "").replace("]]>", "")
        if _SELF_CLOSED.match(part[0]):
            following = re.compile(rf"<(/?){tag}\b", re.IGNORECASE).search(content, part.end())
            lacks_end = not (following and following[1])
        else:
            lacks_end = is_xhtml
        return f"{part[0][:-2]}></{tag}>" if lacks_end else part[0]

    return _XML.sub(mended, content)


def _content(file: InputFile) -> bytes:
    """Return the page as UTF-8. An editor that saves one so leaves its old declaration in it."""
    files.refuse_large_document(file.path)
    declared = None if file.options.encoding else _DECLARED.search("\n".join(file.head))
    if declared and not files.shows_utf8(file.path.read_bytes()):
        with suppress(LookupError):
            if not (name := codecs.lookup(declared[1]).name).startswith("utf"):
                return files.as_utf8(file.path, _MEANT.get(name, name))
    return file.text().encode()
