"""Commands at the usual size and at ten times that. A cost that is linear grows at most tenfold."""

import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from common import Data, arguments, inside, load, measure, print_heading, print_row, write_project
from pal.formats.columns.pool import write_pool
from speed import invented, typical

Figures = dict[str, tuple[float, float]]


def run(*command: object) -> tuple[float, float]:
    return measure("-m", "pal", *command)


def labelled(root: Path, data: Data, size: int) -> Figures:
    sentences = invented(data, size + 4_000)
    pool = write_project(root, data, list(islice(sentences, size)))
    pool.write_bytes(write_pool(sentence.tokens for sentence in sentences))
    project = f"--project={root}"
    figures = {"status, the first time": run("status", project)}
    figures["status"] = typical([run("status", project) for _ in range(3)])
    return figures | {"select": run("select", project)}


def exported(root: Path, lines: list[str], checked: int) -> Figures:
    """A document whose first lines are labelled, and the rest not."""
    text = "\n".join(lines)
    start, end = len(lines[0].split()[0]), len("\n".join(lines[:checked])) + 1
    marks = f"T1\tx 0 {start}\t{text[:start]}\n"
    (root / "texts").mkdir(parents=True)
    (root / "texts/note.txt").write_text(text)
    rest = f"T2\tUnchecked {end} {len(text)}\n" if end < len(text) else ""
    (root / "texts/note.ann").write_text(marks + rest)
    run("init", root / "study", "--text", root / "texts")
    flags = [f"--project={root / 'study'}", "--format=brat"]
    return {"export": run("export", *flags)}


def long_document(root: Path, data: Data, size: int) -> Figures:
    return exported(root, [f"Visit {number} went well." for number in range(size)], 1)


def repeated(root: Path, data: Data, size: int) -> Figures:
    return exported(root, ["Nothing new was found."] * size, size)


CASES: dict[str, tuple[Callable[[Path, Data, int], Figures], int]] = {
    "labelled sentences": (labelled, 50_000),
    "unchecked sentences in a document": (long_document, 40_000),
    "copies of a sentence": (repeated, 20_000),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout, to run at the large size")
    options = parser.parse_args()
    data, beside = load(options.corpora, "bc5cdr"), options.beside
    others = ["Seconds beside", "Times as fast", "MB beside"] if beside else []
    print_heading("Command", "With", "Seconds", "Times a tenth's", "MB", *others)
    for name, (case, size) in CASES.items():
        results = []
        for folder, settings in [
            (None, size // 10),
            (None, size),
            *([(beside, size)] if beside else []),
        ]:
            with tempfile.TemporaryDirectory() as scratch, inside(folder or Path()):
                results.append(case(Path(scratch, "project"), data, settings))
        for command, (seconds, memory) in results[1].items():
            cells = [seconds, seconds / results[0][command][0], round(memory)]
            for other_seconds, other_memory in (result[command] for result in results[2:]):
                cells += [other_seconds, other_seconds / seconds, round(other_memory)]
            print_row(command, f"{size:,} {name}", *cells)


if __name__ == "__main__":
    main()
