"""Settling disagreements without going through them on the page."""

from collections.abc import Collection

from msgspec.structs import replace

from pal.errors import counted, error_list
from pal.project import events
from pal.project.access import changing
from pal.project.annotators import as_known
from pal.project.cases import Case
from pal.project.events import Judgement
from pal.project.folders import Project
from pal.workflow.batches import covers
from pal.workflow.batches.send import Dispatch, stage_batch


def by_majority(case: Case, annotator: str, types: Collection[str]) -> Judgement | None:
    if case.majority is None:
        return None
    label = case.judgement.saying(case.majority, types)
    return replace(label, source="adjudication", annotator=annotator, settles=case.keys)


def accept_majorities(project: Project, annotator: str) -> tuple[int, int]:
    """Settle disagreements by majority, and return how many were settled and how many are left."""
    with changing(project) as change:
        disputes = change.contents.view.disputes
        name = as_known(annotator, change.contents.ledger.annotators)
        decided = (by_majority(case, name, project.settings.types) for case in disputes.values())
        if judgements := tuple(filter(None, decided)):
            change.record(events.Adjudicated(judgements=judgements))
    return len(judgements), len(disputes) - len(judgements)


def send_disputes(project: Project, limit: int) -> Dispatch:
    """Write a BRAT batch of the disagreements that no batch has out yet."""
    with changing(project) as change:
        out = {offer.id for offer in change.contents.ledger.waiting("review")}
        waiting = [case for id_, case in change.contents.view.disputes.items() if id_ not in out]
        cases = list(filter(covers.can_show, waiting))
        if count := len(waiting) - len(cases):
            project.notes.append(
                "Left for pal annotate --mode adjudicate, as they are about a relation that one "
                f"line in BRAT cannot show: {counted(count, 'disagreement')}."
            )
        if not (cases := cases[:limit]):
            raise error_list(
                "No disagreement for BRAT is open and not yet in a batch.", project.notes
            )
        mentions = (m for case in cases for vote in case.votes for m in vote.annotation.mentions)
        cover = covers.cover_type(
            {*project.settings.types, *(mention.type for mention in mentions)}
        )
        offers, annotations = zip(*(covers.offer_for(case, cover) for case in cases), strict=True)
        sent = stage_batch(change, "brat", offers, annotations)
        change.record(
            events.Sent(
                stamp=sent.stamp,
                purpose="review",
                offers=offers,
                cover=cover,
                shown_layers=sent.layers,
            )
        )
    return sent
