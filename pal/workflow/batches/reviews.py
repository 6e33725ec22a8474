"""What a review shows of a labelled sentence, and what the answer makes of its labels."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from pal.annotation.layers import CODES
from pal.annotation.matching import shared_part
from pal.annotation.moving import with_unchecked
from pal.annotation.records import Annotation, Mention
from pal.annotation.restricting import restricted
from pal.project.contents import Contents
from pal.project.events import Judgement, Offer, Slot
from pal.project.ledger import Ledger
from pal.project.opinions import details_key
from pal.project.overlap import Overlap
from pal.text.sentences import Sentence, Span


def as_shown(
    annotation: Annotation, shows: Callable[[str], bool] = lambda layer: True
) -> Annotation | None:
    """Return what a line of a batch can show of an annotation, if that is more than its chunks."""
    annotation = restricted(annotation, shows)
    if annotation.is_flat and not annotation.layers:
        return None
    items = annotation.by_id()
    relations = (
        relation
        for relation in annotation.relations
        if relation.kind == "relation" and len(relation.arguments) == 2
        if all(isinstance(items.get(end), Mention) for end in relation.ends)
    )
    mentions = (
        replace(m, unchecked=(CODES,) * (CODES in m.unchecked), blanks=(), is_rest=False)
        for m in annotation.mentions
        if m.runs
    )
    return Annotation(tuple(mentions), tuple(relations), annotation.layers).less_loose_ends(
        annotation
    )


def said_in_review(
    answer: Annotation, offer: Offer, present: Annotation, asks_for_codes: bool
) -> Annotation:
    """Return a tool's answer, with what it could not show or change of the present annotation."""
    if not answer.layers:
        return answer
    shown = as_shown(present) or Annotation()
    relations = (relation for relation in present.relations if relation not in shown.relations)
    coded = [mention for mention in (offer.shown or shown).mentions if mention.details.links]
    mentions = [
        # Unless codes are typed, BRAT can take one away, but cannot give one.
        mention
        if asks_for_codes
        or mention.details.links
        or any(shared_part(mention, old) for old in coded)
        else with_unchecked(mention, answer.layers & {CODES})
        for mention in answer.mentions
    ]
    mentions += (mention for mention in present.mentions if not mention.runs)
    return Annotation(tuple(mentions), (*answer.relations, *relations), answer.layers)


def revised(
    ledger: Ledger, offer: Offer, sentence: Sentence, types: Sequence[str], annotator: str = ""
) -> list[Judgement]:
    """Return each labelled copy that an offer stands for, with the chunks that a review gave it."""
    return [
        replace(
            label.with_only(sentence),
            types=tuple(dict.fromkeys([*label.types, *types])),
            source="adjudication" if offer.settles else "review",
            annotator=annotator,
            settles=(*label.settles, *offer.settles),
        )
        for slot in offer.revises
        if (label := ledger.standing.get(slot))
        and (label.tokens == offer.tokens or (label.source == "review" and not label.edges))
    ]


def busy_slots(contents: Contents) -> set[Slot]:
    """Return the labels that are under review, in dispute, or awaiting a second annotator."""
    ledger, awaited = contents.ledger, Overlap(contents)
    ids = (id_ for id_ in ledger.labelled if id_ in contents.view.disputes or id_ in awaited)
    kept = {label.slot for id_ in ids for label in ledger.labels(id_)}
    return kept.union(*(offer.revises for offer in ledger.waiting("review")))


def review_offer(
    label: Judgement, spans: Iterable[Span], copies: Iterable[Judgement], shown: Annotation | None
) -> Offer:
    """Return an offer that starts from `spans`, and whose answer corrects the label's `copies`."""
    slots, key = tuple(copy.slot for copy in copies), details_key(label.annotation)
    offer = Offer(label.id, label.tokens, label.edges, tuple(spans), slots, label.spans)
    return replace(offer, shown=shown, details_key=key)
