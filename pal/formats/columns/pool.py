"""The pool file: a token on each line, an empty line after a sentence.

Each distinct line is interpreted once, and an edit copies the bytes of the lines that stay.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from pal import limits
from pal.errors import PalError, error_at
from pal.formats.columns.boundaries import is_document_mark
from pal.formats.columns.pool_lines import MARK, LineLayout, WordNumbers, is_header, judge_layout
from pal.formats.files import Opener, line_blocks
from pal.text.corpus import Array, Corpus, starts_of
from pal.text.sentences import Tokens, as_text

# Alone on a line, these could look like columns, a comment or a conflict marker. A tab after one
# marks it as whole.
_MISLEADING = re.compile(r'^.*(?: .*|[,;]O|"O")$', re.MULTILINE)
_LIKE_A_LABEL = re.compile('O(?:"|(?<=[,;]O))\n')  # a quicker search, for those with no space


@dataclass(frozen=True, eq=False)
class PoolFile:
    path: Path
    corpus: Corpus
    lines: Array  # the line, counted from 0, on which each sentence starts
    has_header: bool
    line_end: str  # for added tokens; a tab marks them as whole where spaces separate columns
    digest: str  # of the content that was read
    documents: Array  # for each sentence, how many document marks precede it; empty if it has none

    def edited(
        self, remove: Collection[int] = (), insert: Mapping[int, Sequence[Tokens]] | None = None
    ) -> Iterator[bytes]:
        """Yield the file less some sentences, and with others put in before the given positions.

        The line that closes a sentence goes with it, unless that line is a document mark.
        """
        dropped = {
            line
            for position in remove
            for line in range(self.lines[position], self._line_after(position))
        }
        before: dict[int, bytes] = {}
        at_end = b""
        for position, sentences in sorted((insert or {}).items()):
            if position < len(self.corpus):
                before[int(self.lines[position])] = write_pool(sentences, self.line_end)
            else:
                at_end += write_pool(sentences, self.line_end)
        blocks = with_ending(self._copy(dropped, before), [at_end])
        return blocks if self.has_header else guard_first_line(blocks)

    def _line_after(self, position: int) -> int:
        """Return where a sentence ends, with the line that closes it."""
        return int(self.lines[position] + self.corpus.lengths[position]) + 1

    def _copy(self, dropped: set[int], before: dict[int, bytes]) -> Iterator[bytes]:
        touched = np.array(sorted(dropped | set(before)), np.int64)
        digest, first = sha256(), 0
        for block in line_blocks(self.path):
            digest.update(block)
            end = first + _count_lines(block)
            if inside := touched[slice(*np.searchsorted(touched, [first, end]))].tolist():
                lines = block.splitlines(keepends=True)
                for number in inside:
                    kept = lines[number - first]
                    if number in dropped and not is_document_mark(_text_of(kept)):
                        kept = b""
                    lines[number - first] = before.get(number, b"") + kept
                block = b"".join(lines)
            yield block
            first = end
        if digest.hexdigest() != self.digest:
            raise PalError(f"{self.path} was edited while PAL was working. Run the command again.")


def write_pool(sentences: Iterable[Tokens], line_end: str = "\n") -> bytes:
    return b"".join(text_blocks([as_text(sentences)], line_end))


def text_blocks(texts: Iterable[str], line_end: str = "\n") -> Iterator[bytes]:
    """Yield a pool's lines, from texts with tabs between tokens and a line for each sentence."""
    for text in filter(None, texts):
        lines = text.replace("\n", "\n\n").replace("\t", "\n") + "\n"
        if line_end != "\n":
            lines = lines.replace("\n", line_end).replace(line_end * 2, line_end + "\n")
        elif " " in lines or _LIKE_A_LABEL.search(lines):
            lines = _MISLEADING.sub("\\g<0>\t", lines)
        yield (lines + "\n").encode()


def guard_first_line(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Begin with an empty line if the first token would be taken for a header."""
    for number, block in enumerate(filter(None, blocks)):
        if number == 0 and is_header(block[:200].splitlines()[0]):
            yield b"\n"
        yield block


def with_ending(blocks: Iterable[bytes], addition: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a pool's content, and then more sentences, with an empty line between them."""
    tail = b"\n\n"
    for block in blocks:
        tail = (tail + block[-4:])[-4:]
        yield block
    for number, block in enumerate(filter(None, addition)):
        if number == 0 and not tail.endswith((b"\n\n", b"\n\r\n")):
            yield b"\n" if tail.endswith(b"\n") else b"\n\n"
        yield block


def _text_of(line: bytes) -> str:
    return line.decode("utf-8-sig", "replace").rstrip("\r\n")


def _count_lines(block: bytes) -> int:
    breaks = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    if b"\r" in block:
        breaks += block.count(b"\r") - block.count(b"\r\n")
    return breaks + (not block.endswith((b"\n", b"\r")))


def read_pool(path: Path, opener: Opener | None = None) -> PoolFile:
    numbers = WordNumbers(path)
    ids, breaks = [np.zeros(0, np.int32)], [np.array([-1])]
    marks = [np.zeros(0, np.int64)]
    digest, first, last_break, has_header = sha256(), 0, -1, False
    for block in line_blocks(path, opener):
        digest.update(block)
        block = _with_line_feeds(block)
        if first == 0:
            if has_header := is_header(block[: block.index(b"\n")]):
                block = block[block.index(b"\n") :]
            numbers.layout = judge_layout(path, block)
        words = numbers.of(block, first)
        ids.append(words[words >= 0])
        breaks.append(first + np.flatnonzero(words < 0))
        marks.append(breaks[-1][words[breaks[-1] - first] == MARK])
        first += len(words)
        edges = np.concatenate([[last_break], breaks[-1], [first]])
        if (too_long := np.flatnonzero(np.diff(edges) > limits.TOKENS_IN_SENTENCE + 1)).size:
            raise error_at(path, edges[too_long[0]] + 2, limits.LONG_SENTENCE)
        last_break = edges[-2]
    edges = np.concatenate([*breaks, [first]])
    lengths = np.diff(edges) - 1
    corpus = Corpus(list(numbers.words), np.concatenate(ids), starts_of(lengths[lengths > 0]))
    line_end = "\t\n" if numbers.layout.spaces_separate else "\n"
    first_lines = edges[:-1][lengths > 0] + 1
    marked = np.concatenate(marks)
    documents = np.searchsorted(marked, first_lines) if marked.size else marked
    return PoolFile(path, corpus, first_lines, has_header, line_end, digest.hexdigest(), documents)


def is_plain(path: Path) -> bool:
    """Whether the file has no header, and its tokens are the first thing on their lines."""
    head = _with_line_feeds(next(line_blocks(path), b""))
    return not is_header(head[: head.index(b"\n")]) and judge_layout(path, head) == LineLayout()


def _with_line_feeds(block: bytes) -> bytes:
    if b"\r" in block or not block.endswith(b"\n"):
        return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removesuffix(b"\n") + b"\n"
    return block
