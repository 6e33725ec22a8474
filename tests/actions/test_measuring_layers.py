"""evaluate, report, check, status and simulate, in projects with every layer."""

import csv

import pytest

from pal.actions.check import likely_mistakes
from pal.project import monitoring
from pal.project.access import snapshot
from pal.project.folders import locate
from pal.project.store.transaction import Transaction
from pal.workflow.training.resources import train_model
from tests.evaluation.layered_notes import chunks_only, notes, study_of, written
from tests.layered import layered_study

LAYERS = {"nested", "attribute:negated", "attribute:severity", "codes"}
LAYERS |= {"relation:causes", "relation:treats"}


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_every_layer_is_scored_on_a_test_set(pal, tmp_path):
    test = notes(30, first=500)
    flipped = next(row for row in test if "denies" in row["text"])
    del flipped["spans"][0]["attributes"]["negated"]
    study = study_of(pal, tmp_path, notes(80), test=test)
    result = study.json("evaluate", "--errors")
    layers = result["layers"]
    assert set(layers) == {*LAYERS, "relations"}
    for way in ("given", "end_to_end"):
        negated = layers["attribute:negated"][way]["overall"]
        assert (
            negated["predicted"] == sum("denies" in r["text"] for r in test) == negated["gold"] + 1
        )
        assert negated["f1_interval"][0] < negated["f1"] < 1
        assert layers["relations"][way]["overall"]["f1"] > 0.9
        assert layers["nested"][way]["inner"]["gold"] == sum("pain" in r["text"] for r in test)
        assert layers["codes"][way]["first_candidate"]["accuracy"] > 0.9
        assert all(layer[way]["calibration_error"] < 0.35 for layer in layers.values())
    (error,) = (e for e in result["errors"] if e.get("layer") == "attribute:negated")
    assert error["kind"] == "spurious"
    assert error["labelled"] == f"no {error['predicted']}"
    assert "spurious (negated)" in study("evaluate", "--errors")


def test_cross_validation_scores_no_label_that_it_has_learnt(pal, tmp_path):
    rows = notes(45)
    for number, row in enumerate(rows):
        row["spans"][0]["links"] = [{"source": "LOCAL", "id": str(number)}]
    study = study_of(pal, tmp_path, rows)
    result = study.json("evaluate")
    assert result["layers"]["codes"]["given"]["among_five"] == {
        "accuracy": 0,
        "accuracy_interval": [0, pytest.approx(0.0787, abs=1e-4)],
        "correct": 0,
        "gold": 45,
    }
    with (study.root / "settings.py").open("a") as settings:
        settings.write("\nnested = False\nattributes = vocabularies = relations = None\n")
    flat = study.json("evaluate")
    assert "layers" not in flat
    assert flat["types"] == result["types"]


@pytest.mark.parametrize("labelled", [0, 20])
def test_codes_are_scored_before_any_is_labelled(pal, tmp_path, labelled):
    rows = chunks_only(notes(labelled)) or [{"id": "raw", "text": "Nobody has read this."}]
    study = study_of(pal, tmp_path, rows, "--attribute", "negated:finding", test=notes(20, 500))
    layers = study.json("evaluate")["layers"]
    assert layers["codes"]["given"]["first_candidate"]["accuracy"] == 1
    assert not layers["attribute:negated"]["learnt"]


def test_a_single_note_can_be_measured(pal, tmp_path):
    study = layered_study(pal, tmp_path)
    assert "1 relation across sentences" in study("evaluate")
    assert study.json("check")["found"] == 0


def test_the_report_has_each_layer_and_its_curve(pal, tmp_path):
    study = study_of(pal, tmp_path, notes(30), test=notes(15, first=500))
    study("report", "--figures", tmp_path / "figures")
    rows = read_csv(tmp_path / "figures/layer_scores.csv")
    (row,) = (r for r in rows if (r["layer"], r["mentions"]) == ("attribute:negated", "given"))
    f1 = study.json("evaluate")["layers"]["attribute:negated"]["given"]["overall"]["f1"]
    assert float(row["f1"]) == pytest.approx(f1)
    first, *_, last = read_csv(tmp_path / "figures/learning_curve.csv")
    assert {f"{layer}.f1_end_to_end" for layer in LAYERS} < set(last)
    assert float(first["relations.f1_given"]) < float(last["relations.f1_given"])
    assert (tmp_path / "figures/learning_curve_by_layer.svg").exists()
    assert "severity: mild" in (study.root / "evaluation/report.html").read_text()


@pytest.fixture
def mistaken(pal, tmp_path):
    """A study with a slip in each kind of layer."""
    rows = notes(120)
    unused = iter(rows)

    def first_with(word):
        return next(row for row in unused if word in row["text"])

    del first_with("denies")["spans"][0]["attributes"]["negated"]
    first_with("fever")["spans"][0]["links"][0]["id"] = "R05"
    first_with("caused")["relations"] = []
    flat = first_with("pain")
    del flat["spans"][2], flat["label"][2]
    return study_of(pal, tmp_path, rows)


def test_check_finds_a_slip_in_each_layer(mistaken):
    findings = mistaken.json("check")["findings"]
    by_layer = {finding["layer"]: finding for finding in findings[:4]}
    assert set(by_layer) == {"attribute:negated", "codes", "relation:causes", "nested"}
    assert "'fever' is coded ICD:R50 in" in by_layer["codes"]["reason"]
    assert by_layer["codes"]["suggested"] == "code ICD:R50 on 'fever'"
    assert [f["score"] for f in findings] == sorted((f["score"] for f in findings), reverse=True)
    assert not likely_mistakes(snapshot(locate(str(mistaken.root))))  # as the page asks


def test_a_review_starts_from_the_labels_and_confirms_them(mistaken):
    before = mistaken.documents()
    sent = mistaken.json("check", "--batch")
    assert not mistaken.json("check")["found"]
    mistaken("import", "--annotated", next(p for p in sent["batch"] if p.endswith(".ann")))
    assert mistaken.documents() == before
    assert not mistaken.json("check")["found"]


def test_status_says_what_awaits_a_layer(pal, tmp_path):
    study = study_of(pal, tmp_path, chunks_only(notes(12)), "--attribute", "negated:finding")
    facts = study.json("status")
    assert facts["awaiting_layers"] == study.json("check", "--new-layers")["found"] == 12
    assert not facts["advice"]["stop"]
    assert "12 sentences awaiting a layer; see pal check --new-layers" in study("status")


def test_rounds_record_the_layers_whatever_the_page_has_recorded(pal, tmp_path):
    study = study_of(pal, tmp_path, notes(40))
    pool = [{"id": row["id"], "text": row["text"]} for row in notes(60, first=900)]
    study("add", written(tmp_path / "pool.jsonl", pool))
    study("select")
    assert study.json("status")["layers"]["codes"] == {"labelled": 40, "agreement": None}
    study("add", written(tmp_path / "more.jsonl", notes(40, first=100)))
    contents = snapshot(project := locate(str(study.root)))
    flat = monitoring.run_check(contents, train_model(contents))
    monitoring.keep(project, flat, transaction := Transaction(project.state_dir))
    transaction.commit()
    study("select")
    facts = study.json("status")
    assert len(facts["trend"]) == 2
    assert set(facts["layers"]) == LAYERS
    assert all(layer["agreement"] > 0.8 for layer in facts["layers"].values())


@pytest.mark.parametrize("in_project", [False, True])
def test_a_simulation_has_a_curve_for_each_layer(pal, tmp_path, in_project):
    root = study_of(pal, tmp_path, notes(60)).root if in_project else None
    corpus = [] if in_project else ["--corpus", written(tmp_path / "corpus.jsonl", notes(60))]
    flags = ["--seeds", 1, "--seed-tokens", 20, "--batch-tokens", 150, "--budget", 320]
    flags += ["--strategies", "cost_aware,two_alternatives", "--output", tmp_path / "out"]
    assert "all relations" in pal("simulate", root, *corpus, *flags).out
    points = read_csv(next((tmp_path / "out").glob("*.csv")))
    assert {f"{layer}.f1_given" for layer in LAYERS} < set(points[0])
    for first, *_, last in (points[:3], points[3:]):
        assert float(first["relations.f1_given"]) < float(last["relations.f1_given"])


def test_a_value_in_dispute_is_neither_scored_nor_raised(pal, tmp_path):
    rows = notes(40)
    study = study_of(
        pal, tmp_path, chunks_only(notes(1, first=700)), "--attribute", "negated:finding"
    )
    study("add", written(tmp_path / "ann.jsonl", rows), "--annotator", "ann")
    del next(row for row in rows if "denies" in row["text"])["spans"][0]["attributes"]["negated"]
    study("import", "--annotated", written(tmp_path / "bob.jsonl", rows), "--annotator", "bob")
    assert study.json("status")["disputed"] == 1
    negated = study.json("evaluate")["layers"]["attribute:negated"]
    assert negated["left_out"] == {"unchecked_mentions": 2}
    assert negated["given"]["overall"]["gold"] == sum("denies" in row["text"] for row in rows) - 1
    assert not [f for f in study.json("check")["findings"] if f.get("layer") == "attribute:negated"]


def test_a_review_of_chunks_warns_of_the_layers_that_it_will_count_for(pal, tmp_path):
    rows = chunks_only(notes(30))
    del rows[0]["label"][1]
    study = study_of(pal, tmp_path, rows, "--attribute", "negated:finding")
    told = " ".join(study.json("check", "--batch", "--limit", 1)["notes"])
    assert "Nobody has checked 1 sentence of this batch for negated, codes." in told
