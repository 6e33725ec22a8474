"""doccano: JSON lines, with offsets in UTF-16 units."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pal import limits
from pal.errors import PalError
from pal.formats.files import decode
from pal.formats.standoff import offsets, tasks
from pal.formats.standoff.marks import Findings, Marked
from pal.text.placed import Placed, as_line
from pal.text.sentences import Sentence


def write_batch(sentences: Sequence[Sentence], types: Sequence[str], stamp: str) -> dict[str, str]:
    rows = []
    for sentence in sentences:
        text, placed = as_line(sentence.tokens), Placed.in_line(sentence.tokens)
        units = offsets.units_before(text, offsets.utf16)
        labels = [
            [*(units[at] for at in placed.extent(span)), span.type] for span in sentence.spans
        ]
        rows.append({"text": text, "label": labels, tasks.BATCH_FIELD: stamp})
    return {f"doccano_tolabel_{stamp}.jsonl": tasks.write_json_lines(rows)}


def read_export(path: Path, types: Sequence[str], resolve: bool) -> list[Marked]:
    found = []
    for number, row in tasks.json_lines(decode(_content(path), path), path):
        where, findings = f"{path}, line {number}", Findings(resolve)
        with tasks.expecting(where, "doccano's JSONL export"):
            text = tasks.checked_text(row["text"] if "text" in row else row["data"], where)
            spans = row["label"] if "label" in row else row["entities"]
            keys = ("start_offset", "end_offset", "label")
            triples = [
                [span[key] for key in keys] if isinstance(span, dict) else span for span in spans
            ]
            marks = [tasks.checked_mark(where, start, end, type_) for start, end, type_ in triples]
        converted = offsets.to_code_points(marks, text, offsets.utf16)
        if converted is None:
            findings.problems.append(
                f"{where}: an offset is outside the text, or inside a character."
            )
        if row.get("relations") or row.get("Comments"):
            findings.notes.append(f"{where}: relations and comments are not imported.")
        marks = [replace(mark, text=text[slice(*mark.fragments[0])]) for mark in converted or ()]
        fitted = offsets.fit(marks, text, where, findings)
        found.append(tasks.Task(str(row.get(tasks.BATCH_FIELD, "")), text, fitted, findings))
    if not found:
        raise PalError(f"{path} has no rows.")
    return tasks.as_documents(path, found)


def _content(path: Path) -> bytes:
    if path.suffix.lower() != ".zip":
        return path.read_bytes()
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                m for m in archive.infolist() if m.filename.endswith(".jsonl") and m.file_size
            ]
            if len(members) != 1:
                names = ", ".join(member.filename for member in members) or "no JSONL file"
                raise PalError(f"{path} holds {names}. Unpack it, and import one annotator's file.")
            if members[0].file_size > limits.BYTES_IN_DOCUMENT:
                raise PalError(f"{path} unpacks to more than {limits.BYTES_IN_DOCUMENT:,} bytes.")
            return archive.read(members[0])
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise PalError(f"{path} cannot be unpacked: {error}.") from None
