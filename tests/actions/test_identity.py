"""A mention keeps its details and relations through every edit, and what is removed is named."""

import json

import pytest

from tests.helpers import latest, read_folder, sentence
from tests.layered import EVERYTHING, TEXT, but, corpus, layered_study, move, note, rewrite
from tests.page import passage
from tests.study import Study
from tests.tools import correct

CHEST_PAIN = "chest\tB-finding\npain\tI-finding"
SHORTENED = but(EVERYTHING, chest_pain="pain")
REMOVED = "Removed from the annotation"


@pytest.fixture
def study(pal, tmp_path):
    return layered_study(pal, tmp_path)


def review(study, *flags):
    study.edit("settings.py", "['B-finding'", "['B-x', 'I-x', 'B-finding'")
    study("check", "--new-types", "--batch", *flags)


def save(tab, marks):
    line = tab.send("search", phrase="denies")["mentions"][0]["line"]
    return tab.send("save", passages=[passage([line], marks)])["notice"]


def by_hand(study, open_tab):
    study.edit("labelled/*", CHEST_PAIN, "chest\tO\npain\tB-finding")
    return study("status")


def on_the_page(study, open_tab):
    return save(open_tab(study.root, mode="plain"), [[18, 22, "finding"], [27, 34, "drug"]])


def in_bulk(study, open_tab):
    tab = open_tab(study.root, mode="plain")
    (hit,) = tab.send("search", phrase="pain")["mentions"]
    mention = [hit["line"]["id"], hit["line"]["version"], hit["start"], hit["end"]]
    return tab.send("fix", mentions=[mention], type="finding")["notice"]


def in_a_review_in_brat(study, open_tab):
    review(study)
    move(latest(study.root), "chest pain", "pain")
    return study("import", "--annotated", latest(study.root))


def shortened(tokens):
    text = " ".join(tokens).replace("pain", "[finding pain]")
    return sentence(text.replace("aspirin", "[drug aspirin]").replace("zinc", "[drug zinc]"))


def in_a_review_in_doccano(study, open_tab):
    review(study, "--format", "doccano")
    return study("import", "--annotated", correct(study.root, "doccano", shortened))


def in_a_review_on_the_page(study, open_tab):
    review(study)
    tab, notices = open_tab(study.root, batch="", mode="correct"), ""
    while tab.task:
        notices += tab.send("answer", spans=shortened(tab.tokens).spans)["notice"]
    return notices


def in_an_export(study, open_tab):
    study("export", "--format", "brat")
    move(study.root / "export/corpus/note.ann", "chest pain", "pain")
    return study("import", "--annotated", study.root / "export/corpus")


@pytest.mark.parametrize(
    "shorten",
    [
        by_hand,
        on_the_page,
        in_bulk,
        in_a_review_in_brat,
        in_a_review_in_doccano,
        in_a_review_on_the_page,
        in_an_export,
    ],
)
def test_a_shortened_mention_keeps_all_and_uncovers_the_inner_one(study, open_tab, shorten):
    assert REMOVED not in shorten(study, open_tab)
    row = study.documents()["note"]
    assert corpus(study) == SHORTENED
    assert [span["id"] for span in row["spans"] if span["type"] == "finding"] == ["T1"]
    assert row["unchecked_layers"] == []
    assert not any("unchecked_layers" in span for span in row["spans"])
    assert read_folder(study.root)[0] == sentence(
        "Patient denies [anatomy chest] [finding pain] after [drug aspirin] ."
    )


def test_a_new_type_keeps_all(study):
    study.edit("labelled/*", CHEST_PAIN, "chest\tB-drug\npain\tI-drug")
    assert corpus(study) == but(EVERYTHING, finding="drug")


def test_a_deleted_chunk_names_all_that_goes_with_it_even_to_a_command_that_fails(study):
    study.edit("labelled/*", CHEST_PAIN, "chest\tO\npain\tO")
    said = study("audit", fails=True)
    for words in (
        "negated on 'chest pain'",
        "code ICD:R07 on 'chest pain'",
        "note 'asked twice' on 'chest pain'",
        "causes from 'aspirin' to 'chest pain'",
        "treats from 'zinc' (after 'She took' in another sentence) to 'chest pain'",
    ):
        assert words in said
    assert corpus(study) == but(EVERYTHING, "chest pain")
    assert study.json("status")["corpus"]["relations"] == {}


def test_the_page_names_what_goes_and_undo_brings_it_back(study, open_tab):
    tab = open_tab(study.root, mode="plain")
    assert "causes from 'aspirin' to 'chest pain'" in save(tab, [[13, 22, "finding"]])
    assert corpus(study) == but(EVERYTHING, "aspirin")
    tab.send("undo", show=False)
    assert corpus(study) == EVERYTHING


def test_an_open_page_names_what_a_hand_has_removed(study, open_tab):
    tab = open_tab(study.root, mode="plain")
    study.edit("labelled/*", "zinc\tB-drug", "zinc\tO")
    assert "route=oral on 'zinc'" in tab.send("status")["notice"]


def test_a_value_that_a_review_takes_away_is_named_and_stays_away(study):
    review(study)
    rewrite(latest(study.root), r"A\d+\tnegated.*\n", "")
    assert "negated on 'chest pain'" in study("import", "--annotated", latest(study.root))
    assert corpus(study) == but(EVERYTHING, "negated")
    study("undo")
    assert corpus(study) == EVERYTHING


def test_the_page_does_not_take_over_a_review_whose_details_have_been_changed(study, open_tab):
    review(study)
    rewrite(latest(study.root), r"A\d+\tnegated.*\n", "")
    with pytest.raises(Exception, match="Finish it in BRAT"):
        open_tab(study.root, batch="")


def test_a_mention_that_is_added_by_hand_is_not_taken_as_affirmed(study, pal, tmp_path):
    study.edit("labelled/*", "today\tO", "today\tB-finding")
    (tmp_path / "again").mkdir()
    study("export", "--format", "brat")
    for project in (study, Study.of(pal, tmp_path / "again", study.root / "export/corpus")):
        spans = project.documents()["note"]["spans"]
        (span,) = (span for span in spans if "unchecked_layers" in span)
        assert (span["fragments"], span["unchecked_layers"][0]) == ([[55, 60]], "attribute:negated")
        assert project.json("status")["corpus"]["unchecked"]["attribute:negated"] == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("after\tO\n", "after\tO\n\n"),
        (".\tO\n\nShe", ".\tO\nShe"),
        ("Patient\t", "Pt\t"),
        ("denies\tO\n", ""),
    ],
)
def test_splitting_joining_and_respelling_keep_all(study, old, new):
    for edit in ((old, new), (new, old)) if new else [(old, new)]:
        study.edit("labelled/*", *edit)
        assert REMOVED not in study("status")
        assert corpus(study) == EVERYTHING


def test_a_sentence_of_no_document_keeps_its_details_through_a_respelling(project, pal, tmp_path):
    text = "No chest pain after aspirin today .\n"
    lines = "T1\tdisorder 3 13\tchest pain\nA1\tnegated T1\n"
    (tmp_path / "a.txt").write_text(text), (tmp_path / "a.ann").write_text(lines)
    study = Study(pal, project)
    study("import", "--annotated", tmp_path / "a.ann")
    study.edit("labelled/a.csv", "No\tO\nchest\tB-disorder\npain\tI", "Not\tO\nchest\tO\npain\tB")
    assert corpus(study, "a") == {"disorder pain", "pain: negated"}


def test_a_mention_with_a_gap_stays_one(pal, tmp_path):
    broken = "T1\tfinding 8 14;21 25\tdenies pain"
    study = Study.of(pal, tmp_path, note(tmp_path / "in", pain=broken), types="finding,drug")
    study.edit("labelled/*", "Patient\tO\ndenies\tB", "Patient\tB-finding\ndenies\tI")
    assert "Patient denies pain: negated" in corpus(study)
    assert study.json("status")["corpus"]["mentions"]["finding"] == 1


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--rename", "anatomy", "site"], but(EVERYTHING, anatomy="site")),
        (["--merge", "anatomy", "drug"], but(EVERYTHING, anatomy="drug")),
        (["--drop", "anatomy"], but(EVERYTHING, "anatomy")),
        (["--drop", "finding"], but(EVERYTHING, "chest pain")),
        (["--rename", "negated", "absent"], but(EVERYTHING, negated="absent")),
        (["--merge", "causes", "treats"], but(EVERYTHING, causes="treats")),
        (["--drop", "relation:treats"], but(EVERYTHING, "treats")),
    ],
)
def test_a_change_of_types_reaches_every_layer_and_an_open_review(study, arguments, expected):
    review(study)
    assert (REMOVED in study("types", *arguments)) == (arguments[0] == "--drop")
    assert corpus(study) == expected
    study("undo")
    assert corpus(study) == EVERYTHING
    study("types", *arguments)
    assert REMOVED not in study("import", "--annotated", latest(study.root))
    assert corpus(study) == expected


def test_dropping_an_outer_type_makes_the_inner_mention_a_chunk(study):
    study("types", "--drop", "finding")
    assert read_folder(study.root)[0] == sentence(
        "Patient denies [anatomy chest] pain after [drug aspirin] ."
    )


def test_a_review_that_showed_an_inner_mention_is_taken_after_its_outer_type_is_dropped(study):
    review(study)
    rewrite(latest(study.root), r"drug 32 39\taspirin", "drug 26 39\tafter aspirin")
    study("types", "--drop", "finding")
    study("import", "--annotated", latest(study.root))
    assert {"anatomy chest", "drug after aspirin"} <= corpus(study)


def test_a_review_that_hid_an_inner_mention_cannot_delete_it_once_it_is_a_chunk(study):
    review(study)
    answer = sentence("Patient denies [finding chest pain] [drug after aspirin] .")
    path = correct(
        study.root,
        "doccano",
        lambda tokens: (
            answer if tokens == answer.tokens else sentence("She took [drug zinc] today .")
        ),
    )
    study("types", "--drop", "finding")
    assert "has changed since" in study("import", "--annotated", path, fails=True)
    assert "anatomy chest" in corpus(study)


def test_find_has_inner_mentions_and_searches_by_layer(study, open_tab):
    tab = open_tab(study.root, mode="plain")

    def hits(**query):
        mentions = tab.send("search", **query)["mentions"]
        return ["".join(hit["line"]["tokens"])[hit["start"] : hit["end"]] for hit in mentions]

    assert hits() == ["chest", "chestpain", "aspirin", "zinc"]
    assert hits(type="anatomy") == hits(layer="nested") == ["chest"]
    assert hits(type="anatomy", phrase="chest") == ["chest"]
    assert hits(layer="attribute:negated") == hits(layer="codes") == ["chestpain"]
    assert hits(layer="relation:causes") == ["chestpain", "aspirin"]
    assert "relation:treats" in tab.send("filters")["layers"]
    assert not tab.send("search", type="anatomy")["mentions"][0]["free"]


def test_repeats_take_the_whole_annotation_of_their_checked_copy(pal, tmp_path):
    folder = note(tmp_path / "in")
    for number in range(4):
        (folder / f"other{number}.txt").write_text(f"{TEXT.splitlines()[0]} Room {number}.")
    study = Study.of(pal, tmp_path, folder, types="finding,drug,anatomy")
    study("export", "--format", "documents", "--predictions", "--output", tmp_path / "all.jsonl")
    rows = list(map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines()))
    findings = [span for row in rows for span in row["spans"] if span["type"] == "finding"]
    assert [span["attributes"] for span in findings] == [{"negated": True}] * 5
    assert [span.get("predicted") for span in findings] == [None, True, True, True, True]
    assert [len(row["relations"]) for row in rows] == [2, 1, 1, 1, 1]
    assert rows[1]["unchecked_layers"] == []  # the repeat brings them, and the model does the rest
    (tmp_path / "again").mkdir()
    again = Study.of(pal, tmp_path / "again", tmp_path / "all.jsonl")
    assert corpus(again, "other0") == set()


def test_a_relation_may_join_a_labelled_sentence_and_one_that_comes_later(pal, tmp_path):
    for kept, unread in (("zinc", "T9\tUnchecked 0 40\t"), ("pain", "T9\tUnchecked 41 61\t")):
        (folder := tmp_path / kept).mkdir()
        others = {
            "zinc": ("pain", "chest", "aspirin", "negated", "code", "note", "causes"),
            "pain": ("zinc", "oral"),
        }
        first = note(folder / "a", *others[kept], "treats", cover=unread)
        study = Study.of(
            pal, folder, first, "--checked-for=relation:treats", types="finding,drug,anatomy"
        )
        study("add", note(folder / "b"))
        assert corpus(study) == EVERYTHING


def test_merged_layers_leave_one_value_and_name_the_other(pal, tmp_path):
    more = {"way": "A3\tway T4 iv", "again": "R3\tcures Arg1:T3 Arg2:T1"}
    study = Study.of(pal, tmp_path, note(tmp_path / "in", **more), types="finding,drug,anatomy")
    assert REMOVED not in study("types", "--merge", "cures", "causes")
    assert "route=iv on 'zinc'" in study("types", "--merge", "way", "route")
    assert corpus(study) == EVERYTHING
    assert study.json("status")["corpus"]["relations"] == {"causes": 1, "treats": 1}


def test_a_newer_file_from_a_tool_with_only_chunks_is_a_patch(pal, tmp_path):
    study = Study.of(pal, tmp_path, note(tmp_path / "in"), "--ignore-labels", types="finding,drug")
    study("select")
    at = latest(study.root, ".txt").read_text().index("chest pain")
    latest(study.root).write_text(f"T1\tfinding {at} {at + 10}\tchest pain\nA1\tnegated T1\n")
    study("import", "--annotated", latest(study.root))
    study("import", "--annotated", correct(study.root, "label-studio", shortened), "--replace")
    assert "pain: negated" in corpus(study)


def test_a_sentence_that_is_joined_again_keeps_what_was_done_to_its_halves(pal, tmp_path):
    study = layered_study(pal, tmp_path)
    for old, new in (
        ("after\tO\n", "\nafter\tO\n"),
        ("aspirin\tB-drug", "aspirin\tO"),
        ("\n\nafter\tO\n", "\nafter\tO\n"),
    ):
        study.edit("labelled/*", old, new)
        study("status")
    assert corpus(study) == but(EVERYTHING, "aspirin")


def test_a_half_that_is_deleted_and_restored_gets_its_details_back(pal, tmp_path):
    study = layered_study(pal, tmp_path)
    half = "Patient\tO\ndenies\tO\nchest\tB-finding\npain\tI-finding\nafter\tO\n"
    for old, new in ((half, "after\tO\n"), ("after\tO\n", half)):
        study.edit("labelled/*", old, new)
        study("status")
    assert corpus(study) == EVERYTHING


def test_a_removed_documents_values_leave_the_menus(pal, tmp_path):
    study = layered_study(pal, tmp_path)
    other = TEXT.replace("Patient", "Someone").replace("She", "Ann")
    study("add", note(tmp_path / "more", name="gone", text=other, oral="A2\troute T4 SECRET"))
    study(
        "add", note(tmp_path / "raw", name="raw", text="Nothing is read here."), "--ignore-labels"
    )
    study("select"), study("types", "--rename", "causes", "brings")
    assert "SECRET" in (study.root / "tolabel/annotation.conf").read_text()
    study("remove", "gone", "--yes")
    assert not [p for p in study.root.rglob("*") if p.is_file() and b"SECRET" in p.read_bytes()]


def test_a_batch_shows_the_details_that_a_file_has_in_an_unread_sentence(pal, tmp_path):
    folder = note(tmp_path / "in", rest="T9\tUnchecked 41 61\t")
    study = Study.of(pal, tmp_path, folder, types="finding,drug,anatomy")
    study("select")
    assert "Removed" not in study("import", "--annotated", latest(study.root))
    assert corpus(study) >= EVERYTHING


def test_a_loss_in_several_sentences_is_counted(pal, tmp_path):
    for number in range(3):
        note(tmp_path / "in", name=f"note{number}", text=f"{TEXT}Room {number}.")
    study = Study.of(pal, tmp_path, tmp_path / "in", types="finding,drug,anatomy")
    assert "negated on 'chest pain' (3 times)" in study("types", "--drop", "negated")
