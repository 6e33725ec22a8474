"""Wrapped lines in a PDF's paragraphs and cells, and what stands between them."""

import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.readers.office_files import pdf_file, placed
from tests.formats.readers.reading import read

START = [
    "She came in with a pain in her chest, and was",
    "seen on the same day by the nurse, Odile",
]
END = ["Varnhagen, who found that she had a fever and", "sent her home."]
PHRASES = ["Type 2 diabetes mellitus", "Odile Varnhagen", "Gout", "75 mg twice a day with food"]


def paragraphs(tmp_path, *pages):
    return read(tmp_path, "a.pdf", pdf_file(*pages)).only.text.split("\n\n")


def column(lines, x=40, y=700, size=10):
    return "".join(placed(x, y - 1.2 * size * n, line, size) for n, line in enumerate(lines))


def row_of(cells, y, drop=0.0, width=12):
    """A row, drawn a cell at a time. A shorter cell stands `drop` of the way to the row's foot."""
    wrapped = [textwrap.wrap(cell, width) for cell in cells]
    height = max(map(len, wrapped))
    drawing = "".join(
        column(lines, 40 + 90 * number, y - 12 * drop * (height - len(lines)))
        for number, lines in enumerate(wrapped)
    )
    return drawing, y - 12 * height


@given(
    st.lists(st.lists(st.sampled_from(PHRASES), min_size=3, max_size=3), min_size=1, max_size=4),
    st.sampled_from([0, 0.5, 1]),
)
def test_narrow_cells_of_a_ruled_table_stay_whole(tmp_path, rows, drop):
    page, y = placed(40, 715, "Findings"), 700
    for cells in rows:
        drawing, below = row_of(cells, y, drop)
        page, y = f"{page} 35 {y + 9} m 310 {y + 9} l S {drawing}", below
    page += f"35 {y + 9} m 310 {y + 9} l S {placed(40, y, 'Signed')}"
    assert paragraphs(tmp_path, page) == ["Findings", *map("\t".join, rows), "Signed"]


def test_narrow_cells_stay_whole_with_no_ruled_lines(tmp_path):
    rows = [PHRASES[:3], PHRASES[1:]]
    first, y = row_of(rows[0], 700)
    page = column(START, y=730) + first + row_of(rows[1], y)[0]
    assert paragraphs(tmp_path, page) == [" ".join(START), *map("\t".join, rows)]


def by_line(*rows):
    return "".join(
        placed(40 + 120 * number, 700 - 12 * place, cell)
        for place, row in enumerate(rows)
        for number, cell in enumerate(row)
    )


@pytest.mark.parametrize("is_overleaf", [False, True])
def test_cells_that_are_drawn_a_line_at_a_time_stay_whole(tmp_path, is_overleaf):
    first = [["Gout", "None", "1"], ["Type 2 diabetes", "Two tablets in", "2"]]
    rest = [["mellitus", "the morning"], ["Asthma", "None", "3"]]
    pages = [by_line(*first), by_line(*rest)] if is_overleaf else [by_line(*first, *rest)]
    whole = "Type 2 diabetes mellitus\tTwo tablets in the morning\t2"
    assert paragraphs(tmp_path, *pages) == ["Gout\tNone\t1", whole, "Asthma\tNone\t3"]


def test_a_line_that_may_be_a_row_or_the_rest_of_one_is_named(tmp_path):
    page = by_line(["Seen by Odile", "At the Northern", "2"], ["Varnhagen", "General"])
    assert "Read across" in read(tmp_path, "a.pdf", pdf_file(page)).notes


def test_a_table_that_is_drawn_by_columns_is_read_across(tmp_path):
    rows = [[f"Case {n}", f"Ward {n}", f"{n} mg"] for n in range(6)]
    page = "".join(column(cells, 40 + 90 * n) for n, cells in enumerate(zip(*rows, strict=True)))
    assert paragraphs(tmp_path, page) == list(map("\t".join, rows))


@pytest.mark.parametrize("is_overleaf", [False, True])
def test_a_footnote_cuts_no_sentence(tmp_path, is_overleaf):
    first = column(START, y=130) + placed(40, 60, "1 As she recalls it.", 8)
    pages = [first, column(END)] if is_overleaf else [first + column(END, x=320)]
    assert paragraphs(tmp_path, *pages) == [" ".join(START + END), "1 As she recalls it."]


def test_footnotes_that_are_drawn_from_the_last_come_in_order(tmp_path):
    notes = placed(40, 60, "3) Late.") + placed(40, 72, "2) Early.") + placed(40, 84, "1) Twice.")
    assert paragraphs(tmp_path, column(START) + notes)[1:] == ["1) Twice.", "2) Early.", "3) Late."]


def test_headers_and_footers_are_known_by_their_place_whenever_they_are_drawn(tmp_path):
    def margins(number, title):
        return column(["Northern", "Ward 7"], y=780) + row_of([title, str(number)], 30)[0]

    found = paragraphs(
        tmp_path, column(START) + margins(8, "Pain"), margins(9, "Cure") + column(END)
    )
    assert found[:3] == ["Northern", "Ward 7", " ".join(START + END)]
    assert found[3:] == ["Pain\t8", "Northern", "Ward 7", "Cure\t9"]


def test_rows_of_figures_at_a_page_s_edge_are_no_header(tmp_path):
    rows = [[f"1{n}", f"3{n}"] for n in range(0, 8, 2)] + [[f"5{n}", f"7{n}"] for n in range(4)]
    pages = [
        "".join(row_of(row, 700 - 25 * n)[0] for n, row in enumerate(some))
        for some in (rows[:4], rows[4:])
    ]
    assert paragraphs(tmp_path, *pages) == list(map("\t".join, rows))


@pytest.mark.parametrize(
    ("line", "is_joined"),
    [
        ("mm. It was soft.", True),
        ("- she says - by", True),
        ("Dr. Wu too.", True),
        ("\x95 Rest", False),
    ],
)
def test_a_wrapped_line_may_begin_like_a_list_s_item(tmp_path, line, is_joined):
    assert len(paragraphs(tmp_path, column([*START, line]))) == 2 - is_joined


@pytest.mark.parametrize(("size", "y"), [(24, 716), (10, 722)])
def test_a_heading_is_set_off_by_its_size_or_the_room_under_it(tmp_path, size, y):
    heading = "The course of the illness in the first week"[: 430 // size].strip()
    assert paragraphs(tmp_path, placed(40, y, heading, size) + column(START))[0] == heading


def test_a_narrow_paragraph_goes_on_before_a_figure_or_a_capital(tmp_path):
    lines = ["Her count on the day", "was as low as just", "250 said the nurse", "Odile Varnhagen."]
    assert paragraphs(tmp_path, column(lines)) == [" ".join(lines)]


def test_a_justified_line_of_two_words_is_no_row(tmp_path):
    lines = placed(40, 700, "She was found to have a mild form")
    lines += (
        placed(40, 688, "of") + placed(124, 688, "spondyloarthropathy") + placed(40, 676, "too.")
    )
    assert paragraphs(tmp_path, lines) == [
        "She was found to have a mild form of spondyloarthropathy too."
    ]


def test_a_text_that_hyphenates_words_has_them_mended_and_is_named(tmp_path):
    lines = [
        "A long stay with hypertension, and hyper-",
        "tension again, with a bout of hepato-",
        "toxicosis.",
    ]
    result = read(tmp_path, "a.pdf", pdf_file(column(lines)))
    assert result.only.text.endswith("hypertension again, with a bout of hepatotoxicosis.")
    assert "hyphen" in result.notes


@pytest.mark.parametrize(
    ("start", "end", "whole"),
    [
        ("metal-", "assisted", "metal-assisted"),
        ("remark-", "able", "remarkable"),
        ("phyto-", "chemicals", "phytochemicals"),
        ("macro-", "and", "macro- and"),
        ("neu‑", "tralization", "neutralization"),
        ("FDA-", "approved", "FDA-approved"),
        ("hyper", "tension", "hyper tension"),
        ("supple", "mentary", "supplementary"),
        ("RECI", "ST", "RECIST"),
        ("signi\ue103-", "cance", "significance"),
        ("identi-", "\ue103ed", "identified"),
        ("with", "out", "with out"),
        ("www.sigmaal", "drich.com", "www.sigmaaldrich.com"),
        ("www.nhs.uk", "and", "www.nhs.uk and"),
    ],
)
def test_a_word_at_a_line_s_end_is_whole(tmp_path, start, end, whole):
    lines = [
        "The supplementary RECIST part is without her pneu-",
        "monia and her hypertension, and is the",
    ]
    lines += [f"one that we then came to know, you see, as the {start}", f"{end} one."]
    assert paragraphs(tmp_path, column(lines))[0].endswith(f" the {whole} one.")


@pytest.mark.parametrize(
    ("lines", "cell"),
    [
        (["Characteris", "tic"], "Characteristic"),
        (["Health", "care"], "Health care"),
        (["Irregularidade", "s"], "Irregularidades"),
    ],
)
def test_a_word_that_is_too_long_for_its_cell_is_whole(tmp_path, lines, cell):
    page = column(START, y=740) + column(lines) + placed(150, 700, "12")
    assert paragraphs(tmp_path, page)[1] == f"{cell}\t12"


@pytest.mark.parametrize("turn", ["0 1 -1 0 800 0", "-1 0 0 -1 600 800", "0 -1 1 0 -200 800"])
def test_text_that_lies_on_its_side_is_read_in_order(tmp_path, turn):
    lines = column(START) + placed(40, 676, "Varn") + placed(64, 676, "hagen.")
    assert paragraphs(tmp_path, f"{turn} cm {lines}") == [" ".join([*START, "Varnhagen."])]


def test_text_that_is_printed_twice_is_read_once(tmp_path):
    lines = START + END + START + END
    assert (
        paragraphs(tmp_path, column(lines) + column(lines, x=40.3)) == [" ".join(START + END)] * 2
    )


@given(st.lists(st.lists(st.integers(0, 9), min_size=2, max_size=2), max_size=3), st.booleans())
def test_words_that_are_printed_again_for_bold_are_read_once(tmp_path, stretches, is_first):
    words, bold = START[0].split(), ""
    for copy, (start, end) in enumerate(map(sorted, stretches), 1):
        x = 40 + 6 * sum(len(word) + 1 for word in words[:start]) + 0.2 * copy
        bold += placed(x, 700, " ".join(words[start : end + 1]))
    page = bold + column(START) if is_first else column(START) + bold
    assert paragraphs(tmp_path, page) == [" ".join(START)]


def test_different_texts_that_overlap_lose_no_letter(tmp_path):
    page = placed(40, 700, "Admitted on Monday") + placed(40, 700, "Aspirin daily")
    assert sorted(" ".join(paragraphs(tmp_path, page)).split()) == sorted(
        ["Admitted", "on", "Monday", "Aspirin", "daily"]
    )


@given(
    st.lists(
        st.tuples(st.integers(0, 5), st.integers(0, 12), st.sampled_from(["Ab", "cd", "Ef:", "9"])),
        min_size=1,
        max_size=30,
        unique_by=lambda piece: piece[:2],
    ),
    st.integers(0, 30),
)
def test_no_word_is_lost_or_doubled_however_it_is_placed(tmp_path, pieces, cut):
    words = [f"{word[0]}{n}x{word[1:]}" for n, (_, _, word) in enumerate(pieces)]
    drawn = [
        placed(40 + 70 * x, 700 - 12 * y, w) for (x, y, _), w in zip(pieces, words, strict=True)
    ]
    found = paragraphs(tmp_path, "".join(drawn[:cut]), "".join(drawn[cut:]))
    assert sorted(" ".join(found).split()) == sorted(words)


@pytest.mark.parametrize("size", [10, 14])
def test_a_full_line_does_not_go_on_beyond_other_paragraphs(tmp_path, size):
    full = "Her mother had type 2 diabetes and chronic kidney disease from her fifties"
    body = ["She has been well since her last visit, and walks two miles on most days."] * 3
    first = placed(40, 700, full, size) + "".join(
        placed(40, 650 - 30 * n, line) for n, line in enumerate(body)
    )
    later = "eGFR has fallen to 41 since March, so metformin was stopped"
    text = read(tmp_path, "a.pdf", pdf_file(first, placed(40, 700, later, size))).only.text
    assert text.split() == " ".join([full, *body, later]).split()


def test_a_long_heading_in_slightly_larger_type_stays_apart(tmp_path):
    heading = "Case 1: a woman with fever and a rash after allopurinol"
    text = "She came to the clinic in May, and the drug was then stopped."
    page = placed(40, 700, heading, 14) + placed(40, 680, text, 12)
    assert read(tmp_path, "a.pdf", pdf_file(page)).only.text == f"{heading}\n\n{text}"


LONG = [f"{line} and so it went on" for line in [*START, *END[:1]]]


@pytest.mark.parametrize("pages_between", [0, 2])
def test_a_figure_cuts_no_sentence(tmp_path, pages_between):
    labels = placed(200, 760, "Weeks", 12) + placed(300, 730, "Dose")
    captions = [column([f"Figure {n}: {START[0]}"] * 2, y=650 - 40 * n, size=8) for n in range(4)]
    rest = ["until the spring, when she was well."]
    figures = [captions[n] + placed(40, 200, "AB"[n]) for n in range(pages_between)]
    pages = column(LONG * 4, y=200), *figures, labels + "".join(captions) + column(rest, y=300)
    assert " ".join(LONG * 4 + rest) in paragraphs(tmp_path, *pages)


def test_a_sentence_that_stays_cut_is_named(tmp_path):
    box = column([f"{LONG[1]}.", f"Dr. {LONG[2]}."][::-1], size=10) + column(
        ["until the spring, when she was well."], y=600
    )
    assert "in two parts" in read(tmp_path, "a.pdf", pdf_file(column(LONG), box)).notes


def test_two_columns_are_no_table_for_having_a_footnote(tmp_path):
    left, right = (
        [START[0]] + [START[1]] * 13,
        ["Varnhagen, who found that she had a", *[START[1]] * 13],
    )
    page = column(left) + column(right, x=320) + placed(40, 525, "1 As she recalls it.", 8)
    assert paragraphs(tmp_path, page) == [" ".join(left + right), "1 As she recalls it."]


def test_a_list_in_small_letters_is_no_narrow_paragraph(tmp_path):
    text = [LONG[0], "and so on.", "She takes these."]
    drugs = ["aspirin 75 mg daily with food", "metformin 500 mg at night", "ramipril 5 mg"]
    assert paragraphs(tmp_path, column(text + drugs))[2:] == drugs


@pytest.mark.parametrize("x", [20, 42, 540], ids=["far", "near", "right"])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_manuscript_s_line_numbers_go_last(tmp_path, is_first, x):
    lines = [LONG[0], LONG[1], LONG[1], "until the spring."]
    drawn = [
        (placed(x, 700 - 24 * n, f"1{n}"), placed(60, 700 - 24 * n, line))
        for n, line in enumerate(lines)
    ]
    page = "".join(number + line if is_first else line + number for number, line in drawn)
    legend = placed(x, 700, "14") + placed(60, 700, "25 patients")
    found = paragraphs(tmp_path, page, legend)
    assert found == [" ".join(lines), "25 patients", "10 11 12 13", "14"]


def test_numbers_that_begin_where_the_text_does_are_no_line_numbers(tmp_path):
    lines = [f"{n} {LONG[1]}" for n in (1, 2, 3)] + [LONG[0], f"25 {LONG[1]}"]
    assert " ".join(paragraphs(tmp_path, column(lines[:4]), column(lines[4:]))) == " ".join(lines)


def test_the_numbers_of_a_table_s_rows_stay_in_them(tmp_path):
    rows = [[str(n), f"{LONG[0]}."] for n in range(1, 5)]
    assert paragraphs(tmp_path, by_line(*rows)) == list(map("\t".join, rows))


def test_a_row_s_number_stays_in_it_beside_the_middle_of_a_wrapped_cell(tmp_path):
    lines = [LONG[0], LONG[1], "until the spring."]
    page = "".join(
        placed(10, 688 - 40 * n, f"{n + 1}") + column(lines, y=700 - 40 * n) for n in range(4)
    )
    assert paragraphs(tmp_path, page) == [f"{n + 1}\t{' '.join(lines)}" for n in range(4)]


def test_one_cell_goes_on_overleaf_above_other_text(tmp_path):
    first = by_line(["Gout", "None", "1"], ["Asthma", "Two tablets in", "2"])
    second = placed(160, 700, "the morning") + placed(40, 676, f"{LONG[0]}.")
    assert paragraphs(tmp_path, first, second)[1] == "Asthma\tTwo tablets in the morning\t2"


def test_the_first_line_of_a_paragraph_may_be_stretched(tmp_path):
    lines = placed(40, 700, "Mild") + placed(124, 700, "spondyloarthropathy")
    lines += column(["was found in the clinic that week", "too."], y=688)
    assert paragraphs(tmp_path, lines) == [
        "Mild spondyloarthropathy was found in the clinic that week too."
    ]


def test_tall_cells_between_ruled_lines_are_no_columns_of_text(tmp_path):
    walls = "".join(f"{x} 20 m {x} 720 l S " for x in (35, 315, 595))
    cells = [START[0], *[START[1]] * 13]
    first = walls + column(cells) + column([*cells, "and so on."], x=320)
    found = paragraphs(tmp_path, first, walls + column(END))
    assert found == [f"{' '.join(cells + END)}\t{' '.join(cells)} and so on."]


def test_a_line_of_a_cell_does_not_join_a_number_in_the_cell_before(tmp_path):
    lines = [START[0], START[1], END[0]]
    page = placed(26, 688, "10") + column(lines)
    assert " ".join(lines) in "\t".join(paragraphs(tmp_path, page))


@pytest.mark.parametrize("rest", [["May and June"], ["May and June", "of that year"]])
def test_a_cell_goes_on_overleaf_before_a_capital(tmp_path, rest):
    first = by_line(["Gout", "None", "1"], ["Asthma", "Two tablets in", "2"])
    found = paragraphs(tmp_path, first, column(rest, x=160))
    assert found[1:] == [f"Asthma\tTwo tablets in {' '.join(rest)}\t2"]


def test_a_row_that_may_go_on_overleaf_is_named(tmp_path):
    first = by_line(["Gout", "None", "1"], ["Seen by Odile", "Two tablets in", "2"])
    result = read(tmp_path, "a.pdf", pdf_file(first, placed(40, 700, "Varnhagen")))
    assert "in two parts" in result.notes


def test_a_ruled_row_is_whole_when_its_other_cells_stand_at_its_foot(tmp_path):
    rules = "".join(f"{x} 640 m {x} 712 l S " for x in (35, 155, 275, 395))
    rules += "".join(f"35 {y} m 395 {y} l S " for y in (710, 673))
    lines = placed(160, 700, "Holiday Inn") + placed(160, 688, "Media City,")
    for y, cells in (676, ["Gout", "Manchester", "1"]), (664, ["Asthma", "None", "2"]):
        lines += "".join(placed(40 + 120 * n, y, cell) for n, cell in enumerate(cells))
    found = paragraphs(tmp_path, rules + lines)
    assert found == ["Gout\tHoliday Inn Media City, Manchester\t1", "Asthma\tNone\t2"]


def test_a_ruled_row_goes_on_overleaf_in_longer_lines(tmp_path):
    walls = "".join(f"{x} 20 m {x} 720 l S " for x in (35, 155, 275, 395))
    pages = by_line(["Gout", "In", "1"]), by_line(["again", "shoulders"])
    found = paragraphs(tmp_path, *(walls + page for page in pages))
    assert found == ["Gout again\tIn shoulders\t1"]


def test_a_compound_in_another_language_has_no_hyphen(tmp_path):
    lines = [
        "Hon kom med mycket blod i urinen, trycket och hyper-",
        "toni, sedan hypertoni samt mycket blod-",
    ]
    (found,) = paragraphs(tmp_path, column([*lines, "trycket kvar."]))
    assert found.endswith("hypertoni, sedan hypertoni samt mycket blodtrycket kvar.")


def test_a_page_s_text_is_not_the_rest_of_a_footer_s_cell(tmp_path):
    footer = placed(40, 40, "Published online by the Journal of Aches and", 7) + placed(
        400, 40, "2016", 7
    )
    found = paragraphs(
        tmp_path, column(LONG) + footer, column(["until the spring, when she was well."])
    )
    assert found[0] == " ".join([*LONG, "until the spring, when she was well."])


@pytest.mark.parametrize("word", ["re-admitted", "check-up", "e-mail", "well-being"])
def test_a_typed_hyphen_stays_in_a_text_that_hyphenates_no_words(tmp_path, word):
    start, end = word.split("-")
    lines = [START[0], f"seen on the day, and that was for the {start}-", f"{end} one."]
    assert paragraphs(tmp_path, column(lines))[0].endswith(f"the {word} one.")


@given(
    st.lists(
        st.sampled_from(["the", "and", "in", "to", "hyper-", "tension", "s", "A"]), max_size=20
    )
)
def test_a_line_s_end_changes_only_spaces_and_hyphens(tmp_path, words):
    lines = [START[0], *(word if n % 2 else f"{START[1]} {word}" for n, word in enumerate(words))]
    found = " ".join(paragraphs(tmp_path, column(lines)))
    assert re.sub("[- ]", "", found) == re.sub("[- ]", "", "".join(lines))


def test_a_row_s_short_label_may_be_broken_by_hand(tmp_path):
    rows = [["Room and the board", f"{START[1]}."], ["Books and", LONG[0]], ["pens", "until May."]]
    assert paragraphs(tmp_path, by_line(*rows))[1:] == [f"Books and pens\t{LONG[0]} until May."]
