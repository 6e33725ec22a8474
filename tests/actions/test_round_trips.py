"""Annotations that come at different times, or come back, are neither lost nor made up."""

import json

import pytest

from pal.workflow.output import gathering
from tests.helpers import json_lines, latest, read_folder, sentence
from tests.study import Study

TEXT = "Neck and back pain eased.\nShe has an aspirin allergy.\n"
PAIN, ALLERGY = "T1\tdisorder 9 18\tback pain\n", "T2\tdisorder 37 52\taspirin allergy\n"
ASPIRIN = "T3\tdrug 37 44\taspirin\n"
FIRST_UNREAD, SECOND_UNREAD = "T8\tUnchecked 0 25\t\n", "T9\tUnchecked 26 53\t\n"


def brat(folder, ann, name="d", text=TEXT):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.txt").write_text(text)
    (folder / f"{name}.ann").write_text(ann)
    return folder


def note(id_, words):
    return f"#{id_[1:]}\tAnnotatorNotes {id_}\t{words}\n"


def phrases(row):
    return [row["text"][a:b] for a, b, _ in row["label"]]


def notes(row):
    return [note for span in row["spans"] for note in span.get("notes", ())]


def related(row):
    spans = {span["id"]: row["text"][slice(*span["fragments"][0])] for span in row["spans"]}
    return [[spans[id_] for _, id_ in relation["arguments"]] for relation in row["relations"]]


def test_a_span_with_no_place_is_left_out_with_a_note(project, pal, tmp_path):
    assert "covers no token" in pal("add", project, brat(tmp_path / "a", f"{PAIN}T2\tx \t\n")).out
    assert phrases(Study(pal, project).documents()["d"]) == ["back pain"]


def test_the_rest_of_a_document_adds_to_its_details(pal, tmp_path):
    study = Study.of(pal, tmp_path, brat(tmp_path / "a", PAIN + note("T1", "one") + SECOND_UNREAD))
    study("add", brat(tmp_path / "b", ALLERGY + ASPIRIN + note("T2", "two") + FIRST_UNREAD))
    assert notes(study.documents()["d"]) == ["one", "two"]
    both = brat(tmp_path / "c", f"{PAIN}{ALLERGY}R1\tWith Arg1:T2 Arg2:T1\n")
    assert "left out" not in study("add", both)
    assert "Added no text" in study("add", both)
    row = study.documents()["d"]
    assert phrases(row) == ["back pain", "aspirin", "aspirin allergy"]
    assert (notes(row), related(row)) == (["one", "two"], [["aspirin allergy", "back pain"]])


def test_a_twin_keeps_its_other_details(pal, tmp_path):
    study = Study.of(pal, tmp_path, brat(tmp_path / "a", PAIN + note("T1", "one")))
    twin = brat(tmp_path / "b", PAIN + note("T1", "two"), "twin")
    assert "with its own labels: 1 document (twin)" in study("add", twin)
    assert {name: notes(row) for name, row in study.documents().items()} == {
        "d": ["one"],
        "twin": ["two"],
    }
    assert "Added no text" in study("add", twin)


def test_what_comes_again_in_an_import_is_exported_once(pal, tmp_path):
    ann = f"{ALLERGY}{ASPIRIN}R1\tCauses Arg1:T3 Arg2:T2\n"
    study = Study.of(pal, tmp_path, brat(tmp_path / "a", ann + note("T2", "one") + FIRST_UNREAD))
    again = brat(tmp_path / "b", ann + note("T2", "two"))
    study("import", "--annotated", again, "--resolve")
    study.edit("settings.py", "['B-drug'", "['B-x', 'I-x', 'B-drug'")
    study("check", "--new-types", "--batch")
    at = latest(study.root, ".txt").read_text().index("aspirin")
    marked = again.joinpath("d.ann").read_text().replace("37 ", f"{at} ")
    latest(study.root).write_text(
        marked.replace("52\t", f"{at + 15}\t").replace("44\t", f"{at + 7}\t")
    )
    assert "note 'one' on 'aspirin allergy'" in study("import", "--annotated", latest(study.root))
    row = study.documents()["d"]
    assert phrases(row) == ["aspirin", "aspirin allergy"]
    assert (notes(row), related(row)) == (["two"], [["aspirin", "aspirin allergy"]])


def test_a_span_in_unchecked_text_lasts_until_that_is_checked(pal, tmp_path):
    study = Study.of(pal, tmp_path, brat(tmp_path / "a", PAIN + ASPIRIN + SECOND_UNREAD))
    study("export", "--format", "documents", "--predictions", "--output", tmp_path / "o.jsonl")
    (tmp_path / "again").mkdir()
    again = Study.of(pal, tmp_path / "again", tmp_path / "o.jsonl")
    assert phrases(again.documents()["d"]) == ["back pain", "aspirin"]
    study.round(label=lambda tokens: sentence(" ".join(tokens)))
    row = study.documents()["d"]
    assert (phrases(row), row["checked"]) == (["back pain"], [[0, 53]])


def test_no_made_up_document_ends_inside_a_span_or_a_relation(pal, tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "_SENTENCES_IN_TEXT", 1)
    ann = "T1\tx 0 3;4 7\taa. bb.\nT2\tdrug 0 2\taa\nT3\tdrug 8 10\tcc\nT4\tdrug 12 14\tdd\n"
    folder = brat(tmp_path / "a", ann + "R1\tWith Arg1:T4 Arg2:T3\n", text="aa.\nbb.\ncc.\ndd.\n")
    study = Study.of(pal, tmp_path, brat(tmp_path / "raw", "", "raw"))
    study("import", "--annotated", folder)
    rows = study.documents()
    assert (phrases(rows["d"]), related(rows["d_2"])) == (["aa", "aa .\nbb ."], [["dd", "cc"]])


def test_a_relation_between_two_documents_of_a_batch_is_reported(pal, tmp_path):
    brat(brat(tmp_path / "a", "", "one", "Aa"), "", "two", "Bb")
    study = Study.of(pal, tmp_path, tmp_path / "a")
    study("select")
    latest(study.root).write_text("T1\tdrug 0 2\t\nT2\tdrug 3 5\t\nR1\tWith Arg1:T1 Arg2:T2\n")
    assert "different documents (With)" in study("import", "--annotated", latest(study.root))


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("Uni", "U", "U"),
        ("Uni", "University", "University"),
        ("is_one", "\nis_one", "Uni"),
        ("\n\nTU", "\nTU", "Uni"),
    ],
)
def test_an_edit_moves_no_span_of_a_second_layer(pal, tmp_path, old, new, word):
    rows = "Uni\tB-ORG\tO\nBonn\tI-ORG\tB-LOC\nis_one_of_the_very_oldest\tO\tO\n\n"
    rows += "In\tO\tO\nUlm\tB-LOC\tO\n"
    (tmp_path / "g.tsv").write_text(rows + "\nTU\tB-ORG\tO\nGraz\tI-ORG\tB-LOC\n")
    study = Study.of(pal, tmp_path, tmp_path / "g.tsv", types="ORG,LOC")
    study.edit("labelled/*.csv", old, new)
    assert phrases(study.documents()["g"]) == [f"{word} Bonn", "Bonn", "Ulm", "TU Graz", "Graz"]


@pytest.fixture
def tested(pal, tmp_path):
    """Eight training sentences, a test sentence, and one in the pool."""
    rows = [{"text": f"Case {n} got aspirin.", "label": [[11, 18, "drug"]]} for n in range(9)]
    rows.insert(0, {"text": "Then got aspirin.", "label": []})
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows[:-1])))
    (tmp_path / "b.jsonl").write_text(json.dumps(rows[-1]))
    study = Study.of(pal, tmp_path, tmp_path / "a.jsonl")
    study("add", "--test", tmp_path / "b.jsonl")
    return study


@pytest.mark.parametrize("form", ["conll", "sentences", "huggingface", "documents", "brat"])
def test_an_export_comes_back_with_no_guess_or_test_as_training_data(tested, pal, tmp_path, form):
    tested("export", "--format", form, "--predictions")
    (tmp_path / "again").mkdir()
    again = Study.of(pal, tmp_path / "again", tested.root / "export")
    assert again.sizes() == {"labelled": 8, "evaluation": 1, "pool": 1}
    assert read_folder(again.root) == [sentence(f"Case {n} got [drug aspirin] .") for n in range(8)]
    flags = ["--seeds", 1, "--strategies", "random", "--output", tmp_path / "curves"]
    out = pal("simulate", None, "--corpus", tested.root / "export", *flags).out
    assert "Selected from 40 tokens and tested on 1 sentence." in out


def test_import_takes_no_type_as_checked_that_nobody_looked_for(project, pal, tmp_path):
    study = Study.of(pal, tmp_path, brat(tmp_path / "a", PAIN), types="disorder")
    study.edit("settings.py", "['B-disorder'", "['B-drug', 'I-drug', 'B-disorder'")
    study.documents()
    path = tmp_path / "study.jsonl"
    assert json_lines(path)[0]["unchecked_types"]
    pal("import", project, "--annotated", path)
    assert "drug is newer than 2 labelled" in pal("status", project).out


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": '<ENAMEX TYPE="PERSON">Anna</ENAMEX> slept.'},
        {"a.txt": "<START:person> Anna <END> slept ."},
        {"a.txt": "Anna slept.", "a.a1": "T1\tPER 0 4\tAnna"},
        {"a.txt": "Anna slept.", "a.txt.ann": "T1\tPER 0 4\tAnna"},
        {"a.json": '{"text": "A", "spans": [{"span": {"begin": 0, "end": 4}, "obj": "P"}]}'},
        {"a.json": '{"text": "Anna", "m": {"by": {"i": [{"begin": 0, "end": 4, "type": "P"}]}}}'},
    ],
)
def test_annotations_that_pal_cannot_read_are_not_taken_for_plain_text(
    project, pal, tmp_path, files
):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    path = tmp_path / next(iter(files))
    assert "--read-as" in pal("add", project, path, fails=True).err
    assert "To the pool" in pal("add", project, path, "--ignore-labels").out


def test_import_names_what_it_does_not_read_in_a_folder(project, pal, tmp_path):
    brat(brat(tmp_path / "a", PAIN) / "more", ALLERGY)
    (tmp_path / "a/rows.jsonl").write_text("")
    assert "more, rows.jsonl" in pal("import", project, "--annotated", tmp_path / "a").out
