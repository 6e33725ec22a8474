"""What a round offers: each sentence's part in the overlap plan, and its pre-annotation."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from msgspec.structs import replace

from pal.annotation.flattening import flattened
from pal.annotation.matching import shared_part
from pal.annotation.records import Annotation, whole
from pal.annotation.restricting import restricted, without_confidences
from pal.errors import counted
from pal.project.apart import Share
from pal.project.contents import Contents
from pal.project.events import Offer, Plan
from pal.project.opinions import details_key
from pal.project.overlap import Overlap
from pal.project.settings.values import Settings
from pal.project.view import CorpusView
from pal.workflow.batches.reviews import as_shown


def second_offers(contents: Contents, share: Share) -> list[Offer]:
    """Return offers of what awaits this annotator as its second, up to the size of a batch."""
    overlap, offers = Overlap(contents), []
    for label in islice(overlap.awaited_from(share), contents.project.settings.nr_of_samples):
        ref = overlap.uncut(label)
        spans = ref.as_spans(overlap.preannotation(label) or ())
        offers.append(Offer(ref.id, ref.tokens, ref.edges, spans, plan="twice", is_second=True))
    return offers


def is_blank(offer: Offer, settings: Settings) -> bool:
    return offer.plan == "twice" and not settings.overlap_preannotation


def planned(
    contents: Contents, offers: Iterable[Offer], is_test: bool, seconds: Sequence[Offer]
) -> list[Offer]:
    """Return the offers with their plans. One for two annotators loses its pre-annotation."""
    settings, overlap, with_plans = contents.project.settings, Overlap(contents), []
    plans: list[Plan] = []
    for offer in offers:
        if not (is_test and settings.overlap_test_set):
            plans.append(plan := overlap.plan_for(offer.id, plans))
            offer = replace(offer, plan=plan)
            offer = replace(offer, spans=()) if is_blank(offer, settings) else offer
        with_plans.append(offer)
    if count := plans.count("twice") + len(seconds):
        state = "" if settings.overlap_preannotation else ", and so not pre-annotated"
        contents.project.notes.append(
            f"For two people to annotate{state}: {counted(count, 'sentence')} of this batch."
        )
    return with_plans


def preannotated(
    view: CorpusView, offer: Offer, guesses: Annotation | None, shows: Callable[[str], bool]
) -> tuple[Offer, Annotation]:
    """Return the offer with a record of what it shows, and that annotation with its confidences."""
    annotation = guesses or Annotation.of_sentence(offer.sentence)
    if drafts := view.drafts(offer):
        marked = tuple(replace(mention, is_inner=False) for mention in drafts.mentions)
        free = (m for m in annotation.mentions if not any(shared_part(m, d) for d in marked))
        mentions, relations = (*marked, *free), drafts.relations + annotation.relations
        both = Annotation(mentions, whole(relations, Annotation(mentions).by_id()))
        sentence, both = flattened(offer.tokens, both, view.listed.types)
        if sentence.tokens == offer.tokens and details_key(Annotation(marked, drafts.relations)):
            offer, annotation = replace(offer, spans=sentence.spans), restricted(both, shows)
    return replace(offer, shown=as_shown(without_confidences(annotation))), annotation
