"""A deletion, an undo or a newer file reaches only the work that it is meant for."""

import json
import re
import shutil

import pytest

from pal.project.access import snapshot
from pal.project.annotators import login_name
from pal.project.folders import locate
from tests.git import clone, merge
from tests.helpers import as_columns, json_lines, pool_of, sentence
from tests.layered import EVERYTHING, TEXT, note, rewrite, said
from tests.study import GOLD, Study, notes
from tests.team import careful, hand_in
from tests.tools import correct

NOTE = {"note": [sentence("She took [drug zinc] , and then had [disorder fever] .")]}
(LINE,) = NOTE["note"]
ONLY_DRUG = LINE.with_spans(LINE.spans[:1])


def always(labelled):
    return lambda tokens: labelled


@pytest.fixture
def corrected(pal, tmp_path):
    """Its one sentence was imported, and a hand has then corrected it."""
    study = Study.of(pal, tmp_path, NOTE)
    study.round(label=always(LINE))
    study.edit("labelled/*", "B-disorder", "O")
    study("status")
    return study


def test_an_overruled_version_goes_with_a_deleted_label(corrected, open_tab):
    (path,) = corrected.root.glob("labelled/*")
    path.unlink()
    open_tab(corrected.root, mode="plain").send("answer", spans=[])
    facts = corrected.json("status")
    assert (facts["labelled"]["sentences"], facts["doubled"], facts["disputed"]) == (1, 0, 0)
    (path,) = corrected.root.glob("labelled/*")
    path.write_text(as_columns([ONLY_DRUG]))
    assert corrected.json("status")["disputed"] == 0


def test_it_comes_back_with_that_label(corrected):
    (path,) = corrected.root.glob("labelled/*")
    before = corrected.mentions("--annotator", login := login_name())
    path.unlink()
    corrected("status")
    path.write_text(as_columns([ONLY_DRUG]))
    assert corrected.json("status")["disputed"] == 0
    assert corrected.mentions("--annotator", login) == before


@pytest.mark.parametrize("is_split_first", [True, False])
def test_it_goes_from_a_deleted_half_and_stays_with_the_other(corrected, open_tab, is_split_first):
    if is_split_first:
        corrected.edit("labelled/*", ",\tO\n", ",\tO\n\n")
        corrected("status")
    corrected.edit("labelled/*", "and\tO\nthen\tO\nhad\tO\nfever\tO\n.\tO\n", "")
    open_tab(corrected.root, mode="plain").send("answer", spans=[])
    facts = corrected.json("status")
    assert (facts["labelled"]["sentences"], facts["disputed"]) == (2, 0)


def test_it_goes_with_a_label_that_is_skipped_on_the_page(corrected, open_tab):
    tab = open_tab(corrected.root, mode="plain")
    (line,) = tab.document("note")
    tab.send("save", passages=[{"lines": [[line["id"], line["version"]]], "marks": None}])
    (line,) = tab.document("note")
    tab.save(line | {"marks": []})
    assert corrected.json("status")["disputed"] == 0


@pytest.mark.parametrize("names", ["AA", "AB"])
@pytest.mark.parametrize("undoer", [0, 1])
@pytest.mark.parametrize("is_merged_first", [True, False])
def test_an_undo_of_a_skip_leaves_the_other_clones(
    pal, tmp_path, open_tab, names, undoer, is_merged_first
):
    first = Study.of(pal, tmp_path, NOTE)
    clones = first, clone(first, "second")
    tabs = [open_tab(s.root, mode="plain", annotator=n) for s, n in zip(clones, names, strict=True)]
    for tab in tabs:
        tab.send("skip")
    if is_merged_first:
        merge(*clones)
        tabs[undoer] = open_tab(first.root, mode="plain", annotator=names[undoer])
    assert "taken back" in tabs[undoer].send("undo")["notice"]
    merge(*clones)
    assert first.sizes() == {"skipped": 1}
    assert pool_of(first.root, "unlabelled_skipped") == [LINE.tokens]
    open_tab(first.root, mode="plain", annotator=names[1 - undoer]).send("undo")
    assert first.sizes() == {"pool": 1}


@pytest.mark.parametrize("is_merged_first", [True, False])
def test_an_undo_leaves_a_phrase_that_the_other_clone_has_marked_too(
    pal, tmp_path, open_tab, is_merged_first
):
    first = Study.of(pal, tmp_path, NOTE)
    clones = first, clone(first, "second")
    for study, name in zip(clones, "AB", strict=True):
        tab = open_tab(study.root, mode="plain", annotator=name)
        (line,) = tab.document("note")
        tab.send("fix", mentions=[[line["id"], line["version"], 7, 11]], type="drug")
    for name, marked in (("A", 1), ("B", 0)):
        if is_merged_first:
            merge(*clones)
        open_tab(first.root, mode="plain", annotator=name).send("undo")
        merge(*clones)
        assert first.json("status")["marked_phrases"] == marked


def versions(study):
    """Return the chunks of each annotator's version of the one sentence."""
    opinions = snapshot(locate(str(study.root))).ledger.opinions
    return {opinion.annotator: opinion.spans for opinion in opinions}


@pytest.mark.parametrize("edit", [(",\tO\n", ",\tO\n\n"), ("then\tO", "then\tB-drug")])
def test_a_newer_correction_leaves_the_same_logins_version_from_another_batch(pal, tmp_path, edit):
    study = Study.of(pal, tmp_path, NOTE | notes(1, 1))
    study("select")
    path = correct(study.root, "label-studio", lambda tokens: GOLD.get(tokens, ONLY_DRUG))
    tasks = json.loads(whole := path.read_text())
    path.write_text(json.dumps([task for task in tasks if "zinc" not in task["data"]["text"]]))
    study("import", "--annotated", path)
    study.round(label=always(LINE))
    study.edit("labelled/*", *edit)
    path.write_text(whole)
    assert "already" in study("import", "--annotated", path, "--replace", fails=True)
    assert versions(study) == {login_name(): LINE.spans}


@pytest.mark.parametrize("is_split", [True, False])
def test_a_newer_correction_finds_its_version_after_a_merge(pal, tmp_path, is_split):
    first = Study.of(pal, tmp_path, NOTE)
    clones, paths = (first, clone(first, "second")), {}
    for study, answer in zip(clones, (LINE, ONLY_DRUG), strict=True):
        study("select")
        paths[answer.spans] = correct(study.root, "brat", always(answer))
        study("import", "--annotated", paths[answer.spans])
        paths[answer.spans] = shutil.move(
            paths[answer.spans].parent, tmp_path / f"{study.root.name}_back"
        )
    merge(*clones)
    first("status")
    if is_split:
        first.edit("labelled/*", ",\tO\n", ",\tO\n\n")
    before, second = versions(first), f"{login_name()} (2)"
    (ann,) = paths[before[second]].glob("*.ann")
    ann.write_text("")
    first("import", "--annotated", ann, "--replace")
    assert versions(first) == before | {second: ()}


def label_studio(path, *tasks):
    """Each task is a text, and the start and end of a drug by each user's number."""

    def annotation(user, extent):
        value = {"start": extent[0], "end": extent[1], "labels": ["drug"]}
        return {"completed_by": user, "result": [{"type": "labels", "value": value}]}

    rows = [
        {"data": {"text": text}, "annotations": [annotation(*pair) for pair in marks.items()]}
        for text, marks in tasks
    ]
    path.write_text(json.dumps(rows))
    return path


@pytest.mark.parametrize("users", [[1], [1, 2]])
def test_an_export_that_init_has_read_is_imported_as_it_grows(pal, tmp_path, users):
    zinc = "She took zinc oxide.", dict.fromkeys(users, (9, 13))
    iron = "He took iron.", dict.fromkeys(users, (8, 12))
    study = Study.of(pal, tmp_path, path := label_studio(tmp_path / "all.json", zinc), types="drug")
    assert "not already imported" in study("import", "--annotated", path, fails=True)
    assert "known already: 1" in study("import", "--annotated", label_studio(path, zinc, iron))
    facts = study.json("status")
    assert (facts["labelled"]["sentences"], facts["doubled"]) == (2, 2 * (len(users) - 1))
    label_studio(path, (zinc[0], dict.fromkeys(users, (9, 19))), iron)
    assert "--replace" in study("import", "--annotated", path, fails=True)
    study("import", "--annotated", path, "--replace")
    assert sorted(row["text"] for row in study.mentions()) == ["iron", "zinc oxide"]
    assert study.json("status")["doubled"] == facts["doubled"]


CHANGES = [
    ("--rename", "drug", "medicine"),
    ("--rename", "negated", "absent"),
    ("--rename", "causes", "brings"),
    ("--merge", "anatomy", "finding"),
    ("--drop", "anatomy"),
]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("is_moved", [True, False])
def test_a_change_of_types_makes_no_imported_file_look_changed(pal, tmp_path, change, is_moved):
    folder = note(tmp_path / "back")
    study = Study.of(pal, tmp_path, folder, "--ignore-labels", types="finding,drug,anatomy")
    study("import", "--annotated", folder)
    study("types", *change)
    if is_moved and change[0] != "--drop":  # or else its type is a new one
        folder = folder.rename(tmp_path / "moved")
    assert "has changed" not in study("import", "--annotated", folder, fails=True)
    rewrite(folder / "note.ann", "oral", "topical")
    assert "has changed" in study("import", "--annotated", folder, fails=True)


def test_an_import_can_be_undone_once_a_merged_rename_has_reached_its_file(pal, tmp_path):
    first = Study.of(pal, tmp_path, NOTE)
    second = clone(first, "second")
    first("types", "--rename", "drug", "medicine")
    second("select")
    back = correct(second.root, "brat", always(LINE)).parent.rename(tmp_path / "back")
    second("import", "--annotated", back)
    merge(first, second)
    first("status")
    third = Study(pal, shutil.copytree(first.root, tmp_path / "third"))
    first("undo")
    assert first.sizes() == {"out": 1}
    third.edit("labelled/*", "B-disorder", "O")
    assert "has been edited" in third("undo", fails=True)


@pytest.mark.parametrize("name", ["unnamed", "ann"])
def test_a_version_has_its_marks_in_unchecked_sentences(pal, tmp_path, name):
    study = Study.of(pal, tmp_path, notes(1))
    study("select")
    hand_in(study, "bob", careful)
    spans = [{"id": "T1", "type": "drug", "fragments": [[23, 27]], "attributes": {"oral": True}}]
    row = {
        "id": "part",
        "text": "Seen today.\n\nShe takes zinc.",
        "label": [[23, 27, "drug"]],
        "spans": spans,
    }
    (path := tmp_path / "part.jsonl").write_text(
        json.dumps(row | {"checked": [[0, 11]], "split": "train", "relations": []})
    )
    study("add", path, *["--annotator", name] * (name != "unnamed"))
    for annotator, facts in ((name, {"drug zinc", "zinc: oral"}), ("bob", set())):
        output = tmp_path / f"{annotator}.jsonl"
        study("export", "--format=documents", "--annotator", annotator, "--output", output)
        assert said(next(row for row in json_lines(output) if row["id"] == "part")) == facts


@pytest.mark.parametrize("name", ["earlier", "other"])
def test_two_files_of_one_import_that_share_a_sentence_make_no_second_annotator(
    pal, tmp_path, name
):
    folder = note(tmp_path / "back")
    study = Study.of(pal, tmp_path, folder, "--ignore-labels", types="finding,drug,anatomy")
    note(folder, "zinc", "oral", "treats", name=name, text=TEXT.replace("She took zinc", "Seen"))
    study("import", "--annotated", folder)
    facts = study.json("status")
    assert (facts["labelled"]["sentences"], facts["doubled"]) == (4, 0)
    assert said(study.documents()["note"]) == EVERYTHING


def test_a_renamed_file_is_known_though_each_of_its_sentences_is_split(pal, tmp_path):
    folder = note(tmp_path / "in", text=f"{TEXT}Seen again today.\n")
    study = Study.of(pal, tmp_path, folder, types="finding,drug,anatomy")
    (path,) = study.root.glob("labelled/*")
    split = re.sub(r"(denies|took|again)\tO\n", r"\g<0>\n", path.read_text())
    path.rename(path.with_stem("renamed")).write_text(split)
    assert study.sizes() == {"labelled": 6}
    assert said(study.documents()["note"]) == EVERYTHING


@pytest.mark.parametrize("is_typed_in", [True, False])
def test_a_skip_that_a_label_hid_outlasts_edits_to_both_files(pal, tmp_path, open_tab, is_typed_in):
    first = Study.of(pal, tmp_path, NOTE)
    second = clone(first, "second")
    open_tab(first.root, mode="plain").send("skip")
    second.round(label=always(LINE))
    merge(first, second)
    assert first.sizes() == {"labelled": 1}
    next(first.root.glob("labelled/*")).unlink()
    typed = "Hm\n\n" + "\n".join(LINE.tokens) * is_typed_in
    (first.root / "unlabelled/unlabelled_skipped.csv").write_text(typed)
    assert first.sizes() == {"skipped": 2}


def test_a_skipped_sentence_that_a_hand_labels_is_not_skipped_again(pal, tmp_path, open_tab):
    study = Study.of(pal, tmp_path, NOTE)
    open_tab(study.root, mode="plain").send("skip")
    assert study.sizes() == {"skipped": 1}
    (study.root / "labelled/mine.csv").write_text(as_columns([LINE]))
    study.edit("unlabelled/*skipped*", "She\n", "Hm\n\nShe\n")
    assert study.sizes() == {"labelled": 1, "skipped": 1}
