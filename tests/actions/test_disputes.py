"""Annotators who differ in any layer are in dispute, and an adjudicator's choice is taken whole."""

import json

import pytest

from pal.annotation.layers import short_name
from pal.project.access import snapshot
from pal.project.folders import locate
from tests.git import clone, merge
from tests.helpers import add_settings, latest
from tests.layered import EVERYTHING, LAYERS, TEXT, but, corpus, note, rewrite, said
from tests.study import Study

FLAT = ("negated", "oral", "code", "note", "causes", "treats", "chest")
# The lines of a note that have to go for it to lack each of these
LACKING = {"drug": ("aspirin", "causes"), "negated": ("negated",), "causes": ("causes",)}
ZINC = "zinc", "oral", "treats"


@pytest.fixture
def study(pal, tmp_path):
    raw = note(tmp_path / "raw")
    return Study.of(pal, tmp_path, raw, "--ignore-labels", types="finding,drug,anatomy")


def hand_in(study, name, *without, checked_for=LAYERS, **changed):
    folder = note(study.root.parent / name, *without, **changed)
    study("import", "--annotated", folder, "--annotator", name, f"--checked-for={checked_for}")


def adjudicate(study, open_tab, choose):
    tab = open_tab(study.root, mode="adjudicate", annotator="lead")
    while tab.task:
        tab.send("answer", pick=choose(tab.task))
    assert study.json("status")["disputed"] == 0


def version(study, name):
    output = study.root.parent / f"{name}.jsonl"
    study("export", "--format=documents", "--annotator", name, "--output", output, "--overwrite")
    return said(json.loads(output.read_text()))


@pytest.mark.parametrize("key", ["negated", "oral", "code", "causes", "treats", "chest"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_difference_in_one_layer_is_a_dispute_that_either_can_win(study, open_tab, key, order):
    for name, *without in [("one",), ("two", key)][::order]:
        hand_in(study, name, *without)
    assert study.json("status")["disputed"] == 1
    assert len(study.documents()["note"]["checked"]) == 1
    assert study.json("status")["corpus"]["sentences"] == 1
    versions = [version(study, name) for name in ("one", "two")]
    adjudicate(
        study, open_tab, lambda task: [bool(facts) for facts in task["about"]].index(order < 0)
    )
    assert corpus(study) == versions[order > 0]
    assert [version(study, name) for name in ("one", "two")] == versions


def test_the_second_annotator_wins_with_nested_spans_notes_and_relations(study, open_tab):
    hand_in(study, "one", *FLAT, pain="T1\tfinding 21 25\tpain", zinc="T4\tdrug 50 60\tzinc today")
    hand_in(study, "two")
    adjudicate(study, open_tab, lambda task: int(len(task["about"][1]) > len(task["about"][0])))
    assert corpus(study) == EVERYTHING
    assert study.documents()["note"]["unchecked_layers"] == []


@pytest.mark.parametrize("order", [1, -1])
def test_a_layer_that_only_one_has_looked_at_is_no_dispute_and_is_kept(study, order):
    for name, without, layers in [("one", FLAT, ""), ("two", (), LAYERS)][::order]:
        hand_in(study, name, *without, checked_for=layers)
    assert corpus(study) == EVERYTHING
    study.edit("labelled/*", "chest\tB-finding\npain\tI-finding", "chest\tO\npain\tB-finding")
    assert corpus(study) == but(EVERYTHING, chest_pain="pain")
    assert (version(study, "two"), len(version(study, "one"))) == (EVERYTHING, 3)


def test_a_hand_edit_of_an_edge_decides_no_dispute_about_an_attribute(study):
    hand_in(study, "one"), hand_in(study, "two", "negated")
    study.edit("labelled/*", "after\tO\naspirin\tB", "after\tB-drug\naspirin\tI")
    assert study.json("status")["disputed"] == 1


def test_an_adjudicator_who_edits_inherits_only_what_is_not_in_dispute(study, open_tab):
    hand_in(study, "one"), hand_in(study, "two", "negated", "causes")
    add_settings(study.root, "attributes = {'negated': ['finding']}")
    tab = open_tab(study.root, mode="adjudicate", annotator="lead")
    assert "negated on 'chest pain'" in tab.answer(tab.marks)["notice"]
    assert corpus(study) == but(EVERYTHING, "negated", "causes")
    assert study.json("status")["corpus"]["unchecked"] == {"relation:causes": 1}  # not on offer


def test_a_majority_is_found_in_each_place(study):
    hand_in(study, "one", "negated", "oral"), hand_in(study, "two", "oral"), hand_in(study, "three")
    assert "Settled by majority: 2" in study("agreement", "--accept-majority")
    assert corpus(study) == but(EVERYTHING, "oral")


def test_a_dispute_about_a_detail_goes_out_for_brat_and_comes_back(study):
    hand_in(study, "one", "negated"), hand_in(study, "two")
    study("agreement", "--batch")
    ann = latest(study.root)
    assert "negated on 'chest pain'" in ann.read_text()
    finding = next(line for line in ann.read_text().splitlines() if "\tfinding " in line).split()[0]
    rewrite(ann, r".*(DISPUTED|The versions here).*\n", "")
    ann.write_text(f"{ann.read_text()}A9\tnegated {finding}\n")
    study("import", "--annotated", ann)
    assert corpus(study) == EVERYTHING


def test_a_chunk_across_a_sentence_end_leaves_the_sentence_checked(study, open_tab):
    hand_in(study, "one"), hand_in(study, "two", aspirin="T3\tdrug 32 40;41 44\taspirin. She")
    adjudicate(study, open_tab, lambda task: int(max(m[1] for m in task["alternatives"][1]) > 34))
    row = study.documents()["note"]
    assert (row["unchecked_types"], row["unchecked_layers"]) == ([], [])
    assert corpus(study) == but(EVERYTHING, aspirin="aspirin.\nShe")


@pytest.mark.parametrize("command", ["init", "import"])
def test_label_studios_annotators_who_differ_in_a_choice_are_in_dispute(study, pal, command):
    def annotation(user, choice):
        region = {"id": "a", "to_name": "text", "value": {"start": 15, "end": 25}}
        label = region | {"from_name": "label", "value": region["value"] | {"labels": ["finding"]}}
        status = region | {"from_name": "status", "value": region["value"] | {"choices": [choice]}}
        return {"completed_by": user, "result": [label, status]}

    task = {
        "data": {"text": TEXT},
        "annotations": [annotation(1, "absent"), annotation(2, "present")],
    }
    (path := study.root.parent / "tasks.json").write_text(json.dumps([task]))
    if command == "init":
        (folder := study.root.parent / "new").mkdir()
        study = Study.of(pal, folder, path, types="finding")
    else:
        study("import", "--annotated", path)
    assert study.json("status")["disputed"] == 1


def correct_export(study, pattern, new):
    study(
        "export",
        "--format=brat",
        "--output",
        folder := study.root.parent / study.root.name / "export/b",
    )
    rewrite(folder / "note.ann", pattern, new)
    study("import", "--annotated", folder)


@pytest.mark.parametrize("order", [1, -1])
def test_a_merge_keeps_one_clones_detail_and_the_others_edge(study, order):
    hand_in(study, "one")
    first, second = (study, clone(study, "second"))[::order]
    correct_export(first, "oral", "iv")
    for edit in (("today\tO", "today\tI-drug"), ("took\tO\nzinc\tB", "took\tB-drug\nzinc\tI")):
        second.edit("labelled/*", *edit), second("status")
    merge(first, second)
    assert corpus(first) == but(EVERYTHING, oral="iv", zinc="took zinc today")


def test_two_clones_that_change_one_detail_differently_are_in_dispute(study):
    hand_in(study, "one")
    other = clone(study, "second")
    correct_export(study, "oral", "iv"), correct_export(other, "oral", "nasal")
    merge(study, other)
    study("agreement", "--batch")
    assert all(f"route={value}" in latest(study.root).read_text() for value in ("iv", "nasal"))


def test_a_mention_in_a_covers_place_inherits_what_all_versions_say_of_it(study):
    hand_in(study, "one", "chest"), hand_in(study, "two", "chest", pain="T1\tfinding 21 25\tpain")
    study("agreement", "--batch")
    ann = latest(study.root)
    rewrite(ann, r"DISPUTED 0*15 39\t.*", "finding 21 25\tpain")
    assert "Removed" not in study("import", "--annotated", ann)
    assert corpus(study) == but(EVERYTHING, "anatomy", chest_pain="pain")


def test_a_dispute_about_a_relation_across_sentences_is_not_sent_to_brat(study):
    hand_in(study, "one"), hand_in(study, "two", "treats")
    assert "--mode adjudicate" in study("agreement", "--batch", fails=True)


def test_an_open_review_outlives_a_change_of_a_layers_name(study):
    hand_in(study, "one"), hand_in(study, "two", "negated")
    study("agreement", "--batch")
    study("types", "--rename", "causes", "brings")
    rewrite(ann := latest(study.root), r".*DISPUTED.*\n|#.*versions.*\n", "")
    study("import", "--annotated", ann)
    assert corpus(study) == but(EVERYTHING, "negated", causes="brings")


def test_versions_that_differ_in_a_far_end_name_it(study, open_tab):
    hand_in(study, "one", today="T5\tdrug 55 60\ttoday")
    hand_in(study, "two", today="T5\tdrug 55 60\ttoday", treats="R2\ttreats Arg1:T5 Arg2:T1")
    about = open_tab(study.root, mode="adjudicate", annotator="lead").task["about"]
    assert sorted(about) == [
        ["treats from 'today' (after 'took zinc' in another sentence) to 'chest pain'"],
        ["treats from 'zinc' (after 'She took' in another sentence) to 'chest pain'"],
    ]


@pytest.mark.parametrize("directed", [True, False])
def test_a_relation_from_the_other_end_is_a_dispute_only_if_it_has_a_direction(study, directed):
    ends = {"from": ["drug"], "to": ["finding"], "directed": directed}
    add_settings(study.root, f"relations = {dict.fromkeys(['causes', 'treats'], ends)}")
    hand_in(study, "one")
    turned = {"causes": "R1\tcauses Arg1:T1 Arg2:T3", "treats": "R2\ttreats Arg1:T1 Arg2:T4"}
    hand_in(study, "two", **turned)
    assert study.json("status")["disputed"] == directed
    assert study.json("agreement")["layers"]["relations"]["f1"] == (not directed)
    assert directed or corpus(study) == EVERYTHING
    assert "chest pain causes aspirin" in version(study, "two")


def merge_with_a_newer(study, name, order=1):
    """That leaves the merged name unchecked in every version."""
    settings = {
        "drug": "minority_classes += ['B-newer', 'I-newer']",
        "negated": "attributes = {'newer': {'types': ['finding']}}",
        "causes": "relations = {'newer': {'from': ['drug'], 'to': ['finding']}}",
    }
    add_settings(study.root, settings[name])
    study("types", "--merge", *["newer", name][::order])


def test_a_merge_with_a_newer_type_leaves_a_dispute_open(study):
    hand_in(study, "one")
    hand_in(study, "two", aspirin="T3\tdrug 26 39\tafter aspirin")
    merge_with_a_newer(study, "drug")
    assert study.json("status")["disputed"] == 1


@pytest.mark.parametrize("key", ["oral", "causes", "treats"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_merge_of_a_type_leaves_open_a_dispute_about_its_mentions_details(study, key, order):
    hand_in(study, "one")
    hand_in(study, "two", key)
    assert study.json("status")["disputed"] == 1
    merge_with_a_newer(study, "drug", order)
    assert study.json("status")["disputed"] == 1


def test_a_relation_of_mentions_that_are_not_compared_is_no_dispute(study):
    hand_in(study, "one", "causes", "chest", *ZINC)
    add_settings(study.root, "minority_classes = ['B-finding', 'I-finding', 'B-time', 'I-time']")
    changed = {"aspirin": "T3\ttime 26 39\tafter aspirin"}
    hand_in(study, "two", "chest", *ZINC, **changed)
    assert study.json("status")["disputed"] == 0


@pytest.mark.parametrize("name", ["drug", "negated", "causes"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("marker", [0, 1])
def test_a_merge_leaves_open_what_only_one_has_marked(study, open_tab, name, order, marker):
    for number, annotator in enumerate(("one", "two")):
        hand_in(study, annotator, *ZINC, *LACKING[name] * (number != marker))
    merge_with_a_newer(study, name, order)
    study("types", "--rename", [name, "newer"][order < 0], "last")
    assert study.json("status")["disputed"] == 1
    versions = [version(study, annotator) for annotator in ("one", "two")]
    adjudicate(study, open_tab, lambda task: [*map(bool, task["about"])].index(order > 0))
    assert corpus(study) == versions[marker == (order > 0)]


@pytest.mark.parametrize("name", ["drug", "negated", "causes"])
def test_a_majority_after_a_merge_leaves_the_merged_name_unchecked(study, name):
    hand_in(study, "one", *LACKING[name])
    hand_in(study, "two"), hand_in(study, "three")
    merge_with_a_newer(study, name)
    assert "by majority: 1" in study("agreement", "--accept-majority")
    assert corpus(study) == EVERYTHING
    case = next(iter(snapshot(locate(str(study.root))).view.cases.values()))
    assert name not in (*case.judgement.types, *map(short_name, case.settled.layers))


def test_nobody_outvotes_a_mention_of_a_type_that_they_were_not_asked_for(study):
    settings = study.root / "settings.py"
    before = settings.read_text()
    add_settings(study.root, "minority_classes += ['B-brand', 'I-brand']")
    with_brand = settings.read_text()
    hand_in(study, "one", *ZINC, "causes", aspirin="T3\tbrand 32 39\taspirin")
    settings.write_text(before)
    for name, drug in (("two", "T3\tdrug 26 31\tafter"), ("three", "")):
        hand_in(study, name, *ZINC, "causes", aspirin=drug)
    settings.write_text(with_brand)
    study("types", "--merge", "brand", "drug")
    assert study.json("agreement", "--accept-majority")["disputed"] == 1


def test_a_merge_names_a_value_that_one_version_loses_although_another_keeps_it(pal, tmp_path):
    study = Study.of(pal, tmp_path, note(tmp_path / "in"), types="finding,drug,anatomy")
    study("export", "--format", "brat")
    (ann,) = study.root.glob("export/corpus/*.ann")
    ann.write_text(ann.read_text() + "A9\troute T1 nasal\n")
    study("import", "--annotated", ann.parent)
    assert "route on 'chest pain'" in study("types", "--merge", "negated", "route")


@pytest.mark.parametrize("reviser", ["one", "two"])
def test_a_detail_that_one_version_loses_is_named_although_the_other_keeps_it(study, reviser):
    team = study.root.parent / "team"
    for name in ("one", "two"):
        note(team / name)
    study("import", "--annotated", team)
    for name in ("one", "two"):
        note(team / name, "note" if name == reviser else "oral")
    said = study("import", "--annotated", team, "--replace")
    assert "asked twice" in said and "route=oral" in said


def test_a_merge_makes_no_dispute_of_what_only_one_was_asked_for(study):
    hand_in(study, "one", "aspirin", "causes")
    add_settings(study.root, "minority_classes += ['B-brand', 'I-brand']")
    hand_in(study, "two", "causes", aspirin="T3\tbrand 32 39\taspirin")
    study("types", "--merge", "brand", "drug")
    assert study.json("status")["disputed"] == 0


@pytest.mark.parametrize("is_later", [True, False])
def test_a_merge_in_one_clone_leaves_the_others_dispute_open(study, is_later):
    hand_in(study, "one")
    other = clone(study, "other")
    for number in range(3 * is_later):  # so that its import follows the merge in the ledger
        other("types", "--rename", *["anatomy", "organ"][:: -1 if number % 2 else 1])
    hand_in(other, "two", *LACKING["drug"])
    merge_with_a_newer(study, "drug")
    (other.root / "settings.py").write_text((study.root / "settings.py").read_text())
    merge(study, other)
    assert study.json("status")["disputed"] == 1
