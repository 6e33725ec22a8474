"""Finding the elements of many selectors, without a search of the whole page for each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pal.formats.css.rules import Selector

_TRIALS_IN_SEARCH = 50  # to start a search takes as long as to try this many elements


class Matcher:
    def __init__(self, page: LexborHTMLParser) -> None:
        self.elements = page.css("*")
        self._costs: dict[str, int] = {}

    @cached_property
    def _named(self) -> dict[str, list[LexborNode]]:
        """The elements under each tag, .class and #id, in lower case."""
        named = defaultdict[str, list[LexborNode]](list, {"": self.elements[:1]})
        for element in self.elements:
            named[(element.tag or "").lower()].append(element)
            if attributes := element.attributes:
                for name in (attributes.get("class") or "").lower().split():
                    named[f".{name}"].append(element)
                if name := attributes.get("id") or "":
                    named[f"#{name.lower()}"].append(element)
        return named

    @cached_property
    def _inside(self) -> Counter[int]:
        """How many elements each holds, by its `mem_id`."""
        inside = Counter[int]()
        for element in reversed(self.elements):
            if parent := element.parent:
                inside[parent.mem_id] += inside.get(element.mem_id, 0) + 1
        return inside

    def _cost(self, name: str) -> int:
        if name not in self._costs:
            sizes = (self._inside.get(element.mem_id, 0) for element in self._named[name])
            self._costs[name] = sum(sizes) + _TRIALS_IN_SEARCH * len(self._named[name])
        return self._costs[name]

    def trials(self, selector: Selector) -> int:
        """Return about how many elements `matches` tries the selector on."""
        return min(map(self._cost, ("", *selector.names)))

    def matches(self, selector: Selector) -> Iterator[int]:
        """Yield the `mem_id` of each element, perhaps more than once."""
        for outer in self._named[min(("", *selector.names), key=self._cost)]:
            for element in outer.css(selector.text):
                yield element.mem_id
