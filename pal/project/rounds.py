"""A round: train, select, pre-annotate, and move the batch out of the pool."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pal import progress
from pal.errors import PalError
from pal.evaluation.stopping import Check
from pal.learning.cluster import workers_at
from pal.learning.selection.batch import Budget, train_and_select
from pal.learning.selection.seeding import select_seed_set
from pal.project import monitoring, pending, storage
from pal.project.batches import Purpose, new_stamp
from pal.project.contents import Contents, read_contents
from pal.project.folders import Project
from pal.project.history import Change
from pal.project.labelled import require_chunks
from pal.project.locking import locked
from pal.project.resources import load_lexicons, load_trainer
from pal.project.sending import Sent, stage_batch
from pal.text.sentences import Sentence


@dataclass(frozen=True)
class Round:
    contents: Contents  # as it was before
    sent: Sent


@dataclass(frozen=True)
class _Choice:
    sentences: dict[int, Sentence]  # by position in the pool
    check: Check | None = None


def run_round(
    project: Project,
    preannotate: bool = True,
    tool: str = "brat",
    evaluation: int = 0,
    scheduler: str | None = None,
) -> Round:
    """With `evaluation`, the batch is a random test set of that many sentences."""
    with locked(project):
        contents = read_contents(project)
        pool = contents.require_pool()
        rng = np.random.default_rng([project.settings.random_seed, len(pool.corpus)])
        if evaluation:
            choice = _draw_test_set(contents, evaluation, rng)
        elif _should_learn(contents):
            choice = _select(contents, rng, scheduler)
        else:
            choice = _start_cold(contents, rng)
        progress.report("Writing the batch")
        with pending.page_locked(project):
            taken = pending.in_use(project)  # by the annotation page, since the pool was read
            chosen = {n: s for n, s in choice.sentences.items() if s.tokens not in taken}
            if not chosen:
                raise PalError(
                    "Every sentence left in the pool is labelled, or is being annotated."
                )
            shown = [s if preannotate else s.with_spans(()) for s in chosen.values()]
            change, stamp = (
                Change(project, contents.history, "round"),
                new_stamp(project, contents.history),
            )
            purpose: Purpose = "evaluation" if evaluation else "training"
            sent = stage_batch(change, stamp, purpose, tool, shown)
            sent.files.extend([pool.path, *_stage_pool_copy(change, stamp)])
            if choice.check:
                _stage_check(change, contents, choice.check, stamp)
            change.edit_pool(pool, remove=chosen)
            change.commit()
    return Round(contents, sent)


def _should_learn(contents: Contents) -> bool:
    """Labels that give no chunk are most likely a mistake, unless PAL's own batches found none."""
    labelled = contents.labelled
    return bool(
        labelled.chunks or labelled.ignored or (labelled.sentences and not contents.history)
    )


def _select(contents: Contents, rng: np.random.Generator, scheduler: str | None) -> _Choice:
    project, settings = contents.project, contents.project.settings
    require_chunks(project, contents.labelled)
    if waiting := [batch.name for batch in contents.open_batches if batch.purpose == "training"]:
        project.notes.append(f"Not imported yet, and so not learnt from: {', '.join(waiting)}.")
    trainer = load_trainer(project, contents.texts)
    labelled = contents.for_training(trainer)
    trainer = trainer.tuned(labelled)
    if settings.use_cross_validation:
        project.notes.append(f"Cross-validation chose c_value = {trainer.options.c_value}.")
    budget = Budget(sentences=settings.nr_of_samples)
    with workers_at(scheduler) as workers:
        batch = train_and_select(
            trainer, labelled, contents.pool, budget, rng, contents.underway, workers
        )
    chosen = dict(zip(batch.positions, batch.sentences, strict=True))
    return _Choice(chosen, monitoring.run_check(contents, batch.scout))


def _start_cold(contents: Contents, rng: np.random.Generator) -> _Choice:
    project, pool, lexicons = contents.project, contents.pool, load_lexicons(contents.project)
    positions = select_seed_set(
        pool, contents.unseen, Budget(project.settings.nr_of_samples), rng, lexicons
    )
    sentences = (
        lexicons.tag(pool.take(positions)) if lexicons else [Sentence(pool[n]) for n in positions]
    )
    source = "pre-annotated from the lexicons" if lexicons else "with no pre-annotation"
    project.notes.append(f"There is no labelled chunk yet, so this is a varied seed set, {source}.")
    return _Choice(dict(zip(positions, sentences, strict=True)))


def _draw_test_set(contents: Contents, size: int, rng: np.random.Generator) -> _Choice:
    positions = Budget(size).fill(contents.pool, map(int, rng.permutation(contents.unseen)))
    folder = contents.project.evaluation_dir
    contents.project.notes.append(f"This is a random test set. It will be imported into {folder}.")
    return _Choice({position: Sentence(contents.pool[position]) for position in positions})


def _stage_pool_copy(change: Change, stamp: str) -> list[Path]:
    project, keep = change.project, change.project.settings.pool_copies_to_keep
    if keep != "all":
        for path in project.pool_copies()[::-1][max(keep - 1, 0) :]:
            change.transaction.delete(path)
    if keep == 0:
        return []
    change.transaction.copy(project.pool_path, project.pool_copy(stamp))
    return [project.pool_copy(stamp)]


def _stage_check(change: Change, contents: Contents, check: Check, stamp: str) -> None:
    project = change.project
    figures = {name: getattr(check, name) for name in ("tokens", "uncertainty", "uncertain_words")}
    change.record.details["model"] = figures
    if monitoring.is_due(contents):
        monitoring.keep(contents, check, change.transaction)
    if project.settings.write_process_monitoring:
        folder = project.root / project.settings.process_monitoring_dir
        change.write(folder / f"round_{stamp}.json", storage.dump(figures))
