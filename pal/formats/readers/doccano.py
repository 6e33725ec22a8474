"""doccano's exports: JSON lines, alone or in a ZIP with a file for each annotator."""

import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from pal.errors import PalError
from pal.formats.archives import opened_archive
from pal.formats.readers import offsets, rows, spans
from pal.formats.readers.input_file import JSON_SUFFIXES, InputFile
from pal.formats.readers.span_lists import listed_spans
from pal.formats.sources import Source
from pal.formats.standoff.tasks import BATCH_FIELD
from pal.formats.tables.json_table import JsonTable
from pal.formats.tables.lines import Stream

# Fields that show who wrote a row: from version 1.8, up to 1.2, and in a round that PAL sent out
_SIGNS = {"Comments", "annotation_approver", BATCH_FIELD}
_SHARED = "all"  # the one file of a project in which annotations are shared
_UNANNOTATED = "unknown"  # the file in which versions 1.3 to 1.6 put rows that have no spans


def recognises(file: InputFile) -> bool:
    if file.suffix == ".zip":
        return True
    if not spans.recognises(file):
        return False
    first = file.sample[0].values
    return bool(
        first.keys() & _SIGNS or _has_data(file) or {"entities", "relations"} <= first.keys()
    )


def _has_data(file: InputFile) -> bool:
    """Whether the text is called `data`, as in versions 1.3 to 1.6."""
    first = file.sample[0].values if file.sample else {}
    return "text" not in first and isinstance(first.get("data"), str)


def read(file: InputFile) -> Iterator[Source]:
    if file.suffix != ".zip":
        yield from _read_rows(file)
        return
    with opened_archive(file.path) as archive:
        for annotator, stream in _members(file, archive):
            member = InputFile(file.path, file.name, file.options, file.tally, stream)
            member.is_json = True
            yield from (replace(row, annotator=annotator) for row in _read_rows(member))


def _read_rows(file: InputFile) -> Iterator[Source]:
    key = "data" if _has_data(file) and not file.options.column else rows.text_key(file)
    return spans.read_rows(file, "doccano row", key, [offsets.UTF16])


def _members(file: InputFile, archive: zipfile.ZipFile) -> list[tuple[str, Stream]]:
    """List the file of each annotator who has marked anything, and any rows that are nobody's."""
    streams = {
        name: Stream(file.path, partial(archive.open, name))
        for name in archive.namelist()
        if name.endswith(JSON_SUFFIXES) and not PurePosixPath(name).name.startswith(".")
    }
    if not streams:
        raise PalError(f"{file.path} holds no JSONL file. Unpack it, and name the folder.")
    filled = [name for name, stream in streams.items() if any(JsonTable(stream).rows())]
    nobodys = [name for name in filled if PurePosixPath(name).stem == _UNANNOTATED]
    named = [name for name in filled if name not in nobodys]
    if len(named) > 1:
        named = [name for name in named if _has_spans(streams[name])] or named
    if not (file.options.each_annotator and file.options.empty_is_checked):
        if len({archive.getinfo(name).CRC for name in named}) > 1:
            raise PalError(
                f"{file.path} holds {', '.join(named)}. pal import keeps each annotator's version. "
                "Or unpack it, and name one annotator's file."
            )
        named = named[:1]
    if len(named) > 1:
        file.note(
            "each row in an annotator's file counts as read by them, with spans or without. If "
            "they shared the rows out, run pal undo, and export only approved documents."
        )
    users = {name: PurePosixPath(name).stem for name in named}
    if list(users.values()) == [_SHARED]:
        users = dict.fromkeys(named, "")
    members = [(user, streams[name]) for name, user in users.items()]
    return members + [
        (user, streams[name]) for user in [*users.values()] or [""] for name in nobodys
    ]


def _has_spans(stream: Stream) -> bool:
    return any(any(map(listed_spans, row.values.values())) for row in JsonTable(stream).rows())
