"""Settling disagreements without going through them on the page."""

from msgspec.structs import replace

from pal.actions import covers
from pal.actions.send import Dispatch, stage_batch
from pal.errors import PalError
from pal.formats.standoff.alignment import Grid, align
from pal.formats.standoff.marks import Findings, Mark
from pal.project import events, ids
from pal.project.access import changing
from pal.project.annotators import as_known
from pal.project.cases import Case
from pal.project.events import Judgement
from pal.project.folders import Project


def by_majority(case: Case, annotator: str) -> Judgement | None:
    own, marks = case.judgement, case.majority
    text = ids.characters(own.tokens)
    if marks is None:
        return None
    grid = Grid(text, [own.tokens], range(len(text)), {0} if own.edges else (), (), False)
    found = align(grid, [Mark("", type_, ((a, b),), "") for a, b, type_ in marks], Findings(True))
    (sentence,) = found.sentences
    return replace(
        own,
        tokens=sentence.tokens,
        spans=sentence.spans,
        source="adjudication",
        annotator=annotator,
        settles=case.keys,
    )


def accept_majorities(project: Project, annotator: str) -> tuple[int, int]:
    """Returns how many sentences it has settled, and how many it has left."""
    with changing(project) as change:
        disputes = change.contents.disputes
        name = as_known(annotator, change.contents.ledger.annotators)
        found = (by_majority(case, name) for case in disputes.values())
        if judgements := tuple(filter(None, found)):
            change.record(events.Adjudicated(judgements=judgements))
    return len(judgements), len(disputes) - len(judgements)


def send_disputes(project: Project, limit: int) -> Dispatch:
    """A batch for BRAT of those that no batch has out yet."""
    with changing(project) as change:
        out = {offer.id for offer in change.contents.ledger.waiting("review")}
        cases = [case for id_, case in change.contents.disputes.items() if id_ not in out][:limit]
        if not cases:
            raise PalError("No disagreement is open that is not out in a batch already.")
        marks = (mark for case in cases for vote in case.votes for mark in vote)
        cover = covers.cover_type({*project.settings.types, *(mark.type for mark in marks)})
        offers = tuple(covers.offer_for(case, cover) for case in cases)
        notes = [
            covers.note_for(case, span[:2]) if span.type == cover else ""
            for case, offer in zip(cases, offers, strict=True)
            for span in offer.spans
        ]
        sent = stage_batch(change, "brat", offers, notes)
        change.record(events.Sent(stamp=sent.stamp, purpose="review", offers=offers, cover=cover))
    return sent
