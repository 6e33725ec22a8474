"""Saving answers from the annotation page. Each is one transaction on a few small files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

from pal.actions.judging import revised
from pal.errors import PalError, quote
from pal.project import ids
from pal.project.access import State, read_contents, state_of
from pal.project.change import Change
from pal.project.events import Answer, Judgement, Offer, Ref, Slot
from pal.project.folders import Project
from pal.project.ledger import Batch, Ledger
from pal.project.store.lock import locked
from pal.text.sentences import Sentence

EVENTS_IN_FILE = 200  # then a new labelled file and log are begun, so that saving stays quick


class AnswerBook:
    """The page's view of a project."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.stamp: str | None = None  # of the batch that it works through, if not the pool
        self._state: State | None = None
        self._fault: PalError | None = None  # why the column files cannot be read just now
        self._name = ""
        self._written = 0
        with locked(project):
            self._read(project)

    def _read(self, project: Project) -> None:
        self.contents = read_contents(project)
        self._state = state_of(project)

    @contextmanager
    def open(self) -> Iterator[bool]:
        """Lock the project. Yields whether another command, or a hand, has changed it."""
        with locked(self.project):
            state, self._fault = state_of(self.project), None
            if is_changed := state != self._state:
                try:
                    self._read(changed(self.project, notes=[]))
                except PalError as error:
                    # Someone is midway through a hand edit. New answers need not wait for that.
                    if not self._state or state.records != self._state.records:
                        raise
                    self._fault, is_changed = error, False
            yield is_changed

    @property
    def ledger(self) -> Ledger:
        return self.contents.ledger

    @property
    def batch(self) -> Batch | None:
        return self.ledger.batches.get(self.stamp or "")

    def open_ids(self) -> set[str]:
        """What the batch is still waiting for, less what was corrected after its review began."""
        offers = self.ledger.remaining(self.batch) if self.batch else ()
        return {offer.id for offer in offers if not self._has_changed(offer)}

    def is_in_pool(self, ref: Ref) -> bool:
        if self.ledger.state(ref.id) != "pool":
            return False
        contents = self.contents
        if not ids.is_bare(ref.id):
            return contents.register.may_be_offered(ref.id)
        if not contents.pool_file or contents.pool.has_bare(ref.id):
            return True
        return ref.id in self.ledger.unsettled()  # taken back, and not in the file again yet

    def level_of(self, annotator: str) -> float:
        """Where this annotator left off. A newcomer starts with the hardest sentences."""
        log = (event for event in reversed(self.ledger.events) if isinstance(event, Answer))
        return next((answer.level for answer in log if answer.annotator == annotator), 0.0)

    def as_it_stands(self, answer: Answer) -> tuple[Ref, Sentence]:
        """An answered sentence as the files have it, where someone may have corrected it since."""
        if judgement := self.in_files(answer):
            return Ref(answer.sentence, judgement.tokens, judgement.edges), judgement.sentence
        raise PalError(
            "That sentence is no longer in the project's files, so it cannot be changed."
        )

    def in_files(self, answer: Answer) -> Judgement | None:
        """None if the sentence has since been deleted or cut differently."""
        offer = self._under_review(answer.sentence)
        slots = offer.revises if offer else self._slots(answer)
        return next(filter(None, map(self.ledger.standing.get, slots)), None)

    def save(self, answer: Answer, ref: Ref) -> None:
        """Move the sentence from where its last answer put it to where this one does."""
        if not self._name or self._written >= EVENTS_IN_FILE:
            self._name, self._written = f"page_{self.project.new_stamp()}", 0
        if answer.status != "superseded":
            offer = self._under_review(ref.id)
            answer = self._review(answer, offer) if offer else self._judge(answer, ref)
        slots = (*answer.withdrawn, *(judgement.slot for judgement in answer.judgements))
        if self._fault and any(slot in self.ledger.standing or not slot[1] for slot in slots):
            raise self._fault
        change = Change(self.contents)
        self._state = None  # if this fails, what is in memory cannot be trusted
        try:
            change.answer(answer, self.project.log_dir / f"{self._name}.jsonl")
            state = state_of(self.project)
            self._state = state._replace(columns=None) if self._fault else state
        except PalError:
            if not change.transaction.committed:  # if it is, the next lock puts its files in place
                raise
        self._written += 1

    def _under_review(self, id_: str) -> Offer | None:
        offers = self.batch.offers if self.batch and self.batch.purpose == "review" else ()
        return next((offer for offer in offers if offer.id == id_), None)

    def _slots(self, answer: Answer) -> list[Slot]:
        return [j.slot for j in answer.judgements if j.slot in self.ledger.standing]

    def _judge(self, answer: Answer, ref: Ref) -> Answer:
        old = self.ledger.answers.get(answer.id)
        slots = self._slots(old) if old else []
        if old and old.stands:
            self.as_it_stands(old)
        if not answer.stands:
            return replace(answer, withdrawn=tuple(slots))
        file = ""
        if answer.status == "labelled":
            file = next((own for _, own in slots if own), self.project.relative(self._file()))
        types = self.project.settings.types
        judgement = Judgement(
            ref.id, ref.tokens, ref.edges, file, answer.spans, types, "page", answer.annotator
        )
        withdrawn = tuple(slot for slot in slots if slot != judgement.slot)
        return replace(answer, judgements=(judgement,), withdrawn=withdrawn)

    def _file(self) -> Path:
        folder = self.batch.destination(self.project) if self.batch else self.project.labelled_dir
        return self.project.column_file(folder, self._name)

    def _review(self, answer: Answer, offer: Offer) -> Answer:
        """Without an answer, the copies are as they were before the review."""
        old, standing = self.ledger.answers.get(answer.id), self.ledger.standing
        if answer.status == "labelled":
            types = self.project.settings.types
            sentence = Sentence(answer.tokens, answer.spans)
            new = revised(self.ledger, offer, sentence, types, answer.annotator)
            if not new:
                raise PalError(
                    f"{quote(' '.join(offer.tokens))} is no longer in the labelled data."
                )
            return replace(answer, judgements=tuple(new))
        before = self.ledger.overwritten.get(answer.id, ()) if old and old.judgements else ()
        return replace(answer, judgements=tuple(j for j in before if j.slot in standing))

    def _has_changed(self, offer: Offer) -> bool:
        copies = filter(None, map(self.ledger.standing.get, offer.revises))
        return any(
            judgement.sentence != Sentence(offer.tokens, offer.before) for judgement in copies
        )
