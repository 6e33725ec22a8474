"""When to stop: when more annotation hardly changes what the model predicts.

This is stabilising predictions (Bloodgood and Vijay-Shanker 2009), with agreement measured on
chunks, and between models whose training sets differ by a share rather than by a round.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from pal.annotation.layers import NESTED
from pal.errors import listed
from pal.evaluation.layers.settling import LayerCheck, LayerLabels, between, names_of
from pal.learning.chain import Lattice
from pal.text.corpus import Array, Corpus, first_of_each
from pal.text.scores import Score, total

if TYPE_CHECKING:  # advice needs no model, and so need not wait for scipy
    from pal.learning.models.model import Model

PROBE_SENTENCES = 2_000
GROWTH = 1.25  # a model is compared with one that had at most 1/GROWTH of its tokens
AGREEMENT = 0.99
FEWEST_PREDICTED = 50  # chunks in the probe
FEWEST_LABELLED = 20  # of each type of chunk or relation, and each value of an attribute
_WORDS_LISTED = 10


@dataclass(frozen=True)
class Check:
    """What one model made of the probe: the same sample of the pool, less what has left it."""

    tokens: int  # that it was trained on
    types: list[str]
    uncertainty: float  # the mean probability that a sentence's best tagging is wrong
    uncertain_words: list[str]
    chunks: dict[str, list[str]]  # for each sentence, by fingerprint
    aids: str = ""  # names the encoder and the suggestions that the model had
    alone: dict[str, list[str]] = field(default_factory=dict)  # its chunks without suggestions
    layers: dict[str, LayerCheck] = field(default_factory=dict)  # if it was trained with any


def probe_of(pool: Corpus) -> tuple[list[str], Array]:
    """Return the keys of the probe's sentences, and their positions."""
    positions = first_of_each(pool.fingerprints)[:PROBE_SENTENCES]
    return [f"{value:016x}" for value in pool.fingerprints[positions].tolist()], positions


def check(model: "Model", pool: Corpus, tokens: int, types: Sequence[str]) -> Check:
    keys, positions = probe_of(pool)
    probe = pool.take(positions)

    def inspect(block: Corpus, lattice: Lattice) -> tuple[Array, Array, list[list[str]]]:
        tagged = model.read_path(block, lattice.best_path)
        chunks = [[f"{start} {end} {type_}" for start, end, type_ in s.spans] for s in tagged]
        doubts = 1 - lattice.marginals.max(axis=1)
        wrong = -np.expm1(lattice.best_score - lattice.log_partition)
        return wrong, np.bincount(block.ids, doubts**2, len(block.words)), chunks

    wrong, by_word, chunks = zip(*model.scan(probe, inspect), strict=True)
    # Dividing by a root keeps frequent words, each a little in doubt, from topping the list.
    order = np.argsort(-sum(by_word) / np.sqrt(np.bincount(probe.ids)), kind="stable")
    words = [probe.words[number] for number in order[:_WORDS_LISTED].tolist()]
    by_sentence = dict(zip(keys, (tokens for block in chunks for tokens in block), strict=True))
    alone = check(model.alone(), probe, tokens, types).chunks if model.advice else {}
    uncertainty = float(np.concatenate(wrong).mean())
    return Check(tokens, list(types), uncertainty, words, by_sentence, alone=alone)


def agreement(checks: Sequence[Check]) -> Score | None:
    """Score the last model against the latest that is enough smaller, if there is one.

    Two models that repeat the same suggestions agree before they have learnt anything, so with
    those it is the lower of the agreements with and without them.
    """
    smaller = [old for old in checks[:-1] if old.tokens * GROWTH <= checks[-1].tokens]
    if not smaller:
        return None
    old, new = smaller[-1], checks[-1]
    scores = [_between(old.chunks, new.chunks)]
    if old.alone and new.alone:
        scores.append(_between(old.alone, new.alone))
    return min(scores, key=lambda result: result.f1)


def _between(old: Mapping[str, list[str]], new: Mapping[str, list[str]]) -> Score:
    pairs = [(set(old[key]), set(new[key])) for key in old.keys() & new.keys()]
    return total(Score(len(before & after), len(after), len(before)) for before, after in pairs)


def layer_agreement(checks: Sequence[Check], layer: str, size: int) -> float | None:
    """Return F1 between the layer's model with most labels and one with enough fewer, if any.

    They are compared on the mentions that both find. Models that had more labels than the `size`
    of today's are from before an undo.
    """
    sized = [(c.layers[layer].size, c) for c in checks if layer in c.layers]
    sized = sorted((pair for pair in sized if 0 < pair[0] <= size), key=lambda pair: pair[0])
    if not (smaller := [old for labels, old in sized if labels * GROWTH <= sized[-1][0]]):
        return None
    old, new = smaller[-1], sized[-1][1]
    shared = {
        key: None if layer == NESTED else _mentions(old, key) & _mentions(new, key)
        for key in old.chunks.keys() & new.chunks.keys()
    }
    score = between(old.layers[layer], new.layers[layer], shared)
    return score.f1 if score.gold + score.predicted else 1.0


def _mentions(check: Check, key: str) -> set[str]:
    inner = check.layers[NESTED].statements.get(key, []) if NESTED in check.layers else []
    return {*check.chunks[key], *(statement[0] for statement in inner)}


def unlabelled_layers(layers: Mapping[str, LayerLabels]) -> str:
    """Return the reason to go on if a layer has no labels, and else nothing."""
    names = names_of(layer for layer, labels in layers.items() if not labels.size)
    return names and f"nothing is labelled for {names} yet"


def unsettled_layers(checks: Sequence[Check], layers: Mapping[str, LayerLabels]) -> str:
    """Return the reason to go on for the sake of a layer, if there is one."""
    counts = (pair for labels in layers.values() for pair in labels.examples.items())
    if rare := [name for name, count in counts if count < FEWEST_LABELLED]:
        return (
            f"mentions have settled, but there are under {FEWEST_LABELLED} examples "
            f"of {listed(rare)}"
        )
    shares = {layer: layer_agreement(checks, layer, of.size) for layer, of in layers.items()}
    if early := names_of(layer for layer, share in shares.items() if share is None):
        return f"mentions have settled, but it takes more rounds of pal select to tell for {early}"
    low = [
        f"{share:.1%} for {names_of([layer])}"
        for layer, share in shares.items()
        if share is not None and share < AGREEMENT
    ]
    if low:
        return f"successive models agree on {listed(low)}, and {AGREEMENT:.1%} counts as settled"
    return ""


@dataclass(frozen=True)
class Advice:
    stop: bool
    reason: str
    agreement: float | None = None


def advise(
    checks: Sequence[Check],
    labelled_chunks: Mapping[str, int],
    layers: Mapping[str, LayerLabels] | None = None,
) -> Advice:
    """Say whether to stop. `checks` are in order of size, and `layers` has each one's labels."""
    advice = _on_chunks(checks, labelled_chunks)
    if not layers:
        return advice
    if reason := unlabelled_layers(layers) or (advice.stop and unsettled_layers(checks, layers)):
        return Advice(False, reason, advice.agreement)
    if advice.stop:
        return replace(advice, reason=f"every layer has settled, and {advice.reason}")
    return advice


def _on_chunks(checks: Sequence[Check], labelled_chunks: Mapping[str, int]) -> Advice:
    if not (latest := agreement(checks)):
        return Advice(False, "it is too early to tell whether the model has settled")
    share = latest.f1
    if min(latest.predicted, latest.gold) < FEWEST_PREDICTED:
        return Advice(False, "the model finds too few mentions in the pool to judge by")
    if share < AGREEMENT:
        reason = (
            f"successive models agree on {share:.1%} of mentions, and {AGREEMENT:.1%} counts "
            "as settled"
        )
        return Advice(False, reason, share)
    counts = Counter(labelled_chunks)
    if rare := [type_ for type_ in checks[-1].types if counts[type_] < FEWEST_LABELLED]:
        reason = (
            f"the model has settled, but has under {FEWEST_LABELLED} examples of {', '.join(rare)}"
        )
        return Advice(False, reason, share)
    return Advice(
        True, f"successive models agree on {share:.1%} of mentions, so more would add little", share
    )
