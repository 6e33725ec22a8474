"""Making whole annotations of a question's two taggings, which then differ in any layer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pal.learning.layers.describer import Describer
from pal.learning.layers.examples import Example
from pal.learning.layers.rivals import closest_rivals
from pal.learning.passages import Passages
from pal.learning.selection.alternatives import HIGHEST_LEVEL, Question, Questions
from pal.learning.suspects import Prediction
from pal.text.corpus import Array


def with_layers(
    questions: Questions, describer: Describer, passages_at: Callable[[Array], Passages]
) -> Questions:
    """Return the questions with layers, in order. `passages_at` takes positions in the pool."""
    in_order = sorted(questions.ranked, key=lambda question: question.position)
    passages, done = passages_at(np.array([q.position for q in in_order], int)), list[Question]()
    for part in describer.parts(passages) if in_order else ():
        done += _described(in_order[len(done) :][: len(part)], describer, part)
    by_position = {question.position: question for question in done}
    return Questions([by_position[question.position] for question in questions.ranked])


def _described(
    questions: Sequence[Question], describer: Describer, passages: Passages
) -> list[Question]:
    best = describer.predict(passages)
    # A model of nested mentions may have preferred the chain's second tagging.
    seconds = [
        q.best if guess.sentence.spans == q.second.spans else q.second
        for q, guess in zip(questions, best, strict=True)
    ]
    tagged = [Prediction(sentence, [1.0] * len(sentence.spans)) for sentence in seconds]
    others = describer.predict(passages, lambda corpus: tagged, revise=False)
    annotations = [guess.whole for guess in best]
    examples = [Example(g.sentence, said) for g, said in zip(best, annotations, strict=True)]
    rivals, results = closest_rivals(describer, examples), []
    for number, (question, guess) in enumerate(zip(questions, best, strict=True)):
        first, rival, doubt = annotations[number], rivals.get(number), guess.layer_doubt
        second, annotation = seconds[number], others[number].whole
        if rival and rival.closeness > question.closeness:
            second, annotation = guess.sentence, rival.make(first)
            doubt -= (rival.closeness - question.closeness) / (1 + rival.closeness)
        either = (1 - 10**-question.level) * np.exp(-max(doubt, 0))
        level = float(-np.log10(max(1 - either, 10**-HIGHEST_LEVEL)))
        results.append(
            replace(
                question,
                best=guess.sentence,
                second=second,
                level=level,
                annotations=(first, annotation),
            )
        )
    return results
