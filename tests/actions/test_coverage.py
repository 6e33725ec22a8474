"""What a file or a batch counts as checked for, and that every command counts the same corpus."""

import csv
import json

import pytest

from tests.helpers import json_lines, latest
from tests.layered import EVERYTHING, LAYERS, TEXT, but, corpus, layered_study, note
from tests.study import Study

PLAIN = "T1\tfinding 4 9\tfever\n"


@pytest.fixture
def study(pal, tmp_path):
    return layered_study(pal, tmp_path)


def plain(folder, name="plain", text="Has fever."):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.txt").write_text(text), (folder / f"{name}.ann").write_text(PLAIN)
    return folder


def unknown(study, name="plain"):
    return {layer for *_, layers in study.documents()[name]["unchecked_layers"] for layer in layers}


@pytest.mark.parametrize("command", [["add"], ["import", "--annotated"]])
def test_a_file_with_none_of_a_layer_is_not_checked_for_it(study, tmp_path, command):
    study("add", plain(tmp_path / "raw"), "--ignore-labels")
    assert "--checked-for negated,route,codes" in study(*command, plain(tmp_path / "b"))
    assert unknown(study) == set(LAYERS.split(","))
    study("undo")
    study(*command, tmp_path / "b", "--checked-for", "negated,codes,relation:treats")
    assert unknown(study) == {"attribute:route", "nested", "relation:causes"}


def test_a_name_that_is_no_layer_is_refused(study, tmp_path):
    said = study("add", plain(tmp_path / "b"), "--checked-for", "negation", fails=True)
    assert "attribute:negation" in said and "attribute:negated" in said


def test_a_folder_is_checked_for_what_it_has_or_declares(study, tmp_path):
    note(plain(tmp_path / "b"), "oral", "causes", "code", "chest", name="b", text=TEXT + "More.")
    (tmp_path / "b/annotation.conf").write_text(
        "[entities]\nfinding\n[relations]\n<X>=a|b\n# causes\n<OVERLAP>\tArg1:<ANY>\n"
        "[events]\n[attributes]\nroute\tArg:<ENTITY>, Value:oral|iv\n"
    )
    study("add", tmp_path / "b")
    assert unknown(study) == {"codes", "relation:causes"}


def test_a_batch_is_checked_for_what_its_tool_could_show(study, tmp_path, open_tab):
    study("add", plain(tmp_path / "raw"), "--ignore-labels")
    study("select")
    menus = (study.root / "tolabel/annotation.conf").read_text()
    assert all(name in menus for name in ("negated", "Value:oral", "treats", "<OVERLAP>"))
    latest(study.root).write_text(PLAIN)
    study("import", "--annotated", latest(study.root))
    assert not unknown(study)
    assert study.documents()["plain"]["spans"][0]["unchecked_layers"] == ["codes"]
    study("undo")
    study("import", "--annotated", next(study.root.glob("tolabel/tolabel_*")), "--checked")
    assert unknown(study) == set(LAYERS.split(","))
    study("undo")
    open_tab(study.root, batch="", mode="plain").send("answer", marks=[[3, 8, "finding"]])
    assert unknown(study) == set(LAYERS.split(","))


@pytest.mark.parametrize("form", ["documents", "brat"])
def test_an_export_comes_back_unchecked_for_the_same(study, pal, tmp_path, form):
    study("add", plain(tmp_path / "b"), "--checked-for=negated")
    study.edit("settings.py", "['B-finding'", "['B-x', 'I-x', 'B-finding'")
    study("export", "--format", form)
    (tmp_path / "again").mkdir()
    again = Study.of(
        pal,
        tmp_path / "again",
        next(study.root.glob("export/corpus*")),
        types="x,finding,drug,anatomy",
    )
    assert again.documents() == study.documents()


def test_a_later_file_adds_a_layer_to_labels_that_it_agrees_with(pal, tmp_path):
    flat = note(tmp_path / "a", "negated", "treats", "chest")
    study = Study.of(pal, tmp_path, flat, types="finding,drug,anatomy")
    assert "left out" not in study("add", note(tmp_path / "b"))
    assert corpus(study) == EVERYTHING
    assert "are left out" in study("add", note(tmp_path / "c", negated="A1\tnegated T3"))
    assert corpus(study) == EVERYTHING
    study("undo")
    assert corpus(study) == but(EVERYTHING, "negated", "treats", "anatomy")


@pytest.fixture
def twins(pal, tmp_path):
    folder = note(note(tmp_path / "in", "zinc", "oral", "treats", name="a"), name="b")
    return Study.of(pal, tmp_path, note(folder, name="c", zinc="T4\tdrug 50 54\tzinc"))


def test_documents_with_one_text_keep_their_own_annotations(twins, tmp_path):
    assert (corpus(twins, "a"), corpus(twins, "b")) == (but(EVERYTHING, "zinc"), EVERYTHING)
    assert "Added no text" in twins("add", tmp_path / "in")
    assert "b, c" in twins("remove", "a", "--yes")
    assert list(twins.documents()) == ["b", "c"] and corpus(twins, "c") == EVERYTHING
    twins("remove", "b", "c", "--yes")
    assert not any(b"asked twice" in p.read_bytes() for p in twins.root.rglob("*") if p.is_file())
    assert "removed from the project: 3" in twins("add", tmp_path / "in")


def test_a_redaction_masks_what_any_twin_has_marked(twins):
    twins("export", "--format", "redacted")
    texts = [path.read_text() for path in twins.root.glob("export/redacted/*.txt")]
    assert len(texts) == 3 and not any("zinc" in text for text in texts)


@pytest.fixture
def audited(pal, tmp_path):
    """Each sentence has an inner mention."""
    rows = [
        {"id": f"n{n}", "text": f"Case {n:02} has chest pain. Day {n:02} has back pain."}
        | {"label": [[12, 22, "finding"], [12, 17, "site"], [35, 44, "finding"], [35, 39, "site"]]}
        for n in range(30)
    ]
    for name, part in (("a", rows[:12]), ("b", rows[12:]), ("twin", [rows[0] | {"id": "twin"}])):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, part)))
    study = Study.of(pal, tmp_path, tmp_path / "a.jsonl", types="finding,site")
    study("add", tmp_path / "twin.jsonl")
    study("add", tmp_path / "b.jsonl", "--ignore-labels")
    for command in (["select", "--evaluation=2"], ["audit", "--draw=20"]):
        study(*command)
        text, lines = latest(study.root, ".txt").read_text(), []
        for phrase in ("chest pain", "back pain"):
            for start in (at for at in range(len(text)) if text.startswith(phrase, at)):
                for type_, words in (("finding", phrase), ("site", phrase.split()[0])):
                    lines.append(
                        f"T{len(lines) + 1}\t{type_} {start} {start + len(words)}\t{words}\n"
                    )
        latest(study.root).write_text("".join(lines))
        study("import", "--annotated", latest(study.root))
    return study


def test_status_report_audit_and_export_count_the_same(audited, tmp_path):
    audit, counts = audited.json("audit"), audited.json("status")["corpus"]
    audited("export", "--format=documents", "--predictions", "--output", tmp_path / "all.jsonl")
    written = sum(len(row["label"]) for row in json_lines(tmp_path / "all.jsonl"))
    assert (audit["chunks"], audit["counts"]) == (written, "mentions at any depth")
    assert audit["recall"]["low"] <= written / (31 * 4) <= 1
    checked = sum(len(row["label"]) for row in audited.documents().values())
    assert sum(counts["mentions"].values()) == checked == 2 * counts["nested"]
    assert counts["sentences"] == audit["corpus"]["checked"]
    audited("report", "--figures", audited.root / "figures")
    with next(audited.root.rglob("corpus.csv")).open(encoding="utf-8-sig") as file:
        table = {row.pop("figure"): list(map(int, row.values())) for row in csv.DictReader(file)}
    assert (table["Mentions"][-1], table["Sentences"][-1]) == (checked, counts["sentences"])
    assert all(sum(parts) == total for *parts, total in table.values())


def test_an_audit_that_saw_only_chunks_says_that_it_counts_those(audited, open_tab):
    audited("undo")
    latest(audited.root).write_text("")
    tab = open_tab(audited.root, batch="", mode="plain")
    while tab.task:
        tab.send("answer", spans=[(3, 5, "finding")])
    audit = audited.json("audit")
    assert (audit["counts"], audit["chunks"]) == ("outermost mentions", 62)
    assert "of outermost mentions" in audit["summary"]


def test_an_unchanged_file_can_be_imported_again_as_checked_for_more(pal, tmp_path):
    study = Study.of(pal, tmp_path, note(tmp_path / "in", name="other", text=TEXT + "Seen.\n"))
    study("add", note(tmp_path / "raw"), "--ignore-labels")
    study("import", "--annotated", folder := note(tmp_path / "back", "negated"))
    assert study.json("status")["corpus"]["unchecked"] == {"attribute:negated": 2}
    study("import", "--annotated", folder, "--replace", "--checked-for", "attribute:negated")
    assert study.json("status")["corpus"]["unchecked"] == {}
