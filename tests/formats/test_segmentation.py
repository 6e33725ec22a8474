import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal import limits
from pal.text.segmentation import segment


def cut(text, language="en", keep=()):
    return [" ".join(sentence.tokens) for sentence in segment(text, language, keep)]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "en",
            "Dr. Ek gave 2.5 mg/kg i.v. at 8 a.m. today (see Fig. 2). Pt c/o Crohn's rash.",
            [
                "Dr. Ek gave 2.5 mg/kg i.v. at 8 a.m. today ( see Fig. 2 ) .",
                "Pt c/o Crohn 's rash .",
            ],
        ),
        (
            "en",
            "Took 5 mg approx. twice. Then slept.",
            ["Took 5 mg approx. twice .", "Then slept ."],
        ),
        ("en", "wound healing. no fever.", ["wound healing .", "no fever ."]),
        ("en", "An aspirin-induced HIV/HCV flare", ["An aspirin - induced HIV / HCV flare"]),
        (
            "sv",
            "Pat. fick t.ex. 2,5 mg kl. 14.30 av USA:s s.k. expert, dvs. honom. Hon sov.",
            ["Pat. fick t.ex. 2,5 mg kl. 14.30 av USA:s s.k. expert , dvs. honom .", "Hon sov ."],
        ),
        ("zh", "他服用2.5mg。没有发烧！", ["他 服 用 2.5mg 。", "没 有 发 烧 ！"]),
        ("hi", "रोगी ने दवा ली। वह ठीक है।", ["रोगी ने दवा ली ।", "वह ठीक है ।"]),
        ("en", "Fine 👍🏽😀 cafe\u0301", ["Fine 👍🏽 😀 cafe\u0301"]),
        (
            "en",
            "\ufeffHistory\r\nno fever\r\nno cough\r\n\r\n- rest",
            ["History", "no fever", "no cough", "- rest"],
        ),
    ],
)
def test_sentences_and_tokens(language, text, expected):
    assert cut(text, language) == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("width", [40, 55, 72, 100])
def test_wrapping_a_paragraph_changes_nothing(width, line_end):
    paragraph = (
        "The patient was moved from the Royal Free Hospital to Saint Mary's in North London with "
        "a dry cough. She had taken 400 mg of ibuprofen for Lyme disease since early March. "
        "It helped."
    )
    wrapped = line_end.join(["Summary", *textwrap.wrap(paragraph, width)])
    assert cut(wrapped) == ["Summary", *cut(paragraph)]


def test_an_extent_cuts_tokens_and_holds_sentences_together():
    assert cut("Nonsteroid use. Yes. No.", keep=[(3, 19)]) == ["Non steroid use . Yes .", "No ."]


def test_endless_text_is_cut_within_the_limits():
    sentences = segment("word " * 6000 + "x" * 5000, "en")
    assert max(len(s.tokens) for s in sentences) <= limits.TOKENS_IN_SENTENCE
    assert max(len(t) for s in sentences for t in s.tokens) <= limits.CHARACTERS_IN_TOKEN


@given(st.text(st.one_of(st.sampled_from(". \n\r\tAa"), st.characters(exclude_categories=["Cs"]))))
def test_tokens_cover_every_visible_character_in_order(text):
    placed = segment(text, "en")
    pairs = [pair for s in placed for pair in zip(s.tokens, s.extents, strict=True)]
    assert all(token == text[a:b] and token.split() == [token] for token, (a, b) in pairs)
    visible = "".join(text.replace("\ufeff", "").replace("\u200b", "").split())
    assert "".join(token for token, _ in pairs) == visible
