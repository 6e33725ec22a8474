"""The project's guidelines.md, as a tree of plain elements, and its line for each type."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from pal.errors import PalError
from pal.formats.files import read_text
from pal.project.folders import Project
from pal.web.views import View

_LARGEST = 1_000_000  # bytes
_NAMED = re.compile(r"(\S+?)(?:\s*[:=]\s|\s+-\s|\s*[：—–])\s*(.+)")
_TITLE = re.compile(r"(?:\d[\d.]*\)?\s+)?(\S+?)\s*[:：]?")  # less its number and colon


def read_guidelines(project: Project) -> View:
    """Read afresh each time, so that an edit shows at once. HTML in the file stays text."""
    path = project.guidelines_path
    if not path.is_file():
        return {"tree": None, "lines": {}}
    if path.stat().st_size > _LARGEST:
        raise PalError(f"{path} is too large to show: the limit is 1 MB.")
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    text = read_text(path).replace("\u00a0", " ")  # as pasted from a word processor
    root = SyntaxTreeNode(parser.parse(text))
    return {"tree": list(_elements(root)), "lines": _lines(root, project.settings.types)}


def _elements(parent: SyntaxTreeNode) -> Iterator[Any]:
    """Yield strings, and tags with their children, which in a list follow its first number.

    A link is followed by its address, as text.
    """
    for node in parent.children:
        if node.type == "text":
            yield node.content
        elif node.type == "softbreak":
            yield " "
        elif node.type in ("fence", "code_block", "code_inline"):
            yield ["code" if node.type == "code_inline" else "pre", node.content]
        elif node.type in ("inline", "image", "link") or node.hidden:
            yield from _elements(node)
            if (address := node.attrs.get("href")) and address != _text(node):
                yield f" ({address})"
        elif node.type == "ordered_list":  # rules are cited by their numbers
            yield [node.tag, node.attrs.get("start", 1), *_elements(node)]
        else:
            yield [node.tag, *_elements(node)]


def _text(node: SyntaxTreeNode, line_end: str = " ") -> str:
    if node.type in ("text", "code_inline"):
        return node.content
    if node.type.endswith("break"):
        return line_end
    return "".join(_text(child, line_end) for child in node.children)


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _lines(root: SyntaxTreeNode, types: Sequence[str]) -> dict[str, str]:
    """Return each type's line: from "name: line", a table's row, or what follows a heading."""
    names, by_type = {_key(type_): type_ for type_ in types}, dict[str, str]()
    for node in root.walk():
        title = node.type in ("heading", "td") and _TITLE.fullmatch(_text(node))
        if title and (type_ := names.get(_key(title[1]))):
            following = node.next_sibling
            if following and following.type in ("paragraph", "td") and _text(following):
                by_type.setdefault(type_, _text(following))
        elif node.type in ("paragraph", "heading"):
            owner = None  # a line that names no type goes on with the one before
            for line in _text(node, "\n").split("\n"):
                if (named := _NAMED.fullmatch(line)) and (type_ := names.get(_key(named[1]))):
                    owner = None if type_ in by_type else type_
                    by_type.setdefault(type_, named[2])
                elif owner:
                    by_type[owner] += f" {line}"
    return by_type
