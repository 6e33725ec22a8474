"""Taking back a batch of labelled sentences that went out for review or adjudication."""

from pal.annotation.layers import CODES, NESTED
from pal.errors import counted, quote
from pal.project.contents import Contents
from pal.project.events import Judgement
from pal.project.opinions import details_key, say_the_same
from pal.text.sentences import Sentence
from pal.workflow.batches.covers import with_agreed
from pal.workflow.batches.reviews import revised, said_in_review
from pal.workflow.corrections.marks import Correction, Item


def judge_review(
    contents: Contents, correction: Correction, replacing: bool
) -> tuple[list[Judgement], list[Item]]:
    """Return the revised labels, and the items that were out for review."""
    assert correction.batch
    problems, types = correction.findings.problems, correction.batch.sent.types
    items, judgements = _less_covered(correction), []
    ledger, view = contents.ledger, contents.view
    asks_for_codes = CODES in correction.batch.sent.shown_layers
    for item in items:
        text, offer = quote(" ".join(item.sentence.tokens)), next(iter(item.offers), None)
        if not offer or not (
            new := revised(ledger, offer, item.sentence, types, correction.annotator)
        ):
            problems.append(f"{text} is not in the labelled data.")
            continue
        before = Sentence(offer.tokens, offer.before)
        shown = details_key(item.sent) if item.sent else ""
        is_corrected = (item.sentence, details_key(item.said)) != (before, shown)
        saw_inner = bool(item.sent) and NESTED in item.annotation.layers
        for flat in new:
            present = ledger.standing[flat.slot]
            said = item.said
            if case := view.disputes.get(present.id):
                said = with_agreed(said, case)
            judgement = flat.saying(
                said_in_review(said, offer, view.annotation(present), asks_for_codes)
            )
            has_same_chunks = present.sentence == before
            # Dropping a type makes chunks of inner mentions, which the reviewer may not have seen.
            is_unchanged = (
                has_same_chunks and details_key(present.annotation) == offer.details_key
            ) or (
                (has_same_chunks or saw_inner) and ledger.knew_of(correction.batch.sent, flat.slot)
            )
            if is_unchanged or say_the_same(judgement, present) or replacing:
                judgements.append(judgement)
            elif is_corrected or correction.batch.sent.cover:
                problems.append(
                    f"{contents.filing.paths[judgement.slot]}: {text} has changed since "
                    "the review went out. --replace takes the review's version."
                )
    return judgements, [item for item in items if item.offers]


def _less_covered(correction: Correction) -> list[Item]:
    """Return the items less the disagreements that still have their cover, so are undecided."""
    if not (cover := correction.batch and correction.batch.sent.cover):
        return correction.items
    decided = [i for i in correction.items if all(m.type != cover for m in i.said.mentions)]
    if count := len(correction.items) - len(decided):
        correction.findings.notes.append(
            f"{correction.source}: left open, as a {cover} span is still there: "
            f"{counted(count, 'sentence')}."
        )
    return decided
