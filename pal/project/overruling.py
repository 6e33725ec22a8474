"""Keeping an annotator's version when someone else corrects it.

Every event passes through here as it is recorded, so no way of correcting a label can lose one.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import TypeVar

from msgspec.structs import replace

from pal.project import ids
from pal.project.events import Event, Judgement, OnPage, Slot, Voice
from pal.project.opinions import Opinions, as_opinion, marks_on

E = TypeVar("E", bound=Event)


# What a correction settles if another clone has decided otherwise: it is no opinion's key.
_NOTHING = ("contested",)


def after_clash(old: Judgement, new: Judgement) -> tuple[Judgement, tuple[Judgement, ...]]:
    """For a judgement that was made without knowing of the old: it, and the opinion to keep."""
    is_version = not old.settles and (old.annotator != new.annotator or bool(new.settles))
    if new.settles and old.sentence != new.sentence:
        new = replace(new, settles=_NOTHING)
    return new, (as_opinion(old),) * is_version


def keeping_versions(
    event: E, standing: Mapping[Slot, Judgement], opinions: Opinions, clashes: Container[Slot]
) -> E:
    """The event, with an opinion for each own version that another person's judgement replaces.

    At the `clashes` it is a merge that has changed the files, and that settles nothing.
    """
    if not event.judgements or (isinstance(event, OnPage) and (event.undoes or event.redoes)):
        return event  # a reversal puts back just what was there
    judgements, kept = [], dict[Voice, Judgement]()
    retracted = list(event.retracted)
    for new, replaced in _with_replaced(event, standing):
        if replaced:
            new = replace(new, plan=new.plan or replaced[0].plan)
        if _overrules(new, replaced, opinions):
            settles = list(new.settles)
            for old in replaced:
                if not old.settles:
                    kept[old.voice] = as_opinion(old)
                settles += old.settles or [kept[old.voice].key]
                marks = marks_on(old, old)
                settles += (own.key for own in opinions.on(old.id) if marks_on(old, own) == marks)
            is_merge = new.source == "hand" and new.slot in clashes
            new = replace(new, settles=_NOTHING if is_merge else tuple(dict.fromkeys(settles)))
        elif new.file and not new.settles:
            if any(old.prompted for old in replaced):
                new = replace(new, prompted=True)
            retracted += [new.voice] if opinions.get(new.voice) else []
        judgements.append(new)
    return replace(
        event,
        judgements=tuple(judgements),
        opinions=(*kept.values(), *event.opinions),
        retracted=tuple(retracted),
    )


def _overrules(new: Judgement, replaced: list[Judgement], opinions: Opinions) -> bool:
    if not replaced or (new.source in ("import", "file") and not new.settles):
        return False
    if new.source == "adjudication" or (new.source == "review" and opinions.on(new.id)):
        return True
    return any(old.settles or old.annotator != new.annotator for old in replaced)


def _with_replaced(
    event: Event, standing: Mapping[Slot, Judgement]
) -> Iterator[tuple[Judgement, list[Judgement]]]:
    """Each of the event's judgements, with the labels that it takes the place of."""
    by_id, by_text, recut = defaultdict(list), defaultdict(list), set(event.recut)
    for old in filter(None, map(standing.get, event.withdrawn)):
        if old.file and old.id in recut and not ids.is_bare(old.id):
            by_text[ids.stem(old.id)].append(old)
        elif old.file:
            by_id[old.id].append(old)
    for new in event.judgements:
        if not new.file:
            yield new, []
            continue
        same = [own] if (own := standing.get(new.slot)) else []
        cut = [old for old in by_text.get(ids.stem(new.id), ()) if ids.overlap(old.id, new.id)]
        yield new, [*same, *by_id.get(new.id, ()), *cut]
