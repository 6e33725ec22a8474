"""Superscripts, columns, tables and right-to-left text in a PDF."""

import re
import textwrap
from itertools import zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.readers.office_files import PICTURE, pdf_file, placed
from tests.formats.readers.reading import read

WIDTH = 6  # of a letter at the usual size
FIRST = "She came in with a pain in her chest that had lasted two days, and rest had not eased it."
SECOND = "An angiogram showed a narrow artery, which was widened, and she went home on aspirin."


def text_of(tmp_path, *drawing, **options):
    return read(tmp_path, "a.pdf", pdf_file("".join(drawing)), **options).only.text


def scripted(text, rise=4):
    """In the text, ^ begins a superscript and _ a subscript, and } ends either."""
    x, drawing = 40, ""
    for part in re.split(r"(?=[_^}])", text):
        shift = {"^": rise, "_": -2}.get(part[:1], 0)
        part = part.lstrip("^_}")
        drawing += placed(x, 700 + shift, part, 7 if shift else 10)
        x += len(part) * WIDTH * (0.7 if shift else 1)
    return drawing


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 800 0 cm ", "0.5 0 0 0.5 0 0 cm "])
@pytest.mark.parametrize("rise", [3, 6])
@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("7 x 10^9}/L and 10^-5} in 2019^7}.", "7 x 10⁹/L and 10⁻⁵ in 2019⁷."),
        ("^99m}Tc, as before.^12,13} On the 2^nd} day", "⁹⁹ᵐTc, as before.¹²,¹³ On the 2nd day"),
        ("at 37 ^◦}C", "at 37 °C"),
        ("Gout^a} and CO_2} and log_10}5", "Gout ᵃ and CO2 and log₁₀5"),
    ],
)
def test_a_superscript_joins_no_number_and_cuts_no_line(tmp_path, turn, rise, written, text):
    assert text_of(tmp_path, turn, scripted(written, rise)) == text


@pytest.mark.parametrize("drawing", ["apart", "with spaces"])
def test_columns_that_are_drawn_row_by_row_are_read_down(tmp_path, drawing):
    page = placed(40, 760, "Course")
    rows = zip_longest(textwrap.wrap(FIRST, 36), textwrap.wrap(SECOND, 36), fillvalue="")
    for number, (left, right) in enumerate(rows):
        y = 700 - 12 * number
        if drawing == "with spaces":
            page += placed(40, y, left.ljust(42) + right)
        else:
            page += placed(40, y, left) + placed(300, y, right)
    assert text_of(tmp_path, page).split() == f"Course {FIRST} {SECOND}".split()


@pytest.mark.parametrize("tracking", [0, 0.3])
def test_words_that_only_a_tight_gap_parts_stay_apart(tmp_path, tracking):
    words = "(We) -190 (ga) 20 (v) -40 (e) -190 (them) -120 (warfarin) -190 (at) -190 (night.)"
    drawing = f"BT /F 10 Tf {tracking} Tc 40 700 Td [{words}] TJ ET"
    assert text_of(tmp_path, drawing) == "We gave them warfarin at night."


@pytest.mark.parametrize("drop", [0, 0.001])
@pytest.mark.parametrize("words", ["Heart rate", "was synthesized by a lab in Basel"])
def test_words_that_are_drawn_one_by_one_stay_apart(tmp_path, words, drop):
    x, drawing = 40, ""
    for number, word in enumerate(words.split()):
        drawing += placed(x, 700 - drop * number, word)
        x += WIDTH * len(word) + (2.2 if words[0] == "H" else 1.6 + 1.4 * (number == 3))
    page = drawing + "".join(placed(40 + 30 * n, 600, "and") for n in range(12))
    assert text_of(tmp_path, page).startswith(f"{words}\n")


@pytest.mark.parametrize(
    ("initial", "rest"), [("P", "eripheral"), ("A", "lthough"), ("A", " mild")]
)
@pytest.mark.parametrize("is_first", [False, True])
def test_a_dropped_capital_begins_its_paragraph(tmp_path, initial, rest, is_first):
    lines = [f"{rest} pain came on in the night, and", "she was seen on the same day by the"]
    capital, after = placed(40, 688, initial, 27), placed(40, 676, "nurse, who sent her home.")
    first, second = (placed(58, 700 - 12 * n, line.strip()) for n, line in enumerate(lines))
    page = capital + first + second if is_first else first + capital + second
    assert text_of(tmp_path, page, after) == f"{initial}{' '.join(lines)} nurse, who sent her home."


def test_a_ruled_line_parts_cells_that_nearly_touch(tmp_path):
    page = placed(40, 700, "Type 2 diabetes") + placed(136, 700, "None") + "133 695 m 133 712 l S"
    assert text_of(tmp_path, page) == "Type 2 diabetes\tNone"


@pytest.mark.parametrize("space", [") -190 (", " "])
def test_a_tight_gap_parts_words_where_word_has_drawn_other_spaces(tmp_path, space):
    gap = -120 if space.strip() else -145
    words = f"(We{space}gave{space}them) {gap} (warfarin{space}at{space}night.)"
    spaced = "".join(placed(40, 680 - 12 * n, "She took it as she was told.") for n in range(20))
    page = pdf_file(f"BT /F 10 Tf 40 700 Td [{words}] TJ ET {spaced}").decode()
    tagged = page.replace("/Catalog", "/Catalog /MarkInfo << /Marked true >>")
    assert read(tmp_path, "a.pdf", tagged).only.text.startswith("We gave them warfarin at")


def test_an_accent_that_is_drawn_over_a_letter_joins_it(tmp_path):
    drawing = r"BT /F 10 Tf 40 700 Td [(M\250) 444 (uller has Crohn\264s.)] TJ ET"
    assert text_of(tmp_path, drawing) == "Müller has Crohn´s."


def test_an_accent_that_is_drawn_after_its_word_joins_its_letter(tmp_path):
    drawing = placed(40, 700, "Muller was") + placed(46, 700, "¨") + placed(106, 700, "seen.")
    assert text_of(tmp_path, drawing) == "Müller was seen."


def test_an_accent_joins_no_letter_of_the_line_above(tmp_path):
    drawing = placed(40, 709, "Muller or") + placed(40, 700, "Muller") + placed(46, 700, "¨")
    assert text_of(tmp_path, drawing).split() == ["Muller", "or", "Müller"]


@pytest.mark.parametrize(("gap", "text"), [(25, "differ"), (278, "dif fer")])
def test_an_f_that_is_moved_off_the_next_ends_no_word(tmp_path, gap, text):
    assert text_of(tmp_path, f"BT /F 10 Tf 40 700 Td [(dif ) {278 - gap} (fer)] TJ ET") == text


def test_an_accent_that_is_drawn_after_its_line_joins_its_letter(tmp_path):
    line = "Muller was seen in the clinic on a day in the spring."
    assert text_of(tmp_path, placed(40, 700, line) + placed(46, 700, "¨")) == f"Mü{line[2:]}"


@pytest.mark.parametrize(
    ("drawing", "text"),
    [
        (
            placed(40, 700, ["d", "e", "fi"]) + placed(55, 700, " ") + placed(58, 700, "ne"),
            "define",
        ),
        (placed(40, 700, ["d", "e", "fi", *" ne"]), "defi ne"),
        (placed(40, 700, [*"Let ", "\U0001d465" * 2, *" be"]), "Let \U0001d465 be"),
        (placed(40, 700, "It is di\0cult"), "It is di\ufffdcult"),
        ("40 Tc " + placed(40, 700, "05"), "0\t5"),
    ],
    ids=["InDesign's ligature", "a space", "Word's equation", "no character", "spaced figures"],
)
def test_a_glyph_is_read_as_what_it_shows(tmp_path, drawing, text):
    assert text_of(tmp_path, drawing) == text


def test_a_bullet_of_a_font_of_symbols_is_no_letter(tmp_path):
    drawing = placed(40, 700, "§") + "BT /F 10 Tf 52 700 Td (Rest) Tj ET"
    content = pdf_file(drawing).replace(b"Courier", b"Wingdings")
    assert read(tmp_path, "a.pdf", content).only.text == "▪ Rest"


def table(*rows):
    return "".join(
        placed(40 + 180 * column, 700 - 14 * number, cell)
        for number, row in enumerate(rows)
        for column, cell in enumerate(row)
    )


def test_a_table_is_read_across_with_its_empty_cells(tmp_path):
    rows = ["Drug", "Noon", "Night"], ["Zinc", "", "5 mg"], ["", "1 g", "2 g"]
    assert text_of(tmp_path, table(*rows)).split("\n\n") == list(map("\t".join, rows))


def test_a_cell_that_stands_higher_than_the_one_before_is_no_superscript(tmp_path):
    cells = placed(40, 700, "Liver") + placed(80, 706, "4 mg") + placed(80, 694, "daily")
    assert text_of(tmp_path, cells) == "Liver\t4 mg daily"


def test_a_cell_s_wrapped_lines_are_joined(tmp_path):
    assert text_of(tmp_path, table(["Hb", "Was low"], ["", "at night"])) == "Hb\tWas low at night"


@pytest.mark.parametrize(
    ("font", "text"), [(b"SymbolM", "5 μg daily"), (b"Courier", "5 \ufffdg daily")]
)
def test_a_private_character_is_read_by_its_font(tmp_path, font, text):
    content = pdf_file(placed(40, 700, "5 \uf06dg daily")).replace(b"Courier", font)
    assert read(tmp_path, "a.pdf", content).only.text == text


@pytest.mark.parametrize(
    ("old", "new", "is_named"),
    [
        (b"<f06d>", b"<e123>", True),
        (b"/WinAnsiEncoding /To", b"<</Differences[68/g17]>>/To", True),
        (b"<f06d>", b"<03bc>", False),
    ],
    ids=["private", "no name", "named"],
)
def test_a_character_that_its_font_does_not_name_is_noted(tmp_path, old, new, is_named):
    content = pdf_file(placed(40, 700, "Dose 5 \uf06dg")).replace(old, new)
    assert ("fonts may misname" in read(tmp_path, "a.pdf", content).notes) == is_named


def test_a_table_of_long_cells_is_read_across_and_named(tmp_path):
    rows = [["She had a pain at night.", "It was eased by resting."]] * 3
    result = read(tmp_path, "a.pdf", pdf_file(table(*rows)))
    assert result.only.text.startswith("\t".join(rows[0])) and "Read across" in result.notes


def test_a_form_s_values_follow_their_labels_whenever_they_are_drawn(tmp_path):
    drawing = table(["Name:"], ["Dose:"]) + "1 0 0 1 0 2 cm " + table(["", "Ann"], ["", "5 mg"])
    assert text_of(tmp_path, drawing) == "Name:\tAnn\n\nDose:\t5 mg"


def test_a_form_with_two_fields_in_a_row_is_read_across(tmp_path):
    labels = table(["Name:", "", "Age:"], [], [], [], ["Dose:", "", "Ward:"])
    values = table(["", "Ann", "", "67"], [], [], [], ["", "5 mg", "", "B"])
    assert text_of(tmp_path, labels, values) == "Name:\tAnn\tAge:\t67\n\nDose:\t5 mg\tWard:\tB"


def seen(*words):
    """The words in the order of reading, as a line shows them. Latin ones are given as shown."""
    return " ".join(word[::-1] if max(word) > "z" else word for word in reversed(words))


HEBREW = ["הוא", "קיבל", "פעם", "ביום"]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(HEBREW),
            st.sampled_from(
                ["שלום", "67", "12.03.2021", "7.5%", "HbA1c", "Type 2 diabetes", "3-4"]
            ),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_hebrew_with_numbers_and_latin_comes_in_the_order_of_reading(tmp_path, pairs):
    words = [*(word for pair in pairs for word in pair), "בבית."]
    assert text_of(tmp_path, placed(40, 700, seen(*words))) == " ".join(words)


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        (seen("קיבל", "Aspirin 100 mg", "ביום"), "קיבל Aspirin 100 mg ביום"),
        (seen("קיבל", "100", "mg", "ביום"), "קיבל 100 mg ביום"),
        (seen("בן", ",67", "אושפז"), "בן 67, אושפז"),
        (seen("אבחנה:", ".Angina pectoris"), "אבחנה: Angina pectoris."),
        (seen("כאב", "(ללא", "חום)", "היום"), "כאב (ללא חום) היום"),
        (seen("כאב", ")ללא", "חום(", "היום"), "כאב (ללא חום) היום"),
        (seen("קיבל", "Aspirin (ASA)", "היום"), "קיבל Aspirin (ASA) היום"),
        (seen("הערך", ">", "5", "היום"), "הערך < 5 היום"),
        (seen("הערך", "p < 0.05 x", "היום"), "הערך p < 0.05 x היום"),
        (f"His name is {seen('דוד', 'כהן')} (a nurse).", "His name is דוד כהן (a nurse)."),
        (seen("نسبت", "%7.5", "يوم"), "نسبت 7.5% يوم"),
        (["م", "لا", "س", " ", "في"], "في سلام"),
        (["م", "\ufefb", "س"], "سلام"),
    ],
)
def test_right_to_left_text_comes_in_the_order_of_reading(tmp_path, shown, text):
    assert text_of(tmp_path, placed(40, 700, shown)) == text


def pointed(word, marked, is_late):
    """The word with a mark for each of these letters, which begins at their left or their right."""
    xs = [40 + WIDTH * (len(word) - 1 - number + is_late) for number in marked]
    return placed(40, 700, word[::-1]) + "".join(placed(x, 700, "\u05b8") for x in xs)


@pytest.mark.parametrize(("marked", "is_late"), [([0, 2], True), ([0, 2], False), ([2, 3], False)])
def test_vowel_marks_that_are_not_shaped_keep_to_their_letters(tmp_path, marked, is_late):
    text = "".join(letter + "\u05b8" * (n in marked) for n, letter in enumerate("שלום"))
    assert text_of(tmp_path, pointed("שלום", marked, is_late)) == text


@pytest.mark.parametrize(("maker", "is_named"), [("ReportLab", True), ("Skia", False)])
def test_a_vowel_mark_that_may_be_either_letter_s_is_named(tmp_path, maker, is_named):
    content = pdf_file(pointed("שלום", [2], False), trailer="/Info 99 0 R")
    content = content.replace(
        b"\nxref", f"\n99 0 obj << /Producer ({maker}) >> endobj\nxref".encode()
    )
    assert ("vowel marks" in read(tmp_path, "a.pdf", content).notes) == is_named


def test_the_marks_on_the_ligature_of_allah_keep_to_their_letters(tmp_path):
    marks = "".join(placed(42 + n, 700, mark) for n, mark in enumerate("\u0651\u064e\u0650"))
    assert text_of(tmp_path, placed(40, 700, "\ufdf2"), marks) == "الل\u064e\u0651ه\u0650"


def test_a_right_to_left_table_begins_at_the_right(tmp_path):
    rows = ["שם", "גיל"], ["דוד", "67"]
    drawing = table(*([seen(cell) for cell in reversed(row)] for row in rows))
    assert text_of(tmp_path, drawing).split("\n\n") == list(map("\t".join, rows))


@pytest.mark.parametrize(
    ("drawing", "cause"),
    [
        (placed(40, 700, seen("קיבל", "Aspirin 100", "ביום")), "first or last in 'Aspirin 100'"),
        (PICTURE + placed(40, 700, seen("הערך", ">", "5", "היום"), mode=3), "which way a"),
        (placed(40, 700, seen("היום", "Aspirin")), "which way the line with 'Aspirin' runs"),
    ],
    ids=["a number", "a sign on a scan", "a line"],
)
def test_an_order_that_the_page_does_not_show_is_refused(tmp_path, drawing, cause):
    (problem,) = read(tmp_path, "a.pdf", pdf_file(drawing), problems=True).findings.problems
    assert cause in problem and "page 1" in problem
    assert "היום" in (text := text_of(tmp_path, drawing, resolve=True)) or "Aspirin 100" in text


@pytest.mark.parametrize(
    ("drawn", "text"),
    [
        ("the pa5ent had an infec5on at the 5me of the opera5on", "ti"),
        ("+e dose and the drug. +ese are new. +erefore +ird and +ough", "Th"),
        ("the di\0cult and the de\0ned", "the difficult and the defined"),
        (
            "the \ue103nal and the de\ue103ned \ue103lgrastim",
            "the final and the defined filgrastim",
        ),
        ("the 2n and 2x and 2g of Fig. 2a and 2e", None),
        ("the 5mg and 5ml in p53 and CO2 and the 1st, 2nd and 3rd", None),
        ("the signal is +ve and the *p and the *in", None),
    ],
)
def test_a_misnamed_ligature_is_read_by_the_words_that_it_makes(tmp_path, drawn, text):
    whole = re.sub("[5+]", text, drawn) if text in ("ti", "Th") else text or drawn
    result = read(tmp_path, "a.pdf", pdf_file(placed(40, 700, drawn + " and 5 + 5")))
    assert result.only.text == f"{whole} and 5 + 5"
    assert ("joined letters" in result.notes) == bool(text)


def test_a_thin_space_before_a_unit_stays(tmp_path):
    words = "(It) -400 (took) -400 (about) -400 (66) -125 (kJ) -125 (mol) -400 (in) -400 (all.)"
    assert (
        text_of(tmp_path, f"BT /F 10 Tf 40 700 Td [{words}] TJ ET")
        == "It took about 66 kJ mol in all."
    )


def test_a_combining_accent_that_is_drawn_late_joins_its_letter(tmp_path):
    page = placed(40, 700, "Valerie, 2005") + placed(58, 700, "\u0301") + placed(118, 700, ").")
    assert text_of(tmp_path, page) == "Valérie, 2005)."


def test_a_small_gap_parts_cells_where_other_spaces_are_drawn(tmp_path):
    page = placed(40, 700, "Type 2 diabetes in the family") + placed(224, 700, "None so far")
    page += placed(40, 660, "2.1") + placed(68, 660, "The course of the illness so far")
    assert text_of(tmp_path, page, placed(40, 600, FIRST)).split("\n\n")[:2] == [
        "Type 2 diabetes in the family\tNone so far",
        "2.1 The course of the illness so far",
    ]


@pytest.mark.parametrize("is_cut", [False, True])
def test_ligatures_that_are_named_as_their_last_letters_are_completed(tmp_path, is_cut):
    whole = "The financial office defined the influence. They agreed."
    line = "he inancial oice deined the inluence. hey agreed." if is_cut else whole
    page = placed(40, 760, line) + "".join(placed(40, 740 - 11 * n, FIRST) for n in range(60))
    assert text_of(tmp_path, page).startswith(whole)
