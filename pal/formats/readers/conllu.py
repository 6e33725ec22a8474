"""CoNLL-U with names: a tag such as name=B-PER in the last column, or in one of its own."""

import re
from collections.abc import Iterator
from itertools import chain

from pal.errors import quote
from pal.formats.readers import tokens
from pal.formats.readers.input_file import InputFile
from pal.formats.sources import Source
from pal.text.sentences import Span

_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_PLUS = "# global.columns ="  # CoNLL-U Plus names its columns
_ID = re.compile(r"[0-9]+(?:[-.][0-9]+)?")
_NEW_DOCUMENT = re.compile(r"# newdoc(?: id ?=(.*))?\s*")
_NAME = re.compile(r"(?:^|\|)(?:name|ner?|ne_?tag|ner_?tag|entity)=([^|]+)", re.IGNORECASE)
_ANY_TAG = re.compile(r"(?:^|[|=])([BIESLU]-[^|]+)")


def recognises(file: InputFile) -> bool:
    if file.first_line.startswith(_PLUS):
        return True
    lines = [line for line in file.head[:200] if line.strip() and not line.startswith("#")]
    rows = [line.split("\t") for line in lines]
    words = [
        row
        for row in rows
        if len(row) >= len(_COLUMNS) and _ID.fullmatch(row[0]) and re.fullmatch("[0-9]+|_", row[6])
    ]
    return (2 * len(words) > len(rows) and "_" in chain(*words)) or file.suffix == ".conllu"


def read(file: InputFile) -> Iterator[Source]:
    is_plus = file.first_line.startswith(_PLUS)
    columns = file.first_line.removeprefix(_PLUS).split() if is_plus else _COLUMNS
    if "FORM" not in columns:
        raise file.stream.error(1, "no column is named FORM.")
    form = columns.index("FORM")
    # The tags are in MISC, or in a column that the standard does not have.
    tag_places = [n for n, name in enumerate(columns) if name == "MISC" or name not in _COLUMNS]
    parts, tagged = [tokens.Part()], False
    words: list[str] = []
    tags: list[str] = []
    shared: list[str] = []  # the tags of the words in a contraction that has one for them all
    where = ""
    for number, line in chain(file.numbered_lines(), [(0, "")]):
        if document := _NEW_DOCUMENT.fullmatch(line):
            parts.append(tokens.Part((document[1] or "").strip()))
        elif not line.strip():
            parts[-1].add(where, words, _spans(file, where, tags))
            words, tags = [], []
        elif not line.startswith("#"):
            cells = line.rstrip().split("\t")
            if len(cells) < len(columns) or (columns[0] == "ID" and not _ID.fullmatch(cells[0])):
                cause = f"is not a line of CoNLL-U: {len(columns)} columns with tabs between them."
                raise file.stream.error(number, f"{quote(line)} {cause}")
            tag = _tag([cells[n] for n in tag_places] + cells[len(columns) :])
            if columns[0] == "ID" and "-" in cells[0]:
                first, last = map(int, cells[0].split("-"))
                inside = [re.sub("^B-", "I-", tag)] * min(last - first, 20)
                shared = [tag, *inside] if tag else []
            elif columns[0] != "ID" or "." not in cells[0]:
                where = where if words else f"{file.path}, line {number}"
                inherited = shared.pop(0) if shared else ""
                words.append(cells[form])
                tags.append(tag or inherited or "O")
                tagged |= bool(tag or inherited)
    yield from tokens.sources_of(file, parts, "CoNLL-U file", len(parts) > 1, tagged)


def _tag(cells: list[str]) -> str:
    for cell in cells:
        if cell == "O":
            return cell
        if match := _NAME.search(cell) or _ANY_TAG.search(cell):
            return "O" if match[1] == "_" else match[1]
    return ""


def _spans(file: InputFile, where: str, tags: list[str]) -> list[Span]:
    """Read spans from tags, or from the brackets of CorefUD, as in (e1-person and e1)."""
    if file.options.ignore_labels or not any("(" in tag or ")" in tag for tag in tags):
        return list(tokens.spans_of(file, where, tags))
    spans = []
    opened: dict[str, list[tuple[int, str]]] = {}
    for at, tag in enumerate(tags):
        for opens, body, closes in re.findall(r"(\(?)([^()]+)(\)?)", tag):
            id_, type_ = [*body.split("-"), ""][:2]
            if opens:
                opened.setdefault(id_, []).append((at, type_ or "entity"))
            if closes and opened.get(id_):
                start, name = opened[id_].pop()
                spans.append(Span(start, at + 1, name))
    if any(opened.values()):
        file.options.findings.conflict(
            f"{where}: a mention is not closed in its sentence", "left out"
        )
    return spans
