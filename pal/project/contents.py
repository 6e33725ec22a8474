"""Everything that a project holds, read at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pal import progress
from pal.errors import PalError, counted
from pal.formats.columns.pool import PoolFile, read_pool
from pal.project import pending, pool_cache
from pal.project.batches import Batch, Purpose, read_batches
from pal.project.folders import Project
from pal.project.history import Record, read_history
from pal.project.labelled import Labelled, read_labelled
from pal.project.locking import locked
from pal.project.new_types import unreviewed
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, Tokens

if TYPE_CHECKING:
    from pal.learning.models.training import Trainer


@dataclass(frozen=True, eq=False)
class Contents:
    project: Project
    history: list[Record]
    labelled: Labelled
    evaluation: Labelled
    batches: list[Batch]
    pool_file: PoolFile | None
    skipped: list[Tokens]
    on_page: set[Tokens]  # what the annotation page is showing
    unreviewed: dict[str, set[int]]  # labelled sentences that are older than a type

    @property
    def open_batches(self) -> list[Batch]:
        return [batch for batch in self.batches if batch.is_open]

    def in_batches(self, *purposes: Purpose) -> list[Tokens]:
        """The sentences that open batches of these kinds are still waiting for."""
        batches = (batch for batch in self.open_batches if batch.purpose in purposes)
        return [sentence.tokens for batch in batches for sentence in batch.remaining]

    @property
    def pool(self) -> Corpus:
        return self.pool_file.corpus if self.pool_file else Corpus.of([])

    def require_pool(self) -> PoolFile:
        path = self.project.pool_path
        if not self.pool_file:
            raise PalError(
                f"There is no pool: {path} is missing. It holds the sentences to choose from, "
                "one token on each line and an empty line after each sentence. pal add makes "
                "it from raw text."
            )
        if not len(self.pool):
            raise PalError(f"The pool is empty: {path} has no sentences left to select.")
        return self.pool_file

    @cached_property
    def underway(self) -> list[Tokens]:
        """Sentences that are not to be asked for, although they are not in the training data."""
        tested = [sentence.tokens for sentence in self.evaluation.sentences]
        return [*tested, *self.in_batches("training", "evaluation"), *self.skipped, *self.on_page]

    @cached_property
    def unseen(self) -> Array:
        """Positions in the pool, less the copies of what is labelled or underway."""
        known = Corpus.of([*(s.tokens for s in self.labelled.sentences), *self.underway])
        return np.flatnonzero(~np.isin(self.pool.fingerprints, known.fingerprints))

    @cached_property
    def texts(self) -> list[Corpus]:
        """All text that a model may learn from. A round moves it about, but changes none of it."""
        labelled = [sentence.tokens for sentence in self.labelled.sentences]
        return [self.pool, Corpus.of([*labelled, *self.in_batches("training"), *self.skipped])]

    def for_training(self, trainer: "Trainer") -> list[Sentence]:
        """The labelled sentences, less copies of test sentences, with added types filled in."""
        sentences = trainer.fill_in(self.labelled.sentences, self.unreviewed)
        return without_copies(self.project, sentences, self.evaluation.sentences)


def without_copies(
    project: Project, training: Sequence[Sentence], test: Sequence[Sentence]
) -> list[Sentence]:
    held_out = {sentence.tokens for sentence in test}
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


def read_skipped(project: Project) -> list[Tokens]:
    return list(read_pool(project.skipped_path).corpus) if project.skipped_path.exists() else []


def read_contents(project: Project) -> Contents:
    """The project must be locked."""
    history, pool = read_history(project), None
    if project.pool_path.exists():
        progress.report("Reading the pool")
        pool = pool_cache.load_pool(project)
        if pool.has_header:
            project.notes.append(f"Line 1 of {pool.path} is read as a header, not as a token.")
    labelled, evaluation = read_labelled(project), read_labelled(project, project.evaluation_dir)
    batches = read_batches(project, history)
    skipped = read_skipped(project)
    with pending.page_locked(project):
        on_page = pending.in_use(project)
    old = unreviewed(project, labelled, batches)
    for type_, numbers in old.items():
        project.notes.append(
            f"The type {type_} is newer than {counted(len(numbers), 'labelled sentence')}, "
            "where the model has to guess at it. "
            "Review them with: pal check --new-types --batch"
        )
    return Contents(project, history, labelled, evaluation, batches, pool, skipped, on_page, old)


def snapshot(project: Project) -> Contents:
    """For work that changes nothing, and so need not keep others waiting."""
    with locked(project):
        return read_contents(project)
