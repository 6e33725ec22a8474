import random

import numpy as np
import pytest

from pal.learning.features.first_pass import FirstPass
from pal.learning.features.lexicons import Lexicons
from pal.learning.models.training import Trainer
from pal.learning.options import Options
from pal.learning.selection import cost_aware
from pal.learning.selection.batch import Budget, train_and_select
from pal.learning.selection.seeding import select_seed_set
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Span
from tests.helpers import TYPES, clinic, sentence
from tests.learning.models.test_advice import source

RNG = random.Random(0)
LABELLED = clinic(40)


def word():
    return "".join(RNG.choices("bcdfgklmnprstvaeiou", k=7))


def prose(count):
    frames = [
        "The patient took {} for {} at {} .",
        "No sign of {} was seen {} the {} .",
        "We stopped {} {} and {} .",
    ]
    return [tuple(RNG.choice(frames).format(word(), word(), word()).split()) for _ in range(count)]


JUNK = {
    "table": lambda: (word(), "|", "12", "|", f"{word()}zole", "|", "3.4", "|", "(", "7", ")"),
    "numbers": lambda: tuple(str(RNG.randrange(999) / 10) for _ in range(9)),
    "one word": lambda: (word() + "cillin",),
    "list of names": lambda: tuple(word() + "itis" for _ in range(6)),
}


def select(pool, labelled=LABELLED, types=TYPES):
    trainer = Trainer(types, Options(selection_strategy="cost_aware"))
    return train_and_select(
        trainer, labelled, Corpus.of(pool), Budget(20), np.random.default_rng(0)
    )


@pytest.mark.parametrize("kind", JUNK)
def test_junk_stays_out_of_the_batch(kind):
    pool = [JUNK[kind]() for _ in range(30)] + prose(270)
    assert min(select(pool).positions) >= 30


def test_of_near_duplicates_one_is_taken(monkeypatch):
    """They are the most doubtful sentences of the pool, each for a word of its own."""
    frame = "She was sent home with {} from ward {} in the long spring trial of the morning ."
    pool = [tuple(frame.format(f"bri{word()}zole", n).split()) for n in range(30)]
    pool += [s.tokens for s in clinic(310)[40:] if s.spans]
    assert sum(position < 30 for position in select(pool).positions) == 1
    monkeypatch.setattr(cost_aware, "_NEAR_DUPLICATE", 2)  # no two sentences are so alike
    assert sum(position < 30 for position in select(pool).positions) > 1


def test_a_rare_type_gets_more_than_its_share():
    def dosed(text):
        return sentence(f"{word()} had a {word()} dose of {text} {word()} .")

    labelled = [*LABELLED, dosed("[dose xmg]"), dosed("[dose ymg]"), dosed("water")]
    pool = [dosed(word() + "mg").tokens for _ in range(6)] + prose(294)
    batch = select(pool, labelled, (*TYPES, "dose"))
    assert sum(position < 6 for position in batch.positions) >= 2


def seed_set(pool, size, first_pass=None):
    rng = np.random.default_rng(0)
    return select_seed_set(Corpus.of(pool), np.arange(len(pool)), Budget(size), rng, first_pass)


def test_a_seed_set_covers_a_small_topic_too():
    other = [tuple(f"Snow fell over {word()} hills all night".split()) for _ in range(8)]
    chosen = seed_set(other + prose(200), 6)
    assert len(set(chosen)) == 6
    assert min(chosen) < 8


def test_a_seed_set_favours_suggested_chunks_whatever_their_type():
    pool = prose(200)
    marked = [Sentence(tokens, (Span(2, 5, "THING"),)) for tokens in pool[:30]]
    first_pass = FirstPass([source(marked, {})], [])
    assert sum(position < 30 for position in seed_set(pool, 8, first_pass)) >= 6


def test_a_seed_set_favours_lexicon_terms():
    pool = prose(200)
    lexicons = Lexicons.of({"drug": [max(tokens[2:5], key=len) for tokens in pool[:30]]})
    assert sum(position < 30 for position in seed_set(pool, 8, FirstPass([], [lexicons]))) >= 6


@pytest.mark.parametrize("pool", [[("a",)], [("1", ".")] * 3, [("a", "b"), ("c",)]])
def test_a_seed_set_can_come_from_any_pool(pool):
    assert {pool[n] for n in seed_set(pool, 5)} == set(pool)
