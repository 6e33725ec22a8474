"""The sentences that the page can show next, prepared by another process as answers come in."""

import pickle
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np

from pal.actions.check import older_than_layers
from pal.annotation.records import Annotation
from pal.formats.record_cache import key_of
from pal.learning.layers.describer import Describer
from pal.learning.layers.suggested import first_guesses
from pal.learning.models.resuming import Resumer
from pal.learning.selection.alternatives import Questions, prepare_questions
from pal.learning.selection.batch import Budget, train_and_select
from pal.learning.selection.layer_doubts import Layers
from pal.learning.selection.layered_questions import with_layers
from pal.learning.selection.seeding import select_seed_set
from pal.processes import start_processes
from pal.project import monitoring
from pal.project.access import preview
from pal.project.apart import Share
from pal.project.contents import Contents
from pal.project.events import Ref, Retyped
from pal.project.folders import Project
from pal.project.store.cache import record_cache
from pal.project.store.lock import locked
from pal.project.store.records import digest_of
from pal.project.store.transaction import Transaction
from pal.text.placed import Extent
from pal.text.sentences import Sentence, Tokens
from pal.web.doubts import tag_with_doubts
from pal.web.jobs import Job, Worker
from pal.workflow.training.layers import (
    layer_trainer,
    pool_passages,
    train_describer,
    training_examples,
)
from pal.workflow.training.resources import first_pass, project_trainer

_SENTENCES = 200  # in stock for the modes that show one tagging, or none
ANSWERS_BEFORE_RETRAINING = 5


@dataclass(frozen=True)
class Supply:
    sentences: list[Sentence] = field(default_factory=list)
    questions: Questions = field(default_factory=Questions)
    trained_on: int = 0  # sentences; 0 while there is no model
    refs: dict[Tokens, Ref] = field(default_factory=dict)  # of the sentences and the questions
    suggested: bool = False  # there is no model, but a first pass has pre-annotated the sentences
    needs_check: bool = False  # for the stopping advice
    guesses: dict[Tokens, Annotation] = field(default_factory=dict)  # for those and the `lacking`
    doubts: dict[Tokens, list[Extent]] = field(default_factory=dict)  # in the sentences
    lacking: list[str] = field(default_factory=list)  # labels to check for a layer, the best first


def unsuggested(contents: Contents, share: Share) -> Supply:
    """Prepare a varied stock of sentences without a model."""
    rng = np.random.default_rng(contents.project.settings.random_seed)
    pool = contents.pool.corpus
    hints = first_pass(contents)
    in_share = np.intersect1d(contents.unseen, share.of_pool(contents), assume_unique=True)
    positions = select_seed_set(pool, in_share, Budget(_SENTENCES), rng, hints)
    sentences, guesses = first_guesses(hints, pool.take(positions), contents.view.schema)
    return Supply(
        sentences, refs=_refs(contents, positions), suggested=bool(hints), guesses=guesses
    )


def _refs(contents: Contents, positions: list[int]) -> dict[Tokens, Ref]:
    distinct = {contents.pool.corpus[position]: position for position in reversed(positions)}
    return dict(zip(distinct, contents.pool.refs(list(distinct.values())), strict=True))


_latest: dict[Path, Describer] = {}  # in the process that trains: each project's model
_unchecked: dict[Path, Contents] = {}  # and what it was trained on, if a stopping check is due


def last_supply(contents: Contents, share: Share) -> Supply | None:
    """Return what the page's last model prepared, unless the labels have halved or doubled."""
    content = record_cache(contents.project).get(_key(contents, share), np.ndarray)
    if content is None or not contents.labelled.chunks:
        return None
    supply = msgspec.msgpack.decode(content.data, type=Supply)
    return supply if 0.5 < supply.trained_on / len(contents.labelled.sentences) < 2 else None


def _key(contents: Contents, share: Share) -> str:
    project, retypings = contents.project, contents.ledger.in_force(Retyped)
    in_use = project.settings.types, contents.view.schema  # the file may have changed since
    return key_of("supply", digest_of(project.settings_path), in_use, share, retypings)


def _prepare(project: Project, share: Share) -> Supply:
    kept = record_cache(project)
    # What a tab shows may be abandoned, so it has to stay in stock.
    contents = replace(preview(project), on_page=set())
    key, supply = _key(contents, share), _supply(contents, share)
    content = msgspec.msgpack.encode(replace(supply, needs_check=False))  # JSON has no such keys
    kept.put(key, np.frombuffer(content, np.uint8))
    return supply


def _supply(contents: Contents, share: Share) -> Supply:
    project = contents.project
    for kept in (_latest, _unchecked):
        kept.pop(project.root, None)
    if not contents.labelled.chunks:
        return unsuggested(contents, share)
    if not len(contents.pool.corpus):
        train = cache(partial(train_describer, contents))
        return _with_lacking(unsuggested(contents, share), contents, train)
    pool = contents.pool.corpus
    rng = np.random.default_rng([project.settings.random_seed, len(pool)])
    labelled, unseen = contents.for_training(), contents.unseen
    # A resumed model would agree too well with those before it, and so advise stopping too soon.
    is_due = monitoring.is_due(contents)
    trainer = Resumer.of(project_trainer(contents), labelled, may_resume=not is_due)
    schema, passages, layers = contents.view.schema, partial(pool_passages, contents), None
    if schema:
        layers = Layers(layer_trainer(project, schema), training_examples(contents), passages)
    # A sentence with a marked phrase is trained on, and so comes last, but it is still unread.
    batch = train_and_select(
        trainer,
        labelled,
        pool,
        Budget(_SENTENCES),
        rng,
        contents.underway,
        among=share.of_pool(contents),
        layers=layers,
    )
    is_new, describer = np.isin(batch.positions, unseen), batch.describer
    chosen = dict(compress(zip(batch.positions, batch.sentences, strict=True), is_new))
    searched = np.intersect1d(batch.searched, unseen)
    # Only the selection has weighed the doubt of the layers, or asked a function in settings.py.
    first = list(chosen) if describer.trained or project.settings.own_strategy else []
    questions = prepare_questions(batch.model, pool, searched, first)
    if describer.trained:
        questions = with_layers(questions, describer, passages)
    in_order = sorted(chosen)
    suggestions = tag_with_doubts(describer, passages(np.array(in_order))) if chosen else []
    tagged = dict(zip((pool[position] for position in in_order), suggestions, strict=True))
    _latest[project.root] = batch.describer
    if is_due:
        _unchecked[project.root] = contents
    refs = _refs(contents, [*chosen, *(question.position for question in questions.ranked)])
    supply = Supply(
        list(chosen.values()),
        questions,
        len(labelled),
        refs,
        needs_check=is_due,
        guesses={tokens: suggestion.annotation for tokens, suggestion in tagged.items()},
        doubts={tokens: suggestion.doubts for tokens, suggestion in tagged.items()},
    )
    return _with_lacking(supply, contents, lambda: batch.describer)


def _with_lacking(supply: Supply, contents: Contents, describer: Callable[[], Describer]) -> Supply:
    if not contents.view.schema:
        return supply
    findings = older_than_layers(contents, describer=describer)[:_SENTENCES]
    guesses = {f.judgement.tokens: f.annotation for f in findings if f.annotation}
    lacking = [finding.judgement.id for finding in findings]
    return replace(supply, guesses=guesses | supply.guesses, lacking=lacking)


def _check(project: Project) -> None:
    """Run the stopping check. An encoder makes it slow, so the supply is handed over first."""
    if contents := _unchecked.pop(project.root, None):
        check = monitoring.run_check(contents, _latest[project.root].model)
        with locked(project):
            monitoring.keep(project, check, transaction := Transaction(project.state_dir))
            transaction.commit()


def latest_model(project: Project) -> bytes:
    """Return the pickled model, if any, for another process of this server and never for a file."""
    return pickle.dumps(_latest[project.root]) if project.root in _latest else b""


def worker_process() -> Executor:
    return start_processes(1, gives_way=True)


def new_worker() -> Worker:
    return Worker(worker_process)


class Retrainer:
    """Holds the latest supply. A retraining that fails leaves the one before it in use."""

    def __init__(self, project: Project, supply: Supply, share: Share) -> None:
        self.project = project
        self.share = share
        self.supply = supply
        self.changes = 0  # answers since the latest training began
        self.worker = new_worker()
        self._training: Job[Supply] = Job(self.worker)
        self._checking: Job[None] = Job(self.worker)

    @property
    def busy(self) -> bool:
        return self._training.busy

    @property
    def failure(self) -> str:
        return self._training.failure or self._checking.failure

    def advance(self, urgent: bool = False) -> None:
        """Take a finished result, and start again if there is news. Never waits."""
        self._checking.result()
        if supply := self._training.result():
            self.supply = supply
            if supply.needs_check:
                self._checking.start(_check, self.project)
        due = 1 if urgent or not self.supply.trained_on else ANSWERS_BEFORE_RETRAINING
        if not self.busy and self.changes >= due:
            self.changes = 0
            self._training.start(_prepare, self.project, self.share)
