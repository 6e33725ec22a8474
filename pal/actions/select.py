"""A round: train, select, pre-annotate, and move the batch out of the pool."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs
from msgspec.structs import asdict

from pal import progress
from pal.annotation.records import Annotation
from pal.errors import PalError
from pal.evaluation.stopping import Check
from pal.formats.tools import TOOLS
from pal.learning.cluster import workers_at
from pal.learning.layers.describer import Describer
from pal.learning.layers.suggested import first_guesses
from pal.learning.selection.batch import Budget, train_and_select
from pal.learning.selection.layer_doubts import Layers
from pal.learning.selection.seeding import select_seed_set
from pal.project import events, monitoring
from pal.project.access import read_again, read_contents, state_of
from pal.project.annotators import as_known, login_name
from pal.project.apart import Share
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.events import Hold, ModelFigures, Offer
from pal.project.folders import Project
from pal.project.labelled import require_chunks
from pal.project.store import lock, records
from pal.text.corpus import Array
from pal.text.sentences import Sentence, Tokens
from pal.workflow.batches.planning import is_blank, planned, preannotated, second_offers
from pal.workflow.batches.sampling import draw_test_set
from pal.workflow.batches.send import Dispatch, stage_batch
from pal.workflow.training.layers import layer_trainer, pool_passages, training_examples
from pal.workflow.training.method import method_of
from pal.workflow.training.resources import first_pass, project_trainer
from pal.workflow.training.teaching import stand_in, uses_pupil


@dataclass(frozen=True)
class Round:
    labelled: int  # sentences
    chunks: Counter[str]
    pool: int  # sentences, before
    left: int
    sent: Dispatch

    def as_json(self) -> dict[str, Any]:
        sizes = {"labelled": self.labelled, "pool": self.pool, "left": self.left}
        return sizes | self.sent.as_json()


@dataclass(frozen=True)
class _Choice:
    sentences: dict[int, Sentence]  # by position in the pool
    check: Check | None = None
    holds: list[Hold] = field(default_factory=list)
    annotations: dict[Tokens, Annotation] = field(default_factory=dict)  # if layers are predicted
    is_taught: bool = False  # whether a taught model made the shortlist


def run_round(
    project: Project,
    preannotate: bool = True,
    tool: str = "brat",
    evaluation: int = 0,
    scheduler: str | None = None,
    annotator: str | None = None,
) -> Round:
    """Send a batch out or, with `evaluation`, a random test set of at least so many sentences."""
    with lock.selecting(project):
        with lock.locked(project):
            contents, state = read_contents(project), state_of(project)
            name = as_known(annotator, contents.ledger.annotators) if annotator else ""
            if evaluation:  # which trains nothing, so nothing need change under it
                return _send(contents, _draw(contents, evaluation), tool, name, is_test=True)
        share = Share.of(
            project.settings, name or as_known(login_name(), contents.ledger.annotators)
        )
        is_for_seconds = not len(contents.pool.corpus) and second_offers(contents, share)
        choice = _Choice({}) if is_for_seconds else _choose(contents, share, tool, scheduler)
        with lock.locked(project):
            if state_of(project) != state:
                contents, choice = _brought_up_to_date(contents, choice)
            seconds = second_offers(contents, share)
            name = share.name if name or seconds or share.names else ""
            return _send(contents, choice, tool, name, preannotate, seconds=seconds)


def _generator(contents: Contents) -> np.random.Generator:
    contents.require_pool()
    seed = contents.project.settings.random_seed
    return np.random.default_rng([seed, len(contents.pool.corpus)])


def _draw(contents: Contents, size: int) -> _Choice:
    drawn, pool = draw_test_set(contents, size, _generator(contents)), contents.pool.corpus
    return _Choice({n: Sentence(pool[n]) for n in drawn.positions}, holds=drawn.holds)


def _choose(contents: Contents, share: Share, tool: str, scheduler: str | None) -> _Choice:
    labelled, rng, among = contents.labelled, _generator(contents), share.of_pool(contents)
    # Labels that give no chunk are most likely a mistake, unless PAL's own batches found none.
    by_hand = all(judgement.source in ("hand", "file") for judgement in labelled.judgements)
    if labelled.chunks or labelled.ignored or (labelled.sentences and by_hand):
        return _select(contents, among, rng, tool, scheduler)
    return _start_cold(contents, among, rng, tool)


def _select(
    contents: Contents, among: Array, rng: np.random.Generator, tool: str, scheduler: str | None
) -> _Choice:
    project, settings = contents.project, contents.project.settings
    require_chunks(project, contents.labelled)
    if waiting := [b.name for b in contents.ledger.open_batches if b.purpose == "training"]:
        project.notes.append(f"Not imported yet, and so not learnt from: {', '.join(waiting)}.")
    labelled = contents.for_training()
    trainer = project_trainer(contents).tuned(labelled)
    if settings.use_cross_validation:
        project.notes.append(f"Cross-validation chose c_value = {trainer.options.c_value}.")
    budget = Budget(sentences=settings.nr_of_samples)
    schema, layers = contents.view.schema.only(TOOLS[tool].shows), None
    if schema:
        passages = partial(pool_passages, contents)
        layers = Layers(layer_trainer(project, schema), training_examples(contents), passages)
    taught: list[Describer] = []

    def pupil() -> Describer:
        taught.append(stand_in(contents, schema, "the shortlist is that of"))
        return taught[0]

    with workers_at(scheduler) as workers:
        batch = train_and_select(
            trainer,
            labelled,
            contents.pool.corpus,
            budget,
            rng,
            contents.underway,
            workers,
            among,
            layers,
            pupil if uses_pupil(contents) else None,
        )
    # A copy of a sentence that is labelled, skipped or underway has nothing to teach.
    is_new = np.isin(batch.positions, contents.unseen)
    chosen = dict(compress(zip(batch.positions, batch.sentences, strict=True), is_new))
    described = pool_passages(contents, np.array(list(chosen) if layers else [], int))
    guesses = batch.describer.predict(described) if len(described) else []
    chosen |= zip(list(chosen), (guess.sentence for guess in guesses), strict=False)
    annotations = {
        guess.sentence.tokens: structs.replace(guess.annotation, layers=frozenset())
        for guess in guesses
        if guess.annotation
    }
    check = monitoring.run_check(contents, batch.model)
    if layers:
        check = monitoring.with_layers(check, contents, batch.describer, layers)
    return _Choice(chosen, check, annotations=annotations, is_taught=bool(taught))


def _start_cold(contents: Contents, among: Array, rng: np.random.Generator, tool: str) -> _Choice:
    project, pool = contents.project, contents.pool.corpus
    hints, budget = first_pass(contents), Budget(project.settings.nr_of_samples)
    positions = select_seed_set(
        pool, np.intersect1d(contents.unseen, among, True), budget, rng, hints
    )
    source = f"pre-annotated from the {hints.name}" if hints else "with no pre-annotation"
    project.notes.append(
        f"There is no labelled mention yet, so this is a varied seed set, {source}."
    )
    schema = contents.view.schema.only(TOOLS[tool].shows)
    sentences, annotations = first_guesses(hints, pool.take(positions), schema)
    return _Choice(dict(zip(positions, sentences, strict=True)), annotations=annotations)


def _brought_up_to_date(old: Contents, choice: _Choice) -> tuple[Contents, _Choice]:
    """Read the project again, and drop from the choice what left the pool during training."""
    new = read_again(old, "trained")
    refs = old.pool.refs(list(choice.sentences))
    moved = zip(new.pool.positions(refs), choice.sentences.values(), strict=True)
    return new, replace(choice, sentences={n: sentence for n, sentence in moved if n is not None})


def _send(
    contents: Contents,
    choice: _Choice,
    tool: str,
    annotator: str,
    marked: bool = False,
    is_test: bool = False,
    seconds: Sequence[Offer] = (),
) -> Round:
    progress.report("Writing the batch")
    project, shown = contents.project, lock.read_shown(contents.project)
    chosen = {
        n: sentence for n, sentence in choice.sentences.items() if sentence.tokens not in shown
    }
    if not chosen and not seconds:
        others = ", or is another clone's" if project.settings.annotators_apart else ""
        raise PalError(
            "Every sentence left in the pool repeats one that is labelled, skipped or "
            f"underway{others}."
        )
    new = (
        Offer(ref.id, ref.tokens, ref.edges, sentence.spans if marked else ())
        for ref, sentence in zip(contents.pool.refs(list(chosen)), chosen.values(), strict=True)
    )
    firsts = [
        preannotated(contents.view, offer, choice.annotations.get(offer.tokens), TOOLS[tool].shows)
        if marked and not is_blank(offer, project.settings)
        else (offer, Annotation())
        for offer in planned(contents, new, is_test, seconds)
    ]
    offers = (*(offer for offer, _ in firsts), *seconds)
    annotations = [said for _, said in firsts] + [
        Annotation.of_sentence(o.sentence) for o in seconds
    ]
    labelled, change = contents.labelled, Change(contents)
    sent = stage_batch(change, tool, offers, annotations)
    sent.files.extend([project.pool_path, *_stage_pool_copy(change, sent.stamp)])
    settings = project.settings
    strategy = str(settings.selection_strategy) if choice.check else events.SEED_SET
    method = method_of(settings, strategy, choice.is_taught)
    event = events.Sent(
        stamp=sent.stamp,
        purpose="evaluation" if is_test else "training",
        offers=offers,
        shown_layers=sent.layers,
        annotator=annotator,
        holds=tuple(choice.holds),
        model=_stage_check(change, choice.check, sent.stamp) if choice.check else None,
        is_active=bool(choice.check) and project.settings.selects_actively,
        method=events.Method(settings.random_seed) if is_test else method,
    )
    change.record(event, taken=chosen)
    size = len(contents.pool.corpus)
    return Round(len(labelled.sentences), labelled.chunks, size, size - len(change.removed), sent)


def _stage_pool_copy(change: Change, stamp: str) -> list[Path]:
    project, keep = change.project, change.project.settings.pool_copies_to_keep
    if keep != "all":
        for path in project.pool_copies()[::-1][max(keep - 1, 0) :]:
            change.transaction.delete(path)
    if keep == 0:
        return []
    change.transaction.copy(project.pool_path, project.pool_copy(stamp))
    return [project.pool_copy(stamp)]


def _stage_check(change: Change, check: Check, stamp: str) -> ModelFigures:
    project = change.project
    figures = ModelFigures(check.tokens, check.uncertainty, check.uncertain_words)
    if check.layers or monitoring.is_due(change.contents):
        monitoring.keep(project, check, change.transaction)
    if project.settings.write_process_monitoring:
        record = records.encode({"format": records.FORMAT, **asdict(figures)})
        change.write(project.monitoring_dir / f"round_{stamp}.json", record)
    return figures
