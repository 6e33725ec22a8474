"""Putting the annotations of a text's sentences together, as marks on that text."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace

from pal.annotation.identities import Names
from pal.annotation.records import Annotation, Mention, Relation, merged, without_loose_ends
from pal.formats.exports.texts import Text
from pal.formats.standoff.marks import Mark
from pal.text.placed import Extent, Placed, token_edges
from pal.text.segmentation import RUN, positions


def described(text: Text) -> Text:
    """Return the text with its `mentions` and `relations`."""
    if text.mentions or not any(entry.annotation or entry.drafts for entry in text.entries):
        return text
    content, pairs = text.laid_out()
    sentences = [
        (annotation, placed, None if entry.by_person or annotation is entry.drafts else 1.0)
        for entry, placed in pairs
        for annotation in (entry.annotation, entry.drafts)
        if annotation
    ]
    marks, relations = on_text(content, sentences)
    return replace(text, mentions=marks, relations=relations)


def on_text(
    content: str, sentences: Sequence[tuple[Annotation, Placed, float | None]]
) -> tuple[list[Mark], list[Relation]]:
    """Put annotations on a text. Each has its sentence's place, and a default confidence.

    Everything gets the id that it came with, if that is free. A relation needs all its ends here.
    """
    marks: list[Mark] = []
    first_parts: dict[tuple[str, str], int] = {}
    names: list[dict[str, str]] = []  # for each sentence: the name that each id has in the text
    name_of = Names()
    for annotation, placed, confidence in sentences:
        names.append(here := {})
        edges = token_edges(placed.tokens)
        for mention in annotation.mentions:
            id_, fragments = mention.id, _extents(content, placed, edges, mention)
            if mention.is_rest and (at := first_parts.get((id_, mention.type))) is not None:
                name, parts = marks[at].id, merged([*marks[at].fragments, *fragments])
                marks[at] = replace(marks[at], fragments=tuple(parts))
            else:
                name, first_parts[id_, mention.type] = name_of(id_, "T"), len(marks)
                chance = mention.guess.confidence if mention.guess else None
                chance = confidence if chance is None else chance
                facts = mention.details, mention.unchecked, chance, mention.guess, mention.is_inner
                marks.append(Mark("", mention.type, fragments, "", name, *facts))
            here[id_] = name
            for alias in mention.aliases:
                here[alias] = name
        for relation in annotation.relations:
            name = name_of(relation.id, "R")
            for alias in (relation.id, *relation.aliases):
                here[alias] = name
    anywhere = {id_: name for here in reversed(names) for id_, name in here.items()}
    relations = [
        Relation(
            here[relation.id],
            relation.type,
            tuple(
                [(role, here.get(to) or anywhere.get(to, "")) for role, to in relation.arguments]
            ),
            relation.kind,
            relation.details,
            confidence=confidence if relation.confidence is None else relation.confidence,
        )
        for (annotation, _, confidence), here in zip(sentences, names, strict=True)
        for relation in annotation.relations
    ]
    return marks, list(without_loose_ends(relations, {""}))


def _extents(
    content: str, placed: Placed, edges: list[int], mention: Mention
) -> tuple[Extent, ...]:
    extents = []
    for start, end in mention.fragments:
        first, last = bisect_right(edges, start) - 1, bisect_left(edges, end) - 1
        if edges[first] == start < end == edges[last + 1]:  # as nearly all are
            extents.append((placed.extents[first][0], placed.extents[last][1]))
            continue
        begin, stop = placed.extents[-1][1], placed.extents[0][0]
        if start < edges[-1]:
            begin, _ = _within_token(content, placed, first, start - edges[first])
        if end > 0:
            _, stop = _within_token(content, placed, last, end - 1 - edges[last])
        extents.append((begin, stop if mention.blanks else max(begin, stop)))
    if not mention.blanks:
        return tuple(extents)
    wider = (_with_blanks(content, *a, *b) for a, b in zip(extents, mention.blanks, strict=True))
    return tuple([(start, max(start, end)) for start, end in wider])


def _within_token(content: str, placed: Placed, token: int, character: int) -> Extent:
    """Return where a character stands. In a token that a hand has respelt, that is all of it."""
    (start, end), width = placed.extents[token], len(placed.tokens[token].replace(" ", ""))
    if end - start != width:
        if len(offsets := positions(content[start:end])) != width:
            return start, end
        character = offsets[character]
    return start + character, start + character + 1


def _with_blanks(content: str, start: int, end: int, before: int, after: int) -> Extent:
    """Widen a fragment by its blanks, as far as this copy of the text has them."""

    def beyond_blanks(offset: int, step: int) -> int:
        while 0 <= (at := offset + min(step, 0)) < len(content) and not RUN.match(content[at]):
            offset += step
        return offset

    start, end = beyond_blanks(start, 1), beyond_blanks(end, -1)
    return max(start - before, beyond_blanks(start, -1)), min(end + after, beyond_blanks(end, 1))
