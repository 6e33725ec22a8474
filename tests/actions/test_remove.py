import json
import shutil

import pytest

from pal.project import index
from tests.helpers import (
    add_settings,
    annotate_notes,
    latest,
    prose,
    read_folder,
    sentence,
    snapshot,
    write_notes,
)
from tests.study import DATA, GOLD, Study, notes
from tests.tools import correct, latest_batch

SECRET = [
    sentence(f"Zebulon told Quillfeather {n} things about [disorder xanthitis] .")
    for n in range(12)
]
LABEL = (GOLD | {own.tokens: own for own in SECRET}).get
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
    others = [own for own in read_folder(study.root) if own not in SECRET]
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
    rows = ({"id": n, "text": prose(own)} | columns for n, own in enumerate(SECRET))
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
    study("add", tmp_path / "texts")
    assert study.sizes() == {"pool": 12}


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_a_json_file_that_has_it_escaped_is_named(pal, tmp_path, ensure_ascii):
    secret = sentence('Åsa Öberg sa " nej " till vården .')
    study = Study.of(pal, tmp_path, {**notes(1), "secret": [secret]})
    (study.root / "tasks.json").write_bytes(
        json.dumps([prose(secret)], ensure_ascii=ensure_ascii).encode()
    )
    assert "tasks.json" in study("remove", "secret", "--yes")
