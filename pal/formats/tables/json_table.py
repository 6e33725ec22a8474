"""The rows of a JSON file: an object on each line, a list of objects, or one object."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from pal import limits
from pal.errors import PalError
from pal.formats.files import decode
from pal.formats.standoff.tasks import checked_text, parse_json
from pal.formats.tables.lines import Row, Run, Stream, too_large

# A list, unless it is a row that starts with its text; or an object that goes on past its line.
_ONE_VALUE = re.compile(rb'\s*(?:\[(?!\s*")|\{[ \t]*[\r\n])')
_decode = msgspec.json.Decoder().decode


class JsonTable:
    def __init__(self, stream: Stream, unit: str = "line") -> None:
        self.stream = stream
        self.unit = unit  # what messages call a line

    def key(self, name: str) -> str:
        """The key that rows have for a name that the user gave."""
        return name

    def missing(self, row: Row, name: str, option: str) -> PalError:
        remedy = ". Name one with --column" if option == "--column" else f", for {option}"
        return PalError(
            f"{row.where} has no field {name!r}{remedy}. It has: {', '.join(row.values)}."
        )

    def runs(self) -> Iterator[Run]:
        yield Run(self.rows(), {})

    def rows(self) -> Iterator[Row]:
        if _ONE_VALUE.match(self.stream.start(1_000)):
            yield from self._items()
            return
        for first, lines in self.stream.blocks():
            for number, line in enumerate(lines, first):
                if not line.isspace():
                    yield self._row(number, self.unit, self._parse(line, number))

    def _items(self) -> Iterator[Row]:
        data = self.stream.whole()
        try:
            items = msgspec.json.decode(data, type=list[msgspec.Raw])
        except (msgspec.DecodeError, RecursionError):
            value = self._parse(data, 1)
            listed = value if isinstance(value, list) else [value]
            items = [msgspec.Raw(json.dumps(item, ensure_ascii=False)) for item in listed]
        self.stream.position = 0
        for number, item in enumerate(items, 1):
            if len(item) > limits.BYTES_IN_DOCUMENT:
                raise too_large(self.stream.path, number, "item")
            self.stream.position += len(item)
            try:
                value = self._parse(bytes(item), number)
            except PalError:
                self._parse(data, 1)  # again, to say where
                raise
            yield self._row(number, "item", value)

    def _parse(self, data: bytes, line: int) -> Any:
        if b"\\u0000" not in data:
            try:
                return _decode(data)
            except (ValueError, RecursionError, msgspec.DecodeError):
                pass
        # Python's own parser takes the NaN that pandas writes, and says where a fault is.
        path = self.stream.path
        text = decode(data.removeprefix(codecs.BOM_UTF8), path, line)
        value = parse_json(text.rstrip(), path, line)
        checked_text(json.dumps(value, ensure_ascii=False), f"{path}, line {line}")
        if re.search(r"(?<!\\)(?:\\\\)*\\u0000", text):
            checked_text("\0", f"{path}, line {line}")
        return value

    def _row(self, number: int, unit: str, value: Any) -> Row:
        if isinstance(value, dict):
            return Row(self.stream.path, number, unit, value)
        match value:
            case [str(text), dict(others)]:  # as spaCy's training examples are written
                return Row(self.stream.path, number, unit, others | {"text": text})
        raise PalError(
            f"{self.stream.path}, {unit} {number} has no fields: each row must be a JSON object, "
            'such as {"text": "Some words."}.'
        )
