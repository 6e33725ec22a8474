"""LangExtract's annotated documents: quoted phrases, most of which it has given a place."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from pal.annotation.records import Details
from pal.formats.readers import rows
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.quoted import Quote, details_of, placed
from pal.formats.readers.quotes import note_losses
from pal.formats.readers.span_lists import type_name, unpacked, whole_number
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.standoff.tasks import expecting
from pal.text.quotes import place_quotes

_KIND = "LangExtract document"


def recognises(file: InputFile) -> bool:
    lists = [unpacked(row.values.get("extractions")) for row in file.sample]
    firsts = [listed[0] for listed in lists if isinstance(listed, list) and listed]
    return any(isinstance(first, dict) and "extraction_class" in first for first in firsts) or (
        [] in lists and not firsts and "document_id" in file.sample[0].values
    )


def read(file: InputFile) -> Iterator[Source]:
    key = rows.text_key(file)
    for row in file.table.rows():
        source = rows.source_of(file, row, _KIND, key, ["extractions"])
        listed = unpacked(row.values.get("extractions"))
        if source.text and isinstance(listed, list) and not file.options.ignore_labels:
            with expecting(row.where, "LangExtract's output"):
                marks = _marks(file, row.where, source.name, source.text, listed)
            checked = file.is_checked(bool(marks), "row", source.name)
            source = replace(source, marks=marks, checked=checked)
        yield source


def _marks(file: InputFile, where: str, name: str, text: str, extractions: list[Any]) -> list[Mark]:
    """Place the extractions. Their offsets count only if the phrase fits, as some are partial."""
    marks, unplaced = [], []
    for entry in extractions:
        details = details_of(entry.get("attributes") or {})
        details = details.plus(Details(notes=tuple(filter(None, [entry.get("description")]))))
        quote = Quote(rows.as_name(entry["extraction_text"]), type_name(entry["extraction_class"]))
        interval = entry.get("char_interval") or {}
        start, end = (whole_number(interval.get(edge)) or 0 for edge in ("start_pos", "end_pos"))
        if start >= 0 and place_quotes(text[start:end], [quote.text]) == [(0, end - start)]:
            marks.append(Mark(where, quote.type, ((start, end),), text[start:end], "", details))
        else:
            unplaced.append(quote._replace(details=details))
    placing = placed(where, text, unplaced, taken=(mark.fragments[0] for mark in marks))
    note_losses(file, name, placing)
    taken = {(mark.type, mark.fragments) for mark in marks}
    return marks + [mark for mark in placing.marks if (mark.type, mark.fragments) not in taken]
