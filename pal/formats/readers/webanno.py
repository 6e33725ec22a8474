"""WebAnno TSV 3, as INCEpTION writes it: the spans and relations in a document's layers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from pal.annotation.records import Details, Relation
from pal.errors import PalError, quote
from pal.formats.readers import offsets
from pal.formats.readers.inception import GRAMMAR, described, is_in_project, short
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between, connected
from pal.formats.readers.webanno_rows import Layer, Parsed, Unit, parse, unescaped
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark

_KIND = "WebAnno document"
_NUMBERED = re.compile(r"((?:\\.|[^\\])*?)(?:\[([0-9_]+)\])?")


def recognises(file: InputFile) -> bool:
    return any(line.lstrip('"').startswith("#FORMAT=WebAnno") for line in file.head[:10])


def read(file: InputFile) -> Iterator[Source]:
    if not any(line.startswith("#FORMAT=WebAnno TSV 3") for line in file.head[:10]):
        raise PalError(f"{file.path} does not start with #FORMAT=WebAnno TSV 3. Export it as that.")
    parsed = parse(file)
    if file.options.ignore_labels or not parsed.text.strip():
        yield Source(file.name, _KIND, file.path, parsed.text)
        return
    _check_tokens(file, parsed)
    layers = _Layers(file, parsed)
    marks = offsets.verified(file, layers.marks(), parsed.text, offsets.UTF16)
    yield Source(
        file.name,
        _KIND,
        file.path,
        parsed.text,
        marks=marks,
        relations=connected(file, str(file.path), marks, layers.relations),
        checked=file.is_checked(bool(marks), "file", str(file.path)),
        folder=file.path.parent.parent if is_in_project(file.path) else file.path.parent,
    )


def _check_tokens(file: InputFile, parsed: Parsed) -> None:
    data = parsed.text.encode("utf-16-le")
    for unit in parsed.units:
        held = data[2 * unit.start : 2 * unit.end].decode("utf-16-le", "replace")
        if held.split() not in (unescaped(unit.token).split(), unit.token.split()):
            cause = f"the token {quote(unit.token)} does not match its offsets: {quote(held)}."
            raise file.stream.error(unit.line, cause)


def _split(cell: str, separator: str) -> list[str]:
    return [] if cell == "_" else re.findall(rf"(?:\\.|[^\\{separator}])+", cell)


def _value(entry: str) -> tuple[str, str]:
    """Return what an entry says, or nothing for *, and the number in brackets after it."""
    match = _NUMBERED.fullmatch(entry)
    value, number = match.groups("") if match else (entry, "")
    return "" if value in ("*", "_") else unescaped(value), number


@dataclass
class _Span:
    id: str
    layer: Layer
    first: Unit
    end: int
    entries: dict[str, str]  # by feature


class _Layers:
    def __init__(self, file: InputFile, parsed: Parsed) -> None:
        self.file = file
        self.relations: list[Relation] = []
        self._spans: dict[tuple[str, ...], _Span] = {}
        self._at: dict[tuple[str, str, str], str] = {}  # ids by layer, address and number
        self._chains: dict[tuple[str, str], dict[str, None]] = {}
        layers = [layer for layer in parsed.layers if not GRAMMAR.match(layer.name)]
        for layer in parsed.layers:
            if layer not in layers and any(_stacked(layer, unit) for unit in parsed.units):
                file.tally.add(
                    "Not read: {} of grammar", "layer", f"{short(layer.name)} in {file.path}"
                )
        for layer in sorted(layers, key=lambda layer: layer.kind == "RL"):
            for unit in parsed.units:
                for place, entries in enumerate(_stacked(layer, unit)):
                    if layer.kind == "RL":
                        self._add_relation(layer, unit, entries)
                    else:
                        self._add_span(layer, unit, entries, place)
        for span in self._spans.values():
            self._add_slots(span)
        for (name, _), members in self._chains.items():
            arguments = tuple(("", id_) for id_ in members)
            if len(arguments) > 1:
                self.relations.append(Relation(self._next_id(), name, arguments, "equivalence"))

    def marks(self) -> list[Mark]:
        marks = []
        for span in sorted(self._spans.values(), key=lambda span: span.first.start):
            type_, details = self._described(span.layer, span.entries)
            where = f"{self.file.path}, line {span.first.line}"
            extent = (span.first.start, span.end)
            marks.append(Mark(where, type_, (extent,), "", span.id, details))
        return marks

    def _next_id(self) -> str:
        return f"R{len(self.relations) + 1}"

    def _add_span(self, layer: Layer, unit: Unit, entries: dict[str, str], place: int) -> None:
        if layer.kind == "CH":  # label->3-1 is the first link of chain 3
            label, _, number = entries.get("referenceRelation", "").rpartition("->")
            entries = entries | {"referenceRelation": label}
        else:
            number = _value(next(iter(entries.values())))[1]
        key = (layer.name, number) if number else (layer.name, unit.address, str(place))
        new = _Span(f"T{len(self._spans) + 1}", layer, unit, unit.end, entries)
        span = self._spans.setdefault(key, new)
        span.end = max(span.end, unit.end)
        for name in (layer.name, ""):
            self._at.setdefault((name, unit.address, number), span.id)
            self._at.setdefault((name, unit.address, ""), span.id)
        if layer.kind == "CH":
            self._chains.setdefault((short(layer.name), number.split("-")[0]), {})[span.id] = None

    def _find(self, layer: str, address: str, number: str) -> str:
        name = "" if layer == "uima.tcas.Annotation" else layer
        return self._at.get((name, address, "" if number == "0" else number), "")

    def _add_relation(self, layer: Layer, unit: Unit, entries: dict[str, str]) -> None:
        """Add a relation whose target is the row, and whose source is in its last column."""
        base = layer.features[-1]
        address, numbers = _value(entries.get(base, ""))
        first, _, second = numbers.partition("_")
        source = self._find(base.removeprefix("BT_"), address, first)
        target = self._find(base.removeprefix("BT_"), unit.address, second)
        type_, details = self._described(layer, entries)
        self.relations.append(between(self._next_id(), type_, source, target, details))

    def _add_slots(self, span: _Span) -> None:
        for feature, layer, roles, targets in _slots(span):
            for role, target in zip(_split(roles, ";"), _split(targets, ";"), strict=False):
                if (place := _value(target))[0]:
                    name = _value(role)[0] or feature.partition(":")[2].split("_")[0]
                    pointed_at = self._find(layer, *place)
                    self.relations.append(between(self._next_id(), name, span.id, pointed_at))

    def _described(self, layer: Layer, entries: dict[str, str]) -> tuple[str, Details]:
        # The other columns have the names of slots and layers, which have dots in them.
        features = [name for name in layer.features if name and "." not in name]
        values = {name: value for name in features if (value := _value(entries.get(name, ""))[0])}
        return described(layer.name, values, features, self.file.options.types, layer.kind == "CH")


def _stacked(layer: Layer, unit: Unit) -> list[dict[str, str]]:
    """Return the entries, by feature, of each of the layer's annotations on this row."""
    cells = unit.cells[layer.first_column : layer.first_column + len(layer.features)]
    columns = dict(zip(layer.features, (_split(cell, "|") for cell in cells), strict=True))
    return [
        {feature: values[place] for feature, values in columns.items() if place < len(values)}
        for place in range(max(map(len, columns.values())))
    ]


def _slots(span: _Span) -> Iterator[tuple[str, str, str, str]]:
    """Yield each slot feature, the layer that it points to, and the span's roles and targets."""
    features = span.layer.features
    for feature, layer in pairwise(features):
        if feature.startswith("ROLE_"):
            yield feature, layer, span.entries.get(feature, ""), span.entries.get(layer, "")
