"""A round: train, select, pre-annotate, and move the batch out of the pool."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pal import progress
from pal.errors import PalError
from pal.formats import brat, brat_config
from pal.formats.columns import write_columns
from pal.learning.selection import Budget, train_and_select
from pal.project.batches import as_json, new_stamp, read_batches
from pal.project.folders import Project
from pal.project.history import Change, read_history
from pal.project.labelled import Labelled, read_labelled, require_chunks
from pal.project.locking import locked
from pal.project.resources import load_pool, load_trainer
from pal.sentences import Sentence


@dataclass(frozen=True)
class Round:
    labelled: Labelled
    pool_size: int  # before the round
    sentences: list[Sentence]
    files: list[Path]
    annotated: Path  # what to import when it has been corrected


def run_round(project: Project, preannotate: bool = True) -> Round:
    settings = project.settings
    with locked(project):
        history = read_history(project)
        labelled, pool = read_labelled(project), load_pool(project)
        if not len(pool.corpus):
            raise PalError(f"The pool is empty: {pool.path} has no sentences left to select.")
        require_chunks(project, labelled)
        open_batches = [batch for batch in read_batches(project, history) if batch.is_open]
        if open_batches:
            names = ", ".join(batch.name for batch in open_batches)
            project.notes.append(f"Not imported yet, and so not learnt from: {names}.")

        trainer = load_trainer(project).tuned(labelled.sentences)
        if settings.use_cross_validation:
            project.notes.append(f"Cross-validation chose c_value = {trainer.options.c_value}.")
        rng = np.random.default_rng([settings.random_seed, len(pool.corpus)])
        underway = [tokens for batch in open_batches for tokens in batch.texts]
        budget = Budget(sentences=settings.nr_of_samples)
        selection = train_and_select(
            trainer, labelled.sentences, pool.corpus, budget, rng, underway
        )

        progress.report("Writing the batch")
        sentences = selection.sentences
        shown = sentences if preannotate else [sentence.with_spans(()) for sentence in sentences]
        change, stamp = Change(project, history, "round"), new_stamp(project, history)
        base = project.tolabel_dir / f"brat_tolabel_{stamp}"
        text, ann = brat.write_standoff(shown, brat_config.brat_names(settings.types))
        files = {
            project.column_file(project.tolabel_dir, f"tolabel_{stamp}"): write_columns(
                sentences, settings.style
            ),
            base.with_suffix(".ann"): ann,
            base.with_suffix(".txt"): text,
        }
        for path, content in files.items():
            change.write(path, content)
        _configure_brat(change)
        change.transaction.copy(pool.path, project.pool_copy(stamp))
        change.edit_pool(pool, remove=selection.positions)
        change.commit(stamp=stamp, sentences=as_json(shown))
    return Round(labelled, len(pool.corpus), shown, [*files, project.pool_copy(stamp)], base)


def _configure_brat(change: Change) -> None:
    for name, content in brat_config.configuration(change.project.settings.types).items():
        path = change.project.tolabel_dir / name
        present = path.read_bytes() if path.exists() else None
        if present is None or (brat_config.is_unedited(present) and present != content.encode()):
            change.transaction.write(path, content)
