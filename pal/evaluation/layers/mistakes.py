"""Likely mistakes in the layers: labels that held-out models dispute, and uneven codes.

They are weighed on the scale of the chunks' suspects, so that both can be ranked together.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from pal.annotation.layers import CODES, NESTED
from pal.errors import quote
from pal.evaluation.layers.answers import Answer
from pal.evaluation.layers.labels import Labels, Outcome
from pal.evaluation.layers.trials import Fold, run_trial
from pal.evaluation.layers.wording import LayerError, as_error
from pal.evaluation.mistakes import DISAGREES, DISPUTED, odds_of_counts
from pal.text.placed import phrase_at

_PRIOR = -2.0  # as for an overlooked chunk. The layers' odds are calibrated, and count in full.
_EDGE = 1e-3  # confidences nearer to 0 or 1 are not told apart
_FEW = 5  # inner mentions, too few to move the scale of their confidences far
_SUREST = 0.98  # that an inner mention can be, once rescaled
Codes = frozenset[str]


class LayerSuspect(NamedTuple):
    difference: LayerError  # from the label to the suggestion
    score: float  # as a chunk's suspect has
    reasons: tuple[str, ...]


def find_layer_suspects(labels: Labels, folds: Iterable[Fold]) -> list[LayerSuspect]:
    """Return at most one suggestion for each question, given the labelled mentions."""
    outcomes = _rescaled(run_trial(labels, folds, end_to_end=False).given)
    codings: dict[tuple[str, str], Counter[Codes]] = defaultdict(Counter)
    for outcome in outcomes:
        if outcome.question.layer == CODES:
            codings[_phrase(labels, outcome)][outcome.wanted] += 1
    suspects = []
    for outcome in outcomes:
        is_code = outcome.question.layer == CODES
        counts = codings[_phrase(labels, outcome)] if is_code else Counter()
        weighed = (_weigh(labels, outcome, other, counts) for other in _rivals(outcome, counts))
        if raised := [suspect for suspect in weighed if suspect]:
            suspects.append(max(raised, key=lambda suspect: suspect.score))
    return suspects


def _rescaled(outcomes: list[Outcome]) -> list[Outcome]:
    """Return the outcomes with inner mentions' confidences scaled to the share that is labelled.

    A fold's model assumes that annotators leave many unmarked, and so is never confident.
    """
    guessed = [o for o in outcomes if o.question.layer == NESTED and o.guess]
    expected = sum(o.guess.confidence or 0 for o in guessed if o.guess)
    scale = (sum(not o.is_error for o in guessed) + _FEW) / (expected + _FEW)
    return [
        o._replace(guess=o.guess._replace(confidence=min(scale * o.guess.confidence, _SUREST)))
        if o.question.layer == NESTED and o.guess and o.guess.confidence
        else o
        for o in outcomes
    ]


def _phrase(labels: Labels, outcome: Outcome) -> tuple[str, str]:
    """Return a mention's type and words. Capitals count in a short form alone."""
    mention, tokens = outcome.mentions[0], labels.examples[outcome.number].sentence.tokens
    phrase = phrase_at(tokens, mention.extent)
    return mention.type, phrase if phrase.isupper() else phrase.lower()


def _rivals(outcome: Outcome, counts: Counter[Codes]) -> Iterator[frozenset[str]]:
    """Yield the model's values if they differ, and the phrase's commonest other codes."""
    if outcome.is_error and outcome.guess and outcome.guess.confidence is not None:
        yield outcome.guessed
    others = (codes for codes, _ in counts.most_common() if codes != outcome.wanted)
    yield from [codes for codes in others if codes.isdisjoint(outcome.wanted)][:1]


def _weigh(
    labels: Labels, outcome: Outcome, values: frozenset[str], counts: Counter[Codes]
) -> LayerSuspect | None:
    odds, reasons = _model_odds(outcome, values), []
    if odds >= DISPUTED:
        reasons.append(DISAGREES)
    for_it, against = counts[values], max(counts[outcome.wanted] - 1, 0)
    if for_it > against:
        how = f"is coded {' and '.join(sorted(values))}" if values else "has no code"
        phrase = quote(_phrase(labels, outcome)[1])
        reasons.append(f"{phrase} {how} in {for_it} of {counts.total()} places")
    if not reasons:
        return None
    evidence = odds + _PRIOR + odds_of_counts(for_it, against)
    suggested = outcome._replace(guess=Answer(outcome.mentions, values))
    return LayerSuspect(as_error(labels, suggested), float(expit(evidence)), tuple(reasons))


def _model_odds(outcome: Outcome, values: frozenset[str]) -> float:
    """Return the log odds of the values against the label. 0 if the model says neither."""
    if not outcome.guess or outcome.guess.confidence is None:
        return 0.0
    odds = float(logit(np.clip(outcome.guess.confidence, _EDGE, 1 - _EDGE)))
    if not outcome.is_error:
        return -max(odds, 0)
    return odds if outcome.guessed == values or outcome.guessed & values else 0.0
