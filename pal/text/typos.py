"""Looking up strings that may have one letter added, dropped, changed or swapped with the next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

_LONGEST = 32  # letters; the index grows with the square of a spelling's length
_REMEMBERED = 50_000  # look-ups


class TypoIndex:
    """Spellings, filed under each way of dropping one letter, which a typo has in common with them.

    So the time of a look-up does not grow with the number of spellings.
    """

    def __init__(self) -> None:
        self._by_shortened: dict[str, list[str]] = defaultdict(list)
        # A typo leaves one half right, by which most stretches are ruled out at little cost.
        self._heads: set[str] = set()
        self._tails: set[str] = set()
        self._halves: dict[int, int] = {}  # by the length of a typo, how long its head and tail are

    def add(self, spelling: str) -> None:
        if len(spelling) > _LONGEST or spelling in self._by_shortened.get(spelling, ()):
            return
        for shortened in dict.fromkeys(_shortenings(spelling)):
            self._by_shortened[shortened].append(spelling)
        for length in range(len(spelling) - 1, len(spelling) + 2):
            half = self._halves[length] = (length - 1) // 2 or 1
            self._heads.add(spelling[:half])
            self._tails.add(spelling[-half:])

    def search(self, letters: str, edges: Sequence[int]) -> Iterator[tuple[int, int, str]]:
        """Yield each stretch between edges that is a typo, with a spelling that it may mean.

        A stretch that is itself a spelling is no typo.
        """
        heads, tails, halves = self._heads, self._tails, self._halves
        reach, meant_by = max(halves, default=0), lru_cache(_REMEMBERED)(self._meant_by)
        for number, start in enumerate(edges):
            for end in edges[number + 1 : number + 1 + reach]:
                if end - start > reach:
                    break
                if (
                    (half := halves.get(end - start))
                    and (
                        letters[start : start + half] in heads or letters[end - half : end] in tails
                    )
                    and (spelling := meant_by(letters[start:end]))
                ):
                    yield start, end, spelling

    def _meant_by(self, typed: str) -> str:
        """Return the longest spelling of which this is a typo, or an empty string."""
        if typed in self._by_shortened.get(typed, ()):
            return ""
        alike = (s for key in _shortenings(typed) for s in self._by_shortened.get(key, ()))
        return max((s for s in alike if _is_typo(typed, s)), key=len, default="")


def _shortenings(letters: str) -> list[str]:
    """Return the string itself, and the string less each of its letters in turn."""
    return [letters[:n] + letters[n + 1 :] for n in range(len(letters) + 1)]


def _is_typo(typed: str, spelling: str) -> bool:
    pairs = enumerate(zip(typed, spelling, strict=False))
    same = next((n for n, (a, b) in pairs if a != b), min(len(typed), len(spelling)))
    one, other = typed[same:], spelling[same:]
    is_swap = one[:2] == other[1::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:]
