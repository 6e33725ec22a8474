"""PubTator: a title and an abstract, then a line for each mention and each pair of concepts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pal.annotation.records import Details, Link
from pal.errors import quote
from pal.formats.files import refuse_conflict_marker
from pal.formats.readers import offsets
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.span_lists import type_name
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark

_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_MENTION = re.compile(r"([0-9]{1,12})\t([0-9]{1,12})\t([^\t]*)\t([^\t]*\S[^\t]*)(?:\t(.*))?")
_NO_CONCEPT = ("", "-", "-1", "None")


@dataclass
class _Article:
    id: str
    passages: list[str]
    marks: list[Mark] = field(default_factory=list)
    pairs: list[list[str]] = field(default_factory=list)


def recognises(file: InputFile) -> bool:
    """Whether there is a title line, with its abstract or a mention next.

    Any other lines above it are refused when the file is read.
    """
    lines = [line for line in file.head[:30] if line.strip()]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if "|t|" in line and (title := _PASSAGE.fullmatch(line)):
            alone = len(lines) == 1 and title[1].isdecimal()
            if alone or following.startswith((f"{title[1]}|a|", f"{title[1]}\t")):
                return True
    return False


def read(file: InputFile) -> Iterator[Source]:
    article = None
    for number, raw in enumerate(file.stream.lines(), 1):
        line = raw.rstrip("\r\n").removeprefix("\ufeff")
        passage = _PASSAGE.fullmatch(line)
        id_, tab, rest = line.partition("\t")
        if passage and passage[2] == "t":
            if article:
                yield _source(file, article)
            article = _Article(passage[1].strip(), [passage[3]])
        elif article and passage and passage[1].strip() == article.id:
            article.passages.append(passage[3])
        elif article and id_ == article.id and (mention := _MENTION.fullmatch(rest)):
            article.marks.append(_mark(f"{file.path}, line {number}", mention))
        elif article and id_ == article.id and tab and re.match(r"[^\W\d].*\t.*\t", rest):
            article.pairs.append(rest.rstrip().split("\t"))
        elif line.strip():
            refuse_conflict_marker(line, file.path, number)
            raise file.stream.error(
                number,
                f"{quote(line)} is not PubTator's title, abstract or relation, nor a mention: the "
                "article's id, start, end, text and type, with tabs between them.",
            )
    if article:
        yield _source(file, article)


def _mark(where: str, mention: re.Match[str]) -> Mark:
    start, end, text, type_, rest = mention.groups("")
    concepts, parts, *more = [cell.strip() for cell in (*rest.split("\t"), "")] + [""]
    # A mention such as "renal and hepatic failure" has a concept, and a name, for each part.
    ids, names = concepts.split("|"), parts.split("|")
    if len(names) != len(ids) or any(id_ in _NO_CONCEPT for id_ in ids):
        names, more = [""] * len(ids), [parts, *more]
    links = []
    for id_, name in zip(ids, names, strict=True):
        if id_ not in _NO_CONCEPT:
            named = re.fullmatch(r"([^\W\d][\w.-]*):(.+)", id_)
            links.append(Link(named[1], named[2], name) if named else Link("", id_, name))
    details = Details(links=tuple(links), notes=tuple(filter(None, more)))
    return Mark(where, type_name(type_), ((int(start), int(end)),), text, details=details)


def _source(file: InputFile, article: _Article) -> Source:
    text = "\n".join(article.passages)  # the offsets count one character between them
    # Most writers count any spaces after the title, but an editor may have added them.
    trimmed = "\n".join(passage.rstrip() for passage in article.passages)
    if trimmed != text and not offsets.fits(article.marks, text):
        text = trimmed if offsets.fits(article.marks, trimmed) else text
    if file.options.ignore_labels or not (text.strip() or article.marks):
        return Source(article.id, "PubTator article", file.path, text)
    unit = file.options.offsets or offsets.CODE_POINTS
    return Source(
        article.id,
        "PubTator article",
        file.path,
        text,
        marks=offsets.verified(file, article.marks, text, unit),
        checked=file.is_checked(bool(article.marks), "article", article.id),
        # These join concepts, wherever they are mentioned, and so no spans.
        fields={"concept_relations": article.pairs} if article.pairs else {},
    )
