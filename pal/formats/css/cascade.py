"""Which of a page's declarations win at each element. Nothing is fetched from a network."""

import os
import re
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote, unquote_to_bytes

import tinycss2
from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from tinycss2.bytes import decode_stylesheet_bytes

from pal import limits
from pal.errors import PalError
from pal.formats.css import inks
from pal.formats.css.conditions import is_for_screen, pixels
from pal.formats.css.matching import Matcher
from pal.formats.css.rules import (
    LANGUAGE,
    Declarations,
    Rule,
    Selector,
    inline_declarations,
    rules_of,
)
from pal.formats.legibility import UNKNOWN

# What a script or a missing stylesheet is likely to give a colour
_STYLABLE = ":not(span, b, i, u, em, strong, font), [class], [id]"
_FONTS = re.compile(r"//fonts\.|googleusercontent\.com/fonts/")  # these style no element
_ADDED_WORDS = re.compile(r"""^["'][^"']*[^\W_]|(?:attr|counters?)\(""")
_OTHER_BROWSERS = re.compile(r":-(?:moz|ms|o)-")  # which makes the rest pass over the rule
# Excel hides the end of a text that is wider than its cell.
_EXCEL = 'td span[style="display:none"] { display: inline !important }'

Rank = tuple[float, ...]  # in the cascade


class Cascade:
    def __init__(self, page: LexborHTMLParser, path: Path) -> None:
        self.declared = defaultdict[int, Declarations](dict)  # by an element's `mem_id`
        self.with_added_words: set[int] = set()  # by ::before or ::after
        self.lacks_stylesheet = False
        self.is_in_doubt = False  # of whether a rule hides or shows something
        self._has_unknown_colours = False
        self._overlaid: set[int] = set()  # the elements that lie on others, or hold such
        self._page, self._imported = page, set[tuple[str, Path]]()
        self._blank = LexborHTMLParser("")  # on which to try whether a selector is understood
        self._layers: dict[tuple[str, ...], int] = {}
        while page.root and (doctype := page.root.prev):  # which Lexbor takes for a first child
            doctype.decompose()
        rules = list(self._all_rules(path.parent))
        if any(LANGUAGE in selector.text for rule in rules for selector in rule.selectors):
            for outer in page.css("[lang]"):
                for element in outer.css("*"):
                    element.attrs[LANGUAGE] = outer.attrs["lang"]
        inline = [
            (element.mem_id, inline_declarations(element.attrs.sget("style")))
            for element in page.css("[style]")
        ]
        ranked = self._matched(rules, Matcher(page), path)
        is_unknown = self._has_unknown_colours or self.lacks_stylesheet
        is_unknown |= bool(page.css_first("meta[name=color-scheme][content*=dark]"))
        if is_unknown or page.css_first("script"):
            rank, values = ((0, 1), inks.UNKNOWNS) if is_unknown else ((), {"ground": UNKNOWN})
            ranked.append((rank, [element.mem_id for element in page.css(_STYLABLE)], values))
        for id_, declared in inline:
            ranked += [((n, inf), [id_], values) for n, values in enumerate(declared) if values]
        for _, ids, values in sorted(ranked, key=lambda entry: entry[0]):
            for id_ in ids:
                self.declared[id_].update(values)
        self._doubt_grounds()

    def _doubt_grounds(self) -> None:
        """Make the background unknown in each element that has something laid over it."""
        self._overlaid.update(id_ for id_, values in self.declared.items() if "layer" in values)
        for column in self._page.css("col, colgroup"):
            if "bgcolor" in column.attrs or "ground" in self.declared[column.mem_id]:
                self._overlaid.add(column.mem_id)
        # What a box is too low for lies under the text that follows.
        low = {id_ for id_, values in self.declared.items() if _has_height(values)}
        for element in reversed(self._page.css("*")) if self._overlaid or low else ():
            if element.mem_id in low and next(element.iter(), None):
                self._overlaid.add(element.mem_id)
            if element.mem_id in self._overlaid:
                self.declared[element.mem_id]["ground"] = UNKNOWN
                self._overlaid.add((element.parent or element).mem_id)
        for values in self.declared.values() if self._overlaid else ():
            if values.get("position") == "relative":  # and so may be lifted over those
                values["ground"] = values.get("ground") or UNKNOWN

    def _all_rules(self, folder: Path) -> Iterator[Rule]:
        titles: list[str] = []  # of which the first names the set that is in use
        for element in self._page.css("style, link[rel~=stylesheet i][href]:not([disabled])"):
            value = element.attrs.sget
            if (
                value("type").partition(";")[0].strip().lower() in ("", "text/css")
                and "alternate" not in value("rel").lower()
                and is_for_screen(tinycss2.parse_component_value_list(value("media")))
            ):
                titles += filter(None, [value("title")])
                if value("title") in ("", *titles[:1]):
                    is_inside = element.tag == "style"
                    sheet = (
                        (element.text(), folder)
                        if is_inside
                        else self._linked(value("href"), folder)
                    )
                    yield from self._rules(*sheet, ())
        if self._page.css_first('meta[content="Excel.Sheet"]'):
            yield from rules_of(_EXCEL)

    def _rules(self, stylesheet: str, folder: Path, layer: tuple[str, ...]) -> Iterator[Rule]:
        for rule in rules_of(stylesheet):
            if not rule.imported:
                yield rule._replace(layer=layer + rule.layer) if layer else rule
            elif (linked := self._linked(rule.imported, folder)) not in self._imported:
                self._imported.add(linked)
                yield from self._rules(*linked, layer + rule.layer)

    def _linked(self, address: str, folder: Path) -> tuple[str, Path]:
        """Return a stylesheet that was saved with the page, and its folder."""
        content, name = b"", unquote(re.split("[?#]", address.strip())[0])
        if address.startswith("data:"):
            kind, _, data = address.partition(",")
            content = unquote_to_bytes(data)
            content = b64decode(content + b"==") if kind.endswith(";base64") else content
        elif (
            not PureWindowsPath(name).anchor  # which may name another computer
            and os.path.isfile(path := folder / name.replace("\\", "/"))  # noqa: PTH113 (any name)
            and path.stat().st_size <= limits.BYTES_IN_DOCUMENT
        ):
            content, folder = path.read_bytes(), path.parent.resolve()
        elif name and not _FONTS.search(address):
            self.lacks_stylesheet = True
        return decode_stylesheet_bytes(content)[0], folder

    def _matched(
        self, rules: list[Rule], matcher: Matcher, path: Path
    ) -> list[tuple[Rank, Iterable[int], Declarations]]:
        """Return what the rules declare for which elements.

        No search starts until all are counted.
        """
        ranked = [(rule, self._ranks(rule)) for rule in rules]
        # Pages that were joined repeat their rules, and only the last copy counts.
        latest = {repr(rule): (rule, ranks) for rule, ranks in reversed(ranked)}
        selecting = [
            (rule, ranks, selector)
            for rule, ranks in reversed(latest.values())
            for selector in self._selectors(rule)
        ]
        most = max(limits.TRIALS_OF_SELECTORS, limits.TRIALS_PER_ELEMENT * len(matcher.elements))
        if (trials := sum(matcher.trials(selector) for *_, selector in selecting)) > most:
            raise PalError(
                f"{path} has rules of style that would be tried {trials:,} times on its elements, "
                f"and the most is {most:,}. Open it in a browser, and copy its text to a .txt file."
            )
        matched: list[tuple[Rank, Iterable[int], Declarations]] = []
        for rule, ranks, selector in selecting:
            if selector.pseudo_element:
                matches = list(matcher.matches(selector))
                if _adds_words(rule):
                    self.with_added_words.update(matches)
                self._overlaid.update(matches * _draws(rule, selector))
            elif rule.is_certain:
                matched += [
                    ((*rank, selector.specificity), matcher.matches(selector), values)
                    for rank, values in zip(ranks, rule.declared, strict=True)
                    if values
                ]
            elif any(matcher.matches(selector)):
                self._doubt(rule)
        return matched

    def _ranks(self, rule: Rule) -> tuple[Rank, Rank]:
        """Return the ranks of a rule's plain declarations, and of its important ones."""
        paths = (rule.layer[: depth + 1] for depth in range(len(rule.layer)))
        layer = [*(self._layers.setdefault(path, len(self._layers)) for path in paths), inf]
        return (0, 0, *layer), (1, 0, *(-place for place in layer))

    def _selectors(self, rule: Rule) -> list[Selector]:
        """Return a rule's selectors that bear on the text.

        If a browser would not know one of them, it passes over the whole rule, so there are none.
        """
        wanted = [
            s
            for s in rule.selectors
            if not s.pseudo_element or _adds_words(rule) or _draws(rule, s)
        ]
        try:
            for selector in wanted:
                self._blank.css(selector.text)
        except SelectolaxError:
            if not any(_OTHER_BROWSERS.search(selector.text) for selector in wanted):
                self._doubt(rule)
            return []
        return wanted

    def _doubt(self, rule: Rule) -> None:
        self.is_in_doubt |= _may_hide(rule)
        self._has_unknown_colours |= _paints(rule, "ink")


def _has_height(values: Declarations) -> bool:
    return any(pixels(values.get(name, "")) >= 0 for name in ("height", "max-height"))


def _adds_words(rule: Rule) -> bool:
    plain, important = rule.declared
    content = re.sub(r"\\[0-9a-f]+", "", important.get("content") or plain.get("content", ""))
    return bool(_ADDED_WORDS.search(content))


def _paints(rule: Rule, *others: str) -> bool:
    names = "ground", "picture", "layer", *others
    return any(values.get(name) for values in rule.declared for name in names)


def _draws(rule: Rule, selector: Selector) -> bool:
    """Whether a pseudo-element may lie behind its element's text, or give some of it a colour."""
    name = selector.pseudo_element.lstrip(":").lower()
    if name.startswith("first-l"):
        return _paints(rule, "ink")
    return name.startswith(("before", "after")) and _paints(rule)


def _may_hide(rule: Rule) -> bool:
    return any("display" in values or "visibility" in values for values in rule.declared)
