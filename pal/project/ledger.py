"""The ledger: all events in one order, and what follows from them."""

import sys
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Literal, TypeVar

from msgspec.structs import force_setattr, replace

from pal import __version__
from pal.annotation.facts import ELSEWHERE, phrase_of
from pal.annotation.records import Mention
from pal.errors import quote
from pal.project import events, ids
from pal.project.events import FROM_POOL, Answer, Event, Judgement, Offer, Part, Purpose, Ref, Slot
from pal.project.folders import Project
from pal.project.mention_index import MentionIndex
from pal.project.opinions import Opinions, after_clash
from pal.project.people import People
from pal.project.removals import Removals
from pal.project.renaming import Renamings
from pal.project.store import records
from pal.text.placed import phrase_at
from pal.text.sentences import Sentence, Span

E = TypeVar("E", bound=Event)

# The files tell the test set from the rest of what is labelled, and the documents tell what is
# held out from the rest of the pool.
State = Literal["pool", "out", "labelled", "skipped", "dropped"]


@dataclass
class Batch:
    """The sentences that a round sent out, and what has become of them."""

    sent: events.Sent
    is_undone: bool = False
    is_imported: bool = False
    answers: dict[str, Answer] = field(default_factory=dict)  # from the page, by sentence
    retypings: list[events.Retyped] = field(default_factory=list)  # since it was sent

    @property
    def stamp(self) -> str:
        return self.sent.stamp

    @property
    def name(self) -> str:
        return f"brat_tolabel_{self.stamp}"

    @property
    def purpose(self) -> Purpose:
        return self.sent.purpose

    @property
    def offers(self) -> tuple[Offer, ...]:
        return self.sent.offers

    @property
    def sentences(self) -> list[Sentence]:
        """The batch's sentences, as they were pre-annotated."""
        return [offer.sentence for offer in self.offers]

    @property
    def is_closed(self) -> bool:
        return self.is_undone or self.is_imported

    def destination(self, project: Project) -> Path:
        return project.evaluation_dir if self.purpose == "evaluation" else project.labelled_dir


class Ledger:
    def __init__(self, history: Iterable[Event], people: Mapping[str, str] = {}) -> None:
        """Replay the events, which must be in order. `people` are those behind some names."""
        self._stated_people = people
        self._recorded = list(history)
        self._replay()

    def _replay(self) -> None:
        self.events: list[Event] = []  # with the types' names as they were at that place in it
        self.undone = {e.target for e in self._recorded if isinstance(e, events.Undone)}
        self.renamings = Renamings()
        self.removals = Removals()
        self.standing: dict[Slot, Judgement] = {}
        self.withdrawn: dict[Slot, Judgement] = {}
        self.batches: dict[str, Batch] = {}  # by stamp, oldest first
        self.parts: dict[str, Part] = {}  # the latest import of each name
        self.answers: dict[str, Answer] = {}  # the latest with each id
        self.overwritten: dict[str, list[Judgement]] = {}  # by each answer, if it was a review
        self.displaced: dict[str, list[Judgement]] = {}  # by an answer's event, for undoing it
        self.phrases: dict[str, events.Phrases] = {}  # by sentence; a judgement hides them
        self._times_marked: dict[tuple[str, Span], int] = {}  # more than once only after a merge
        self._skips: dict[str, dict[str, Judgement]] = {}  # by sentence and answer, likewise
        self.flags: dict[tuple[str, str], events.Flagged] = {}  # by sentence and annotator
        self.owners: dict[str, tuple[str, ...]] = {}  # of documents, by their texts' keys
        self.drafts: dict[str, Judgement] = {}  # by sentence; a label hides them
        self._drafted = ids.Places()
        self.holds: list[events.Hold] = []
        self.types: set[str] = set()  # that the settings have ever listed
        self.placed: dict[str, Ref] = {}  # the documents' sentences that events name, latest last
        self.bare: dict[str, Ref] = {}  # the last copy of each other sentence, by fingerprint
        self.dropped: set[str] = set()
        self.repooled: set[str] = set()  # what may have been in the pool with other tokens
        self.labelled: dict[str, tuple[str, ...]] = {}  # the files of each sentence's labels
        self.opinions = Opinions(self.labelled, self.standing)
        self.mention_index = MentionIndex(self.events)
        self.displaced_opinions: dict[str, list[Judgement]] = {}  # as `displaced`
        self.annotators: dict[str, None] = {}  # every name on record, oldest first
        self.people = People(self.annotators, self._stated_people)
        self._out: set[str] | None = None
        self.writers: dict[Slot, Event] = {}  # each judgement's event
        self._clashes: set[Slot] = set()  # that two clones have revised, each not knowing of it
        for event in self._recorded:
            self._take(event)

    def _take(self, event: Event) -> None:
        has_missed = 0 <= event.saw < len(self.events)  # some earlier events, from another clone
        if event.key in self.undone:
            self.events.append(event)
            if isinstance(event, events.Sent):  # a copy of it may yet come back
                self._send(event).is_undone = True
            return
        missed = self.renamings.missed_by(event, has_missed)
        if isinstance(event, events.Retyped) and self.renamings.is_twin(event, missed):
            self.events.append(event)
            return
        self.events.append(event := self.renamings.up_to_date(event, missed))
        self._apply(event, has_missed)
        if isinstance(event, events.Sent):
            self.batches[event.stamp].retypings += missed

    # Recording

    def append(self, event: E, types: tuple[str, ...]) -> E:
        """Date and number an event, and take in what it says. `Change` writes it."""
        revised = (new.slot for new in event.judgements if new.slot in self.standing)
        event = replace(
            event,
            follows=tuple(sorted({self.writers[slot].key for slot in revised})),
            retypings=self.renamings.keys,
            format=records.FORMAT,
            version=__version__,
            key=token_hex(8),
            number=self.events[-1].number + 1 if self.events else 1,
            saw=len(self.events),
            time=datetime.now().isoformat(timespec="seconds"),
            types=event.types or types,
        )
        self._recorded.append(event)
        if isinstance(event, events.Undone):
            self._replay()
        else:
            self._take(event)
        return event

    def _apply(self, event: Event, has_missed: bool) -> None:
        self._out = None
        self.removals.apply(event)
        self.people.apply(event)
        self.types.update(event.types)
        self.holds += event.holds
        for draft in event.drafts:
            self.drafts[draft.id] = draft
            self._drafted.add(draft.id)
        answer = event.id if isinstance(event, Answer) else event.key
        gone = list(filter(None, map(self.standing.get, event.withdrawn)))
        if isinstance(event, Answer) and event.step:
            replaced = (self.replaced_by(new, answer) for new in event.judgements)
            self.displaced[event.key] = [*gone, *filter(None, replaced)]
            if version_keys := (
                *event.retracted,
                *(opinion.version_key for opinion in event.opinions),
            ):
                present = filter(None, map(self.opinions.get, version_keys))
                self.displaced_opinions[event.key] = list(present)
        self.opinions.apply(event)
        self.annotators.update((opinion.annotator, None) for opinion in event.opinions)
        if isinstance(event, events.OnPage):
            self.annotators[event.annotator] = None
        for slot in event.withdrawn:
            self._withdraw(slot, answer)
        for id_ in event.recut:
            self.placed.pop(id_, None)
            self.dropped.discard(id_)
            self._withdraw((id_, ""), event.key)  # a skip that its label had hidden
        match event:
            case events.Sent():
                self._send(event)
            case events.Imported():
                for part in event.parts:
                    self.parts[part.name] = part
                    if part.batch in self.batches:
                        self.batches[part.batch].is_imported = True
            case Answer():
                self._answer(event)
            case events.Marked():
                self._mark(event)
            case events.Flagged():
                self.flags.pop(event.place, None)
                if event.clears is None:
                    self.flags[event.place] = event
            case events.Assigned():
                self.owners |= dict.fromkeys(event.texts, event.owners)
                self.annotators |= dict.fromkeys(event.owners)
            case events.Edited():
                self._know(event.pooled)
                self.dropped.update(event.dropped)
                self.repooled.update(ref.id for ref in event.pooled)
            case events.Retyped():
                self._retype(event)
        self._know(event.judgements)
        bases: dict[Slot, Judgement] = {}
        for judgement in event.judgements:
            slot = judgement.id, judgement.file
            if judgement.file and slot not in self.standing:
                if files := self.labelled.get(judgement.id, ()):
                    self.people.meet([*self.labels(judgement.id), judgement])
                self.labelled[judgement.id] = (*files, judgement.file)
            elif not judgement.file:
                self._skips.setdefault(judgement.id, {})[answer] = judgement
            self.annotators[judgement.annotator] = None
            old = self.standing.get(slot) if has_missed and judgement.file else None
            self.standing[slot] = judgement
            is_unseen = old and self.writers[slot].key not in (*event.follows, event.key)
            # After one clash, what stands may have details that the same clone still has not seen.
            if old and (
                is_unseen
                or (
                    old.mentions
                    and slot in self._clashes
                    and old not in self.writers[slot].judgements
                )
            ):
                bases = bases or self._revised_by(event)
                merged, kept = after_clash(old, judgement, bases.get(slot))
                self.standing[slot] = merged
                self.opinions.apply(Event(opinions=kept))
                self._clashes.add(slot)
            self.writers[slot] = event
        if gone:
            left = {label.id for label in gone}.difference(event.recut)
            if isinstance(event, events.Edited):
                left.update(ref.id for ref in event.pooled)
            self.opinions.lapse(gone, (id_ for id_ in left if id_ not in self.labelled))

    def _revised_by(self, event: Event) -> dict[Slot, Judgement]:
        """Return the judgements that an event revises, as its writer knew them."""
        return {
            j.slot: j
            for known in self.events
            if known.key in event.follows
            for j in known.judgements
        }

    def _know(self, refs: Iterable[Ref]) -> None:
        for ref in refs:
            self.dropped.discard(ref.id)
            if not ids.is_bare(ref.id):
                self.placed.pop(ref.id, None)
                self.placed[ref.id] = ref
            elif (last := self.bare.setdefault(ids.stem(ref.id), ref)) is not ref:
                self.bare[ids.stem(ref.id)] = max(last, ref, key=lambda r: ids.copy_number(r.id))

    def _withdraw(self, slot: Slot, answer: str) -> None:
        """Withdraw a judgement. An answer that takes back its skip leaves another clone's."""
        skips = {} if slot[1] else self._skips.pop(slot[0], {})
        if skips.pop(answer, None) and skips:
            self._skips[slot[0]], self.standing[slot] = skips, next(reversed(skips.values()))
        elif judgement := self.standing.pop(slot, None):
            self.withdrawn[slot] = judgement
            self.repooled.add(judgement.id)
            if others := tuple(file for file in self.labelled.get(slot[0], ()) if file != slot[1]):
                self.labelled[judgement.id] = others
            else:
                self.labelled.pop(judgement.id, None)

    def _send(self, event: events.Sent) -> Batch:
        self._know(offer for offer in event.offers if not (offer.revises or offer.is_second))
        return self.batches.setdefault(event.stamp, Batch(event, is_imported=event.done))

    def _answer(self, answer: Answer) -> None:
        self.answers[answer.id] = answer
        self._know(answer.after)
        self.repooled.update(ref.id for ref in answer.after)
        if answer.id not in self.overwritten and answer.judgements:
            slots = (judgement.slot for judgement in answer.judgements)
            self.overwritten[answer.id] = list(filter(None, map(self.standing.get, slots)))
        if batch := self.batches.get(answer.batch or ""):
            if answer.stands:
                batch.answers[answer.sentence] = answer
            elif answer.status == "withdrawn":
                batch.answers.pop(answer.sentence, None)

    def _mark(self, event: events.Marked) -> None:
        """Add and remove marked phrases. An event has only its changes, so clones' marks add up.

        An undo therefore leaves a mark that another clone has made too.
        """
        times = self._times_marked
        for new in event.phrases:
            present = old.marks if (old := self.phrases.pop(new.id, None)) else ()
            for mark in new.marks:
                times[new.id, mark] = times[new.id, mark] + 1 if mark in present else 1
            for mark in set(new.unmarked).intersection(present):
                times[new.id, mark] = times[new.id, mark] - 1 if event.undoes else 0
            kept = (mark for mark in present if times[new.id, mark])
            marks = [*new.marks, *(m for m in kept if not any(map(m.overlaps, new.marks)))]
            if marks:
                self.phrases[new.id] = replace(new, marks=tuple(sorted(marks)), unmarked=())

    def _retype(self, event: events.Retyped) -> None:
        self.renamings.add(event, self.standing.values())
        self.renamings.contests.add(event, (*self.standing.values(), *self.opinions))
        self.drafts = {id_: event.judgement(old) for id_, old in self.drafts.items()}
        for judgements in (self.standing, self.withdrawn):
            judgements.update({slot: event.judgement(old) for slot, old in judgements.items()})
        self.opinions.change_each(event.judgement)
        self.overwritten = {
            id_: list(map(event.judgement, old)) for id_, old in self.overwritten.items()
        }
        self._times_marked = {
            (id_, new): self._times_marked[id_, old]
            for id_, phrases in self.phrases.items()
            for old in phrases.marks
            for new in event.spans((old,))
        }
        self.phrases = {id_: event.phrases_of(old) for id_, old in self.phrases.items()}
        for batch in self.batches.values():
            batch.sent = event.sent(batch.sent)
            batch.retypings.append(event)
            for id_, answer in batch.answers.items():
                batch.answers[id_] = replace(answer, spans=event.spans(answer.spans))

    # Questions

    def in_force(self, kind: type[E]) -> list[E]:
        return [e for e in self.events if isinstance(e, kind) and e.key not in self.undone]

    def since(self, key: str) -> list[Event] | None:
        """Return the events in force after the one with this key, or None if there is no such."""
        for number in reversed(range(len(self.events))):
            if self.events[number].key == key:
                return [
                    event for event in self.events[number + 1 :] if event.key not in self.undone
                ]
        return None

    def knew_of(self, event: Event, slot: Slot) -> bool:
        """Whether a label is sure to have been just as it is when an event was recorded."""
        keys = [known.key for known in self.events[: event.saw + 1]]
        return keys[-1:] == [event.key] and len(keys) > event.saw and self.writers[slot].key in keys

    def table_columns(self) -> tuple[list[str], list[str]]:
        """Return the columns that have named documents, and those of groups, latest first."""
        additions = self.in_force(events.Added)[::-1]
        return (
            [column for event in additions for column in event.id_columns],
            [column for event in additions for column in event.group_columns],
        )

    @property
    def is_merged(self) -> bool:
        """Whether it has events that the writer of the latest had not seen."""
        return bool(self.events) and len(self.events) > self.events[-1].saw + 1

    def unsettled(self) -> set[str]:
        """Return the sentences answered on the page since the pool file was last updated."""
        answered = set()
        for event in reversed(self.events):
            if not isinstance(event, events.OnPage):
                break
            if isinstance(event, Answer) and event.status != "superseded":
                answered.add(event.sentence)
        return answered

    def is_judged(self, id_: str) -> bool:
        return id_ in self.labelled or (id_, "") in self.standing

    def labels(self, id_: str) -> list[Judgement]:
        """Return a sentence's judgement in the files. Just after a merge, there may be several."""
        return [self.standing[id_, file] for file in self.labelled.get(id_, ())]

    def replaced_by(self, new: Judgement, answer: str) -> Judgement | None:
        """Return what an answer's judgement takes the place of. Skips stand side by side."""
        return self.standing.get(new.slot) if new.file else self._skips.get(new.id, {}).get(answer)

    def authors(self, id_: str) -> set[str]:
        """Return the names under which a labelled sentence has a version."""
        return {version.annotator for version in self._versions(id_)}

    def readers(self, id_: str) -> set[str]:
        """Return the people who have a version of a sentence, and any names that are in doubt."""
        people = self.people.behind(self._versions(id_))
        return {name if person is None else person for name, person in people.items()}

    def _versions(self, id_: str) -> list[Judgement]:
        return [*(j for j in self.labels(id_) if not j.settles), *self.opinions.on(id_)]

    def name_of(self, user: str, texts: Container[str]) -> str:
        """Return the name that a tool's user was filed under, for work on any of these texts.

        Each copy of a tool has a first user, so one who has had two names keeps neither.
        """
        names = {
            name
            for event in self.in_force(Event)
            if (name := event.aliases.get(user))
            and any(ids.stem(j.id) in texts for j in (*event.judgements, *event.opinions))
        }
        return names.pop() if len(names) == 1 else user

    def far_end(self, id_: str) -> str:
        """Return the mention with this id in words, for a message about another sentence."""
        for home in self.mention_index.homes(id_):
            for label in (*self.labels(home), *self.opinions.on(home)):
                if isinstance(mention := label.annotation.by_id().get(id_), Mention):
                    before = phrase_at(label.tokens, (0, mention.extent[0])).split()[-2:]
                    where = f"after {quote(' '.join(before))}" if before else "first"
                    return f"{phrase_of(mention, label.tokens)} ({where} in another sentence)"
        return ELSEWHERE

    def drafts_on(self, id_: str) -> list[Judgement]:
        return (
            [self.drafts[place] for place in self._drafted.overlapping(id_)] if self.drafts else []
        )

    @property
    def clashes(self) -> Container[Slot]:
        """The labels that two clones have revised, if a merge has only just brought that."""
        return self._clashes if self.is_merged else ()

    def is_recut(self, id_: str) -> bool:
        """Whether a sentence that was on record has since been split or joined into others."""
        return id_ not in self.placed and not ids.is_bare(id_)

    def remaining(self, batch: Batch) -> list[Offer]:
        """Return the sentences that a batch is still waiting for."""
        if batch.is_closed:
            return []
        unanswered = (offer for offer in batch.offers if offer.id not in batch.answers)
        if batch.purpose == "review":
            return list(filter(self._is_unreviewed, unanswered))
        return list(filter(self._is_unannotated, unanswered))

    def _is_unreviewed(self, offer: Offer) -> bool:
        copies = filter(None, map(self.standing.get, offer.revises))
        return any(not offer.settles or set(offer.settles) - set(label.settles) for label in copies)

    def _is_unannotated(self, offer: Offer) -> bool:
        if offer.is_second:
            return offer.id in self.labelled and len(self.readers(offer.id)) < 2
        return not self.is_judged(offer.id) and not self.is_recut(offer.id)

    @property
    def open_batches(self) -> list[Batch]:
        return [batch for batch in self.batches.values() if self.remaining(batch)]

    def waiting(self, *purposes: Purpose) -> list[Offer]:
        """Return what batches of these kinds are still waiting for, less second versions."""
        batches = (batch for batch in self.batches.values() if batch.purpose in purposes)
        return [
            offer for batch in batches for offer in self.remaining(batch) if not offer.is_second
        ]

    @property
    def out(self) -> set[str]:
        if self._out is None:
            self._out = {offer.id for offer in self.waiting(*FROM_POOL)}
        return self._out

    @property
    def skipped(self) -> list[Judgement]:
        return [j for j in self.standing.values() if not j.file and j.id not in self.labelled]

    @property
    def unread_phrases(self) -> list[events.Phrases]:
        """The marks in sentences that are still to be answered."""
        return [
            phrases
            for id_, phrases in self.phrases.items()
            if phrases.marks and self.state(id_) in ("pool", "out")
        ]

    def state(self, id_: str) -> State:
        if id_ in self.labelled:
            return "labelled"
        if (id_, "") in self.standing:
            return "skipped"
        if id_ in self.out:
            return "out"
        return "dropped" if id_ in self.dropped else "pool"


def event_files(project: Project, overlay: records.Overlay) -> list[Path]:
    """Return the files of events: a log for the page's answers, and a file for each other."""
    return [
        *records.listing(project.ledger_dir, "*.json", overlay),
        *records.listing(project.log_dir, "page_*.jsonl", overlay),
    ]


def event_path(project: Project, event: Event) -> Path:
    return project.ledger_dir / f"{event.number:05}_{type(event).__name__.lower()}_{event.key}.json"


def event_bytes(project: Project, overlay: records.Overlay) -> records.Overlay:
    return {path: overlay.get(path) or path.read_bytes() for path in event_files(project, overlay)}


def parse_events(files: records.Overlay) -> list[Event]:
    """Return the events in order, each once."""
    unique = {e.key: e for path in files for e in records.read_lines(path, events.AnyEvent, files)}
    for event in unique.values():  # one string for each word, not each token, leaves more memory
        for judgement in event.judgements:
            force_setattr(judgement, "tokens", tuple(map(sys.intern, judgement.tokens)))
    return sorted(unique.values(), key=lambda event: (event.number, event.key))
