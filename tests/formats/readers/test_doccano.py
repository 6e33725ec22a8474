import io
import zipfile

import pytest

from pal.errors import PalError
from tests.formats.readers.reading import lines, phrases, read, related

ROW = {"id": 1, "text": "Took aspirin", "label": [[5, 12, "drug"]]}
BARE = ROW | {"label": []}
DOCCANO = {"Comments": []}


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.jsonl", content)
    return out.getvalue()


@pytest.mark.parametrize(
    "row",
    [
        {"text": "Took aspirin", "labels": [[5, 12, "drug name"]], "annotation_approver": None},
        {"text": "Took aspirin", "entities": [[5.0, "12", "drug name"]], "cats": ["x"]},
        {"data": "Took aspirin", "label": {"entities": [[5, 12, "drug name"]]}},
        ["Took aspirin", {"entities": [[5, 12, "drug name"]]}],
    ],
)
def test_the_spellings_of_a_row(tmp_path, row):
    assert phrases(read(tmp_path, "a.jsonl", lines(row)).only) == [("drug_name", "aspirin")]


def test_numbered_types_need_their_names(tmp_path):
    span = {"label": 7, "start_offset": 5, "end_offset": 12, "user": 1}
    content = lines({"text": "Took aspirin", "annotations": [span], "annotation_approver": None})
    with pytest.raises(PalError, match=r"line 1: .* --tag-names"):
        read(tmp_path, "a.jsonl", content)
    (mark,) = read(tmp_path, "a.jsonl", content, tag_names=["7=drug"]).only.marks
    assert (mark.type, bool(mark.details)) == ("drug", False)


def test_relations_and_comments_are_kept(tmp_path):
    entities = [
        {"id": 0, "label": "drug", "start_offset": 0, "end_offset": 4},
        {"id": 8, "label": "disorder", "start_offset": 9, "end_offset": 13},
    ]
    relations = [{"from_id": 0, "to_id": n, "type": "given for"} for n in (8, 99)]
    row = {
        "text": "Zinc for acne",
        "entities": entities,
        "relations": relations,
        "Comments": ["ok"],
    }
    found = read(tmp_path, "a.jsonl", lines(row))
    assert related(found.only) == [("given_for", "Zinc", "acne")]
    assert found.only.fields == {"Comments": ["ok"]}
    assert "1 relation to a span that is not there" in found.notes


def test_a_row_with_no_spans_is_checked_only_if_someone_says_so(tmp_path):
    content = lines(BARE, ROW | {"id": 2}, BARE | {"id": 3, "pal_batch": "b7"})
    found = read(tmp_path, "a.jsonl", content)
    assert [(s.checked, s.batch, s.fields) for s in found.sources] == [
        (False, "", {}),
        (True, "", {}),
        (True, "b7", {}),
    ]
    assert "1 row: 1. Add --checked" in found.notes
    found = read(tmp_path, "a.jsonl", content, empty_is_checked=True)
    assert all(source.checked for source in found.sources) and not found.notes


@pytest.mark.parametrize("other", ["", "\n", lines(BARE), lines(ROW)])
def test_a_zip_is_read_for_its_one_annotator(tmp_path, other):
    found = read(tmp_path, "a.zip", zipped(admin=other, ann=lines(ROW)))
    assert phrases(found.only) == [("drug", "aspirin")]


def test_other_zips(tmp_path):
    assert "1 file with no text" in read(tmp_path, "a.zip", zipped(admin="")).notes
    found = read(tmp_path, "a.zip", zipped(unknown=lines(BARE | {"id": 2}), ann=lines(ROW)))
    assert [source.checked for source in found.sources] == [True, False]
    for content, message in [
        (zipped(ann=lines(ROW), bo=lines(ROW | {"label": [[0, 4, "x"]]})), "ann.jsonl, bo.jsonl"),
        (zipped(), "holds no JSONL file"),
        (b"not a ZIP", "cannot be unpacked"),
    ]:
        with pytest.raises(PalError, match=message):
            read(tmp_path, "a.zip", content)


@pytest.mark.parametrize("signs", [DOCCANO, {}])
@pytest.mark.parametrize(
    ("start", "place"),
    [(8, "镇"), (12, "禾"), (5, "镇")],
    ids=["code points", "UTF-16", "graphemes"],
)
def test_the_edges_of_words_show_what_a_whole_file_counts(tmp_path, start, place, signs):
    unclear = {"text": "😀青禾镇青禾镇", "label": [[3, 4, "place"]], **signs}
    label = [[start, start + 7, "drug"], [start + 8, start + 15, "form"]]
    row = {"text": "👩‍🔬👍🏽 a aspirin tablets yesterday", "label": label, **signs}
    first, second = read(tmp_path, "a.jsonl", lines(unclear, row)).sources
    assert phrases(first) == [("place", place)]
    assert phrases(second) == [("drug", "aspirin"), ("form", "tablets")]


def test_graphemes_count_a_windows_line_end_and_a_syllable_as_one(tmp_path):
    row = {"text": "क्षमा\r\nTook aspirin daily", "label": [[9, 16, "drug"]], **DOCCANO}
    found = read(tmp_path, "a.jsonl", lines(row))
    assert phrases(found.only) == [("drug", "aspirin")] and "count graphemes" in found.notes


def test_with_no_evidence_only_doccano_has_a_default(tmp_path):
    row = {"text": "😀青禾镇青禾镇", "label": [[2, 4, "place"]]}
    found = read(tmp_path, "a.jsonl", lines(row | DOCCANO))
    assert phrases(found.only) == [("place", "青禾")] and "--offsets" in found.notes
    with pytest.raises(PalError, match=r"line 1: .* --offsets code-points or --offsets utf-16"):
        read(tmp_path, "a.jsonl", lines(row))
    found = read(tmp_path, "a.jsonl", lines(row), offsets="code-points")
    assert phrases(found.only) == [("place", "禾镇")]


@pytest.mark.parametrize(
    ("span", "message"),
    [([5, 13, "x"], "beyond the 12"), ([7, 5, "x"], "impossible"), ([0, 4, " "], "has no type")],
)
def test_a_span_that_cannot_be_right_is_a_problem(tmp_path, span, message):
    found = read(tmp_path, "a.jsonl", lines(ROW | {"label": [span]}), problems=True)
    assert message in found.findings.problems[0] and "line 1" in found.findings.problems[0]
    assert not read(
        tmp_path, "a.jsonl", lines(ROW | {"label": [span]}), ignore_labels=True
    ).only.marks


@pytest.mark.parametrize("label", ["drug", [[5, 12]], [[5.5, 12, "drug"]]])
def test_a_damaged_list_is_refused(tmp_path, label):
    with pytest.raises(PalError, match=r"line 2: .* not in the form"):
        read(tmp_path, "a.jsonl", lines(ROW, ROW | {"label": label}))


def test_offsets_that_mostly_cut_words_are_pointed_out(tmp_path):
    row = {"text": "Took aspirin for fever", "label": [[5, 11, "drug"], [17, 21, "disorder"]]}
    assert "inside a word" in read(tmp_path, "a.jsonl", lines(row)).notes
