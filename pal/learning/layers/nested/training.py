"""Train a finder of inner mentions, and calibrate its chances on held-out sentences."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.special import expit, logit

from pal import progress
from pal.learning.features.design import Features
from pal.learning.layers.nested.candidates import out_of_reach, placement_width
from pal.learning.layers.nested.examples import Examples, InnerSpans
from pal.learning.layers.nested.fitting import fit
from pal.learning.layers.nested.model import NestedModel, Scaling
from pal.learning.layers.nested.revision import Evidence, can_revise, choose, gather_evidence
from pal.learning.models.model import Model
from pal.learning.models.splits import splits_of
from pal.learning.models.training import Trainer
from pal.processes import on_one_thread
from pal.text.corpus import Array
from pal.text.sentences import Sentence

# The typical calibrations on held-out training text of two corpora, which decide while there are
# few mentions to go by. Each has the standard deviations of its prior.
_USUAL_IN_GIVEN = Scaling(0.75, 0.88, 0.2)
_SPREAD = np.array([0.7, 0.08, 0.15])  # of logit(ceiling), log(slope) and the offset
_USUAL_IN_PREDICTED = Scaling(0.82, 1.0, 0.05)
_USUAL_BLEND, _SPREAD_OF_BLEND = np.array(
    [
        (-0.8, 0.25),  # a constant
        (0.52, 0.06),  # the log odds over the chain model's paths
        (0.28, 0.03),  # the looks
        (-0.55, 0.4),  # the share of the chance that is of being inside a chunk
        (-0.25, 0.25),  # the log of the length
        (2.1, 0.3),  # the phrase's chances elsewhere in the document
        (0.75, 0.1),  # how far it recurs there
        (0.45, 0.2),  # how common the type is there
        (0.8, 0.25),  # a neighbour of the same type
        (-0.9, 0.4),  # one of another type
        (-5.0, 1.5),  # a bracket with no partner
        (0.65, 0.1),  # the type of the document's other runs with the same last word
        (-0.1, 0.1),  # rivals with the same start or end
    ]
).T.copy()
_MENTIONS_FOR_CALIBRATION = 300  # no more folds are trained than it takes to hold out so many
_LEAST_CHANCE = 0.03  # the many runs below it would otherwise decide the calibration


def train_nested(
    trainer: Trainer,
    sentences: Sequence[Sentence],
    inner: InnerSpans,
    outer: Model,
    calibrated: bool = False,
) -> NestedModel:
    """Train on `inner`, each sentence's mentions besides the chunks that `outer` finds.

    Unless the model is `calibrated`, its chances are scaled as is usual.
    """
    inner = within_reach(sentences, inner)

    def calibrate() -> NestedModel:
        return calibrated_on(model, list(_held_out(trainer, sentences, inner)))

    with progress.within("Nested mentions"):
        model = _trained(trainer, outer, sentences, inner)
        if not (calibrated and model.types):
            return model
        inputs = outer.key, sentences, inner, trainer.options.for_folds()
        key = outer.key and trainer.key("calibrated nesting", *inputs)
        return trainer.cache.recall(key, NestedModel, calibrate)


def within_reach(sentences: Sequence[Sentence], inner: InnerSpans) -> InnerSpans:
    return [
        spans and sorted(set(spans) - {*sentence.spans, *out_of_reach(sentence.spans, spans)})
        for sentence, spans in zip(sentences, inner, strict=True)
    ]


def calibrated_on(
    model: NestedModel, held_out: Sequence[tuple[NestedModel, Model, Examples]]
) -> NestedModel:
    """Calibrate the model on folds, each with its two models and sentences new to them."""
    in_given = _calibrate([_in_given(*fold) for fold in held_out], _USUAL_IN_GIVEN)
    unread = [_in_unread(*fold) for fold in held_out if can_revise(*fold[:2])]
    return _with_blend(structs.replace(model, in_given=in_given), unread)


def _trained(
    trainer: Trainer, outer: Model, sentences: Sequence[Sentence], inner: InnerSpans
) -> NestedModel:
    train = partial(_fit, outer.features, sentences, inner, trainer.options.random_seed)
    key = outer.key and trainer.key("nesting", outer.key, sentences, inner)
    return trainer.cache.recall(key, NestedModel, train)


def _fit(
    features: Features, sentences: Sequence[Sentence], inner: InnerSpans, seed: int
) -> NestedModel:
    usual = _USUAL_IN_GIVEN, _USUAL_BLEND, _USUAL_IN_PREDICTED
    if not any(inner):
        of_tokens = np.zeros((sum(features.widths), 0))
        return NestedModel((), of_tokens, np.zeros((placement_width(0), 0)), False, *usual)
    mentions = [(*s.spans, *(spans or ())) for s, spans in zip(sentences, inner, strict=True)]
    types = tuple(sorted({span.type for spans in mentions for span in spans}))
    shares_phrases = any(len({span[:2] for span in spans}) < len(spans) for spans in mentions)
    examples = Examples(sentences, inner, types)
    examples.assume_checked_where_marked()
    with on_one_thread():
        of_tokens, of_placements = fit(features, examples, seed)
    return NestedModel(types, of_tokens, of_placements, shares_phrases, *usual)


def _held_out(
    trainer: Trainer, sentences: Sequence[Sentence], inner: InnerSpans
) -> Iterator[tuple[NestedModel, Model, Examples]]:
    """Yield each fold's two models, and the checked sentences that they have not seen."""
    trainer, mentions = trainer.alone().with_options(use_cross_validation=False), 0
    for fold, labelled, positions in splits_of(sentences, trainer.options):
        held, texts = [n for n in positions if inner[n] is not None], {s.tokens for s in labelled}
        rest = [spans for s, spans in zip(sentences, inner, strict=True) if s.tokens in texts]
        if mentions >= _MENTIONS_FOR_CALIBRATION or not (held and any(rest)):
            continue
        with progress.within(f"Calibrating, fold {fold + 1}"):
            model = _trained(trainer, chain := trainer.train(labelled), labelled, rest)
        examples = Examples([sentences[n] for n in held], [inner[n] for n in held], model.types)
        mentions += len(examples.inner)
        yield model, chain, examples


def _in_given(model: NestedModel, outer: Model, examples: Examples) -> Array:
    """Return a column for each run in a chunk and each type: its odds, and whether it is right."""
    outcomes = [np.zeros((2, 0))]
    for runs, odds, _ in model.score(outer.features, examples.chunks):
        is_judged = examples.known(runs) & (_USUAL_IN_GIVEN(odds) > _LEAST_CHANCE)
        outcomes.append(np.stack([odds, examples.marked(runs, [examples.inner])])[:, is_judged])
    return np.hstack(outcomes)


class _Judged(NamedTuple):
    """The possible mentions of held-out sentences, with what the labels say of each."""

    evidence: Evidence
    is_known: Array
    is_right: Array


def _in_unread(model: NestedModel, outer: Model, examples: Examples) -> _Judged:
    evidence = gather_evidence(model, outer, examples.passages)
    runs, cells = evidence.runs, (np.arange(len(evidence.kinds)), evidence.kinds)
    is_right = examples.marked(runs, [examples.chunks, examples.inner])
    return _Judged(evidence, examples.known(runs)[cells], is_right[cells])


def _with_blend(model: NestedModel, folds: Sequence[_Judged]) -> NestedModel:
    """Return the model with a fitted blend, and a scaling for the inner mentions that it chooses.

    Those need their own, since some are only rivals of the mention around them.
    """
    if not folds:
        return model
    features = np.vstack([fold.evidence.features[fold.is_known] for fold in folds])
    rights = np.concatenate([fold.is_right[fold.is_known] for fold in folds])
    change = _likeliest(lambda by: expit(features @ (_USUAL_BLEND + by)), rights, _SPREAD_OF_BLEND)
    model, outcomes = structs.replace(model, blend=_USUAL_BLEND + change), []
    for evidence, is_known, is_right in folds:
        odds, chosen, is_chunk = choose(model, evidence)
        outcomes.append(np.stack([odds, is_right])[:, chosen[~is_chunk & is_known[chosen]]])
    return structs.replace(model, in_predicted=_calibrate(outcomes, _USUAL_IN_PREDICTED))


def _calibrate(outcomes: list[Array], usual: Scaling) -> Scaling:
    """Return the Platt scaling that fits columns of odds and answers, with `usual` as its prior."""
    odds, is_right = np.hstack([np.zeros((2, 0)), *outcomes])

    def scaling(change: Array) -> Scaling:
        rise, stretch, shift = change.tolist()
        ceiling = float(expit(logit(usual.ceiling) + rise))
        return Scaling(ceiling, usual.slope * float(np.exp(stretch)), usual.offset + shift)

    return scaling(_likeliest(lambda change: scaling(change)(odds), is_right, _SPREAD))


def _likeliest(chances: Callable[[Array], Array], is_right: Array, spread: Array) -> Array:
    """Return the likeliest change to some parameters, given a normal prior with this spread."""
    from scipy.optimize import minimize

    def loss(point: Array) -> float:
        likelihoods = abs(chances(spread * point) - (1 - is_right))
        return float(point @ point / 2 - np.log(likelihoods + 1e-12).sum())

    change: Array = spread * minimize(loss, np.zeros(len(spread)), method="L-BFGS-B").x
    return change
