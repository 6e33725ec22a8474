"""Documents on their way in and out."""

import csv

import pytest

from pal.text.sentences import Span
from tests.helpers import (
    annotate_notes,
    as_columns,
    json_lines,
    make_project,
    marks_of,
    pool_of,
    prose,
    read,
    read_folder,
    snapshot,
    write_notes,
)
from tests.study import DATA, QUICK, Study, notes
from tests.tools import latest_batch


def test_notes_with_the_same_text_are_annotated_once_and_both_exported(pal, tmp_path):
    study = Study.of(pal, tmp_path, {"first": DATA[:3], "second": DATA[:3]})
    wrapped = tmp_path / "third.txt"
    wrapped.write_bytes(("\ufeff" + "\r\n\r\n".join(map(prose, DATA[:3]))).encode())
    study("add", wrapped)
    study.round()
    assert study.sizes() == {"labelled": 3}
    rows = study.documents()
    assert rows["first"]["label"] == rows["second"]["label"] == marks_of(DATA[:3])
    chunks = [s.phrase(span) for s in DATA[:3] for span in s.spans]
    assert [rows["third"]["text"][a:b] for a, b, _ in rows["third"]["label"]] == chunks


def test_texts_that_differ_only_in_their_spaces_are_different(pal, tmp_path):
    (folder := tmp_path / "texts").mkdir()
    (folder / "a.txt").write_text("It was no table.")
    (folder / "b.txt").write_text("It was notable.")
    assert Study.of(pal, tmp_path, folder).sizes() == {"pool": 2}


def test_a_rows_other_columns_come_back_and_odd_rows_are_named(pal, tmp_path):
    rows = [["id", "Ward", "text"], ["a", "7", prose(DATA[0])], ["b", "8", " "]]
    with (path := tmp_path / "visits.csv").open("w", newline="") as file:
        csv.writer(file).writerows([*rows, ["c", "9", prose(DATA[1])], ["c", "=1", prose(DATA[2])]])
    out = pal("init", None, tmp_path / "study", "--types", "drug", "--text", path).out
    assert "1 row with no text: b" in out
    assert "c (2 times)" in out
    pal("export", tmp_path / "study", "--format", "documents")
    rows = json_lines(tmp_path / "study/export/corpus.jsonl")
    assert [(row["id"], row["Ward"]) for row in rows] == [("a", "7"), ("c", "9"), ("c", "=1")]


def test_the_export_tells_checked_stretches_from_predicted_ones(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(1, 12))
    study.round()
    study("export", "--format", "documents", "--predictions")
    (row,) = json_lines(study.root / "export/corpus.jsonl")
    labelled = {sentence.tokens for sentence in read_folder(study.root)}
    for sentence in DATA[:12]:
        at = row["text"].index(prose(sentence))
        within = [kind for kind in ("checked", "predicted") for a, b in row[kind] if a <= at < b]
        assert within == ["checked" if sentence.tokens in labelled else "predicted"]


def test_conll_can_mark_where_documents_begin(pal, tmp_path):
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", texts := notes(3)))
    study("export", "--boundaries")
    expected = "".join("-DOCSTART-\tO\n\n" + as_columns(note) for note in texts.values())
    assert (study.root / "export/corpus.conll").read_text() == expected


def test_copies_of_test_sentences_stay_out_of_the_training_file(pal, tmp_path):
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", notes(3)))
    study("add", "--test", annotate_notes(tmp_path / "test", {"apart": [DATA[0], DATA[50]]}))
    study("export")
    files = [read(study.root / f"export/corpus{part}.conll") for part in ("", ".test", ".held_out")]
    assert files == [DATA[1:12], [DATA[0], DATA[50]], [DATA[0]]]
    study("export", "--format", "brat", "--output", tmp_path / "out")
    assert (tmp_path / "out/test/apart.ann").exists()
    pal("init", None, tmp_path / "again", "--text", tmp_path / "out")
    assert Study(pal, tmp_path / "again").sizes() == {
        "labelled": 11,
        "evaluation": 2,
        "held_out": 1,
    }


@pytest.mark.parametrize("whole", [True, False])
def test_an_imported_document_takes_its_sentences_out_of_the_pool(pal, tmp_path, whole):
    study = Study.of(pal, tmp_path, notes(3))
    annotated = DATA[4:8] if whole else DATA[4:6]
    annotate_notes(tmp_path / "done", {"mine": annotated})
    before = snapshot(study.root)
    study("import", "--annotated", tmp_path / "done")
    assert study.sizes() == {"labelled": len(annotated), "pool": 12 - len(annotated)}
    assert study.documents()["note1"]["label"] == marks_of(annotated)
    study("undo")
    assert snapshot(study.root) == before


def test_imported_lines_leave_a_bare_pool_too_and_return_on_undo(pal, tmp_path):
    study = Study(pal, make_project(tmp_path / "project", settings=QUICK))
    before = pool_of(study.root)
    (tmp_path / "mine.txt").write_text(" ".join(before[3]) + "\nSomething else\n")
    (tmp_path / "mine.ann").touch()
    study("import", "--annotated", tmp_path / "mine")
    assert pool_of(study.root) == before[:3] + before[4:]
    study("undo")
    assert pool_of(study.root) == before


def test_labels_that_come_again_differently_are_named_and_change_nothing(pal, tmp_path):
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", notes(1)))
    other = {"note0": [DATA[0].with_spans([Span(0, 1, "drug")]), *DATA[1:4]]}
    assert "labels of note0 are left out" in study("add", annotate_notes(tmp_path / "new", other))
    assert read_folder(study.root) == DATA[:4]


def test_a_review_of_a_repeated_sentence_changes_every_copy(pal, tmp_path, open_tab):
    right = next(sentence for sentence in DATA if len(sentence.spans) == 2)
    wrong = right.with_spans(right.spans[1:])
    root = make_project(tmp_path / "p", [wrong, *DATA[100:190], wrong], settings=QUICK)
    pal("check", root, "--batch", "--limit", 2)
    assert latest_batch(root).texts[0] == right.tokens
    tab = open_tab(root, batch="")
    tab.send("answer", spans=right.spans)
    assert read_folder(root) == [right, *DATA[100:190], right]
    tab.send("undo")
    assert read_folder(root) == [wrong, *DATA[100:190], wrong]


@pytest.mark.parametrize("target", ["unlabelled/unlabelled_skipped.csv", "ledger/x", "unlabelled"])
def test_no_output_lands_on_the_projects_data(project, pal, target):
    flags = ["--output", project / target, "--overwrite"]
    assert "own data" in pal("export", project, *flags, fails=True).err


def test_annotated_text_whose_source_has_changed_is_not_undone(pal, tmp_path):
    study = Study.of(pal, tmp_path, write_notes(tmp_path / "raw", notes(1)))
    study("add", annotate_notes(tmp_path / "in", {"more": DATA[8:12]}))
    (tmp_path / "in/more.ann").write_text("")
    assert "only copy" in study("undo", fails=True)
