"""Commands whose time goes to training: many types, and many folds.

`--beside FOLDER` runs each in another checkout too, turn by turn.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from common import arguments, inside, load, measure, print_heading, print_row, write_project
from pal.formats.columns.pool import write_pool
from speed import typical

DOCUMENTS = 100
SENTENCES = 5_000
TRAIN = (
    "import sys; from pal.project import access, folders;"
    "from pal.workflow.training import resources;"
    "resources.train_model(access.snapshot(folders.locate(sys.argv[1])))"
)
COMMANDS = {
    "Loading and training": ["-c", TRAIN],
    "`tag --save-model`": ["-m", "pal", "tag", "--save-model", "--overwrite", "--project"],
    "`check`": ["-m", "pal", "check", "--project"],
    "`report`": ["-m", "pal", "report", "--project"],
}


def pal(*arguments: object) -> str:
    command = [sys.executable, "-m", "pal", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def documents_project(root: Path, documents: Path) -> None:
    lines = (documents / "meddocan/train.jsonl").read_bytes().splitlines(keepends=True)
    for name, part in (("labelled", lines[:DOCUMENTS]), ("rest", lines[DOCUMENTS:])):
        (root.parent / f"{name}.jsonl").write_bytes(b"".join(part))
    pal("init", root, "--language=es", "--text", root.parent / "labelled.jsonl")
    pal("add", f"--project={root}", "--ignore-labels", root.parent / "rest.jsonl")


def many_types(root: Path, documents: Path) -> float:
    """Makes the project, and returns its F1. That learns the pool vectors, too."""
    documents_project(root, documents)
    pal("add", f"--project={root}", "--test", documents / "meddocan/test.jsonl")
    return 100 * json.loads(pal("evaluate", f"--project={root}", "--json"))["overall"]["f1"]


def many_folds(root: Path, corpora: Path) -> float:
    data = load(corpora, "ncbi-disease")
    pool = write_project(root, data, data.train[:SENTENCES])
    pool.write_bytes(write_pool(sentence.tokens for sentence in data.train[SENTENCES:]))
    return 100 * json.loads(pal("evaluate", f"--project={root}", "--json"))["overall"]["f1"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("documents", type=Path, help="the folder that holds meddocan")
    parser.add_argument("--beside", type=Path, help="another checkout")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    checkouts = [Path(__file__).resolve().parent.parent, *filter(None, [options.beside])]
    others = ["Seconds beside", "Times as fast", "MB beside", "F1 beside"] * bool(options.beside)
    print_heading("Command", "With", "Seconds", "MB", "F1", *others)
    for title, make, source, commands in [
        (f"{DOCUMENTS} meddocan documents", many_types, options.documents, list(COMMANDS)[:2]),
        (f"{SENTENCES:,} ncbi-disease sentences", many_folds, options.corpora, list(COMMANDS)[2:]),
    ]:
        with tempfile.TemporaryDirectory() as scratch:
            roots = {checkout: Path(scratch, f"project{n}") for n, checkout in enumerate(checkouts)}
            scores, path = [], source.resolve()
            for checkout, root in roots.items():
                with inside(checkout):
                    scores.append(make(root, path))
            for command in commands:
                runs: dict[Path, list[tuple[float, float]]] = {
                    checkout: [] for checkout in checkouts
                }
                for checkout in checkouts * options.runs:
                    with inside(checkout):
                        runs[checkout].append(measure(*COMMANDS[command], roots[checkout]))
                (seconds, memory), *beside = map(typical, runs.values())
                cells = [seconds, round(memory), scores[0]]
                for (their_seconds, their_memory), f1 in zip(beside, scores[1:], strict=True):
                    cells += [their_seconds, their_seconds / seconds, round(their_memory), f1]
                print_row(command, title, *cells)


if __name__ == "__main__":
    main()
