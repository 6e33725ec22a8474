"""The text of one equation of a web page, from its MathML, its TeX or its drawing."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pal.formats import equations

UNKNOWN = "\ufffd"  # stands for a layout that cannot be followed, and brings a note
_TOKENS = ("mi", "mn", "mo")
_PRESCRIPTS = "\ufdd4"  # no character
_UNSHOWN = ("annotation", "annotation-xml", "mphantom", "defs", "title", "style", "mjx-surd")
_DRAWN = re.compile(
    "m(?:ath|[ino]|text|space|row|frac|sqrt|root|su[bp]|subsup|under|over|underover|multiscripts|"
    "table|tr|labeledtr|td|style|padded|phantom|enclose|fenced|action)|texatom|semantics"
)
_STACKS = {"msupsub", "mfrac", "sqrt", "accent", "op-limits", "overline"}  # as KaTeX names them
_UNFOLLOWED = {"vlist", "mtable", "mfrac", "msqrt", "mroot", "msub", "msup", "msubsup"}
_UNFOLLOWED |= {"munder", "mover", "munderover", "mmultiscripts"}
# The top piece of a tall bracket, and the left one of a wide brace
_PIECES = dict(zip("⎛⎞⎡⎤⎧⎫\ue152\ue150", "()[]{}⏟⏞", strict=True))
_CODE = re.compile(r"(?:^|mjx-c)(?!0*D[89A-F]..\b)([0-9A-F]{2,5})\b")  # of a character
_TEX_DOCUMENT = re.compile(r"(?s).*\\begin{document}|\\end{document}.*")
_TEX_DELIMITED = re.compile(r"(?s)(?:\$+|\\[(\[])(.*?)(?:\$+|\\[)\]])")


def from_mathml(math: LexborNode) -> str:
    try:
        return equations.line(_mathml(math))
    except RecursionError:
        return UNKNOWN


def from_source(source: str) -> str:
    """Read MathML or TeX. TeX that cannot be converted stands as it was typed."""
    source = re.sub(r"% <!\[CDATA\[|%]]>", "", _TEX_DOCUMENT.sub("", source)).strip()
    if re.match(r"<(?:\w+:)?math\b", source):
        return _from_markup(source)
    from latex2mathml.converter import convert

    tex = inner[1] if (inner := _TEX_DELIMITED.fullmatch(source)) else source
    if re.search(r"\\(?:def|(?:re)?new[a-z]+)\b", tex):  # a macro may never end
        return " ".join(tex.split())
    with suppress(Exception):  # the library's faults have no common class
        text = _from_markup(convert(re.sub(r"\\tag{(.*?)}|\\label{.*?}", _tag_shown, tex)))
        if not re.search(r"\\[a-zA-Z]", text):
            return text
    return " ".join(tex.split())


def _tag_shown(command: re.Match[str]) -> str:
    return rf"\quad({command[1]})" if command[1] else ""


def _from_markup(markup: str) -> str:
    math = LexborHTMLParser(re.sub(r"(</?)\w+:", r"\1", markup)).css_first("math")
    return from_mathml(math) if math else UNKNOWN


def from_drawing(drawing: LexborNode) -> str:
    """Read what MathJax or KaTeX has drawn, where the page has no source of it."""
    try:
        text = "".join(_drawn_parts(drawing)) if drawing.tag == "mjx-container" else _boxes(drawing)
    except RecursionError:
        return UNKNOWN
    return equations.line(text) or UNKNOWN


def _mathml(node: LexborNode) -> str:
    if not node.is_element_node:
        return node.text_content or ""
    name = (node.tag or "").rpartition(":")[2]
    has_text = name in (*_TOKENS, "mtext", "ms")
    children = (c for c in node.iter(True) if has_text or c.is_element_node or c.text().strip())
    return _laid_out(name, list(map(_mathml, children)), node.attributes)


def _laid_out(name: str, parts: list[str], attributes: Mapping[str, str | None]) -> str:
    """Return an element of MathML, given its children."""
    whole, (first, second, third, *_) = "".join(parts), [*parts, "", "", ""]
    match name:
        case "mi" if attributes.get("mathvariant") == "double-struck":
            return whole.translate(str.maketrans("CNPQRZ", "ℂℕℙℚℝℤ"))
        case "mi" | "mn" | "mo":
            return equations.token(whole.strip(" \t\r\n"))
        case "mfrac":
            is_bare = re.fullmatch(r"[0.]+[a-z]*", attributes.get("linethickness") or "")
            return equations.fraction(first, second, not is_bare)
        case "msqrt":
            return equations.root(whole)
        case "mroot":
            return equations.root(first, second)
        case "msub" | "msubsup" | "msup":
            return equations.scripted(first, *[""] * (name == "msup"), *parts[1:3][: len(name) - 3])
        case "munder" | "munderover" | "mover":
            return equations.stacked(first, *(("", second) if name == "mover" else (second, third)))
        case "mmultiscripts":
            cut = (*parts, _PRESCRIPTS).index(_PRESCRIPTS)
            before, after = (
                [" ".join(scripts[::2]), " ".join(scripts[1::2])]
                for scripts in (parts[cut + 1 :], parts[1:cut])
            )
            return equations.scripted("", *before) + equations.scripted(first, *after)
        case "mprescripts":
            return _PRESCRIPTS
        case "mfenced":
            marks = "".join((attributes.get("separators", ",") or "").split())
            inside = "".join(marks[:n][-1:] + part for n, part in enumerate(parts))
            return (
                f"{attributes.get('open', '(') or ''}{inside}{attributes.get('close', ')') or ''}"
            )
        case "menclose" if (notation := attributes.get("notation")) in ("top", "radical"):
            return equations.stacked(whole, "", "¯") if notation == "top" else equations.root(whole)
        case "mtable":
            return equations.table(parts)
        case "mtr" | "mlabeledtr":
            return equations.row(parts if name == "mtr" else [*parts[1:], first])
        case "mspace":
            return " " * (not (attributes.get("width") or "").startswith(("-", "neg"))) + whole
        case "semantics" | "maction":
            return first
        case "apply" | "mstack" | "mlongdiv" | "mglyph":
            return attributes.get("alttext") or attributes.get("alt") or UNKNOWN
    return "" if name in _UNSHOWN else whole


def _drawn_parts(outer: LexborNode) -> Iterator[str]:
    """Yield the nearest elements of MathML that MathJax 3 or 4 has drawn inside one."""
    for node in outer.iter():
        name = node.attrs.sget("data-mml-node").lower() or (node.tag or "").removeprefix("mjx-")
        is_layout = node.tag == "mjx-munder" and outer.tag == "mjx-box" and _is_lower_half(outer)
        if _DRAWN.fullmatch(name) and not is_layout:
            yield _drawn(name, node)
        elif node.tag not in _UNSHOWN:
            yield from _drawn_parts(node)


def _is_lower_half(box: LexborNode) -> bool:
    return getattr(box.parent, "tag", "") == "mjx-munderover"


def _drawn(name: str, node: LexborNode) -> str:
    """Return an element, whose children are put back in the order of MathML."""
    if name in (*_TOKENS, "mtext"):
        return _laid_out(name, [_glyphs(node)], {})
    if name == "mmultiscripts":
        return UNKNOWN
    tags, is_svg_root = (
        [child.tag for child in node.iter()],
        name in ("msqrt", "mroot") and node.tag == "g",
    )
    parts = [] if is_svg_root else list(_drawn_parts(node))
    if is_svg_root:  # whose content alone is in a group with no name
        drawn = [(g.attrs.sget("data-mml-node").lower(), g) for g in node.iter()]
        inside = "".join(part for kind, g in drawn if not kind for part in _drawn_parts(g))
        parts = [inside, *(_drawn(kind, g) for kind, g in drawn if kind not in ("", "mo"))]
    elif name == "mroot":
        parts.reverse()
    elif "mjx-over" in tags:
        parts = parts[1:] + parts[:1]
    elif name in ("msubsup", "munderover") and not _ends_higher(node):
        parts[1:] = parts[:0:-1]
    has_line = "rect" in tags or any(
        frac.tag == "mjx-frac" and "atop" not in frac.attrs for frac in node.iter()
    )
    attributes = {
        "linethickness": "" if has_line else "0",
        "open": "",
        "close": "",
        "separators": "",
    }
    return _laid_out("mtr" if name == "mlabeledtr" else name, parts, attributes)


def _ends_higher(node: LexborNode) -> bool:
    """Whether the last child of a group in SVG stands above the base."""
    place = node.last_child.attrs.sget("transform") if node.last_child else ""
    return bool(re.match(r"translate\([^,]*, ?[0-9]", place))


def _glyphs(token: LexborNode) -> str:
    text = ""
    for glyph in token.css("[data-c]:not([data-c] *), [class*=mjx-c], mjx-utext, text"):
        code = _CODE.search(glyph.attrs.sget("data-c") or glyph.attrs.sget("class"))
        text += chr(int(code[1], 16)) if code else glyph.text()
        if (glyph.tag or "").startswith("mjx-stretchy"):
            break
    text = text or token.text()
    if token.css_matches("svg") and text:  # one sign, of several pieces
        return _PIECES.get(text[0], text[0])
    return text


def _boxes(node: LexborNode) -> str:
    """Return what KaTeX or MathJax 2 has drawn."""
    if not node.is_element_node:
        return equations.token(node.text_content or "")
    names = set(re.sub("mjx-|MJXp-|katex-", "", node.attrs.sget("class")).split())
    if "transparent" in node.attrs.sget("style") or "mphantom" in names:
        return ""
    if names & _STACKS and (stack := node.css_first(".vlist")):
        return _stack(node, names, [_boxes(row) for row in stack.iter() if row.text().strip()])
    if node.tag == "svg" or names & _UNFOLLOWED:
        return UNKNOWN
    text = "".join(map(_boxes, node.iter(True)))
    text = re.sub(f"{equations.GAP}(?=[_^₀-₉²])", "", text)  # as after log
    return re.sub("\ue020 ?(.)", " \\1\u0338", text)  # the stroke of ≠ comes before the =


def _stack(node: LexborNode, names: set[str], rows: list[str]) -> str:
    """Return one of KaTeX's stacks, given the rows that have any text, from the bottom up."""
    has_depth = node.first_child and "vlist-t2" in node.first_child.attrs.sget("class")
    match rows:
        case [script] if "msupsub" in names and not has_depth:
            return equations.scripted("", "", script)
        case [_] | [_, _] if "msupsub" in names:
            return equations.scripted("", *rows)
        case [below, above] if "mfrac" in names:
            return equations.fraction(above, below, node.css_matches(".frac-line"))
        case [inside] if "sqrt" in names and not node.css_matches(".root, .katex-root"):
            return equations.root(inside)
        case [base, accent] if "accent" in names:
            return equations.stacked(base, "", accent)
        case [below, base, above] if "op-limits" in names:
            return equations.stacked(base, below, above)
    return UNKNOWN + "".join(reversed(rows))
