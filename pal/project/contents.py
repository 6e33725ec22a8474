"""Everything that a project holds, at one moment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pal.errors import PalError, counted
from pal.formats.columns.pool import PoolFile
from pal.project import ids
from pal.project.folders import Project
from pal.project.labelled import Labelled, ListedLabels
from pal.project.labelled_files import Filing, LabelledFile
from pal.project.ledger import Ledger
from pal.project.library import Library
from pal.project.pool import Pool, among
from pal.project.register import Register
from pal.project.repeats import Repeats
from pal.project.view import CorpusView
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, Tokens

# Sentences with only a phrase marked show nothing of what is outside a chunk, so they are few.
_SENTENCES_FOR_PHRASE = 3


@dataclass(frozen=True, eq=False)
class Contents:
    """After a change, only the ledger and the filing are up to date."""

    project: Project
    labelled_files: list[LabelledFile]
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
        return Filing(self.project, self.labelled_files)

    @cached_property
    def view(self) -> CorpusView:
        return CorpusView(self.project, self.labelled_files, self.pool)

    @cached_property
    def repeats(self) -> Repeats:
        return Repeats(self.view)

    @property
    def listed(self) -> ListedLabels:
        return self.view.listed

    # What a model learns from, and is tested on

    @cached_property
    def labelled(self) -> Labelled:
        self.project.notes.extend(self.view.notes)
        return self.view.training

    @property
    def evaluation(self) -> Labelled:
        return self.view.test

    def for_training(self) -> list[Sentence]:
        """Return the labelled sentences and some with marked phrases, less the test set's."""
        labelled = without_copies(self.project, self.labelled.sentences, self.view.tested)
        return [*labelled, *self._with_phrases()]

    def _with_phrases(self) -> list[Sentence]:
        """Return a few unread sentences for each marked phrase, with all else in them unknown."""
        sentences, uses = [], Counter[tuple[str, str]]()
        tested = set(self.view.tested) if self.ledger.phrases else set()
        for unread in self.ledger.unread_phrases:
            is_bare = ids.is_bare(unread.id)
            if unread.tokens in tested or not (is_bare or self.register.may_be_offered(unread.id)):
                continue
            sentence = self.listed.keep(Sentence(unread.tokens, unread.as_spans(unread.marks)))
            phrases = [(sentence.phrase(span), span.type) for span in sentence.spans]
            if any(uses[phrase] < _SENTENCES_FOR_PHRASE for phrase in phrases):
                uses.update(phrases)
                group = "" if is_bare else self.library.unit(ids.stem(unread.id))
                sentences.append(Sentence(unread.tokens, sentence.spans, self.listed.types, group))
        return sentences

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
        """The sentences that are not to be asked for, although they are no training data."""
        others = (*self.view.held.judgements, *self.ledger.waiting("unknown", "audit"))
        return [*self.view.tested, *self._set_aside, *self.on_page, *(ref.tokens for ref in others)]

    @cached_property
    def unseen(self) -> Array:
        """The positions in the pool, less the copies of what is labelled or underway."""
        known = Corpus.of([*(s.tokens for s in self.labelled.sentences), *self.underway])
        return np.flatnonzero(~among(self.pool.corpus.fingerprints, known.fingerprints))

    @property
    def left(self) -> Array:
        """The `unseen` positions, and those that the page shows but nobody has answered yet."""
        return replace(self, on_page=set()).unseen if self.on_page else self.unseen

    @cached_property
    def texts(self) -> list[Corpus]:
        """The text that a model may learn from. A round moves it about, but changes none of it."""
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
