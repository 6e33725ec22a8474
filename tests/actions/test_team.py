"""Several annotators who work through files."""

import csv
import json
import re
import shutil
import zipfile

import pytest
from seqeval.metrics import f1_score

from pal.project.access import snapshot as contents_of
from pal.project.folders import locate
from tests.helpers import (
    ROOT,
    STYLE,
    add_settings,
    annotate_notes,
    as_columns,
    latest,
    read,
    read_folder,
    sentence,
    snapshot,
)
from tests.study import DATA, GOLD, Study, notes
from tests.team import careful, forgetful, hand_in, muddled
from tests.tools import correct, latest_batch


@pytest.fixture
def study(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes())
    add_settings(study.root, "nr_of_samples = 16")
    study("select")
    study.texts = latest_batch(study.root).texts
    return study


@pytest.fixture
def pair(study):
    hand_in(study, "one", careful)
    hand_in(study, "two", forgetful)
    study.disputed = {tokens for tokens in study.texts if careful(tokens) != forgetful(tokens)}
    assert 0 < len(study.disputed) < len(study.texts)
    return study


def exported(study, *flags):
    output = study.root.parent / "out.conll"
    study("export", "--format", "conll", "--output", output, "--overwrite", *flags)
    return set(read(output))


def f1_between(texts, *labels):
    return f1_score(*([STYLE.tags(label(tokens)) for tokens in texts] for label in labels))


def test_a_second_version_is_kept_beside_the_first(pair):
    assert read_folder(pair.root) == list(map(careful, pair.texts))
    assert exported(pair, "--annotator", "one") == set(map(careful, pair.texts))
    assert exported(pair, "--annotator", "TWO") == set(map(forgetful, pair.texts))
    assert pair.json("agreement")["f1"] == pytest.approx(f1_between(pair.texts, careful, forgetful))
    facts = pair.json("status")
    assert (facts["doubled"], facts["disputed"]) == (16, len(pair.disputed))
    assert "The annotators are: one" in pair("export", "--annotator", "three", fails=True)


@pytest.mark.parametrize("who", ["one", "two"])
def test_replace_changes_only_that_annotators_own(pair, who):
    labels = {"one": careful, "two": forgetful} | {who: muddled}
    assert "--replace" in hand_in(pair, who, muddled, fails=True)
    hand_in(pair, who, muddled, "--replace")
    for name, label in labels.items():
        assert exported(pair, "--annotator", name) == set(map(label, pair.texts))


def test_a_newer_correction_must_say_whose_it_is(pair):
    path, before = correct(pair.root, "brat", muddled), snapshot(pair.root)
    assert "--annotator" in pair("import", "--annotated", path, "--replace", fails=True)
    assert snapshot(pair.root) == before


def test_what_is_disputed_is_not_learnt_scored_or_exported(pair):
    assert exported(pair) == {
        careful(tokens) for tokens in pair.texts if tokens not in pair.disputed
    }
    checked = sum(len(row["checked"]) for row in pair.documents().values())
    assert 0 < checked <= len(pair.texts) - len(pair.disputed)
    for line in contents_of(locate(str(pair.root))).for_training():
        assert line.spans == forgetful(line.tokens).spans
        assert line.disputed == tuple(
            s[:2] for s in GOLD[line.tokens].spans if s.type == "disorder"
        )
    scores = pair.json("evaluate")["types"]
    assert scores["disorder"]["gold"] == 0 < scores["drug"]["gold"]


def test_a_majority_is_accepted_place_by_place_and_can_be_undone(pair):
    assert "Settled by majority: 0" in pair("agreement", "--accept-majority")
    hand_in(pair, "three", muddled)
    before = pair.json("agreement")
    assert [row["annotators"] for row in before["pairs"]] == [
        ["one", "three"],
        ["one", "two"],
        ["three", "two"],
    ]
    assert before["confusions"][0]["types"] == ["disorder", "drug"]
    assert "Still in dispute: 0" in pair("agreement", "--accept-majority")
    assert exported(pair) == set(map(careful, pair.texts))
    after = pair.json("agreement")
    assert all(after[key] == before[key] for key in ("f1", "kappa", "alpha", "types"))
    pair("undo")
    assert pair.json("agreement") == before


def test_the_first_annotators_version_outlives_being_overruled(study):
    for name, label in (("one", forgetful), ("two", careful), ("three", careful)):
        hand_in(study, name, label)
    study("agreement", "--accept-majority")
    assert read_folder(study.root) == list(map(careful, study.texts))
    assert exported(study, "--annotator", "one") == set(map(forgetful, study.texts))
    hand_in(study, "one", muddled, "--replace")
    assert exported(study, "--annotator", "one") == set(map(muddled, study.texts))
    assert exported(study) == {careful(t) for t in study.texts if muddled(t) == careful(t)}


def test_disagreements_go_out_for_brat_with_no_names_and_come_back_settled(pair):
    pair("agreement", "--batch")
    path = latest(pair.root)
    ann = path.read_text()
    assert not re.search(r"\b(one|two)\b", ann)
    assert ann.count("\tDISPUTED ") == ann.count("(disorder)") == len(pair.disputed)
    assert "DISPUTED" in (pair.root / "tolabel/annotation.conf").read_text()
    path.write_text(ann.replace("\tDISPUTED ", "\tdisorder ", len(pair.disputed) - 1))
    assert "left open" in pair("import", "--annotated", path, "--annotator", "judge")
    assert pair.json("status")["disputed"] == 1
    assert exported(pair) < set(map(careful, pair.texts))
    assert exported(pair, "--annotator", "two") == set(map(forgetful, pair.texts))
    pair("export", "--format", "brat", "--output", folder := pair.root.parent / "brat")
    assert not any("versions" in ann.read_text() for ann in folder.rglob("*.ann"))


def test_a_brat_folder_for_each_annotator_gives_their_names(study, tmp_path):
    for name, label in (("one", careful), ("två", forgetful)):
        shutil.copytree(correct(study.root, "brat", label).parent, tmp_path / "team" / name)
    study("import", "--annotated", tmp_path / "team")
    assert study.json("agreement")["pairs"][0]["annotators"] == ["one", "två"]
    assert exported(study, "--annotator", "två") == set(map(forgetful, study.texts))
    assert "already imported" in study("import", "--annotated", tmp_path / "team", fails=True)


def test_a_label_studio_export_keeps_each_users_version(study, tmp_path):
    versions = [
        json.loads(correct(study.root, "label-studio", label).read_text())
        for label in (careful, forgetful)
    ]
    users = [{"id": 1, "email": "one@example.org"}, 2]
    tasks = [
        row[0]
        | {
            "annotations": [
                task["annotations"][0] | {"completed_by": user}
                for task, user in zip(row, users, strict=True)
            ]
        }
        for row in zip(*versions, strict=True)
    ]
    (path := tmp_path / "export.json").write_text(json.dumps(tasks))
    study("import", "--annotated", path)
    assert exported(study, "--annotator", "one@example.org") == set(map(careful, study.texts))
    assert exported(study, "--annotator", "user 2") == set(map(forgetful, study.texts))


def test_a_doccano_export_keeps_each_users_version(study, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        for name, label in (("one", careful), ("two", forgetful)):
            archive.write(correct(study.root, "doccano", label), f"{name}.jsonl")
    study("import", "--annotated", path)
    assert exported(study, "--annotator", "one") == set(map(careful, study.texts))
    assert exported(study, "--annotator", "two") == set(map(forgetful, study.texts))


@pytest.mark.parametrize("first", ["add", "import --annotated"])
def test_whole_documents_that_no_round_sent_out_get_a_second_version(pal, tmp_path, first):
    study = Study.of(pal, tmp_path, texts := notes(6))
    for name, label, command in (("one", careful, first), ("two", muddled, "import --annotated")):
        version = {key: [label(s.tokens) for s in note] for key, note in texts.items()}
        study(*command.split(), annotate_notes(tmp_path / name, version), "--annotator", name)
    assert study.json("agreement")["pairs"][0]["annotators"] == ["one", "two"]
    expected = f1_between([s.tokens for note in texts.values() for s in note], careful, muddled)
    assert study.json("agreement")["f1"] == pytest.approx(expected)
    between = json.loads(pal("agreement", None, tmp_path / "one", tmp_path / "two", "--json").out)
    assert between["f1"] == pytest.approx(expected)
    assert study.sizes() == {"labelled": 24}


@pytest.mark.parametrize("at_once", [True, False])
def test_a_sentence_that_texts_repeat_is_paired_with_its_own_copy(pal, tmp_path, at_once):
    study = Study.of(pal, tmp_path, {"other": DATA[100:102]})
    stock = next(line for line in DATA[50:] if line.spans)
    copies = [stock, stock.with_spans(()), muddled(stock.tokens)]
    texts = {key: [*note, line] for (key, note), line in zip(notes(3).items(), copies, strict=True)}
    study("import", "--annotated", annotate_notes(tmp_path / "one", texts), "--annotator", "one")
    folder = annotate_notes(tmp_path / "two", texts)
    for path in [folder] if at_once else sorted(folder.glob("*.ann"), reverse=True):
        study("import", "--annotated", path, "--annotator", "two")
    facts = study.json("agreement")
    assert (facts["doubled"], facts["f1"], study.sizes()["labelled"]) == (15, 1, 15)


def test_replace_with_no_name_does_not_take_a_named_annotators_place(study):
    hand_in(study, "one", careful)
    path = correct(study.root, "brat", muddled)
    assert "Say whose" in study("import", "--annotated", path, "--replace", fails=True)
    assert exported(study, "--annotator", "one") == set(map(careful, study.texts))


@pytest.fixture
def original(pal, project, tmp_path):
    """A project with no documents, and a second version of its labelled file."""
    study, first = Study(pal, project), read_folder(project)
    (path := tmp_path / "seed.csv").write_text(as_columns(muddled(line.tokens) for line in first))
    study("import", "--annotated", path, "--annotator", "two")
    return study


def test_a_second_version_may_have_the_name_of_a_labelled_file(original):
    assert read_folder(original.root) == DATA[:25]
    assert exported(original, "--annotator", "two") == {muddled(line.tokens) for line in DATA[:25]}


@pytest.mark.parametrize(("old", "new"), [("patient", "Patient"), ("for\tO\n", "for\tO\n\n")])
def test_versions_follow_a_sentence_that_a_hand_respells_or_splits(original, old, new):
    before = original.json("agreement")
    original.edit("labelled/*.csv", old, new)
    after = original.json("agreement")
    assert all(after[key] == before[key] for key in ("f1", "kappa", "chunks", "disputed"))


def test_an_annotator_can_replace_what_they_added(pal, tmp_path):
    study, texts = Study.of(pal, tmp_path, {"other": DATA[100:102]}), notes(3)
    study("add", annotate_notes(tmp_path / "one", texts), "--annotator", "one")
    newer = {key: [muddled(line.tokens) for line in note] for key, note in texts.items()}
    command = "import", "--annotated", annotate_notes(tmp_path / "one", newer), "--annotator", "one"
    assert "--replace" in study(*command, fails=True)
    study(*command, "--replace")
    assert read_folder(study.root) == [line for note in newer.values() for line in note]


def test_a_document_that_an_annotator_has_not_begun_is_no_version(pal, tmp_path):
    study = Study.of(pal, tmp_path, texts := notes(3))
    study("import", "--annotated", annotate_notes(tmp_path / "one", texts), "--annotator", "one")
    (folder := annotate_notes(tmp_path / "two", texts)).joinpath("note1.ann").write_text("")
    assert "still empty" in study("import", "--annotated", folder, "--annotator", "two")
    facts = study.json("agreement")
    assert (facts["doubled"], facts["f1"]) == (8, 1)


def test_a_decision_in_brat_is_not_dropped_for_one_made_meanwhile(study):
    for name, label in (("one", forgetful), ("two", careful), ("three", careful)):
        hand_in(study, name, label)
    study("agreement", "--batch")
    study("agreement", "--accept-majority")
    assert "has changed since" in hand_in(study, "lead", forgetful, fails=True)


def test_what_awaits_a_second_annotator_is_not_reviewed_and_is_no_reason_to_stop(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(10))
    add_settings(study.root, "overlap = 1\nnr_of_samples = 40")
    study("select", "--annotator", "one")
    hand_in(
        study, "one", lambda tokens: (careful if sum(map(len, tokens)) % 4 else muddled)(tokens)
    )
    assert "nothing to review" in study("check", "--batch", fails=True)
    assert "Go on: 40 sentences await" in study("status")


def test_a_batch_of_the_first_release_counts_as_preannotated_for_both(pal, tmp_path):
    study = Study(pal, shutil.copytree(ROOT / "tests/stored/format-1/project", tmp_path / "old"))
    back = shutil.copytree(study.root / "tolabel", tmp_path / "back")
    study("import", "--annotated", back / "brat_tolabel_20261231_114218.ann", "--annotator", "two")
    assert list(study.json("agreement")["preannotation"]) == ["both pre-annotated"]


def test_undoing_an_import_takes_back_only_that_version(pair):
    pair("undo")
    assert exported(pair) == set(map(careful, pair.texts))
    assert pair.json("agreement")["f1"] is None


def test_renaming_a_type_renames_it_in_every_version(pair):
    before = pair.json("agreement")
    pair("types", "--rename", "drug", "medicine")
    after = pair.json("agreement")
    assert (after["f1"], after["types"]["medicine"]) == (before["f1"], before["types"]["drug"])


def test_removing_a_document_erases_every_version_of_it(pair):
    name, note = next((k, lines) for k, lines in notes().items() if lines[0].tokens in pair.texts)
    pair("remove", name, "--yes")
    words = ",".join(map(json.dumps, note[0].tokens))
    assert not any(words in path.read_text() for path in pair.root.glob("ledger/*"))
    assert pair.json("status")["doubled"] == sum(
        t not in [s.tokens for s in note] for t in pair.texts
    )


def test_batches_meet_the_overlap_and_hand_it_out_unmarked(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(40))
    add_settings(study.root, "overlap = 0.25")
    seen = {"one": set(), "two": set()}
    for name in ("one", "two") * 3:
        study("select", "--annotator", name)
        batch, (other,) = latest_batch(study.root), seen.keys() - {name}
        assert not any(line.spans for line in batch.sentences if line.tokens in seen[other])
        assert seen[name].isdisjoint(batch.texts)
        seen[name].update(batch.texts)
        study.take_back()
    facts = study.json("agreement")
    assert facts["doubled"] == len(seen["one"] & seen["two"]) == 10
    assert facts["doubled"] + facts["awaiting_second"] == 0.25 * study.sizes()["labelled"]
    assert list(facts["preannotation"]) == ["unmarked"]


def test_the_test_set_can_be_doubled_whole(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes())
    add_settings(study.root, "overlap_test_set = True")
    study.round("--evaluation", 6, "--annotator", "one")
    size = study.sizes()["evaluation"]
    assert study.json("status")["awaiting_second"] == size
    study.round("--annotator", "two")
    assert study.json("agreement")["parts"]["test set"]["comparisons"] == size
    assert (study.sizes()["evaluation"], study.sizes()["labelled"]) == (size, 8)


def test_figures_are_given_apart_where_both_had_the_same_preannotation(pair):
    hand_in(pair, "two", careful, "--replace")
    pair("select")
    for name, label in (("one", careful), ("two", muddled)):
        hand_in(pair, name, label)
    apart = pair.json("agreement")["preannotation"]
    assert [apart["unmarked"][key] for key in ("f1", "kappa", "alpha")] == [1, 1, 1]
    expected = f1_between(latest_batch(pair.root).texts, careful, muddled)
    assert apart["both pre-annotated"]["f1"] == pytest.approx(expected)
    assert "Report the unmarked figure" in pair("agreement")


def test_the_report_has_the_team_and_gives_its_figures_as_files(study, tmp_path):
    hand_in(study, "<b>one", careful)
    hand_in(study, "=two", forgetful)
    (folder := tmp_path / "paper").mkdir()
    (folder / "draft.txt").write_text("mine")
    for _ in range(2):
        study("report", "--figures", folder, "--output", tmp_path / "report.html")

    def table(name):
        with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    facts, page = study.json("agreement"), (tmp_path / "report.html").read_text()
    assert "<b>" not in page
    assert f"{100 * facts['f1']:.1f}" in page
    assert float(table("agreement")[0]["alpha_low"]) == pytest.approx(
        facts["alpha_interval"][0], 1e-5
    )
    chunks = [
        sum(len(label(tokens).spans) for tokens in study.texts) for label in (careful, forgetful)
    ]
    rows = [(row["annotator"], row["sentences"], int(row["chunks"])) for row in table("annotators")]
    assert rows == [("<b>one", "16", chunks[0]), ("'=two", "16", chunks[1])]
    corpus = {row["figure"]: int(row["all"]) for row in table("corpus")}
    assert corpus["Sentences"] == len(exported(study))
    assert corpus["Mentions"] == sum(len(line.spans) for line in exported(study))
    assert (folder / "learning_curve.pdf").read_bytes().startswith(b"%PDF")
    assert (folder / "draft.txt").read_text() == "mine"


@pytest.mark.parametrize(("second", "disputed"), [(["drug", "symptom"], 0), (["drug"], 1)])
def test_two_types_on_a_phrase_agree_whichever_became_the_chunk(pal, tmp_path, second, disputed):
    """The rename changes which type is first by name, as the order in a file did in format 2."""

    def hand_in_types(name, types):
        (path := tmp_path / "note.txt").write_text("She took zinc today.")
        lines = (f"T{n}\t{type_} 9 13\tzinc\n" for n, type_ in enumerate(types, 1))
        path.with_suffix(".ann").write_text("".join(lines))
        study("import", "--annotated", path, "--annotator", name, "--checked-for=nested")

    study = Study.of(pal, tmp_path, {"note": [sentence("She took zinc today .")]})
    hand_in_types("one", ["disorder", "drug"])
    study("types", "--rename", "disorder", "symptom")
    hand_in_types("two", second)
    assert study.json("status")["disputed"] == disputed
