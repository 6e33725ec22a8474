"""The folders are the truth, and a sentence keeps its place in its document through an edit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import (
    annotate_notes,
    as_columns,
    json_lines,
    marks_of,
    pool_of,
    prose,
    read_folder,
    sentence,
    snapshot,
)
from tests.study import DATA, Study, notes

NOTE = [
    sentence("She took [drug asprin] for [disorder back pain] ."),
    sentence("It eased ."),
    sentence("No [disorder fever] was seen on [drug ketozole] ."),
]


@pytest.fixture
def study(pal, tmp_path):
    return Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", {"note": NOTE, **notes(1)}))


@pytest.mark.parametrize(
    ("old", "new", "sentences"),
    [
        ("asprin\t", "aspirin\t", 7),
        ("ketozole\t", "ketozol\t", 7),
        ("fever\t", "Fever\t", 7),
        ("ketozole\tB-drug\n", "keto\tB-drug\nzole\tI-drug\n", 7),
        ("back\tB-disorder\npain\tI-disorder", "backpain\tB-disorder", 7),
        ("for\tO\n", "", 7),
        ("for\tO\n", "for\tO\na\tO\n", 7),
        ("for\tO\n", "for\tO\n\n", 8),
        ("eased\tO\n.\tO\n\n", "eased\tO\n.\tO\n", 6),
        ("eased\tO\n.\tO\n\nNo\tO\n", "easd\tO\n.\tO\nNo\tO\n\n", 7),
    ],
)
def test_a_fixed_token_or_split_keeps_its_labels_in_the_document(study, old, new, sentences):
    study.edit("labelled/*", old, new)
    rows = study.documents()
    assert (list(rows), rows["note"]["label"]) == (["note", "note0"], marks_of(NOTE))
    assert study.sizes() == {"labelled": sentences}


@given(st.data())
def test_any_cutting_of_a_documents_characters_keeps_its_marks(tmp_path_factory, pal, data):
    folder = tmp_path_factory.mktemp("cut")
    study = Study.of(pal, folder, annotate_notes(folder / "in", {"note": NOTE}))
    lines = []
    for token, tag in (line.split("\t") for line in as_columns(NOTE).split("\n") if line):
        if not tag.startswith("I-") and data.draw(st.integers(0, 3)) == 0:
            lines.append("")
        cut = data.draw(st.integers(1, len(token)))
        lines.append(f"{token[:cut]}\t{tag}")
        lines += [f"{token[cut:]}\t{tag.replace('B-', 'I-')}"] * (cut < len(token))
    next(study.root.glob("labelled/*")).write_text("\n".join(lines))
    assert {name: row["label"] for name, row in study.documents().items()} == {
        "note": marks_of(NOTE)
    }


def test_a_sentence_replaced_by_other_text_returns_to_the_pool(study):
    study.edit("labelled/*", as_columns(NOTE[1:2]), as_columns([DATA[50]]))
    assert (study.sizes(), pool_of(study.root)) == ({"labelled": 7, "pool": 1}, [NOTE[1].tokens])


def test_a_file_that_is_moved_away_and_back_is_as_it_was(study, tmp_path):
    before, path = study.documents(), next(study.root.glob("labelled/*"))
    path.rename(tmp_path / "away.csv")
    assert study.sizes() == {"pool": 7}
    (tmp_path / "away.csv").rename(path.with_name("other name.csv"))
    assert (study.sizes(), study.documents()) == ({"labelled": 7}, before)


def test_each_copy_of_a_repeated_sentence_keeps_its_own_labels(pal, tmp_path):
    texts = {name: [DATA[n], NOTE[2]] for n, name in enumerate("abc")}
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", texts))
    texts["b"][1] = NOTE[2].only(["drug"])
    next(study.root.glob("labelled/*")).write_text(
        as_columns(s for text in texts.values() for s in text)
    )
    labels = {name: row["label"] for name, row in study.documents().items()}
    assert labels == {name: marks_of(text) for name, text in texts.items()}


def test_the_pool_can_be_cut_down_and_corrected(pal, tmp_path):
    study = Study.of(pal, tmp_path, {"note": NOTE})
    study.edit("unlabelled/*", "It\neased\n.\n\n", "")
    assert study.sizes() == {"pool": 2, "deleted": 1}
    study.edit("unlabelled/*", "asprin", "aspirin")
    fixed = sentence("She took [drug aspirin] for [disorder back pain] .")
    study.round(label={fixed.tokens: fixed, NOTE[2].tokens: NOTE[2]}.get)
    assert study.documents()["note"]["label"] == marks_of(NOTE)
    (study.root / "unlabelled/unlabelled.csv").write_text("It\neased\n.\n")
    assert study.sizes() == {"labelled": 2, "pool": 1}


def test_a_batch_that_is_moved_into_the_labelled_folder_closes(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(3))
    study("select")
    next(study.root.glob("tolabel/tolabel_*")).rename(study.root / "labelled/done.csv")
    assert study.sizes() == {"labelled": 8, "pool": 4}


def test_a_sentence_taken_out_of_the_skipped_file_returns_to_the_pool(project, pal, open_tab):
    skipped = (tab := open_tab(project)).tokens
    tab.send("skip")
    pal("status", project)
    (project / "unlabelled/unlabelled_skipped.csv").write_text("")
    assert Study(pal, project).sizes() == {"labelled": 25, "pool": 35}
    assert pool_of(project).count(skipped) == 1


def test_reconciling_leaves_the_labelled_files_alone(study):
    path = next(study.root.glob("labelled/*"))
    path.write_bytes(path.read_bytes().replace(b"\t", b" NN ").replace(b"\n", b"\r\n"))
    before, events = snapshot(study.root), list(study.root.glob("ledger/*"))
    study("status")
    assert (snapshot(study.root), list(study.root.glob("ledger/*"))) == (before, events)
    assert len(read_folder(study.root)) == 7


FIRST_HALF = "She\tO\ntook\tO\nasprin\tB-drug\n"
SECOND_HALF = "for\tO\nback\tB-disorder\npain\tI-disorder\n.\tO\n"


@pytest.mark.parametrize("deleted", [FIRST_HALF, SECOND_HALF, "She\tO\ntook\tO\n"])
def test_a_deleted_part_of_a_sentence_is_in_the_pool_until_it_is_put_back(study, deleted):
    path = next(study.root.glob("labelled/*"))
    before = path.read_bytes()
    study.edit("labelled/*", deleted, "")
    assert study.sizes() == {"labelled": 7, "pool": 1}
    assert pool_of(study.root) == [tuple(line.split("\t")[0] for line in deleted.splitlines())]
    path.write_bytes(before)
    assert (study.sizes(), study.documents()["note"]["label"]) == ({"labelled": 7}, marks_of(NOTE))


def test_a_part_that_is_moved_to_another_file_keeps_its_place_in_the_document(study):
    study.edit("labelled/*", SECOND_HALF, "")
    (study.root / "labelled/other.csv").write_bytes(SECOND_HALF.encode())
    assert (study.sizes(), study.documents()["note"]["label"]) == ({"labelled": 8}, marks_of(NOTE))


def test_one_token_that_is_struck_out_is_no_sentence_for_the_pool(study):
    study.edit("labelled/*", "She\tO\n", "")
    assert study.sizes() == {"labelled": 7}


def test_deleted_labels_are_pointed_out_once(study):
    study.edit("labelled/*", "eased\tO\n.\tO\n\n", "eased\tO\n.\tO\n")
    assert "No longer in" not in study("status")
    study.edit("labelled/*", FIRST_HALF + SECOND_HALF, "")
    assert ": 1 labelled sentence." in study("status")
    assert "No longer in" not in study("status")


def test_a_sentence_that_is_halved_restored_and_deleted_returns_whole(study):
    whole = as_columns(NOTE[:1])
    half = whole[whole.index("for\t") :]
    for old, new in ((whole, half), (half, whole), (whole, "")):
        study.edit("labelled/*", old, new)
        study("status")
    assert pool_of(study.root) == [NOTE[0].tokens]
    study("export", "--format=documents", "--predictions")
    row = json_lines(study.root / "export/corpus.jsonl")[0]
    assert row["predicted"] == [[0, len(prose(NOTE[0]))]]


@pytest.mark.parametrize("kept", [slice(0, 5), slice(3, None)])
def test_a_pool_sentence_that_is_halved_and_restored_stays_in_the_pool(pal, tmp_path, kept):
    study = Study.of(pal, tmp_path, {"note": NOTE})
    whole, half = ("\n".join(tokens) + "\n\n" for tokens in (NOTE[0].tokens, NOTE[0].tokens[kept]))
    for old, new in ((whole, half), (half, whole)):
        study.edit("unlabelled/unlabelled.csv", old, new)
        study("status")
    assert pool_of(study.root) == [sentence.tokens for sentence in NOTE]
    assert study.sizes() == {"pool": 3}
    study.edit("unlabelled/unlabelled.csv", whole, half)
    assert study.sizes() == {"pool": 3, "deleted": 1}
    assert list(study.documents()) == ["note"]
