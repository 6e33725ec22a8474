"""A spreadsheet's value as its cell shows it, by a format code of ECMA-376, part 1, 18.8.31.

Where that depends on the reader's language or calendar, the plain value stands: a date as in ISO.
"""

import operator
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

from pal.formats.tables.converted import cell_text

# The codes that a file names only by number. The short dates, 14 and 22, follow the computer.
BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM"},
    **{19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 45: "mm:ss", 46: "[h]:mm:ss"},
    **{47: "mm:ss.0", 48: "##0.0E+0", 14: "yyyy-mm-dd", 22: "yyyy-mm-dd hh:mm"},
    **dict.fromkeys((37, 38), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40), "#,##0.00;(#,##0.00)"),
}
_TOKEN = re.compile(
    r'(?is)"[^"]*"|[\\_*].|\[[^]]*]|general|am/pm|a/p|e[-+]|y+|m+|d+|h+|s+|(?<=[s\]])\.0+|.'
)
_CONDITION = re.compile(r"\[([<>]=?|=|<>)(-?[0-9]*\.?[0-9]+)]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARE |= {"=": operator.eq, "<>": operator.ne}
_LOCAL = re.compile(r"(?i)\[(?:dbnum|natnum|~|\$-(?:f[48]00|x-sys|[0-9a-f]{5,})).*|[begr]")
_NOT_ENGLISH = re.compile(r"(?i)\[\$[^-]*-(?!en\b|[0-9a-f]*09])")
_DIGITS = {"0": "0", "#": "", "?": ""}  # what each shows for want of a digit
_SECONDS = {"h": 3_600, "m": 60, "s": 1}
_DAY_ZERO = datetime(1899, 12, 30)
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_PLAIN = re.compile(r"(#,##)?(0+)(?:\.(0{1,6}))?(%?)")
_MOMENTS = (date, time, timedelta)
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


class _Section(NamedTuple):
    tokens: list[str]
    holds: Callable[[float], bool] | None  # its condition


def shown(value: object, code: str) -> str:
    return showing(code)(value)


@lru_cache(maxsize=1_000)
def showing(code: str) -> Callable[[object], str]:
    """Return the function that shows a value in a format."""
    if not (plain := _PLAIN.fullmatch(code)) or (plain[1] and plain[2] != "0"):
        return lambda value: _shown(value, code)
    decimals, sign = len(plain[3] or ""), plain[4]
    width = len(plain[2]) + decimals + bool(decimals)
    form, scale = f"0{width}{',' * bool(plain[1])}.{decimals}f", 100 if sign else 1
    steps, is_whole = scale * 10**decimals, not code.strip("0")

    def quickly(value: object) -> str:
        """Python rounds as a spreadsheet does, except near a half and past 15 figures."""
        if type(value) is float and value > 0 and is_whole and value.is_integer():
            return format(value, form)  # an id, all of whose figures count
        if type(value) is float and 0 < (n := value * steps) < 1e10 and abs(n % 1 - 0.5) > 0.001:
            return format(value * scale, form) + sign
        return _shown(value, code)

    return quickly


def _shown(value: object, code: str) -> str:
    if isinstance(value, _MOMENTS):
        return _moment(value, code).strip() or cell_text(value)
    return (
        _shown_by_section(value, code) if isinstance(value, str | float | int) else cell_text(value)
    )


@lru_cache(maxsize=20_000, typed=True)
def _shown_by_section(value: str | float, code: str) -> str:
    sections = _sections(code if code.strip(";") else "General")  # ;;; hides a cell's value
    if isinstance(value, str):
        if not value or "@" not in (tokens := sections[-1].tokens):
            return value
        return "".join(value if t == "@" else _literal(t) * (t[0] != "_") for t in tokens)
    if isinstance(value, bool) or not isfinite(value):
        return cell_text(value)
    signs = [(lambda n: n > 0) if sections[2:] else (lambda n: n >= 0), lambda n: n < 0, None]
    for place, ((tokens, holds), usual) in enumerate(zip(sections, signs, strict=False)):
        test = holds or (None if sections[0].holds and not sections[2:] else usual)
        if not test or test(value) or len(sections) == 1:
            if "@" in tokens or any(map(_LOCAL.fullmatch, tokens)):
                break
            text = _number(Decimal(f"{abs(value):.15g}"), tokens).strip()
            has_sign = value < 0 and (place != 1 or sections[0].holds) and re.search("[1-9]", text)
            return "-" * bool(has_sign) + text
    return cell_text(value)


@lru_cache(maxsize=1_000)
def _sections(code: str) -> list[_Section]:
    sections = [_Section([], None)]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append(_Section([], None))
        elif condition := _CONDITION.fullmatch(token):
            sections[-1] = _Section(sections[-1].tokens, _comparing(*condition.groups()))
        else:
            sections[-1].tokens.append(token)
    return sections


def _comparing(sign: str, limit: str) -> Callable[[float], bool]:
    return lambda number: _COMPARE[sign](number, float(limit))


def _literal(token: str) -> str:
    if token[0] == "[":  # a currency, or else a colour or language
        return token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": ""}.get(token[0], token)


def _number(size: Decimal, tokens: list[str]) -> str:
    size = size.scaleb(2 * tokens.count("%"))
    places = [place for place, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(
            cell_text(float(size)) if t.lower() == "general" else _literal(t) for t in tokens
        )
    if "/" in tokens[places[0] :] and "?" in tokens:
        return _fraction(size, "".join(tokens))
    if mark := next((token for token in tokens if token.lower() in ("e+", "e-")), ""):
        head, tail = tokens[: tokens.index(mark)], tokens[tokens.index(mark) + 1 :]
        whole = sum(token in _DIGITS for token in head[: (*head, ".").index(".")]) or 1
        decimals = sum(token in _DIGITS for token in head) - whole
        power = Context(max(decimals + whole, 1), ROUND_HALF_UP).plus(size).adjusted() * bool(size)
        power -= power % whole
        sign = "-" if power < 0 else mark[1].strip("-")
        return _number(size.scaleb(-power), head) + mark[0] + sign + _filled(str(abs(power)), tail)
    point = (*tokens, ".").index(".")
    is_grouped = "," in tokens[places[0] : max((p for p in places if p < point), default=0)]
    thousands = re.match(",*", "".join(tokens[places[-1] + 1 :]))
    size = size.scaleb(-3 * len(thousands[0] if thousands else ""))
    head, tail = ([t for t in part if t != ","] for part in (tokens[:point], tokens[point:]))
    count = sum(token in _DIGITS for token in tail)
    integer, _, decimal = f"{_EXACT.quantize(size, Decimal(1).scaleb(-count)):f}".partition(".")
    digits = iter(decimal.rstrip("0"))
    after = "".join(next(digits, _DIGITS[t]) if t in _DIGITS else _literal(t) for t in tail)
    after = after if "0" in tail or decimal.strip("0") else after.removeprefix(".")
    return _filled(integer.lstrip("0"), head, is_grouped) + after


def _filled(integer: str, tokens: list[str], is_grouped: bool = False) -> str:
    """Put a digit in each place of the tokens, from the right. The first takes the rest."""
    tokens = tokens if any(token in _DIGITS for token in tokens) else [*tokens, "#"]
    places = [place for place, token in enumerate(tokens) if token in _DIGITS]
    texts, digits, count = list(map(_literal, tokens)), list(integer), 0
    for place in reversed(places):
        taken = digits if place == places[0] else digits[-1:]
        digits, texts[place] = digits[:-1], ""
        for digit in reversed(taken or _DIGITS[tokens[place]]):
            texts[place] = (
                digit + "," * (is_grouped and count > 0 and count % 3 == 0) + texts[place]
            )
            count += 1
    return "".join(texts)


def _fraction(size: Decimal, code: str) -> str:
    above, _, below = code.partition("/")
    whole = int(size) if re.search(r"[#0?]\\? +[#0?]", above) else 0
    fixed = re.match("[1-9][0-9]*", below)
    rest, most = Fraction(size - whole), 10 ** max(below.count("?"), 1) - 1
    parts = int(fixed[0]) if fixed else rest.limit_denominator(most).denominator
    count = int(rest * parts + Fraction(1, 2))
    if count % parts == 0:
        return str(whole + count // parts)
    return f"{whole or ''} {count}/{parts}"


def _moment(value: date | time | timedelta, code: str) -> str:
    """Return nothing if the format is one that cannot be followed."""
    if isinstance(value, datetime):
        at = value
    elif isinstance(value, date):
        at = datetime(value.year, value.month, value.day)
    elif isinstance(value, time):
        at = datetime.combine(_DAY_ZERO, value)
    elif timedelta(0) <= value < timedelta(days=100_000):
        at = _DAY_ZERO + value
    else:
        return ""
    template, figures_of, half_step = _pattern_of_moment(code)
    if at.microsecond:
        at += min(half_step, datetime.combine(at, time.max) - at)
    return template % figures_of(at)


@lru_cache(maxsize=1_000)
def _pattern_of_moment(format_code: str) -> tuple[str, Callable[[datetime], object], timedelta]:
    """Return a template, the way to its values, and half of the least time that is shown."""
    tokens = _sections(format_code)[0].tokens
    codes = [token.lower() for token in tokens]
    has_names = any(code.startswith(("mmm", "ddd")) for code in codes)
    if any(map(_LOCAL.fullmatch, codes)) or (has_names and any(map(_NOT_ENGLISH.match, codes))):
        return "", lambda at: (), timedelta(0)
    units = [(place, code.lstrip("[")[0]) for place, code in enumerate(codes) if _is_unit(code)]
    around = zip([(0, ""), *units], units, [*units[1:], (0, "")], strict=False)
    minutes = {
        place for (_, before), (place, _), (_, after) in around if before == "h" or after == "s"
    }
    has_noon = bool({"am/pm", "a/p"} & set(codes))
    decimals = max((len(code) - 1 for code in codes if code.startswith(".0")), default=0)
    pieces = [_piece(token, place in minutes, has_noon) for place, token in enumerate(tokens)]
    template, half_step = "".join(text for text, _ in pieces), timedelta(seconds=0.5 / 10**decimals)
    ways = [way for _, way in pieces if way]
    attributes = [way for way in ways if isinstance(way, str)]
    if ways and attributes == ways:  # as in most formats, and several times as quick
        return template, operator.attrgetter(*attributes), half_step
    getters = [operator.attrgetter(way) if isinstance(way, str) else way for way in ways]
    return template, lambda at: tuple([get(at) for get in getters]), half_step


def _piece(
    token: str, is_minute: bool, has_noon: bool
) -> tuple[str, str | Callable[[datetime], object]]:
    """Return a token's part of the template, and any attribute or function that fills it."""
    code, length = token.lower(), len(token)
    if code in ("am/pm", "a/p"):
        return "%s", lambda at: token.split("/")[at.hour >= 12]
    if code.startswith(".0"):
        return "%s", lambda at: f".{at.microsecond:06}"[:length]
    if not _is_unit(code):
        return _literal(token).replace("%", "%%"), ""
    if code[0] == "[":
        unit = timedelta(seconds=_SECONDS[code[1]])
        return f"%0{length - 2}d", lambda at: (at - _DAY_ZERO) // unit
    if code[0] == "y":
        return ("%d", "year") if length > 2 else ("%02d", lambda at: at.year % 100)
    if length > 2 and code[0] in "md":
        end = 1 if code == "mmmmm" else 3 if length == 3 else None
        names = [name[:end] for name in (_MONTHS if code[0] == "m" else _DAYS).split()]
        return "%s", lambda at: names[at.month - 1 if code[0] == "m" else at.weekday()]
    digits = f"%0{min(length, 2)}d"
    if code[0] == "h" and has_noon:
        return digits, lambda at: (at.hour - 1) % 12 + 1
    units = {"m": "minute" if is_minute else "month", "d": "day", "h": "hour", "s": "second"}
    return digits, units[code[0]]


def _is_unit(code: str) -> bool:
    return code[0] in "ymdhs" or (
        code[0] == "[" and code[1:-1] in ("h", "hh", "m", "mm", "s", "ss")
    )
