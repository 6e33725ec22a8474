"""BRAT's standoff files: a text, and an .ann file of spans and of what is said about them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Literal

from msgspec import structs

from pal.annotation.layers import still_unchecked
from pal.annotation.records import Details, Link, Relation, without_loose_ends
from pal.errors import PalError, quote
from pal.formats import files
from pal.formats.readers import offsets
from pal.formats.readers.brat_guesses import Cover, Guesses, Sifter, taken
from pal.formats.readers.companions import beside
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import connected
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.stretches import Stretches
from pal.formats.sources import Source
from pal.formats.standoff import brat_config
from pal.formats.standoff.brat_config import (
    CANDIDATE,
    COVERS,
    HELD_OUT,
    NOT_CHECKED_FOR,
    PLAIN_NOTE,
    PREDICTED,
    TEST,
    TYPE,
    UNCHECKED,
    Declared,
    Export,
)
from pal.formats.standoff.brat_guesses import (
    GUESS,
    SUMMARY,
    Summary,
    read_line,
    read_summary,
    read_value,
    without_confidence,
)
from pal.formats.standoff.brat_signs import restored
from pal.formats.standoff.marks import Mark, as_one_across_lines
from pal.formats.standoff.stamps import is_unedited
from pal.formats.typed_codes import with_codes_of_notes, with_typed
from pal.text.placed import Extent

_NUMBERS = r"[0-9]{1,12} [0-9]{1,12}"
_SPAN = re.compile(rf"(T\S*)\t(\S+) ((?:{_NUMBERS}(?:;{_NUMBERS})*)?) *(?:\t(.*))?")
_OTHER = re.compile(r"#.*|[AMREN*]\S*\t.*")
_Kind = Literal["relation", "event", "equivalence"]


def recognises(file: InputFile) -> bool:
    return file.suffix in (".txt", ".text", ".md") and beside(file.path, ".ann").is_file()


def read(file: InputFile) -> Iterator[Source]:
    text, ann = file.text(), beside(file.path, ".ann")
    if file.options.ignore_labels:
        yield Source(file.name, "text", file.path, text)
        return
    if not ann.is_file():
        raise PalError(f"{file.path} has no {ann.name} beside it.")
    standoff = _Standoff(InputFile(ann, file.name, file.options, file.tally))
    unit = file.options.offsets or offsets.CODE_POINTS
    covers, marks = [], []
    for mark in offsets.verified(standoff.file, list(standoff.spans.values()), text, unit):
        if standoff.is_cover(mark):
            extents = as_one_across_lines(mark.fragments, text)
            names = list(standoff.unchecked.get(mark.id, ()))
            covers.append(Cover(mark.type, extents, names, standoff.summaries.get(mark.id)))
        else:
            marks.append(standoff.completed(mark))
    given = len(covers)
    marks, relations = _less_guesses(standoff, marks, covers)
    marks = [
        replace(mark, unchecked=still_unchecked(mark.unchecked, mark.details))
        if mark.unchecked
        else mark
        for mark in marks
    ]

    def covered(type_: str) -> list[Extent]:
        return sorted(extent for c in covers if c.type == type_ for extent in c.extents)

    checked = bool(text.strip()) and file.is_checked(bool(standoff.spans), "file", str(ann))
    unchecked = Stretches(covered(UNCHECKED))
    unknown = [
        (extent, cover.unknown)
        for cover in covers
        for extent in cover.extents
        if cover.unknown and not unchecked.touch(extent)
    ]
    export = standoff.declared.export or (Export() if given or covers else None)
    yield Source(
        file.name,
        "annotated text" if checked else "text",
        ann,
        text,
        marks=marks,
        relations=connected(file, str(ann), marks, relations),
        checked=checked,
        unchecked=covered(UNCHECKED),
        has_stray_guesses=len(covers) > given,
        test=covered(TEST),
        held_out=covered(HELD_OUT),
        unknown=[
            (extent, tuple(name.removeprefix(TYPE) for name in names if name.startswith(TYPE)))
            for extent, names in unknown
        ],
        unknown_layers=[
            (extent, tuple(name for name in names if not name.startswith(TYPE)))
            for extent, names in unknown
        ],
        layers=standoff.declared.layers,
        exported_at=export.exported_at if export else None,
        folder=ann.parent,
        annotator=export.annotator if export else "",
    )


def _less_guesses(
    standoff: "_Standoff", marks: list[Mark], covers: list[Cover]
) -> tuple[list[Mark], list[Relation]]:
    """Return what counts as people's work, and make the covers say what is left unchecked."""
    file, guesses, relations = standoff.file, standoff.guesses, standoff.relations()
    export, unread = standoff.declared.export, [c for c in covers if c.type == UNCHECKED]
    has_layers = bool(guesses.values or standoff.summaries or (export and export.layers))
    is_guessed = bool(guesses.spans and (unread or not has_layers)) or any(
        c.summary for c in covers
    )
    if is_guessed and file.takes_guesses("file", str(file.path)):
        covers[:] = [cover for cover in covers if cover.type != UNCHECKED]
        return taken(guesses, marks, covers), relations
    if has_layers and (guesses.spans or guesses.values or guesses.relations or is_guessed):
        return Sifter(file, guesses, covers, standoff.declared.layers).sift(marks, relations)
    unchecked = Stretches(extent for cover in unread for extent in cover.extents)
    for mark in marks:
        if mark.id in guesses.spans and not any(map(unchecked.touch, mark.fragments)):
            # Left out of a checked sentence, it would teach that its words are no chunk.
            covers.append(Cover(UNCHECKED, list(mark.fragments), [], None))
            heading = (
                "Their sentences are taken as not yet annotated, for {} still marked Predicted"
            )
            remedy = "Clear the attribute of those that are right."
            file.tally.add(heading, "span", f"{mark.id} in {file.path}", remedy)
    kept = [mark for mark in marks if mark.id not in guesses.spans]
    return kept, list(without_loose_ends(relations, guesses.spans))


class _Standoff:
    """The lines of an .ann file."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.spans: dict[str, Mark] = {}
        self.guesses = Guesses()
        self.summaries: dict[str, Summary] = {}  # by cover
        self._lines: dict[str, str] = {}  # of spans and relations, less their ids and text
        self._plain_notes: dict[str, tuple[str, ...]] = {}
        self._guessed_lines: dict[str, str] = {}
        self._candidates: dict[str, list[str]] = {}
        self.unchecked: dict[str, tuple[str, ...]] = {}  # the layers and types, by span
        self.declared = _declared(file)
        self._exported = self.declared.names
        self._types = brat_config.types_by_brat_name(file.options.types) | self._exported
        self._relations: dict[str, Relation] = {}
        self._details: dict[str, Details] = {}
        content = file.text().removeprefix("\ufeff")
        for number, line in enumerate(re.split("\r\n|\n|\r", content), 1):
            self._take(number, line)
        lines = self._guessed_lines.items()
        intact = {id_ for id_, line in lines if line == self._lines.get(id_)}
        self.guesses.relations = intact - self.spans.keys()
        self.guesses.moved = (self._guessed_lines.keys() & self.spans.keys()) - intact
        self._has_typed_codes = bool(
            file.options.has_typed_codes or self._candidates or "brat_tolabel_" in file.path.name
        )
        for target in self._details.keys() - self.spans.keys() - self._relations.keys():
            heading = "Left out: notes or attributes on {} that is no span or relation"
            file.tally.add(heading, "item", f"{target} in {file.path}")

    def is_cover(self, mark: Mark) -> bool:
        """Whether a mark is one of PAL's covers, and not of a project's type with that name."""
        is_own = mark.type in self.file.options.types and mark.type not in self._exported.values()
        return mark.type in COVERS and not is_own

    def completed(self, mark: Mark) -> Mark:
        """Return the mark with its details, and its type as the project spells it."""
        type_ = type_name(self._types.get(mark.type, mark.type))
        details, lines = self._details.get(mark.id, mark.details), self._candidates.get(mark.id, ())
        if details.notes and (self.declared.export or mark.id in self.guesses.spans):
            notes = filter(None, map(without_confidence, details.notes))
            details = structs.replace(details, notes=tuple(notes))
        unchecked = self.unchecked.get(mark.id, ())
        mark = replace(mark, type=type_, details=details, unchecked=unchecked)
        if details.notes and self._has_typed_codes:
            mark = with_codes_of_notes(mark, lines)
        elif lines and not (details.links or mark.id in self.guesses.values):
            mark = with_typed(mark, "", lines)  # someone has emptied a batch's note field
        if plain := self._plain_notes.get(mark.id):
            return replace(mark, details=mark.details.plus(Details(notes=plain)))
        return mark

    def relations(self) -> list[Relation]:
        return [
            structs.replace(relation, details=self._details.get(id_, relation.details))
            for id_, relation in self._relations.items()
        ]

    def _take(self, number: int, line: str) -> None:
        path, problems = self.file.path, self.file.options.findings.problems
        where = f"{path}, line {number}:"
        if match := _SPAN.fullmatch(line):
            id_, type_, numbers, quoted = match.groups("")
            fragments = tuple((int(a), int(b)) for a, b in re.findall(r"(\d+) (\d+)", numbers))
            self._lines[id_] = f"{type_} {numbers}"
            mark = Mark(f"{where} {id_}", type_, fragments, quoted, id_)
            if self.spans.setdefault(id_, mark) is not mark:
                problems.append(f"{mark} has the id of an earlier line.")
        elif _OTHER.fullmatch(line):
            if not self._take_other(line):
                heading = "Left out: {} with no note, attribute, code or relation that can be read"
                self.file.tally.add(heading, "line", f"{number} of {path}")
        elif line.strip():
            files.refuse_conflict_marker(line, path, number)
            problems.append(
                f"{where} {quote(line)} is damaged: a span's line is an id, a tab, "
                "'type start end', a tab and the text."
            )

    def _take_other(self, line: str) -> bool:
        id_, body, tail = [*line.split("\t", 2), "", ""][:3]
        match id_[0], body.split():
            case "A" | "M", [name, target] if name == PREDICTED:
                self.guesses.spans.add(target)
            case "A" | "M", [name, target, *value]:
                self._add_attribute(target, name, *value)
            case "N", [_, target, entry]:
                self._add_link(target, entry, tail.lstrip("\t"))
            # BRAT allows a relation no attribute or link, so PAL exports those as comments.
            case "#", ["Attribute", target] if tail.strip():
                self._add_attribute(target, *tail.split())
            case "#", ["Reference", target] if tail.strip():
                self._add_link(target, *tail.partition(" ")[::2])
            case "#", [kind, target] if kind == NOT_CHECKED_FOR:
                self.unchecked[target] = tuple(map(restored, tail.split()))
            case "#", [kind, target] if self._take_guess(kind, target, tail):
                pass
            case "#", [kind, target] if kind == PLAIN_NOTE and tail and target[0] == "T":
                self._plain_notes[target] = (*self._plain_notes.get(target, ()), restored(tail))
            case "#", [_, target]:
                self._add(target, Details(notes=(restored(tail),) if tail else ()))
            case "*", [type_, *members] if members:
                id_ = f"*{len(self._relations) + 1}"  # all such lines have the same id
                self._relate(id_, type_, members, "equivalence")
            case "R", [type_, *named] if named and id_ not in self._relations:
                self._relate(id_, type_, named, "relation")
            case "E", [trigger, *named] if id_ not in self._relations:
                self._relate(id_, trigger.rpartition(":")[0], [trigger, *named], "event")
            case _:
                return False
        if id_[0] in "RE":
            self._lines[id_] = " ".join(body.split())
        return True

    def _take_guess(self, kind: str, target: str, comment: str) -> bool:
        """Whether this is one of the comments in which PAL says what a model has guessed."""
        comment = " ".join(comment.split())
        if kind == CANDIDATE and re.match(r"#\d+ ", comment):
            self._candidates.setdefault(target, []).append(comment)
        elif kind == SUMMARY and (summary := read_summary(comment)):
            self.summaries[target] = summary
        elif kind == GUESS and (value := read_value(comment, self._original)):
            self.guesses.values[target].setdefault(value[0], set()).update(value[1])
        elif kind == GUESS and (line := read_line(comment)):
            self._guessed_lines[target] = line
        else:
            return False
        return True

    def _relate(self, id_: str, type_: str, named: list[str], kind: _Kind) -> None:
        pairs = (word.rpartition(":") for word in named)
        arguments = tuple((self._original(role), target) for role, _, target in pairs)
        self._relations[id_] = Relation(id_, self._original(type_), arguments, kind)

    def _add_attribute(self, target: str, name: str, *words: str) -> None:
        value = restored(" ".join(words)) if words else True
        self._add(target, Details(attributes=((self._original(name), value),)))

    def _add_link(self, target: str, entry: str, name: str) -> None:
        source, _, id_ = entry.partition(":") if ":" in entry else ("", "", entry)
        link = Link(self._original(source), restored(id_), restored(name))
        self._add(target, Details(links=(link,)))

    def _original(self, name: str) -> str:
        return self._exported.get(name, name)

    def _add(self, target: str, more: Details) -> None:
        had = self._details.get(target, Details())
        self._details[target] = Details(
            had.attributes + more.attributes, had.links + more.links, had.notes + more.notes
        )


def _declared(file: InputFile) -> Declared:
    """Read the collection's configuration, or else that of the one above it, as BRAT does."""
    known, folder = file.tally.configurations, file.path.parent
    if folder not in known:
        texts = dict.fromkeys(("annotation.conf", "tools.conf"), "")
        for name, place in product(texts, (folder / "..", folder)):
            with suppress(OSError, PalError):
                texts[name] = files.read_text(place / name)
        known[folder] = brat_config.declared_in(*texts.values())
        if is_unedited(texts["annotation.conf"].encode()) and not known[folder].export:
            # It is renewed with each batch, so only the ledger knows what a batch could show.
            known[folder] = known[folder]._replace(layers=frozenset())
    return known[folder]
