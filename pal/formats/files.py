"""Reading UTF-8 files, with a message that says where a file is something else."""

import codecs
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from pal import limits
from pal.errors import PalError, error_at, quote

_BLOCK_BYTES = 1 << 18  # small enough for the work on a block to stay in the processor's cache
# A lone ======= can be a token, and so can the others where a tab or the label O follows.
_CONFLICT_MARKER = re.compile(r"(?:<{7}|>{7}|\|{7}) [^\t]*[^\s](?<! O)[ \r\n]*")

# Gives a file's content as UTF-8, where the file itself has another encoding or is a spreadsheet
Opener = Callable[[], IO[bytes]]


class NotUtf8(PalError):
    """Bytes that are not UTF-8 text."""


def refuse_conflict_marker(line: str, path: Path, number: int) -> None:
    """Raise if this is a line that git leaves in a file that it could not merge."""
    if _CONFLICT_MARKER.fullmatch(line):
        raise error_at(
            path,
            number,
            f"{quote(line.rstrip())} is a git conflict marker. Finish the merge: keep the lines "
            "that you want, and delete the markers.",
        )


def decode(data: bytes, path: Path, first_line: int = 1) -> str:
    """Decode `data`, which starts on `first_line` of the file, or say where it is not UTF-8."""
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        raise _not_utf8(data, error.start, path, first_line) from None
    if "\0" in text:
        raise _not_utf8(data, data.index(0), path, first_line)
    return text


def _not_utf8(data: bytes, at: int, path: Path, first_line: int) -> PalError:
    line = first_line + len(data[: at + 1].splitlines()) - 1
    cause = f"not UTF-8 text (byte 0x{data[at]:02X}). Save the file as UTF-8 and try again."
    return NotUtf8(*error_at(path, line, cause).args)


def shows_utf8(data: bytes) -> bool:
    """Whether data has UTF-8's longer characters and no fault, as no other encoding's text has."""
    try:
        return len(data.decode()) < len(data) and b"\0" not in data
    except UnicodeDecodeError:
        return False


def as_utf8(path: Path, encoding: str) -> bytes:
    """Read a file in its stated encoding, and return it as UTF-8."""
    data = path.read_bytes()
    try:
        text = data.decode(encoding)
        if codecs.lookup(encoding).name.startswith("iso8859") and (
            control := re.search(rb"[\x80-\x9f]", data)  # where Windows has quotes and dashes
        ):
            raise UnicodeDecodeError(encoding, data, control.start(), control.end(), "")
        return text.encode()
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        cause = f"not {encoding} text (byte 0x{data[error.start]:02X}). Try another --encoding."
        raise error_at(path, line, cause) from None
    except UnicodeError as error:
        raise PalError(f"{path} is not {encoding} text: {error}.") from None


def read_exact(path: Path) -> str:
    """Read every character of the file, as offsets count them: byte order mark and CR too."""
    return decode(path.read_bytes(), path)


def refuse_large_document(path: Path, size: int | None = None) -> None:
    """Raise if a document is too large. `size` is that of its text, if not the file's."""
    if (path.stat().st_size if size is None else size) > limits.BYTES_IN_DOCUMENT:
        raise PalError(
            f"{path} is larger than {limits.BYTES_IN_DOCUMENT:,} bytes, the most that one document "
            "may be. Split it into several files."
        )


def read_text(path: Path) -> str:
    return read_exact(path).removeprefix("\ufeff")


def byte_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            yield block


def blocks_of_lines(file: IO[bytes], longest: int) -> Iterator[bytes]:
    """Yield a file in blocks of whole lines, less a byte order mark.

    A line of more than `longest` bytes may be cut, so that the caller can refuse it early.
    """
    data = file.read(_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    # Reading more as a line grows keeps the time for a long line linear.
    while more := file.read(max(_BLOCK_BYTES, len(data) // 2)):
        # A CR at the very end may be half of a CRLF.
        cut = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        if len(data) - cut > longest:
            cut = len(data)
        if cut:
            yield data[:cut]
        data = data[cut:] + more
    if data:
        yield data


def line_blocks(path: Path, opener: Opener | None = None) -> Iterator[bytes]:
    """Yield a file of short lines, such as a column file, in blocks of whole lines."""
    with opener() if opener else path.open("rb") as file:
        yield from blocks_of_lines(file, 4 * limits.CHARACTERS_IN_LINE)


def decode_line(line: bytes, path: Path, number: int) -> str:
    if len(line) > 4 * limits.CHARACTERS_IN_LINE:
        raise error_at(path, number, limits.LONG_LINE)
    text = decode(line, path, number)
    if len(text) > limits.CHARACTERS_IN_LINE:
        raise error_at(path, number, limits.LONG_LINE)
    text = text.removeprefix("\ufeff")  # files that were joined keep their byte order marks
    refuse_conflict_marker(text, path, number)
    return text


def numbered_lines(path: Path, opener: Opener | None = None) -> Iterator[tuple[int, str]]:
    """Yield the lines of a column file or word list. Only LF, CRLF and CR end a line."""
    lines = (line for block in line_blocks(path, opener) for line in block.splitlines())
    for number, line in enumerate(lines, 1):
        yield number, decode_line(line, path, number)


def read_word_list(path: Path) -> list[str]:
    """Read one entry from each line. Anything after a tab, such as a count, is left out."""
    entries = (line.split("\t")[0].strip() for _, line in numbered_lines(path))
    return list(dict.fromkeys(entry for entry in entries if entry))
