"""An unread sentence takes the labels of a checked copy."""

import pytest

from tests.helpers import annotate_notes, clinic, json_lines, sentence, write_notes
from tests.page import passage
from tests.study import Study

ODD = sentence("She was sent [drug home] from ward 9 in the morning .")
NEW = sentence("No sign of [disorder fever] was seen at visit 1 .")


@pytest.fixture
def study(pal, tmp_path):
    made = Study.of(pal, tmp_path, annotate_notes(tmp_path / "read", {"read": [*clinic(40), ODD]}))
    made("add", write_notes(tmp_path / "unread", {"unread": [NEW, ODD]}))
    return made


def chunks(row):
    return [(chunk["text"], chunk["type"]) for chunk in row["chunks"]]


@pytest.mark.parametrize("command", ["tag", "tag --text", "export"])
def test_it_has_the_labels_and_is_marked(study, tmp_path, command):
    flags = {"tag": [], "tag --text": ["--text", tmp_path / "unread"], "export": ["--predictions"]}
    said = study(
        command.split()[0], *flags[command], "--format=sentences", "--output", tmp_path / "x.jsonl"
    )
    new, copy = json_lines(tmp_path / ("x.predicted.jsonl" if command == "export" else "x.jsonl"))
    assert (new["repeated"], copy["repeated"], copy["checked"]) == (False, True, False)
    assert chunks(copy) == [("home", "drug")] and "checked copy: 1 sentence" in said
    assert new["chunks"][0]["confidence"] < copy["chunks"][0]["confidence"] == 1


def test_documents_and_brat_mark_it_and_it_does_not_come_back_as_checked(study, tmp_path, pal):
    study("export", "--predictions", "--format=documents", "--output", tmp_path / "x.jsonl")
    row = json_lines(tmp_path / "x.jsonl")[1]
    assert [row["text"][a:b] for a, b in row["repeated"]] == [row["text"].split(". ")[1]]
    study("export", "--predictions", "--format=brat", "--output", tmp_path / "brat")
    assert (tmp_path / "brat/unread.ann").read_text().count("repeated") == 1
    for number, source in enumerate(("x.jsonl", "brat")):
        again = Study.of(pal, tmp_path / str(number), tmp_path / source)
        assert again.sizes() == {"labelled": 41, "pool": 2}
        assert again.documents()["unread"] == study.documents()["unread"]


def test_the_commonest_labels_count_and_a_mark_may_cut_a_token(study, tmp_path, open_tab):
    for name, labelled in zip("ab", clinic(50)[48:], strict=True):
        study("add", write_notes(tmp_path / name, {name: [labelled, ODD]}))
    tab = open_tab(study.root)
    for row in tab.send("documents")["documents"][-2:]:
        line = tab.send("document", key=row["key"])["lines"][1]
        at = "".join(line["tokens"]).index("morning")
        tab.send("save", passages=[passage([line], [[at, at + 4, "disorder"]])])
    study("tag", "--output", tmp_path / "x.jsonl")
    copy, text = json_lines(tmp_path / "x.jsonl")[1], (tmp_path / "unread/unread.txt").read_text()
    assert chunks(copy) == [("morn", "disorder")]
    assert [text[a:b] for a, b in copy["offsets"]] == copy["tokens"]
