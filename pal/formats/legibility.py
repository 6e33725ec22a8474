"""When a text is too faint or too small to read. A colour is six hex digits, or else unknown."""

import re
from functools import lru_cache

BLACK, WHITE, UNKNOWN = "000000", "ffffff", "?"
TINY = 2  # points
_ALIKE = 20  # a difference of red, green or blue, out of 255


@lru_cache(maxsize=1_000)
def are_alike(first: str, second: str, difference: int = _ALIKE) -> bool:
    if not re.fullmatch("[0-9a-f]{6} [0-9a-f]{6}", f"{first} {second}"):
        return False
    pairs = zip(bytes.fromhex(first), bytes.fromhex(second), strict=True)
    return all(abs(a - b) < difference for a, b in pairs)


def blanked(text: str) -> str:
    """Return the gap that such a text leaves."""
    return re.sub(r"[^\t\n]+", " ", text)
