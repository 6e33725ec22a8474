"""Lengths, and the conditions of @media and @supports, in a laptop's window."""

import operator
import re
from collections.abc import Callable, Sequence
from itertools import groupby
from math import nan
from typing import Any

Token = Any  # tinycss2 has no types
WINDOW = {"width": 1_280, "height": 800}
_LENGTH = re.compile(r"([-+]?[0-9]*\.?[0-9]+)([a-z%]*)")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4}
_PIXELS |= {"em": 16, "rem": 16, "ex": 8, "ch": 8, "%": 0.16}  # of the usual font
_PIXELS |= {"vw": WINDOW["width"] / 100, "vh": WINDOW["height"] / 100, "dppx": 1, "dpi": 1 / 96}
_MEASURES = WINDOW | {"resolution": 1, "pixel-ratio": 1, "color": 8}
_FEATURES = {"orientation": "landscape", "hover": "hover", "pointer": "fine"}
_FEATURES |= {"prefers-color-scheme": "light", "prefers-reduced-motion": "no-preference"}
_FEATURES |= {"scripting": "enabled", "forced-colors": "none", "display-mode": "browser"}
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARE |= {"=": operator.eq}


def pixels(length: str) -> float:
    """Return NaN, of which every comparison is false, for what is no plain length."""
    parts = _LENGTH.fullmatch(length)
    return float(parts[1]) * _PIXELS.get(parts[2], nan) if parts else nan


def between_commas(tokens: Sequence[Token]) -> list[list[Token]]:
    return [list(part) for is_comma, part in groupby(tokens, lambda t: t == ",") if not is_comma]


def is_for_screen(queries: Sequence[Token]) -> bool:
    return any(_holds(query, _has_feature) for query in between_commas(queries) or [[]])


def is_supported(condition: Sequence[Token]) -> bool:
    """Whether a browser has what @supports asks for: all but Microsoft's and Mozilla's own."""
    return _holds(condition, lambda feature: not re.search("-(?:ms|moz)-", feature))


def _holds(tokens: Sequence[Token], test: Callable[[str], bool]) -> bool:
    words, terms = set(), []
    for token in tokens:
        if token.type == "() block":
            is_group = any(inner.type == "() block" for inner in token.content)
            feature = "".join(token.serialize()[1:-1].lower().split())
            terms.append(_holds(token.content, test) if is_group else test(feature))
        elif token.type == "function":
            terms.append(test(token.serialize()))
        elif token.type == "ident":
            words.add(token.lower_value)
    terms += [medium in ("screen", "all") for medium in words - {"not", "only", "and", "or"}]
    return (any(terms) if "or" in words else all(terms)) != ("not" in words)


def _has_feature(feature: str) -> bool:
    feature = re.sub("-webkit-|device-|any-", "", feature)
    name, _, value = feature.partition(":")
    if name in _FEATURES:
        return _FEATURES[name] == value if value else _FEATURES[name][:2] != "no"
    if value:
        sign = {"min-": ">=", "max-": "<="}.get(name[:4], "=")
        feature = (name if sign == "=" else name[4:]) + sign + value
    parts = re.split("([<>]=?|=)", feature)
    sizes = [_MEASURES.get(part) or pixels(part) for part in parts[::2]]
    comparisons = zip(parts[1::2], sizes, sizes[1:], strict=False)
    return sizes[0] >= 0 and all(_COMPARE[sign](a, b) for sign, a, b in comparisons)
