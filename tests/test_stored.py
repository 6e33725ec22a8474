"""What users stored with each released format must go on opening, whole."""

import json
import shutil

import pytest

import pal as library
from tests.helpers import ROOT, everywhere, latest

FORMAT_1 = ROOT / "tests/stored/format-1"


def test_a_model_of_format_1_tags_as_it_did():
    chunks = library.load(FORMAT_1 / "model.npz").tag("She took ibuprofen for a headache.")
    assert [chunk[:3] for chunk in chunks] == [(9, 18, "drug"), (25, 33, "disorder")]
    assert [chunk.confidence for chunk in chunks] == pytest.approx([0.7426, 0.9861], abs=1e-3)


def test_a_project_of_format_1_opens_and_carries_on(tmp_path, pal):
    """Its server was killed, so four answered sentences are still in the pool file."""
    root = shutil.copytree(FORMAT_1 / "project", tmp_path / "project")
    facts = json.loads(pal("status", root, "--json").out)
    sizes = facts["labelled"]["sentences"], facts["pool"]["sentences"], facts["skipped"]
    assert (sizes, len(facts["open_batches"]), len(facts["trend"])) == ((9, 7, 1), 1, 1)
    pal("import", root, "--annotated", latest(root))
    for command in ("undo", "undo", "select", "report"):
        pal(command, root)
    assert list(everywhere(root).values()) == [1] * 23
    pal("export", root, "--format", "brat")
    assert "ibuprofen" in (root / "export/corpus/visit_1.txt").read_text()
