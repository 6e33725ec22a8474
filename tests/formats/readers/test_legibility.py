"""Text that is too small, or too like its background, is left out where that is certain.

Where it is in doubt, the text is read with a note.
"""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.readers.office_files import run, word_file
from tests.formats.readers.reading import read

WHITE, BLACK = '<w:color w:val="FFFFFF"/>', '<w:color w:val="000000"/>'
MARKER = '<w:highlight w:val="black"/>'
PAGE = '<w:background w:color="000080"/>'


def shade(fill, pattern="clear", more=""):
    return f'<w:shd w:val="{pattern}" w:color="auto" w:fill="{fill}" {more}/>'


def style(name, kind, content):
    return (
        f'<w:style w:type="{kind}" w:styleId="{name}"><w:name w:val="{name}"/>{content}</w:style>'
    )


DARK = shade("000000")
STYLES = (
    style("Out", "character", f"<w:rPr>{BLACK}{DARK}</w:rPr>")
    + style("Pale", "paragraph", f"<w:rPr>{WHITE}</w:rPr>")
    + style("Band", "paragraph", f'<w:basedOn w:val="Pale"/><w:pPr>{DARK}</w:pPr>')
    + style("Bar", "paragraph", f'<w:basedOn w:val="Band"/><w:rPr>{BLACK}</w:rPr>')
    + style("Grid", "table", "")
    + style("Night", "table", f"<w:rPr>{WHITE}</w:rPr><w:tcPr>{DARK}</w:tcPr>")
    + style(
        "Head", "table", f'<w:tblStylePr w:type="firstRow"><w:tcPr>{DARK}</w:tcPr></w:tblStylePr>'
    )
    + style(
        "Banded",
        "table",
        f'<w:tblStylePr w:type="firstRow"><w:rPr>{WHITE}</w:rPr>'
        f"<w:tcPr>{DARK}</w:tcPr></w:tblStylePr>"
        f'<w:tblStylePr w:type="band2Horz"><w:tcPr>{shade("B4C6E7")}</w:tcPr></w:tblStylePr>',
    )
    + style(
        "Side", "table", f'<w:tblStylePr w:type="lastCol"><w:tcPr>{DARK}</w:tcPr></w:tblStylePr>'
    )
    + style(
        "Corner", "table", f'<w:tblStylePr w:type="nwCell"><w:rPr>{WHITE}</w:rPr></w:tblStylePr>'
    )
    + style(
        "Top",
        "table",
        f"<w:rPr>{BLACK}</w:rPr>"
        f'<w:tblStylePr w:type="firstRow"><w:rPr>{WHITE}</w:rPr></w:tblStylePr>',
    )
)


def line(of_run="", of_paragraph=""):
    return f"<w:p><w:pPr>{of_paragraph}</w:pPr>{run('Wu', of_run)}</w:p>"


def table(content, of_cell="", name="Grid", of_table="", look='w:val="0020"', above=""):
    of_table = f'<w:tblStyle w:val="{name}"/>{of_table}<w:tblLook {look}/>'
    row = f"<w:tr><w:tc><w:tcPr>{of_cell}</w:tcPr>{content}</w:tc></w:tr>"
    return f"<w:tbl><w:tblPr>{of_table}</w:tblPr>{above}{row}</w:tbl><w:p/>"


def shape(content=""):
    place = 'style="position:absolute;left:0;top:0;width:400pt;height:200pt;z-index:-1"'
    drawn = f'<v:rect xmlns:v="urn:schemas-microsoft-com:vml" {place} fillcolor="navy">{content}'
    return f"<w:p><w:r><w:pict>{drawn}</v:rect></w:pict></w:r></w:p>"


def box(content, fill):
    office = "http://schemas.microsoft.com/office/word/2010"
    drawing = "http://schemas.openxmlformats.org/drawingml/2006"
    return (
        f'<w:p><w:r><w:drawing><p:inline xmlns:p="{drawing}/wordprocessingDrawing" '
        f'xmlns:a="{drawing}/main" xmlns:s="{office}/wordprocessingShape">'
        '<p:extent cx="900000" cy="500000"/><p:docPr id="1" name="Box"/><a:graphic>'
        f'<a:graphicData uri="{office}/wordprocessingShape"><s:wsp><s:spPr>'
        f'<a:prstGeom prst="rect"/>{fill}</s:spPr><s:txbx><w:txbxContent>{content}</w:txbxContent>'
        "</s:txbx><s:bodyPr/></s:wsp></a:graphicData></a:graphic></p:inline></w:drawing></w:r></w:p>"
    )


def plain_fill(colour, change=""):
    kind = "srgbClr" if colour == colour.upper() else "schemeClr"
    return f'<a:solidFill><a:{kind} val="{colour}">{change}</a:{kind}></a:solidFill>'


ROW = "<w:tr><w:tc><w:p/></w:tc></w:tr>"
UNSEEN_IN_WORD = [
    line('<w:color w:val="000080"/><w:highlight w:val="darkBlue"/>'),
    box(line(WHITE), plain_fill("FFFFFF")),
    box(line(BLACK), plain_fill("000000")),
    table(line(BLACK), name="Head"),
    table(line(), name="Corner", look='w:val="00A0"'),
    table(line(WHITE), name="Head", above=ROW),
    table(line(WHITE), name="Head", look='w:val="0400" w:firstRow="0"'),
    table(line(), shade("FFFFFF"), "Banded"),
    line(MARKER),
    line('<w:color w:val="0D0D0D" w:themeColor="text1" w:themeTint="F2"/>' + MARKER),
    line('<w:color w:val="FFFF00"/><w:highlight w:val="yellow"/>'),
    line(WHITE),
    line('<w:color w:val="FFFFFF" w:themeColor="background1"/>'),
    line(WHITE + shade("FFFFFF"), DARK),
    line(BLACK + DARK),
    line(BLACK + shade("FFFFFF", "solid")),
    line(BLACK, DARK),
    line('<w:rStyle w:val="Out"/>'),
    line("", '<w:pStyle w:val="Pale"/>'),
    line("", '<w:pStyle w:val="Bar"/>'),
    line('<w:sz w:val="2"/>'),
    table(line(BLACK), DARK),
    table(line(WHITE)),
    table(line(MARKER), shade("F2F2F2")),
    table(line(BLACK), name="Night"),
    table(table(line(BLACK)), DARK),
    shape() + line(BLACK + MARKER),
    PAGE + line('<w:color w:val="000080"/>'),
]
SEEN_IN_WORD = [
    line('<w:sz w:val="0"/>'),
    line(BLACK + '<w:highlight w:val="darkBlue"/>'),
    line(WHITE + "<x:textFill><x:gradFill/></x:textFill>"),
    box(line(WHITE), plain_fill("000080")),
    box(line(WHITE), plain_fill("accent1")),
    box(line(WHITE), plain_fill("bg1", '<a:lumMod val="50000"/>')),
    box(line(), plain_fill("000000")),
    table(line(), name="Banded"),
    table(line(), name="Corner", look='w:val="0180"', above=ROW),
    table(line(), name="Banded", above=ROW),
    table(line(BLACK), name="Head", above=f"<w:sdt><w:sdtContent>{ROW}</w:sdtContent></w:sdt>"),
    table(line(WHITE), name="Side", look='w:lastColumn="1"', above=ROW),
    line(DARK),
    line("", DARK),
    line(WHITE + MARKER),
    line(BLACK + '<w:highlight w:val="yellow"/>' + DARK),
    line(MARKER, DARK),
    line(WHITE + shade("FFFFFF", "pct50")),
    line(WHITE + shade("auto"), DARK),
    line(WHITE + "<w:shadow/>"),
    line('<w:color w:val="000000" w:themeColor="background1"/>' + DARK),
    line('<w:color w:val="BFBFBF"/><w:sz w:val="8"/><w:szCs w:val="2"/>'),
    line("", '<w:pStyle w:val="Band"/>'),
    line(BLACK, '<w:pStyle w:val="Pale"/>'),
    table(line(), DARK),
    table(line(WHITE), DARK),
    table(line(WHITE), of_table=DARK),
    table(line(), name="Night"),
    table(line(WHITE), name="Head"),
    table(line(), DARK, "Top"),
    table(table(line(WHITE)), DARK),
    shape(f"<v:textbox><w:txbxContent>{line(WHITE)}</w:txbxContent></v:textbox>"),
    PAGE + line(WHITE),
    PAGE + line(),
]
OPEN_IN_WORD = [
    shape() + line(WHITE),
    shape() + table(line(WHITE), shade("FFFFFF")),
    line('<w:color w:val="808080"/><w:highlight w:val="darkGray"/>'),
    box(line(WHITE), "<a:noFill/>"),
    box(line(WHITE), plain_fill("bg1")),
    box(line(MARKER), plain_fill("FFFFFF")),
    table(line(BLACK), shade("auto"), "Night"),
    table(line(WHITE), name="Head", look=""),
    table(line(WHITE), name="Banded", above=ROW),
]


def document(body):
    return word_file(
        body.removeprefix(PAGE),
        styles=STYLES,
        settings="<w:displayBackgroundShape/>",
        before=PAGE * body.startswith(PAGE),
    )


@pytest.mark.parametrize("body", UNSEEN_IN_WORD + SEEN_IN_WORD + OPEN_IN_WORD, ids=count())
def test_word(tmp_path, body):
    result = read(tmp_path, "a.docx", document(f"{body}<w:p>{run('End', shade('FFFF00'))}</w:p>"))
    is_seen = body not in UNSEEN_IN_WORD
    assert result.only.text.split() == ["Wu"] * is_seen + ["End"]
    assert ("hidden text" in result.notes) != is_seen
    assert is_seen or "highlighted" not in result.notes
    assert ("may not show" in result.notes) == (body in OPEN_IN_WORD)


def test_a_page_colour_that_is_not_turned_on_is_in_doubt(tmp_path):
    result = read(tmp_path, "a.docx", word_file(line(WHITE), before=PAGE))
    assert result.only.text == "Wu" and "may not show" in result.notes


def test_a_picture_in_the_header_may_lie_behind_the_body(tmp_path):
    assert read(tmp_path, "a.docx", word_file(line(WHITE), header=shape())).only.text == "Wu"


@given(st.lists(st.tuples(st.sampled_from(["ab", " ", "c d"]), st.booleans())))
def test_white_words_leave_a_gap_and_white_spaces_no_note(tmp_path_factory, runs):
    runs = [("A", False), *runs]
    body = "".join(run(text, WHITE * is_white) for text, is_white in runs)
    page = "".join(
        f"<font color={'white' if is_white else 'red'}>{t}</font>" for t, is_white in runs
    )
    for name, content in {"a.docx": word_file(f"<w:p>{body}</w:p>"), "a.html": page}.items():
        result = read(tmp_path_factory.mktemp("white"), name, content)
        assert result.only.text.split() == "".join(" " if w else t for t, w in runs).split()
        assert bool(result.notes) == any(is_white and text.strip() for text, is_white in runs)


LINK, SCRIPT = "<link rel=stylesheet href=lost.css>", "<script></script>"
UNDERLAY = "position:fixed;inset:0;z-index:-1;background:navy"
PICTURE = "linear-gradient(navy,navy)"
UNSEEN_IN_HTML = [
    "<span style='background:black;mso-highlight:black'><b>Wu</b></span>",
    "<span style='background:rgb(0, 0, 0) none repeat scroll 0% 0%'>Wu</span>",
    "<mark style='background-color:#000'>Wu</mark>",
    "<font color=FFFFFF>Wu</font>",
    "<style>.x{color:hsl(0 0% 99%)}</style><p class=x><i>Wu</i>",
    "<style>p{background:navy} b{color:#000080}</style><p><b>Wu</b>",
    "<table><tr bgcolor=black><td>Wu</table>",
    "<body bgcolor=black text=white><p style='color:#000'>Wu</p>",
    "<p style='font:1px serif'><b>Wu</b>",
    f"{LINK}<span class=x style='color:#000;background:#000'><b>Wu</b></span>",
    f"{SCRIPT}<style>.x{{background:#000}}</style><p><span class=x><b>Wu</b></span>",
    "<p style='position:absolute;top:50px'></p><p style='background:#000'>Wu",
]
SEEN_IN_HTML = [
    "<table bgcolor=navy><tr><td><font color=white>Wu</font></table>",
    "<p style='color:white;background:navy;background-color:none;background:'>Wu",
    "<p style='font-size:1px;-webkit-transform:scale(14);transform-origin:0 0'>Wu",
    "<p style='color:white'><a href=x>Wu</a>",
    "<p style='color:white'><button>Wu</button>",
    "<p style='color:white;text-shadow:0 0 2px black'>Wu",
    "<p style='color:white;background:rgba(0,0,0,.6)'>Wu",
    "<p style='--a:navy;color:white;background:var(--a)'>Wu",
    f"<p style='color:white;background:{PICTURE};background-color:white'>Wu",
    f"<div style='background-image:{PICTURE}'><p style='color:white'>Wu</div>",
    f"{SCRIPT}<div style='background:navy;position:fixed'><p style='color:white'>Wu</div>",
    f"<p style='background:{PICTURE};background-clip:text;color:transparent'>Wu",
    "<p style='color:white;-webkit-text-fill-color:navy'>Wu",
    "<style>@media (prefers-color-scheme:dark){p{color:white}}</style><p>Wu",
    "<style>body{background:#121212;color:#eee} p{background:#1e1e1e}</style><p>Wu",
    "<style>:root{color-scheme:dark}</style><p style='background:black'>Wu",
    "<p style='font-size:0'><i></i> <span style='font-size:1rem'>Wu</span>",
    "<p style='font-size:1px'><b style='font-size:16em'>Wu</b>",
    "<p style='font-size:1px;zoom:16'>Wu",
    "<html style='font-size:100px'><p style='font-size:.14rem'>Wu",
    f"{LINK}<p style='color:white'>Wu",
    f"{LINK}<p style='background:black'>Wu",
]
OPEN_IN_HTML = [
    '<div style="height:20px"><div style="height:300px;background:navy"></div></div>'
    '<p style="color:white">Wu</p>',
    '<div style="position:absolute;top:0;width:300px;height:40px;background:navy"></div>'
    '<div style="background:white"><b style="position:relative;color:white">Wu</b></div>',
    "<table><col style='background:navy'><tr><td style='color:white'>Wu</table>",
    "<style>p{color:white} p::first-line{color:black}</style><p>Wu",
    "<p style='background:black;width:4px;text-indent:20px'>Wu",
    "<table bgcolor=black><caption>Wu</caption><tr><td></table>",
    "<font color=white><table><tr><td>Wu</table></font>",
    "<p style='color:white;box-shadow:inset 0 0 0 50px navy'>Wu",
    "<p style='color:white;filter:invert(1)'>Wu",
    "<p style='color:white;height:0;border-bottom:30px solid navy'>Wu",
    "<p style='border-left:99px solid navy'><b style='color:white;margin-left:-90px'>Wu</b>",
    f"<style>p::before{{content:'';{UNDERLAY}}}</style><p style='color:white'>Wu",
    f"<div style='{UNDERLAY}'></div><p style='color:white'>Wu",
    "<div style='border-top:50px solid navy'></div><p style='margin-top:-40px;color:white'>Wu",
    "<div style='background:black'><p style='float:left'>Wu</div>",
    "<div style='background:black;height:12px'>Wu</div>",
    "<span style='background:black'><div>Wu</div></span>",
    "<meta name=color-scheme content=dark><p style='background:black'>Wu",
    "<style>body{container-type:inline-size} @container (width>1px){p{background:navy}}</style>"
    "<p style='color:white'>Wu",
    f"{SCRIPT}<p style='color:white'>Wu",
]


@pytest.mark.parametrize("page", UNSEEN_IN_HTML + SEEN_IN_HTML + OPEN_IN_HTML)
def test_html(tmp_path, page):
    result = read(tmp_path, "a.html", f"{page}<p style='color:red;font-size:9pt'>End")
    is_seen = page not in UNSEEN_IN_HTML
    assert result.only.text.split() == ["Wu"] * is_seen + ["End"]
    assert ("the hidden text" in result.notes) != is_seen
    assert ("may not show" in result.notes) == (page in OPEN_IN_HTML)
