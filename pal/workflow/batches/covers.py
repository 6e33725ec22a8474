"""How a disagreement looks in BRAT: a span that covers it, with the versions in its note."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain, repeat
from secrets import SystemRandom

from msgspec import structs

from pal.annotation.facts import MENTION, facts_of
from pal.annotation.layers import NOTES, still_unchecked
from pal.annotation.matching import paired
from pal.annotation.moving import with_unchecked
from pal.annotation.records import Annotation, Details, Mention
from pal.formats.standoff.marks import Mark
from pal.project.cases import Case, Vote
from pal.project.events import Offer
from pal.text.placed import Extent, phrase_at
from pal.text.sentences import Span
from pal.workflow.batches.reviews import as_shown, review_offer

_OPENING = "The versions here:"


def cover_type(types: Collection[str]) -> str:
    name = "DISPUTED"
    while name.casefold() in map(str.casefold, types):
        name += "_"
    return name


def offer_for(case: Case, cover: str) -> tuple[Offer, Annotation]:
    """Return what the versions share, with a cover on each place where they differ.

    The annotation is the same with the covers' notes, which the ledger does not need.
    """
    label, places = case.judgement, case.tokens_of(case.differences)
    covers, offsets = [Span(start, end, cover) for start, end in places], label.offsets()
    spans = sorted([*covers, *(s for s in label.spans if not any(map(s.overlaps, covers)))])
    shown = as_shown(case.shared) or case.shared
    extents = [(offsets[a], offsets[b]) for a, b in places]

    def covered(notes: Iterable[Details]) -> Annotation:
        mentions = (
            Mention(cover, (e,), details=note) for e, note in zip(extents, notes, strict=False)
        )
        return structs.replace(
            shown, mentions=tuple(sorted([*shown.mentions, *mentions], key=lambda m: m.extent))
        )

    is_flat = all(fact.is_flat for fact in case.differing) and not as_shown(case.shared)
    offer = review_offer(label, spans, [label], None if is_flat else covered(repeat(Details())))
    offer = structs.replace(offer, settles=case.keys)
    return offer, covered(Details(notes=(_note(case, extent),)) for extent in extents)


def _note(case: Case, place: Extent) -> str:
    """Return the versions of one place in random order, with no names."""
    tokens = case.judgement.tokens

    def written(vote: Vote) -> str:
        there = (m for m in vote.marks if m.start < place[1] and place[0] < m.end)
        chunks = " ".join(f"[{phrase_at(tokens, (a, b))}]({type_})" for a, b, type_ in there)
        return ", ".join([chunks or "nothing", *case.in_words(vote, place)])

    versions = list(dict.fromkeys(map(written, case.votes)))
    SystemRandom().shuffle(versions)
    return f"{_OPENING} {' OR '.join(versions)}"


def without_versions(mark: Mark) -> Mark:
    """Drop the note of versions, which a cover keeps when it is given a type."""
    notes = tuple(note for note in mark.details.notes if not note.startswith(_OPENING))
    return replace(mark, details=structs.replace(mark.details, notes=notes))


def can_show(case: Case) -> bool:
    """Whether a line in BRAT can hold all that the versions differ in."""

    def count_hidden(annotation: Annotation) -> int:
        return len(annotation.relations) - len((as_shown(annotation) or Annotation()).relations)

    return all(
        count_hidden(vote.annotation) <= count_hidden(case.undisputed) for vote in case.votes
    )


def with_agreed(answer: Annotation, case: Case) -> Annotation:
    """Return an adjudicator's answer, less its claim to have checked what was under a cover.

    A mention that is put in a cover's place thus inherits what all versions say of it.
    """
    agreed, shown = case.undisputed, {mention.place for mention in case.shared.mentions}
    layers = defaultdict(set)  # of each mention that a cover stood for
    for fact in (fact for fact in facts_of(agreed, with_notes=True) if fact.layer != MENTION):
        for mention in (mention for mention in fact.about if mention.place not in shown):
            layers[mention].add(fact.layer)
    pairs = paired(answer.mentions, agreed.mentions)
    hidden = [
        layers[agreed.mentions[pairs[n]]] if n in pairs else () for n in range(len(answer.mentions))
    ]
    mentions = (
        with_unchecked(mention, still_unchecked(unseen, mention.details))
        for mention, unseen in zip(answer.mentions, hidden, strict=True)
    )
    unseen_notes = {NOTES}.intersection(chain(*hidden))
    return Annotation(tuple(mentions), answer.relations, answer.layers - unseen_notes)
