"""What users stored with each released format must go on opening, whole."""

import json
import shutil

import pytest

import pal as library
from pal.annotation.records import Annotation
from pal.project import access
from pal.project.folders import locate
from pal.project.old_layers import Extra, OldLayer, Piece
from tests.helpers import (
    ROOT,
    annotate_notes,
    everywhere,
    json_lines,
    latest,
    page_log,
    pool_of,
    read_folder,
    snapshot,
)
from tests.layered import said
from tests.study import DATA, Study

FORMAT_1 = ROOT / "tests/stored/format-1"
FORMAT_2 = ROOT / "tests/stored/format-2"
FORMAT_3 = ROOT / "tests/stored/format-3"


def test_a_model_of_format_1_tags_as_it_did():
    chunks = library.load(FORMAT_1 / "model.npz").tag("She took ibuprofen for a headache.")
    assert [chunk[:3] for chunk in chunks] == [(9, 18, "drug"), (25, 33, "disorder")]
    assert [chunk.confidence for chunk in chunks] == pytest.approx([0.7426, 0.9861], abs=1e-3)


def test_one_with_vectors_and_lexicons_does_too_and_can_be_saved_without_its_words(tmp_path):
    old = library.load(FORMAT_1 / "model_with_vectors.npz")
    (path := tmp_path / "new.npz").write_bytes(old.to_bytes())
    assert b"patient" not in path.read_bytes()
    for model in (old, library.load(path)):
        chunks = model.tag("She took amozole and zzcillin for ketoitis and back pain.")
        assert [chunk.text for chunk in chunks] == ["amozole", "zzcillin", "ketoitis", "back pain"]
        expected = [0.7219, 0.9549, 0.9715, 0.9970]
        assert [chunk.confidence for chunk in chunks] == pytest.approx(expected, abs=1e-4)


def test_a_project_of_format_1_opens_and_carries_on(tmp_path, pal):
    """Its server was killed, so four answered sentences are still in the pool file."""
    root = shutil.copytree(FORMAT_1 / "project", tmp_path / "project")
    facts = json.loads(pal("status", root, "--json").out)
    sizes = facts["labelled"]["sentences"], facts["pool"]["sentences"], facts["skipped"]
    assert (sizes, len(facts["open_batches"]), len(facts["trend"])) == ((9, 7, 1), 1, 1)
    pal("import", root, "--annotated", latest(root))
    for command in ("undo", "undo", "select", "report"):
        pal(command, root)
    assert list(everywhere(root).values()) == [1] * 23
    pal("export", root, "--format", "brat")
    assert "ibuprofen" in (root / "export/corpus/visit_1.txt").read_text()


@pytest.fixture
def study(tmp_path, pal):
    """It has three open batches, answers from the page, an added type and a replaced import."""
    return Study(pal, shutil.copytree(FORMAT_1 / "study", tmp_path / "study"))


SIZES = {"labelled": 24, "evaluation": 6, "pool": 35, "skipped": 1, "out": 6}


def test_migrating_changes_no_data_and_keeps_the_log(study):
    before, log = snapshot(study.root), page_log(study.root)
    assert study.sizes() == SIZES
    after = snapshot(study.root)
    records = ("documents/", "annotation_log/", "unlabelled/unlabelled.csv")
    assert all(after[name] == before[name] for name in before if not name.startswith(records))
    answered = tuple(log[-1]["tokens"])  # which had yet to leave the pool file
    assert pool_of(study.root) == [t for t in pool_of(FORMAT_1 / "study") if t != answered]
    fields = ("id", "annotator", "mode", "seconds", "status", "choice", "level", "tokens", "spans")
    assert [[line[name] for name in fields] for line in page_log(study.root)] == [
        [line[name] for name in fields] for line in log
    ]
    assert not [path for path in study.root.glob(".pal/*/*") if path.suffix == ".json"]
    facts = study.json("status")
    assert (len(facts["trend"]), len(facts["preannotations"]), facts["documents"]) == (4, 3, 10)
    assert "disorder is newer than 13 labelled" in facts["notes"][0]
    assert "from documents that are trained on too" in study("evaluate")


def test_open_batches_of_format_1_keep_their_purposes(study):
    for batch in study.json("status")["open_batches"]:
        study("import", "--annotated", study.root / "tolabel" / batch["name"])
    assert study.sizes() == {"labelled": 27, "evaluation": 9, "pool": 35, "skipped": 1}
    assert "disorder is newer than 11 labelled" in study("status")


def test_the_undo_history_of_format_1_still_works(study):
    (replaced,) = study.root.glob("replaced/brat_*")
    older, labelled = replaced.read_bytes(), max(study.root.glob("labelled/brat_*"))
    study("undo")
    assert (labelled.read_bytes(), study.sizes()) == (older, SIZES)
    study("undo")
    study("undo")
    assert study.sizes() == SIZES | {"labelled": 20, "pool": 39}
    assert "could be lost" in study("undo", fails=True)  # a round with an answer from the page


def test_an_answer_of_format_1_can_be_revised(study, open_tab):
    tab = open_tab(study.root, annotator="model")
    tab.send("back")
    tokens = tab.tokens
    tab.send("answer", spans=[[0, 1, "drug"]])
    assert [line.spans for line in read_folder(study.root) if line.tokens == tokens] == [
        ((0, 1, "drug"),)
    ]
    assert study.sizes() == SIZES


def test_a_format_1_project_that_lost_its_dot_folder_trains_on_no_test_batch(study):
    shutil.rmtree(study.root / ".pal")
    (study.root / "tolabel/doccano_tolabel_20261231_164400.jsonl").touch()
    test_batch = study.root / "tolabel/brat_tolabel_20261231_164400"
    assert "may be a test set" in study("import", "--annotated", test_batch, fails=True)
    assert study.sizes()["labelled"] == 24


def test_two_clones_migrate_alike(study, tmp_path, pal):
    twin = Study(pal, shutil.copytree(study.root, tmp_path / "twin"))
    for side in (study, twin):
        side("status")
    ours, theirs = (
        {p.name: p.read_bytes() for p in s.root.rglob("*.json*")} for s in (study, twin)
    )
    assert len(ours.keys() - theirs.keys()) == 1  # each brought its own pool file up to date
    assert all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())


def test_a_model_of_format_2_tags_as_it_did():
    model = library.load(FORMAT_2 / "model.npz")
    chunks = model.tag("She took amozole and zzcillin for ketoitis and back pain.")
    assert [chunk.text for chunk in chunks] == ["amozole", "zzcillin", "ketoitis", "back pain"]
    expected = [0.9255, 0.9028, 0.8684, 0.9840]
    assert [chunk.confidence for chunk in chunks] == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def team(tmp_path, pal):
    """It has every kind of event, three annotators, suggestions, an audit and an open batch."""
    return Study(pal, shutil.copytree(FORMAT_2 / "study", tmp_path / "study"))


def test_a_project_of_format_2_has_the_figures_that_it_had(team):
    assert team.sizes() == {"labelled": 28, "evaluation": 4, "pool": 25, "skipped": 1, "out": 6}
    counts = {"flagged": 1, "marked_phrases": 1, "doubled": 12, "awaiting_second": 1}
    counts |= {"disputed": 3, "settled": 6, "documents": 16}
    facts = team.json("status")
    assert {name: facts[name] for name in counts} == counts
    assert facts["audit"]["recall"] == pytest.approx({"estimate": 0.9362, "low": 0.8207}, abs=1e-4)
    assert team.json("agreement")["f1"] == pytest.approx(7 / 13)
    assert list(team.json("evaluate")["sources"]) == ["rules"]


@pytest.mark.parametrize("name", ["corpus", "model-1", "model-2", "model-3"])
def test_it_exports_the_corpus_and_each_version_as_it_did(team, tmp_path, name):
    flag = "--predictions" if name == "corpus" else f"--annotator={name}"
    team("export", "--format", "documents", flag, "--output", output := tmp_path / "out.jsonl")
    then = json_lines(FORMAT_2 / f"exports/{name}.jsonl")
    for now, row in zip(json_lines(output), then, strict=True):
        if any(span["id"].startswith("phrase") for span in row["spans"]):
            # A marked phrase stood twice if the model had found it too, and had another id.
            assert {*map(tuple, now["label"])} == {*map(tuple, row["label"])}
            row = {key: row[key] for key in row.keys() - {"label", "spans", "confidences"}}
        assert {key: now[key] for key in row.keys() & then[0].keys()} == {
            key: row[key] for key in row.keys() & then[0].keys()
        }


def test_a_project_of_format_2_carries_on(team, open_tab):
    team.take_back()
    team("undo")
    team("undo")
    tab = open_tab(team.root, annotator="model-3", mode="adjudicate")
    assert tab.send("undo")["disputes"] == 4
    while tab.task:
        tab.send("answer", pick=0)
    assert team.json("status")["disputed"] == 0
    assert team.sizes() == {"labelled": 28, "evaluation": 4, "pool": 31, "skipped": 1}


def test_the_unnamed_version_of_format_2_has_its_drafts(team):
    """The record is what 2.0.0 adds for a span in a sentence that nobody has checked."""
    path = max(team.root.glob("ledger/*_sent_*.json"))
    sent = json.loads(path.read_bytes())
    draft = {"id": "T1", "type": "drug", "pieces": [[0, 0, 2]], "is_draft": True}
    draft["details"] = {"notes": ["unsure"]}
    layer = {"name": "draft", "sentences": [sent["offers"][0]["id"]], "extras": [draft]}
    event = {"event": "added", "format": 2, "key": "0" * 16, "layers": [layer]}
    event |= {"number": sent["number"] + 1, "saw": sent["saw"] + 1, "types": sent["types"]}
    path.with_name("00030_added.json").write_text(json.dumps(event))
    for name, count in (("unnamed", 1), ("model-1", 0)):
        output = team.root.parent / f"{name}.jsonl"
        team("export", "--format=documents", "--annotator", name, "--output", output)
        assert output.read_text().count("unsure") == count


def negating_layer(name, id_, line):
    chunk, *_ = Annotation.of_sentence(line).chunks
    piece = [0, chunk.start, chunk.end]
    extra = {"id": "T1", "type": chunk.type, "pieces": [piece], "chunks": [piece]}
    extra["details"] = {"attributes": [["negated", True]]}
    return {"name": name, "sentences": [id_], "extras": [extra]}


@pytest.mark.parametrize("removed", ["a", "c"])
def test_a_removal_leaves_what_a_folder_of_format_2_was_checked_for(pal, tmp_path, removed):
    """The record is rewritten as 2.0.0 has it, with a layer for the one note that has a detail."""
    notes = {
        name: [line] for name, line in zip("abc", filter(lambda s: s.spans, DATA), strict=False)
    }
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "gold", notes))
    (path,) = study.root.glob("ledger/*_added_*.json")
    event = json.loads(path.read_bytes())
    layer = negating_layer("a", event["judgements"][0]["id"], notes["a"][0])
    path.write_text(json.dumps(event | {"format": 2, "layers": [layer]}))
    study("remove", removed, "--yes")
    ledger = access.snapshot(locate(str(study.root))).ledger
    assert [label.layers for label in ledger.standing.values()] == [("attribute:negated",)] * 2
    assert ("1 with negated" in study("status")) == (removed != "a")


def test_a_folder_that_format_2_imported_is_checked_for_what_any_of_it_has(pal, tmp_path):
    """The record is rewritten as 2.0.0 has it, with a layer for the one note that has a detail."""
    lines = [line for line in DATA if line.spans][:2]
    folder = annotate_notes(tmp_path / "gold", {"a": lines[:1], "b": lines[1:]})
    study = Study.of(pal, tmp_path, folder)
    study("import", "--annotated", shutil.copytree(folder, tmp_path / "two"), "--annotator", "two")
    (path,) = study.root.glob("ledger/*_imported_*.json")
    event = json.loads(path.read_bytes())
    layer = negating_layer(event["parts"][0]["name"], event["opinions"][0]["id"], lines[0])
    layer |= {"annotator": "two", "opinions": [0]}
    path.write_text(json.dumps(event | {"format": 2, "layers": [layer]}))
    for removed, count in (([], 2), (["a"], 1)):
        for name in removed:
            study("remove", name, "--yes")
        opinions = access.snapshot(locate(str(study.root))).ledger.opinions
        assert [opinion.layers for opinion in opinions] == [("attribute:negated",)] * count


def test_a_removal_leaves_the_ids_of_the_other_mentions_in_a_batch_of_format_2():
    extras = tuple(Extra(f"T{n}", "drug", (Piece(n, 0, 4),)) for n in range(2))
    layer = OldLayer("batch", ("a" * 16 + ":0-9", "b" * 16 + ":0-9"), extras)
    assert layer.without({"b" * 16}).annotations() == {0: layer.annotations()[0]}


@pytest.mark.parametrize("name", ["twice", "twice_folded"])
def test_what_one_import_of_format_2_has_labelled_twice_keeps_both_versions(pal, tmp_path, name):
    study = Study(pal, shutil.copytree(FORMAT_2 / name, tmp_path / name))
    status = study("status")
    assert "clones" not in status
    assert ("One import has labelled 2 sentences twice" in status) == (name == "twice")
    facts = study.json("status")
    assert (facts["doubled"], facts["disputed"]) == (0, 1)
    for annotator, expected in (
        ("model-1", {"drug zinc", "zinc: route=oral", "zinc: unsure"}),
        ("model-1 (2)", {"drug zinc oxide", "zinc oxide: route=topical", "zinc oxide: a cream"}),
    ):
        output = tmp_path / f"{annotator}.jsonl"
        study("export", "--format=documents", "--annotator", annotator, "--output", output)
        assert said(json_lines(output)[0]) - {"disorder fever"} == expected


def test_a_model_of_format_3_tags_every_layer_as_it_did():
    model = library.load(FORMAT_3 / "model.npz")
    tagged = model.tag("We gave zinc for knee pain on day 3. Patient denies fever on day 4.")
    assert [chunk.text for chunk in tagged] == ["zinc", "knee pain", "knee", "fever"]
    expected = [0.9317, 0.9693, 0.8887, 0.9658]
    assert [chunk.confidence for chunk in tagged] == pytest.approx(expected, abs=1e-4)
    drug, pain, part, fever = tagged
    assert (part.is_inner, pain.attributes, fever.attributes) == (True, {}, {"negated": True})
    assert pain.code.id == "knee-pain" and [related.type for related in drug.relations] == [
        "treats"
    ]


@pytest.fixture
def layered(tmp_path, pal):
    """It has every layer, groups, three annotators, suggestions, an audit and an open batch."""
    return Study(pal, shutil.copytree(FORMAT_3 / "study", tmp_path / "study"))


def test_a_project_of_format_3_has_the_figures_that_it_had(layered):
    assert layered.sizes() == {"labelled": 54, "evaluation": 8, "pool": 33, "skipped": 1, "out": 4}
    facts = layered.json("status")
    counts = {"flagged": 1, "doubled": 8, "disputed": 1, "settled": 1, "documents": 25}
    assert {name: facts[name] for name in counts} == counts
    corpus = {"nested": 58, "coded": 71, "attributes": {"negated": 24, "severity": 13}}
    corpus |= {"relations": {"leads-to": 11, "treats": 7}}
    assert {name: facts["corpus"][name] for name in corpus} == corpus
    assert facts["audit"]["recall"] == pytest.approx({"estimate": 0.9786, "low": 0.8173}, abs=1e-4)
    assert list(layered.json("evaluate")["sources"]) == ["rules"]


@pytest.mark.parametrize("name", ["corpus", "model-1", "model-2"])
def test_it_exports_every_layer_as_it_did(layered, tmp_path, name):
    flag = "--predictions" if name == "corpus" else f"--annotator={name}"
    layered("export", "--format", "documents", flag, "--output", output := tmp_path / "out.jsonl")
    then = json_lines(FORMAT_3 / f"exports/{name}.jsonl")
    for now, row in zip(json_lines(output), then, strict=True):
        assert {key: now[key] for key in row} == row


def test_a_teams_export_of_format_3_still_claims_the_unnamed_labels(pal, tmp_path):
    study = Study(pal, shutil.copytree(FORMAT_3 / "people", tmp_path / "people"))
    facts = study.json("agreement")
    assert (list(facts["annotators"]), facts["disputed"]) == (["user 1", "user 2"], 1)
    assert "1 checked" in study("export", "--annotator", "unnamed")


def test_an_llm_s_replies_of_format_3_are_scored_and_kept_to_their_model(pal, tmp_path):
    study = Study(pal, shutil.copytree(FORMAT_3 / "asked", tmp_path / "asked"))
    scores = study.json("evaluate")["sources"]["small"]["source"]["overall"]
    assert (scores["correct"], scores["predicted"], scores["gold"]) == (6, 6, 6)
    request = "--llm", "http://127.0.0.1:9/v1", "--model", "large", "--source", "small"
    assert "is of small" in study("suggest", *request, "--show-prompt")


def test_a_project_of_format_3_carries_on(layered, open_tab):
    layered("import", "--annotated", latest(layered.root))
    layered("undo")
    layered("undo")
    open_tab(layered.root, annotator="model-3", mode="adjudicate").send("answer", pick=0)
    assert layered.json("status")["disputed"] == 0
    assert layered.sizes() == {"labelled": 54, "evaluation": 8, "pool": 37, "skipped": 1}


def test_a_type_that_stands_only_inside_others_has_examples_to_stop_by(layered):
    assert "examples of anatomy" not in layered.json("status")["advice"]["reason"]
