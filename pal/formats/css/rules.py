"""A stylesheet's rules for a screen, with just the properties that bear on what a text says."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

import tinycss2
from tinycss2.color4 import parse_color

from pal.formats.css import inks
from pal.formats.css.conditions import Token, between_commas, is_for_screen, is_supported

LANGUAGE = "data-language-in-force"  # an attribute that stands in for :lang(), which Lexbor lacks
_ANY = "inherit|initial|unset|revert|revert-layer|var\\(.*"
_DISPLAYS = (
    "none|contents|list-item|ruby|math|(?:(?:inline|block)[- ])?(?:flow|flow-root|flex|grid|table)|"
    "inline|block|inline-block|table-(?:row|cell|caption|column|(?:row|header|footer|column)-group)|"
    "-webkit-(?:inline-)?(?:box|flex)"
)
# A browser passes over a value that it does not know, and so an earlier one stands.
_VALUES = {
    name: re.compile(f"{values}|{_ANY}", re.DOTALL)
    for names, values in {
        "display": _DISPLAYS,
        "visibility": "visible|hidden|collapse",
        "white-space": "normal|nowrap|pre|pre-wrap|pre-line|break-spaces",
        "position": "static|relative|absolute|fixed|sticky",
        "vertical-align font-size font-family text-decoration content content-visibility float top "
        "left height max-height min-height width max-width min-width overflow clip clip-path "
        "opacity animation transform scale color text-shadow": ".+",
    }.items()
    for name in names.split()
}
_SAME_AS = {"text-decoration-line": "text-decoration", "animation-name": "animation"}
_SAME_AS["-webkit-transform"] = "transform"
_SAME_AS |= dict.fromkeys(("transition", "transition-property"), "animation")
# Each of these may paint letters that have no colour.
_PAINTS = ("text-fill-color", "text-stroke", "text-stroke-color", "background-clip")
_SAME_AS |= dict.fromkeys((*_PAINTS, *(f"-webkit-{name}" for name in _PAINTS)), "text-shadow")
_FONT = re.compile(r"(?:^|\s)([0-9.]+[a-z%]+|0|[a-z-]*(?:small|large|medium)\w*)(?: ?/ ?\S+)? (.+)")
_NEVER = ["visited", "target", "focus-within", "focus-visible", "fullscreen", "popover-open"]
_NEVER += ["modal", "host", "invalid", "indeterminate", "autofill"]
_STAND_INS = dict.fromkeys(_NEVER, "hover") | {"defined": "not(:hover)", "valid": "not(:hover)"}
_STAND_INS |= {"scope": "root", "open": "is([open])"}
_PSEUDO_ELEMENT = re.compile(
    r"(?i)(?<!\\)(?:::[\w-]+|:(?:before|after|first-line|first-letter)$).*"
)
_ID, _CLASS = 1 << 20, 1 << 10  # what each adds to a specificity, to which an element's name adds 1

Declarations = dict[str, str]


class Selector(NamedTuple):
    text: str  # as Lexbor takes it
    specificity: int
    pseudo_element: str = ""
    names: tuple[str, ...] = ()  # tags, .classes and #ids that a match has, or lies inside


class Rule(NamedTuple):
    layer: tuple[str, ...]  # a rule with nothing else gives its layer a place in the order
    selectors: Sequence[Selector] = ()
    declared: tuple[Declarations, Declarations] = ({}, {})  # plain, and !important
    imported: str = ""  # the address of a stylesheet that stands in its place
    is_certain: bool = True  # or it depends on the layout


@lru_cache(maxsize=64)  # the pages of one site share theirs
def rules_of(stylesheet: str) -> list[Rule]:
    return list(_rules(tinycss2.parse_stylesheet(stylesheet, True, True), Rule(())))


@lru_cache(maxsize=1_000)
def inline_declarations(style: str) -> tuple[Declarations, Declarations]:
    return _declarations(tinycss2.parse_blocks_contents(style, True, True))


def _rules(items: Sequence[Token], outer: Rule) -> Iterator[Rule]:
    if outer.selectors and any(declared := _declarations(items)):
        yield outer._replace(declared=declared)
    for item in items:
        if item.type == "at-rule":
            yield from _at_rule(item, outer)
        elif item.type == "qualified-rule":
            listed = between_commas(item.prelude)
            selectors = [_whole_selector(tokens, outer.selectors) for tokens in listed]
            yield from _rules(_contents(item), outer._replace(selectors=selectors))


def _contents(rule: Token) -> Sequence[Token]:
    return list(tinycss2.parse_blocks_contents(rule.content or (), True, True))


def _at_rule(rule: Token, outer: Rule) -> Iterator[Rule]:
    keyword, prelude = rule.lower_at_keyword, [t for t in rule.prelude if t.type != "whitespace"]
    unnamed = f"{rule.source_line}:{rule.source_column}"
    if keyword == "import" and prelude:
        address, layer = (getattr(prelude[0], "arguments", None) or prelude)[0], outer.layer
        if prelude[1:] and (name := re.fullmatch(r"layer(?:\((.*)\))?", prelude[1].serialize())):
            layer, prelude = (*layer, *(name[1] or unnamed).split(".")), prelude[1:]
        if is_for_screen(prelude[1:]) and address.type in ("string", "url"):
            yield Rule(layer, imported=address.value)
    elif keyword == "layer":
        for names in tinycss2.serialize(prelude).replace("/**/", "").split(","):
            yield Rule(layer := (*outer.layer, *(names or unnamed).split(".")))
            yield from _rules(_contents(rule), outer._replace(layer=layer))
    elif keyword in ("container", "scope"):
        yield from _rules(_contents(rule), outer._replace(is_certain=False))
    elif (holds := {"media": is_for_screen, "supports": is_supported}.get(keyword)) and holds(
        prelude
    ):
        yield from _rules(_contents(rule), outer)


def _declarations(items: Sequence[Token]) -> tuple[Declarations, Declarations]:
    declared: tuple[Declarations, Declarations] = ({}, {})
    for item in items:
        name = _SAME_AS.get(item.lower_name, item.lower_name) if item.type == "declaration" else ""
        if name in _VALUES or name in ("font", "all") or name in inks.PROPERTIES:
            value = " ".join(tinycss2.serialize(item.value).lower().split())
            declared[item.important].update(inks.declared_by(name, value))
            with suppress(ValueError):  # which tinycss2 raises for color()
                if name == "color" and getattr(parse_color(value), "alpha", 1) == 0:
                    value = "transparent"
            values = dict.fromkeys(_VALUES if name == "all" else [name], value)
            if name == "font":
                parts = font.groups() if (font := _FONT.search(value)) else (value, value)
                values = dict(zip(("font-size", "font-family"), parts, strict=True))
            declared[item.important].update(
                (key, part)
                for key, part in values.items()
                if key in _VALUES and _VALUES[key].fullmatch(part)
            )
    return declared


def _whole_selector(tokens: list[Token], parents: Sequence[Selector]) -> Selector:
    if parents and "&" not in tinycss2.serialize(tokens):
        tokens = [*tinycss2.parse_component_value_list("& "), *tokens]
    whole = _selector(tokens, parents)
    if not (pseudo := _PSEUDO_ELEMENT.search(text := whole.text.strip())):
        return whole._replace(text=text)
    return whole._replace(text=text[: pseudo.start()], pseudo_element=pseudo[0])


def _selector(tokens: Sequence[Token], parents: Sequence[Selector]) -> Selector:
    text, specificity, names = "", 0, list[str]()
    for before, token in zip([None, *tokens], tokens, strict=False):
        piece, weight = token.serialize(), {"hash": _ID, "[] block": _CLASS}.get(token.type, 0)
        if token == "&":
            piece, weight, *_ = _any_of(parents or [Selector(":root", 0)])
            piece = f":is({piece})"
            names += parents[0].names if len(parents) == 1 else ()
        elif token.type == "ident":
            weight = _CLASS if before in (".", ":") else 1
            piece = _STAND_INS.get(token.lower_value, piece) if before == ":" else piece
            names += ["." * (before == ".") + token.value.lower()] * (before != ":")
        elif token.type == "hash":
            names.append(f"#{token.value.lower()}")
        elif token.type == "function":
            piece, weight = _function(token, parents)
        elif token in ("+", "~", "|"):
            names.clear()
        if token in (":", "&") and (before in (None, ">", "+", "~") or before.type == "whitespace"):
            piece = f"*{piece}"  # or else Lexbor tries :is() and its like on no further ancestor
        text, specificity = text + piece, specificity + weight
    return Selector(text, specificity, names=tuple(names))


def _function(token: Token, parents: Sequence[Selector]) -> tuple[str, int]:
    name, arguments = token.lower_name, token.arguments
    if name in ("is", "not", "has", "where"):
        inner = _any_of([_selector(part, parents) for part in between_commas(arguments)])
        return f"{name}({inner.text})", inner.specificity * (name != "where")
    if name == "lang":
        return f"is([{LANGUAGE}|={tinycss2.serialize(arguments)} i])", _CLASS
    among = list(dropwhile(lambda word: word.serialize() != "of", arguments))[1:]
    weights = (_selector(part, parents).specificity for part in between_commas(among))
    return token.serialize(), _CLASS + max(weights, default=0)


def _any_of(selectors: Sequence[Selector]) -> Selector:
    texts = (selector.text for selector in selectors if not selector.pseudo_element)
    return Selector(",".join(texts), max((s.specificity for s in selectors), default=0))
