import random
import subprocess
import sys
import textwrap

import pytest
import regex
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pal import limits
from pal.text.segmentation import (
    cut,
    has_rules,
    place,
    positions,
    runs,
    segment,
    split_at_spaces,
)
from pal.text.segmentation.languages import language_of
from tests.helpers import ROOT

BLANK = regex.compile(r"[\s\x1c-\x1f\ufeff\u200b]")


def shown(text, language="en"):
    return [" ".join(sentence.tokens) for sentence in segment(text, language)]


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
    assert shown(text, language) == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("width", [40, 55, 72, 100])
def test_wrapping_a_paragraph_changes_nothing(width, line_end):
    paragraph = (
        "The patient was moved from the Royal Free Hospital to Saint Mary's in North London with "
        "a dry cough. She had taken 400 mg of ibuprofen for Lyme disease since early March. "
        "It helped."
    )
    wrapped = line_end.join(["Summary", *textwrap.wrap(paragraph, width)])
    assert shown(wrapped) == ["Summary", *shown(paragraph)]


def test_endless_text_is_cut_within_the_limits():
    sentences = segment("word " * 6000 + "x" * 5000, "en")
    assert max(len(s.tokens) for s in sentences) <= limits.TOKENS_IN_SENTENCE
    assert max(len(t) for s in sentences for t in s.tokens) <= limits.CHARACTERS_IN_TOKEN


# The language, the text, and its tokens with a ¶ between sentences.
RULES = {
    "field name": ("en", "Ward:Larch Bed:F", "Ward : Larch Bed : F"),
    "time of day": ("en", "at 07:45", "at 07 : 45"),
    "Swedish colon": ("sv", "EU:s tv:n SMS:ade Kön:man", "EU:s tv:n SMS:ade Kön : man"),
    "Finnish colon": ("fi", "YK:ssa Nimi:Aino", "YK:ssa Nimi : Aino"),
    "French elision": ("fr", "jusqu'à l’Isère", "jusqu' à l’ Isère"),
    "Italian elision": ("it", "sull'Arno", "sull' Arno"),
    "Catalan elision": ("ca", "l'escola col·labora", "l' escola col·labora"),
    "English apostrophes": ("en", "O'Hara's dog won't", "O'Hara 's dog won't"),
    "Turkish ending": ("tr", "Bursa'dan geldi", "Bursa 'dan geldi"),
    "Korean particle": ("ko", "민준이 대전에서는 나이", "민준 이 대전 에서는 나이"),
    "glued dose": ("en", "warfarin2.5mg/week", "warfarin 2.5mg / week"),
    "names with digits": ("en", "p53 HbA1c Foxp3 B12", "p53 HbA1c Foxp3 B12"),
    "katakana": ("ja", "コーヒーを飲む", "コーヒー を 飲 む"),
    "soft hyphen": ("de", "Wasser\xadhahn", "Wasser\xadhahn"),
    "Hebrew acronym": ("he", 'ד"ר', 'ד"ר'),
    "document mark": ("en", "-DOCSTART-", "- DOCSTART -"),
    "glued title": ("en", "Ask Prof.Wu or K.Lindo", "Ask Prof. Wu or K. Lindo"),
    "glued title and initial": ("es", "la Dra.P. Soto", "la Dra. P. Soto"),
    "glued sentences": ("en", "It rained.We left in May?No", "It rained . ¶ We left in May ? ¶ No"),
    "glued after a number": ("en", "Built in 1931.Sold", "Built in 1931 . ¶ Sold"),
    "degrees": ("en", "a Ph.D. or B.Sc. in art", "a Ph.D. or B.Sc. in art"),
    "address": ("en", "To ann.Berg@example.com. Soon", "To ann.Berg @ example.com . ¶ Soon"),
    "initial": ("en", "It was K. pneumoniae.", "It was K. pneumoniae ."),
    "letter that ends": ("en", "Low in vitamin D. She rests", "Low in vitamin D . ¶ She rests"),
    "French initial": (
        "fr",
        "Voici M. Roux au plan B. Il rit",
        "Voici M. Roux au plan B . ¶ Il rit",
    ),
    "letter before a number": ("es", "piso 3 C. 41002 Sevilla", "piso 3 C . 41002 Sevilla"),
    "unit": ("es", "Sodio 140 mEq/L. Urea normal", "Sodio 140 mEq/L . ¶ Urea normal"),
    "temperature": ("es", "Tenía 38 °C. Pulso lento", "Tenía 38 ° C . ¶ Pulso lento"),
    "unknown abbreviation": ("en", "It was Pseud. putida", "It was Pseud . putida"),
    "gene that opens": ("en", "in the rat. mTOR rose", "in the rat . ¶ mTOR rose"),
    "script without case": ("ko", "비가 온다. 3시다.", "비가 온다 . ¶ 3시다 ."),
    "company": (
        "en",
        "Orbo Inc. Asia sued Tal Inc. It won",
        "Orbo Inc. Asia sued Tal Inc . ¶ It won",
    ),
    "foreign name": ("pl", "w St. Albans", "w St. Albans"),
    "street": ("es", "en c/. Luna y Ctra. Vieja", "en c / . Luna y Ctra. Vieja"),
    "Hindi title": ("hi", "डॉ. मेहरा आईं। हम गए।", "डॉ. मेहरा आईं । ¶ हम गए ।"),
    "Swedish, leading": ("sv", "Hon såg bl.a. Visby enl. Bo", "Hon såg bl.a. Visby enl. Bo"),
    "Swedish, trailing": ("sv", "Te osv. Bröd m.m. Ost", "Te osv . ¶ Bröd m.m . ¶ Ost"),
    "Swedish is not English": ("sv", "Vi såg det. Lena log", "Vi såg det . ¶ Lena log"),
    "Swedish initial": ("sv", "A. Ek har typ B. Hon mår bra", "A. Ek har typ B . ¶ Hon mår bra"),
    "German ordinal": ("de", "am 9. Juni", "am 9 . Juni"),
    "numbered items": ("en", "1. Stir well. 2. Serve", "1 . Stir well . ¶ 2 . Serve"),
    "number that ends": ("en", "She is 41. He left", "She is 41 . ¶ He left"),
    "citation": ("en", "It fades.[3][5–7] Few agree", "It fades . [ 3 ] [ 5 – 7 ] ¶ Few agree"),
    "flat citation": ("en", "It fades.4,9 Few agree", "It fades . 4,9 ¶ Few agree"),
    "raised citation": ("en", "It fades.⁴ Few agree", "It fades . ⁴ ¶ Few agree"),
    "no citation": ("en", "of approx.40 Gy", "of approx . 40 Gy"),
    "aside": ("en", "A gel (Nurvo. Oslo) set. Good", "A gel ( Nurvo . Oslo ) set . ¶ Good"),
    "stray bracket": ("en", "Oh (well. We ate (fish).", "Oh ( well . ¶ We ate ( fish ) ."),
    "stray quote": ("en", 'A 3" nail. A 5" bolt.', 'A 3 " nail . ¶ A 5 " bolt .'),
    "quotation that ends": ("en", "“Call Imre.” We did", "“ Call Imre . ” ¶ We did"),
    "quotation that goes on": ("en", '"Why?" she asked', '" Why ? " she asked'),
    "spaced quotation": ("fr", "« Viens. » Elle part", "« Viens . » ¶ Elle part"),
    "Japanese quotation": ("ja", "「雨。」と言う。次", "「 雨 。 」 と 言 う 。 ¶ 次"),
    "Greek question": ("el", "Πού είσαι; Εδώ", "Πού είσαι ; ¶ Εδώ"),
    "spaced dots": ("en", "Perhaps . . . Later", "Perhaps . . . ¶ Later"),
    "symbol that is left": ("en", "We won! 🎉", "We won ! 🎉"),
    "bare page break": ("en", "Paid to Oda\fVarga", "Paid to Oda Varga"),
    "page break after a heading": ("en", "Costs\n\fRent rose.", "Costs ¶ Rent rose ."),
    "page break in a paragraph": (
        "en",
        "The barge was sold that winter to Oda\n\n\fVarga, who kept bees on it.",
        "The barge was sold that winter to Oda Varga , who kept bees on it .",
    ),
    "list of full lines": (
        "en",
        "two jars of plums in heavy syrup\nflour for the bakery, 2.5 kg\nthe large tin of lamp oil",
        "two jars of plums in heavy syrup ¶ flour for the bakery , 2.5 kg ¶ "
        "the large tin of lamp oil",
    ),
    "title on two lines": (
        "en",
        "How the herring fleet came home\nin the year of the ice",
        "How the herring fleet came home in the year of the ice",
    ),
}


@pytest.mark.parametrize(("language", "text", "expected"), RULES.values(), ids=RULES)
def test_each_rule(language, text, expected):
    assert " ¶ ".join(shown(text, language)) == expected


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("de-DE", "Er kam am 9. Juni bzw. Juli"),
        ("pt_BR", "Veio a Sra. Lima"),
        ("sv-SE", "Köp t.ex. Alvedon"),
        ("EN-gb", "Ann's cat"),
    ],
)
def test_a_region_changes_nothing(code, text):
    assert has_rules(code)
    assert cut(text, code) == cut(text, code[:2].lower()) != cut(text, "zu")


def test_which_languages_have_rules():
    assert all(map(has_rules, ["en", "sv", "uk", "zh-Hant", "ko"]))
    assert not any(map(has_rules, ["nb", "tr", "enm", "xx-DE", ""]))


@pytest.mark.parametrize("text", ["", " \n\t", "\ufeff", "\u200b\f\x1c\x1f\r\n"])
def test_a_blank_text_has_no_sentences(text):
    assert (cut(text, "en"), positions(text), place(text, "")) == ("", [], [])
    assert (segment(text, "en"), split_at_spaces(text)) == ([], "")


def test_the_blanks_are_those_that_stored_projects_rely_on():
    text = "".join(map(chr, range(0x3100))) + "\ufeff"
    assert positions(text) == [n for n, character in enumerate(text) if not BLANK.match(character)]
    assert "".join(cut(text, "en").split()) == BLANK.sub("", text)


@pytest.mark.parametrize(("size", "expected"), [(400, [400]), (401, [400, 1]), (800, [400, 400])])
def test_a_sentence_is_cut_every_400_tokens(size, expected):
    assert [len(line.tokens) for line in segment("a " * size, "en")] == expected


PIECES = [
    *"  \n\n\t\r\f\v\x1c\x1d\x1e\x1f\x85\xa0\u2028\ufeff\u200b\u200d\u0301\ud800",
    *"..?!…。,:;/'’\"()[]»@-°¹",
    *[". ", "Dr", "t.ex", "A", "l", "s", "12", "mg", "The", "longer", "雨", "대전", "은", "🇸🇪"],
    *["-DOCSTART-", "a line that is long enough to wrap\n"],
]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=60).map("".join)
languages = st.sampled_from(["en", "sv", "es", "fr", "de", "ko", "tr", "el", "ru", "fi", "xx"])


@seed(1)
@settings(max_examples=500, deadline=None)
@given(texts, languages)
def test_tokens_are_the_characters_that_are_not_blank(text, language):
    result = cut(text, language)
    tokens = regex.split("[\t\n]", result) if result else []
    assert "".join(tokens) == BLANK.sub("", text)
    assert all(token and token != "-DOCSTART-" for token in tokens)
    placed = place(text, result)
    assert "\n".join("\t".join(line.tokens) for line in placed) == result
    assert [n for line in placed for a, b in line.extents for n in range(a, b)] == positions(text)


@seed(2)
@settings(max_examples=300, deadline=None)
@given(texts, languages)
def test_line_ends_and_a_byte_order_mark_change_nothing(text, language):
    text = text.replace("\r", "")
    assert cut("\ufeff" + text.replace("\n", "\r\n"), language) == cut(text, language)


@pytest.mark.parametrize("language", ["en", "sv", "fr", "ko", "tr"])
def test_the_short_cut_for_plain_words_follows_the_rules(language):
    memo, chance = runs.Runs(language_of(language)), random.Random(4)
    letters = [letter for letter in map(chr, range(0x600)) if letter.isalpha()]
    for letter in letters:
        word = "".join(chance.choices("aDrst", k=chance.randrange(7))) + letter
        for run in (word, word + ",", word + "."):
            assert memo.cut_line(run) == memo._cut(run)


@given(st.text("ab.,(É \t\xa0\x1c", max_size=90).filter(str.split))
def test_a_line_is_cut_as_its_runs_are_however_they_are_spaced(line):
    memo = runs.Runs(language_of("en"))
    assert memo.cut_line(line) == "\t".join(map(memo._cut, line.split()))


def test_the_memo_is_bounded_and_long_lines_are_cut_alike(monkeypatch):
    line = " ".join(f"word{n}.  Dr. Ek" for n in range(50)) + " " * 40 + "end"
    expected = runs.Runs(language_of("en")).cut_line(line)
    monkeypatch.setattr(runs, "_RUNS_REMEMBERED", 10)
    for module in ("sentences", "segmentation.runs"):
        monkeypatch.setattr(f"pal.text.{module}.CHARACTERS_IN_PART", 7)
    memo = runs.Runs(language_of("en"))
    assert memo.cut_line(line) == expected
    assert len(memo) <= 10


@pytest.mark.parametrize(
    "unit",
    ["x", "x ", ".", ". ", "A. ", "a.", "(", ". )", "1,", "[1]", "。", "a\n", "\f", "🇸", "\u0301"],
)
def test_text_with_nothing_to_cut_it_by_stays_within_the_limits(unit):
    placed = segment(unit * 12_000, "en")
    tokens = [token for line in placed for token in line.tokens]
    assert "".join(tokens) == "".join(unit.split()) * 12_000
    assert max(map(len, tokens), default=0) <= limits.CHARACTERS_IN_TOKEN
    assert all(len(line.tokens) <= limits.TOKENS_IN_SENTENCE for line in placed)


def test_importing_loads_no_large_library():
    code = "import sys, pal.text.segmentation; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
