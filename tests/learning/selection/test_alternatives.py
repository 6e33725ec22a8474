import numpy as np
import pytest
from scipy.special import log_expit

from pal.learning.features.design import Design
from pal.learning.models.training import KINDS, Trainer
from pal.learning.options import Options
from pal.learning.selection.alternatives import Question, Questions, adapt, prepare_questions
from pal.text.corpus import Corpus
from tests.helpers import TYPES, clinic, sentence


def path_score(model, tagged):
    """From the feature matrix, with no lattice."""
    scores = Design(model.features, Corpus.of([tagged.tokens])).matrix() @ model.weights
    scores = log_expit(scores) if model.per_token else scores
    path = model.states.encode([tagged])
    return scores[range(len(path)), path].sum() + model.transitions[path[:-1], path[1:]].sum()


@pytest.mark.parametrize("kind", KINDS)
def test_the_two_taggings_always_differ_and_the_first_is_the_best(kind):
    data = clinic(120)
    model = Trainer(TYPES, Options(model_type=kind)).train(data[:15])
    pool = Corpus.of([*(s.tokens for s in data[15:]), ("one",), ("one",)])
    questions = prepare_questions(model, pool, np.arange(3, len(pool))).ranked
    gold = {s.tokens: s for s in data}
    assert len({q.best.tokens for q in questions}) == len(questions) > 30
    for question in questions:
        assert question.best.tokens == pool[question.position]
        assert path_score(model, question.best) >= path_score(model, question.second) - 1e-4
        truth = gold.get(question.best.tokens, question.best)
        if truth != question.best:  # so it is one more rival, which the second must match
            assert path_score(model, question.second) >= path_score(model, truth) - 1e-4
    assert all(q.disputed and q.best.tokens == q.second.tokens for q in questions)


def question(position, level, word):
    return Question(position, sentence(f"[x a] [x {word}]"), sentence(f"[x a] {word}"), level)


def test_the_most_informative_question_that_is_easy_enough_comes_first():
    stock = [
        question(0, 0.1, "b"),
        question(1, 1.0, "c"),
        question(2, 2.0, "c"),
        question(3, 1.5, "d"),
    ]
    questions, asked = Questions(stock), []
    for level in (0.5, 0.5, 9, 0):
        asked.append(questions.pick(level, lambda q: q.position not in asked).position)
    assert asked == [1, 3, 2, 0]
    assert questions.pick(0, lambda q: False) is None
    assert (stock[0].agreed, stock[0].disputed) == (sentence("[x a] b"), [1])


@pytest.mark.parametrize("target", [0.1, 0.2, 0.4])
def test_the_share_of_neither_settles_at_the_target(target):
    rng, level, answers = np.random.default_rng(0), 0.0, []
    for _ in range(1000):
        answers.append(rng.random() < 0.8 * 10 ** (-level / 2))
        level = adapt(level, answers[-1], target)
    assert np.mean(answers[200:]) == pytest.approx(target, abs=0.02)
