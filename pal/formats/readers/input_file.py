"""What every reader is given: a file, the user's options, and somewhere to leave notes."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import ClassVar

from pal.annotation.layers import short_name
from pal.errors import PalError, counted, listed
from pal.formats import files
from pal.formats.readers.file_kinds import Kind, kind_of
from pal.formats.standoff.brat_config import Declared
from pal.formats.standoff.marks import Findings
from pal.formats.tables.converted import Converted
from pal.formats.tables.csv_table import CsvTable
from pal.formats.tables.json_table import JsonTable
from pal.formats.tables.lines import Row, Stream
from pal.text.tags import TagStyle

CSV_SUFFIXES = (".csv", ".tsv")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
HTML_SUFFIXES = (".html", ".htm", ".xhtml")
COLUMN_SUFFIXES = (".conll", ".iob", ".iob2", ".bio", ".bioes", ".bmes")
# How much of a file its format is judged by
_BYTES_IN_SIGNATURE = 1_024
_BYTES_IN_HEAD = 40_000
_ROWS_IN_SAMPLE = 50
_BYTES_IN_SAMPLE = 1_000_000


@dataclass
class Options:
    style: TagStyle
    types: Sequence[str]
    findings: Findings
    column: str | None = None  # the column or field that holds the text
    form: str = "auto"  # or one of names.FORMS
    ignore_labels: bool = False
    suggestions: bool = False  # read predictions, which are otherwise left out, as the spans
    group: str | None = None  # the column or field that gives each row's group
    id_column: str | None = None  # the column or field that names each row's document
    known_ids: Sequence[str] = ()  # the columns that have done so in the project, latest first
    known_groups: Sequence[str] = ()  # and those that have given groups
    guesses_are_checked: bool = False  # the user says that someone has corrected a model's output
    empty_is_checked: bool = False  # whether having no spans says that there are no chunks
    tag_names: Sequence[str] | None = None  # for numbers from 0; "7=PER" names any number
    offsets: str | None = None  # one of names.OFFSET_UNITS
    checked_for: Sequence[str] = ()  # layers, as the user names them
    has_typed_codes: bool = False  # a BRAT note such as "code: D1" gives its span that code
    each_annotator: bool = False  # give a text once for each who has annotated it
    encoding: str | None = None  # of the text files, if the user has stated one
    guessed: set[Path] = field(default_factory=set)  # the files whose guesses were left out
    reads_disk: ClassVar[bool] = True  # or else its paths only name what is in memory


class Tally:
    """Notes that are about many rows or files, gathered into one each."""

    def __init__(self) -> None:
        self._items: dict[tuple[str, str, str], list[str]] = {}
        self.configurations: dict[Path, Declared] = {}  # of BRAT's folders, so as to read each once

    def add(self, heading: str, noun: str, item: str, remedy: str = "") -> None:
        """The heading has {} where the count of the noun goes."""
        self._items.setdefault((heading, noun, remedy), []).append(item)

    def notes(self) -> list[str]:
        return [
            f"{heading.format(counted(len(items), noun))}: {listed(items)}. {remedy}".rstrip()
            for (heading, noun, remedy), items in self._items.items()
        ]


class InputFile:
    def __init__(
        self, path: Path, name: str, options: Options, tally: Tally, stream: Stream | None = None
    ) -> None:
        self.path = path
        self.name = name
        self.options = options
        self.tally = tally
        self.id_columns: dict[tuple[str, ...], str] = {}  # by the columns that a row has
        self._noted: set[str] = set()
        if stream:  # which may be no file's
            self.stream, self.kind, self.first_bytes = stream, "text", b""

    @cached_property
    def suffix(self) -> str:
        """A workbook counts as the CSV file that its stream holds."""
        return (
            self.stream.suffix if isinstance(self.stream, Converted) else self.path.suffix.lower()
        )

    @cached_property
    def first_bytes(self) -> bytes:
        """The start of the file as it is stored."""
        with self.path.open("rb", buffering=0) as content:
            return content.read(_BYTES_IN_SIGNATURE)

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.path, self.first_bytes)

    @property
    def _wanted(self) -> list[str]:
        # Label Studio's CSV and a table of sentences' tokens need have no column named text.
        return [self.options.column or "text", "annotation_id", "tokens"]

    @cached_property
    def stream(self) -> Stream:
        """The file's content as UTF-8 text, if it is a table or has a stated encoding."""
        path, options = self.path, self.options
        if self.kind in ("Excel", "Parquet"):
            from pal.formats.tables.excel import Workbook
            from pal.formats.tables.parquet import Parquet

            is_excel = self.kind == "Excel"
            table = (
                Workbook(path, self._wanted) if is_excel else Parquet(path, not options.tag_names)
            )
            for note in table.notes:
                self.note(note)
            return table
        if self.kind == "text" and options.encoding:
            content = self._decoded(options.encoding)
            return Stream(path, lambda: BytesIO(content))
        return Stream(path, lambda: path.open("rb"))

    def _decoded(self, encoding: str) -> bytes:
        try:
            is_utf8 = "é".encode(encoding, "replace").endswith("é".encode())
        except (LookupError, ValueError):
            raise PalError(
                f"There is no encoding {encoding!r}. Usual ones are cp1252 (Western Windows), "
                "cp1250, cp1251, mac-roman, gb18030, cp932 and utf-16."
            ) from None
        if not is_utf8 and files.shows_utf8(data := self.path.read_bytes()):
            problem = f"{self.path} is UTF-8, which --encoding {encoding} would garble"
            self.options.findings.conflict(problem, "read as UTF-8")
            return data
        return files.as_utf8(self.path, encoding)

    def text(self) -> str:
        """Every character of a file that is one document, byte order mark and CR included."""
        files.refuse_large_document(self.path)
        with self.stream.open() as content:
            return files.decode(content.read(), self.path)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        """The lines of a file with a token on each."""
        return files.numbered_lines(self.path, self.stream.open)

    @contextmanager
    def naming_encoding(self) -> Iterator[None]:
        """Add the remedy that only an input file has to the refusal of one that is not UTF-8."""
        try:
            yield
        except files.NotUtf8 as error:
            if self.kind in ("Word", "PDF"):
                raise PalError(f"{self.path} is a {self.kind} file. Leave out --read-as.") from None
            if self.first_bytes.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                remedy = "Or add --encoding utf-16."
            elif self.kind == "packed" or b"\0\0" in self.first_bytes:
                raise PalError(
                    f"{self.path} is not text, nor a Word, PDF, Excel or Parquet file. Export it "
                    "as one of those from the program that made it."
                ) from None
            else:
                remedy = "Or name its encoding, as in --encoding cp1252 for Western Windows."
            raise PalError(f"{error} {remedy}") from None

    @cached_property
    def head(self) -> list[str]:
        """The first lines, to judge the format by. The format's reader checks the encoding."""
        if self.kind in ("Word", "PDF") and self.options.form == "auto":
            return []  # its format is known, and decoding its bytes takes as long as reading it
        data = self.stream.start(_BYTES_IN_HEAD)
        lines = data.splitlines()
        if len(lines) > 1 and len(data) > _BYTES_IN_HEAD - 4:
            lines.pop()  # it may be cut short
        return [line.decode(errors="replace") for line in lines]

    @cached_property
    def first_line(self) -> str:
        return next((line for line in self.head if line.strip()), "")

    @cached_property
    def is_json(self) -> bool:
        opening = "".join(self.head[:5])[:100]
        return self.suffix in JSON_SUFFIXES or bool(re.match(r'\s*\[?\s*\{\s*"', opening))

    @cached_property
    def table(self) -> JsonTable | CsvTable:
        return self.table_with(self._wanted)

    def table_with(self, wanted: Sequence[str]) -> JsonTable | CsvTable:
        """The rows. If there is a header, it is the line that has one of the wanted names."""
        if isinstance(self.stream, Converted):
            return self.stream.table(wanted)
        return JsonTable(self.stream) if self.is_json else CsvTable(self.stream, wanted)

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows, if this is a table. Its reader reports any fault in them."""
        rows: list[Row] = []
        if self.is_json or self.suffix in CSV_SUFFIXES:
            with suppress(PalError):
                for row in self.table.rows():
                    rows.append(row)
                    if len(rows) >= _ROWS_IN_SAMPLE or self.stream.position > _BYTES_IN_SAMPLE:
                        break
        return rows

    def note(self, text: str) -> None:
        """A note about the whole file, which is made once however often it applies."""
        if text not in self._noted:
            self._noted.add(text)
            self.options.findings.notes.append(f"{self.path}: {text}")

    def is_checked(self, has_spans: bool, noun: str, name: str) -> bool:
        """For a format that cannot say whether anyone has read a text that has no spans."""
        if self.options.ignore_labels:
            return False
        if has_spans or self.options.empty_is_checked:
            return True
        remedy = "Add --checked if someone has read them and found nothing to mark."
        self.tally.add("Taken as not yet annotated, for having no spans, {}", noun, name, remedy)
        return False

    def takes_guesses(self, noun: str, name: str) -> bool:
        """Whether a model's guesses, which the reader has met, are read as the spans."""
        if self.options.suggestions or self.options.ignore_labels:
            return self.options.suggestions
        if self.options.guesses_are_checked:
            self.tally.add("Taken as checked, although a model has tagged them, {}", noun, name)
        else:
            remedy = (
                "Add --checked if someone has corrected them all, or pre-annotate with them: "
                "pal add --suggestions"
            )
            self.tally.add("Not taken as labels: a model's predictions in {}", noun, name, remedy)
            self.options.guessed.add(self.path)
        return self.options.guesses_are_checked

    def is_vouched_for(self, layer: str) -> bool:
        """Whether the user says that someone has checked this layer, and so any guesses in it."""
        return not {layer, short_name(layer)}.isdisjoint(self.options.checked_for)

    def name_of_number(self, number: int, where: str, remedy: str) -> str:
        """The tag or type that the user has said a number stands for."""
        if not self._numbered:
            raise PalError(
                f"{where}: the labels are numbers, whose names PAL cannot know. {remedy}"
            )
        if str(number) not in self._numbered:
            raise PalError(f"{where}: --tag-names has no name for the label {number}.")
        return self._numbered[str(number)]

    @cached_property
    def _numbered(self) -> dict[str, str]:
        names = {}
        for place, name in enumerate(self.options.tag_names or ()):
            given = re.fullmatch(r"\s*(-?[0-9]+)\s*=(.+)", name)
            names[given[1] if given else str(place)] = (given[2] if given else name).strip()
        return names
