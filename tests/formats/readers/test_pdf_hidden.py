"""A PDF's text that no viewer shows, and what else its pages hold beside their text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.readers.office_files import PICTURE, pdf_file, placed
from tests.formats.readers.reading import read

SEEN, NAME = placed(40, 700, "Seen."), placed(40, 600, "Odile")
BOX, LOGO = "38 595 34 16 re", "q 60 0 0 20 30 595 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
STRIPES = "q 600 0 0 800 0 0 cm BI /W 600 /H 1 /BPC 8 /CS /G ID " + " ~" * 300 + " EI Q "


def stream(number, entries, drawing):
    return (
        f"{number} 0 obj << /Subtype /Form /BBox [0 0 600 800] {entries} /Length {len(drawing)} >>"
        f"\nstream\n{drawing}\nendstream endobj\n"
    )


NOT_AT_HAND = (
    "/Z << /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts "
    "[<< /Subtype /CIDFontType0 /BaseFont /STSong-Light >>] >>"
)


def read_page(tmp_path, drawing, entries="", name=NAME, **options):
    """The page may use two layers, two transparencies, and two forms that draw the name."""
    resources = (
        "/Properties << /Off 90 0 R /On 91 0 R >> /XObject << /Hidden 92 0 R /Moved 93 0 R >> "
        "/ExtGState << /Clear << /ca 0 >> /Pale << /ca 0.3 >> >>"
    )
    layers = "/OCProperties << /OCGs [90 0 R 91 0 R] /D << /OFF [90 0 R] >> >>"
    objects = "".join(f"{n} 0 obj << /Type /OCG /Name ({n}) >> endobj\n" for n in (90, 91))
    objects += stream(92, "/OC 90 0 R", name) + stream(93, "/Matrix [1 0 0 1 50 -50]", name)
    content = (
        pdf_file(drawing, page_entries=entries)
        .decode()
        .replace("/Resources <<", f"/Resources << {resources}")
        .replace("/Font <<", f"/Font << {NOT_AT_HAND}")
        .replace("/Catalog", f"/Catalog {layers}")
        .replace("\nxref", f"\n{objects}xref")
    )
    return read(tmp_path, "a.pdf", content, **options)


@pytest.mark.parametrize("entries", ["", "/Rotate 90", "/CropBox [20.3 30.6 500 750] /Rotate 270"])
@pytest.mark.parametrize(
    ("drawing", "is_shown"),
    [
        (placed(700, 600, "Odile"), False),
        (placed(40, -20, "Odile"), False),
        (placed(40, 600, "Odile", mode=3), False),
        (placed(40, 600, "Odile", mode=7), False),
        (placed(40, 600, "Odile", mode=1), True),
        (f"/Clear gs {NAME}", False),
        (f"/Pale gs {NAME}", True),
        (f"/OC /Off BDC {NAME} EMC", False),
        (f"/OC /On BDC {NAME} EMC", True),
        (f"/OC /On BDC {NAME} EMC /OC /Off BDC {placed(40, 600, 'Maria')} EMC", True),
        (f"/OC /Off BDC {NAME} EMC {NAME}", True),
        ("/Hidden Do", False),
        ("/Moved Do", True),
        ("1 0 0 1 0 -700 cm /Moved Do", False),
        (f"0 0 9 9 re W n {NAME}", False),
        (f"0 0 65 800 re W n {NAME}", True),
        (f"1 g {NAME}", False),
        (f"{BOX} f 1 g {NAME}", True),
        (f"{BOX} f 1 g {BOX} f {NAME}", False),
        (f"q /Clear gs {BOX} f Q 1 g {NAME}", False),
        (f"30 590 60 30 re 32 592 56 26 re f* 1 g {NAME}", False),
        (f"{BOX} f {NAME}", False),
        (f"{NAME} {BOX} f", False),
        (f"{NAME} 1 g {BOX} f 0 g {NAME}", True),
        (f"{NAME} 14 w 38 603 m 72 603 l S", False),
        (f"{NAME} /Pale gs 1 1 0 rg {BOX} f", True),
        (NAME + LOGO, False),
        (PICTURE + NAME + LOGO, False),
        (LOGO + NAME, True),
        (PICTURE + NAME, True),
    ],
)
def test_text_is_read_only_if_it_shows(tmp_path, entries, drawing, is_shown):
    result = read_page(tmp_path, f"{placed(40, 700, 'Seen ' * 50, 3)} q {drawing} Q", entries)
    assert result.only.text.split() == ["Seen"] * 50 + ["Odile"] * is_shown
    assert ("hidden text" in result.notes) == (not is_shown or drawing.count("Tj") > 1)


@given(st.lists(st.booleans(), min_size=5, max_size=5), st.sampled_from(["0 g", "1 g"]))
def test_the_words_of_a_line_that_boxes_cover_are_left_out(tmp_path, are_covered, colour):
    words, drawing, x = ["Mrs", "Odile", "Varnhagen", "is", "67"], "", 76
    for word, is_covered in zip(words, are_covered, strict=True):
        drawing += f"{x} 697 {6 * len(word)} 12 re f " * is_covered
        x += 6 * len(word) + 6
    result = read_page(
        tmp_path, f"{placed(40, 700, ' '.join(['Today', *words]))} {colour} {drawing}"
    )
    kept = [word for word, is_covered in zip(words, are_covered, strict=True) if not is_covered]
    assert result.only.text.split() == ["Today", *kept]
    assert ("hidden text" in result.notes) == any(are_covered)


@pytest.mark.parametrize("clip", ["", "0 0 570 800 re W n "])
@pytest.mark.parametrize("pieces", [["She is Odile Varnhagen"], ["She is ", "Odile ", "Varnhagen"]])
def test_a_line_that_runs_over_an_edge_is_read_whole(tmp_path, clip, pieces):
    xs = 550, 592, 628
    line = "".join(placed(x, 700, piece) for x, piece in zip(xs, pieces, strict=False))
    result = read_page(tmp_path, clip + line + placed(900, 700, "Far") + placed(620, 680, "Off"))
    assert result.only.text == "She is Odile Varnhagen" and "hidden text" in result.notes


def test_large_letters_in_hairlines_are_read(tmp_path):
    panel = "/Pale gs 1 1 0 rg 0 0 600 800 re f"
    drawing = f"0.1 w {placed(40, 600, 'L T', 90, mode=1)} {panel}"
    assert read_page(tmp_path, drawing).only.text == "L T"


@pytest.mark.parametrize(
    ("cover", "text"), [("3 w 20 580 99 50 re S", "患者"), ("38 595 23 16 re f", "")]
)
@pytest.mark.parametrize("latin", ["", "CT"])
def test_a_font_that_is_not_at_hand_is_read_unless_it_is_covered(tmp_path, cover, text, latin):
    codes = f"患者{latin}".encode("utf-16-be").hex()
    result = read_page(tmp_path, f"{SEEN} BT /Z 10 Tf 40 600 Td <{codes}> Tj ET {cover}")
    assert "".join(result.only.text.split()) == f"Seen.{text}{latin}"


@pytest.mark.parametrize(
    ("drawing", "is_shown"),
    [
        ("3 Tr {}", False),
        ("1 g {}", False),
        (f"{BOX} f {{}}", False),
        (f"{BOX} f 1 g {{}}", True),
        ("/Clear gs {}", False),
        ("/Pale gs {}", True),
        ("/OC /Off BDC {} EMC", False),
        ("/OC /On BDC {} EMC", True),
        ("/Hidden Do", False),
        ("/Moved Do", True),
        ("1 0 0 1 0 -700 cm {}", False),
        ("0 0 9 9 re W n {}", False),
    ],
)
def test_a_font_that_is_not_at_hand_is_read_only_if_it_would_show(tmp_path, drawing, is_shown):
    name = "BT /Z 10 Tf 40 600 Td <60a38005> Tj ET"
    result = read_page(tmp_path, SEEN + drawing.format(name), name=name)
    assert result.only.text.split() == ["Seen.", *["患者"] * is_shown]
    assert ("hidden text" in result.notes) == (not is_shown)


def test_unpainted_text_is_read_where_curves_draw_its_letters(tmp_path):
    curves = "40 600 m 45 610 50 610 55 600 c 60 610 65 610 70 600 c f"
    assert read_page(tmp_path, curves + " " + placed(40, 600, "Odile", mode=3)).only.text == "Odile"


def test_a_highlight_hides_none_of_a_scan_s_words(tmp_path):
    highlight = "/Annots [<< /Subtype /Highlight /C [1 1 0] /Rect [36 592 176 614] >>]"
    drawing = PICTURE + placed(40, 600, "Give 1.7 mg", mode=3)
    assert read_page(tmp_path, drawing, highlight).only.text == "Give 1.7 mg"


def test_an_annotation_may_cover_text(tmp_path):
    square = "/Annots [<< /Subtype /Square /IC [0 0 0] /Rect [36 592 76 614] >>]"
    assert read_page(tmp_path, SEEN + NAME, square).only.text == "Seen."


@pytest.mark.parametrize(
    "drawing",
    [
        PICTURE + placed(40, 600, "Odile", mode=3),
        LOGO + placed(40, 600, "Odile", mode=3),
        f"{PICTURE} /Clear gs {NAME}",
        NAME + PICTURE,
    ],
    ids=["unpainted", "on a small picture", "transparent", "under the scan"],
)
def test_unseen_text_on_a_picture_is_its_recognised_text(tmp_path, drawing):
    result = read_page(tmp_path, drawing)
    assert result.only.text == "Odile" and "OCR" in result.notes and "hidden" not in result.notes


@pytest.mark.parametrize(
    ("inked", "lines", "is_scan"),
    [("lines", 3, True), ("nothing", 3, False), ("all", 3, False), ("lines", 1, False)],
)
def test_text_under_a_small_picture_is_read_if_that_is_its_scan(tmp_path, inked, lines, is_scan):
    """The picture has a pixel for each point, and strokes for letters."""
    strokes, blank = "~~ " * 20, "~" * 60
    rows = {"lines": [strokes] * 6 + [blank] * 14, "nothing": [blank] * 20, "all": [strokes] * 20}
    height, pixels = 20 * lines, "".join(rows[inked] * lines)
    picture = f"BI /W 60 /H {height} /BPC 8 /CS /G ID {pixels} EI"
    scan = f"q 60 0 0 {height} 40 {606 - height} cm {picture} Q"
    words = "".join(placed(40, 600 - 20 * line, "Odile Varn") for line in range(lines))
    result = read_page(tmp_path, SEEN + words + scan)
    assert result.only.text.split() == ["Seen.", *["Odile", "Varn"] * lines * is_scan]
    assert ("OCR" in result.notes, "hidden text" in result.notes) == (is_scan, not is_scan)


def test_recognised_text_is_left_out_where_the_scan_is_covered(tmp_path):
    result = read_page(tmp_path, f"{STRIPES} {placed(40, 600, 'Odile is well', mode=3)} {BOX} f")
    assert result.only.text == "is well" and "hidden text" in result.notes


@pytest.mark.parametrize(
    ("drawing", "note"),
    [
        (LOGO, "the pictures"),
        ("20 698 10 10 re S", "ticked"),
        ("40 703 m 70 703 l S", "struck out"),
        ("40 698 m 70 698 l S", ""),
    ],
)
def test_what_is_drawn_beside_the_text_is_named(tmp_path, drawing, note):
    result = read_page(tmp_path, SEEN + drawing)
    assert result.only.text == "Seen."
    assert note in result.notes and bool(note) == bool(result.notes)
