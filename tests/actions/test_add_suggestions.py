"""pal add --suggestions, and what the other commands make of them."""

import json

import pytest

import pal as library
from pal.project.access import snapshot
from pal.project.folders import locate
from pal.text.corpus import Corpus
from pal.workflow.training.resources import first_pass
from tests import helpers
from tests.formats.readers import writers
from tests.formats.readers.samples import RAW, SAMPLES, saved_in
from tests.helpers import add_settings, as_columns, everywhere, marks_of, prose, sentence
from tests.study import DATA, GOLD, Study, notes
from tests.tools import latest_batch

NOTES = notes(12)
ALL = [labelled for note in NOTES.values() for labelled in note]


def write_rows(path, texts, names=None):
    rows = (
        {
            "id": name,
            "text": " ".join(map(prose, note)),
            "label": [[a, b, (names or {}).get(t, t)] for a, b, t in marks_of(note)],
        }
        for name, note in texts.items()
    )
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def suggested(root, sentences):
    return first_pass(snapshot(locate(str(root))))(Corpus.of(s.tokens for s in sentences))


@pytest.fixture
def study(pal, tmp_path):
    return Study.of(pal, tmp_path, NOTES)


@pytest.fixture
def llm(tmp_path):
    return write_rows(tmp_path / "llm.jsonl", NOTES)


def test_they_pre_annotate_the_first_batch_and_are_never_labels(study, llm):
    before = everywhere(study.root)
    assert "Suggestions from llm: 48 sentences" in study("add", "--suggestions", llm)
    assert (everywhere(study.root), study.sizes()) == (before, {"pool": 48})
    assert "pre-annotated from the suggestions" in study("select")
    batch = latest_batch(study.root)
    assert batch.sentences == list(map(GOLD.get, batch.texts))
    assert any(labelled.spans for labelled in batch.sentences)
    assert "nothing to export" in study("export", fails=True)
    assert not any(row["label"] for row in study.documents().values())


def test_a_test_set_is_shown_without_them(study, llm):
    study("add", "--suggestions", llm)
    study("select", "--evaluation", 8)
    assert not any(labelled.spans for labelled in latest_batch(study.root).sentences)


ONE = sentence("Åsa took [drug folic acid] for [disorder fever] .")


@pytest.mark.parametrize("form", sorted(SAMPLES.keys() - RAW))
def test_any_format_will_do(pal, tmp_path, form):
    study = Study.of(pal, tmp_path, {"note": [ONE]})
    (folder := tmp_path / "theirs").mkdir()
    saved_in(folder, SAMPLES[form])
    has_types = form != "medcat"
    study("add", "--suggestions", folder, *() if has_types else ("--map", "concept=drug"))
    expected = ONE if has_types else ONE.retyped({"disorder": "drug"})
    assert (suggested(study.root, [ONE]), study.sizes()) == ([expected], {"pool": 1})


@pytest.mark.parametrize("form", ["conll", "sentences", "huggingface", "documents", "brat"])
def test_so_will_what_pal_itself_has_predicted(pal, study, tmp_path, form):
    other = helpers.make_project(tmp_path / "other", DATA[100:], [], "use_pool_vectors = False")
    (folder := tmp_path / "out").mkdir()
    output = folder / ("a.predicted" + {"conll": ".conll", "brat": ""}.get(form, ".jsonl"))
    pal("tag", other, "--text", tmp_path / "texts", "--format", form, "--output", output)
    study("add", "--suggestions", output)
    assert (suggested(study.root, ALL), study.sizes()) == (ALL, {"pool": 48})


def test_label_studios_predictions_are_taken_and_not_its_annotations(pal, tmp_path):
    study = Study.of(pal, tmp_path, {"note": [ONE]})
    text = " ".join(ONE.tokens)
    sides = {"predictions": [(9, 19, "drug")], "annotations": [(24, 29, "disorder")]}
    task = {k: [{"result": writers.results(writers.regions(text, v))}] for k, v in sides.items()}
    (path := tmp_path / "tasks.json").write_text(json.dumps([task | {"data": {"text": text}}]))
    study("add", "--suggestions", path)
    assert suggested(study.root, [ONE]) == [ONE.only(["drug"])]


def test_other_sentence_breaks_add_no_text_and_lose_no_chunk(study, tmp_path):
    joined = [sentence(" ".join(map(as_marked, ALL[n : n + 3]))) for n in range(0, 48, 3)]
    (path := tmp_path / "rules.conll").write_text(as_columns(joined))
    study("add", "--suggestions", path)
    assert (suggested(study.root, ALL), study.sizes()) == (ALL, {"pool": 48})


def as_marked(labelled):
    words = list(labelled.tokens)
    for start, end, type_ in labelled.spans:
        words[start] = f"[{type_} {words[start]}"
        words[end - 1] += "]"
    return " ".join(words)


def test_new_text_goes_to_the_pool_once_and_undo_takes_all_back(study, tmp_path):
    before = helpers.snapshot(study.root)
    first = write_rows(tmp_path / "first.jsonl", notes(14))
    (second := tmp_path / "second.conll").write_text(as_columns(DATA[48:56]))
    assert "To the pool: 8 sentences" in study("add", "--suggestions", first, second)
    assert (suggested(study.root, DATA[:56]), study.sizes()) == (DATA[:56], {"pool": 56})
    study("undo")
    assert helpers.snapshot(study.root) == before


def test_held_out_text_stays_out_even_if_the_tagger_has_changed_it(study, tmp_path):
    study("select", "--evaluation", 8)
    sizes = study.sizes()
    changed = {name: [*note[:3], sentence("It was reworded .")] for name, note in NOTES.items()}
    out = study("add", "--suggestions", write_rows(tmp_path / "llm.jsonl", changed))
    assert ("36 sentences" in out, "Some of llm is left out" in out) == (True, True)
    assert study.sizes() == sizes


def test_types_are_paired_by_name_or_by_the_user_and_follow_a_new_name(study, tmp_path):
    path = write_rows(tmp_path / "bert.jsonl", NOTES, {"drug": "DRUGS", "disorder": "Disease"})
    assert "--map Disease=" in study("add", "--suggestions", path)
    assert suggested(study.root, ALL) == [labelled.only(["drug"]) for labelled in ALL]
    assert "types are drug, disorder" in study(
        "add", "--suggestions", path, "--map", "Disease=illness", fails=True
    )
    out = study("add", "--suggestions", path, "--map", "disease=disorder")
    assert "replace its earlier ones for 48 sentences" in out
    assert suggested(study.root, ALL) == ALL
    study("types", "--rename", "disorder", "problem")
    assert {c.type for labelled in suggested(study.root, ALL) for c in labelled.spans} == {
        "drug",
        "problem",
    }


def test_evaluate_scores_each_source_on_what_it_has_seen(pal, study, llm, tmp_path):
    (test := tmp_path / "test.conll").write_text(as_columns(DATA[200:230]))
    (train := tmp_path / "train.conll").write_text(as_columns(DATA[300:303]))
    study("add", train)
    study("add", "--test", test)
    alone = study.json("evaluate")["overall"]
    (part := tmp_path / "part.conll").write_text(
        as_columns(s.only(["drug"]) for s in DATA[200:210])
    )
    study("add", "--suggestions", llm, part, test)
    facts = study.json("evaluate")
    drugs, chunks = (
        sum(len(s.only(t).spans) for s in DATA[200:210]) for t in (["drug"], helpers.TYPES)
    )
    figures = facts["sources"]["part"]["source"]["overall"]
    assert [figures[key] for key in ("correct", "predicted", "gold")] == [drugs, drugs, chunks]
    assert facts["sources"]["part"]["model"]["overall"]["gold"] == chunks
    assert (facts["sources"]["llm"]["sentences"], facts["sources"]["llm"]["source"]) == (0, None)
    assert facts["without_suggestions"]["overall"] == alone
    assert facts["overall"]["f1"] > alone["f1"]
    assert "test agrees with every label" in study("evaluate")


def test_a_saved_model_is_the_one_without_them(study, llm, tmp_path):
    study.round()
    study("tag", "--save-model", tmp_path / "before.npz")
    study("add", "--suggestions", llm)
    study("tag", "--save-model", tmp_path / "after.npz")
    before, after = (library.load(tmp_path / name) for name in ("before.npz", "after.npz"))
    assert after.tag_tokens(s.tokens for s in ALL) == before.tag_tokens(s.tokens for s in ALL)


def test_models_with_and_without_them_are_not_compared_for_stopping(study, llm):
    add_settings(study.root, "nr_of_samples = 6")
    for _ in range(3):
        study.round()
    assert len(study.json("status")["trend"]) == 2
    study("add", "--suggestions", llm)
    assert study.json("status")["trend"] == []
    study("select")
    assert len(study.json("status")["trend"]) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--suggestions", "texts"], "no marked mention"),
        (["--suggestions", "llm.jsonl", "--test"], "Add the text first"),
        (["--suggestions", "llm.jsonl", "llm.jsonl"], "--source NAME"),
        (["texts", "--source", "llm"], "describe suggestions"),
        (["--suggestions", "study/tolabel"], "project's own data"),
    ],
)
def test_a_mistake_changes_nothing(study, llm, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    before = helpers.snapshot(study.root)
    assert cause in study("add", *arguments, fails=True)
    assert helpers.snapshot(study.root) == before
