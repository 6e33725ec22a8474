import json

import pytest

from pal.annotation.records import Details
from pal.errors import PalError
from tests.formats.readers.reading import phrases, read, related
from tests.formats.readers.writers import as_csv, regions, results, utf16

TEXT = "Zinc for acne"
ZINC, ACNE = (0, 4, "drug"), (9, 13, "disorder")


def annotation(*spans, **more):
    return {"result": results(regions(TEXT, spans)), **more}


def export(*annotations, data=None, **more):
    task = {"id": 4, "data": data or {"text": TEXT}, "annotations": annotations}
    return json.dumps([task | more])


def test_only_what_was_submitted_is_an_annotation(tmp_path):
    others = {"drafts": [annotation(ZINC)], "predictions": [annotation(ZINC)]}
    data = {"text": TEXT, "pal_batch": "b7"}
    content = export(annotation(ZINC, was_cancelled=True), data=data, **others)
    found = read(tmp_path, "a.json", content, empty_is_checked=True)
    assert (found.only.checked, found.only.marks, found.only.batch) == (False, [], "b7")
    assert "nobody has submitted" in found.notes
    assert read(tmp_path, "a.json", export(annotation(), data=data)).only.checked


def test_a_project_with_no_span_at_all_is_not_taken_as_checked(tmp_path):
    choice = {"from_name": "mood", "type": "choices", "value": {"choices": ["good"]}}
    found = read(tmp_path, "a.json", export({"result": [choice]}))
    assert (found.only.checked, found.only.fields) == (False, {"mood": "good"})


def test_annotations_that_differ_need_resolving_whatever_is_ground_truth(tmp_path):
    late, early = annotation(ACNE, updated_at="2024-02"), annotation(ZINC, updated_at="2024-01")
    found = read(tmp_path, "a.json", export(late, early), problems=True)
    assert found.findings.resolvable and "task 4 has 2 annotations" in found.findings.problems[0]
    assert read(tmp_path, "a.json", export(late, early), resolve=True).only.marks[0].text == "acne"
    read(tmp_path, "a.json", export(late, early | {"ground_truth": True}), problems=True)
    assert read(tmp_path, "a.json", export(late, late)).only.checked
    assert read(tmp_path, "a.json", export(late, early), ignore_labels=True).only.text == TEXT


def test_the_rows_of_a_flat_export_make_up_tasks(tmp_path):
    cell = json.dumps(regions(TEXT, [ZINC]))
    rows = [
        ["annotation_id", "annotator", "id", "ner", "note", "ward"],
        ["", "", 1, "", "Nobody has read this", "A"],
        [7, 1, 2, cell, TEXT, "B"],
        [8, 2, 2, cell, TEXT, "B"],
        [9, 1, 3, "", "Nothing here", "B"],
    ]
    sources = read(tmp_path, "a.csv", as_csv(rows), group="ward").sources
    assert [(s.name, s.checked, len(s.marks), s.group) for s in sources] == [
        ("1", False, 0, "A"),
        ("2", True, 1, "B"),
        ("3", True, 0, "B"),
    ]
    assert [source.fields for source in sources[:2]] == [{"ward": "A"}, {"ward": "B"}]
    rows[3][3] = ""
    read(tmp_path, "a.csv", as_csv(rows), problems=True)
    rows[4][3] = cell[:20]
    with pytest.raises(PalError, match="task 3: 'ner' is not a list of spans"):
        read(tmp_path, "a.csv", as_csv(rows))


def test_what_is_said_about_a_region_is_kept(tmp_path):
    zinc, acne = annotation(ZINC, ACNE)["result"]
    place = {"start": 9, "end": 13}
    more = [
        {"id": "r1", "from_name": "sure", "to_name": "text", "value": place | {"choices": ["no"]}},
        {"id": "r1", "from_name": "why", "to_name": "text", "value": place | {"text": ["mild"]}},
        {
            "type": "relation",
            "from_id": "r1",
            "to_id": "r0",
            "direction": "left",
            "labels": ["for"],
        },
    ]
    zinc["value"]["labels"].append("trace element")
    content = export({"result": [zinc, acne | {"meta": {"text": ["see photo"]}}, *more]})
    source = read(tmp_path, "a.json", content).only
    assert phrases(source) == [("drug", "Zinc"), ("trace_element", "Zinc"), ("disorder", "acne")]
    assert len({mark.id for mark in source.marks}) == 3
    assert source.marks[2].details == Details((("sure", "no"),), notes=("see photo", "mild"))
    assert related(source) == [("for", "Zinc", "acne")]


def test_the_text_is_the_field_that_the_spans_fit(tmp_path):
    data = {"text": "A heading of some length", "body": TEXT, "id": "n1"}
    source = read(tmp_path, "a.json", export(annotation(ZINC), data=data)).only
    assert (source.name, source.text, source.fields) == ("n1", TEXT, {"text": data["text"]})
    content = export(data={"title": "Skin", "body": TEXT})
    with pytest.raises(PalError, match="--column: title, body"):
        read(tmp_path, "a.json", content)
    assert read(tmp_path, "a.json", content, column="body").only.text == TEXT


def test_a_task_with_two_texts_is_two_documents(tmp_path):
    both = results(regions("Rash", [(0, 4, "disorder")]), "t") + annotation(ZINC)["result"]
    content = export({"result": both}, data={"title": "Rash", "text": TEXT})
    found = {source.name: phrases(source) for source in read(tmp_path, "a.json", content).sources}
    assert found == {"4_title": [("disorder", "Rash")], "4_text": [("drug", "Zinc")]}
    assert "on 'title' are left out" in read(tmp_path, "a.json", content, column="text").notes


def test_offsets_are_checked_against_the_quoted_text(tmp_path):
    text = "😀 zinc now"
    old = {"result": results(regions(text, [(2, 6, "drug")], utf16))}
    found = read(tmp_path, "a.json", export(old, data={"text": text}))
    assert phrases(found.only) == [("drug", "zinc")] and "UTF-16" in found.notes
    found = read(tmp_path, "a.json", export(old), problems=True)
    assert "task 4 (drug 'zinc') does not match" in found.findings.problems[0]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([7], "task 4 is not in the form of a Label Studio export"),
        (results([{"start": "/p", "end": "/p", "startOffset": 0, "labels": ["x"]}]), "HTML"),
    ],
)
def test_other_results_are_refused(tmp_path, result, message):
    with pytest.raises(PalError, match=message):
        read(tmp_path, "a.json", export({"result": result}))


@pytest.mark.parametrize("order", [1, -1])
def test_a_damaged_cell_is_refused_in_any_annotators_row(tmp_path, order):
    cell = json.dumps(regions(TEXT, [ZINC]))
    rows = [[1, 1, 4, cell, TEXT], [2, 2, 4, cell.replace(" ", "\xa0"), TEXT]][::order]
    content = as_csv([["annotation_id", "annotator", "id", "ner", "text"], *rows])
    with pytest.raises(PalError, match="task 4: 'ner' is not a list of spans"):
        read(tmp_path, "a.csv", content, each_annotator=True)
