"""Equations in web pages and Word files are read once, in place, and with their meaning."""

import html
import re
from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.formats.readers.office_files import run, word_file
from tests.formats.readers.reading import read

TEX = r"5 \times 10^9"
MATHML = "<math><mn>5</mn><mo>×</mo><msup><mn>10</mn><mn>9</mn></msup></math>"
CLIPPED = "style='position:absolute; clip:rect(1px,1px,1px,1px)'"
GLYPHS = "<span class=mn>5</span>×<span class=msubsup>10<i style='position:absolute'>9</i></span>"
PREVIEW = f"<span class=MathJax_Preview>{TEX}</span>"
SCRIPT = f"<script type=math/tex>{TEX}</script>"


def frame(inside, attributes=""):
    return f"<span class=MathJax id=MathJax-Element-1-Frame {attributes}>{inside}</span>"


def chtml(name, *parts):
    return f"<mjx-{name}>{''.join(parts)}</mjx-{name}>"


def chtml_token(text, name="mn"):
    return chtml(name, *(f"<mjx-c class=mjx-c{ord(each):X}></mjx-c>" for each in text))


def svg(name, *parts, height=0):
    return f"<g data-mml-node={name} transform='translate(9,{height})'>{''.join(parts)}</g>"


def svg_token(text, name="mn", height=0):
    return svg(name, *(f"<use data-c={ord(each):X}></use>" for each in text), height=height)


def in_svg(*parts):
    return f"<svg><defs><path></path></defs><g>{svg('math', *parts)}</g></svg>"


def stack(name, *rows, depth=""):
    rows = "".join(f"<span>{row}</span>" for row in rows)
    return f"<span class={name}><span class='{depth}'><span class=vlist>{rows}</span></span></span>"


def read_in_sentence(tmp_path, equation):
    result = read(tmp_path, "a.html", f"<p>With {equation} cells.</p>")
    assert "the equations in" in result.notes
    assert "hidden" not in result.notes and "pictures" not in result.notes
    return result.only.text.removeprefix("With ").removesuffix(" cells.")


CHTML_POWER = chtml("msup", chtml_token("10"), chtml("script", chtml_token("9")))
CHTML = chtml("math", chtml_token("5"), chtml_token("×", "mo"), CHTML_POWER)
SVG = in_svg(svg_token("5")) + in_svg(
    svg_token("×", "mo"), svg("msup", svg_token("10"), svg_token("9"))
)
HIDDEN_SVG = SVG.replace("<svg", "<svg aria-hidden=true")
KATEX = f"<span class=katex-html aria-hidden=true>5×10{stack('msupsub', '9')}</span>"
ANNOTATED = MATHML.replace("<math>", "<math><semantics><mrow>").replace(
    "</math>", f"</mrow><annotation>{TEX}</annotation></semantics></math>"
)
FORMS = {
    "MathML": MATHML.replace("><", ">\n <"),
    "prefixed MathML": re.sub("<(/?)", r"<\1mml:", MATHML),
    "MathJax 2": PREVIEW
    + frame(f"<nobr aria-hidden=true>{GLYPHS}</nobr><span {CLIPPED}>{MATHML}</span>")
    + SCRIPT,
    "MathJax 2 with no MathML": PREVIEW + frame(GLYPHS) + SCRIPT,
    "MathJax 2 in SVG": f"{frame('<svg></svg>')}<script type=math/mml>{MATHML}</script>",
    "MathJax 2 with no script": frame(GLYPHS, f'data-mathml="{html.escape(MATHML)}"'),
    "MathJax 2 yet to run": PREVIEW + SCRIPT,
    "a document of TeX": SCRIPT.replace(
        TEX, rf"\documentclass{{minimal}}\begin{{document}}$${TEX}$$\end{{document}}"
    ),
    "MathJax 3": chtml("container", CHTML, chtml("assistive-mml", MATHML)),
    "MathJax 3 with no MathML": chtml("container", CHTML),
    "MathJax 4 in SVG": chtml("container", HIDDEN_SVG, chtml("assistive-mml", MATHML)),
    "MathJax 4 in SVG with no MathML": chtml("container", SVG),
    "KaTeX": f"<span class=katex><span {CLIPPED}>{ANNOTATED}</span>{KATEX}</span>",
    "KaTeX with no MathML": f"<span class=katex>{KATEX}</span>",
    "Wikipedia": f"<span><span style='display:none'>{ANNOTATED}</span><img alt='{TEX}'></span>",
    "Wikipedia on a phone": f"<span><span hidden>{MATHML}</span><span>&nbsp;</span></span>",
    "a picture": rf"<img style='vertical-align:-9px' alt='{{\displaystyle {TEX}}}'>",
}


@pytest.mark.parametrize("form", FORMS)
def test_an_equation_of_a_web_page_is_read_once_in_its_place(tmp_path, form):
    assert read_in_sentence(tmp_path, FORMS[form]) == "5 × 10⁹"
    assert read_in_sentence(tmp_path, FORMS[form] * 2) == "5 × 10⁹" * 2
    result = read(tmp_path, "b.html", f"<p>A<span hidden>{FORMS[form]}</span>")
    assert result.only.text == "A" and "hidden" in result.notes


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        ("p<0.05", "p < 0.05"),
        (r"\frac{a+b}{c}", "(a+b)/c"),
        (r"\frac{a}{bc}", "a/(bc)"),
        (r"\frac{1}{2}x", "(1/2)x"),
        (r"1\frac{1}{2}", "1 1/2"),
        (r"\sum_{i=1}^n x_i y", "∑_(i=1)ⁿ x_i y"),
        (r"\bar{x} \pm \hat{\sigma}", "x̄ ± σ̂"),
        (r"\overline{AB}", "(AB)̄"),
        (r"\left[ 0,1 \right)", "[0,1)"),
        (r"\sqrt[3]{x+1}", "³√(x+1)"),
        (r"e^{-kt} 10^{0.5}", "e^(−kt) 10^0.5"),
        (r"\binom{n}{k}", "(n¦k)"),
        (r"\begin{pmatrix}1&2\\3&4\end{pmatrix}", "(1, 2; 3, 4)"),
        (r"\log_2 8", "log₂ 8"),
        (r"37^\circ C", "37°C"),
        (r"\mine{a}{b}", r"\mine{a}{b}"),
        (r"\def\a{b}\a", r"\def\a{b}\a"),
        (r"x^", "x^"),
    ],
)
def test_an_equation_keeps_its_meaning_on_one_line(tmp_path, tex, text):
    assert read_in_sentence(tmp_path, f"<script type=math/tex>{tex}</script>") == text


ONE, TWO, X = map(chtml_token, "12x")


@pytest.mark.parametrize(
    ("drawing", "text"),
    [
        (chtml("msubsup", X, chtml("script", TWO, ONE)), "x₁²"),
        (chtml("mover", chtml("over", chtml_token("¯")), chtml("base", X)), "x̄"),
        (chtml("munderover", chtml("over", TWO), chtml("box", chtml("munder", X, ONE))), "x₁²"),
        (chtml("mroot", TWO, chtml("sqrt", chtml("surd", chtml_token("√")), X)), "²√(x)"),
        (chtml("mfrac", chtml("frac", ONE, TWO)), "1/2"),
        (in_svg(svg("munderover", *map(svg_token, "x1"), svg_token("2", height=9))), "x₁²"),
        (in_svg(svg("msubsup", *map(svg_token, "x2"), svg_token("1", height=-9))), "x₁²"),
        (
            in_svg(svg("mroot", svg_token("√", "mo"), svg_token("3"), f"<g>{svg_token('x')}</g>")),
            "³√(x)",
        ),
        (in_svg(svg("mfrac", *map(svg_token, "nk"))), "n¦k"),
        (chtml("lazy"), "\ufffd"),
    ],
)
def test_a_drawing_is_read_in_the_order_of_its_meaning(tmp_path, drawing, text):
    assert read_in_sentence(tmp_path, chtml("container", drawing)) == text


def test_a_displayed_equation_has_a_line_to_itself(tmp_path):
    page = f"A {MATHML.replace('<math', '<math display=block')} B"
    assert read(tmp_path, "a.html", page).only.text == "A\n\n5 × 10⁹\n\nB"


@pytest.mark.parametrize(
    ("attributes", "text"),
    [
        ("alt=≥", "≥"),
        ("alt=👍🏽", "👍🏽"),
        ("alt={alpha}", "α"),
        ("alt='[greater than or equal]' src=files/ge.gif", "≥"),
        ("alt=' ' src=files/x2009.gif", "\u2009"),
        ("alt='p &lt; 0.05'", "p < 0.05"),
        ("alt='p &lt; 5% or 1'", "p < 5% or 1"),
        ("alt=640×480", ""),
        ("alt=Go class=text-center", ""),
        ("alt='A ward'", ""),
        ("alt=' '", ""),
        ("alt=[image] src=image.gif", ""),
        ("alt='equation M1' class=math", ""),
        (r"alt='C:\Users\me\pi.png'", ""),
    ],
)
def test_a_picture_that_stands_for_a_character_is_read_as_that(tmp_path, attributes, text):
    result = read(tmp_path, "a.html", f"(<img {attributes}>)")
    assert result.only.text == f"({text})" and ("pictures" in result.notes) == (not text)


def omml(name, settings=None, **parts):
    given = "".join(f'<x:{key} x:val="{value}"/>' for key, value in (settings or {}).items())
    inside = "".join(
        f"<x:{key}>{part if part.startswith('<') else run(part)}</x:{key}>"
        for key, part in parts.items()
    )
    return f"<x:{name}><x:{name}Pr>{given}</x:{name}Pr>{inside}</x:{name}>"


def read_in_word(tmp_path, equation):
    result = read(tmp_path, "a.docx", word_file(f"<w:p><x:oMath>{equation}</x:oMath></w:p>"))
    assert "the equations in" in result.notes
    return result.only.text


@pytest.mark.parametrize(
    ("equation", "text"),
    [
        (omml("f", num="a+b", den="c"), "(a+b)/c"),
        (omml("d", e=omml("f", {"type": "noBar"}, num="n", den="k")), "(n¦k)"),
        (omml("nary", {"chr": "∑"}, sub="i=1", sup="n", e="x"), "∑_(i=1)ⁿ x"),
        (omml("nary", sub="0", sup="1", e="x"), "∫₀¹ x"),
        (omml("d", {"begChr": "[", "endChr": ""}, e="x"), "[x"),
        (omml("acc", {"chr": "\u0305"}, e="x"), "x̄"),
        (omml("acc", e="x"), "x̂"),
        (omml("bar", {"pos": "top"}, e="x"), "x̄"),
        (omml("bar", e="x"), "x̲"),
        (omml("rad", deg="3", e="x"), "³√(x)"),
        (omml("sPre", sub="6", sup="14", e="C"), "₆¹⁴C"),
        (omml("func", fName=omml("limLow", e="lim", lim="n→∞"), e="a"), "lim_(n→∞) a"),
        (omml("m", mr=f"<x:e>{run('1')}</x:e><x:e>{run('2')}</x:e>"), "1, 2"),
        (run("a") + omml("phant", {"show": "0"}, e="9"), "a"),
        (run("a") + "<x:d><x:dPr><x:ctrlPr><w:del/></x:ctrlPr></x:dPr><x:e/></x:d>", "a"),
    ],
)
def test_an_equation_of_word_keeps_its_signs(tmp_path, equation, text):
    assert read_in_word(tmp_path, equation) == text


def _combined(sign, left, right):
    """Return a term's value, MathML and OMML. A sum has brackets, as it does on paper."""
    (a, mathml_a, omml_a), (b, mathml_b, omml_b) = left, right
    if sign == "/":
        assume(b)
        rows = f"<mrow>{mathml_a}</mrow><mrow>{mathml_b}</mrow>"
        return a / b, f"<mfrac>{rows}</mfrac>", omml("f", num=omml_a, den=omml_b)
    if sign == "²":
        base, word_base = (
            f"<mfrac><mrow>{mathml_a}</mrow><mn>3</mn></mfrac>",
            omml("f", num=omml_a, den="3"),
        )
        return (a / 3) ** 2, f"<msup>{base}<mn>2</mn></msup>", omml("sSup", e=word_base, sup="2")
    mathml, word = f"{mathml_a}<mo>{sign}</mo>{mathml_b}", omml_a + run(sign) + omml_b
    if sign == "×":
        return a * b, mathml, word
    return a - b, f"<mfenced><mrow>{mathml}</mrow></mfenced>", omml("d", e=word)


TERMS = st.recursive(
    st.integers(1, 20).map(lambda n: (Fraction(n), f"<mn>{n}</mn>", run(str(n)))),
    lambda terms: st.builds(_combined, st.sampled_from("/×-²"), terms, terms),
    max_leaves=8,
)


@given(term=TERMS)
def test_a_flattened_term_has_the_value_that_it_had(tmp_path, term):
    value, mathml, word = term
    text = read_in_sentence(tmp_path, f"<math>{mathml}</math>")
    assert read_in_word(tmp_path, word) == text
    python = re.sub("[0-9]+", r"Fraction(\g<0>)", text).replace("×", "*").replace("²", "**2")
    assert eval(python) == value
