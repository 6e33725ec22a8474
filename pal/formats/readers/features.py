"""The named values that a tool gives a span or relation, as its attributes, codes and notes."""

import re
from collections.abc import Iterable
from typing import Any

from pal.annotation.records import Details, Link
from pal.formats.readers.id_columns import folded
from pal.formats.readers.rows import as_name
from pal.formats.readers.span_lists import type_name

CODE_NAMES = ("identifier", "cui", "conceptid", "entityid", "kbid")
_DATABASES = ("mesh", "omim", "umls", "ncbigene", "ncbitaxonomy", "uniprot", "snomed", "chebi")
_NOTE_NAMES = ("comment", "comments", "note", "notes")
_NO_CODE = ("", "-", "-1", "None")
_PLAIN_CODE = re.compile(r"\s*[\w.:-]*\d[\w.:-]*\s*")
_WITH_SOURCE = re.compile(r"([^\W\d][\w.-]*):(?!//)(.+)")


def details_of(values: Iterable[tuple[str, Any]]) -> Details:
    """Turn named values into details. False flags are dropped, and a name's values are joined."""
    attributes: dict[str, str | bool] = {}
    links, notes = list[Link](), list[str]()
    for name, given in values:
        if not (value := as_name(given)) or value == "false":
            continue
        if (key := folded(name)) in (*CODE_NAMES, *_DATABASES):
            links += links_in(value, type_name(name) if key in _DATABASES else "")
        elif key in _NOTE_NAMES:
            notes.append(value)
        elif (name := type_name(name)) in attributes:
            attributes[name] = f"{attributes[name]}, {value}"
        elif name:
            attributes[name] = value == "true" or value
    return Details(tuple(attributes.items()), tuple(dict.fromkeys(links)), tuple(notes))


def links_in(value: str, source: str = "") -> list[Link]:
    """Return the codes in a list such as MESH:D1,MESH:D2. A variant such as c|DEL|13 is one."""
    parts = re.split("[,;|]", value)
    codes = map(str.strip, parts) if all(map(_PLAIN_CODE.fullmatch, parts)) else [value]
    return [
        Link(named[1], named[2]) if (named := _WITH_SOURCE.fullmatch(code)) else Link(source, code)
        for code in codes
        if code not in _NO_CODE
    ]
