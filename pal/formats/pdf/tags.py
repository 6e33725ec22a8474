"""The tags of a PDF, by which Word, browsers and others say what each piece of text is part of.

They form a tree in the order of reading. An element is known by its path, which is the number of
each of its ancestors among their siblings, and is the same on every page.
"""

import ctypes
import re
from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pal.formats.pdf.calls import Handle, function, returned
from pal.formats.pdf.layer import NOTHING, Layer

TreePath = tuple[float, ...]

_PARAGRAPH = re.compile(r"P|H\d*|Title")
_BLOCK = re.compile(r"P|H\d*|Title|LI|TOCI|T[DH]|Caption|BlockQuote|Note|FENote|Aside|Table")
_LONGEST_NAME = 16  # letters


class Tag(NamedTuple):
    """Where some text stands in the tree."""

    path: TreePath = ()
    kinds: tuple[str, ...] = ()  # of the elements on the path
    block: TreePath = ()  # the paragraph, item or cell, if it is in one
    is_in_paragraph: bool = False

    @property
    def run(self) -> TreePath:
        """The element in which the text runs on. A browser names no block for a <div>."""
        return self.block or self.path[:-1]

    @property
    def opens_list(self) -> bool:
        return ("LI", 0) in zip(self.kinds, self.path, strict=False)

    def shares_text_node(self, other: "Tag") -> bool:
        """Whether a browser has tagged both as one text, which has no <br> in it."""
        return self.kinds[-1:] == ("NonStruct",) and self.path[:-1] == other.path[:-1]

    @property
    def holder(self) -> TreePath:
        """The element whose parts may share a line."""
        return self.block or self.path[:-2]


def after(path: TreePath) -> TreePath:
    """Return a path between that of an element and that of its next sibling."""
    return (*path[:-1], path[-1] + 0.5)


def tags_of(page: Handle) -> dict[int, Tag]:
    """Return the tag of each marked content of a page, by its id and in the order of reading."""
    if not (tree := function("FPDF_StructTree_GetForPage")(page)):
        return {}
    tags: dict[int, Tag] = {}
    for number, element in enumerate(_children("FPDF_StructTree", tree)):
        tags.update(_contents(element, Tag(), number) if element else ())
    function("FPDF_StructTree_Close")(tree)
    return dict(sorted(tags.items(), key=lambda content: content[1].path))


def _children(api: str, owner: Handle) -> list[Handle]:
    """Return an element's children, with a null for each that is content or on another page."""
    count = function(f"{api}_CountChildren")(owner)
    return returned(f"{api}_GetChildAtIndex", range(count), owner)


def _contents(element: Handle, parent: Tag, number: int) -> Iterator[tuple[int, Tag]]:
    name = (ctypes.c_ushort * _LONGEST_NAME)()
    function("FPDF_StructElement_GetType")(element, name, ctypes.c_ulong(ctypes.sizeof(name)))
    kind = bytes(name).decode("utf-16-le", "replace").rstrip("\0")
    path, kinds, block, is_in_paragraph = (*parent.path, number), (*parent.kinds, kind), *parent[2:]
    if _BLOCK.fullmatch(kind):
        if is_in_paragraph:  # a footnote or a text box goes after the paragraph that holds it
            path = (*after(block), *path[len(block) :])
        block, is_in_paragraph = path, bool(_PARAGRAPH.fullmatch(kind))
    children = _children("FPDF_StructElement", element)
    ids = returned("FPDF_StructElement_GetChildMarkedContentID", range(len(children)), element)
    for number, (child, id_) in enumerate(zip(children, ids, strict=True)):
        if id_ >= 0 and kind != "Figure":  # whose labels have no order
            yield id_, Tag((*path, number), kinds, block, is_in_paragraph)
        elif child:
            yield from _contents(child, Tag(path, kinds, block, is_in_paragraph), number)


class TaggedText:
    """The tag of each character of a page, if it has one."""

    def __init__(self, tags: dict[int, Tag], text: str, layer: Layer, in_forms: Container[object]):
        self._tags, self._text, self._layer, self._in_forms = tags, text, layer, in_forms
        self._ranks = {id_: rank for rank, id_ in enumerate(tags)}
        self.at: list[Tag | None] = [None] * len(text)

    def parts(self, start: int, end: int) -> list[tuple[int, int]]:
        """Tag a line, and return the start and end of each part of it that is read in one go."""
        first, last = self._ids([start, end - 1])
        if first == last >= 0:
            self.at[start:end] = [self._tags[first]] * (end - start)
            return [(start, end)]
        places = [place for place in range(start, end) if self._text[place] not in f" {NOTHING}"]
        ids = dict(zip(places, self._ids(places), strict=True))
        parts, before = [(start, end)], None
        for id_, group in groupby(places, ids.__getitem__):
            run, start = list(group), parts[-1][0]
            if id_ >= 0:  # text with no tag stays beside that with which it is drawn
                if before is not None and not self._follows(before, id_):
                    parts.append((start := run[0], end))
                first = start if before is None else run[0]
                self.at[first:end], before = [self._tags[id_]] * (end - first), id_
            parts[-1] = start, run[-1] + 1
        return parts

    def _follows(self, before: int, id_: int) -> bool:
        is_next = self._ranks[id_] == self._ranks[before] + 1
        return is_next and self._tags[before].holder == self._tags[id_].holder

    def _ids(self, places: Sequence[int]) -> list[int]:
        """Return the id of each character's marked content, or -1. A form has ids of its own."""
        owners = self._layer.owners(places)
        ids = returned("FPDFPageObj_GetMarkedContentID", owners)
        return [
            id_ if id_ in self._tags and owner.value not in self._in_forms else -1
            for owner, id_ in zip(owners, ids, strict=True)
        ]
