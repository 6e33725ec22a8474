"""Redacted documents: what is masked, and that nothing gets out another way."""

import csv
import json
import re

import pytest

from tests.helpers import add_settings, clinic, marks_of, prose, sentence
from tests.study import GOLD, Study
from tests.tools import correct

SECRET = "Quillfeather"


def row(name, text, *marks, **fields):
    """Each mark is a phrase and its type."""
    label = [
        [text.index(phrase), text.index(phrase) + len(phrase), type_] for phrase, type_ in marks
    ]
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
            (tmp_path / f"{name}.jsonl").write_text(
                "".join(json.dumps(record) + "\n" for record in rows)
            )
        study = Study.of(
            pal, tmp_path, tmp_path / "checked.jsonl", "--checked", *flags, types=types
        )
        if unread:
            study("add", tmp_path / "unread.jsonl", "--ignore-labels", *flags)
        return study

    return make


def export(study, *flags):
    """What a redaction says, and each file by its path from the project's neighbour `out`."""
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


def redact(study, *flags):
    """An export whose files are named by id."""
    return export(study, "--keep-names", *flags)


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
    study = make([row(name, f"{SECRET} {n}.", (SECRET, "name")) for n, name in enumerate(names)])
    said, files = redact(study)
    assert len(files) == len(names) and all(
        re.fullmatch(r"\w[\w.]*-?\w*\.txt", name) for name in files
    )
    assert files["000008.txt"] == "[name] 7." and "holds an identifier: 1 file" in said


def test_files_are_numbered_by_default_and_no_trace_of_a_named_export_stays(make, tmp_path):
    names = ["Xi_Oyelaran", "record-55120934"]
    study = make([row(id_, f"Ann {n}.", ("Ann", "name")) for n, id_ in enumerate(names)])
    assert set(redact(study)[1]) == {f"{id_}.txt" for id_ in names}
    said, files = export(study)
    assert files == {"000001.txt": "[name] 0.", "000002.txt": "[name] 1."}
    traces = said + (tmp_path / "out/.pal-export").read_text()
    assert not any(id_ in traces for id_ in names) and "--format=documents" in said
    assert export(study, "--numbered") == (said, files)


@pytest.mark.parametrize("option", ["--numbered", "--keep-names", "--key=key.csv"])
def test_the_options_for_file_names_go_with_no_other_format(make, option):
    study = make([row("a", "Ann came.", ("Ann", "name"))])
    assert "go with --format redacted" in study("export", option, fails=True)


def test_kept_names_have_no_short_glued_or_camel_case_identifier(make):
    telling = ["Bo_Ng", "NgBo", "ngbo7", "patientng", "InesBratt", "ibratt", "scan_BRAT"]
    harmless = ["visit_12", "angle"]
    marks = ("Bo", "name"), ("Ng", "name"), ("Ines Bratt", "name"), ("12", "name")
    text = "Bo and Ng, 12, met Ines Bratt on day {}."
    rows = [row(id_, text.format(n), *marks) for n, id_ in enumerate(telling + harmless, 1)]
    numbers = [f"{n:06}" for n in range(1, len(telling) + 1)]
    assert set(redact(make(rows))[1]) == {f"{stem}.txt" for stem in numbers + harmless}


def test_a_number_is_a_line_of_the_documents_and_in_the_key_with_twins_and_removals(make, tmp_path):
    texts = {"a": "Ann came.", "b": "Ann left.", "twin": "Ann came.", "c": "Ann sat."}
    rows = [row(id_, text, ("Ann", "name"), who=id_ in "ac") for id_, text in texts.items()]
    study = make(rows, [row("unread", "Nobody has read this.", who="x")], "--group", "who")
    key, documents = tmp_path / "key.csv", tmp_path / "documents.jsonl"
    for removed in ("", "a", "b"):
        if removed:
            study("remove", removed, "--yes")
            del texts[removed]
        files = export(study, "--key", key)[1]
        study("export", "--format=documents", "--output", documents, "--overwrite")
        lines = enumerate(map(json.loads, documents.read_text().splitlines()), 1)
        ids = {f"{n:06}.txt": line["id"] for n, line in lines if line["id"] != "unread"}
        table = csv.DictReader(key.read_text("utf-8-sig").splitlines())
        assert {line["file"]: line["id"] for line in table} == ids
        assert {ids[name]: text for name, text in files.items()} == {
            id_: text.replace("Ann", "[name]") for id_, text in texts.items()
        }


def test_the_key_is_kept_out_of_the_folder_and_replaces_nothing_unasked(make, tmp_path):
    study = make([row("a", "Ann came.", ("Ann", "name"))])
    output, taken = tmp_path / "shared/out", tmp_path / "taken.csv"
    taken.write_text("mine")
    flags = "export", "--format=redacted", "--output", output, "--key"
    assert "outside" in study(*flags, output / "more/../key.csv", fails=True)
    assert "is a folder" in study(*flags, output.parent, fails=True)
    assert "exists" in study(*flags, taken, fails=True)
    assert "own data" in study(*flags, study.root / "settings.py", "--overwrite", fails=True)
    assert not output.exists() and taken.read_text() == "mine"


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
    assert len(checked) == len(files) == 20 and "No mention of name" in said
    assert not re.search("zole|cillin|pril|itis|fever", "".join(files.values()))


def test_each_side_of_a_dispute_is_masked_and_the_document_is_not_checked(make):
    text = f"She was sent home from {SECRET} in the morning."
    study = make(TRAINING, [row("new", text)])
    study("select")
    marked = sentence(f"She was sent home from [name {SECRET}] in the morning .")
    for name, version in (("A", marked.with_spans(())), ("B", marked)):
        study(
            "import",
            "--annotated",
            correct(study.root, "brat", lambda _, version=version: version),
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


def test_broken_glued_and_misspelt_mentions_are_masked_across_sentences(make):
    known = row("k", f"Mr {SECRET} came.", (SECRET, "name"), patient="p")
    forms = "Quill-\r\nfeather", "Quill-\n\nfeather", "Quill\u200bfeather", "Quilfeather"
    text = "She was sent home from the {} in the morning."
    forms += ("drquillfeather",)
    unread = [row(f"u{n}", text.format(form), patient="p") for n, form in enumerate(forms)]
    files = redact(make([*TRAINING, known], unread, "--group", "patient"), "--predictions")[1]
    for number in range(len(forms)):
        assert re.fullmatch(text.format(r"(\[\w+]\W*)+"), files[f"u{number}.txt"])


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
    ann = correct(study.root, "brat", lambda tokens: GOLD[tokens].plus(home * ("home" in tokens)))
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
