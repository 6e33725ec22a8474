"""PDFs whose tags say what their paragraphs and cells are, as those of Word and browsers do."""

from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.readers.office_files import pdf_file, placed, with_objects
from tests.formats.readers.reading import read

FULL = "She came in with a pain in her chest and was seen by"


@dataclass(frozen=True)
class Text:
    words: str
    x: float = 40
    y: float = 700
    page: int = 0
    size: float = 10


def paragraphs(tmp_path, *tree, order=list, untagged=()):
    """An element is its kind and then its children. `order` gives that of drawing."""
    objects, contents = {}, []  # each content is a text, its id and its element's number

    def added(element, parent):
        objects[number := 100 + len(objects)] = ""
        kind, *children = element
        kids = []
        for child in children:
            if isinstance(child, Text):
                id_ = sum(text.page == child.page for text, _, _ in contents)
                contents.append((child, id_, number))
                kids.append(f"<< /Type /MCR /Pg {6 + 2 * child.page} 0 R /MCID {id_} >>")
            else:
                kids.append(f"{added(child, number)} 0 R")
        objects[number] = f"<< /S /{kind} /P {parent} 0 R /K [{' '.join(kids)}] >>"
        return number

    added(("Document", *tree), 99)
    pages = [""] * (1 + max(text.page for text, _, _ in contents))
    for text, id_, _ in order([*contents, *((text, None, None) for text in untagged)]):
        mark = "/Artifact BMC" if id_ is None else f"/P << /MCID {id_} >> BDC"
        pages[text.page] += f"{mark} {placed(text.x, text.y, text.words, text.size)} EMC "
    parents = " ".join(
        f"{page} [{' '.join(f'{n} 0 R' for text, _, n in contents if text.page == page)}]"
        for page in range(len(pages))
    )
    objects[99] = f"<< /Type /StructTreeRoot /K [100 0 R] /ParentTree << /Nums [{parents}] >> >>"
    content = pdf_file(*pages).decode()
    for page in range(len(pages)):
        contents_entry = f"/Contents {7 + 2 * page} 0 R"
        content = content.replace(contents_entry, f"{contents_entry} /StructParents {page}")
    catalog = "/Catalog /MarkInfo << /Marked true >> /StructTreeRoot 99 0 R"
    content = with_objects(content.replace("/Catalog", catalog), objects)
    return read(tmp_path, "a.pdf", content).only.text.split("\n\n")


@given(st.permutations(range(7)))
def test_words_are_read_in_the_order_of_their_tags_however_they_are_drawn(tmp_path, drawn):
    words = [Text("She has"), Text("no", 85), Text("fever, and 4 x 10", 100)]
    words += [Text("9", 202, 704, size=7), Text("/L of white cells and", 206.2)]
    tree = ("P", *(("Span", word) for word in words), Text("platelets.", y=688))
    found = paragraphs(
        tmp_path, tree, ("P", Text("Seen.", y=660)), order=lambda texts: [texts[n] for n in drawn]
    )
    assert found == ["She has no fever, and 4 x 10⁹/L of white cells and platelets.", "Seen."]


@pytest.mark.parametrize("place", [(40, 700, 1), (380, 760, 0)], ids=["page", "column"])
def test_a_paragraph_goes_on_overleaf_whatever_it_ends_in(tmp_path, place):
    tree = ("P", Text(f"{FULL} Dr."), Text("Varnhagen.", *place))
    assert paragraphs(tmp_path, tree) == [f"{FULL} Dr. Varnhagen."]


@pytest.mark.parametrize("page", [0, 1])
def test_the_items_of_a_list_stay_apart(tmp_path, page):
    items = ("LI", Text(FULL)), ("LI", Text("metformin twice a day with her food", 40, 688, page))
    assert len(paragraphs(tmp_path, ("L", *items))) == 2


@pytest.mark.parametrize("kind", ["Lbl", "LBody"])
def test_an_item_goes_on_in_the_new_list_that_word_begins_overleaf(tmp_path, kind):
    lists = ("L", ("LI", Text(FULL))), ("L", ("LI", (kind, Text("the nurse.", page=1))))
    assert paragraphs(tmp_path, *lists) == [f"{FULL} the nurse."]


def test_a_narrow_space_beside_an_empty_tag_parts_two_words(tmp_path):
    words = Text("also "), Text(" ", 59), Text("required", 59.6)
    assert paragraphs(tmp_path, ("P", *words)) == ["also required"]


def test_a_paragraph_whose_lines_are_tagged_apart_is_whole(tmp_path):
    lines = ("P", Text(FULL)), ("P", Text("the nurse.", y=688))
    assert paragraphs(tmp_path, *lines) == [f"{FULL} the nurse."]


def test_the_lines_of_an_address_stay_apart(tmp_path):
    lines = ["Northern General Hospital", "12 High Street", "Leeds"]
    tree = ("P", *(Text(line, y=700 - 12 * n) for n, line in enumerate(lines)))
    assert paragraphs(tmp_path, tree) == lines


def test_a_label_stays_with_its_item(tmp_path):
    item = ("LI", ("Lbl", Text("1.")), ("LBody", ("P", Text("Rest in bed", 75))))
    assert paragraphs(tmp_path, ("L", item)) == ["1. Rest in bed"]


def test_a_footnote_goes_after_the_paragraph_that_holds_it(tmp_path):
    tree = ("P", Text(FULL), ("Note", ("P", Text("As she says.", y=60))), Text("Odile.", y=688))
    assert paragraphs(tmp_path, tree) == [f"{FULL} Odile.", "As she says."]


@pytest.mark.parametrize("kinds", [("TR", "TD"), ("NonStruct", "NonStruct")])
def test_a_row_that_a_page_s_end_cuts_is_whole(tmp_path, kinds):
    cells = [
        (Text("Seen by Odile", y=50), Text("Varnhagen", page=1)),
        (Text("At the Northern", 122, 50), Text("General", 122, page=1)),
    ]
    row = (kinds[0], *((kinds[1], ("NonStruct", *lines)) for lines in cells))
    assert paragraphs(tmp_path, row) == ["Seen by Odile Varnhagen\tAt the Northern General"]


def test_a_text_of_a_browser_s_cell_is_whole_however_its_lines_begin(tmp_path):
    text = ("NonStruct", Text("Results:"), Text("Haemoglobin: 9", y=688))
    row = ("TR", ("TD", text), ("TD", ("NonStruct", Text("Low", 160))))
    assert paragraphs(tmp_path, ("Table", row)) == ["Results: Haemoglobin: 9\tLow"]


def test_cells_are_read_from_the_left_in_whatever_order_they_are_tagged(tmp_path):
    row = ("TR", *(("TD", Text(word, x)) for word, x in [("12", 40), ("56", 70), ("34", 55)]))
    assert paragraphs(tmp_path, ("Table", row)) == ["12\t34\t56"]


def test_a_row_that_is_wider_than_a_page_is_read_page_by_page(tmp_path):
    cells = [Text(f"{page}{n}", 40 + 50 * n, page=page) for page in (0, 1) for n in (0, 1)]
    row = ("TR", *(("TD", cell) for cell in cells))
    assert paragraphs(tmp_path, ("Table", row)) == ["00\t01\t10\t11"]


def test_headings_that_are_drawn_again_on_each_page_are_read_once(tmp_path):
    headings = [("TH", Text(word, x), Text(word, x, page=1)) for word, x in [("A", 40), ("B", 99)]]
    rows = [
        ("TR", ("TD", Text(drug, 40, 688, page)), ("TD", Text(dose, 99, 688, page)))
        for page, (drug, dose) in enumerate([("Zinc", "low"), ("Iron", "high")])
    ]
    found = paragraphs(tmp_path, ("Table", ("TR", *headings), *rows))
    assert [row for row in found if row != "A\tB"] == ["Zinc\tlow", "Iron\thigh"]


@pytest.mark.parametrize("is_in_cell", [False, True])
def test_a_line_that_comes_again_overleaf_is_no_repeated_heading(tmp_path, is_in_cell):
    tree = ("P", Text("5 mg", y=50), Text("5 mg", page=1))
    if is_in_cell:
        tree = ("Table", ("TR", ("TD", tree), ("TD", Text("Zinc", 160, 50))))
    assert " ".join(paragraphs(tmp_path, tree)).count("5 mg") == 2


def test_text_with_no_tag_is_kept_in_its_place_and_cuts_no_paragraph(tmp_path):
    tree = ("P", Text(FULL), Text("Odile.", y=688)), ("P", Text(f"{FULL} us.", y=600))
    untagged = [Text("Printed today", y=30), Text("Ward 7", y=780), Text("A label", 420, 694)]
    assert paragraphs(tmp_path, *tree, untagged=untagged) == [
        "Ward 7",
        f"{FULL} Odile.",
        "A label",
        f"{FULL} us.",
        "Printed today",
    ]


def test_pages_keep_their_order_however_their_frames_are_tagged(tmp_path):
    tree = ("P", Text("Then this.", page=1)), ("P", Text("First that."))
    assert paragraphs(tmp_path, *tree) == ["First that.", "Then this."]


@given(
    st.lists(
        st.tuples(
            st.integers(0, 5),
            st.integers(0, 6),
            st.integers(0, 1),
            st.lists(st.sampled_from(["P", "TR", "TD", "NonStruct", "LI", "Figure"]), max_size=3),
        ),
        min_size=1,
        max_size=15,
        unique_by=lambda text: text[:3],
    ),
    st.sampled_from(["Sect", "TR", "P", "NonStruct"]),
)
def test_no_word_is_lost_or_doubled_however_it_is_tagged(tmp_path, texts, outer):
    elements, words = [], []
    for number, (x, y, page, kinds) in enumerate(texts):
        words.append(f"w{chr(97 + number)}")
        element = Text(words[-1], 40 + 50 * x, 700 - 12 * y, page)
        for kind in kinds:
            element = (kind, element)
        elements.append(element)
    assert sorted(" ".join(paragraphs(tmp_path, (outer, *elements))).split()) == words


def test_a_browser_s_tight_row_goes_on_overleaf(tmp_path):
    first = "NonStruct", ("NonStruct", Text("A scan that"), Text("shows it", page=1))
    second = "NonStruct", ("NonStruct", Text("Fresh serum", 118), Text("lacked it", 118, page=1))
    assert paragraphs(tmp_path, ("NonStruct", first, second)) == [
        "A scan that shows it\tFresh serum lacked it"
    ]
