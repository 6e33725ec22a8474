import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report

from pal.text.scores import score, score_by_type
from pal.text.sentences import Sentence
from tests.helpers import STYLE

tags = st.sampled_from(["O", "O", "B-a", "I-a", "B-b-c", "I-b-c"])


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.lists(st.tuples(tags, tags), min_size=1, max_size=8), min_size=1, max_size=6))
def test_scores_agree_with_seqeval(rows):
    columns = [[[pair[side] for pair in row] for row in rows] + [["B-a"]] for side in (0, 1)]
    gold, predicted = ([Sentence(tuple(t), STYLE.spans(t)) for t in side] for side in columns)
    expected = classification_report(*columns, output_dict=True, zero_division=0)
    found = {**score_by_type(gold, predicted), "micro avg": score(gold, predicted)}
    assert set(found) == set(expected) - {"macro avg", "weighted avg"}
    for name, own in found.items():
        theirs = [expected[name][key] for key in ("precision", "recall", "f1-score", "support")]
        assert [own.precision, own.recall, own.f1, own.gold] == pytest.approx(theirs)
