"""From labelled sentences to a model. To add a kind of model, add a line to KINDS."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from pal import progress
from pal.learning.features.design import Design, Features
from pal.learning.features.feature_sets import Resources, crf_features, paper_features
from pal.learning.models import crf, logistic, ssvm
from pal.learning.models.model import Model
from pal.learning.options import ModelName, Options
from pal.learning.states import States
from pal.text.corpus import Array, Corpus
from pal.text.scores import score
from pal.text.sentences import Sentence, count_chunks

C_VALUES = (1, 5, 10)


class Kind(NamedTuple):
    features: Callable[[Corpus, Options, Resources], Features]
    # From the design, `States.encode`, the states, the options and `States.unknown`,
    # to the weights and the transitions.
    fit: Callable[[Design, Array, States, Options, Array], tuple[Array, Array]]
    roles: str = "BI"
    per_token: bool = False


KINDS: dict[ModelName, Kind] = {
    "ChainCRF": Kind(crf_features, crf.fit, roles="BIES"),
    "NonStructuredLogisticRegression": Kind(paper_features, logistic.fit, per_token=True),
    "StructuredModelFrankWolfeSSVM": Kind(paper_features, ssvm.fit),
}


@dataclass(frozen=True, eq=False)
class Trainer:
    """Everything that training needs except the sentences, whose spans must be of `types`."""

    types: tuple[str, ...]
    options: Options = field(default_factory=Options)
    resources: Resources = field(default_factory=Resources)

    def with_options(self, **changes: object) -> "Trainer":
        return replace(self, options=replace(self.options, **changes))  # type: ignore[arg-type]

    def with_resources(self, **changes: object) -> "Trainer":
        return replace(self, resources=replace(self.resources, **changes))  # type: ignore[arg-type]

    def train(self, labelled: Sequence[Sentence]) -> Model:
        options = self.tuned(labelled).options
        kind = KINDS[self.options.model_type]
        progress.report("Training")
        corpus = Corpus.of(sentence.tokens for sentence in labelled)
        seen = count_chunks(labelled)
        states = States(tuple(t for t in self.types if t in seen) or self.types, kind.roles)
        features = kind.features(corpus, options, self.resources)
        design = Design(features, corpus)
        gold = states.encode(labelled)
        unknown = states.unknown(_with_counterexamples(labelled))
        with threadpool_limits(1):  # faster at these sizes, and the same on any number of cores
            weights, transitions = kind.fit(design, gold, states, options, unknown)
        return Model(
            features,
            states,
            weights,
            transitions,
            dict(seen),
            corpus.common_words(),
            kind.per_token,
        )

    def tuned(self, labelled: Sequence[Sentence]) -> "Trainer":
        """With cross-validation on, a trainer fixed to the C that gives the best F1."""
        if not self.options.use_cross_validation or len(labelled) < 2:
            return self
        candidates = [self.with_options(use_cross_validation=False, c_value=c) for c in C_VALUES]
        return max(candidates, key=lambda one: score(labelled, one.cross_validate(labelled)).f1)

    def fold_numbers(self, labelled: Sequence[Sentence]) -> list[int]:
        """Each sentence's fold, counting from 0. No fold is empty.

        A group stays together, and so do the copies of a sentence that has no group. If there is
        only one group, it is cut into a stretch for each fold.
        """
        splits = self.options.nr_of_cross_validation_splits
        units: list[Hashable] = [sentence.group or sentence.tokens for sentence in labelled]
        grouped = [n for n, sentence in enumerate(labelled) if sentence.group]
        if len({units[n] for n in grouped}) == 1:
            for place, n in enumerate(grouped):
                units[n] = place * splits // len(grouped)
        distinct = list(dict.fromkeys(units))
        shuffled = np.random.default_rng(self.options.random_seed).permutation(len(distinct))
        # Groups are dealt out first, so that lone sentences cannot leave them all in one fold.
        is_alone = np.array([isinstance(unit, tuple) for unit in distinct], bool)
        order = np.lexsort((shuffled, is_alone))
        fold_of = {distinct[n]: turn % splits for turn, n in enumerate(order.tolist())}
        return [fold_of[unit] for unit in units]

    def folds(self, labelled: Sequence[Sentence]) -> Iterator[tuple[Model, list[int]]]:
        """Models, each with the positions that it was not trained on.

        Nor was it trained on their copies in other folds. If that leaves nothing, it sees no chunk.
        """
        numbers = self.fold_numbers(labelled)
        count = len(set(numbers))
        for fold in range(count):
            held_out = [n for n, own in enumerate(numbers) if own == fold]
            texts = {labelled[n].tokens for n in held_out}
            rest = [sentence for sentence in labelled if sentence.tokens not in texts]
            with progress.within(f"Fold {fold + 1} of {count}"):
                yield self.train(rest or [Sentence(labelled[0].tokens)]), held_out

    def cross_validate(self, labelled: Sequence[Sentence]) -> list[Sentence]:
        """Each sentence as tagged by a model that was trained without it."""
        predicted: dict[int, Sentence] = {}
        for model, positions in self.folds(labelled):
            tagged = model.tag(labelled[n].tokens for n in positions)
            predicted.update(zip(positions, tagged, strict=True))
        return [predicted[n] for n in range(len(labelled))]


def _with_counterexamples(labelled: Sequence[Sentence]) -> Sequence[Sentence]:
    """If no sentence was checked for a type, count those that have a chunk of it as checked.

    Nothing would otherwise show what is not of that type, and a model would find it everywhere.
    """
    if not (seen := count_chunks(labelled)):
        return [Sentence(sentence.tokens) for sentence in labelled]
    never_checked = {t for t in seen if all(t in s.unknown for s in labelled)}
    if not never_checked:
        return labelled
    return [
        replace(s, unknown=s.unknown - never_checked.intersection(count_chunks([s])))
        for s in labelled
    ]
