"""How a disagreement looks in BRAT: a span that covers it, with the versions in its note."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from secrets import SystemRandom

from msgspec import structs

from pal.formats.standoff.marks import Mark
from pal.project import ids
from pal.project.cases import Case, Stretch
from pal.project.events import Offer
from pal.text.sentences import Span

_OPENING = "The versions here:"


def cover_type(types: Collection[str]) -> str:
    name = "DISPUTED"
    while name.casefold() in map(str.casefold, types):
        name += "_"
    return name


def offer_for(case: Case, cover: str) -> Offer:
    """What the versions share, and a cover on each place where they differ."""
    own, places = case.judgement, case.disputed_tokens
    covers = [Span(start, end, cover) for start, end in places]
    spans = sorted([*covers, *(s for s in own.spans if not any(map(s.overlaps, covers)))])
    return Offer(own.id, own.tokens, own.edges, tuple(spans), (own.slot,), own.spans, case.keys)


def note_for(case: Case, tokens: Stretch) -> str:
    """In random order, with no names."""
    offsets, text = case.judgement.offsets(), ids.characters(case.judgement.tokens)
    place = Span(offsets[tokens[0]], offsets[tokens[1]], "")

    def written(mark: Span) -> str:
        cuts = [max(mark.start, 0), *(at for at in offsets if mark.start < at < mark.end), mark.end]
        words = " ".join(filter(None, (text[a:b] for a, b in pairwise(cuts))))
        return f"[{'… ' * (mark.start < 0)}{words}{' …' * (mark.end > len(text))}]({mark.type})"

    there = (" ".join(map(written, filter(place.overlaps, vote))) for vote in case.votes)
    versions = [own or "nothing" for own in dict.fromkeys(there)]
    SystemRandom().shuffle(versions)
    return f"{_OPENING} {' OR '.join(versions)}"


def without_versions(mark: Mark) -> Mark:
    """A cover that has been given a type keeps its note, which is no part of the corpus."""
    notes = tuple(note for note in mark.details.notes if not note.startswith(_OPENING))
    return replace(mark, details=structs.replace(mark.details, notes=notes))
