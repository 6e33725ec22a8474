"""No output of a model comes back as checked, unless the user says so."""

import csv
import json
import shutil

import pytest

from tests.helpers import json_lines, latest, prose, read, read_folder
from tests.study import DATA, Study, notes
from tests.team import careful, forgetful
from tests.tools import correct

SUFFIXES = {"conll": ".conll", "sentences": ".jsonl", "huggingface": ".jsonl"}
SUFFIXES |= {"documents": ".jsonl", "brat": ""}


@pytest.fixture
def study(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(10, size=2))
    study.round()
    return study


def tagged(study, form, name="gold"):
    """New text as the model tags it. The last document has nothing to find."""
    source, output = study.root.parent / "new.jsonl", study.root.parent / (name + SUFFIXES[form])
    texts = [*map(prose, DATA[100:109]), "She was sent home from ward 3 in the morning."]
    source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    study("tag", "--text", source, "--format", form, "--output", output)
    return output


def in_new_project(study, path, *flags):
    root = study.root.parent / "new_project"
    shutil.rmtree(root, ignore_errors=True)
    said = study.pal("init", None, root, "--types=drug,disorder", "--text", path, *flags).out
    return Study(study.pal, root).sizes(), said


@pytest.mark.parametrize("form", SUFFIXES)
def test_tagged_text_goes_to_the_pool_unless_it_is_said_to_be_checked(study, form):
    path = tagged(study, form)
    sizes, said = in_new_project(study, path)
    assert (sizes, "a model's guesses" in said) == ({"pool": 10}, True)
    sizes, said = in_new_project(study, path, "--checked")
    assert (sizes, "although a model has tagged" in said) == ({"labelled": 10}, True)
    study("add", "--test", path, fails=True)
    assert "--checked" in study("import", "--annotated", path, fails=True)
    assert study.sizes() == {"labelled": 8, "pool": 12}
    study("import", "--annotated", path, "--checked")
    assert study.sizes()["labelled"] == 18


@pytest.mark.parametrize(
    ("name", "resave"),
    [
        ("train.txt", lambda text: text.replace("\t", " ").replace("\n", "\r\n")),
        ("tail.tsv", lambda text: text[text.index("\n\n") + 2 :]),
        ("sheet.csv", lambda text: "token,note,label\n" + text.replace("\t", ",")),
    ],
)
def test_the_mark_outlasts_saving_in_another_way(study, tmp_path, name, resave):
    (tmp_path / name).write_text(resave(tagged(study, "conll").read_text()), newline="")
    assert list(in_new_project(study, tmp_path / name)[0]) == ["pool"]
    assert list(in_new_project(study, tmp_path / name, "--checked")[0]) == ["labelled"]


@pytest.mark.parametrize("form", ["huggingface", "documents"])
def test_json_lines_that_were_saved_as_csv_are_guesses_still(study, tmp_path, form):
    rows = json_lines(tagged(study, form))
    with (path := tmp_path / "saved.csv").open("w", newline="") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows(rows)
    assert list(in_new_project(study, path)[0]) == ["pool"]


def test_an_exports_predictions_are_guesses_under_any_name(study, tmp_path):
    study("export", "--predictions")
    path = shutil.copy(study.root / "export/corpus.predicted.conll", tmp_path / "more.conll")
    assert in_new_project(study, path)[0] == {"pool": 12}
    assert in_new_project(study, study.root / "export")[0] == {"labelled": 8, "pool": 12}


@pytest.mark.parametrize("form", SUFFIXES)
def test_the_projects_own_tagging_adds_nothing_and_leaves_its_audit_alone(study, tmp_path, form):
    study("select", "--evaluation", 2)
    study.take_back()
    study("audit", "--draw", 4)
    study.take_back()
    before = study.sizes(), study.json("audit")
    study("tag", "--format", form, "--output", path := tmp_path / f"gold{SUFFIXES[form]}")
    study("add", path)
    assert (study.sizes(), study.json("audit")) == before


def test_a_tagged_file_put_among_the_labelled_is_refused(study):
    shutil.copy(tagged(study, "conll"), study.root / "labelled/mine.csv")
    assert "mine.csv holds a model's guesses" in study("status", fails=True)


def test_it_is_read_as_suggestions(study):
    assert "10 sentences" in study("add", "--suggestions", tagged(study, "conll"))
    assert len(read_folder(study.root)) == 8


@pytest.mark.slow
def test_spacy_converts_it(study):
    from spacy.training import converters

    path = tagged(study, "conll")
    docs = converters.conll_ner_to_docs(path.read_text(), no_print=True)
    expected = [(s.phrase(span), span.type) for s in read(path) for span in s.spans]
    assert [(ent.text, ent.label_) for doc in docs for ent in doc.ents] == expected != []


@pytest.mark.parametrize(
    ("tool", "pattern"), [("brat", "brat_*.ann"), ("brat", "tolabel_*"), ("doccano", "doccano_*")]
)
def test_a_batch_is_pre_annotation_until_it_is_imported(study, tool, pattern):
    study("select", "--format", tool)
    path = max((study.root / "tolabel").glob(pattern))
    sizes, said = in_new_project(study, path)
    assert (list(sizes), "sent out as a batch" in said) == (["pool"], True)
    assert list(in_new_project(study, path, "--checked")[0]) == ["labelled"]


@pytest.mark.parametrize("name", ["finished.ann", "finished.csv"])
def test_a_renamed_batch_is_known_in_any_project(study, tmp_path, name):
    study("select")
    for suffix in (".txt", ".ann"):
        shutil.copy(latest(study.root, suffix), tmp_path / f"finished{suffix}")
    shutil.copy(max(study.root.glob("tolabel/*.csv")), tmp_path / "finished.csv")
    assert list(in_new_project(study, tmp_path / name)[0]) == ["pool"]


def test_a_batch_that_a_tool_has_written_anew_is_known_by_its_text(study, tmp_path):
    study("select")
    for path in correct(study.root, "brat", careful).parent.glob(latest(study.root).stem + ".*"):
        shutil.copy(path, tmp_path / f"finished{path.suffix}")
    assert "sent out as a batch" in study("add", tmp_path / "finished.ann")
    assert study.sizes()["labelled"] == 8


@pytest.mark.parametrize("uploader", [1, 3])
@pytest.mark.parametrize("command", ["import", "init"])
def test_label_studios_ground_truth_overrules_nobody(study, tmp_path, command, uploader):
    study("select", "--format", "label-studio")
    made = [(uploader, forgetful, True), (1, careful, False), (2, careful, False)]
    versions = [json.loads(correct(study.root, "label-studio", m[1]).read_text()) for m in made]
    tasks = [
        copies[0]
        | {
            "annotations": [
                task["annotations"][0] | {"completed_by": user, "ground_truth": is_truth}
                for task, (user, _, is_truth) in zip(copies, made, strict=True)
            ]
        }
        for copies in zip(*versions, strict=True)
    ]
    (path := tmp_path / "export.json").write_text(json.dumps(tasks))
    disputed = sum(a["annotations"] != b["annotations"] for a, b in zip(*versions[:2], strict=True))
    if command == "import":
        study("import", "--annotated", path)
    else:
        in_new_project(study, path)
        study = Study(study.pal, tmp_path / "new_project")
        assert "are left out" not in study("add", path)
    facts = study.json("agreement")
    assert (len(facts["annotators"]), facts["doubled"]) == (3, 8)
    assert facts["disputed"] == disputed > 0
    study("agreement", "--accept-majority")
    assert all(sentence == careful(sentence.tokens) for sentence in read_folder(study.root))
