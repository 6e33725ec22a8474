"""Matching a corrected document to its batch, and reading its spans."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pal import limits
from pal.errors import PalError, counted, error_list
from pal.formats.columns.labelled import DOCUMENT_MARK
from pal.formats.standoff import brat
from pal.formats.standoff.alignment import align
from pal.formats.standoff.brat_config import COVERS
from pal.formats.standoff.marks import Findings, Marked
from pal.project.folders import STAMP, Project
from pal.project.ledger import Batch
from pal.text.placed import Placed, as_line
from pal.text.sentences import Sentence, Tokens, count_chunks

_LINE = re.compile(r"[^ \t\r\n\ufeff](?:[^\r\n]*[^ \t\r\n])?")
_TOKEN = re.compile(r"[^ \t\ufeff]+")

Cut = Callable[[Marked, list[Placed]], list[Placed]]


@dataclass(frozen=True)
class Correction:
    source: Path
    name: str  # of the labelled file to be
    text: str
    sentences: list[Sentence]
    batch: Batch | None
    findings: Findings


def interpret(
    document: Marked, batches: Sequence[Batch], listed: Sequence[str], cut: Cut | None = None
) -> Correction:
    """Lines that came from a round keep its tokens. Any other line is split at its spaces.

    `cut` may know better how to cut a document that is from no round.
    """
    if cover := next((mark.type for mark in document.marks if mark.type in COVERS), None):
        raise PalError(
            f"{document.source} has text that is marked {cover}. Bring it in with pal add."
        )
    lines, findings = list(_LINE.finditer(document.text)), document.findings
    batch = _batch_of(document, Counter(line[0] for line in lines), batches)
    sent_out: dict[str, deque[Tokens]] = defaultdict(deque)
    for sentence in batch.sentences if batch else ():
        sent_out[as_line(sentence.tokens).strip(" ")].append(sentence.tokens)
    placed, new = [], 0
    for match in lines:
        if sent_out[match[0]]:
            tokens = sent_out[match[0]].popleft()
            placed.append(Placed.in_line(tokens, match.start() - as_line(tokens).index(match[0])))
        else:
            placed.append(_split(document, match))
            new += 1
    if batch and new:
        if new == len(lines):
            raise PalError(f"{document.source} is named as {batch.name}, but has none of its text.")
        lines_ = counted(new, "line")
        findings.notes.append(
            f"{document.source}: {lines_} not as the round wrote, split at spaces."
        )
    if cut and not batch:
        placed = cut(document, placed)
    sentences = align(document.text, placed, document.marks, findings)
    for event in batch.retypings if batch else ():  # unless the old name has come into use again
        if not set(event.old) & set(listed):
            sentences = [sentence.with_spans(event.spans(sentence.spans)) for sentence in sentences]
    # A name from inside a file must not lead out of the labelled folder.
    name = batch.name if batch else re.sub(r"[/\\:\0]|^[.~]", "_", document.name)
    return Correction(document.source, name, document.text, sentences, batch, findings)


def _batch_of(document: Marked, lines: Counter[str], batches: Sequence[Batch]) -> Batch | None:
    """By the time stamp in its name or, if it was renamed, by its text."""
    stamps = STAMP.findall(document.name)
    for batch in batches:
        if batch.stamp in stamps:
            return batch
    for batch in sorted(
        batches, key=lambda batch: (not batch.is_closed, batch.stamp), reverse=True
    ):
        own = Counter(as_line(sentence.tokens).strip(" ") for sentence in batch.sentences)
        if lines == own or (not batch.is_closed and lines and lines <= own):
            return batch
    return None


def _split(document: Marked, line: re.Match[str]) -> Placed:
    matches = list(_TOKEN.finditer(document.text, *line.span()))
    tokens: Tokens = tuple(match[0] for match in matches)
    if len(tokens) > limits.TOKENS_IN_SENTENCE:
        fault = f"more than {limits.TOKENS_IN_SENTENCE:,} tokens. Bring raw text in with pal add."
    elif max(map(len, tokens)) > limits.CHARACTERS_IN_TOKEN:
        fault = f"a token of more than {limits.CHARACTERS_IN_TOKEN:,} characters."
    elif DOCUMENT_MARK in tokens:
        fault = f"{DOCUMENT_MARK}, which a column file cannot hold as a token."
    else:
        return Placed(tokens, tuple(match.span() for match in matches))
    number = document.text.count("\n", 0, line.start()) + 1
    raise PalError(f"Line {number} of the text of {document.source} has {fault}")


def known_types(project: Project, batches: Sequence[Batch]) -> list[str]:
    """A batch for review can hold types that the settings do not list, or list no longer."""
    sent_out = count_chunks(sentence for batch in batches for sentence in batch.sentences)
    renamed = (type_ for batch in batches for event in batch.retypings for type_ in event.old)
    return list(dict.fromkeys([*project.settings.types, *sorted(sent_out), *renamed]))


def current_state(project: Project, batch: Batch) -> list[Sentence]:
    """A batch's sentences, with any corrections that have been made in its BRAT file."""
    ann, corrected = project.tolabel_dir / f"{batch.name}.ann", {}
    if ann.is_file():
        (document,) = brat.read_document(ann, known_types(project, [batch]), resolve=False)
        correction = interpret(document, [batch], project.settings.types)
        if correction.findings.problems:
            raise error_list(f"{ann} needs correcting first:", correction.findings.problems)
        corrected = {sentence.tokens: sentence for sentence in correction.sentences}
    return [corrected.get(sentence.tokens, sentence) for sentence in batch.sentences]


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
