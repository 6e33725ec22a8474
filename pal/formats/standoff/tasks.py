"""What Label Studio and doccano have in common: JSON, with a task for each sentence."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pal.annotation.layers import Usage
from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.errors import PalError, error_at
from pal.formats.files import refuse_conflict_marker
from pal.text.sentences import Sentence

BATCH_FIELD = "pal_batch"  # the tools number tasks anew, but hand back the fields they were given
RELATIONS_FIELD = "pal_relations"  # in the form of a doccano batch that has relations
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Outgoing(NamedTuple):
    """A batch, as the writer for a tool is given it."""

    sentences: Sequence[Sentence]
    types: Sequence[str]
    stamp: str
    annotations: Sequence[Annotation] = ()  # of the same sentences, for a tool that shows layers
    usage: Usage = Usage()
    schema: Schema = Schema()

    @property
    def shown(self) -> Sequence[Annotation]:
        return self.annotations or list(map(Annotation.of_sentence, self.sentences))


def parse_json(text: str, path: Path, line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        for number, row in enumerate(text.split("\n"), line):
            refuse_conflict_marker(row, path, number)
        raise error_at(path, line + error.lineno - 1, f"not valid JSON ({error.msg}).") from None
    except (ValueError, RecursionError) as error:
        raise error_at(path, line, f"not JSON that can be read ({error}).") from None


def json_lines(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    lines = enumerate(text.removeprefix("\ufeff").split("\n"), 1)
    return ((number, parse_json(line, path, number)) for number, line in lines if line.strip())


def write_json_lines(rows: Iterable[Any]) -> str:
    """Write JSON lines, escaping the characters that some readers take for a line end."""
    lines = (msgspec.json.format(msgspec.json.encode(row), indent=0) + b"\n" for row in rows)
    text = b"".join(lines).decode()
    for character in "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text


def checked_text(value: Any, where: str) -> str:
    if not isinstance(value, str):
        raise PalError(f"{where}: expected text, not {json.dumps(value)[:40]}.")
    if unstorable := _UNSTORABLE.search(value):
        raise PalError(
            f"{where}: the text holds U+{ord(unstorable[0]):04X}, which is not a character."
        )
    return value


@contextmanager
def expecting(where: str, form: str) -> Iterator[None]:
    """Turn a missing field, or one of the wrong kind, into a message."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        raise PalError(f"{where} is not in the form of {form}.") from None
