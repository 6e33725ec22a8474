"""Stretches of a text, such as those that someone has checked."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from pal.text.placed import Extent

_CONTENT = re.compile("[^\\s\ufeff\u200b](?:.*[^\\s\ufeff\u200b])?", re.DOTALL)


class Stretches:
    def __init__(self, extents: Iterable[Extent]) -> None:
        ordered = sorted(extents)
        self._starts = [start for start, _ in ordered]
        # For each number of stretches, the furthest that the first so many reach
        self._reach = list(accumulate((end for _, end in ordered), max, initial=0))

    def touch(self, extent: Extent) -> bool:
        """Whether any of them shares a character with the extent."""
        return self._reach[bisect_left(self._starts, extent[1])] > max(extent[0], 0)

    def gaps(self, text: str) -> list[Extent]:
        """Return what they leave of the text, less the white space around it."""
        between = zip(self._reach, [*self._starts, len(text)], strict=True)
        return [content.span() for gap in between if (content := _CONTENT.search(text, *gap))]
