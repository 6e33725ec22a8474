"""What a web page's styles hide, join, part and raise."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal import limits
from pal.errors import PalError
from tests.formats.readers.reading import read

BODY = '<p>Seen. <span class="x" id=y>Other.</span></p>'
HIDING = [
    ".x{display:none}",
    "<!-- P > SPAN { DISPLAY: NONE } -->",
    "#y{display:none} p .x{display:inline}",
    ".x{display:none!important} #y{display:inline}",
    ".x{display:none; display:unheard-of}",
    "p:lang(sv) :not(:target){visibility:hidden}",
    ":is(body) .x{display:none}",
    "@media screen and (min-width:48em){.x{display:none}}",
    "@layer a,b; @layer b{.x{display:none}} @layer a{#y{display:inline}}",
    "p{& > .x{display:none}}",
    "@import url(data:text/css;base64,Lnh7ZGlzcGxheTpub25lfQ);",
    ".x{font:0/0 a}",
    ".x{opacity:0}",
    ".x{font-size:0.0px}",
    ".x{color:transparent}",
    "p{color:#0000} p{color:#000} .x{color:rgb(9 9 9 / 0%)}",
    ".x{display:inline-block; transform:rotate(9deg) scale(1, 0)}",
    ".x{position:absolute; scale:0}",
    ".x{display:none} .x{display:inline} .x{display:none}",
    "head + body #y{display:none}",
    ".x{position:absolute; left:-9999px}",
    ".x{position:absolute; clip:rect(1px, 1px, 1px, 1px)}",
    ".x{display:block; max-height:0; overflow:hidden}",
]
SHOWING = [
    "@media print{.x{display:none}}",
    "@media (max-width:600px){.x{display:none}}",
    ".x{display:none} .x{display:inline}",
    "/* .x{display:none} */ .x:hover, .x::before, .z{display:none}",
    "p{visibility:hidden} body p, .x{visibility:visible}",
    "body{display:none} html{visibility:hidden}",
    ".x{opacity:0; animation:appear 1s forwards}",
    ".x{color:white; background:navy} p{color:rgb(0, 0, 0)}",
    ".x{color:transparent; -webkit-background-clip:text}",
    ".x{color:transparent; text-shadow:0 0 1px red}",
    ".x{color:transparent} #y{color:var(--ink)}",
    ".x{transform:scale(0); color:color()}",
    "p{transform:scale(0.5) scaleX(10); scale:1 1 0}",
    ".x{height:0; overflow:hidden; left:-9999px}",
    ".x::after{content:'\\f101'}",
    "@import url(https://fonts.example.org/css);",
]


@pytest.mark.parametrize("rules", HIDING + SHOWING)
def test_what_a_stylesheet_hides_is_left_out_and_named(tmp_path, rules):
    result = read(tmp_path, "a.html", f"<html lang=sv>{BODY}<style>{rules}</style>")
    if rules in HIDING:
        assert result.only.text == "Seen." and "hidden text in 1 file" in result.notes
    else:
        assert result.only.text == "Seen. Other." and not result.notes


@pytest.mark.parametrize(
    ("rules", "body", "text", "note"),
    [
        ("b{display:block}", "A<b>B</b>C", "A\n\nB\n\nC", ""),
        ("div{display:inline}", "as<div>pi</div>rin", "aspirin", ""),
        ("li{display:inline}", "<ul><li>A<li>B</ul>", "A B", ""),
        ("p{display:flex}", "<p><b>A</b><b>B</b>", "A\n\nB", ""),
        ("p{display:flex} b{flex:1; width:0; overflow:hidden}", "<p><b>A", "A", ""),
        ("p{height:0; min-height:100%; overflow:hidden}", "<p>A", "A", ""),
        ("b{float:left}", "<p><b>T</b>he<b>Aside</b>", "The\n\nAside", ""),
        ("p{display:table-row} b{display:table-cell}", "<p><b>A</b><b>B</b>", "A\tB", ""),
        ("tbody .x{display:none}", "<table><tr><td>A<td class=x>B<td>C", "A\tC", "hidden"),
        ("p{white-space:pre} b{white-space:normal}", "<p>A  B<b>C  D", "A  BC D", ""),
        ("p{white-space:pre-line}", "<p>A  B \n C", "A B\nC", ""),
        ("p b{vertical-align:super}", "<p>10<b>9</b></p>10<b>9</b>", "10⁹\n\n109", ""),
        ("b{position:relative; top:-.5em}", "10<b>9</b>", "10⁹", ""),
        ("b{vertical-align:1px} td{vertical-align:sub}", "<table><td>10<b>9</b>", "109", ""),
        ("sup{vertical-align:baseline}", "10<sup>9</sup>", "10⁹", ""),
        ("b{font:9pt Symbol} i{font-family:Arial}", "<b>m<i>g", "μg", ""),
        ("p{font-size:0} b{font-size:1rem} i{font-size:2em}", "<p><b>A</b> <i>B", "A", "hidden"),
        ("p{color:transparent} b{color:red}", "<p>A<b>B</b> <a href=c>C", "B C", "hidden"),
        ("b{visibility:hidden} i{visibility:visible}", "1<b>2<i>3</i></b>", "1 3", "hidden"),
        ("b{display:none} i{display:block}", "1<b>2<i>3</i></b>4", "14", "hidden"),
        ("b{display:none}", "A<b> <script>B</script></b>", "A", ""),
        ("b{display:none!important}", "A<b style='display:inline'>B", "A", "hidden"),
        ("b{display:inline}", "A<b hidden>B", "AB", ""),
        ("", "A<style media=print>b{display:none}</style><b>B", "AB", ""),
        ("", "A<noscript><p>B</noscript>", "A", "hidden"),
        ("", "<details><summary>A</summary>B", "A\n\nB", ""),
        ("b{text-decoration:line-through}", "<b>A", "A", "struck out"),
        ("b::before{content:'No '}", "<b>fever", "fever", "a stylesheet adds"),
        ("@container (width > 9px){b{display:none}}", "<b>A", "A", "may hide"),
        ("b{display:var(--shown)}", "<b>A", "A", "may hide"),
        (
            "",
            "<meta name=ProgId content=Excel.Sheet><table><td>16,0<span style='display:none'>00",
            "16,000",
            "",
        ),
    ],
)
def test_styles_shape_the_text(tmp_path, rules, body, text, note):
    result = read(tmp_path, "a.html", f"<style>{rules}</style>{body}")
    assert result.only.text == text
    assert note in result.notes and bool(note) == bool(result.notes)


def test_a_stylesheet_that_was_saved_with_the_page_counts(tmp_path):
    (folder := tmp_path / "a page_files").mkdir()
    (folder / "main.css").write_text("@import 'main.css'; @import url('more.css') screen;")
    (folder / "more.css").write_text("/* Å */ .x{display:none}", encoding="utf-16")
    link = '<link rel="{}" href="./a%20page_files/main.css?v=2">'
    result = read(tmp_path, "a.html", link.format("Stylesheet") + BODY)
    assert result.only.text == "Seen." and "not saved" not in result.notes
    assert "Other" in read(tmp_path, "a.html", link.format("alternate stylesheet") + BODY).only.text


@pytest.mark.parametrize("address", ["absent.css", "https://example.org/a.css", "/{}", "{}"])
def test_any_other_stylesheet_is_named_and_not_opened(tmp_path, address):
    (path := tmp_path / "a.css").write_text(".x{display:none}")
    result = read(tmp_path, "a.html", f'<link rel=stylesheet href="{address.format(path)}">{BODY}')
    assert result.only.text == "Seen. Other." and "was not saved with it" in result.notes


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.xhtml", "<html>"),
        ("a.html", "<?xml version='1.0'?><html>"),
        ("a.html", '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.1//EN"><html>'),
        ("a.html", '<!DOCTYPE html>\n<html lang="en"\n xmlns="http://www.w3.org/1999/xhtml">'),
    ],
)
def test_an_element_of_xhtml_may_close_itself(tmp_path, name, start):
    head = "<title/><script src='a.js'/><style><![CDATA[ .x{display:none} ]]></style>"
    body = "<a class='x' title='>'/>A<BR/><![CDATA[<B>]]><i class='x'>C</i>"
    result = read(tmp_path, name, f"{start}<head>{head}</head><body>{body}")
    assert result.only.text == "A\n<B>" and "Read past" not in result.notes


@pytest.mark.parametrize("tag", ["script", "STYLE", "title", "textarea", "iframe", "video"])
def test_a_tag_that_closes_itself_in_html_swallows_no_text(tmp_path, tag):
    page = f"<!-- <script> --><p>A</p><{tag} id='>' /><p>B</p><{tag}></{tag}><{tag}/><p>C"
    result = read(tmp_path, "a.html", page)
    assert result.only.text == "A\n\nB\n\nC" and "Read past a tag" in result.notes


def test_code_is_no_text_though_its_tag_closes_itself(tmp_path):
    result = read(tmp_path, "a.html", "A<script/>b()</script><script>c('<iframe/>')</script>")
    assert result.only.text == "A" and not result.notes


def test_rules_are_tried_only_where_they_may_apply_and_up_to_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TRIALS_OF_SELECTORS", 0)
    body = "".join(f"<p class=c{n}>{n}</p>" for n in range(600))

    def page(selector):
        rules = "".join(f"{selector.format(n)}{{display:none}}" for n in range(1, 600))
        return f"<style>{rules}</style>{body}"

    assert read(tmp_path, "a.html", page("body p.c{}")).only.text == "0"
    assert read(tmp_path, "a.html", page("p + p")).only.text == "0"
    with pytest.raises(PalError, match=r"rules of style that would be tried .* copy its text"):
        read(tmp_path, "a.html", page("[class=c{}]"))


SCRAPS = [*"{}()[];:,&*.#\\'\" >", "@media", "@import", "@layer", "@supports", "url(", ":is(", "b"]
SCRAPS += ["::", ":lang(", "display:none", "font:", "all:", "!important", "width<", "1e9", "/*"]
SCRAPS += ["color:", "rgb(", "color(", "0", "/", "scale:", "|", "+"]


@given(st.lists(st.sampled_from(SCRAPS), max_size=30).map("".join))
def test_a_broken_stylesheet_loses_no_text_in_silence(tmp_path, rules):
    result = read(tmp_path, "a.html", f"<style>{rules}</style>A <b>B</b>")
    assert result.only.text == "A B" or "hidden text" in result.notes
