"""The .ann file of an exported document, or of a batch."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from string import digits

from pal.annotation.layers import NESTED, layers_in_details
from pal.annotation.records import Details, Relation
from pal.formats.exports.texts import Chunk
from pal.formats.standoff.brat import write_place
from pal.formats.standoff.brat_config import (
    CANDIDATE,
    NOT_CHECKED_FOR,
    PARTLY_CHECKED,
    PLAIN_NOTE,
    PREDICTED,
    TYPE,
    Scheme,
)
from pal.formats.standoff.brat_guesses import (
    GUESS,
    SUMMARY,
    guess_comments,
    summary,
    with_confidence,
    without_confidence,
)
from pal.formats.standoff.brat_signs import as_field, as_word
from pal.formats.standoff.marks import Mark
from pal.formats.typed_codes import as_note, listing, names_codes
from pal.text.placed import Extent


class Ann:
    """Collects the lines, and tells `scheme` what they use. Ids are given anew."""

    def __init__(self, text: str, scheme: Scheme, filled: frozenset[str] = frozenset()) -> None:
        """Begin an empty file. `filled` are the unknown layers that a model has filled in."""
        self._filled = filled
        self._places: dict[str, str] = {}  # the type and offsets of each span, by BRAT's id
        self._starts: dict[str, list[int]] = {}  # of each span, by the document's id for it
        self._guessed_starts: list[int] = []  # of predicted spans, and relations' first ends
        self.lines: list[str] = []
        self._text, self._scheme = text, scheme
        self._end = len(text.rstrip())  # a span that goes further stops BRAT's server
        self._counts: Counter[str] = Counter()
        self._ids: dict[str, str] = {}  # BRAT's for the document's own

    def add_cover(self, name: str, extent: Extent, note: str = "", is_guess: bool = False) -> str:
        id_ = self._add_place(name, [extent])
        if is_guess:
            self._add("A", f"{PREDICTED} {id_}")
        if note:
            self._add_note(id_, note)
        return id_

    def add_unknown(self, extent: Extent, types: Sequence[str], layers: Sequence[str]) -> str:
        """Cover a sentence that has been read, but not for these."""
        id_ = self._add_place(PARTLY_CHECKED, [extent])
        if types or layers:
            self._add_unchecked(id_, [*map(TYPE.__add__, types), *layers])
        return id_

    def add_summaries(self, covers: Iterable[tuple[str, Extent, frozenset[str]]]) -> None:
        """Say on each cover what a model has put under it, and which layers it has filled in."""
        starts = sorted(self._guessed_starts)
        for id_, (start, end), layers in covers:
            count = bisect_left(starts, end) - bisect_left(starts, start)
            self._add("#", f"{SUMMARY} {id_}\t{summary(count, layers)}")

    def _add_unchecked(self, id_: str, names: Sequence[str]) -> None:
        self._add("#", f"{NOT_CHECKED_FOR} {id_}\t{' '.join(map(as_word, names))}")

    def add_chunk(self, chunk: Chunk) -> None:
        self._guessed_starts += [chunk.start] * (chunk.confidence is not None)
        self._add_guess(self._add_span(chunk.type, [(chunk.start, chunk.end)]), chunk.confidence)

    def _add_guess(self, id_: str, confidence: float | None) -> None:
        if confidence is not None:
            self._add("A", f"{PREDICTED} {id_}")
            self._add_note(id_, f"confidence {confidence:.2f}")
            if self._scheme.has_layers:
                self._add("#", f"{GUESS} {id_}\t{with_confidence(self._places[id_], None)}")

    def add_mentions(self, marks: Sequence[Mark], relations: Sequence[Relation]) -> None:
        """Add the marks and the relations. Each argument of a relation must be among them."""
        spans: dict[str, Mark] = {}
        for mark in marks:
            id_ = self._add_span(mark.type, mark.fragments)
            if mark.has_typed_codes:
                self._add_for_typing(id_, mark)
            else:
                self._add_details(id_, mark.details)
                self._add_guess(id_, mark.confidence)
                self._add_guessed_values(id_, mark)
                if mark.unchecked:
                    self._add_unchecked(id_, mark.unchecked)
            spans.setdefault(mark.id, mark)
            self._ids.setdefault(mark.id, id_)
            self._starts.setdefault(mark.id, [min(mark.fragments)[0]])
        named = {id_ for relation in relations for _, id_ in relation.arguments}
        planned = []  # with ids first, since a relation may name a later one
        for relation in relations:
            kind = _line_kind(relation, relation.id in named, spans)
            id_ = kind if kind == "*" else self._new_id(kind)
            planned.append((relation, id_))
            self._ids.setdefault(relation.id, id_)
        for relation, id_ in planned:
            if id_ == "*":
                self._add_equivalence(relation)
            elif id_[0] == "E":
                self._add_event(id_, relation, spans[relation.arguments[0][1]])
            else:
                self._add_relation(id_, relation)

    def _add_for_typing(self, id_: str, mark: Mark) -> None:
        """Add a mark's details, with its codes in the one note that BRAT lets people edit."""
        self._add_details(id_, Details(mark.details.attributes))
        self._add_note(id_, as_note(mark))
        for note in mark.details.notes[1:]:
            self._add("#", f"{PLAIN_NOTE} {id_}\t{as_field(note)}")
        self._add_candidates(id_, mark)

    def _add_candidates(self, id_: str, mark: Mark) -> None:
        for line in listing(mark):
            self._add("#", f"{CANDIDATE} {id_}\t{line}")

    def _add_guessed_values(self, id_: str, mark: Mark) -> None:
        """Comment on a mention's guesses: all that a predicted one has, even as a repeat."""
        chances: dict[str, float | None] = dict(mark.guess.layers if mark.guess else ())
        if mark.confidence is not None:
            self._guessed_starts.append(min(mark.fragments)[0])
            chances = dict.fromkeys(layers_in_details(mark.details), mark.confidence) | chances
            if mark.is_inner and mark.guess and mark.guess.confidence is not None:
                chances[NESTED] = mark.confidence
        chances = dict.fromkeys(sorted(self._filled.intersection(mark.unchecked))) | chances
        if mark.guess and mark.guess.candidates:
            self._add_candidates(id_, mark)  # BRAT draws a span by the kind of its last comment
        for layer, chance in chances.items():
            for text in guess_comments(layer, mark.details, chance, self._scheme.name):
                self._add("#", f"{GUESS} {id_}\t{text}")

    def _add_link_line(self, id_: str, body: str, relation: Relation) -> None:
        """Add a relation's line. A guess repeats it in a comment, by which a change shows."""
        self.lines.append(f"{id_}\t{body}\n")
        if relation.confidence is not None:
            self._add("#", f"{GUESS} {id_}\t{with_confidence(body, relation.confidence)}")
            self._guessed_starts += self._starts.get(relation.ends[0], ())

    def _add_equivalence(self, relation: Relation) -> None:
        name = self._scheme.relation(relation.type)
        self.lines.append(
            f"*\t{name} {' '.join(self._ids[end] for _, end in relation.arguments)}\n"
        )

    def _add_event(self, id_: str, event: Relation, trigger: Mark) -> None:
        """Add an event. BRAT refuses a trigger with details or another type, so it is copied."""
        fits = trigger.type == event.type and not trigger.details
        trigger_id = (
            self._ids[trigger.id] if fits else self._add_span(event.type, trigger.fragments)
        )
        if not fits:
            self._add_guess(trigger_id, trigger.confidence)
            self._guessed_starts += self._starts[trigger.id] * (trigger.confidence is not None)
        name = self._scheme.name(event.type)
        self._scheme.events.setdefault(name, set())
        arguments = [
            f"{self._scheme.role(name, _worded(role))}:{self._ids[to]}"
            for role, to in event.arguments[1:]
        ]
        self._add_link_line(id_, " ".join([f"{name}:{trigger_id}", *arguments]), event)
        self._add_details(id_, event.details)

    def _add_relation(self, id_: str, relation: Relation) -> None:
        """Add a relation as a line from its first end to each other, since BRAT's have two."""
        (first_role, first), *others = relation.arguments
        for number, (role, other) in enumerate(others or relation.arguments):
            name, a, b = self._scheme.binary_relation(relation.type, first_role, role)
            line_id = self._new_id("R") if number else id_
            body = f"{name} {a}:{self._ids[first]} {b}:{self._ids[other]}"
            self._add_link_line(line_id, body, relation)
        self._add_details(id_, relation.details)

    def _add_details(self, id_: str, details: Details) -> None:
        """Add attributes, links and notes: on a relation as comments, as BRAT draws no others."""
        as_comments = id_[0] == "R"
        for attribute, value in details.attributes:
            name = self._scheme.name(attribute)
            words = [] if value is True else [as_word("false" if value is False else str(value))]
            if as_comments:
                self._add("#", f"Attribute {id_}\t{' '.join([name, *words])}")
            else:
                self._scheme.attributes.setdefault(name, set()).update(words)
                self._add("A", " ".join([name, id_, *words]))
        for link in details.links:
            self._scheme.sources.add(source := self._scheme.name(link.source))
            entry, title = f"{source}:{as_word(link.id)}", as_field(link.name)
            if as_comments:
                self._add("#", f"Reference {id_}\t{entry} {title}".rstrip(" "))
            else:
                self._add("N", f"Reference {id_} {entry}\t{title}")
        for note in details.notes:
            if names_codes(note) or without_confidence(note) != note:
                self._add("#", f"{PLAIN_NOTE} {id_}\t{as_field(note)}")
            else:
                self._add_note(id_, note)

    def _add_note(self, id_: str, note: str) -> None:
        self._add("#", f"AnnotatorNotes {id_}\t{as_field(note)}")

    def _add_span(self, type_: str, fragments: Sequence[Extent]) -> str:
        self._scheme.spans[name := self._scheme.name(type_)] = None
        return self._add_place(name, fragments)

    def _add_place(self, name: str, fragments: Sequence[Extent]) -> str:
        within = [(min(start, self._end), min(end, self._end)) for start, end in fragments]
        id_ = self._add("T", content := f"{name} {write_place(self._text, within)}")
        self._places[id_] = content.partition("\t")[0]
        return id_

    def _add(self, kind: str, content: str) -> str:
        self.lines.append(f"{(id_ := self._new_id(kind))}\t{content}\n")
        return id_

    def _new_id(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind}{self._counts[kind]}"


def _line_kind(relation: Relation, is_named: bool, spans: dict[str, Mark]) -> str:
    """Choose R, E or *. An event needs a span as its trigger, and nothing can refer to a *."""
    if relation.kind == "event" and relation.arguments[0][1] in spans:
        return "E"
    if relation.kind == "equivalence" and not (is_named or relation.details):
        return "*"
    return "R"


def _worded(role: str) -> str:
    """Prefix Arg to an event's role that is all digits, which BRAT would take for a count."""
    return role if role.rstrip(digits) else f"Arg{role}"
