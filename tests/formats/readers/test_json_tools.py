"""MedCATtrainer, Argilla, and tokens with spans or relations."""

import pytest

from pal import limits
from pal.annotation.records import Details, Link
from pal.errors import PalError
from tests.formats.readers import writers
from tests.formats.readers.reading import lines, phrases, read, read_all, related
from tests.formats.readers.writers import argilla_spans, concept, medcat

TEXT = "No fever. Took aspirin."
FEVER, ASPIRIN = (3, 8), (15, 22)


def test_medcat_has_tasks_comments_and_relations_but_no_rejected_concepts(tmp_path, monkeypatch):
    made = [
        concept(1, TEXT, *FEVER, comment="Sure?", meta_anns={"Status": {"value": "Negated"}}),
        concept(2, TEXT, *ASPIRIN, correct=False, alternative=True),
        *(concept(3, TEXT, 0, 2, **{fate: True}) for fate in ("deleted", "killed", "irrelevant")),
    ]
    links = [{"start_entity": 2, "end_entity": 1, "relation": "treats"}]
    files = medcat(TEXT, made, relations=links)
    source = read_all(tmp_path, files).only
    assert phrases(source) == [("concept", "fever"), ("concept", "aspirin")]
    assert source.marks[0].details == Details(
        (("Status", "Negated"),), (Link("", "C1"),), ("Sure?",)
    )
    assert related(source) == [("treats", "aspirin", "fever")]
    monkeypatch.setattr(limits, "BYTES_IN_DOCUMENT", 100)  # an export is no single row
    assert read_all(tmp_path, files).only == source


def test_what_nobody_has_validated_in_medcat_is_no_label(tmp_path):
    status = [{"name": "Status", "value": "Negated", "validated": False}]
    guess = concept(2, TEXT, *ASPIRIN, validated=False)
    files = medcat(TEXT, [concept(1, TEXT, *FEVER, meta_anns=status), guess])
    source = read_all(tmp_path, files, empty_is_checked=True).only
    (fever,) = source.marks
    assert (fever.details.attributes, fever.unchecked) == ((), ("attribute:Status",))
    assert source.unchecked == [ASPIRIN] and source.has_stray_guesses
    assert read_all(tmp_path, files, checked_for=["Status"]).only.marks[0].details.attributes
    assert not read_all(tmp_path, medcat(TEXT, [guess]), empty_is_checked=True).only.checked
    for option in ("guesses_are_checked", "suggestions"):
        source = read_all(tmp_path, files, **{option: True}).only
        assert (len(source.marks), source.unchecked) == (2, [])


def test_a_cloned_project_of_medcat_is_another_version(tmp_path):
    files = medcat(TEXT, [concept(1, TEXT, *FEVER)], [concept(2, TEXT, *FEVER, "bo", deleted=True)])
    versions = read_all(tmp_path, files, each_annotator=True).sources
    assert [(v.annotator, len(v.marks), v.checked) for v in versions] == [
        ("ann", 1, True),
        ("bo", 0, True),
    ]


def record(status, **responses):
    given = [{"user_id": user, "value": argilla_spans(spans)} for user, spans in responses.items()]
    return {
        "id": "r",
        "fields": {"text": TEXT},
        "metadata": {"ward": "B"},
        "responses": {"ner": given, "mood": [{"user_id": "ann", "value": "calm"}]},
        "suggestions": {"ner": {"value": argilla_spans([(*ASPIRIN, "drug")]), "agent": "m"}},
        "status": status,
    }


def test_argilla_has_a_version_for_each_response(tmp_path):
    content = lines(record("completed", ann=[(*FEVER, "disorder")], bo=[]))
    ann, bo = read(tmp_path, "a.jsonl", content, each_annotator=True, group="ward").sources
    assert (ann.annotator, phrases(ann)) == ("ann", [("disorder", "fever")])
    assert (bo.annotator, bo.checked, bo.group, bo.fields["mood"]) == ("bo", True, "B", "calm")
    assert phrases(read(tmp_path, "a.jsonl", content, suggestions=True).only) == [
        ("drug", "aspirin")
    ]


@pytest.mark.parametrize("draft", [{}, {"ann": [(*ASPIRIN, "drug")]}])
def test_a_suggestion_or_draft_in_argilla_is_no_label(tmp_path, draft):
    content = lines(record("pending", **draft))
    result = read(tmp_path, "a.jsonl", content, empty_is_checked=True)
    assert not (result.only.checked or result.only.marks) and "--checked" in result.notes
    checked = read(tmp_path, "a.jsonl", content, guesses_are_checked=True).only
    assert (checked.checked, phrases(checked)) == (True, [("drug", "aspirin")])


WORDS = ["Folic", "acid", "eased", "the", "pain", "."]
EASES = [("eases", "Folic acid", "pain")]
OBJECTS = argilla_spans([(0, 2, "drug"), (4, 5, "sign")])
INCLUSIVE = [[0, 1, "drug"], [4, 4, "sign"]]


@pytest.mark.parametrize(
    "row",
    [
        {"entities": OBJECTS, "relations": [{"type": "eases", "head": 0, "tail": 1}]},
        {"entities": OBJECTS, "text": " ".join(WORDS), "relations": [[0, 2, 4, 5, "eases"]]},
        {"ner": INCLUSIVE, "relations": [[0, 1, "eases"]]},
        {"ner": INCLUSIVE, "relations": {"head": [0], "tail": [1], "type": ["eases"]}},
        {
            "ner": INCLUSIVE,
            "relations": [
                {
                    "head": {"position": [0, 1]},
                    "tail": {"position": [4, 4]},
                    "relation_text": "eases",
                }
            ],
        },
        {
            "entity_mentions": [span | {"id": f"E{n}"} for n, span in enumerate(OBJECTS)],
            "relation_mentions": [
                {"relation_type": "eases", "arguments": [{"entity_id": "E0"}, {"entity_id": "E1"}]}
            ],
        },
        {"ner": INCLUSIVE, "relations": [{"type": "eases", "head": 0.0, "tail": "1"}]},
        {
            "entities": [span | {"id": 7 + n} for n, span in enumerate(OBJECTS)],
            "relations": [{"label": "eases", "from": 7, "to": 8}],
        },
        {
            "tags": ["B-drug", "L-drug", "O", "O", "U-sign", "O"],
            "relations": [{"type": "eases", "head": 0, "tail": 1}],
        },
    ],
)
def test_relations_between_spans_of_tokens_are_kept(tmp_path, row):
    result = read(tmp_path, "a.json", lines([{"tokens": WORDS, **row}] * 2))
    assert related(result.only) == EASES * 2 and result.only.checked and not result.notes
    assert len({end for relation in result.only.relations for end in relation.ends}) == 4
    assert related(result.only.without({0})) == EASES


def test_scierc_counts_from_the_start_of_a_document(tmp_path):
    row = {
        "doc_key": "d",
        "sentences": [WORDS, ["It", "is", "cheap"]],
        "ner": [[*INCLUSIVE, [1, 1, "drug"]], [[6, 6, "drug"]]],
        "relations": [[[0, 1, 4, 4, "eases"]], []],
        "clusters": [[[0, 1], [6, 6]]],
        "predicted_ner": [[], [[8, 8, "price", 3.2, 0.9]]],
    }
    result = read(tmp_path, "a.jsonl", lines(row))
    assert related(result.only) == [*EASES, ("coreference", "Folic acid", "It")]
    assert (result.only.name, len(result.only.marks)) == (
        "d",
        4,
    ) and "predicted_ner" in result.notes
    assert phrases(read(tmp_path, "a.jsonl", lines(row), suggestions=True).only) == [
        ("price", "cheap")
    ]
    del row["ner"]
    assert not read(tmp_path, "a.jsonl", lines(row)).only.checked


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([[0, 2, "drug"]], "does not show whether"),
        ([[0, 0, "drug"], [4, 6, "sign"]], "all in one way"),
        (argilla_spans([(6, 10, "drug")]), "must count tokens"),
    ],
)
def test_spans_of_tokens_that_are_unclear_are_refused(tmp_path, spans, message):
    with pytest.raises(PalError, match=message):
        read(tmp_path, "a.jsonl", lines({"tokens": WORDS, "ner": spans}))


def test_spans_beside_a_text_and_its_tokens_count_characters(tmp_path):
    row = {"text": " ".join(WORDS), "tokens": WORDS, "spans": argilla_spans([(0, 5, "drug")])}
    assert phrases(read(tmp_path, "a.jsonl", lines(row)).only) == [("drug", "Folic")]


@pytest.mark.parametrize(
    ("quoted", "fits"), [("ok aspi", True), ("aspirin", False), ("ox a", False)]
)
def test_label_studio_may_quote_part_of_the_first_and_last_words(tmp_path, quoted, fits):
    files = writers.label_studio(TEXT, [(10, 22, "drug")])
    files["a.json"] = files["a.json"].replace('"Took aspirin"', f'"{quoted}"')
    source = read_all(tmp_path, files, problems=not fits).only
    assert phrases(source) == [("drug", "Took aspirin")] * fits


@pytest.mark.parametrize("key", ["doc_key", "doc_id", "document_id"])
def test_rows_of_tokens_keep_their_documents(tmp_path, key):
    rows = [{key: name, "tokens": WORDS, "entities": OBJECTS} for name in "aab"]
    sources = read(tmp_path, "a.jsonl", lines(*rows)).sources
    assert [(source.name, len(source.sentences)) for source in sources] == [("a", 2), ("b", 1)]


def test_a_task_with_two_values_in_medcat_is_named(tmp_path):
    tasks = [{"name": "Status", "value": value} for value in ("Confirmed", "Other")]
    result = read_all(tmp_path, medcat(TEXT, [concept(1, TEXT, *FEVER, meta_anns=tasks)]))
    assert result.only.marks[0].details.attributes == (("Status", "Other"),)
    assert "last of a task's several values: 1 concept" in result.notes
