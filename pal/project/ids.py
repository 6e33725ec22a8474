"""Sentence ids, which are the same in every clone of a project.

    5f0c…e1:120-178    in a document: the key of its text, and the stretch that the sentence covers
    9a41…07#2          from no document: the fingerprint of its tokens, and which copy it is

A stretch counts the characters of the tokens, less any spaces. So it does not depend on how a text
is spaced, wrapped or cut into tokens, and documents with the same text share their sentences.
"""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import PurePosixPath

from pal.text.characters import characters as characters  # what a stretch counts

KEY_LENGTH = 16
_ID = re.compile(r"[0-9a-f]{16}(#[1-9][0-9]{0,8}|:[0-9]{1,9}-[0-9]{1,9})")
_ANONYMOUS = re.compile(r"removed_[0-9a-f]{8}")


def key_of(text: str) -> str:
    return blake2b(text.encode(), digest_size=KEY_LENGTH // 2).hexdigest()


def anonymous(name: str) -> str:
    """Return a stand-in for a file's name, which is the same in every clone."""
    return name if _ANONYMOUS.fullmatch(name) else f"removed_{key_of(name)[:8]}"


def anonymous_path(path: str) -> str:
    """Return a stand-in for a path, which still tells files, folders and BRAT's files apart."""
    file = PurePosixPath(path)
    suffix = ".ann" if file.suffix == ".ann" else ""
    return f"{anonymous(str(file.parent))}/{anonymous(file.name.removesuffix(suffix))}{suffix}"


def in_text(key: str, start: int, end: int) -> str:
    return f"{key}:{start}-{end}"


def bare(fingerprint: int, copy: int) -> str:
    return f"{fingerprint:016x}#{copy}"


def is_valid(id_: str) -> bool:
    return bool(_ID.fullmatch(id_))


def is_bare(id_: str) -> bool:
    return id_[KEY_LENGTH] == "#"


def stem(id_: str) -> str:
    """Return the key of a sentence's text or, if it is bare, its fingerprint in hexadecimal."""
    return id_[:KEY_LENGTH]


def stretch(id_: str) -> tuple[int, int]:
    start, _, end = id_[KEY_LENGTH + 1 :].partition("-")
    return int(start), int(end)


def overlap(one: str, other: str) -> bool:
    """Whether two sentences of documents share a character."""
    (start, end), (other_start, other_end) = stretch(one), stretch(other)
    return stem(one) == stem(other) and start < other_end and other_start < end


def adjoins(one: str, other: str) -> bool:
    """Whether the other sentence of a document begins just where this one ends."""
    return stem(one) == stem(other) and stretch(one)[1] == stretch(other)[0]


def copy_number(id_: str) -> int:
    return int(id_[KEY_LENGTH + 1 :])


def text_of(id_: str) -> str:
    """Return the key of a sentence's text. A bare sentence is a text of its own."""
    return id_ if is_bare(id_) else stem(id_)


class Places:
    """Sentence ids, by which those that share text with another one are found."""

    def __init__(self, sentence_ids: Iterable[str] = ()) -> None:
        self._known: set[str] = set()
        self._stretches: dict[str, list[tuple[int, int]]] = defaultdict(list)  # by text, in order
        self._longest = 0
        for id_ in sentence_ids:
            self.add(id_)

    def add(self, id_: str) -> None:
        if id_ not in self._known and not is_bare(id_):
            start, end = stretch(id_)
            insort(self._stretches[stem(id_)], (start, end))
            self._longest = max(self._longest, end - start)
        self._known.add(id_)

    def overlapping(self, id_: str) -> list[str]:
        if is_bare(id_) or not (stretches := self._stretches.get(stem(id_))):
            return [id_] * (id_ in self._known)
        start, end = stretch(id_)
        near = stretches[
            bisect_left(stretches, (start - self._longest,)) : bisect_left(stretches, (end,))
        ]
        return [in_text(stem(id_), a, b) for a, b in near if b > start]
