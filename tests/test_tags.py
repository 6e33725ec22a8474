import pytest
from hypothesis import given

from pal.text.sentences import Sentence, Span
from pal.text.tags import TagStyle
from tests.helpers import STYLE, sentences


@pytest.mark.parametrize(
    "tags",
    [
        "B-a I-a B-a O B-b",
        "I-a I-a B-a O I-b",
        "B-a E-a S-a O S-b",
        "B-a L-a U-a O U-b",
        "I-a E-a I-a O I-b",
        "b-a i-a b-a o b-b",
    ],
)
def test_every_scheme_gives_the_same_chunks(tags):
    assert STYLE.spans(tags.split()) == (Span(0, 2, "a"), Span(2, 3, "a"), Span(4, 5, "b"))


def test_a_run_of_labels_without_prefix_is_one_chunk():
    assert STYLE.spans(["PER", "PER", "LOC", "0"]) == (Span(0, 2, "PER"), Span(2, 3, "LOC"))


@given(sentences())
def test_tags_round_trip_in_any_style(sentence):
    for style in (STYLE, TagStyle("B_", "I_", "none")):
        assert style.spans(style.tags(sentence)) == sentence.spans


@pytest.mark.parametrize("spans", [[(0, 0)], [(0, 3)], [(0, 2), (1, 2)], [(1, 2), (0, 1)]])
def test_a_sentence_refuses_impossible_spans(spans):
    with pytest.raises(ValueError, match="empty, out of order"):
        Sentence(("a", "b"), tuple(Span(a, b, "x") for a, b in spans))
