"""The sentences that the page can show next, prepared by another process as answers come in."""

import multiprocessing
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import dataclass, field, replace

import numpy as np

from pal.errors import PalError
from pal.learning.selection.alternatives import Questions, prepare_questions
from pal.learning.selection.batch import Budget, train_and_select
from pal.learning.selection.seeding import select_seed_set
from pal.processes import start_processes
from pal.project import monitoring
from pal.project.access import preview
from pal.project.contents import Contents
from pal.project.events import Ref
from pal.project.folders import Project
from pal.project.resources import first_pass, project_trainer
from pal.project.store.lock import locked
from pal.project.store.transaction import Transaction
from pal.text.sentences import Sentence, Tokens

_SENTENCES = 200  # in stock for the modes that show one tagging, or none
ANSWERS_BEFORE_RETRAINING = 5


@dataclass(frozen=True)
class Supply:
    sentences: list[Sentence] = field(default_factory=list)
    questions: Questions = field(default_factory=Questions)
    trained_on: int = 0  # sentences; 0 while there is no model
    refs: dict[Tokens, Ref] = field(default_factory=dict)  # of the sentences and the questions
    suggested: bool = False  # there is no model, but a first pass has pre-annotated the sentences


def unsuggested(contents: Contents) -> Supply:
    """A varied stock that needs no model."""
    rng = np.random.default_rng(contents.project.settings.random_seed)
    pool = contents.pool.corpus
    hints = first_pass(contents)
    positions = select_seed_set(pool, contents.unseen, Budget(_SENTENCES), rng, hints)
    sentences = hints(pool.take(positions)) if hints else [Sentence(pool[n]) for n in positions]
    return Supply(sentences, refs=_refs(contents, positions), suggested=bool(hints))


def _refs(contents: Contents, positions: list[int]) -> dict[Tokens, Ref]:
    distinct = {contents.pool.corpus[position]: position for position in reversed(positions)}
    return dict(zip(distinct, contents.pool.refs(list(distinct.values())), strict=True))


def prepare(contents: Contents) -> Supply:
    # What a tab shows may be abandoned, so it has to stay in stock.
    project, contents = contents.project, replace(contents, on_page=set())
    if not contents.labelled.chunks or not len(contents.pool.corpus):
        return unsuggested(contents)
    trainer = project_trainer(contents)
    pool = contents.pool.corpus
    rng = np.random.default_rng([project.settings.random_seed, len(pool)])
    labelled, unseen = contents.for_training(), contents.unseen
    batch = train_and_select(trainer, labelled, pool, Budget(_SENTENCES), rng, contents.underway)
    questions = prepare_questions(batch.model, pool, np.intersect1d(batch.searched, unseen))
    sentences = [
        s for s, new in zip(batch.sentences, np.isin(batch.positions, unseen), strict=True) if new
    ]
    if monitoring.is_due(contents):
        check = monitoring.run_check(contents, batch.model)
        with locked(project):
            monitoring.keep(project, check, transaction := Transaction(project.state_dir))
            transaction.commit()
    positions = [*batch.positions, *(question.position for question in questions.ranked)]
    return Supply(sentences, questions, len(labelled), _refs(contents, positions))


def _prepare_afresh(project: Project) -> Supply:
    return prepare(preview(project))


def describe(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor):
        return "the training process was stopped, perhaps for lack of memory."
    return str(error) if isinstance(error, PalError) else f"{type(error).__name__}: {error}"


def worker_process() -> Executor:
    return start_processes(1, gives_way=True)


class Retrainer:
    """Holds the latest supply. A retraining that fails leaves the one before it in use."""

    def __init__(self, project: Project, supply: Supply) -> None:
        self.project, self.supply, self.failure = project, supply, ""
        self.changes = 0  # answers since the latest training began
        self._worker = worker_process()
        self._running: Future[Supply] | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def advance(self, urgent: bool = False) -> None:
        """Take a finished result, and start again if there is news. Never waits."""
        if self._running and self._running.done():
            error = self._running.exception()
            self.failure = describe(error) if error else ""
            self.supply = self.supply if error else self._running.result()
            self._running = None
        due = 1 if urgent or not self.supply.trained_on else ANSWERS_BEFORE_RETRAINING
        if not self._running and self.changes >= due:
            self.changes = 0
            try:
                self._running = self._worker.submit(_prepare_afresh, self.project)
            except BrokenExecutor:
                self._worker = worker_process()
                self._running = self._worker.submit(_prepare_afresh, self.project)

    def stop(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)
        for process in multiprocessing.active_children():
            process.kill()
            process.join()
