"""Finding a project's sentences in text that another tool has cut differently."""

from itertools import accumulate, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pal.formats.standoff.tiling import Tagging, tile
from pal.text.characters import measure
from pal.text.corpus import Corpus
from tests.helpers import tokens


def hashes(sentences):
    return measure(Corpus.of(sentences))[0]


def cut(text, places):
    return [text[a:b] for a, b in pairwise(sorted({0, *places, len(text)}))]


@given(st.lists(st.lists(tokens, min_size=1, max_size=4), min_size=1, max_size=5), st.data())
def test_every_sentence_is_found_however_the_text_is_cut(sentences, data):
    ours = [[f"<{number}", *tokens, ">"] for number, tokens in enumerate(sentences)]
    texts = ["".join(tokens).replace(" ", "") for tokens in ours]
    text = "".join(texts)
    theirs = cut(text, data.draw(st.sets(st.integers(0, len(text)), max_size=6)))
    pieces = tile(Tagging.of([[token] for token in theirs], [], []), np.sort(hashes(ours)))
    edges = pairwise([0, *accumulate(map(len, texts))])
    assert pieces == [
        (*pair, digest) for pair, digest in zip(edges, hashes(ours).tolist(), strict=True)
    ]


def test_the_order_of_characters_counts_and_their_spacing_does_not():
    assert len(set(hashes([("ab", "c"), ("a", "b c"), ("abc",)]).tolist())) == 1
    assert len(set(hashes([("ab", "c"), ("ba", "c"), ("ab",), ("ab", "c", "c")]).tolist())) == 4


def test_a_changed_sentence_costs_only_itself():
    known = np.sort(hashes([("One", "."), ("Two", "."), ("Three", ".")]))
    pieces = tile(Tagging.of([("One", "."), ("Too", "."), ("Three", ".")], [], []), known)
    assert [piece[:2] for piece in pieces] == [(0, 4), (8, 14)]


def test_chunks_are_cut_to_a_stretch_unless_it_was_not_tagged():
    spans = [(1, 6, "a"), (2, 3, "nested"), (7, 8, "b"), (9, 9, "empty")]
    tagging = Tagging.of([["0123456789ab"]], spans, [(10, 12)])
    assert tagging.within(0, 4) == ((1, 4, "a"),)
    assert tagging.within(4, 10) == ((0, 2, "a"), (3, 4, "b"))
    assert (tagging.within(8, 10), tagging.within(8, 11)) == ((), None)
