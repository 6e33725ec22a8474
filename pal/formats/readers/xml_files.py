"""An input file as XML."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pal.errors import PalError
from pal.formats import xml_parsing
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.span_lists import whole_number
from pal.formats.xml_parsing import Element, local

SUFFIXES = (".xml", ".xmi")
_BYTES_IN_START = 8_000
_STARTS_WITH_TAG = re.compile(r"[\s\0\ufffd]*<\0?[?!\w]")  # also in UTF-16


@lru_cache(maxsize=1)  # each reader of XML asks in turn
def first_names(file: InputFile) -> list[str]:
    """Return the names of the root and of the elements next after it. Other files have none."""
    if not _STARTS_WITH_TAG.match(file.first_line):
        return []
    return xml_parsing.first_names(file.stream.start(_BYTES_IN_START).lstrip(), _encoding(file))


def root_name(file: InputFile) -> str:
    return next(iter(first_names(file)), "")


def root_of(file: InputFile, mended: bytes = b"") -> Element:
    return xml_parsing.parse((mended or file.stream.whole()).lstrip(), file.path, _encoding(file))


def each(file: InputFile, name: str) -> Iterator[Element]:
    with file.stream.open() as content:
        for element in xml_parsing.each(content, file.path, name, _encoding(file)):
            file.stream.position = content.tell()
            yield element


def _encoding(file: InputFile) -> str | None:
    """Return UTF-8 if an encoding was stated, since the stream has been converted already."""
    return "utf-8" if file.options.encoding else None


def place(file: InputFile, element: Element) -> str:
    return f"{file.path}, line {element.sourceline}"


def attributes(element: Element) -> dict[str, str]:
    return {local(name): value for name, value in element.items()}


def offset(file: InputFile, element: Element, name: str) -> int:
    if (number := whole_number(element.get(name))) is None:
        raise PalError(f"{place(file, element)}: <{local(element.tag)}> has no number as {name}.")
    return number
