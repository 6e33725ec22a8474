"""Corrected documents: finding them, matching them to their batches, and reading their spans."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pal import limits
from pal.errors import PalError, counted
from pal.formats.brat import read_ann
from pal.formats.brat_config import types_by_brat_name
from pal.formats.columns import DOCUMENT_MARK
from pal.formats.files import read_exact
from pal.formats.marks import Findings, Mark, Placed, align, as_line
from pal.project.batches import STAMP, Batch
from pal.sentences import Sentence, Tokens

_LINE = re.compile(r"[^ \t\r\n\ufeff](?:[^\r\n]*[^ \t\r\n])?")
_TOKEN = re.compile(r"[^ \t\ufeff]+")


@dataclass(frozen=True)
class Document:
    """What an annotation tool gave back: a sentence on each line, and marks."""

    source: Path
    name: str
    text: str
    marks: list[Mark]


@dataclass(frozen=True)
class Correction:
    source: Path
    name: str  # of the labelled file to be
    sentences: list[Sentence]
    batch: Batch | None


def find_sources(path: Path) -> list[Path]:
    """The .ann files that `path` stands for: with or without a suffix, or a folder of them."""
    if path.is_dir():
        found = [ann for ann in sorted(path.glob("*.ann")) if not ann.name.startswith(".")]
        if not found:
            raise PalError(f"There is no .ann file in {path}.")
        return found
    candidates = [path.with_name(path.name + ".ann")]
    if path.suffix in (".ann", ".txt"):
        candidates.insert(0, path.with_suffix(".ann"))
    for ann in candidates:
        if ann.is_file():
            return [ann]
    raise PalError(f"There is no {candidates[0]}. Name a BRAT document, or a folder of them.")


def read_documents(source: Path, types: Sequence[str], findings: Findings) -> list[Document]:
    if not source.with_suffix(".txt").is_file():
        raise PalError(f"{source} has no {source.stem}.txt beside it.")
    text, real = read_exact(source.with_suffix(".txt")), types_by_brat_name(types)
    marks = [replace(m, type=real.get(m.type, m.type)) for m in read_ann(source, text, findings)]
    return [Document(source, source.stem, text, marks)]


def interpret(document: Document, batches: Sequence[Batch], findings: Findings) -> Correction:
    """Lines that came from a round keep its tokens. Any other line is split at its spaces."""
    lines = list(_LINE.finditer(document.text))
    batch = _batch_of(document, Counter(line[0] for line in lines), batches)
    sent_out: dict[str, deque[Placed]] = defaultdict(deque)
    for sentence in batch.sentences if batch else ():
        line = as_line(sentence.tokens)
        indent = len(line) - len(line.lstrip(" "))
        sent_out[line.strip(" ")].append(Placed.in_line(sentence.tokens, -indent))
    placed, new = [], 0
    for match in lines:
        if sent_out[match[0]]:
            known = sent_out[match[0]].popleft()
            extents = tuple((a + match.start(), b + match.start()) for a, b in known.extents)
            placed.append(Placed(known.tokens, extents))
        else:
            placed.append(_split(document, match))
            new += 1
    if batch and new:
        if new == len(lines):
            raise PalError(f"{document.source} is named as {batch.name}, but has none of its text.")
        findings.notes.append(
            f"{document.source}: {counted(new, 'line')} not as the round wrote, split at spaces."
        )
    sentences = align(document.text, placed, document.marks, findings)
    return Correction(document.source, batch.name if batch else document.name, sentences, batch)


def _batch_of(document: Document, lines: Counter[str], batches: Sequence[Batch]) -> Batch | None:
    """By the time stamp in its name or, if it was renamed, by its text."""
    stamps = STAMP.findall(document.name)
    for batch in batches:
        if batch.stamp in stamps:
            return batch
    for batch in sorted(batches, key=lambda batch: (batch.is_open, batch.stamp), reverse=True):
        if lines == Counter(as_line(s.tokens).strip(" ") for s in batch.sentences):
            return batch
    return None


def _split(document: Document, line: re.Match[str]) -> Placed:
    matches = list(_TOKEN.finditer(document.text, *line.span()))
    tokens: Tokens = tuple(match[0] for match in matches)
    if len(tokens) > limits.TOKENS_IN_SENTENCE:
        fault = f"more than {limits.TOKENS_IN_SENTENCE:,} tokens. Put a sentence on each line."
    elif max(map(len, tokens)) > limits.CHARACTERS_IN_TOKEN:
        fault = f"a token of more than {limits.CHARACTERS_IN_TOKEN:,} characters."
    elif DOCUMENT_MARK in tokens:
        fault = f"{DOCUMENT_MARK}, which a column file cannot hold as a token."
    else:
        return Placed(tokens, tuple(match.span() for match in matches))
    number = document.text.count("\n", 0, line.start()) + 1
    raise PalError(f"Line {number} of the text of {document.source} has {fault}")


def compare(before: Sequence[Sentence], after: Sequence[Sentence]) -> Counter[str]:
    """How many pre-annotations were kept, changed and removed, and how many chunks added."""
    counts = Counter(dict.fromkeys(("kept", "changed", "removed", "added"), 0))
    suggested = {sentence.tokens: set(sentence.spans) for sentence in before}
    for sentence in after:
        old = suggested.get(sentence.tokens, set())
        new = [span for span in sentence.spans if span not in old]
        counts["kept"] += len(sentence.spans) - len(new)
        for span in sorted(old.difference(sentence.spans)):
            successor = next((other for other in new if other.overlaps(span)), None)
            counts["changed" if successor else "removed"] += 1
            if successor:
                new.remove(successor)
        counts["added"] += len(new)
    return counts
