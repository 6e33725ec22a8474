"""Reading Word files, PDFs and an Excel sheet, beside the bare library that gives their text.

Each figure is the CPU seconds of a new process and its workers, with imports, at best of three.
  bare:   the library takes the text out, and nothing is done with it
  read:   PAL's reader gives the documents, with their names, fields and notes
  init:   all of `pal init`, which also cuts sentences and tokens and writes the project
  plain:  `pal init` on the same text as .txt files or a CSV file
"""

import csv
import ctypes
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import textwrap
import zipfile
from collections.abc import Iterator
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path
from xml.sax.saxutils import escape

import docx
import openpyxl
import pypdfium2
from pypdfium2 import raw

from common import arguments, load, print_heading, print_row

SIZES = {"word": 1_000, "pdf": 1_000, "excel": 100_000}
PARAGRAPHS, SENTENCES_IN_PARAGRAPH = 8, 4  # which about fill a page
EACH_FILE = "import sys, pathlib\nfor path in sorted(pathlib.Path(sys.argv[1]).iterdir()):\n    "
BARE = {
    "word": {
        "python-docx": f"import docx\n{EACH_FILE}[p.text for p in docx.Document(path).paragraphs]",
        "zipfile and lxml": f"import zipfile, lxml.etree as xml\n{EACH_FILE}"
        "''.join(xml.fromstring(zipfile.ZipFile(path).read('word/document.xml')).itertext())",
    },
    "pdf": {
        "pypdfium2": f"import pypdfium2\n{EACH_FILE}"
        "[page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]"
    },
    "excel": {
        "python-calamine": f"import python_calamine\n{EACH_FILE}python_calamine.load_workbook(path)"
        ".get_sheet_by_index(0, load_merged_cells=False).to_python()",
        "openpyxl": f"import openpyxl\n{EACH_FILE}"
        "list(openpyxl.load_workbook(path, read_only=True).active.values)",
    },
}
READ = """
import pathlib, sys
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from pal.text.tags import TagStyle
sources = Reader(TagStyle(), (), Findings()).sources([pathlib.Path(sys.argv[1])])
assert sum(1 for _ in sources) == int(sys.argv[2])
"""


def write_word(path: Path, paragraphs: list[str], template: tuple[bytes, str]) -> None:
    others, document = template
    body = "".join(f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>" for text in paragraphs)
    path.write_bytes(others)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", document.replace("<w:body>", f"<w:body>{body}"))


def word_template() -> tuple[bytes, str]:
    """An empty document's other parts as an archive, and its main part."""
    docx.Document().save(empty := BytesIO())
    whole, others = zipfile.ZipFile(empty), BytesIO()
    with zipfile.ZipFile(others, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in set(whole.namelist()) - {"word/document.xml"}:
            archive.writestr(name, whole.read(name))
    return others.getvalue(), whole.read("word/document.xml").decode()


def write_pdf(path: Path, paragraphs: list[str]) -> None:
    with pypdfium2.PdfDocument.new() as document:
        page = document.new_page(600, 840)
        lines = (line for text in paragraphs for line in textwrap.wrap(text, 110))
        for number, line in enumerate(lines):
            drawn = raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 9)
            letters = ctypes.create_string_buffer(f"{line}\0".encode("utf-16-le"))
            raw.FPDFText_SetText(drawn, ctypes.cast(letters, raw.FPDF_WIDESTRING))
            raw.FPDFPageObj_Transform(drawn, 1, 0, 0, 1, 40, 820 - 10 * number)
            raw.FPDFPage_InsertObject(page, drawn)
        page.gen_content()
        document.save(path)


def write(kind: str, size: int, sentences: Iterator[str], office: Path, plain: Path) -> None:
    if kind == "excel":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        with (plain / "notes.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            for n in range(size + 1):
                row = [n, f"p{n // 5}", next(sentences)] if n else ["id", "patient", "text"]
                sheet.append(row)
                table.writerow(row)
        book.save(office / "notes.xlsx")
        return
    template = word_template()
    for n in range(size):
        texts = [" ".join(islice(sentences, SENTENCES_IN_PARAGRAPH)) for _ in range(PARAGRAPHS)]
        (plain / f"{n}.txt").write_text("\n\n".join(texts), encoding="utf-8")
        if kind == "word":
            write_word(office / f"{n}.docx", texts, template)
        else:
            write_pdf(office / f"{n}.pdf", texts)


def cpu_seconds(runs: int, project: Path, *command: object) -> float:
    seconds = []
    for _ in range(runs):
        shutil.rmtree(project, ignore_errors=True)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, check=True)
        seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(seconds)


def compare(kind: str, times: int, texts: list[str], folder: Path) -> None:
    """The larger size is run once, and only beside the library that PAL itself uses."""
    office, plain, project = (folder / name for name in ("office", "plain", "project"))
    office.mkdir()
    plain.mkdir()
    size, runs = SIZES[kind] * times, 3 if times == 1 else 1
    write(kind, size, (f"Case {n}: {text}" for n, text in enumerate(cycle(texts))), office, plain)
    read = cpu_seconds(runs, project, "-c", READ, office, size)
    init = ("-m", "pal", "init", project, "--types", "x", "--text")
    whole = [cpu_seconds(runs, project, *init, given) for given in (office, plain)]
    for library, code in BARE[kind].items():
        if times == 1 or library not in ("python-docx", "openpyxl"):
            bare = cpu_seconds(runs, project, "-c", code, office)
            figures = (bare, read, read / bare, *whole)
            print_row(kind, f"{size:,}", library, *(f"{figure:.2f}" for figure in figures))


def main() -> None:
    parser = arguments(__doc__, list(SIZES))
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="the usual size")
    options = parser.parse_args()
    # An installed PAL is compiled, as the libraries are.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    texts = [" ".join(sentence.tokens) for sentence in load(options.corpora, "ncbi-disease").train]
    print_heading("Kind", "Files or rows", "Library", "Bare", "Read", "Ratio", "Init", "Plain")
    for kind in options.parts:
        for times in options.times:
            with tempfile.TemporaryDirectory() as folder:
                compare(kind, times, texts, Path(folder))


if __name__ == "__main__":
    main()
