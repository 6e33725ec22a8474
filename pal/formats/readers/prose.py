"""What the readers of Word, PDF and HTML have in common."""

from collections.abc import Iterable

from pal.formats.files import refuse_large_document
from pal.formats.raised_text import settled
from pal.formats.readers.file_kinds import Kind, damaged
from pal.formats.readers.input_file import InputFile
from pal.formats.sources import Source

# The headings of notes. Each has {} where the count of files goes.
PICTURES = "Not read: the pictures in {}"
EMBEDDED = "Not read: the charts, frames or embedded files in {}"
COMMENTS = "Not read: the comments in {}"
FORMS = "Not read: what is ticked, chosen or filled in on the forms in {}"
HIDDEN = "Not read: the hidden text in {}"
FAINT = "Read, though it may not show: text that seems to have its background's colour, in {}"
CHANGES = "Read as if all were accepted: the tracked changes in {}"
HIGHLIGHTS = "Read as text, and not as annotation: what is highlighted in {}"
STRUCK_OUT = "Read like any other text: what is struck out in {}"
EQUATIONS = "Read on one line, which may lose their form: the equations in {}"
SYMBOLS = "Read as \ufffd: symbols that are no known character, in {}"


def has_content(file: InputFile, kind: Kind) -> bool:
    """Whether the file is not empty. Raise if --read-as has named a kind that it is not."""
    if file.kind != kind and file.stream.start(1):
        raise damaged(file.path, kind)
    return file.kind == kind


def refuse_scan(file: InputFile) -> None:
    """Report a scan beside any others, so that one run lists all those of a folder."""
    cause = "is a scan: it has pictures and no text layer. Have its text recognised (OCR) first"
    file.options.findings.conflict(f"{file.path} {cause}", "left out")


def source_of(file: InputFile, kind: str, text: str, headings: Iterable[str]) -> Source:
    """The document, with the file added to the note under each of the headings."""
    text = settled(text)
    refuse_large_document(file.path, len(text.encode()))
    for heading in sorted({*headings, *[SYMBOLS] * ("\ufffd" in text)}):
        file.tally.add(heading, "file", str(file.path))
    return Source(file.name, kind, file.path, text)
