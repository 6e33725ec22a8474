"""A table that comes again: refreshed, corrected, or with ids and no text."""

import csv
import json
import random
from collections import Counter

import pytest

from tests.helpers import prose, snapshot
from tests.study import DATA, Study, notes


def visits(count, start=0, column="note_id"):
    return [
        ({column: f"N{n}"} if column else {}) | {"ward": "ab"[n % 2], "text": prose(DATA[n])}
        for n in range(start, start + count)
    ]


def write(path, rows):
    with path.open("w", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            (writer := csv.DictWriter(file, rows[0])).writeheader()
            writer.writerows(rows)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("column", ["note_id", "DocID", "PMID", "Note ID", "ID"])
def test_an_obvious_id_names_the_documents(pal, tmp_path, column, suffix):
    path, rows = tmp_path / f"visits{suffix}", visits(5, column=column)
    study = Study.of(pal, tmp_path, write(path, rows))
    assert "Added 1 table row" in study("add", write(path, visits(1, 5, column) + rows))
    assert list(study.documents()) == [f"N{n}" for n in range(6)]


def test_a_persons_id_or_one_that_repeats_is_not_taken_for_the_documents(pal, tmp_path):
    rows = [{"patient_id": n, "visit_id": n // 2, "text": prose(DATA[n])} for n in range(3)]
    study = Study.of(pal, tmp_path, write(tmp_path / "rows.csv", rows))
    assert list(study.documents()) == ["rows_2", "rows_3", "rows_4"]


def test_the_project_remembers_its_id_and_group_columns(pal, tmp_path):
    path, rows = tmp_path / "visits.csv", visits(4, column="key")
    study = Study.of(pal, tmp_path, write(path, rows), "--id", "key", "--group", "ward")
    study("add", write(tmp_path / "later.csv", visits(1, 4, "key") + rows))
    documents = study.documents()
    assert (list(documents), documents["N4"]["group"]) == ([f"N{n}" for n in range(5)], "a")
    assert "no column is named 'nr', for --id" in study("add", path, "--id", "nr", fails=True)
    assert "without --id" in study("add", __file__, "--id", "key", fails=True)


def test_rows_that_were_named_by_their_lines_get_their_ids(pal, tmp_path):
    path, rows = tmp_path / "visits.csv", visits(4, column="key")
    study = Study.of(pal, tmp_path, write(path, rows))
    study.round()
    before = study.documents()
    said = study("add", write(path, visits(1, 4, "key") + rows), "--id", "key")
    assert "the name (4)" in said
    documents = study.documents()
    assert list(documents) == [f"N{n}" for n in range(5)]
    assert documents["N0"] == before["visits_2"] | {"id": "N0"}
    study("undo")
    assert study.documents() == before
    study("add", path, "--id", "key")
    assert "1 document (N1)" in study("remove", "N1", "--yes")
    assert "N1" not in "".join(p.read_text() for p in study.root.rglob("documents/*.jsonl"))


@pytest.mark.parametrize("seed", range(12))
def test_a_refreshed_table_adds_only_what_is_new(pal, tmp_path, seed):
    """With ids or without, in any order, with stock phrases, and under any name."""
    rng = random.Random(seed)
    rows = visits(24, column=rng.choice(["", "note_id"]))
    for number, row in enumerate(rows):
        row["day"] = str(number)
        row["text"] = "No change." if number % 4 == 3 else row["text"]
    study = Study.of(pal, tmp_path, write(tmp_path / "visits.csv", rows[:16]))
    for count in (20, 24):
        rng.choice(rows[:16])["ward"] = "c"
        later = rng.sample(rows[:count], count)
        study("add", write(tmp_path / rng.choice(["visits.csv", "visits (1).csv"]), later))
        documents = study.documents()
        assert study.json("status")["documents"] == len(documents) == count
        assert Counter((d["day"], d["ward"], d["text"]) for d in documents.values()) == Counter(
            (row["day"], row["ward"], row["text"]) for row in later
        )


def test_another_table_with_the_same_stock_phrases_is_new(pal, tmp_path):
    def month(name):
        rows = [{"day": f"{name} {n}", "text": ["No change.", "Better."][n % 2]} for n in range(6)]
        return write(tmp_path / "visits.csv", rows)

    study = Study.of(pal, tmp_path, month("May"))
    study("add", month("June"))
    assert len({document["day"] for document in study.documents().values()}) == 12


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("has_text", [True, False])
def test_fields_are_updated_and_undo_takes_that_back(pal, tmp_path, has_text, suffix):
    study = Study.of(pal, tmp_path, write(tmp_path / "visits.csv", visits(4)))
    study.round()
    before, files = study.documents(), snapshot(study.root)
    rows = [row | {"age": "40"} for row in visits(4)]
    rows[1]["ward"] = "c"
    rows = [{key: row[key] for key in row if has_text or key != "text"} for row in rows]
    path = write(tmp_path / f"new{suffix}", rows)
    assert "Updated in 4 documents: age (4), ward (1)" in study("add", path)
    expected = {name: document | {"age": "40"} for name, document in before.items()}
    expected["N1"]["ward"] = "c"
    assert study.documents() == expected
    assert "Updated" not in study("add", path)
    study("undo")
    assert (study.documents(), snapshot(study.root)) == (before, files)


def test_text_files_get_fields_and_groups_from_a_table_of_ids(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(3))
    rows = [{"file": f"note{n}", "patient": f"p{n % 2}"} for n in range(4)]
    path = write(tmp_path / "who.csv", rows)
    assert "(note3)" in study("add", path, "--id", "file", "--group", "patient")
    write(path, [{"patient": "p0", "sex": "f"}])
    study("add", path)
    documents = study.documents().values()
    assert [(d["group"], d.get("sex")) for d in documents] == [
        ("p0", "f"),
        ("p1", None),
        ("p0", "f"),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"note_id": "N0", "body": prose(DATA[0])}], "Add --column body"),
        ([{"note_id": "N9", "body": "New text."}], "--column"),
        ([{"note_id": "N0", "age": age} for age in (1, 2)], "line 3: an earlier row has another"),
        ([{"note_id": name, "age": 1} for name in ("N0", "")], "line 3: 'note_id' is empty"),
    ],
)
def test_a_table_of_fields_that_is_unclear_changes_nothing(pal, tmp_path, rows, cause):
    study = Study.of(pal, tmp_path, write(tmp_path / "visits.csv", visits(2)))
    before = snapshot(study.root)
    assert cause in study("add", write(tmp_path / "more.csv", rows), fails=True)
    assert snapshot(study.root) == before


def test_a_heading_in_another_case_is_the_same_column(pal, tmp_path):
    study = Study.of(pal, tmp_path, write(tmp_path / "visits.csv", visits(1)))
    before = study.documents()
    study("add", write(tmp_path / "more.csv", [{"Note Id": "N0", "WARD": "c"}]))
    assert study.documents() == {"N0": before["N0"] | {"ward": "c"}}


@pytest.mark.parametrize("column", ["id", "row_id"])
def test_ids_that_only_count_the_rows_double_nothing(pal, tmp_path, column):
    def table(rows):
        numbered = [{column: n} | row for n, row in enumerate(rows, 1)]
        return write(tmp_path / "visits.csv", numbered)

    study = Study.of(pal, tmp_path, table(visits(3, column="")))
    before = study.documents()
    for _ in range(2):
        study("add", table(visits(1, 3, "") + visits(3, column="")))
        documents = study.documents()
        assert (len(documents), study.json("status")["documents"]) == (4, 4)
        assert all(documents[name]["text"] == before[name]["text"] for name in before)


def test_a_repeated_id_does_not_change_the_column(pal, tmp_path):
    rows = [row | {"visit_id": f"V{n}"} for n, row in enumerate(visits(3))]
    study = Study.of(pal, tmp_path, write(tmp_path / "visits.csv", rows[:2]))
    study("add", write(tmp_path / "visits.csv", [*rows[:2], rows[2] | {"note_id": "N1"}]))
    assert list(study.documents()) == ["N0", "N1"]


def test_an_export_from_before_documents_got_their_ids_adds_nothing(pal, tmp_path):
    study = Study.of(pal, tmp_path, path := write(tmp_path / "visits.csv", visits(3, column="key")))
    study("export", "--format", "documents", "--output", tmp_path / "old.jsonl")
    study("add", path, "--id", "key")
    assert "Added no text" in study("add", tmp_path / "old.jsonl")
    assert list(study.documents()) == ["N0", "N1", "N2"]


@pytest.fixture
def wards(pal, tmp_path):
    return Study.of(pal, tmp_path, write(tmp_path / "visits.csv", visits(4)), "--group", "ward")


def regroup(study, name, ward, *flags, fails=False):
    path = write(study.root.parent / "wards.csv", [{"note_id": name, "ward": ward}])
    return study("add", path, *flags, fails=fails)


def test_a_document_cannot_slip_into_a_removed_group(wards):
    wards("remove", "a", "--yes")
    assert "N1 would join the group a" in regroup(wards, "N1", "a", fails=True)
    regroup(wards, "N1", "a", "--again", "a")
    assert list(wards.documents()) == ["N1", "N3"]


def test_a_document_that_has_left_a_group_is_not_removed_with_it(wards):
    regroup(wards, "N0", "c")
    assert "1 document (N2)" in wards("remove", "a", "--yes")
    assert wards.documents()["N0"]["ward"] == "c"
    assert '"a"' not in "".join(path.read_text() for path in wards.root.glob("documents/*"))


def test_a_test_document_takes_its_hold_to_its_new_group(wards, tmp_path):
    row = {"note_id": "T", "ward": "t", "text": "Took zinc.", "label": [[5, 9, "drug"]]}
    wards("add", "--test", write(tmp_path / "test.jsonl", [row]))
    regroup(wards, "T", "a")
    assert wards.sizes() == {"evaluation": 1, "held_out": 2, "pool": 2}


def test_the_group_column_of_format_2_is_found_among_the_fields(wards, tmp_path):
    (event,) = wards.root.glob("ledger/*.json")
    record = json.loads(event.read_text()) | {"format": 2}
    del record["group_columns"]
    event.write_text(json.dumps(record))
    wards("remove", "a", "--yes")
    wards("add", write(tmp_path / "visits.csv", visits(6)))
    assert {name: d["group"] for name, d in wards.documents().items()} == dict.fromkeys(
        ["N1", "N3", "N5"], "b"
    )


def test_a_removed_row_with_a_stock_phrase_keeps_only_itself_out(pal, tmp_path):
    rows = visits(3, column="") + [{"ward": ward, "text": "No complaints."} for ward in "xyz"]
    study = Study.of(pal, tmp_path, write(tmp_path / "visits.csv", rows[:5]))
    study("remove", "visits_2", "visits_5", "--yes")
    study("add", write(tmp_path / "visits.csv", [rows[5], *rows[:5]]))
    documents = study.documents()
    assert [document["ward"] for document in documents.values()] == ["b", "a", "y", "z"]
    assert "visits_2" not in documents
