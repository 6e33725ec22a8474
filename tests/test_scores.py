from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report

from pal.text.scores import Score, score, score_by_type
from pal.text.sentences import Sentence
from tests.helpers import STYLE, sentence

tags = st.sampled_from(["O", "O", "B-a", "I-a", "B-b-c", "I-b-c"])


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.lists(st.tuples(tags, tags), min_size=1, max_size=8), min_size=1, max_size=6))
def test_scores_agree_with_seqeval(rows):
    columns = [[[pair[side] for pair in row] for row in rows] + [["B-a"]] for side in (0, 1)]
    gold, predicted = ([Sentence(tuple(t), STYLE.spans(t)) for t in side] for side in columns)
    expected = classification_report(*columns, output_dict=True, zero_division=0)
    found = {**score_by_type(gold, predicted), "micro avg": score(gold, predicted)}
    assert set(found) == set(expected) - {"macro avg", "weighted avg"}
    for name, figures in found.items():
        theirs = [expected[name][key] for key in ("precision", "recall", "f1-score", "support")]
        assert [figures.precision, figures.recall, figures.f1, figures.gold] == pytest.approx(
            theirs
        )


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("[old a] b", "[old a] [new b]", {"old": Score(1, 1, 1)}),
        ("[old a] [new b]", "[old a] b", {"old": Score(1, 1, 1)}),
        ("[new a] b", "[new a] b", {}),
        ("[new a] b", "[old a] b", {"old": Score(0, 1, 0)}),
        ("[old a b]", "[new a b]", {}),
        ("[old a b]", "[new a] b", {"old": Score(0, 0, 1)}),
    ],
)
def test_a_sentence_says_nothing_about_a_type_that_is_unknown_in_it(gold, predicted, expected):
    truth = replace(sentence(gold), unknown=frozenset(["new"]))
    assert score_by_type([truth], [sentence(predicted)]) == expected
