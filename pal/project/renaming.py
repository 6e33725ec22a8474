"""Carrying changes of types over to work that was done with the old names.

Such work is an event from a clone that had not heard of the change, or a file from before it.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from pal.project import events
from pal.project.contests import Contests
from pal.project.events import Event, Judgement, Retyped
from pal.text.sentences import Sentence, Span

E = TypeVar("E", bound=Event)

_FIRST_FORMAT_TO_LIST_CHANGES = 3


class Renamings:
    """The changes of types that the ledger has come to so far."""

    def __init__(self) -> None:
        self._changes: list[Retyped] = []
        self._keys: dict[str, list[str]] = {}  # of each change, and of its twins from other clones
        self._before: dict[str, int] = {}  # how many of them there were, by an event's key
        self._successors: dict[str, str] = {}  # by each name that is out of use, in lower case
        # How sentences stood before a change, as a clone's files may have them, and their spans now
        self.earlier_forms: dict[Sentence, tuple[Span, ...]] = {}
        self.contests = Contests()

    def __bool__(self) -> bool:
        return bool(self._changes)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self._keys)

    def successor(self, name: str, listed: Collection[str]) -> str:
        """Return what a type is called now. A name that the settings list again is a new type."""
        new = self._successors.get(folded := name.casefold())
        return new if new and folded not in map(str.casefold, listed) else name

    def successors(self, names: Iterable[str], listed: Collection[str]) -> dict[str, str]:
        """Return the new name of each of these that has one."""
        pairs = ((name, self.successor(name, listed)) for name in sorted(set(names)))
        return {old: new for old, new in pairs if old != new}

    def missed_by(self, event: Event, has_missed: bool) -> list[Retyped]:
        """Return the changes that the event's writer did not know of.

        `has_missed` says that the writer had not seen some earlier events, as after a merge.
        """
        if event.format >= _FIRST_FORMAT_TO_LIST_CHANGES:
            known = set(event.retypings)
            return [c for c in self._changes if known.isdisjoint(self._keys[c.key])]
        return [
            change
            for change in self._changes
            if change.format >= _FIRST_FORMAT_TO_LIST_CHANGES
            or (has_missed and not set(change.old).isdisjoint(event.types))
        ]

    def up_to_date(self, event: E, missed: Collection[Retyped]) -> E:
        """Return the event as it would be if it had been written with today's names."""
        written, self._before[event.key] = event, len(self._changes)
        for change in missed:
            self.contests.add(change, (*event.judgements, *event.opinions))
            event = replace(_retyped(event, change), types=change.coverage(event.types))
        self._remember(written.judgements if missed else (), event.judgements)
        layers = (layer for label in event.judgements for layer in label.layers)
        for name in {*event.types, *layers} if self._successors else ():
            self._successors.pop(name.casefold(), None)
        if self._successors:
            for old, new in self.successors(_names_in(event), ()).items():
                event = _retyped(event, Retyped(old=(old,), new=new, needs=(old,), repeats=True))
        return event

    def as_today(self, label: Judgement, event: Event) -> Judgement:
        """Return a label of one of the ledger's events, with the changes that have come since."""
        for change in self._changes[self._before[event.key] :]:
            label = change.judgement(label)
        return label

    def is_twin(self, change: Retyped, missed: Iterable[Retyped]) -> bool:
        """Whether another clone has made the same change, which is then not to be made twice."""
        for first in missed:
            if first.new == change.new and set(first.old) & set(change.old):
                self._keys[first.key].append(change.key)
                return True
        return False

    def add(self, change: Retyped, judgements: Collection[Judgement]) -> None:
        """Take in a change that is about to be made to these judgements."""
        self._changes.append(change)
        self._keys[change.key] = [change.key]
        before, self.earlier_forms = self.earlier_forms, {}
        self._remember(judgements, map(change.judgement, judgements))
        self.earlier_forms |= {
            form: self.earlier_forms.get(form.with_spans(spans), change.spans(spans))
            for form, spans in before.items()
            if form not in self.earlier_forms
        }
        moved = {old.casefold(): old for old in change.old}
        pairs = {**self._successors, **moved}.items()
        successors = {old: change.new if new in change.old else new for old, new in pairs}
        self._successors = {
            old: new for old, new in successors.items() if new and old != new.casefold()
        }
        self._successors.pop((change.new or "").casefold(), None)

    def _remember(self, before: Iterable[Judgement], after: Iterable[Judgement]) -> None:
        for old, new in zip(before, after, strict=False):
            if old.spans != new.spans and old.tokens == new.tokens:
                self.earlier_forms[old.sentence] = new.spans


def _names_in(event: Event) -> Iterator[str]:
    for judgement in (*event.judgements, *event.opinions, *event.drafts):
        yield from judgement.marked_types


def _retyped(event: E, change: Retyped) -> E:
    fields: dict[str, object] = {
        "judgements": tuple(map(change.judgement, event.judgements)),
        "opinions": tuple(map(change.judgement, event.opinions)),
        "drafts": tuple(map(change.judgement, event.drafts)),
    }
    match event:
        case events.Sent():
            sent = change.sent(event)
            fields |= {"offers": sent.offers, "shown_layers": sent.shown_layers}
        case events.Answer():
            fields["spans"] = change.spans(event.spans)
            fields["suggested"] = event.suggested and change.spans(event.suggested)
        case events.Marked():
            fields["phrases"] = tuple(map(change.phrases_of, event.phrases))
    return replace(event, **fields)
