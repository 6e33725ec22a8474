"""Which of a page's declarations win at each element. Nothing is fetched from a network."""

import os
import re
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator
from math import inf
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote, unquote_to_bytes

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError
from tinycss2.bytes import decode_stylesheet_bytes

from pal import limits
from pal.formats.css.conditions import is_for_screen
from pal.formats.css.rules import LANGUAGE, Declarations, Rule, inline_declarations, rules_of

_FONTS = re.compile(r"//fonts\.|googleusercontent\.com/fonts/")  # these style no element
_ADDED_WORDS = re.compile(r"""^["'][^"']*[^\W_]|(?:attr|counters?)\(""")
_OTHER_BROWSERS = re.compile(r":-(?:moz|ms|o)-")  # which makes the rest pass over the rule
# Excel hides the end of a text that is wider than its cell.
_EXCEL = 'td span[style="display:none"] { display: inline !important }'


class Cascade:
    def __init__(self, page: LexborHTMLParser, path: Path) -> None:
        self.declared = defaultdict[int, Declarations](dict)  # by an element's `mem_id`
        self.with_added_words: set[int] = set()  # by ::before or ::after
        self.lacks_stylesheet = False
        self.is_in_doubt = False  # of whether a rule hides or shows something
        self._page, self._imported = page, set[tuple[str, Path]]()
        self._layers: dict[tuple[str, ...], int] = {}
        while page.root and (doctype := page.root.prev):  # which Lexbor takes for a first child
            doctype.decompose()
        rules = list(self._all_rules(path.parent))
        if any(LANGUAGE in selector.text for rule in rules for selector in rule.selectors):
            for outer in page.css("[lang]"):
                for element in outer.css("*"):
                    element.attrs[LANGUAGE] = outer.attrs["lang"]
        ranked = [entry for rule in rules for entry in self._ranked(rule)]
        for element in page.css("[style]"):
            for is_important, values in enumerate(inline_declarations(element.attrs.sget("style"))):
                ranked.append(((is_important, inf), [element], values))
        for _, elements, values in sorted(ranked, key=lambda entry: entry[0]):
            for element in elements if values else ():
                self.declared[element.mem_id].update(values)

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
        """A stylesheet that was saved with the page, and its folder."""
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

    def _ranked(
        self, rule: Rule
    ) -> Iterator[tuple[tuple[float, ...], list[LexborNode], Declarations]]:
        """Yield what the rule declares for which elements, after its rank in the cascade."""
        paths = (rule.layer[: depth + 1] for depth in range(len(rule.layer)))
        layer = [*(self._layers.setdefault(path, len(self._layers)) for path in paths), inf]
        plain, important = rule.declared
        may_hide = not {"display", "visibility"}.isdisjoint([*plain, *important])
        content = re.sub(r"\\[0-9a-f]+", "", important.get("content") or plain.get("content", ""))
        wanted = [s for s in rule.selectors if not s.pseudo_element or _ADDED_WORDS.search(content)]
        try:
            matches = [(selector, self._page.css(selector.text)) for selector in wanted]
        except SelectolaxError:
            self.is_in_doubt |= may_hide and not any(_OTHER_BROWSERS.search(s.text) for s in wanted)
            return
        for selector, elements in matches:
            if not elements:
                continue
            if selector.pseudo_element:
                self.with_added_words.update(element.mem_id for element in elements)
            elif rule.is_certain:
                yield (0, 0, *layer, selector.specificity), elements, plain
                yield (
                    (1, 0, *(-place for place in layer), selector.specificity),
                    elements,
                    important,
                )
            else:
                self.is_in_doubt |= may_hide
