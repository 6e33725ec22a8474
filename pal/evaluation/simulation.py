"""Replaying annotation on a labelled corpus, through the same steps as real rounds and the page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pal.evaluation.effort import choosing, editing, tally
from pal.learning.layers.describer import Describer, LayerTrainer
from pal.learning.layers.examples import Example, Marked
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.learning.options import TWO_ALTERNATIVES
from pal.learning.own_code import OwnCode
from pal.learning.selection.alternatives import adapt, prepare_questions
from pal.learning.selection.batch import Budget, Selection, train_and_select
from pal.learning.selection.layer_doubts import Layers
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, count_tokens

ANSWERS_BETWEEN_TRAININGS = 20  # the page retrains after fewer, when it can keep up


@dataclass(frozen=True)
class Schedule:
    """A simulation's sizes in tokens: a random seed set, then rounds until the budget is spent."""

    seed: int = 2_000
    batch: int = 2_000
    budget: int = 10_000
    growth: float = 0.0  # a round is at least this share of what is labelled, to save time

    @property
    def goals(self) -> list[int]:
        goals = [self.seed]
        while goals[-1] < self.budget:
            goals.append(goals[-1] + max(self.batch, int(self.growth * goals[-1])))
        return [*goals[:-1], self.budget]


class GoldLayers(NamedTuple):
    """The layers to learn, and their labels."""

    trainer: LayerTrainer
    examples: Sequence[Example]  # one for each gold sentence


@dataclass(frozen=True, eq=False)
class Stage:
    labelled: list[Sentence]
    describer: Describer
    effort: dict[str, int]  # so far: key presses and span edits in each mode, and "neither"s

    @property
    def model(self) -> Model:
        return self.describer.model


def replay(
    trainer: Trainer,
    strategy: str | OwnCode,
    gold: Sequence[Sentence],
    schedule: Schedule,
    seed: int,
    layers: GoldLayers | None = None,
) -> Iterator[Stage]:
    """Yield the model after the seed set and after each round. It sees only selected labels."""
    choose = strategy == TWO_ALTERNATIVES
    trainer = trainer.with_options(selection_strategy="cost_aware" if choose else strategy)
    annotator = _Annotator(
        trainer, gold, seed, ["choose"] if choose else ["correct", "plain"], layers
    )
    first, *goals = schedule.goals
    annotator.start(first)
    for goal in goals:
        before, effort = annotator.labelled, dict(annotator.effort)
        describer = annotator.choose_until(goal) if choose else annotator.correct_until(goal)
        if describer:
            yield Stage(before, describer, effort)
    last = annotator.with_layers(trainer.train(annotator.labelled))
    yield Stage(annotator.labelled, last, dict(annotator.effort))


class _Annotator:
    """Knows the gold labels, and stops before the sentence that would exceed a goal."""

    def __init__(
        self,
        trainer: Trainer,
        gold: Sequence[Sentence],
        seed: int,
        modes: list[str],
        layers: GoldLayers | None,
    ) -> None:
        self.trainer, self.gold, self.modes = trainer, gold, modes
        self.layers = layers or GoldLayers(LayerTrainer(), ())
        self.passages = Marked.of(self.layers.examples, ()).passages
        self.rng = np.random.default_rng(seed)
        self.corpus = Corpus.of(sentence.tokens for sentence in gold)
        self.done: dict[int, Sentence] = {}
        self.effort: Counter[str] = Counter(
            {"answers": 0, "neither": 0} if "choose" in modes else {}
        )
        self.level = 0.0

    @property
    def labelled(self) -> list[Sentence]:
        return list(self.done.values())

    @property
    def _examples(self) -> list[Example]:
        return [self.layers.examples[n] for n in self.done] if self.layers.examples else []

    def with_layers(self, model: Model) -> Describer:
        return self.layers.trainer.train(self.trainer, model, self._examples)

    def _take(self, position: int, goal: int) -> bool:
        if self.done and count_tokens(self.done.values()) + len(self.gold[position]) > goal:
            return False
        self.done[position] = self.gold[position]
        return True

    def _select(self, budget: Budget, by_layers: bool) -> tuple[Selection, list[int]]:
        left = np.setdiff1d(np.arange(len(self.gold)), list(self.done))
        pool, layers = self.corpus.take(left), None
        if by_layers and self.layers.trainer.schema:
            layers = Layers(
                self.layers.trainer, self._examples, lambda n: self.passages.take(left[n])
            )
        batch = train_and_select(self.trainer, self.labelled, pool, budget, self.rng, layers=layers)
        return batch, left.tolist()

    def start(self, goal: int) -> None:
        for position in self.rng.permutation(len(self.gold)).tolist():
            if not self._take(position, goal):
                break
            for mode in self.modes:
                tally(
                    self.effort,
                    mode,
                    editing(self.gold[position].with_spans(()), self.gold[position]),
                )

    def correct_until(self, goal: int) -> Describer | None:
        """Correct one round, and return the model that selected it."""
        if len(self.done) == len(self.gold):
            return None
        batch, left = self._select(Budget(tokens=goal - count_tokens(self.labelled)), True)
        for position, shown in zip(batch.positions, batch.sentences, strict=True):
            if not self._take(left[position], goal):
                break
            tally(self.effort, "correct", editing(shown, self.gold[left[position]]))
            tally(self.effort, "plain", editing(shown.with_spans(()), self.gold[left[position]]))
        return batch.describer

    def choose_until(self, goal: int) -> Describer | None:
        """Answer questions while the model retrains, and return the first of those models.

        As on the page, the layers have no say in what is asked.
        """
        first, going = None, True
        while going and len(self.done) < len(self.gold):
            batch, left = self._select(Budget(sentences=0), False)
            first = first or self.with_layers(batch.model)
            questions = prepare_questions(batch.model, self.corpus, np.array(left)[batch.searched])
            for answered in range(ANSWERS_BETWEEN_TRAININGS):
                question = questions.pick(self.level, lambda q: q.position not in self.done)
                if not question or not self._take(question.position, goal):
                    going = not question and answered > 0
                    break
                wanted = self.gold[question.position]
                neither = wanted not in (question.best, question.second)
                self.level = adapt(self.level, neither, self.trainer.options.target_neither_share)
                self.effort.update(answers=1, neither=int(neither))
                tally(self.effort, "choose", choosing(question, wanted))
        return first
