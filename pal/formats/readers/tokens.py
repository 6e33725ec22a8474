"""What the formats that come as tokens have in common: from tagged tokens to documents."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

from msgspec import structs

from pal import limits
from pal.annotation.records import Details, Relation
from pal.errors import PalError
from pal.formats.columns.boundaries import GUESS_MARK, has_guesses
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import connected
from pal.formats.readers.span_lists import type_name, whole_number
from pal.formats.sources import Source
from pal.formats.standoff.brat import lay_out
from pal.formats.standoff.marks import Mark
from pal.text.sentences import Sentence, Span
from pal.text.tags import BARE

TAG_NAMES = "Give the tags' names in order with --tag-names, as in O,B-PER,I-PER."
_TAGGED = re.compile(r".[/|](?:O|[BI]-\S+)$")
_BREAKS = re.compile(r"[ \t\r\n]*[\t\r\n][ \t\r\n]*")


class TokenMark(NamedTuple):
    """A span that has details, or that a relation may name."""

    span: Span
    id: str
    details: Details = Details()


@dataclass
class Part:
    """The sentences of one document."""

    name: str = ""
    sentences: list[Sentence] = field(default_factory=list)
    inner: list[tuple[int, Span]] = field(default_factory=list)  # by the number of the sentence
    group: str = ""
    marks: list[tuple[int, TokenMark]] = field(default_factory=list)  # likewise
    relations: list[Relation] = field(default_factory=list)

    def add(
        self,
        where: str,
        tokens: Sequence[str],
        spans: Iterable[Span],
        marks: Iterable[TokenMark] = (),
    ) -> None:
        """Add a sentence, less its blank tokens. The outermost spans become the chunks."""
        if len(tokens) > limits.TOKENS_IN_SENTENCE:
            raise PalError(f"{where}: {limits.LONG_SENTENCE}")
        if max(map(len, tokens), default=0) > limits.CHARACTERS_IN_TOKEN:
            raise PalError(f"{where}: {limits.LONG_TOKEN}")
        if (joined := "".join(tokens)).split() != [joined] or not all(tokens):
            tokens = [_BREAKS.sub(" ", t).strip(" ") if t.strip() else "" for t in tokens]
            at = list(accumulate(map(bool, tokens), initial=0))
            spans = [Span(at[a], at[b], type_) for a, b, type_ in spans if at[a] < at[b]]
            moved = ((m, Span(at[m.span.start], at[m.span.end], m.span.type)) for m in marks)
            marks = [mark._replace(span=span) for mark, span in moved if span.start < span.end]
        if not (words := tuple(map(sys.intern, filter(None, tokens)))):
            return
        self.marks += [(len(self.sentences), mark) for mark in marks]
        chunks: list[Span] = []
        for span in sorted(spans, key=lambda span: (span.start, -span.end)):
            if chunks and span.start < chunks[-1].end:
                self.inner.append((len(self.sentences), span))
            else:
                chunks.append(span)
        self.sentences.append(Sentence(words, tuple(chunks)))


def is_tag(file: InputFile, value: str) -> bool:
    role, type_ = file.options.style.parse(value)
    return role != BARE or type_name(type_) in file.options.types


def refuse_inline_tags(file: InputFile) -> None:
    """Raise if the file's format was left to PAL, and its words are written as word/TAG."""
    words = " ".join(file.head[:20])[:2_000].split()
    tagged = sum(bool(_TAGGED.search(word)) for word in words if "/" in word or "|" in word)
    if file.options.form == "auto" and tagged > max(3, 0.8 * len(words)):
        raise PalError(
            f"{file.path} seems to have a tag on each word, as in word/O, which PAL does not "
            "read. Put each token on a line with a tab and its tag, or add --read-as text."
        )


def spans_of(file: InputFile, where: str, tags: Iterable[object]) -> tuple[Span, ...]:
    """Decode a sentence's tags to spans. A number stands for a tag that the user has named."""
    if file.options.ignore_labels:
        return ()
    names = []
    for tag in tags:
        if tag == "O" or (tag == "0" and not file.options.tag_names):
            names.append("O")
        elif (number := whole_number(tag)) is not None:
            names.append(type_name(file.name_of_number(number, where, TAG_NAMES)))
        elif isinstance(tag, str) and tag.strip():
            names.append(type_name(tag))
        else:
            raise PalError(f"{where}: a token has no tag. Give O to those outside any mention.")
    return file.options.style.spans(names)


def source_of(file: InputFile, part: Part, kind: str, checked: bool, loose: bool) -> Source:
    marks = []
    if part.inner:
        file.note("it has layers of spans. Those that overlap another are kept for export.")
    if part.inner or part.marks:
        inner = [(number, TokenMark(span, "")) for number, span in part.inner]
        text, placed = lay_out(part.sentences)
        for number, (span, id_, details) in [*part.marks, *inner]:
            start, end = placed[number].extent(span)
            where = f"{file.path}, sentence {number + 1} of {part.name}"
            marks.append(Mark(where, span.type, ((start, end),), text[start:end], id_, details))
    return Source(
        part.name,
        kind if checked else "file of tokens",
        file.path,
        sentences=part.sentences,
        marks=marks,
        relations=connected(file, str(file.path), marks, part.relations),
        checked=checked,
        group=part.group,
        loose=loose,
    )


def standing_by_name(file: InputFile) -> str:
    """Return the standing in a name such as corpus.test.conll, which an export writes."""
    return file.path.with_suffix("").suffix.removeprefix(".")


def with_guesses_settled(file: InputFile) -> InputFile:
    """Return the file, set to be read without its labels if they are guesses that do not count."""
    if standing_by_name(file) != "predicted" and not has_guesses(file.path, file.stream.open):
        return file
    if any(line.startswith(GUESS_MARK) for line in file.head):
        raise PalError(f"{file.path} has {GUESS_MARK} where the tokens should be. Put those first.")
    is_taken = file.takes_guesses("file", str(file.path))
    options = replace(file.options, ignore_labels=not is_taken, empty_is_checked=is_taken)
    return InputFile(file.path, file.name, options, file.tally, file.stream)


def set_apart(source: Source, standing: str) -> Source:
    """Return the source with all its sentences as test or held out, if that is the standing."""
    if standing not in ("test", "held_out"):
        return source
    whole = [(0, len(lay_out(source.sentences)[0].rstrip("\n")))]
    return structs.replace(source, **{standing: whole})


def sources_of(
    file: InputFile, parts: Sequence[Part], kind: str, marked: bool, tagged: bool = True
) -> Iterator[Source]:
    """Yield the documents that the file has `marked`, or one. Tags that are all O are no labels."""
    parts = [part for part in parts if part.sentences]
    has_spans = any(sentence.spans for part in parts for sentence in part.sentences)
    has_spans = has_spans or any(part.marks for part in parts)
    checked = tagged and bool(parts) and file.is_checked(has_spans, "file", str(file.path))
    for place, part in enumerate(parts, 1):
        table = file.name if marked and not part.name else ""
        part.name = part.name or (f"{file.name}_{place}" if marked else file.name)
        yield structs.replace(source_of(file, part, kind, checked, not marked), table=table)
