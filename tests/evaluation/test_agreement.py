import json

from pal.formats.columns.labelled import write_columns
from tests.helpers import STYLE, sentence


def test_versions_are_paired_by_text_whatever_their_order_format_and_tokens(
    tmp_path, pal, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    first = ["[drug Aspirin] - induced [disorder rash] .", "Only here", "Bad [disorder back pain]"]
    (tmp_path / "a.csv").write_text(write_columns(map(sentence, first), STYLE))
    (tmp_path / "b.txt").write_text("Bad back pain\nAspirin-induced rash.\n")
    (tmp_path / "b.ann").write_text(
        "T1\tdisorder 9 13\tpain\nT2\tdrug 14 21\tAspirin\nT3\tdisorder 30 34\trash\n"
    )
    result = json.loads(pal("agreement", None, "a.csv", "b", "--json").out)
    assert (result["sentences"], result["only_in_a"], result["only_in_b"]) == (2, 1, 0)
    assert {name: own["f1"] for name, own in result["types"].items()} == {
        "drug": 1,
        "disorder": 0.5,
    }
    out = pal("agreement", None, "a.csv", "b.ann").out
    assert "a.csv, line 10\n  A: Bad [back pain](disorder)\n  B: Bad back [pain](disorder)" in out


def test_versions_with_nothing_in_common_are_refused(tmp_path, pal):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"{name}\tO\n")
    result = pal("agreement", None, tmp_path / "a.csv", tmp_path / "b.csv", fails=True)
    assert "no sentence in common" in result.err
