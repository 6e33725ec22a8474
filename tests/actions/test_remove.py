import json
import shutil
from typing import get_args

import pytest

from pal.project import events, index
from pal.workflow.training import resources
from tests.helpers import (
    add_settings,
    annotate_notes,
    as_columns,
    json_lines,
    latest,
    prose,
    read_folder,
    sentence,
    snapshot,
    write_notes,
)
from tests.study import DATA, GOLD, Study, notes
from tests.team import careful, forgetful, muddled
from tests.tools import correct, latest_batch

SECRET = [
    sentence(f"Zebulon told Quillfeather {n} things about [disorder xanthitis] .")
    for n in range(12)
]
LABEL = (GOLD | {labelled.tokens: labelled for labelled in SECRET}).get
WORDS = (b"ebulon", b"uillfeather", b"xanthitis")


def leaks(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return [path for path in files if any(word in path.read_bytes() for word in WORDS)]


def test_no_word_of_it_stays_and_all_other_work_does(pal, tmp_path, open_tab, monkeypatch):
    monkeypatch.setattr(index, "SMALLEST_CACHED_BYTES", 0)
    study = Study.of(pal, tmp_path, {**notes(6), "secret": [DATA[0], *SECRET]})
    add_settings(study.root, "nr_of_samples = 5\nwrite_process_monitoring = True")
    add_settings(study.root, "selection_strategy = 'random'\nuse_pool_vectors = True")
    study.round(label=lambda tokens: LABEL(tokens).only(["drug"]))
    study("import", "--annotated", correct(study.root, "brat", LABEL), "--replace")
    study("select")
    study("undo")
    tab = open_tab(study.root, mode="correct")
    for action in ["answer", "skip"] * 5:
        tab.send(action, spans=LABEL(tab.tokens).spans)
    for tool in ("label-studio", "doccano", "brat"):
        study("select", "--format", tool)
    latest(study.root).write_bytes(correct(study.root, "brat", LABEL).read_bytes())
    shutil.rmtree(study.root / "back")
    study("tag", "--save-model")
    study("report")
    folders = {path.relative_to(study.root).parts[0] for path in leaks(study.root)}
    assert folders >= {"annotation_log", "ledger", "tolabel", "undone", "unlabelled"}
    others = [labelled for labelled in read_folder(study.root) if labelled not in SECRET]
    waiting = [LABEL(t) for t in latest_batch(study.root).texts if LABEL(t) not in SECRET]

    before = snapshot(study.root)
    assert "13 sentences" in study("remove", "secret", fails=True)
    assert snapshot(study.root) == before
    out = study("remove", "secret", "--yes")
    assert ("git history" in out, "still hold" in out, leaks(study.root)) == (True, False, [])
    assert not list(study.root.glob("saved_model/*.npz"))  # a guess can be checked against it
    assert sum(study.sizes().values()) == 24
    assert [s for s in read_folder(study.root) if s != DATA[0]] == [
        s for s in others if s != DATA[0]
    ]
    study("import", "--annotated", latest(study.root))
    assert set(waiting) - {DATA[0]} <= set(read_folder(study.root))
    assert list(study.documents()) == list(notes(6))
    study("undo")
    assert "cannot be undone" in study("undo", fails=True)


def test_a_group_goes_whole_and_what_cannot_be_reached_is_named(pal, tmp_path):
    rows = [{"id": n, "who": f"p{n % 2}", "text": prose(s)} for n, s in enumerate(SECRET[:4])]
    (path := tmp_path / "visits.jsonl").write_text("\n".join(map(json.dumps, rows)))
    study = Study.of(pal, tmp_path, path, "--group", "who")
    study.round(label=LABEL)
    study("export")
    out = study("remove", "p1", "--yes")
    assert "2 documents (1, 3)" in out
    assert "export/corpus.conll" in out.split("still hold")[1]
    assert list(study.documents()) == ["0", "2"]


def test_a_document_that_was_added_and_undone_can_be_removed_too(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(2))
    study("add", write_notes(tmp_path / "more", {"secret": SECRET}))
    study("select")
    study("undo")
    study("undo")
    study("remove", "secret", "--yes")
    assert leaks(study.root) == []


def test_text_that_another_document_has_stays_with_its_labels(pal, tmp_path):
    study = Study.of(pal, tmp_path, {"one": DATA[:3], "two": DATA[:3]})
    study.round()
    assert "stays, as that of two" in study("remove", "one", "--yes")
    assert (list(study.documents()), study.sizes()) == (["two"], {"labelled": 3})


@pytest.mark.parametrize("names", [["nobody"], ["note0", "nobody"]])
def test_an_unknown_name_removes_nothing(pal, tmp_path, names):
    study = Study.of(pal, tmp_path, notes(2))
    assert "no document or group named 'nobody'" in study("remove", *names, "--yes", fails=True)
    assert study.sizes() == {"pool": 8}


def write_table(path, **columns):
    rows = ({"id": n, "text": prose(labelled)} | columns for n, labelled in enumerate(SECRET))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("first", [(), ("--group", "ward")])
def test_a_group_that_was_named_later_goes_too(pal, tmp_path, first):
    table = write_table(tmp_path / "rows.jsonl", ward="north", patient="p1")
    study = Study.of(pal, tmp_path, table, *first)
    study("add", table, "--group", "patient")
    assert "with 12 sentences" in study("remove", "p1", "--yes")
    assert leaks(study.root) == []


def test_its_name_goes_too(pal, tmp_path):
    study = Study.of(pal, tmp_path, {**notes(2), "Zebulon": SECRET})
    folder = annotate_notes(tmp_path / "back", {**notes(1), "Zebulon": SECRET})
    with (folder / "Zebulon.ann").open("a") as ann:
        ann.write("A1\tNegated T1\n")
    study("import", "--annotated", folder)
    study.edit("labelled/Zebulon.csv", "things\tO\n", "things\tO\n\n")
    study("remove", "Zebulon", "--yes")
    assert (leaks(study.root), list(study.root.rglob("Zeb*"))) == ([], [])
    assert study.sizes() == {"labelled": 4, "pool": 4}


def test_it_is_not_held_out_when_it_is_added_again(pal, tmp_path):
    study = Study.of(pal, tmp_path, {"secret": SECRET})
    study("select", "--evaluation", 4)
    study("remove", "secret", "--yes")
    study("add", tmp_path / "texts", "--again", "secret")
    assert study.sizes() == {"pool": 12}


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_a_json_file_that_has_it_escaped_is_named(pal, tmp_path, ensure_ascii):
    secret = sentence('Åsa Öberg sa " nej " till vården .')
    study = Study.of(pal, tmp_path, {**notes(1), "secret": [secret]})
    (study.root / "tasks.json").write_bytes(
        json.dumps([prose(secret)], ensure_ascii=ensure_ascii).encode()
    )
    assert "tasks.json" in study("remove", "secret", "--yes")


def test_no_field_of_any_event_keeps_its_name_or_text(pal, tmp_path, open_tab):
    """Every kind of event is made to hold them in every way it can, and no file has them after."""
    study = Study.of(pal, tmp_path, {**notes(4), "Zebulon": SECRET})
    add_settings(study.root, "nr_of_samples = 4\nselection_strategy = 'random'")
    study("select")
    study("undo")
    tab = open_tab(study.root, mode="plain", annotator="reader")
    for _ in range(14):
        tab.send("flag", sentence=tab.task["sentence"], note=" ".join(tab.tokens))
        tab.send("answer", spans=LABEL(tab.tokens).spans)
    keys = [row["key"] for row in tab.send("documents")["documents"]]
    tab.send("assign", keys=keys, owners=["reader"])
    study("status")
    for name, types in (("one", ["disorder"]), ("two", []), ("three", [])):
        versions = [s.only(types) if number else s for number, s in enumerate(SECRET)]
        folder = annotate_notes(tmp_path / name, {"Zebulon": versions})
        with (folder / "Zebulon.ann").open("a") as ann:
            ann.write("#1\tAnnotatorNotes T1\tsaid Quillfeather\n")
        study("import", "--annotated", folder / "Zebulon.ann", "--annotator", name)
    annotate_notes(folder, {"Zebulon": SECRET})
    study("import", "--annotated", folder / "Zebulon.ann", "--annotator", "three", "--replace")
    study("add", "--suggestions", folder / "Zebulon.ann")
    (fields := tmp_path / "fields.csv").write_text("id,doctor\nZebulon,Quillfeather\n")
    study("add", fields)
    study("agreement", "--batch")
    study("undo")
    study("agreement", "--accept-majority")
    study("types", "--rename", "disorder", "illness")
    study.edit("labelled/Zebulon*.csv", "things\tO", "things\tB-drug")
    study("check", "--batch")
    paths = [*study.root.glob("ledger/*.json"), *study.root.glob("annotation_log/*")]
    kinds = {kind.__name__.lower() for kind in get_args(events.AnyEvent)}
    # Marked has a test in test_finding.py.
    assert {event["event"] for event in json_lines(*paths)} == kinds - {"removed", "marked"}
    study("remove", "Zebulon", "--yes")
    assert (leaks(study.root), list(study.root.rglob("*ebulon*"))) == ([], [])
    assert sum(study.sizes().values()) == 16


def test_its_name_goes_although_a_twin_keeps_the_text_and_both_versions(pal, tmp_path):
    study = Study.of(pal, tmp_path, {"Zebulon": DATA[:3], "twin": DATA[:3]})
    for name, label in (("one", careful), ("two", muddled), ("one", forgetful)):
        folder = annotate_notes(tmp_path / name, {"Zebulon": [label(s.tokens) for s in DATA[:3]]})
        study("import", "--annotated", folder / "Zebulon.ann", "--annotator", name, "--replace")
    before = study.json("agreement")
    study("remove", "Zebulon", "--yes")
    assert (leaks(study.root), list(study.root.rglob("*ebulon*"))) == ([], [])
    assert (study.json("agreement"), before["doubled"]) == (before, 3)
    assert "(Zebulon)" in study("add", tmp_path / "texts")
    assert "(Zebulon)" in study("import", "--annotated", folder, "--annotator=3", fails=True)
    assert (list(study.documents()), leaks(study.root)) == (["twin"], [])


def test_a_table_with_its_name_is_pointed_out(pal, tmp_path):
    study = Study.of(pal, tmp_path, {**notes(1), "Zebulon": SECRET})
    (study.root / "key.csv").write_text("file,id\n000002.txt,Zebulon\n")
    assert "key.csv" in study("remove", "Zebulon", "--yes")


@pytest.fixture
def removed(pal, tmp_path):
    study = Study.of(pal, tmp_path, {**notes(3), "secret": SECRET})
    study("remove", "secret", "--yes")
    return study


@pytest.mark.parametrize("command", [["add"], ["add", "--suggestions"], ["import", "--annotated"]])
@pytest.mark.parametrize("form", ["brat", "renamed", "edited", "columns", "documents of tokens"])
def test_a_file_does_not_bring_it_back(removed, tmp_path, command, form):
    secret = SECRET[1:] if form == "edited" else SECRET
    texts = {**notes(3), "other" if form == "renamed" else "secret": secret}
    if form in ("columns", "documents of tokens"):
        mark = "" if form == "columns" else "-DOCSTART-\tO\n\n"
        path = tmp_path / "all.conll"
        path.write_text("".join(mark + as_columns(note) for note in texts.values()))
    else:
        path = annotate_notes(tmp_path / "older", texts)
    assert "Left out as removed" in removed(*command, path)
    assert leaks(removed.root) == []


def test_a_copy_of_a_batch_does_not_bring_it_back(pal, tmp_path):
    study = Study.of(pal, tmp_path, {**notes(1), "secret": SECRET[:4]})
    study("select")
    copy = shutil.move(correct(study.root, "doccano", LABEL), tmp_path)
    study("remove", "secret", "--yes")
    assert "4 sentences" in study("import", "--annotated", copy).split("Left out as removed")[1]
    assert (leaks(study.root), study.sizes()) == ([], {"labelled": 4})


@pytest.mark.parametrize("way", ["its file", "its name"])
def test_it_comes_back_if_it_is_asked_for(removed, tmp_path, way):
    folder = tmp_path / "texts"
    removed("add", *sorted(folder.iterdir()))
    assert removed.sizes() == {"pool": 12}
    assert "'nobody'" in removed("add", folder, "--again", "nobody", fails=True)
    wish = [folder / "secret.txt"] if way == "its file" else [folder, "--again", "secret"]
    removed("add", *wish)
    removed("import", "--annotated", annotate_notes(tmp_path / "back", {"secret": SECRET}))
    assert removed.sizes() == {"labelled": 12, "pool": 12}
    removed("undo")
    removed("undo")
    removed("add", folder)
    assert removed.sizes() == {"pool": 12}


@pytest.mark.parametrize("column", ["note_id", "day"])
def test_a_refreshed_table_has_neither_its_rows_nor_new_ones_of_its_group(pal, tmp_path, column):
    def table(numbers):
        rows = (f"{n},p{n % 2},{prose((DATA, SECRET)[n % 2][n])}\n" for n in numbers)
        (path := tmp_path / "visits.csv").write_text(f"{column},patient,text\n" + "".join(rows))
        return path

    study = Study.of(pal, tmp_path, table(range(6)), "--group", "patient")
    study("remove", "p1", "--yes")
    assert "4 documents" in study("add", table(range(7, -1, -1))).split("Left out as removed")[1]
    assert (leaks(study.root), len(study.documents())) == ([], 4)
    study("add", tmp_path / "visits.csv", "--again", "p1")
    assert len(study.documents()) == 8


def test_a_twin_that_was_added_and_undone_does_not_keep_the_text(pal, tmp_path):
    study = Study.of(pal, tmp_path, {**notes(1), "secret": SECRET})
    study("add", write_notes(tmp_path / "more", {"twin": SECRET}))
    study("undo")
    study("remove", "secret", "--yes")
    assert leaks(study.root) == []


@pytest.mark.parametrize(
    "command",
    [
        ["tag", "--save-model"],
        ["tag"],
        ["report"],
        ["export", "--predictions", "--format=documents"],
        ["export", "--predictions", "--format=redacted"],
    ],
)
def test_a_command_that_was_training_meanwhile_writes_nothing(pal, tmp_path, monkeypatch, command):
    study = Study.of(pal, tmp_path, {**notes(8), "secret": SECRET})
    study.round(label=LABEL)
    study.round(label=LABEL)
    shutil.rmtree(study.root / "back")
    load = resources.load_lexicons

    def removing(*arguments):
        monkeypatch.undo()
        study("remove", "secret", "--yes")
        return load(*arguments)

    monkeypatch.setattr(resources, "load_lexicons", removing)
    assert study(*command, fails=True).endswith(" again.\n")
    folders = (".pal/cache", "export", "saved_model", "evaluation")
    assert not [file for name in folders for file in (study.root / name).rglob("*.*")]
    study(*command)
    assert not leaks(study.root)
