"""What happens when a judgement takes the place of another.

Every event passes through here as it is recorded. So whichever way a label is corrected, its
author's version is kept, it inherits what the corrector could not see, and all else is named.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from pal.annotation.moving import joined
from pal.annotation.patching import patched
from pal.annotation.records import Annotation
from pal.project import ids
from pal.project.cases import Spelling, case_of, respelt
from pal.project.events import Event, Judgement, OnPage, Retyped, VersionKey
from pal.project.labelled import ListedLabels
from pal.project.ledger import Ledger
from pal.project.losses import Losses
from pal.project.opinions import NOTHING, as_opinion
from pal.project.recutting import annotation_on, carried
from pal.project.store import records

E = TypeVar("E", bound=Event)


def with_consequences(event: E, ledger: Ledger, listed: ListedLabels, losses: Losses) -> E:
    """Return the event as it is to be recorded, and tell `losses` what it replaces."""
    if isinstance(event, OnPage) and (event.undoes or event.redoes):
        return event  # a reversal puts back just what was there
    if isinstance(event, Retyped):
        change = replace(event, format=records.FORMAT)
        for old in (label for label in ledger.standing.values() if label.mentions):
            new = change.judgement(old)
            losses.revised(old, old.annotation, new.annotation, event.names)
            losses.surfaced(new, set(new.chunks).difference(change.spans(old.chunks)))
        for old in (opinion for opinion in ledger.opinions if opinion.mentions):
            losses.revised(old, old.annotation, change.judgement(old).annotation, event.names)
    judgements, kept = [], dict[VersionKey, Judgement]()
    retracted = list(event.retracted)
    for new, replaced in _with_replaced(event, ledger):
        if replaced:
            new = replace(new, plan=new.plan or replaced[0].plan)
        if _overrules(new, replaced, ledger):
            kept |= {old.version_key: as_opinion(old) for old in replaced if not old.settles}
            new = replace(new, settles=_settled_by(new, replaced, ledger, listed))
        elif new.file and not new.settles:
            if any(old.prompted for old in replaced):
                new = replace(new, prompted=True)
            retracted += [new.version_key] if ledger.opinions.get(new.version_key) else []
        judgements.append(_inheriting(new, replaced, ledger, listed, losses) if new.file else new)
    for old in filter(None, map(ledger.standing.get, event.withdrawn)):
        if len(ledger.labels(old.id)) == 1:  # or else another clone's label stays
            losses.before(old, old.annotation)
    opinions = [_revising_earlier(opinion, ledger, listed, losses) for opinion in event.opinions]
    return replace(
        event,
        judgements=tuple(judgements),
        opinions=(*kept.values(), *opinions),
        retracted=tuple(retracted),
    )


def _overrules(new: Judgement, replaced: list[Judgement], ledger: Ledger) -> bool:
    if not replaced or (new.source in ("import", "file") and not new.settles):
        return False
    if new.source == "adjudication" or (new.source == "review" and ledger.opinions.on(new.id)):
        return True
    return any(old.settles or old.annotator != new.annotator for old in replaced)


def _settled_by(
    new: Judgement, replaced: list[Judgement], ledger: Ledger, listed: ListedLabels
) -> tuple[str, ...]:
    """Return the keys of the versions that it overrules: those replaced, and all that agreed."""
    if new.source == "hand" and new.slot in ledger.clashes:
        return NOTHING  # it is a merge that has changed the files
    keys = list(new.settles)
    for old in replaced:
        keys += old.settles or [as_opinion(old).key]
        if ledger.opinions.on(old.id):
            disputing = (case := case_of(old, ledger, listed)).rivals_keys()
            keys += (key for key in case.keys if key not in disputing)
    return tuple(dict.fromkeys(keys))


def _inheriting(
    new: Judgement, replaced: list[Judgement], ledger: Ledger, listed: ListedLabels, losses: Losses
) -> Judgement:
    earlier = []
    for old in replaced:
        if new.settles and ledger.opinions.on(old.id):  # it corrects the corpus, not one version
            case = case_of(old, ledger, listed)
            is_decided = case.is_open and set(case.keys) <= set(new.settles)
            earlier.append(carried(case.undisputed if is_decided else case.settled, old, new))
            for annotation in (
                [vote.annotation for vote in case.votes] if is_decided else [case.settled]
            ):
                losses.before(old, annotation)
        elif not old.is_flat or len(replaced) > 1:
            earlier.append(carried(old.annotation, old, new))
            losses.before(old, old.annotation)
    for draft in () if replaced else ledger.drafts_on(new.id):
        earlier.append(marked := carried(draft.as_drafted(), draft, new))
        losses.before(new, marked)
    losses.after(new := _patched(new, earlier, listed, losses))
    return new


def _revising_earlier(
    new: Judgement, ledger: Ledger, listed: ListedLabels, losses: Losses
) -> Judgement:
    earlier = [
        j for j in ledger.opinions.on(new.id) if j.annotator == new.annotator and not j.is_flat
    ]
    if not earlier:
        return new
    result = _patched(new, [annotation := annotation_on(new, earlier)], listed, losses)
    losses.revised(new, annotation, result.annotation)
    is_same = len(earlier) == 1 and result.annotation == earlier[0].annotation
    return replace(result, key=earlier[0].key) if is_same else as_opinion(result)


def _patched(
    new: Judgement, earlier: Sequence[Annotation], listed: ListedLabels, losses: Losses
) -> Judgement:
    if earlier and ((old := joined(earlier)).layers or not old.is_flat):
        annotation = patched(new.annotation, respelt(old, _spelling_of(new, listed)), listed.schema)
        chunks, new = annotation.chunks, new.saying(annotation, listed.types)
        losses.surfaced(new, set(new.chunks).difference(chunks))
    return new


def _spelling_of(new: Judgement, listed: ListedLabels) -> Spelling:
    """Return the way in which a judgement spells each type, so that equal mentions compare so."""
    spellings = {listed.spelt(span.type): span.type for span in new.spans}
    return lambda type_: spellings.get(listed.spelt(type_), type_)


def _with_replaced(event: Event, ledger: Ledger) -> Iterator[tuple[Judgement, list[Judgement]]]:
    """Yield each of the event's judgements, with the labels that it takes the place of."""
    withdrawn: dict[str, list[Judgement]] = defaultdict(list)
    for old in filter(None, map(ledger.standing.get, event.withdrawn)):
        withdrawn[old.id] += [old] * bool(old.file)
    places = ids.Places(withdrawn.keys() & event.recut)
    for new in event.judgements:
        near = dict.fromkeys([new.id, *places.overlapping(new.id)]) if withdrawn else ()
        labels = [
            ledger.standing.get(new.slot),
            *(old for id_ in near for old in withdrawn.get(id_, ())),
        ]
        yield new, list(filter(None, labels)) if new.file else []
