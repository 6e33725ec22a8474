"""Finding every mention of a phrase, of a type, or with some value in a layer."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal
from unicodedata import normalize

import numpy as np

from pal.annotation import records
from pal.annotation.facts import Fact, facts_of
from pal.annotation.layers import CODES, NESTED, NOTES, RELATION
from pal.project import ids
from pal.project.documents import Document
from pal.project.events import FROM_POOL, Ref
from pal.project.library import Identity, Library
from pal.text.sentences import Span
from pal.workflow.page.lines import Line, Lines

_FIRST_UNSPACED = "\u0e00"  # from Thai on, many scripts have no spaces between their words


@dataclass(frozen=True)
class Query:
    phrase: str = ""
    type: str = ""
    document: str = ""  # part of its name
    inside: bool = False  # whether the phrase may be part of a word
    layer: str = ""
    test: Literal["has", "lacks", "unchecked"] = "has"
    value: str = ""  # in that layer: an attribute's, or part of a code or a note; by default any
    field: str = ""  # of the document
    field_value: str = ""  # by default any


@dataclass(frozen=True)
class Mention:
    line: Line
    start: int
    end: int
    about: tuple[str, ...] = ()  # what is said of it that its line's marks do not show
    is_inner: bool = False
    types: tuple[str, ...] = ()  # of the mentions that stand just there
    marked: tuple[
        records.Mention, ...
    ] = ()  # those or, if there are none, the ones that it overlaps

    @property
    def marks(self) -> list[Span]:
        """The marks that the mention overlaps."""
        return [m for m in self.line.marks if m.start < self.end and self.start < m.end]

    def may_be_marked(self, lines: Lines) -> bool:
        """Whether the viewer may mark this mention from the search's results.

        A suggestion would tilt a test set or an overlap, and a batch comes back without it.
        Everyone sees a mark in an unread sentence, so whoever is confined makes none.
        """
        line = self.line
        is_barred = line.is_test or line.is_second or lines.viewer.is_confined
        if self.is_inner:
            return False
        return line.state == "labelled" or (
            line.state == "pool" and not (is_barred or lines.is_blind(line))
        )


def search(lines: Lines, query: Query) -> Iterator[Mention]:
    """Yield the hits, first those in labelled sentences. With no phrase, all marks are hits."""
    pattern, is_narrowed = _pattern(query), bool(query.type or query.layer)
    for line in _candidates(lines, _texts(lines, query), pattern, is_narrowed):
        annotation = lines.annotation(line)
        facts = [] if annotation.is_flat else facts_of(annotation, with_notes=True)
        facts = [fact for fact in facts if not fact.is_flat]
        fitting = [m for m in annotation.mentions if query.type in ("", m.type) and not m.is_rest]
        if query.layer:
            fitting = [m for m in fitting if _passes(lines, m, annotation, facts, query)]
        if pattern:
            stretches = (
                (a, b)
                for a, b in _matches(lines, line, pattern)
                if not is_narrowed or any(a < d and c < b for m in fitting for c, d in m.runs)
            )
            located = [
                (stretch, [m for m in fitting if m.extent == stretch]) for stretch in stretches
            ]
        else:
            located = [
                (mention.extent, [mention]) for mention in sorted(fitting, key=lambda m: m.extent)
            ]
        for stretch, mentions in located:
            about = tuple(
                f.in_words(line.ref.tokens) for f in facts if any(m in f.about for m in mentions)
            )
            is_inner = bool(mentions) and all(mention.is_nested for mention in mentions)
            types, (a, b) = tuple(m.type for m in mentions), stretch
            marked = mentions or [m for m in fitting if any(a < d and c < b for c, d in m.runs)]
            yield Mention(line, a, b, about, is_inner, types, tuple(marked))


def _texts(lines: Lines, query: Query) -> set[str] | None:
    """Return the keys of the texts to search, or None for all, and for sentences of none."""
    if not (query.document.strip() or query.field):
        return None
    return {key for _, key in fitting_documents(lines.library, lines.library.records, query)}


def fitting_documents(
    library: Library, identities: Iterable[Identity], query: Query
) -> Iterable[Identity]:
    """Return those of the documents that have the name and the field that are asked for."""
    name = query.document.strip().casefold()
    documents = [identity for identity in identities if name in identity[0].casefold()]
    wanted = query.field_value.strip().casefold()

    def has_field(identity: Identity) -> bool:
        value = fields_of(library.document(identity)).get(query.field, "")
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return text.strip().casefold() == wanted if wanted else value not in ("", None)

    return filter(has_field, documents) if query.field else documents


def fields_of(document: Document) -> dict[str, Any]:
    return ({"group": document.group} if document.group else {}) | document.fields


def _passes(
    lines: Lines,
    mention: records.Mention,
    annotation: records.Annotation,
    facts: Sequence[Fact],
    query: Query,
) -> bool:
    """Whether a mention passes the query's test of a layer.

    It lacks a value only if someone has checked, and if its type can have one.
    """
    layer, wanted = query.layer, query.value.strip().casefold()
    values = [str(f.value).casefold() for f in facts if f.layer == layer and mention in f.about]
    if layer == NESTED:
        values = [""] * mention.is_nested
    elif layer.startswith(RELATION):
        values += [""] * (layer in lines.relations_to(mention))
    is_found = bool(values) and (not wanted or wanted in values)
    if wanted and layer in (CODES, NOTES):
        names = (link.name.casefold() for link in mention.details.links if layer == CODES)
        is_found = any(wanted in text for text in (*values, *names))
    if query.test == "has":
        return is_found
    if layer in set(lines.schema.layers) - {NESTED, *lines.schema.asked_of(mention.type)}:
        return False
    is_checked = layer == NOTES or (layer in annotation.layers and layer not in mention.unchecked)
    is_known = is_checked or bool(values)
    return is_known and not is_found if query.test == "lacks" else not is_known


def _pattern(query: Query) -> re.Pattern[str] | None:
    """Return a pattern for tokens with tabs between them, minding neither case nor cuts."""
    if not query.phrase.split():
        return None
    forms = dict.fromkeys([query.phrase, *(normalize(f, query.phrase) for f in ("NFC", "NFD"))])
    phrases = (
        "[\t ]".join("[\t ]?".join(map(re.escape, word)) for word in form.split()) for form in forms
    )
    body = "|".join(phrases)
    return re.compile(body if query.inside else f"(?<![^\t\n ])(?:{body})(?![^\t\n ])", re.I)


def _candidates(
    lines: Lines, keys: set[str] | None, pattern: re.Pattern[str] | None, marked_only: bool
) -> Iterator[Line]:
    ledger, seen = lines.ledger, set[str]()
    known: list[Ref] = [*ledger.standing.values(), *ledger.unread_phrases]
    known += ledger.waiting(*FROM_POOL)
    for ref in known:
        if ref.id in seen or (keys is not None and ids.stem(ref.id) not in keys):
            continue
        if not pattern or pattern.search("\t".join(ref.tokens)):
            seen.add(ref.id)
            if line := lines.find(ref.id):
                yield line
    if pattern and not marked_only:
        for line in _unread(lines, keys, pattern):
            if line.id not in seen and line.state != "dropped":
                seen.add(line.id)
                yield line


def _unread(lines: Lines, keys: set[str] | None, pattern: re.Pattern[str]) -> Iterator[Line]:
    for path, head in lines.library.texts:
        if keys is not None and head.key not in keys:
            continue
        text = lines.library.read(path, head).tokens
        position = offset = 0
        for match in pattern.finditer(text):
            offset += _width(text[position : match.start()])
            position = match.start()
            place = ids.in_text(head.key, offset, offset + 1)
            yield from map(lines.at, lines.register.overlapping(place))
    if keys is None:
        yield from _bare(lines, pattern)


def _width(text: str) -> int:
    return len(text) - sum(map(text.count, "\t\n "))


def _bare(lines: Lines, pattern: re.Pattern[str]) -> Iterator[Line]:
    """Yield the pool's matching sentences that are in no document, each text once."""
    pool = lines.contents.pool
    distinct = np.sort(np.unique(pool.corpus.fingerprints[pool.bare], return_index=True)[1])
    positions = pool.bare[distinct]
    for start in range(0, len(positions), 2_000):
        block = positions[start : start + 2_000].tolist()
        matching = [n for n in block if pattern.search("\t".join(pool.corpus[n]))]
        copies = pool.bare_copies(pool.corpus.fingerprints[matching]) if matching else {}
        for fingerprint, same in copies.items():
            for id_ in pool.bare_ids(fingerprint, len(same))[:1]:
                yield lines.line(Ref(id_, pool.corpus[same[0]]))


def _matches(lines: Lines, line: Line, pattern: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    tokens, offsets = line.ref.tokens, line.ref.offsets()
    text = "\t".join(tokens)
    tabs = [at - 1 for at in accumulate(len(token) + 1 for token in tokens[:-1])]
    free = 0
    for match in pattern.finditer(text):
        inner = [n for n, at in enumerate(tabs, 1) if match.start() < at < match.end()]
        if inner and _runs_words_together(lines, line, pattern, match, inner):
            continue
        start = _width(text[: match.start()])
        end = start + _width(match[0])
        if line.is_whole:
            start = offsets[bisect_right(offsets, start) - 1]
            end = offsets[bisect_left(offsets, end)]
        if start >= free:
            yield start, (free := end)


def _runs_words_together(
    lines: Lines, line: Line, pattern: re.Pattern[str], match: re.Match[str], inner: list[int]
) -> bool:
    """Whether a match reads two words as one, as "the rapist" for "therapist"."""
    tokens, spaced, pieces = line.ref.tokens, lines.spacing(line).spaced, match[0].split("\t")
    for place, number in enumerate(inner, 1):
        sides = tokens[number - 1][-1:] + tokens[number][:1]
        if spaced[number] and sides.isalnum() and max(sides) < _FIRST_UNSPACED:
            without = "\t".join(pieces[:place]) + "\t".join(pieces[place:])
            if pattern.fullmatch(without):
                return True
    return False
