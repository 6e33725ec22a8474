"""The structured SVM's objective beside pystruct's. Usage: ssvm_reference.py REFERENCE.json"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy import sparse

from common import print_heading, print_row
from pal.learning.models.ssvm import solve
from pal.learning.states import Moves


def main(path: str) -> None:
    reference = json.loads(Path(path).read_text())
    matrix, gold = (
        sparse.csr_matrix(np.vstack(reference["features"])),
        np.concatenate(reference["labels"]),
    )
    lengths, states = np.array([len(labels) for labels in reference["labels"]]), gold.max() + 1
    anything = Moves(np.zeros(states), np.zeros((states, states)), np.zeros(states))
    print_heading("C", "pystruct", "PAL", "Difference")
    for fit in reference["fits"]:
        found = solve(
            matrix, gold, lengths, anything, fit["C"], 1000, np.random.default_rng(1)
        ).objective
        print_row(
            fit["C"],
            f"{fit['objective']:.4f}",
            f"{found:.4f}",
            f"{found / fit['objective'] - 1:.2%}",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
