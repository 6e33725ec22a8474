"""The one place where XML is parsed. No entity, DTD or schema is fetched from outside the file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from pal.errors import error_at

Element = Any  # lxml has no types
_OPTIONS = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
    "collect_ids": False,  # corpora repeat an xml:id now and then
}


@contextmanager
def _naming_faults(path: Path | str) -> Iterator[None]:
    from lxml import etree

    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = f"not XML that can be read ({error.msg.rsplit(', line ', 1)[0].strip()})."
        if error.code == etree.ErrorTypes.ERR_INVALID_ENCODING:
            cause = "not UTF-8 text, or not in the encoding that it declares. Save it as UTF-8."
        raise error_at(Path(path), error.lineno or 1, cause) from None


def parse(data: bytes, path: Path | str, encoding: str | None = None) -> Element:
    """Return the root. An `encoding` overrules the one that the file declares."""
    from lxml import etree

    with _naming_faults(path):
        return etree.fromstring(data, _parser(encoding))


@lru_cache(maxsize=4)  # to make one takes as long as to parse a page
def _parser(encoding: str | None) -> Any:
    from lxml import etree

    return etree.XMLParser(encoding=encoding, **_OPTIONS)


def each(content: IO[bytes], path: Path, name: str, encoding: str | None) -> Iterator[Element]:
    """Yield the elements of one name, each of which is emptied once the next is asked for."""
    from lxml import etree

    parser = etree.XMLPullParser(tag=f"{{*}}{name}", encoding=encoding, **_OPTIONS)
    with _naming_faults(path):
        while block := content.read(1 << 18):
            parser.feed(block)
            for _, element in parser.read_events():
                yield element
                element.clear()
        parser.close()


def first_names(start: bytes, encoding: str | None) -> list[str]:
    """Return the names of the elements that open in a file's first bytes, up to any fault."""
    from lxml import etree

    parser = etree.XMLPullParser(["start"], encoding=encoding, recover=True, **_OPTIONS)
    with suppress(etree.XMLSyntaxError):
        parser.feed(start)
    return [local(element.tag) for _, element in parser.read_events()]


def local(name: str) -> str:
    """Return the name of an element or attribute, less its namespace."""
    return name.rpartition("}")[2]
