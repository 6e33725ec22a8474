"""Words that a PDF draws after the rest of the page, as a browser does with positioned ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.readers.office_files import pdf_file, placed
from tests.formats.readers.reading import read

LINES = [
    "She denies any pain in her chest and has had",
    "no fever or cough since she began the tablets",
]
WIDTH = 6  # of a letter
LAST = "Seen again in a week."


def read_page(tmp_path, *drawing):
    return read(tmp_path, "a.pdf", pdf_file("".join(drawing)))


@given(st.sets(st.integers(1, 18), min_size=1, max_size=5))
def test_late_words_go_back_into_their_lines(tmp_path_factory, late):
    """A space is a third of a letter's height here, as in most fonts."""
    words = []
    for row, line in enumerate(LINES):
        x = 40
        for word in line.split():
            words.append(placed(x, 700 - 12 * row, word))
            x += WIDTH * len(word) + 3
    early = (word for number, word in enumerate(words) if number not in late)
    drawing = *early, placed(40, 600, LAST), *(words[number] for number in sorted(late))
    result = read_page(tmp_path_factory.mktemp("late"), *drawing)
    assert result.only.text.split() == " ".join([*LINES, LAST]).split()
    assert "drawn out of order" in result.notes


def test_a_late_superscript_stays_with_its_number(tmp_path):
    line = placed(40, 700, "4 x 10"), placed(80.2, 700, "/L today")
    result = read_page(tmp_path, *line, placed(40, 600, LAST), placed(76, 704, "9", 7))
    assert result.only.text == f"4 x 10⁹/L today\n\n{LAST}"


@pytest.mark.parametrize("gutter", [9, 30])
def test_the_next_column_is_no_late_word(tmp_path, gutter):
    columns = [
        placed(40 + column * (WIDTH * len(LINES[1]) + gutter), 700 - 12 * row, line)
        for column in (0, 1)
        for row, line in enumerate(LINES if column else LINES[::-1])
    ]
    result = read_page(tmp_path, *columns)
    assert result.only.text.split() == " ".join([*LINES[::-1], *LINES]).split()
    assert not result.notes


@pytest.mark.parametrize("late", [0, 1, 2])
def test_a_late_paragraph_goes_back_between_its_neighbours(tmp_path, late):
    texts = ["Family history.", "Her mother had diabetes.", "Results.", "Glucose was normal."]
    drawn = [placed(40, 700 - 24 * row, text) for row, text in enumerate(texts)]
    drawn.append(drawn.pop(late))
    assert read_page(tmp_path, *drawn).only.text.split() == " ".join(texts).split()


def test_labels_that_only_touch_stay_apart(tmp_path):
    labels = placed(40, 700, "23.3"), placed(40, 600, LAST), placed(64.5, 700, "23.4")
    assert {"23.3", "23.4"} <= set(read_page(tmp_path, *labels).only.text.split())
