"""Word, PDF and HTML as raw text, and the files that PAL cannot read."""

import html
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal import limits
from pal.errors import PalError
from pal.text.segmentation import cut
from tests.formats.readers.office_files import (
    PICTURE,
    docx,
    drawn,
    paragraph,
    pdf,
    pdf_file,
    run,
    word_file,
    xlsx,
    zipped,
)
from tests.formats.readers.reading import WORDS, lines, read

OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)
BOX = f"<w:txbxContent>{paragraph('In a box')}</w:txbxContent>"
PARAGRAPHS = st.lists(st.lists(st.sampled_from([*WORDS, "<b>", "&"]), min_size=1), min_size=1)


def field(*codes, result=""):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")
    )
    code = "".join(f"<w:r><w:instrText>{piece}</w:instrText></w:r>" for piece in codes)
    return begin + code + (separate + run(result)) * bool(result) + end


def cell(*texts):
    return f"<w:tc>{''.join(map(paragraph, texts))}</w:tc>"


@pytest.mark.parametrize(
    "edition",
    [{}, {"namespace": "http://purl.oclc.org/ooxml/wordprocessingml/main", "main": "document2"}],
)
def test_every_part_of_a_word_file_is_read_once(tmp_path, edition):
    either = f"<x:Choice>{BOX}</x:Choice><x:Fallback>{BOX}</x:Fallback>"
    body = (
        f"<w:p>{run('Åsa to')}<w:r><x:AlternateContent>{either}</x:AlternateContent></w:r>"
        f"<w:hyperlink>{run('ok it.')}</w:hyperlink>"
        "<w:r><w:instrText>PAGE</w:instrText></w:r></w:p>"
        f"<w:tbl><w:tr>{cell('Drug')}{cell('')}{cell('75 mg', 'daily')}</w:tr></w:tbl>"
        f"<w:sdt><w:sdtContent>{paragraph('In a control')}</w:sdtContent></w:sdt>"
    )
    parts = {kind: paragraph(kind) for kind in ("footer", "endnotes", "footnotes", "header")}
    result = read(tmp_path, "a.docx", word_file(body, **edition, **parts))
    assert result.only.text.split("\n\n") == [
        *("header", "Åsa took it.", "In a box", "Drug\t\t75 mg", "daily", "In a control"),
        *("footnotes", "endnotes", "footer"),
    ]
    assert not result.notes


@pytest.mark.parametrize(
    ("inside", "text", "note"),
    [
        (f"<w:del>{run('5')}</w:del><w:ins>{run('7')}</w:ins>", "7", "tracked changes"),
        (f"<w:moveFrom>{run('x')}</w:moveFrom>", "", "tracked changes"),
        (run("x", "<w:vanish/>"), "", "hidden text"),
        (run("x", '<w:vanish w:val="0"/>'), "x", ""),
        (run("x", '<w:highlight w:val="yellow"/>'), "x", "not as annotation"),
        (run("x", "<w:strike/>"), "x", "struck out"),
        ("<w:r><w:commentReference/></w:r>", "", "comments"),
        ("<w:r><w:drawing><x:blip/></w:drawing></w:r>", "", "pictures"),
        ("<w:r><w:object><x:OLEObject/></w:object></w:r>", "", "embedded"),
        ("<w:r><w:fldChar><w:ffData><w:checkBox/></w:ffData></w:fldChar></w:r>", "", "ticked"),
        (run("10") + run("9", '<w:vertAlign w:val="superscript"/>'), "10⁹", ""),
        (run("10") + run("9", '<w:position w:val="8"/>'), "10⁹", ""),
        (run("10") + run("9", '<w:position w:val="1"/>'), "109", ""),
        (run("7") + run("1;2ab", '<w:vertAlign w:val="superscript"/>'), "7¹;²ab", ""),
        (run("log") + run("2", '<w:vertAlign w:val="subscript"/>') + run("8"), "log₂8", ""),
        (
            f"<x:oMath>{run('1')}<x:f><x:num>{run('1')}</x:num><x:den>{run('2')}</x:den></x:f>"
            "</x:oMath>",
            "1 1/2",
            "equations",
        ),
        (
            "</w:p><w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>" + run("a") + "</w:p><w:p>",
            "\n\na",
            "tracked changes",
        ),
        (
            "</w:p><w:p><w:pPr><w:rPr><w:vanish/></w:rPr></w:pPr>" + run("a") + "</w:p><w:p>",
            "\n\na",
            "",
        ),
        (run("x", "<w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange>"), "x", ""),
        (f"<w:r><w:rPr><w:vanish/></w:rPr>{BOX}</w:r>", "", "hidden text"),
        (f'<w:r><x:anchor><x:docPr hidden="1"/>{BOX}</x:anchor></w:r>', "", "hidden text"),
        (f"<w:del><w:r>{BOX}</w:r></w:del>", "", "tracked changes"),
        ('<w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><x:symEx x:char="1F60A"/></w:r>', "😊", ""),
        (run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "μg", ""),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>', "≥", ""),
        (field("SYMBOL 1", '79 \\f "Symbol"'), "≥", ""),
        (field('SYMBOL 179 \\f "Symbol"', result="≥"), "≥", ""),
        (field("EQ \\O(x,¯)"), "\ufffd", "symbols"),
        (run("<", "<w:u/>") + run("5"), "≤5", ""),
        (run("<", '<w:u w:val="none"/>'), "<", ""),
        (run("<", "<w:u/>") + run("5", "<w:u/>"), "<5", ""),
        (
            '</w:p><w:p><w:pPr><w:framePr w:dropCap="drop"/></w:pPr>' + run("T") + "</w:p><w:p>",
            "\n\nT",
            "",
        ),
        ('<w:r><w:sym w:font="Webdings" w:char="F061"/></w:r>', "\ufffd", "symbols"),
        (run("met\xadformin"), "metformin", ""),
        ("<w:r><w:tab/><w:noBreakHyphen/><w:softHyphen/><w:br/></w:r>", "\t-\n", ""),
    ],
)
def test_what_plain_text_cannot_hold_of_a_word_file_is_named(tmp_path, inside, text, note):
    result = read(tmp_path, "a.docx", word_file(f"<w:p>{run('(')}{inside}{run(')')}</w:p>"))
    assert result.only.text == f"({text})"
    assert note in result.notes and bool(note) == bool(result.notes)


def test_a_merged_cell_of_a_word_table_shifts_no_other(tmp_path):
    wide = f'<w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr>{paragraph("A")}</w:tc>'
    late = '<w:trPr><w:gridBefore w:val="2"/></w:trPr>'
    body = f"<w:tbl><w:tr>{wide}{cell('B')}</w:tr><w:tr>{late}{cell('C')}</w:tr></w:tbl>"
    assert read(tmp_path, "a.docx", word_file(body)).only.text == "A\t\tB\n\n\t\tC"


def test_a_named_style_raises_or_hides_text_in_word(tmp_path):
    styles = (
        '<w:style w:styleId="A"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
        '<w:style w:styleId="B"><w:basedOn w:val="A"/></w:style>'
        '<w:style w:styleId="C"><w:basedOn w:val="C"/><w:rPr><w:vanish/></w:rPr></w:style>'
    )
    runs = (run(text, f'<w:rStyle w:val="{name}"/>') for text, name in ("1D", "2B", "3C"))
    content = word_file(f"<w:p>{''.join(runs)}</w:p>", styles=styles)
    assert read(tmp_path, "a.docx", content).only.text == "1²"


def styled(text, paragraph_style="", run_style=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{paragraph_style}"/></w:pPr>{run(text, run_style)}</w:p>'


HIDING = "<w:rPr><w:vanish/></w:rPr>"
SEEN = '<w:vanish w:val="0"/>'
TABLE = "<w:tbl><w:tblPr>{}</w:tblPr><w:tr><w:trPr>{}</w:trPr>" + cell("B") + "</w:tr></w:tbl>"


@pytest.mark.parametrize(
    ("body", "styles", "text", "note"),
    [
        (styled("B", "Hint"), "", "A", "hidden"),
        (styled("B", "Child"), "", "A", "hidden"),
        (styled("B", "Hint", SEEN), "", "A\n\nB", ""),
        (styled("B", "Hint", '<w:rStyle w:val="Child"/>'), "", "A\n\nB", ""),
        (TABLE.format('<w:tblStyle w:val="Hint"/>', ""), "", "A", "hidden"),
        (TABLE.format("", "<w:del/>"), "", "A", "tracked changes"),
        (
            paragraph("B"),
            f"<w:docDefaults><w:rPrDefault>{HIDING}</w:rPrDefault></w:docDefaults>",
            "A",
            "hidden",
        ),
        (
            paragraph("B"),
            f'<w:style w:type="paragraph" w:default="1" w:styleId="N">{HIDING}</w:style>',
            "A",
            "hidden",
        ),
    ],
)
def test_what_word_does_not_show_is_left_out_and_named(tmp_path, body, styles, text, note):
    styles += f'<w:style w:styleId="Hint">{HIDING}</w:style>'
    styles += '<w:style w:styleId="Child"><w:basedOn w:val="Hint"/></w:style>'
    result = read(tmp_path, "a.docx", word_file(styled("A", "", SEEN) + body, styles=styles))
    assert result.only.text == text
    assert note in result.notes and bool(note) == bool(result.notes)


@pytest.mark.parametrize("is_on", [False, True])
@pytest.mark.parametrize("pages", ["first", "even"])
def test_a_header_that_is_turned_off_is_hidden_text(tmp_path, pages, is_on):
    section = f'<w:headerReference w:type="{pages}" x:id="header"/>' + "<w:titlePg/>" * is_on
    parts = {"header": paragraph("Old"), "settings": "<w:evenAndOddHeaders/>" * is_on}
    content = word_file(f"{paragraph('A')}<w:sectPr>{section}</w:sectPr>", **parts)
    result = read(tmp_path, "a.docx", content)
    assert result.only.text == "Old\n\n" * is_on + "A" and ("hidden" in result.notes) != is_on


@given(paragraphs=PARAGRAPHS, width=st.integers(1, 9))
def test_markup_inside_words_changes_no_text(tmp_path, paragraphs, width):
    texts = list(map(" ".join, paragraphs))
    pieces = [[text[n : n + width] for n in range(0, len(text), width)] for text in texts]
    body = "".join(f"<w:p>{''.join(map(run, runs))}</w:p>" for runs in pieces)
    page = "".join("<p>\n" + "".join(f"<i>{html.escape(r)}</i>" for r in runs) for runs in pieces)
    assert read(tmp_path, "a.docx", word_file(body)).only.text == "\n\n".join(texts)
    assert read(tmp_path, "a.html", page).only.text == "\n\n".join(texts)


def test_a_word_file_gets_no_text_from_another_file(tmp_path):
    (tmp_path / "other.txt").write_text("Elsewhere")
    prolog = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    with pytest.raises(PalError, match="damaged"):
        read(tmp_path, "a.docx", word_file("<w:p><w:r><w:t>&e;</w:t></w:r></w:p>", prolog=prolog))


def test_a_sentence_of_a_pdf_runs_on_over_lines_and_pages(tmp_path):
    first = drawn("The patient was sent home with a well-", "known drug, and with advice on")
    result = read(tmp_path, "a.pdf", pdf_file(first, "", drawn("her diet. Åsa is well.")))
    assert cut(result.only.text, "en").replace("\t", " ").splitlines() == [
        "The patient was sent home with a well - known drug , and with advice on her diet .",
        "Åsa is well .",
    ]
    assert not result.notes


def test_each_line_of_a_pdf_is_judged_by_its_neighbours(tmp_path):
    wrapped = [
        "She has had hypertension for years, and saw Odile",
        "Varnhagen, who found that her hyper-",
    ]
    others = [
        "Drugs",
        "1. Aspirin, to be taken with water daily",
        "2. Warfarin",
        *"ABC",
        "small print " * 10,
    ]
    text = read(
        tmp_path, "a.pdf", pdf_file(drawn(*wrapped, "tension was mild.", *others))
    ).only.text
    assert text.split("\n\n") == [
        f"{wrapped[0]} Varnhagen, who found that her hypertension was mild.",
        *map(str.strip, others),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pdf", pdf_file(PICTURE, "")),
        ("a.pdf", pdf_file(PICTURE + drawn("Fax from ward 3, page 1"))),
        ("a.docx", word_file("<w:p><w:r><x:blip/></w:r></w:p>")),
    ],
    ids=["bare", "stamped", "in Word"],
)
def test_a_scan_is_refused_as_such(tmp_path, name, content):
    (problem,) = read(tmp_path, name, content, problems=True).findings.problems
    assert "is a scan" in problem and "OCR" in problem
    result = read(tmp_path, name, content, resolve=True)
    assert not result.sources and "left out" in result.notes


def test_a_recognised_page_is_read_and_one_that_is_not_is_named(tmp_path):
    result = read(tmp_path, "a.pdf", pdf_file(PICTURE + drawn("Seen.", mode=3), PICTURE))
    assert result.only.text == "Seen."
    assert "scanned pages" in result.notes and "(page 2)" in result.notes


@pytest.mark.parametrize(
    ("kind", "note"), [("Widget", "forms"), ("FreeText", "comments"), ("Link", "")]
)
def test_what_lies_on_a_pdf_is_named(tmp_path, kind, note):
    entries = f"/Annots [<< /Type /Annot /Subtype /{kind} /Rect [0 0 9 9] >>]"
    result = read(tmp_path, "a.pdf", pdf_file(drawn("Seen."), page_entries=entries))
    assert note in result.notes and bool(note) == bool(result.notes)


@pytest.mark.parametrize(
    ("page", "text", "note"),
    [
        ("<style>p {}</style><script>a<b</script><p>A &amp;\n B<!-- c -->", "A & B", ""),
        ("<h1>A</h1>B<br>C<br><br>D<ul><li>E<li>F</ul>", "A\n\nB\nC\n\nD\n\nE\n\nF", ""),
        ("<table><tr><th>A</th> <td>B<tr><td>10<sup>9</sup></table>", "A\tB\n\n10⁹", ""),
        ("<table><tr><td><td>A<td> <td><p>B</p><td><p>C</table>D", "\tA\t\tB\tC\n\nD", ""),
        ("<table><tr><td rowspan=2>A<td colspan=2>B<td>C<tr><td>D", "A\tB\t\tC\n\n\tD", ""),
        ("<table><tr><td>A<td><table><tr><td>B<td>C</table>", "A\n\nB\tC", ""),
        ("CO<sub>2</sub> log<sub>2</sub>8 gout<sup>a</sup>", "CO2 log₂8 gout ᵃ", ""),
        ("<style>.c1{vertical-align:super}</style>10<span class='c0 c1'>9</span>", "10⁹", ""),
        ("10<span style='vertical-align: super'>9</span>", "10⁹", ""),
        ("5 <font face=symbol>m</font>g <i style='font-family:\"Symbol\"'>m</i>g", "5 μg μg", ""),
        ("A<b style='display:block'>hyper&shy;tension</b>B", "A\n\nhypertension\n\nB", ""),
        ("A<video>No video</video><dialog>Closed</dialog>", "A", "hidden"),
        ("<i style='text-decoration: line-through'>A</i>", "A", "struck out"),
        (
            "<math><msup><mn>10</mn><mn>9</mn></msup><mfrac><mn>1</mn><mn>2</mn></mfrac>"
            "<annotation>TeX</annotation></math>",
            "10⁹ 1/2",
            "equations",
        ),
        ("p <u>&lt;</u>5 <u>+ </u>1 <u>Age</u><u>></u>", "p ≤5 ± 1 Age>", ""),
        ("<span style='text-decoration: overline'>x</span>", "x̄", ""),
        ("<p>A<p><a><img alt=2></a>", "A", "pictures"),
        ("<p><math><mi>a</mi></math><img alt=Photo>", "a", "pictures"),
        ("2<sup>N</sup> 2<sup>nd</sup> 1<sup>ER</sup> X<sup>TM</sup>", "2^N 2nd 1ER XTM", ""),
        ("<pre>A\n  B</pre>", "A\n  B", ""),
        ("<html><body>A</body></html><p>B", "A\n\nB", ""),
        pytest.param("<font>a" * 3000, "a" * 3000, "", id="deep"),
        ("<title>T</title><p>A<span style='display: none'>B</span>", "A", "hidden"),
        ("<title>T</title><p>A", "A", "title"),
        ("<p><mark>A</mark> <del>B</del>", "A", "not as annotation"),
        ("<p>A<iframe src='b.html'></iframe>", "A", "frames"),
    ],
)
def test_a_web_page_is_read_as_a_browser_shows_it(tmp_path, page, text, note):
    result = read(tmp_path, "a.htm", page)
    assert result.only.text == text
    assert note in result.notes and bool(note) == bool(result.notes)


def test_a_web_page_has_the_encoding_that_it_or_the_user_states(tmp_path):
    page = '<meta http-equiv=Content-Type content="text/html; charset=iso-8859-1"><p>“Åsa”'
    assert read(tmp_path, "a.html", page.encode("cp1252")).only.text == "“Åsa”"
    assert read(tmp_path, "a.html", page.encode("utf-16"), encoding="utf-16").only.text == "“Åsa”"
    assert read(tmp_path, "a.html", page.encode()).only.text == "“Åsa”"  # saved again as UTF-8
    with pytest.raises(PalError, match=r"not UTF-8.*--encoding"):
        read(tmp_path, "a.html", "<p>Åsa".encode("cp1252"))


@pytest.mark.parametrize("name", ["a.txt", "a.doc", "a"])
def test_a_file_is_known_by_its_content(tmp_path, name):
    page = b"<!DOCTYPE html>\n<html><p>Seen."
    for content in (docx("Seen."), pdf("Seen."), xlsx(["text"], ["Seen."]), page):
        assert read(tmp_path, name, content).only.text == "Seen."


_LOCKED = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"
REFUSED = {
    "a.doc": (OLD_OFFICE, "older kind.*as .docx"),
    "a.xls": (OLD_OFFICE, "older kind.*as .xlsx"),
    "old.docx": (OLD_OFFICE + "WordDocument".encode("utf-16-le"), "older kind"),
    "locked.xlsx": (OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
    "locked.pdf": (pdf_file(drawn("A"), trailer=_LOCKED), "is encrypted"),
    "a.odt": (zipped({"content.xml": ""}), "OpenDocument text.*as .docx"),
    "a.ods": (zipped({"content.xml": ""}), "as .xlsx"),
    "a.pptx": (zipped({"ppt/a.xml": ""}), "presentation"),
    "rtf.txt": (rb"{\rtf1 Seen.}", "RTF.*as .docx"),
    "a.tiff": (b"II*\0", "picture.*OCR"),
    "a.csv.gz": (b"\x1f\x8b\x08", "Unpack it"),
    "a.bin": (b"\x07\0\0\xff", "is not text"),
    "cut.docx": (docx("Seen.")[:-30], "cannot be unpacked"),
    "other.docx": (zipped({"a.txt": ""}), "damaged"),
    "cut.pdf": (b"%PDF-1.4\n", "damaged"),
    "text.xlsx": (b"text\nSeen.", "no Excel file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_is_not_read_gets_advice_that_fits(tmp_path, name):
    content, advice = REFUSED[name]
    with pytest.raises(PalError, match=advice) as refusal:
        read(tmp_path, name, content)
    assert name in str(refusal.value) and "UTF-8" not in str(refusal.value)


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.zip"])
def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "BYTES_IN_DOCUMENT", 10_000)
    content = zipped({"a.jsonl": lines({"text": " " * 1_000_000})})
    with pytest.raises(PalError, match=r"unpacks to 1,000,013 bytes.*at most"):
        read(tmp_path, name, content)


SOUND = {"a.docx": docx("Seen."), "a.pdf": pdf("Seen."), "a.xlsx": xlsx(["text"], ["Seen."])}


@pytest.mark.parametrize("name", SOUND)
@given(data=st.data())
def test_a_damaged_file_gives_a_message_or_a_text(tmp_path, name, data):
    content = bytearray(SOUND[name])
    content[data.draw(st.integers(8, len(content) - 1))] = data.draw(st.integers(0, 255))
    with suppress(PalError):
        sources = read(tmp_path, name, bytes(content), resolve=True).sources
        assert len(sources) <= 1 and all("\0" not in source.text for source in sources)


def test_a_page_s_header_and_number_cut_no_sentence(tmp_path):
    first = drawn("Ward 7", "She was seen, and was later found to have congestive heart", "Page 1")
    source = read(tmp_path, "a.pdf", pdf_file(first, drawn("Ward 7", "failure.", "Page 2"))).only
    assert "heart failure." in source.text and source.text.endswith("1\n\nWard 7\n\nPage 2")
