"""Everything that a project holds, at one moment."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from pal.errors import PalError, counted
from pal.formats.columns.pool import PoolFile
from pal.project import ids
from pal.project.cases import Case, case_of
from pal.project.events import Judgement, Ref, Slot
from pal.project.folders import Project
from pal.project.labelled import Labelled, ListedLabels
from pal.project.ledger import Ledger
from pal.project.library import Library
from pal.project.pool import Pool, among
from pal.project.register import Register
from pal.project.shelves import Filing, Shelf
from pal.text.corpus import Array, Corpus
from pal.text.forms import in_all_forms
from pal.text.sentences import Sentence, Tokens

# Sentences with only a phrase marked show nothing of what is outside a chunk, so they are few.
_SENTENCES_FOR_PHRASE = 3


class _Parts(NamedTuple):
    training: Labelled
    test: Labelled
    held: Labelled


@dataclass(frozen=True, eq=False)
class Contents:
    """After a change, only the ledger and the filing are up to date."""

    project: Project
    shelves: list[Shelf]
    pool_file: PoolFile | None
    pool: Pool
    on_page: set[Tokens]  # what the annotation page is showing

    @property
    def register(self) -> Register:
        return self.pool.register

    @property
    def ledger(self) -> Ledger:
        return self.register.ledger

    @property
    def library(self) -> Library:
        return self.register.library

    @cached_property
    def filing(self) -> Filing:
        return Filing(self.project, self.shelves)

    # What is labelled

    @property
    def labelled(self) -> Labelled:
        return self._parts.training

    @property
    def evaluation(self) -> Labelled:
        return self._parts.test

    @property
    def held(self) -> Labelled:
        """Labelled for training, but in a document that has since been held out."""
        return self._parts.held

    @property
    def all_labelled(self) -> tuple[Labelled, Labelled, Labelled]:
        return self.labelled, self.held, self.evaluation

    @cached_property
    def _parts(self) -> _Parts:
        project, standing, held = self.project, self.ledger.standing, self.register.held_ids
        listings = [ListedLabels(project.settings) for _ in range(2)]
        parts = _Parts(*(Labelled(ignored=listings[n].ignored) for n in (0, 1, 0)))
        passed_over, disputes = self.spare_slots, self.disputes
        for shelf in self.shelves:
            listed, marks = listings[shelf.is_test], shelf.file.documents
            for number, slot in enumerate(shelf.slots):
                if slot in passed_over:
                    continue
                judgement, sentence = standing[slot], listed.keep(shelf.file.sentences[number])
                unknown = listed.unknown(judgement.types)
                if not ids.is_bare(slot[0]):
                    group = self.library.unit(ids.stem(slot[0]))
                else:
                    group = f"{shelf.name} {marks[number]}" if marks else ""
                if unknown or group:
                    sentence = Sentence(sentence.tokens, sentence.spans, unknown, group)
                if case := disputes.get(slot[0]):
                    sentence = replace(sentence, disputed=case.disputed_tokens)
                    sentence = sentence.with_spans(
                        filterfalse(sentence.is_disputed, sentence.spans)
                    )
                part = parts[1 if shelf.is_test else 2 if slot[0] in held else 0]
                part.sentences.append(sentence)
                part.judgements.append(judgement)
                part.shelved.append((shelf, number))
        folders = (project.labelled_dir, project.evaluation_dir)
        for listed, folder in zip(listings, folders, strict=True):
            project.notes.extend(listed.notes(folder))
        project.notes.extend(self._notes(parts))
        return parts

    @cached_property
    def spare_slots(self) -> set[Slot]:
        """The further copies of sentences that two clones have labelled. A test set's is kept."""
        twice = {id_ for id_, count in self.ledger.labelled.items() if count > 1}
        copies = defaultdict(list)
        for shelf in self.shelves if twice else ():
            for slot in shelf.slots:
                if slot[0] in twice:
                    rank = not shelf.is_test, not self.ledger.standing[slot].settles, slot
                    copies[slot[0]].append(rank)
        return {slot for own in copies.values() for *_, slot in sorted(own)[1:]}

    def case(self, judgement: Judgement) -> Case:
        return case_of(judgement, self.ledger, self.listed.spelt)

    @cached_property
    def cases(self) -> dict[str, Case]:
        """The labelled sentences that have more to them than the files show, by id."""
        ledger, spare = self.ledger, self.spare_slots
        shelves = self.shelves if ledger.opinions or spare else ()
        return {
            slot[0]: self.case(ledger.standing[slot])
            for shelf in shelves
            for slot in shelf.slots
            if slot not in spare and (ledger.opinions.on(slot[0]) or ledger.labelled[slot[0]] > 1)
        }

    @cached_property
    def disputes(self) -> dict[str, Case]:
        return {id_: case for id_, case in self.cases.items() if case.is_open}

    def _notes(self, parts: _Parts) -> list[str]:
        notes = []
        for part, noun in ((parts.training, "labelled sentence"), (parts.test, "test sentence")):
            older = [self.listed.unknown(j.types) for j in part.judgements]
            for type_ in sorted(frozenset().union(*set(older))):
                count = counted(sum(type_ in own for own in older), noun)
                notes.append(
                    f"The type {type_} is newer than {count}, where it counts as unknown. "
                    "Review them with: pal check --new-types --batch"
                )
            if disputed := sum(bool(sentence.disputed) for sentence in part.sentences):
                notes.append(
                    f"Annotators disagree in {counted(disputed, noun)}. Until that is settled, "
                    "those places are neither learnt from nor scored. See: pal agreement"
                )
        if parts.held.sentences:
            notes.append(
                f"Not trained on: {counted(len(parts.held.sentences), 'labelled sentence')} from "
                "documents that are held out for the test set."
            )
        return notes

    @cached_property
    def listed(self) -> ListedLabels:
        return ListedLabels(self.project.settings)

    @cached_property
    def tested(self) -> list[Tokens]:
        """The test set's sentences, annotated or not yet, in every Unicode form."""
        waiting = self.ledger.waiting("evaluation")
        return in_all_forms(ref.tokens for ref in (*self.evaluation.judgements, *waiting))

    def for_training(self) -> list[Sentence]:
        """The labelled sentences and some with marked phrases, less copies of test sentences."""
        labelled = without_copies(self.project, self.labelled.sentences, self.tested)
        return [*labelled, *self._with_phrases()]

    def _with_phrases(self) -> list[Sentence]:
        """Unread sentences for each phrase that is marked in some. All else in them is unknown."""
        found, uses = [], Counter[tuple[str, str]]()
        tested = set(self.tested) if self.ledger.phrases else set()
        for own in self.ledger.unread_phrases:
            is_bare = ids.is_bare(own.id)
            if own.tokens in tested or not (is_bare or self.register.may_be_offered(own.id)):
                continue
            sentence = self.listed.keep(Sentence(own.tokens, own.as_spans(own.marks)))
            phrases = [(sentence.phrase(span), span.type) for span in sentence.spans]
            if any(uses[phrase] < _SENTENCES_FOR_PHRASE for phrase in phrases):
                uses.update(phrases)
                group = "" if is_bare else self.library.unit(ids.stem(own.id))
                found.append(Sentence(own.tokens, sentence.spans, self.listed.types, group))
        return found

    def with_marked_phrases(self, ref: Ref, sentence: Sentence) -> Sentence:
        """A pre-annotation, in which the phrases that someone has marked there come first."""
        own = self.ledger.phrases.get(ref.id)
        return (
            sentence.with_spans(ref.as_spans(own.marks)).plus(sentence.spans) if own else sentence
        )

    # What is not

    def require_pool(self) -> PoolFile:
        path = self.project.pool_path
        if not self.pool_file:
            raise PalError(
                f"There is no pool: {path} is missing. It holds the sentences to choose from, "
                "one token on each line and an empty line after each sentence. pal add makes "
                "it from raw text."
            )
        if not len(self.pool.corpus):
            raise PalError(f"The pool is empty: {path} has no sentences left to select.")
        return self.pool_file

    @cached_property
    def _set_aside(self) -> list[Tokens]:
        sampled = self.ledger.waiting("audit")  # which may be from held-out documents
        sampled = [o for o in sampled if ids.is_bare(o.id) or self.register.may_be_offered(o.id)]
        aside = (*self.ledger.waiting("training"), *sampled, *self.ledger.skipped)
        return [ref.tokens for ref in aside]

    @cached_property
    def underway(self) -> list[Tokens]:
        """Sentences that are not to be asked for, although they are not in the training data."""
        others = (*self.held.judgements, *self.ledger.waiting("unknown", "audit"))
        return [*self.tested, *self._set_aside, *self.on_page, *(ref.tokens for ref in others)]

    @cached_property
    def unseen(self) -> Array:
        """Positions in the pool, less the copies of what is labelled or underway."""
        known = Corpus.of([*(s.tokens for s in self.labelled.sentences), *self.underway])
        return np.flatnonzero(~among(self.pool.corpus.fingerprints, known.fingerprints))

    @property
    def left(self) -> Array:
        """As `unseen`, but with what the page is showing, since nobody has answered that yet."""
        return replace(self, on_page=set()).unseen if self.on_page else self.unseen

    @cached_property
    def texts(self) -> list[Corpus]:
        """All text that a model may learn from. A round moves it about, but changes none of it."""
        labelled = [sentence.tokens for sentence in self.labelled.sentences]
        return [self.pool.corpus, Corpus.of([*labelled, *self._set_aside])]


def without_copies(
    project: Project, training: Sequence[Sentence], test: Sequence[Tokens]
) -> list[Sentence]:
    held_out = set(test)
    kept = [sentence for sentence in training if sentence.tokens not in held_out]
    if not kept:
        raise PalError(
            "Every labelled sentence is also in the test set, so none is left to learn from."
        )
    if copies := len(training) - len(kept):
        project.notes.append(
            f"Left out of training: {counted(copies, 'sentence')} also in the test set."
        )
    return kept
