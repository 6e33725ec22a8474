"""The paragraphs of an article, among its headings, lists, columns and figures."""

import pytest

from tests.formats.readers.office_files import placed
from tests.formats.readers.test_pdf_paragraphs import column, paragraphs

FULL = "she was seen on the same day by the nurse"  # every line of a justified column is as long
OPENING = "Later she was seen at home by another one"


def filled(start="", end=""):
    return start + FULL[len(start) : len(FULL) - len(end)].replace(" ", "x") + end


def body(*lines):
    return [OPENING, FULL, FULL, *lines]


@pytest.mark.parametrize(
    ("end", "start"),
    [
        (" and", "O. sanctum "),
        (" 57;", "GGT: 806 "),
        (" Fig.", "7) "),
        (" it;", "(7) "),
        ("", "- "),
    ],
)
def test_a_line_within_a_paragraph_may_look_like_an_item(tmp_path, end, start):
    lines = body(filled(end=end), filled(start), FULL, "too.")
    assert paragraphs(tmp_path, column(lines)) == [" ".join(lines)]


@pytest.mark.parametrize("marks", [("1.", "2."), ("(a)", "(b)"), ("iii.", "iv."), ("-", "-")])
def test_a_list_s_items_stay_apart_though_their_lines_are_full(tmp_path, marks):
    items = [[filled(f"{mark} "), FULL, FULL] for mark in marks]
    assert paragraphs(tmp_path, column(items[0] + items[1])) == list(map(" ".join, items))


@pytest.mark.parametrize("start", ["0) ", "0. ", "1) ", "7) "])
def test_a_number_out_of_turn_cuts_no_item(tmp_path, start):
    lines = [filled("3. "), filled(end=" grade"), filled(start), FULL, "too."]
    assert paragraphs(tmp_path, column(lines)) == [" ".join(lines)]


@pytest.mark.parametrize(
    ("end", "start"), [(" vs.", "49.8% "), (" 1980;", "Wu "), (" by J.", "A. Wu "), (".", "Then ")]
)
def test_a_paragraph_goes_on_overleaf_after_a_stop(tmp_path, end, start):
    first, rest = body(filled(end=end)), [filled(start), "too."]
    assert paragraphs(tmp_path, column(first), column(rest)) == [" ".join(first + rest)]


@pytest.mark.parametrize("is_overleaf", [False, True])
def test_an_indented_line_begins_a_paragraph(tmp_path, is_overleaf):
    first, y = body(filled(end=".")), 700 if is_overleaf else 652
    second = placed(52, y, OPENING[:-2]) + column([FULL, "too."], y=y - 12)
    pages = [column(first), second] if is_overleaf else [column(first) + second]
    assert paragraphs(tmp_path, *pages) == [" ".join(first), f"{OPENING[:-2]} {FULL} too."]


def test_a_long_heading_in_another_font_stays_apart(tmp_path):
    heading = "The course of the illness in the first week of her stay"
    page = f"BT /F 10 Tf 40 712 Td ({heading}) Tj ET " + column(body("too."))
    assert paragraphs(tmp_path, page) == [heading, " ".join(body("too."))]


@pytest.mark.parametrize("start", ["until ", "Odile "])
@pytest.mark.parametrize("size", [8, 10])
def test_a_caption_cuts_no_sentence(tmp_path, size, start):
    caption, rest = [filled("Figure 4. The "), FULL[::-1]], [filled(start), filled("was "), "too."]
    pages = column(body()), column(caption, size=size) + column(rest, y=650)
    assert paragraphs(tmp_path, *pages) == [" ".join(body() + rest), " ".join(caption)]


def test_a_sentence_does_not_skip_its_equation(tmp_path):
    first = column(body()) + placed(120, 655, "Y = a + b")
    rest = [filled("where "), "too."]
    found = paragraphs(tmp_path, first, column(rest))
    assert found == [" ".join(body()), "Y = a + b", " ".join(rest)]


def test_a_line_in_another_font_is_not_the_rest_of_a_sentence(tmp_path):
    stamp = "journal homepage: the address of the publisher of this article"
    found = paragraphs(tmp_path, column(body()), f"BT /F 10 Tf 40 700 Td ({stamp}) Tj ET")
    assert found == [" ".join(body()), stamp]


@pytest.mark.parametrize("order", [1, -1], ids=["left first", "right first"])
def test_a_journal_s_short_columns_are_no_table(tmp_path, order):
    tall = body(*[FULL] * 20)
    left, right = body(f"{FULL[:-1]}.", *body()), [filled("Odile "), FULL, "too."]
    first = column(tall) + column([*tall, "too."], x=320)
    second = [column(left), column(right, x=320)][::order]
    note = placed(40, 590, "1 As she recalls it.", 8) + placed(320, 590, "2 Twice.", 8)
    found = paragraphs(tmp_path, first, "".join(second) + note)
    assert found[1] == " ".join(left + right)


def test_a_header_over_a_table_on_its_side_cuts_no_sentence(tmp_path):
    def header(number):
        return placed(40, 770, f"{number} The Journal of Aches and Pains of All Kinds")

    table = "q 0 1 -1 0 800 0 cm " + column(["Table 1: Doses", "5 mg", "9 mg"], y=600) + "Q "
    pages = column(body()), table, column([filled("was "), "too."])
    found = paragraphs(tmp_path, *(header(n) + page for n, page in enumerate(pages, 1)))
    assert found[1] == " ".join(body(filled("was "), "too."))
    assert found[-2].startswith("2 The Journal")


@pytest.mark.parametrize("start", ["until ", "Odile "])
def test_a_box_in_another_font_cuts_no_sentence(tmp_path, start):
    summary = "In short, this is what we found when we went to see her at home."
    box = f"BT /F 10 Tf 12 TL 40 712 Td ({summary[:-1]}) ' ({summary.lower()}) ' ET "
    rest = [filled(start), filled("was "), "too."]
    found = paragraphs(tmp_path, column(body()), box + column(rest, y=600))
    assert found[0] == " ".join(body() + rest)


def test_a_sentence_does_not_go_on_under_a_small_heading(tmp_path):
    rest = [filled("We "), filled("was "), "too."]
    found = paragraphs(tmp_path, column(body()), placed(40, 712, "Sample size", 9) + column(rest))
    assert found == [" ".join(body()), "Sample size", " ".join(rest)]


def test_a_journal_s_columns_may_be_drawn_a_line_of_each_by_turns(tmp_path):
    tall = body(*[FULL] * 20)
    left, right = body(*[FULL] * 3), [filled(f"{n} ") for n in range(5)] + ["too."]
    woven = "".join(
        placed(40, 700 - 12 * n, a) + placed(320, 697 - 12 * n, b)
        for n, (a, b) in enumerate(zip(left, right, strict=True))
    )
    found = paragraphs(tmp_path, column(tall) + column([*tall, "too."], x=320), woven)
    assert found[1:] == [" ".join(left + right)]
