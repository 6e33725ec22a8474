"""Files of quoted phrases, and LangExtract's."""

import csv
import json

import pytest

from tests.evaluation.layered_notes import written
from tests.formats.readers.reading import lines, read, spans
from tests.helpers import latest
from tests.study import Study

TEXT = "No chest pain after zinc."
OBJECTS = [{"text": "chest pain", "type": "side effect"}, {"text": "zinc", "type": "drug"}]
LABEL = [[3, 13, "side_effect"], [20, 24, "drug"]]


def exported(pal, tmp_path, path, *flags):
    said = pal("init", None, tmp_path / "study", "--types=drug", "--text", path, *flags).out
    return list(Study(pal, tmp_path / "study").documents().values()), said


@pytest.mark.parametrize(
    "fields",
    [
        {"entities": OBJECTS},
        {
            "mentions": [
                {"entity": "Chest Pain", "label": "side effect"},
                {"name": "zinc", "entity": "drug"},
            ]
        },
        {"ner": [["zinc", "drug"], ["chest pain", "side effect"]]},
        {"labels": [["side effect", "chest pain"], ["drug", "zinc"]]},
        {"entities": {"drug": ["zinc"], "side effect": ["chest pain"], "dose": None}},
        {"entities": {"zinc": "drug", "chest pain": "side effect"}},
        {"output": {"entities": {"drug": "zinc", "side effect": ["chest pain"], "dose": ""}}},
        {"mentions": [{"side effect": "chest pain"}, {"drug": "zinc"}]},
        {"entities": {"text": ["chest pain", "zinc"], "type": ["side effect", "drug"]}},
        {"entities": {"start": [3, 20], "end": [13, 24], "label": ["side effect", "drug"]}},
        {"response": {"id": "1", "choices": [{"message": {"content": json.dumps(OBJECTS)}}]}},
        {"output": {"mentions": OBJECTS}},
        {"llm_response": f"Sure:\n```json\n{json.dumps({'entities': OBJECTS})}\n```"},
    ],
)
@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_each_shape_gives_the_same_mentions(pal, tmp_path, fields, suffix):
    path, row = tmp_path / f"llm{suffix}", {"text": TEXT, "ward": "A", **fields}
    if suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([row, row.values()])
    else:
        written(path, [row])
    (document,), _ = exported(pal, tmp_path, path)
    assert (document["label"], document["ward"]) == (LABEL, "A") and fields.keys().isdisjoint(
        document
    )


@pytest.mark.parametrize(
    "relations",
    [
        [["zinc", "causes", "chest pain"]],
        [{"head": 1, "tail": 0, "relation": "causes"}],
        [{"subject": {"text": "Zinc"}, "predicate": "causes", "object": {"text": "chest pain"}}],
    ],
)
def test_attributes_and_relations_are_kept_and_losses_counted(pal, tmp_path, relations):
    entities = [OBJECTS[0] | {"negated": True}, OBJECTS[1], {"text": "iron", "type": "drug"}]
    row = {"text": TEXT, "entities": entities, "rel": [*relations, ["iron", "causes", "zinc"]]}
    (document,), said = exported(pal, tmp_path, written(tmp_path / "llm.jsonl", [row]))
    pain, zinc = document["spans"]
    assert pain["attributes"] == {"negated": True}
    assert [r["arguments"] for r in document["relations"]] == [
        [["Arg1", zinc["id"]], ["Arg2", pain["id"]]]
    ]
    assert "not being in the text, 1 quote: 'iron'" in said and "mentions, 1 relation" in said


@pytest.mark.parametrize("lists_each", [False, True])
def test_a_file_that_lists_each_phrase_once_means_all_its_places(pal, tmp_path, lists_each):
    zinc = [["zinc", "drug"]]
    rows = [{"text": "Took zinc in a zinc cup.", "ner": zinc}]
    rows += [{"text": "Some zinc, more zinc.", "ner": zinc * (1 + lists_each)}]
    documents, _ = exported(pal, tmp_path, written(tmp_path / "llm.jsonl", rows))
    assert [len(document["label"]) for document in documents] == [2 - lists_each, 2]


def test_a_failed_reply_is_not_a_text_with_no_mentions(pal, tmp_path):
    rows = [{"text": f"Day {n} was calm.", "entities": []} for n in range(60)]
    rows += [
        {"text": TEXT, "entities": OBJECTS},
        {"text": "Took iron.", "entities": '[{"text": "ir'},
    ]
    documents, said = exported(pal, tmp_path, written(tmp_path / "llm.jsonl", rows), "--checked")
    assert [bool(document["checked"]) for document in documents] == [True] * 61 + [False]
    assert documents[60]["label"] == LABEL and "no list of phrases in 'entities', 1 row" in said


def test_a_field_that_only_has_the_shape_stays_a_field(pal, tmp_path):
    row = {"text": TEXT, "annotators": [{"name": "Bo", "type": "nurse"}]}
    (document,), _ = exported(pal, tmp_path, written(tmp_path / "notes.jsonl", [row]))
    assert (document["label"], document["annotators"]) == ([], row["annotators"])


def extraction(text, type_, interval=None, **attributes):
    places = interval and dict(zip(("start_pos", "end_pos"), interval, strict=True))
    return {"extraction_class": type_, "extraction_text": text, "char_interval": places} | {
        "attributes": attributes or None
    }


def test_langextract_s_own_place_counts_only_where_the_phrase_is(pal, tmp_path):
    extractions = [
        extraction("zinc", "drug", (10, 14), route=["oral", "iv"]),
        extraction("iron", "drug"),
        extraction("chest pain", "finding", (29, 34)),
        extraction("severe cough", "finding", (0, 4)),
    ]
    row = {
        "document_id": "d1",
        "text": "zinc, and zinc and iron. Had chest pain.",
        "extractions": extractions,
    }
    (document,), said = exported(pal, tmp_path, written(tmp_path / "out.jsonl", [row]))
    assert document["label"] == [[10, 14, "drug"], [19, 23, "drug"], [29, 39, "finding"]]
    assert document["spans"][0]["attributes"] == {"route": "oral, iv"}
    assert document["id"] == "d1" and "'severe cough'" in said


def test_as_suggestions_they_preannotate_with_their_attributes(pal, tmp_path):
    extractions = [extraction("chest pain", "Finding", Negated="yes", reason="Ann said so")]
    path = written(tmp_path / "out.jsonl", [{"text": f"Fine. {TEXT}", "extractions": extractions}])
    flags = "--ignore-labels", "--attribute=negated:finding"
    study = Study.of(pal, tmp_path, path, *flags, types="finding")
    study("add", "--suggestions", path)
    study("select")
    marks = latest(study.root).read_text()
    assert "\tchest pain\n" in marks and "\tnegated T1" in marks
    assert "Ann" not in next(study.root.glob("suggestions/*")).read_text()


def test_an_unplaced_extraction_takes_a_free_occurrence(pal, tmp_path):
    extractions = [extraction("fever", "finding", (3, 8)), extraction("fever", "finding")]
    row = {"text": "No fever. Then fever came.", "extractions": extractions}
    (document,), _ = exported(pal, tmp_path, written(tmp_path / "out.jsonl", [row]))
    assert document["label"] == [[3, 8, "finding"], [15, 20, "finding"]]


@pytest.mark.parametrize("fields", [{"predicted_entities": OBJECTS}, {"predictions": LABEL}])
@pytest.mark.parametrize("flags", [(), ("--checked",)])
def test_what_is_named_as_predicted_is_a_label_only_if_checked(pal, tmp_path, fields, flags):
    path = written(tmp_path / "out.jsonl", [{"text": TEXT, **fields}])
    (document,), said = exported(pal, tmp_path, path, *flags)
    assert document["label"] == LABEL * len(flags) and ("Not taken as labels" in said) != bool(
        flags
    )


def test_a_field_with_a_type_s_name_is_read_and_any_other_with_phrases_is_named(pal, tmp_path):
    rows = [{"text": TEXT, "drug": ["zinc"], "symptoms": ["chest pain"]}]
    (document,), said = exported(pal, tmp_path, written(tmp_path / "out.jsonl", rows))
    assert document["label"] == LABEL[1:] and "'symptoms' looks like annotation" in said


@pytest.mark.parametrize("failed", [{"error": "timeout"}, {"surface": "zinc", "kind": "drug"}])
def test_an_object_whose_phrases_do_not_show_is_no_reply(pal, tmp_path, failed):
    rows = [{"text": TEXT, "entities": {"zinc": "drug"}}, {"text": "A zinc.", "entities": failed}]
    documents, _ = exported(pal, tmp_path, written(tmp_path / "llm.jsonl", rows), "--checked")
    assert [bool(document["checked"]) for document in documents] == [True, False]


@pytest.mark.parametrize(
    "place",
    [
        {"span": [11, 15]},
        {"offsets": [[11, 15]]},
        {"startIndex": "11"},
        {"position": {"start": 11}},
    ],
)
def test_a_quote_with_a_place_is_marked_there_alone(pal, tmp_path, place):
    row = {"text": "Some zinc, zinc.", "entities": [{"entity": "zinc", "type": "drug"} | place]}
    (document,), _ = exported(pal, tmp_path, written(tmp_path / "llm.jsonl", [row]))
    assert (document["label"], document["spans"]) == ([[11, 15, "drug"]], [])


def test_the_remedy_for_wrong_offsets_places_the_phrases(pal, tmp_path):
    row = {"text": TEXT, "entities": [each | {"start": 1, "end": 5} for each in OBJECTS]}
    problems = read(tmp_path, "a.jsonl", lines(row), problems=True).findings.problems
    assert "add --read-as quotes" in problems[0]
    (document,), _ = exported(pal, tmp_path, tmp_path / "a.jsonl", "--read-as=quotes")
    assert document["label"] == LABEL


def test_a_number_that_is_no_place_stays_a_phrase_or_an_attribute(tmp_path):
    row = {"text": "Since 2019.", "entities": [{"span": "2019", "type": "date", "start_year": 3}]}
    (mark,) = read(tmp_path, "a.jsonl", lines(row)).only.marks
    assert (mark.text, mark.details.attributes) == ("2019", (("start_year", "3"),))


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ('```json\n{"entities": [], "reason": "It has none."}\n```', 0),
        (f"Here they are: {json.dumps({'mentions': [], 'entities': OBJECTS})}", 2),
        ('I cannot help with that. {"entities": []}', None),
        ({"entities": [], "error": "timeout"}, None),
        ({"entities": [], "drugs": ["zinc"]}, None),
    ],
)
def test_an_empty_list_means_no_mentions_only_if_nothing_speaks_against_it(tmp_path, reply, found):
    rows = lines(*({"text": TEXT, "output": each} for each in (OBJECTS, reply)))
    source = read(tmp_path, "a.jsonl", rows, empty_is_checked=True).sources[1]
    assert (len(source.marks) if source.checked else None) == found


@pytest.mark.parametrize(
    ("key", "positions"),
    [
        ("position", (20, 11)),
        ("position", (21, 12)),
        ("position", (5, 2)),
        ("position", (6, 3)),
        ("token_start", (7, 4)),
        ("position", (1, 0)),
        ("occurrence", (2, 1)),
    ],
)
def test_a_position_counts_what_fits_the_whole_file(tmp_path, key, positions):
    texts = {"zinc": "A zinc cup, for no  zinc, not zinc.", "iron": "Then, took iron."}
    rows = [
        {"text": text, "entities": [{"text": phrase, "type": "drug", key: position}]}
        for (phrase, text), position in zip(texts.items(), positions, strict=True)
    ]
    result = read(tmp_path, "a.jsonl", lines(*rows))
    assert [spans(source) for source in result.sources] == [[(20, 24, "drug")], [(11, 15, "drug")]]
    assert not result.sources[0].marks[0].details and "order" not in result.notes


def test_a_position_that_may_mean_two_places_is_named(tmp_path):
    row = {"text": "zinc zinc", "entities": [{"text": "zinc", "type": "drug", "position": 1}]}
    assert "unclear, 1 repeated quote: 'zinc'" in read(tmp_path, "a.jsonl", lines(row)).notes


def test_how_sure_a_tagger_was_is_kept_but_not_learnt(pal, tmp_path):
    values = {"score": 1, "Confidence": "high", "ner_score": 0.93, "pain_score": 3}
    row = {"text": TEXT, "spans": [{"start": 20, "end": 24, "label": "drug"} | values]}
    said = pal("init", None, tmp_path / "s", "--text", written(tmp_path / "a.jsonl", [row])).out
    (document,) = Study(pal, tmp_path / "s").documents().values()
    assert "It also learns: pain_score." in said
    assert document["spans"][0]["attributes"].keys() == values.keys()
