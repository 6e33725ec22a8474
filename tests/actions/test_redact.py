"""Redacted documents: what is masked, and that nothing gets out another way."""

import json
import re

import pytest

from tests.helpers import add_settings, clinic, marks_of, prose, sentence
from tests.study import GOLD, Study
from tests.tools import correct

SECRET = "Quillfeather"


def row(name, text, *marks, **fields):
    """Each mark is a phrase and its type."""
    label = [[text.index(own), text.index(own) + len(own), type_] for own, type_ in marks]
    return {"id": name, "text": text, "label": label, **fields}


def note(name, sentences, **fields):
    return {
        "id": name,
        "text": " ".join(map(prose, sentences)),
        "label": marks_of(sentences),
        **fields,
    }


@pytest.fixture
def make(pal, tmp_path):
    def make(checked, unread=(), *flags, types="drug,disorder,name"):
        for name, rows in (("checked", checked), ("unread", unread)):
            (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(own) + "\n" for own in rows))
        study = Study.of(
            pal, tmp_path, tmp_path / "checked.jsonl", "--checked", *flags, types=types
        )
        if unread:
            study("add", tmp_path / "unread.jsonl", "--ignore-labels", *flags)
        return study

    return make


def redact(study, *flags):
    """What it says, and each file by its path from the project's neighbour `out`."""
    output = study.root.parent / "out"
    said = study("export", "--format", "redacted", "--output", output, "--overwrite", *flags)
    everything = [path for path in output.rglob("*") if path.is_file()]
    assert "anonym" not in said.lower()
    assert (
        SECRET.lower() not in repr([said, *((p.name, p.read_bytes()) for p in everything)]).lower()
    )
    return said, {
        path.relative_to(output).as_posix(): path.read_bytes().decode()
        for path in everything
        if path.name != ".pal-export"
    }


TRAINING = [note(f"t{n}", clinic(80)[n * 4 : n * 4 + 4], patient=f"t{n}") for n in range(20)]


def test_only_fully_checked_documents_are_written_and_nothing_but_their_text(make):
    text = f"😀 Ann {SECRET}\r\n\r\n took  amozole."
    one = row("a.1", text, (f"Ann {SECRET}", "name"), ("amozole", "drug"), who=SECRET)
    study = make([one, row("b", "Nothing here.", who=SECRET)], [row("c", f"{SECRET} is unread.")])
    said, files = redact(study)
    assert files == {"a.1.txt": "😀 [name]\r\n\r\n took  [drug].", "b.txt": "Nothing here."}
    assert "not fully checked: 1 document" in said and "No figure for it was measured" in said
    assert redact(study, "--types", "NAME")[1]["a.1.txt"] == "😀 [name]\r\n\r\n took  amozole."
    assert "no type nme" in study("export", "--format=redacted", "--types=nme", fails=True)
    assert "go with --format redacted" in study("export", "--types=name", fails=True)


def test_stand_ins_are_the_same_within_a_group_only(make):
    rows = [
        row("a", "Ann met Bo.", ("Ann", "name"), ("Bo", "name"), patient=SECRET),
        row("b", "Bo left.", ("Bo", "name"), patient="other"),
        row("c", "Then BO met Cy.", ("BO", "name"), ("Cy", "name"), patient=SECRET),
    ]
    assert redact(make(rows, (), "--group", "patient"), "--stand-ins")[1] == {
        "a.txt": "[name-1] met [name-2].",
        "b.txt": "[name-1] left.",
        "c.txt": "Then [name-2] met [name-3].",
    }


def test_ids_stay_in_the_folder_and_give_nothing_away(make, tmp_path):
    names = ["../../up", "/tmp/x", "..\\y", ".pal-export", "NUL.a", "same", "SAME", f"mr_{SECRET}"]
    study = make([row(own, f"{SECRET} {n}.", (SECRET, "name")) for n, own in enumerate(names)])
    said, files = redact(study)
    assert len(files) == len(names) and all(
        re.fullmatch(r"\w[\w.]*-?\w*\.txt", own) for own in files
    )
    assert files["000008.txt"] == "[name] 7." and "holds an identifier: 1 file" in said
    assert redact(study, "--numbered")[1] == {f"{n + 1:06}.txt": f"[name] {n}." for n in range(8)}


def test_nested_unlisted_and_discontinuous_spans_are_masked(pal, tmp_path):
    (folder := tmp_path / "brat").mkdir()
    (folder / "a.txt").write_text(f"At {SECRET} Clinic, Ann (the) Lee, id 4711.")
    (folder / "a.ann").write_text(
        f"T1\tplace 3 22\t{SECRET} Clinic\nT2\tname 3 15\t{SECRET}\n"
        "T3\tname 24 27;34 37\tAnn Lee\nT4\tcode 42 46\t4711\n"
        f"#1\tAnnotatorNotes T1\t{SECRET}\n"
    )
    study = Study.of(pal, tmp_path, folder, types="name,place")
    assert redact(study)[1] == {"a.txt": "At [place], [name] (the) [name], id [code]."}
    assert redact(study, "--types=name")[1] == {
        "a.txt": "At [name] Clinic, [name] (the) [name], id 4711."
    }
    assert "No model" in study(
        "export", "--format=redacted", "--types=code", "--predictions", fails=True
    )


def test_a_document_that_was_not_read_for_a_type_is_not_checked(make):
    study = make(TRAINING, types="drug,disorder")
    add_settings(
        study.root, 'minority_classes = ["B-drug", "I-drug", "B-disorder", "I-disorder", "B-name"]'
    )
    assert "no document is fully checked" in study("export", "--format=redacted", fails=True)
    checked = redact(study, "--types=drug,disorder")[1]
    said, files = redact(study, "--predictions")
    assert len(checked) == len(files) == 20 and "No chunk of name" in said
    assert not re.search("zole|cillin|pril|itis|fever", "".join(files.values()))


def test_each_side_of_a_dispute_is_masked_and_the_document_is_not_checked(make):
    text = f"She was sent home from {SECRET} in the morning."
    study = make(TRAINING, [row("new", text)])
    study("select")
    marked = sentence(f"She was sent home from [name {SECRET}] in the morning .")
    for name, own in (("A", marked.with_spans(())), ("B", marked)):
        study(
            "import",
            "--annotated",
            correct(study.root, "brat", lambda _, own=own: own),
            "--annotator",
            name,
        )
    assert "new.txt" not in redact(study)[1]
    assert "from [name] in" in redact(study, "--predictions")[1]["new.txt"]


def test_what_a_hand_has_changed_in_a_column_file_is_not_taken_for_read(make):
    text = "We saw {} with {} today, and she was sent home from the ward in the morning."
    study = make([row("a", text.format(SECRET, "fever"), ("fever", "disorder"))])
    study.edit("labelled/*.csv", SECRET, "XXX")
    assert redact(study)[1] == {"a.txt": text.format("[UNREAD]", "[disorder]")}


def test_predictions_mask_doubtful_words_and_other_mentions_in_the_group(make):
    known = row("k", f"Mr {SECRET} came.", (SECRET, "name"), patient="p")
    plain = "She was sent home from ward 7 in the {}."
    unread = [
        row("same", plain.format(f"{SECRET.upper()}'s morning"), patient="p"),
        row(
            "new",
            "The patient took xyzomab for wheezing on day 9. " + plain.format("morning"),
            patient="q",
        ),
    ]
    said, files = redact(make([*TRAINING, known], unread, "--group", "patient"), "--predictions")
    assert "[name]" in files["same.txt"] and "no figure for that was measured" in said
    assert re.match(r"The patient took \[drug] for \[\w+] on day", files["new.txt"])
    assert files["new.txt"].endswith("in the morning.")


@pytest.mark.parametrize("model", ["ChainCRF", "NonStructuredLogisticRegression"])
def test_the_summary_has_the_audits_figure_for_the_chosen_types(make, model):
    rest = clinic(200)[80:]
    study = make(TRAINING, [note(f"u{n}", rest[n * 4 : n * 4 + 4]) for n in range(30)])
    add_settings(study.root, f"model_type = {model!r}")
    study("audit", "--draw", 40)
    study.take_back()
    clean = study.json("audit", "--types", "drug")["masking"]
    assert clean["left"]["estimate"] == 0 < clean["left"]["high"] < 0.2
    said, files = redact(study, "--predictions", "--types", "drug")
    assert f"at most {clean['left']['high'] + 0.0005:.1%}" in said
    assert "fever" in "".join(files.values()) and "zole" not in "".join(files.values())
    assert "no figure" in redact(study, "--predictions", "--retrain")[0]
    # Now the annotator finds what no model suspects.
    home = sentence("She was sent [drug home]").spans
    ann = correct(study.root, "brat", lambda own: GOLD[own].plus(home * ("home" in own)))
    study("import", "--annotated", ann, "--replace")
    files, masking = redact(study, "--predictions")[1], study.json("audit")["masking"]
    left = sum(text.count("home") for name, text in files.items() if name[0] == "u")
    assert masking["missed"] == pytest.approx(left, rel=0.6) and masking["left"]["estimate"] > 0.02


def test_no_message_quotes_the_text(make, tmp_path):
    study = make([row(f"mr {SECRET[:5]}", f"Dr {SECRET} came.", (SECRET, "name"))])
    redact(study)
    next((tmp_path / "out").glob("*.txt")).write_text("edited")
    flags = "--format=redacted", "--numbered", "--output", tmp_path / "out", "--overwrite"
    assert SECRET[:5] not in study("export", *flags, fails=True)
    (study.root / "labelled/more.csv").write_text(f"a\tO\n{SECRET}\n")
    assert SECRET in study("status", fails=True)
    message = study("export", *flags, fails=True)
    assert SECRET not in message and "pal status" in message
