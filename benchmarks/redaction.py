"""What redaction leaves of MEDDOCAN's test documents, and what else it masks.

It runs the commands, and judges the files that they write against the original texts.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from common import print_heading, print_row
from pal.project.access import snapshot
from pal.project.folders import locate
from pal.text.masking import redacted, settle
from pal.text.segmentation import segment
from pal.workflow.output.redacting import Redactor
from segmentation import read
from training import pal

ANNOTATED = 100
Row = dict[str, Any]


def counts(row: Row, masks: list[Any]) -> list[int]:
    """Identifiers not wholly masked, identifiers, other tokens masked, and other tokens."""
    text = row["text"]
    is_masked, is_marked = np.zeros((2, len(text)), bool)
    for mask in masks:
        is_masked[mask.start : mask.end] = True
    for start, end, _ in row["label"]:
        is_marked[start:end] = True
    is_readable = ~is_masked & [not character.isspace() for character in text]
    tokens = (slice(*extent) for placed in segment(text, "es") for extent in placed.extents)
    others = [is_masked[token].any() for token in tokens if not is_marked[token].any()]
    left = [is_readable[start:end].any() for start, end, _ in row["label"]]
    return [sum(left), len(left), sum(others), len(others)]


def run(annotated: list[Row], test: list[Row]) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        root, output = Path(scratch, "project"), Path(scratch, "out")
        for name, rows in (("annotated", annotated), ("test", test)):
            Path(scratch, f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        pal("init", root, "--language=es", "--text", Path(scratch, "annotated.jsonl"))
        pal("add", f"--project={root}", "--ignore-labels", Path(scratch, "test.jsonl"))
        pal("export", f"--project={root}", "--format=redacted", "--predictions", "--output", output)
        groups = Redactor(snapshot(locate(str(root)))).groups(predictions=True)
        documents = {document.name: document for group in groups for document in group}
        masks = {id_: settle(document.text, document.masks) for id_, document in documents.items()}
        for row in test:  # the masks are just those of the files
            written = (output / f"{documents[row['id']].number:06}.txt").read_bytes().decode()
            assert written == redacted(row["text"], masks[row["id"]])
    found = (counts(row, [mask for mask, _ in masks[row["id"]]]) for row in test)
    left, identifiers, masked, others = np.sum(list(found), axis=0)
    return [100 * left / identifiers, 100 * masked / others]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, help="the folder that holds meddocan")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    train, test = (read(options.documents / f"meddocan/{part}.jsonl") for part in ("train", "test"))
    print_heading(
        "Annotated documents", "Identifiers not wholly masked, %", "Other tokens masked, %"
    )
    for seed in range(options.seeds):
        chosen = np.random.default_rng(seed).permutation(len(train))[:ANNOTATED]
        figures = run([train[n] for n in chosen], test)
        print_row(f"{ANNOTATED} at random, seed {seed}", *(f"{figure:.2f}" for figure in figures))
    print_row(
        f"The first {ANNOTATED}", *(f"{figure:.2f}" for figure in run(train[:ANNOTATED], test))
    )


if __name__ == "__main__":
    main()
