"""The formats that PAL reads. To add one, add a line to READERS and its name to `names.FORMS`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from pal.errors import PalError
from pal.formats.readers import companions, structure
from pal.formats.readers.folders import named_files
from pal.formats.readers.input_file import InputFile, Options, Tally
from pal.formats.sources import FieldRow, Source
from pal.formats.standoff.marks import Findings
from pal.text.tags import TagStyle


class Format(NamedTuple):
    title: str
    module: str  # which is imported when a file is first tried on it
    has_fields: bool = False  # of which --group and --id can name one
    functions: tuple[str, str] = ("recognises", "read")

    def recognises(self, file: InputFile) -> bool:
        return bool(_function(self.module, self.functions[0])(file))

    def read(self, file: InputFile) -> Iterator[Source]:
        sources: Iterator[Source] = _function(self.module, self.functions[1])(file)
        return sources


def _function(module: str, name: str) -> Any:
    return getattr(_reader_module(module), name)


@cache
def _reader_module(name: str) -> ModuleType:
    return import_module(f"pal.formats.readers.{name}")


# A file is read as the first format that recognises it.
READERS = {
    "word": Format("Word", "word"),
    "pdf": Format("PDF", "pdf"),
    "docbin": Format("spaCy's DocBin", "docbin"),
    "brat": Format("BRAT", "brat"),
    "bioc": Format("BioC", "bioc"),
    "i2b2": Format("i2b2", "i2b2"),
    "ehost": Format("eHOST", "ehost"),
    "uima": Format("UIMA CAS", "uima"),
    "tei": Format("TEI", "tei"),
    "html": Format("HTML", "html"),
    "medcat": Format("MedCATtrainer", "medcat"),
    "ner-annotator": Format("NER Annotator", "ner_annotator"),
    "webanno": Format("WebAnno TSV", "webanno"),
    "pubtator": Format("PubTator", "pubtator"),
    "conllu": Format("CoNLL-U", "conllu"),
    "documents": Format("PAL's export", "documents", True),
    "label-studio": Format("Label Studio", "label_studio", True),
    "prodigy": Format("Prodigy", "prodigy", True),
    "argilla": Format("Argilla", "argilla", True),
    "langextract": Format("LangExtract", "langextract", True),
    "token-spans": Format("tokens with spans", "token_spans", True),
    "huggingface": Format("Hugging Face", "huggingface", True),
    "quotes": Format("a table with quoted phrases", "quotes", True),
    "doccano": Format("doccano", "doccano", True),
    "spans": Format("a table with spans", "spans", True),
    "token-table": Format("a column file of tokens", "token_table"),
    "columns": Format("a column file of tokens", "columns"),
    "table": Format("a table", "plain", True, ("is_table", "read_table")),
    "text": Format("text", "plain", False, ("is_text", "read_text")),
}
_DOCUMENTS_TO_JUDGE_BY = 50
_XML_FORMS = ("brat", "bioc", "i2b2", "ehost", "uima", "tei", "html")
_NOT_IN_SHEETS = ("word", "pdf", "docbin", "medcat", "ner-annotator", *_XML_FORMS)


def is_known_xml(path: Path) -> bool:
    """Whether an XML file is in a format that PAL reads."""
    return _is_known_xml(InputFile(path, "", Options(TagStyle(), (), Findings()), Tally()))


def _is_known_xml(file: InputFile) -> bool:
    return any(READERS[form].recognises(file) for form in _XML_FORMS)


@dataclass
class Reader(Options):
    bytes_read: int = field(default=0, init=False)
    bytes_total: int = field(default=0, init=False)  # known once the first source is asked for
    # If it is a list, tables with ids and no text are read into it, and not refused.
    field_rows: list[FieldRow] | None = field(default=None, init=False)

    def files(self, paths: Sequence[Path], tally: Tally) -> list[tuple[InputFile, int]]:
        """Return the files that the paths stand for, each with its size."""
        files = [named for given in paths for named in named_files(given, self.findings.notes)]
        files = companions.once_each(files) if self.form in companions.FORMS else files
        return [(InputFile(path, name, self, tally), path.stat().st_size) for path, name in files]

    def sources(self, paths: Sequence[Path], tally: Tally | None = None) -> Iterator[Source]:
        """Yield the documents that have text.

        A document's problems are in `findings` by the time that it is yielded. Once all are read,
        notes name what was left out or taken as not annotated, and any names that are repeated.
        Given a `tally`, which several calls may share, the caller takes those notes from that.
        """
        is_shared, tally = tally is not None, tally or Tally()
        names = defaultdict[str, list[str]](list)  # by annotator
        files, given = self.files(paths, tally)[::-1], set(paths)
        self.bytes_read, self.bytes_total = 0, sum(size for _, size in files)
        while files:  # each is let go once it is read, since it keeps its first rows
            (file, size), before = files.pop(), self.bytes_read
            with file.naming_encoding():
                stream, position = file.stream, 0
                for source in self._sources_in(file, is_named=file.path in given):
                    names[source.annotator].append(source.name)
                    if source.test or source.held_out:
                        heading = "Sentences are marked as test or held out in {}"
                        tally.add(heading, "document", source.name)
                    if stream.position > position:
                        self.bytes_read = before + min(position := stream.position, size)
                    yield source
            self.bytes_read = before + size
        for repeating in (each for each in names.values() if len(set(each)) < len(each)):
            for name, count in Counter(repeating).items():
                if count > 1:
                    heading = "More than one document has the same id or name, for {}"
                    tally.add(heading, "name", f"{name} ({count:,} times)")
        self.findings.notes.extend(() if is_shared else tally.notes())

    def _sources_in(self, file: InputFile, is_named: bool) -> Iterator[Source]:
        """Yield a file's documents with text. Unknown XML in a folder is skipped with a note."""
        if self.form == "auto" and structure.is_xml(file) and not _is_known_xml(file):
            if is_named:
                structure.refuse(file)
            file.tally.add(
                "Not read: {} of a kind that PAL does not know", "XML file", str(file.path)
            )
            return
        has_text, form = False, self._format(file)
        is_table = form is READERS["table"]
        if self.field_rows is not None and is_table:
            from pal.formats.readers import fields

            if column := fields.id_column(file):
                self.field_rows += fields.read(file, column)
                return
        for number, source in enumerate(form.read(file)):
            if source.sentences or (source.text and not source.text.isspace()):
                has_text = True
                if (number < _DOCUMENTS_TO_JUDGE_BY or not is_table) and source.fields:
                    self._name_unread(file, source, number, is_table)
                yield source
        if not has_text:
            file.tally.add("Left out: {} with no text", "file", str(file.path))

    def _name_unread(self, file: InputFile, source: Source, number: int, is_table: bool) -> None:
        from pal.formats.readers import unread

        if not is_table:
            unread.name_keys(file, source.fields, are_kept=True, text=source.text or "")
        if number < _DOCUMENTS_TO_JUDGE_BY and self.form != "table":
            unread.name_phrases(file, source.fields, source.text or "")

    def _format(self, file: InputFile) -> Format:
        if self.form == "auto":
            unfit = _NOT_IN_SHEETS if file.kind == "Excel" else ()
            fitting = next(
                f for name, f in READERS.items() if name not in unfit and f.recognises(file)
            )
            if fitting.title == READERS["columns"].title and structure.is_json(file):
                structure.refuse(file)  # whose short lines are no tokens
        else:
            fitting = READERS[self.form]
        for option, column in (("--group", self.group), ("--id", self.id_column)):
            if column and not fitting.has_fields:
                raise PalError(
                    f"{option} names a column of a table, but {file.path} is read as "
                    f"{fitting.title}. Add it on its own, without {option}."
                )
        return fitting
