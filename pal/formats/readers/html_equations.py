"""Where a web page's equations are, and what each says.

A page may hold an equation several times over: as MathML, as TeX, and as a drawing in glyphs, in
SVG or in a picture. The first of those that it has is read, in the place of them all.
"""

import re
from collections.abc import Iterator
from html.entities import html5
from pathlib import PurePosixPath
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pal.formats.readers.html_mathml import UNKNOWN, from_drawing, from_mathml, from_source

_MATHML = r"math, mml\:math, m\:math"
_DRAWING_TAGS = ("img", "svg", "noscript", "meta", "mjx-math", "mjx-speech")
_SOURCES = ("data-mathml", "data-math", "data-latex", "data-tex")
_DRAWINGS = "mjx-container, .katex, [id^=MathJax-Element][id$=Frame]"
_DISPLAYED = '[display=block], [display=true], [type*="mode=display"], .katex-display'
_WRAPPER = re.compile("span|div|a|nobr|mjx-.*")
_OF_MATHJAX = re.compile("MathJax|MJX")
_OF_FORMULA = re.compile(r"(?i)\b(?:math|(?:la)?tex|equation|formula)s?(?![a-z0-9])")
_SIGN = re.compile("[=<>≤≥±×^]")
_NAMED_LETTER = re.compile("[Α-ωµ]")


class Equation(NamedTuple):
    text: str  # which is empty for a further copy
    is_displayed: bool = False  # on a line of its own


def equations_in(page: LexborHTMLParser) -> dict[int, Equation]:
    """Return what to read in place of some elements and all that they hold, by `mem_id`."""
    found: dict[int, Equation] = {}
    holding: set[int] = set()  # the elements that are or hold an equation

    def add(place: LexborNode, text: str, source: LexborNode) -> None:
        *_, outer = _wrappers(source)
        found[place.mem_id] = Equation(text, outer.css_matches(_DISPLAYED))
        holding.update(outer.mem_id for outer in _outwards(place))

    def is_new(node: LexborNode) -> bool:
        is_inside = any(outer.mem_id in found for outer in _outwards(node))
        return not is_inside and node.mem_id not in holding

    for math in filter(is_new, page.css(_MATHML)):
        add(_with_drawings(math), from_mathml(math), math)
    for script in page.css('script[type^="math/"]'):
        copies = [script, *_drawn_before(script)]
        if all(map(is_new, copies)):
            add(script, from_source(script.text()), script)
        read = next((copy for copy in copies if not is_new(copy)), script)
        found |= {copy.mem_id: Equation("") for copy in copies if copy.mem_id != read.mem_id}
    for drawing in filter(is_new, page.css(_DRAWINGS)):
        sources = (outer.attrs.get(key) for outer in _wrappers(drawing) for key in _SOURCES)
        source = next(filter(None, sources), None)
        add(drawing, from_source(source) if source else from_drawing(drawing), drawing)
    for image in filter(is_new, page.css("img[alt]")):
        if formula := _formula_in(image):
            add(image, formula, image)
    return found


def character_in(image: LexborNode) -> str:
    """Return the character that a picture stands for, as in old journals, if it says so."""
    alt, name = image.attrs.sget("alt").strip(), PurePosixPath(image.attrs.sget("src")).stem
    if re.fullmatch(r"[^\u200b]|[^\w\0-\x7f]{2,11}", alt):  # an emoji may be several
        *_, outer = _wrappers(image)
        is_in_text = any(
            n and n.tag != "div" and n.text().strip() for n in (outer.prev, outer.next)
        )
        return alt if is_in_text or not alt.isalnum() else ""  # a gallery numbers its photos
    if _NAMED_LETTER.fullmatch(letter := html5.get(f"{alt.strip('[]{}')};", "")):
        return letter
    if re.fullmatch("x[02][0-9A-Fa-f]{3}", name) and re.fullmatch(r"\[.+]|", alt):
        return chr(max(int(name[1:], 16), 32))  # as PubMed Central names them
    is_named = re.fullmatch(r"\[.+]|{.+}", alt) and name != "image"
    return html5.get(f"{name};", "") if is_named else ""


def _formula_in(image: LexborNode) -> str:
    """Return the formula that a picture's description is, rather than speaks of."""
    alt = image.attrs.sget("alt").strip()
    names = (node.attrs.sget("class") for node in _wrappers(image))
    is_called_so = _OF_FORMULA.search(" ".join([*names, image.attrs.sget("src")[:200]]))
    has_words, has_sign = re.search(r"[^\W\d]{3}", alt), len(alt) > 2 and _SIGN.search(alt)
    if re.search(r"\\[a-zA-Z]", alt):  # TeX, or a path in Windows
        text = from_source(alt)
        return text if (is_called_so and ":\\" not in alt) or not {"\\", UNKNOWN} & {*text} else ""
    if re.fullmatch("[0-9]+ ?× ?[0-9]+", alt):  # its size
        return ""
    if has_words:
        return alt if is_called_so and has_sign else ""
    if not (is_called_so or has_sign):
        return ""
    return from_source(alt) if re.search("[_^]", alt) and "%" not in alt else alt


def _outwards(node: LexborNode | None) -> Iterator[LexborNode]:
    while node and node.is_element_node:
        yield node
        node = node.parent


def _beside(node: LexborNode) -> Iterator[LexborNode]:
    """Yield the siblings that show anything."""
    for other in node.parent.iter(True) if node.parent else ():
        if other.mem_id != node.mem_id and not _is_blank(other):
            yield other


def _is_blank(node: LexborNode) -> bool:
    return not node.is_element_node and not (node.text_content or "").strip()


def _wrappers(node: LexborNode) -> Iterator[LexborNode]:
    """Yield an element, and those around it that hold nothing else."""
    for outer in _outwards(node):
        yield outer
        if not _WRAPPER.fullmatch(getattr(outer.parent, "tag", "")) or any(_beside(outer)):
            return


def _with_drawings(math: LexborNode) -> LexborNode:
    """Return the element that holds just some MathML and its drawings, or else the MathML."""
    *_, outer = _wrappers(math)
    is_copy = _is_pictured_formula if outer.mem_id == math.mem_id else _is_drawing
    is_drawn = any(_beside(outer)) and all(map(is_copy, _beside(outer)))
    return outer.parent if is_drawn and outer.parent else math


def _is_pictured_formula(node: LexborNode) -> bool:
    return node.tag == "img" and bool(_formula_in(node))


def _is_drawing(node: LexborNode) -> bool:
    is_drawn = node.is_element_node and (
        node.tag in _DRAWING_TAGS
        or node.attrs.get("aria-hidden") == "true"
        or (node.tag == "span" and not node.text().strip())  # where a script would put it
    )
    return is_drawn and not node.css_matches(_MATHML)


def _drawn_before(script: LexborNode) -> Iterator[LexborNode]:
    """Yield what MathJax 2 has put before an equation's source: a drawing, and a preview."""
    node = script.prev
    while node and (
        _is_blank(node) or (node.is_element_node and _OF_MATHJAX.search(node.attrs.sget("class")))
    ):
        if node.is_element_node:
            yield node
        node = node.prev
