"""Types that are added, renamed, merged and dropped."""

import pytest

from tests.helpers import LABELS, add_settings, annotate_notes, latest, read_folder, snapshot
from tests.study import DATA, GOLD, QUICK, Study, notes
from tests.tools import correct


def retyped(sentences, names):
    def spans(line):
        renamed = (span._replace(type=names.get(span.type, span.type)) for span in line.spans)
        return [span for span in renamed if span.type]

    return [line.with_spans(spans(line)) for line in sentences]


@pytest.fixture
def study(pal, tmp_path):
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", notes(10)))
    study("add", "--test", annotate_notes(tmp_path / "test", {"t": DATA[100:140]}))
    (tmp_path / "raw.txt").write_text(" ".join(" ".join(s.tokens) for s in DATA[200:230]))
    study("add", tmp_path / "raw.txt")
    return study


@pytest.mark.parametrize(
    ("flags", "new", "types"),
    [
        (["--rename", "drug", "läkemedel"], "läkemedel", ["läkemedel", "disorder"]),
        (["--merge", "drug", "disorder"], "disorder", ["disorder"]),
        (["--drop", "drug"], None, ["disorder"]),
    ],
)
def test_a_type_changes_everywhere_and_undo_restores_every_byte(study, flags, new, types):
    study("select")
    assert "\tdrug " in latest(study.root).read_text()
    before = snapshot(study.root)
    study("types", *flags)
    assert read_folder(study.root) == retyped(DATA[:40], {"drug": new})
    tested = read_folder(study.root, "separate_evaluation_data")
    assert tested == retyped(DATA[100:140], {"drug": new})
    assert not any(b"drug" in path.read_bytes() for path in study.root.glob("tolabel/*"))
    facts = study.json("status")
    assert (list(facts["labelled"]["types"]), facts["notes"]) == (types, [])
    study("undo")
    assert snapshot(study.root) == before


@pytest.mark.parametrize("tool", ["brat", "label-studio", "doccano"])
def test_a_copy_of_a_batch_comes_back_with_the_new_name(study, tool):
    study("select", "--format", tool)
    corrected = correct(study.root, tool, GOLD.get)
    study("types", "--rename", "drug", "medicine")
    study("import", "--annotated", corrected)
    types = {span.type for sentence in read_folder(study.root) for span in sentence.spans}
    assert (types, study.json("status")["notes"]) == ({"medicine", "disorder"}, [])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rename", "drg", "x"], "no type 'drg'"),
        (["--rename", "drug", "disorder"], "use --merge"),
        (["--merge", "drug", "disordr"], "no type 'disordr'"),
        (["--rename", "drug", "two words"], "no spaces"),
    ],
)
def test_a_slip_changes_nothing(study, flags, message):
    before = snapshot(study.root)
    assert message in study("types", *flags, fails=True)
    assert snapshot(study.root) == before


def test_a_change_is_not_undone_under_answers_that_have_the_new_name(study, open_tab):
    study("types", "--rename", "drug", "medicine")
    open_tab(study.root).send("answer", spans=[[0, 1, "medicine"]])
    assert "labelled since" in study("undo", fails=True)


def test_types_do_not_change_under_an_open_page(served, pal):
    assert "Stop pal annotate" in pal("types", served, "--drop", "drug", fails=True).err


@pytest.fixture
def widened(pal, tmp_path):
    """Forty sentences and a test set were labelled for drugs, and then disorders were added."""
    only_drugs = {name: retyped(note, {"disorder": None}) for name, note in notes(4, 10).items()}
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", only_drugs), types="drug")
    test = {"t": retyped(DATA[100:140], {"disorder": None})}
    study("add", "--test", annotate_notes(tmp_path / "test", test))
    add_settings(study.root, LABELS)
    study("add", annotate_notes(tmp_path / "new", {"new": DATA[200:260]}))
    return study


def test_a_type_is_scored_only_where_it_was_looked_for(widened):
    result = widened.json("evaluate")
    assert (result["types"]["disorder"]["f1"], result["types"]["disorder"]["sentences"]) == (
        None,
        0,
    )
    assert result["overall"]["precision"] == result["types"]["drug"]["precision"] > 0.9
    widened("check", "--new-types", "--batch")
    widened.take_back()
    result = widened.json("evaluate")
    assert result["types"]["disorder"]["sentences"] == 40
    assert result["types"]["disorder"]["f1"] > 0.9
    assert not any("newer than" in note for note in result["notes"])


def test_a_mistyped_type_loses_no_record_of_what_is_unchecked(widened):
    notes_before, settings = widened.json("status")["notes"], widened.root / "settings.py"
    assert "disorder is newer than 40 labelled" in notes_before[0]
    text = settings.read_text()
    settings.write_text(text.replace("disorder", "disordr").replace("drug", "drg"))
    widened("status")
    settings.write_text(text)
    assert widened.json("status")["notes"] == notes_before


def test_answers_count_for_the_types_that_the_page_showed(pal, tmp_path, open_tab):
    study = Study.of(pal, tmp_path, notes(5), types="drug")
    tab = open_tab(study.root)
    tab.send("answer", spans=[])
    add_settings(study.root, LABELS + QUICK)
    study("status")
    tab.send("answer", spans=[])
    assert "disorder is newer than 2 labelled" in study("status")


def test_a_merged_type_is_checked_only_where_both_parts_were(widened):
    widened("types", "--merge", "disorder", "drug")
    assert "drug is newer than 40 labelled" in widened("status")


def test_an_answer_from_before_a_change_does_not_clash_with_the_same_correction(study, open_tab):
    study("select", "--no-preannotation")
    tab = open_tab(study.root, batch="")
    for _ in range(6):
        tab.send("answer", spans=GOLD[tab.tokens].spans)
    corrected = correct(study.root, "brat", GOLD.get)
    study("types", "--rename", "drug", "medicine")
    assert "Imported 2 sentences" in study("import", "--annotated", corrected)
