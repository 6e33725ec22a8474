"""Fonts that name other characters than they draw, as those of many journals do."""

import io
from functools import cache
from itertools import product
from pathlib import Path
from unicodedata import normalize

import matplotlib
import pytest
from fontTools import subset
from fontTools.ttLib import TTFont

from pal.errors import PalError
from tests.formats.readers.office_files import pdf_file, placed, with_objects
from tests.formats.readers.reading import read

FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
TEXT = "the patient was given warfarin by a doctor"


@cache
def embedded(characters, name, scale):
    """The numbers and widths of the characters' glyphs, and a font that has only those."""
    font, cutter = TTFont(FONTS / f"{name}.ttf"), subset.Subsetter(subset.Options(retain_gids=True))
    cutter.populate(text=characters)
    cutter.subset(font)
    font["head"].unitsPerEm = round(font["head"].unitsPerEm / scale)
    font.save(data := io.BytesIO())
    glyphs = [font.getBestCmap()[ord(character)] for character in characters]
    widths = [1000 * font["hmtx"][glyph][0] // font["head"].unitsPerEm for glyph in glyphs]
    return list(map(font.getGlyphID, glyphs)), widths, data.getvalue().hex()


def read_glyphs(tmp_path, shown, said, drawing, name="DejaVuSerif-Bold", called="Pi", scale=1):
    """The font /S draws each of `shown`, and says that it is the one of `said`.

    Each {} in the drawing is replaced by one of them, and {all} by them all. The font is embedded
    from the file `name`, and the PDF has it `called` something else.
    """
    ids, widths, data = embedded(shown, name, scale)
    codes = [f"{id_:04x}" for id_ in ids]
    named = [(code, each) for code, each in zip(codes, said, strict=True) if each]
    pairs = {f"<{code}> <{each.encode('utf-16-be').hex()}>" for code, each in named}
    table = f"begincmap {len(pairs)} beginbfchar {' '.join(sorted(pairs))} endbfchar endcmap"
    sizes = " ".join(f"{id_} [{width}]" for id_, width in zip(ids, widths, strict=True))
    font = (
        "/S << /Subtype /Type0 /BaseFont /Pi /Encoding /Identity-H /ToUnicode 90 0 R "
        "/DescendantFonts [<< /Subtype /CIDFontType2 /BaseFont /Pi /CIDToGIDMap /Identity "
        f"/W [{sizes}] /FontDescriptor << /FontName /Pi /Flags 4 /FontFile2 91 0 R >> >>] >>"
    )
    objects = {
        90: f"<< /Length {len(table)} >>\nstream\n{table}\nendstream",
        91: f"<< /Length {len(data)} /Filter /ASCIIHexDecode >>\nstream\n{data}\nendstream",
    }
    font = font.replace("/Pi", f"/{called}")
    page = pdf_file(drawing.format(*codes, all="".join(codes))).decode()
    return read(
        tmp_path, "a.pdf", with_objects(page.replace("/Font <<", f"/Font << {font}"), objects)
    )


BETWEEN = "BT /F 10 Tf 40 700 Td (Given 5) Tj /S 10 Tf <{}> Tj /F 10 Tf (g today) Tj ET"
MISNAMED = "μm μl =5 =¼ ±6 <, >. ≥$ +þ ×3 °8 βb ΔD −2 ©D ©# αa κk ▲~ ↔$ ≤\x01"


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 800 0 cm "])
@pytest.mark.parametrize(("shown", "said"), MISNAMED.split())
def test_a_misnamed_sign_is_read_by_its_shape(tmp_path, shown, said, turn):
    result = read_glyphs(tmp_path, shown, said, turn + BETWEEN)
    assert result.only.text == f"Given 5{shown}g today"
    assert "by their shapes" in result.notes


@pytest.mark.parametrize("name", ["DejaVuSerif-Italic", "DejaVuSansMono-Bold"])
def test_characters_that_stand_alone_in_an_honest_font_are_left_as_they_are(tmp_path, name):
    characters = "abdemnpvxyPAI0158*,.<(-µ|{"
    drawing = " ".join(
        f"BT /S 10 Tf {40 + 15 * n} 700 Td <{{}}> Tj ET" for n in range(len(characters))
    )
    result = read_glyphs(tmp_path, characters, characters, drawing, name)
    assert "".join(result.only.text.split()) == characters and not result.notes


@pytest.mark.parametrize("called", ["Pi", "AdvP4C4E74"])
@pytest.mark.parametrize(("shown", "said"), [("+++", "þþþ"), (")=(", "Þ¼ð"), ("αβγ", "abg")])
def test_signs_that_stand_together_spell_no_word(tmp_path, shown, said, called):
    result = read_glyphs(tmp_path, shown, said, BETWEEN.replace("{}", "{all}"), called=called)
    assert result.only.text == f"Given 5{shown}g today"


@pytest.mark.parametrize(("shown", "said"), ["➤4", "Ѧ&", "ʕ£"])
def test_an_odd_shape_changes_a_character_only_in_a_suspect_font(tmp_path, shown, said):
    for called in ("Quirk-Bold", "AdvP80675"):
        result = read_glyphs(tmp_path, shown, said, BETWEEN, "DejaVuSans", called)
        assert (result.only.text == f"Given 5{said}g today") == (called == "Quirk-Bold")


def test_a_font_with_an_ordinary_name_is_known_by_its_plainly_misnamed_glyphs(tmp_path):
    result = read_glyphs(tmp_path, "=α<", "5a8", BETWEEN.replace("{}", "{all}"), called="Extras")
    assert result.only.text == "Given 5=α<g today"


@pytest.mark.parametrize(("shown", "said"), ["´\x13", "¨€", "☑7", "ﬁ\x1f"])
def test_accents_boxes_and_ligatures_are_not_taken_for_other_signs(tmp_path, shown, said):
    text = read_glyphs(tmp_path, shown, said, BETWEEN, "DejaVuSans").only.text
    assert normalize("NFKC", text) == normalize("NFKC", f"Given 5{shown}g today")


def test_an_unnamed_glyph_among_an_honest_font_s_words_is_read_by_its_shape(tmp_path):
    drawing = "BT /S 10 Tf 40 700 Td <{all}> Tj ET"
    result = read_glyphs(tmp_path, f"{TEXT} ±5", f"{TEXT} \x035", drawing, called="Serif")
    assert result.only.text == f"{TEXT} ±5"


@pytest.mark.parametrize(("letter", "called"), [*product("adelrt", ["Pi"]), ("k", "RomanCaps10")])
def test_a_small_capital_is_read_as_its_letter(tmp_path, letter, called):
    result = read_glyphs(tmp_path, letter.upper(), letter, BETWEEN, called=called, scale=0.7)
    assert result.only.text == f"Given 5{letter}g today" and not result.notes


def test_signs_of_one_size_are_told_apart_though_they_have_one_name(tmp_path):
    drawing = f"{placed(40, 720, TEXT)} BT /S 10 Tf 40 700 Td <{{all}}> Tj ET"
    assert read_glyphs(tmp_path, "<>", "\ufffd\ufffd", drawing).only.text.endswith("<>")


def test_a_misnamed_glyph_that_is_no_known_sign_is_read_as_unknown(tmp_path):
    result = read_glyphs(tmp_path, "➤", "7", BETWEEN, "DejaVuSans")
    assert result.only.text == "Given 5\ufffdg today" and "no known character" in result.notes


@pytest.mark.parametrize("name", ["DejaVuSerif-Bold", "DejaVuSansMono"])
def test_an_honest_text_is_read_as_it_is(tmp_path, name):
    result = read_glyphs(tmp_path, TEXT, TEXT, "BT /S 10 Tf 40 700 Td <{all}> Tj ET", name)
    assert result.only.text == TEXT and not result.notes


@pytest.mark.parametrize("called", ["Pi", "Serif"])
@pytest.mark.parametrize("shift", [3, 7, 13])
def test_a_text_whose_font_names_the_wrong_letters_is_refused(tmp_path, shift, called):
    said = "".join(chr(97 + (ord(each) - 97 + shift) % 26) if each > " " else " " for each in TEXT)
    with pytest.raises(PalError, match="do not say which letters"):
        read_glyphs(tmp_path, TEXT, said, "BT /S 10 Tf 40 700 Td <{all}> Tj ET", called=called)


def test_a_text_whose_font_names_only_private_characters_is_refused(tmp_path):
    said = "".join(chr(0xE000 + ord(each)) if each > " " else " " for each in TEXT)
    with pytest.raises(PalError, match="do not say which letters"):
        read_glyphs(tmp_path, TEXT, said, "BT /S 10 Tf 40 700 Td <{all}> Tj ET", called="Serif")


def test_a_sign_with_a_private_code_beyond_the_first_plane_is_read_by_its_shape(tmp_path):
    result = read_glyphs(tmp_path, "±", ["\U000f8020"], BETWEEN)
    assert result.only.text == "Given 5±g today"


def test_a_misnamed_accent_joins_its_letter(tmp_path):
    drawing = "BT /S 10 Tf 46.5 700 Td <{}> Tj ET " + placed(40, 700, "Muller was seen.")
    assert read_glyphs(tmp_path, "¨", "€", drawing).only.text == "Müller was seen."


@pytest.mark.parametrize(("x", "text"), [(73, "Qubit®"), (79, "Qubit\ufffdR")])
def test_a_letter_within_a_ring_is_one_sign(tmp_path, x, text):
    drawing = placed(40, 700, "Qubit") + "BT /S 10 Tf 70 700 Td <{}> Tj ET "
    drawing += placed(x, 701.5, "R", 5) + placed(40, 600, TEXT)
    result = read_glyphs(tmp_path, "○", "V", drawing, "DejaVuSans", "AdvP80516")
    assert result.only.text.replace(" ", "").split()[0] == text


def test_an_unnamed_glyph_with_the_code_of_a_capital_is_not_taken_for_one(tmp_path):
    drawing = "BT /S 10 Tf 40 700 Td <{all}> Tj ET"
    said = [*TEXT, "", "s"]
    result = read_glyphs(tmp_path, f"{TEXT}`s", said, drawing, called="AdvPS_TTR")
    assert result.only.text == f"{TEXT}`s"
