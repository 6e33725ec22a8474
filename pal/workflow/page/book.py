"""The page's hold on a project. Each step that it saves is one transaction on a few small files."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace as changed
from pathlib import Path

from pal.annotation.records import Link
from pal.errors import REMOVED, PalError
from pal.project.access import State, read_contents, state_of
from pal.project.apart import Share
from pal.project.cases import Case
from pal.project.change import Change
from pal.project.events import Answer, Judgement, Offer, OnPage, Ref
from pal.project.folders import Project
from pal.project.ledger import Batch, Ledger
from pal.project.opinions import details_key
from pal.project.overlap import Overlap
from pal.project.store.lock import locked
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Tokens
from pal.workflow.page.history import History
from pal.workflow.page.lines import Lines
from pal.workflow.page.people import Person

EVENTS_IN_FILE = 200  # then a new labelled file and log are begun, so that saving stays quick


class AnswerBook:
    def __init__(self, project: Project, share: Share | None = None) -> None:
        self.project = project
        self.share = share or Share()
        self._viewer = Person()
        self.stamp: str | None = None  # of the batch that it works through, if not the pool
        self._state: State | None = None
        self._fault: PalError | None = None  # why the column files cannot be read just now
        self._name = ""
        self.notes: list[str] = []  # on what the latest steps have removed, for whoever made them
        self.found_removed: list[str] = []  # the same of hand edits, for anyone who sees everything
        self.name_of_code: Callable[[str, Link], str] = lambda type_, code: ""
        self._written = 0
        with locked(project):
            self._read(project)

    def _read(self, project: Project) -> None:
        self.contents = read_contents(project)
        self.found_removed += (note for note in project.notes if note.startswith(REMOVED))
        self.overlap = Overlap(self.contents)
        self.disputes: dict[str, Case] = dict(self.contents.view.disputes)
        self.history = History(self.ledger)
        self.ledger.mention_index.follow()  # now, so that no answer waits for it
        self.lines = Lines(self.contents, self.overlap, self.history, self._viewer)
        # How often each text is labelled or skipped, by which its copies are not asked for
        self.judged: Counter[Tokens] = Counter(j.tokens for j in self.ledger.standing.values())
        self._state = state_of(project)

    @contextmanager
    def open(self) -> Iterator[bool]:
        """Lock the project. Yields whether another command, or a hand, has changed it."""
        with locked(self.project):
            state, self._fault = state_of(self.project), None
            if is_changed := state != self._state:
                try:
                    self.catch_up()
                except PalError as error:
                    # Someone is midway through a hand edit. New answers need not wait for that.
                    if not self._state or state.records != self._state.records:
                        raise
                    self._fault, is_changed = error, False
            yield is_changed

    def catch_up(self) -> None:
        """Read the project afresh. It must be open."""
        self._read(changed(self.project, notes=[]))

    @property
    def viewer(self) -> Person:
        return self._viewer

    def show_to(self, viewer: Person) -> None:
        self._viewer = self.lines.viewer = viewer

    @property
    def ledger(self) -> Ledger:
        return self.contents.ledger

    @property
    def batch(self) -> Batch | None:
        return self.ledger.batches.get(self.stamp or "")

    def open_ids(self) -> set[str]:
        """Return what the batch still waits for, less what was corrected after its review began."""
        offers = self.ledger.remaining(self.batch) if self.batch else ()
        return {offer.id for offer in offers if not self._has_changed(offer)}

    def _has_changed(self, offer: Offer) -> bool:
        copies = filter(None, map(self.ledger.standing.get, offer.revises))
        before = Sentence(offer.tokens, offer.before), offer.details_key
        return any((label.sentence, details_key(label.annotation)) != before for label in copies)

    def under_review(self, stamp: str | None, id_: str) -> Offer | None:
        """Return the sentence's offer, if that batch is a review."""
        batch = self.ledger.batches.get(stamp or "")
        offers = batch.offers if batch and batch.purpose == "review" else ()
        return next((offer for offer in offers if offer.id == id_), None)

    def file(self, is_test: bool) -> str:
        """Return the file in which the next step puts newly labelled sentences."""
        folder = self.project.evaluation_dir if is_test else self.project.labelled_dir
        return self.project.relative(self.project.column_file(folder, self._log().stem))

    def _log(self) -> Path:
        if not self._name or self._written >= EVENTS_IN_FILE:
            self._name, self._written = f"page_{self.project.new_stamp()}", 0
        return self.project.log_dir / f"{self._name}.jsonl"

    def save(self, step: Sequence[OnPage]) -> None:
        answers = [event for event in step if isinstance(event, Answer)]
        made = [judgement for answer in answers for judgement in answer.judgements]
        slots = [
            *(slot for answer in answers for slot in answer.withdrawn),
            *(j.slot for j in made),
        ]
        displaced = list(filter(None, map(self.ledger.standing.get, slots)))
        change = Change(self.contents)
        if any(map(self._is_reshaping, answers)):
            change.leaving = self._leaving(answers)
        if self._fault and (
            displaced or change.leaving is not None or not all(f for _, f in slots)
        ):
            raise self._fault
        self._state = None  # if this fails, what is in memory cannot be trusted
        try:
            change.record_step(step, self._log())
            state = state_of(self.project)
            self._state = state._replace(columns=None) if self._fault else state
        except PalError:
            if not change.transaction.committed:  # if it is, the next lock puts its files in place
                raise
        self._written += len(answers)
        self.notes += change.notes
        recorded = self.ledger.events[-len(step) :]
        self._follow([event for event in recorded if isinstance(event, Answer)], displaced)
        self.history.follow()
        self.judged.subtract(judgement.tokens for judgement in displaced)
        self.judged.update(judgement.tokens for judgement in made)
        if change.leaving is not None and self._state:
            self.catch_up()

    def _follow(self, answers: list[Answer], displaced: list[Judgement]) -> None:
        """Bring the overlap and the disputes up to date, also where a relation leads here."""
        named = {id_ for answer in answers for id_, _ in (*answer.withdrawn, *answer.retracted)}
        named.update(
            version.id for answer in answers for version in (*answer.judgements, *answer.opinions)
        )
        index, register = self.ledger.mention_index, self.contents.register
        versions = [*displaced, *(v for a in answers for v in (*a.judgements, *a.opinions))]
        versions += (v for a in answers for v in self.ledger.displaced_opinions.get(a.key, ()))
        ends = {
            id_ for version in versions if version.mentions for id_ in version.annotation.by_id()
        }
        named.update(home for id_ in ends for home in index.pointers(id_))
        for id_ in [id_ for id_ in named if id_ not in self.ledger.labelled]:
            if self.contents.library.has(id_):  # an opinion may be of sentences joined
                named.update(map(register.id_of, register.overlapping(id_)))
        self.overlap.follow(named)
        for id_ in named:
            cases = map(self.contents.view.case, self.ledger.labels(id_))
            if (case := next(cases, None)) and case.is_open:
                self.disputes[id_] = case
            else:
                self.disputes.pop(id_, None)

    def _is_reshaping(self, answer: Answer) -> bool:
        """Whether the pool file must follow now. Later, only a document's own cut is known."""
        if not answer.before:
            return False
        outside = answer.before if answer.judgements else answer.after
        return bool(answer.recut) or outside[0] != self.lines.as_first_cut(outside[0].id)

    def _leaving(self, answers: list[Answer]) -> list[int]:
        """Return the fingerprints of the pool's sentences that these answers cut differently."""
        refs: list[Ref] = [ref for answer in answers for ref in answer.before]
        pooled = Corpus.of(ref.tokens for ref in refs if self.lines.is_in_pool(ref))
        fingerprints: list[int] = pooled.fingerprints.tolist()
        return fingerprints
