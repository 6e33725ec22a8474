"""What Label Studio and doccano have in common: JSON, with a task for each sentence."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pal.errors import PalError, error_at
from pal.formats.files import refuse_conflict_marker
from pal.formats.standoff.marks import Findings, Mark, Marked

BATCH_FIELD = "pal_batch"  # the tools number tasks anew, but hand back the fields they were given
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Task:
    batch: str
    text: str
    marks: list[Mark] | None  # None if nobody has annotated it
    findings: Findings


def parse_json(text: str, path: Path, line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        for number, own in enumerate(text.split("\n"), line):
            refuse_conflict_marker(own, path, number)
        raise error_at(path, line + error.lineno - 1, f"not valid JSON ({error.msg}).") from None
    except (ValueError, RecursionError) as error:
        raise error_at(path, line, f"not JSON that can be read ({error}).") from None


def json_lines(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    lines = enumerate(text.removeprefix("\ufeff").split("\n"), 1)
    return ((number, parse_json(line, path, number)) for number, line in lines if line.strip())


def write_json_lines(rows: Iterable[Any]) -> str:
    """Characters that some readers take for a line end are escaped."""
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


def checked_text(value: Any, where: str) -> str:
    if not isinstance(value, str):
        raise PalError(f"{where}: expected text, not {json.dumps(value)[:40]}.")
    if found := _UNSTORABLE.search(value):
        raise PalError(f"{where}: the text holds U+{ord(found[0]):04X}, which is not a character.")
    return value


def checked_mark(where: str, start: Any, end: Any, type_: Any, text: Any = "") -> Mark:
    if type(start) is not int or type(end) is not int:
        raise TypeError
    name = "_".join(checked_text(type_, where).split())  # a column file's labels have no spaces
    if not name:
        raise PalError(f"{where}: a span has no type.")
    return Mark(where, name, ((start, end),), checked_text(text, where))


@contextmanager
def expecting(where: str, form: str) -> Iterator[None]:
    """Turns a missing field, or one of the wrong kind, into a message."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError):
        raise PalError(f"{where} is not in the form of {form}.") from None


def as_documents(source: Path, tasks: Sequence[Task]) -> list[Marked]:
    """A document for each batch, with a line for each task that has been annotated."""
    by_batch: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        by_batch[task.batch].append(task)
    documents = []
    for batch, own in by_batch.items():
        text, marks, findings = "", [], Findings(own[0].findings.resolve)
        for task in own:
            findings.absorb(task.findings)
            if task.marks is not None:
                shift = len(text)
                for mark in task.marks:
                    moved = tuple((a + shift, b + shift) for a, b in mark.fragments)
                    marks.append(replace(mark, fragments=moved))
                text += task.text + "\n"
        documents.append(Marked(source, batch or source.stem, text, marks, findings))
    return documents
