"""Printing: messages, tables and the progress line."""

import json
import logging
import re
import shutil
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from pal import progress
from pal.errors import REMOVED, counted

if TYPE_CHECKING:
    from pal.project.tally import Tally

# A user's text must not be able to move the cursor or turn a line around.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _ProgressLine(logging.Handler):
    width = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.show(record.getMessage()[: shutil.get_terminal_size().columns - 2] + "…")

    def show(self, text: str) -> None:
        if text or self.width:
            sys.stderr.write(f"\r{text.ljust(self.width)}\r")
            sys.stderr.flush()
        self.width = len(text)

    def close(self) -> None:
        self.show("")


_LINE = _ProgressLine()
_said: set[str] = set()  # the notes of this command so far


def showing_progress() -> AbstractContextManager[None]:
    """Show progress on a terminal only, so that logs and pipes stay clean."""
    return progress.shown_by(_LINE) if sys.stderr.isatty() else nullcontext()


@contextmanager
def saying_removals(options: Namespace) -> Iterator[None]:
    """Say what a hand edit has removed even if the command fails, as no later one will hear."""
    _said.clear()
    try:
        yield
    finally:
        unsaid = (note for note in vars(options).get("notes", ()) if note not in _said)
        say_notes([note for note in unsaid if note.startswith(REMOVED)], sys.stderr)


def say(text: str = "", stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    _LINE.show("")
    text = _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def say_notes(notes: Sequence[str], stream: TextIO | None = None) -> None:
    _said.update(notes)
    for note in dict.fromkeys(notes):
        say(f"Note: {note}", stream)


def chunk_counts(chunks: Counter[str]) -> str:
    by_type = ", ".join(f"{type_} {count:,}" for type_, count in sorted(chunks.items()))
    return counted(chunks.total(), "chunk") + (f" ({by_type})" if by_type else "")


def say_table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """Print a table, with its first columns set to the left and the figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [
            cell.ljust(width) if number < text_columns else cell.rjust(width)
            for number, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        say("  " + "  ".join(cells).rstrip())


def say_corpus(corpus: "Tally") -> None:
    say(f"The checked corpus has {counted(corpus.sentences, 'sentence')}: {corpus.in_words()}.")
    if corpus.unchecked:
        say(f"  Sentences that are not checked for a layer: {corpus.unchecked_in_words()}.")


def say_repeated(count: int) -> None:
    if count:
        say(f"Repeated, and given the labels of a checked copy: {counted(count, 'sentence')}.")


def say_json(result: object, notes: Sequence[str] = ()) -> None:
    """Print an action's result, with the notes as a further field."""
    import msgspec

    _said.update(notes)
    fields = msgspec.to_builtins(result, enc_hook=_plain) | {"notes": list(dict.fromkeys(notes))}
    say(json.dumps(fields, indent=2))


def _plain(value: object) -> object:
    """Return one of NumPy's numbers as Python's, and a path as text."""
    return value.item() if hasattr(value, "item") else str(value)


def say_files(paths: Sequence[Path]) -> None:
    say("Wrote:\n" + "\n".join(f"  {path}" for path in paths))
