"""An equation on one line, with brackets wherever its layout did their work.

Each function takes parts that are already on one line. `settled` finishes the text around them.
"""

import re
import unicodedata
from collections.abc import Sequence

from pal.formats import raised_text

# These are no characters. They stand until `settled` sees what is beside them.
GAP = "\ufdd1"  # a space, if letters or figures would otherwise meet
_START, _END = "\ufdd2", "\ufdd3"  # of a fraction
UNDERLINED = {"<": "≤", ">": "≥", "+": "±"}  # as people type these signs
_RELATION = "[=<>≤≥⩽⩾≦≧≠≈≃≅≡∼∝≪≫∈∉⊂⊆→←↔⇒⇔⇌]"
_SPACED = re.compile(rf"(?:{_RELATION}\u0338?)+|[×÷±]")
_SPACED_OUT = re.compile(f" ({_SPACED.pattern}) ")
_FUNCTION = re.compile("(?:arc)?(?:sin|cos|tan|cot)h?|log|ln|lg|exp|lim|max|min|arg|det|mod")
_TYPED = str.maketrans({"\u2061": GAP, "\u2063": ",", "\u2064": GAP, "∣": "|", "∗": "*"}) | {
    code: int(plain[-4:], 16)  # for italic and bold letters
    for code in (ord("ℎ"), *range(0x1D400, 0x1D800))
    if (plain := unicodedata.decomposition(chr(code)))
}
_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_LETTER = r"[^\W\d_][\u0300-\u036f\u20d7]*"
_FACTOR = re.compile(rf"(?:{_NUMBER}|{_LETTER}|∞)[⁰¹²³⁴-⁹₀-₉]*")
_WORD = re.compile(rf"{_NUMBER}|(?:{_LETTER}|[0-9])+|.")
_CHARACTER = re.compile(f"{_LETTER}|.")
_FRACTION = re.compile(f"([/÷] ?|[0-9][ {GAP}]?)?{_START}(.*?){_END}(?=(.?))")
_ACCENTS = {
    sign: mark
    for mark, signs in {
        **{"\u0304": "¯ˉ‾―—–−_\u0305\u0332", "\u0302": "^ˆ", "\u0303": "~˜∼", "\u0307": "˙.⋅"},
        **{"\u0308": "¨", "\u20d7": "→", "\u030c": "ˇ", "\u0306": "˘", "\u030a": "˚"},
    }.items()
    for sign in (mark, *signs)
}


def token(text: str) -> str:
    """Return names, numbers and signs as people type them."""
    text = text.translate(_TYPED)
    return GAP + text + GAP if _FUNCTION.fullmatch(text) else _SPACED.sub(r" \g<0> ", text)


def fraction(above: str, below: str, has_line: bool = True) -> str:
    sign = "/" if has_line else "¦"
    return f"{_START}{_grouped(above, _WORD)}{sign}{_grouped(below, _FACTOR)}{_END}"


def root(inside: str, degree: str = "") -> str:
    return f"{GAP}{scripted('', '', degree)}√{_grouped(inside, None)}"


def scripted(base: str, below: str = "", above: str = "") -> str:
    """Return a base with its subscript and superscript, or with its limits."""
    below, above = (_SPACED_OUT.sub(r"\1", _finished(script)) for script in (below, above))
    if not below and not above:
        return base
    is_operator = base.endswith((GAP, " ")) or bool(re.search("[∏-∑∫-∳⋀-⋃]$", base))
    base = base.rstrip(f" {GAP}")
    if base.endswith(_END) or (above and re.search(r"[⁰¹²³⁴-ⁿ]$|\^\w+$", base)):
        base = _grouped(base, None)
    is_number = re.fullmatch("[0-9]*", below)
    lower = below.translate(raised_text.LOWERED) if is_number else f"_{_grouped(below)}"
    upper = raised_text.settled(raised_text.raised(above))
    if re.fullmatch("[′″‴'∘°*†‡]*", above):
        upper = above.replace("∘", "°")
    elif any(map(str.__eq__, above, upper)):  # not all of it can be raised
        upper = f"^{_grouped(above, _FACTOR)}"
    is_open = (upper or lower)[0] in "^_"
    return (
        base + lower + upper + (" " if is_operator and is_open else GAP * (is_operator or is_open))
    )


def stacked(base: str, below: str = "", above: str = "") -> str:
    """Return a base with what stands right under and over it: a bar, an accent or limits."""
    under, over = _finished(below), _finished(above)
    if over in _ACCENTS or (len(over) == 1 and unicodedata.combining(over)):
        base, above = _grouped(base, _CHARACTER) + _ACCENTS.get(over, over), ""
    if _ACCENTS.get(under) == "\u0304":
        base, below = _grouped(base, _CHARACTER) + "\u0332", ""
    if {under, over} & set("⏞⏟︷︸⎴⎵"):
        return _grouped(base, None)
    if re.fullmatch("[→←↔⇒⇌]", under):  # which Word stretches under its label
        return scripted(token(under), "", base)
    return scripted(base, below, above)


def row(cells: Sequence[str]) -> str:
    """Return a row of a matrix, or of equations that are aligned at their signs."""
    cells = [_finished(cell).removesuffix(",") for cell in cells]
    if any(cells) and not re.search(_RELATION, "".join(cells)):
        return ", ".join(cells)
    return re.sub(f",(?= {_RELATION})|(?<={_RELATION}),", "", ", ".join(filter(None, cells)))


def table(rows: Sequence[str]) -> str:
    return GAP + "; ".join(filter(None, rows)) + GAP


def line(equation: str) -> str:
    """Return a whole equation, to be put in a text."""
    equation = re.sub("(?<=[0-9])\u2062(?=[0-9])", " × ", equation)
    equation = re.sub("[\u200b\u2061-\u2064]", "", equation)  # which draw nothing
    spaced = re.sub(rf"{GAP}*\s[\s{GAP}]*", " ", unicodedata.normalize("NFC", equation))
    return re.sub(r"(?<=[(\[]) | (?=[)\],])", "", spaced).strip()


def settled(text: str) -> str:
    """Return a text once its equations are seen beside their neighbours."""
    text = _FRACTION.sub(_placed_fraction, text)
    return re.sub(rf"(?<=[\w)\u0300-\u036f]){GAP}+(?=[\w√])", " ", text).replace(GAP, "")


def _placed_fraction(found: re.Match[str]) -> str:
    before, inside, after = found.groups("")
    is_mixed = before[:1].isdigit() and inside.replace("/", "").isdecimal()  # as in 1 1/2
    is_multiplied = after.isalnum() or after in set(f"([√∑∏∫!^{GAP}{_START}")
    if before.startswith(("/", "÷")) or (is_multiplied and not is_mixed):
        return f"{before}({inside})"
    return before + GAP + inside + GAP


def _finished(part: str) -> str:
    return settled(line(part).strip(GAP))


def _grouped(part: str, single: re.Pattern[str] | None = _WORD) -> str:
    """Put a part in brackets, unless it is a `single` thing or has a pair of them around it."""
    part = _finished(part)
    if (single and single.fullmatch(part)) or re.fullmatch(r"\((?:[^()]|\([^()]*\))*\)", part):
        return part
    return f"({part})"
