"""An audit's figures are about what is exported, and nothing that a user does can flatter them."""

import random
import shutil

import numpy as np
import pytest

from pal.cli import main
from pal.project.access import snapshot
from pal.project.folders import locate
from pal.text.scores import score, score_by_type
from pal.text.sentences import Sentence, Span
from tests.helpers import (
    add_settings,
    annotate_notes,
    clinic,
    everywhere,
    json_lines,
    make_project,
    read_folder,
    write_notes,
)
from tests.study import QUICK, Study
from tests.tools import correct, latest_batch


def with_surprises(sentence, rng):
    """Now and then a ward is a disorder, which no model could know."""
    if "ward" in sentence.tokens and rng.random() < 0.3:
        return sentence.with_spans([Span(5, 7, "disorder")])
    return sentence


DATA = [with_surprises(sentence, random.Random(n)) for n, sentence in enumerate(clinic(520))]
GOLD = {sentence.tokens: sentence for sentence in DATA}
READ, UNREAD, SPARE = DATA[:60], DATA[60:460], DATA[460:]


def as_notes(sentences, name="note"):
    return {f"{name}{n}": sentences[n : n + 5] for n in range(0, len(sentences), 5)}


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """A project with checked and unread notes, and the same once a sample has been drawn."""
    folder = tmp_path_factory.mktemp("audit")
    root, where = folder / "fresh", f"--project={folder / 'fresh'}"
    read = annotate_notes(folder / "read", as_notes(READ, "read"))
    assert not main(["init", str(root), "--types", "drug,disorder", "--text", str(read)])
    add_settings(root, QUICK)
    assert not main(["add", where, str(write_notes(folder / "unread", as_notes(UNREAD)))])
    shutil.copytree(root, folder / "drawn")
    assert not main(["audit", f"--project={folder / 'drawn'}", "--draw", "80"])
    return folder


@pytest.fixture
def fresh(templates, pal, tmp_path, capsys):
    capsys.readouterr()
    return Study(pal, shutil.copytree(templates / "fresh", tmp_path / "fresh"))


@pytest.fixture
def drawn(templates, pal, tmp_path, capsys):
    capsys.readouterr()
    return Study(pal, shutil.copytree(templates / "drawn", tmp_path / "drawn"))


@pytest.fixture
def audited(drawn):
    drawn.take_back(GOLD.get)
    return drawn


def export(study, *flags):
    """What it says, and its rows."""
    output = study.root.parent / "out/all.jsonl"
    said = study(
        "export", "--predictions", "--format=sentences", "--output", output, "--overwrite", *flags
    )
    return said, json_lines(*sorted(output.parent.glob("*.jsonl")))


def truth(rows, scorer=score):
    spans = ([Span(c["start"], c["end"], c["type"]) for c in row["chunks"]] for row in rows)
    found = [
        Sentence(tuple(row["tokens"]), tuple(chunks))
        for row, chunks in zip(rows, spans, strict=True)
    ]
    return scorer([GOLD[sentence.tokens] for sentence in found], found)


def predicted(rows):
    return {tuple(row["tokens"]): row["chunks"] for row in rows if not row["checked"]}


def draws(root):
    return [event for event in json_lines(*sorted(root.glob("ledger/*.json"))) if "draw" in event]


def test_a_sample_goes_out_unmarked_with_its_chances_on_record(drawn):
    batch, (event,) = latest_batch(drawn.root), draws(drawn.root)
    assert len(batch.texts) == 80 and not any(sentence.spans for sentence in batch.sentences)
    assert set(batch.texts) <= {sentence.tokens for sentence in UNREAD}
    assert drawn.sizes() == {"labelled": 60, "pool": 320, "out": 80}
    chances = np.array([offer["chance"] for offer in event["offers"]])
    assert 0 < chances.min() < chances.max() < 1
    assert (1 / chances).sum() == pytest.approx(400, rel=0.2)


def test_the_figures_are_those_of_the_export(audited):
    facts, (said, rows) = audited.json("audit"), export(audited)
    assert facts["corpus"] == {"checked": 140, "repeated": 0, "predicted": 320}
    by_type = truth(rows, score_by_type)
    for figures, real in [
        (facts, truth(rows)),
        *((facts["types"][t], s) for t, s in by_type.items()),
    ]:
        assert figures["chunks"] == real.predicted
        for name in ("recall", "precision"):
            assert figures[name]["low"] <= getattr(real, name)
            assert figures[name]["estimate"] == pytest.approx(getattr(real, name), abs=0.07)
    assert 0.8 < facts["recall"]["low"] < facts["recall"]["estimate"] < 1
    assert "annotator is right" in audited("audit") and "outdated" not in said
    assert facts["summary"] in said and facts["summary"] in audited("status")


def test_the_estimate_is_the_samples_errors_divided_by_their_chances(drawn):
    before = predicted(export(drawn)[1])
    assert "pal audit" in drawn.take_back(GOLD.get)
    missed = 0
    for offer in draws(drawn.root)[0]["offers"]:
        found = {(c["start"], c["end"], c["type"]) for c in before[tuple(offer["tokens"])]}
        missed += len(set(GOLD[tuple(offer["tokens"])].spans) - found) * (1 / offer["chance"] - 1)
    assert missed and drawn.json("audit")["missed"] == pytest.approx(missed)
    assert predicted(export(drawn)[1]).items() <= before.items()


def test_a_sample_of_everything_is_exact(fresh):
    fresh("audit", "--draw", 5_000)
    fresh.take_back(GOLD.get)
    facts = fresh.json("audit")
    assert facts["recall"] == facts["precision"] == {"estimate": 1, "low": 1}
    assert "nothing to audit" in fresh("audit", "--draw", 5, fails=True)


def test_the_page_shows_it_bare_and_half_of_it_gives_no_figure(drawn, open_tab, worker):
    tab = open_tab(drawn.root, "", mode="correct")
    for _ in range(40):
        assert (tab.task["mode"], tab.task["suggested"]) == ("plain", None)
        tab.send("answer", spans=GOLD[tab.tokens].spans)
    facts = drawn.json("audit")
    assert (facts["state"], facts["recall"], facts["sample"]["waiting"]) == ("unfinished", None, 40)
    assert "Finish it" in drawn("audit", "--draw", 80, fails=True)
    assert "unfinished" in export(drawn)[0] and "Go on" in drawn("status")
    while tab.task:
        tab.send("answer", spans=GOLD[tab.tokens].spans)
    assert drawn.json("audit")["recall"]["low"] > 0.8


def test_skipping_the_hard_sentences_does_not_flatter(audited, templates, tmp_path, open_tab):
    honest = audited.json("audit")
    study = Study(audited.pal, shutil.copytree(templates / "drawn", tmp_path / "skipping"))
    tab = open_tab(study.root, "")
    while tab.task:
        gold = GOLD[tab.tokens]
        tab.send("skip") if "ward" in gold.tokens and gold.spans else tab.send(
            "answer", spans=gold.spans
        )
    facts = study.json("audit")
    assert all(facts["recall"][key] < honest["recall"][key] for key in ("estimate", "low"))
    assert "skipped" in facts["cautions"][0]


@pytest.mark.parametrize("way", ["left blank", "cut off"])
def test_a_half_done_file_does_not_flatter_and_can_be_finished(drawn, way):
    first = set(latest_batch(drawn.root).texts[:40])
    ann = correct(
        drawn.root, "brat", lambda tokens: GOLD[tokens] if tokens in first else Sentence(tokens)
    )
    if way == "cut off":
        lines = ann.with_suffix(".txt").read_text().splitlines(keepends=True)
        ann.with_suffix(".txt").write_text("".join(lines[:40]))
    drawn("import", "--annotated", ann, "--resolve")
    half, real = drawn.json("audit"), truth(export(drawn)[1])
    assert half["recall"]["estimate"] < real.recall and "--replace" in half["cautions"][0]
    drawn("import", "--annotated", correct(drawn.root, "brat", GOLD.get), "--replace")
    whole = drawn.json("audit")
    assert whole["recall"]["low"] > half["recall"]["low"] and not whole["cautions"]


def test_drawing_again_adds_to_the_sample_and_keeps_the_predictions(audited):
    before, first = predicted(export(audited)[1]), set(latest_batch(audited.root).texts)
    assert "add to the sample of 80" in audited("audit", "--draw", 50)
    assert first.isdisjoint(latest_batch(audited.root).texts)
    audited.take_back(GOLD.get)
    facts, rows = audited.json("audit"), export(audited)[1]
    assert (facts["look"], facts["sample"]["sentences"]) == (2, 130)
    assert predicted(rows).items() <= before.items()
    assert facts["recall"]["low"] <= truth(rows).recall


def test_undoing_a_draw_brings_the_same_sample_and_undoing_a_result_costs_a_look(drawn):
    first = set(latest_batch(drawn.root).texts)
    drawn("undo")
    assert drawn.sizes() == {"labelled": 60, "pool": 400} and drawn.json("status")["audit"] is None
    assert drawn.json("audit", "--draw", 80)["look"] == 1
    assert set(latest_batch(drawn.root).texts) == first
    drawn.take_back(GOLD.get)
    drawn("undo")
    drawn("undo")
    assert drawn.json("audit", "--draw", 80)["look"] == 2


def test_later_reading_is_named_and_credited_and_the_predictions_stay(audited):
    old, before = audited.json("audit"), predicted(export(audited)[1])
    add_settings(audited.root, 'nr_of_samples = 100\nselection_strategy = "random"')
    audited.round(label=GOLD.get)
    facts, (said, rows) = audited.json("audit"), export(audited)
    assert "outdated by 100 sentences" in said and predicted(rows).items() <= before.items()
    assert old["recall"]["low"] <= facts["recall"]["low"] <= truth(rows).recall
    assert facts["missed"] < old["missed"] and facts["chunks"] == truth(rows).predicted
    said, rows = export(audited, "--retrain")
    assert "not about them" in said and not predicted(rows).items() <= before.items()
    assert audited.json("audit", "--draw", 10)["adds_to"] == 0


@pytest.mark.parametrize("change", ["text", "type", "renamed", "removed", "file"])
def test_an_audit_that_is_no_longer_about_the_corpus_gives_no_figure(audited, change, tmp_path):
    if change == "text":
        audited("add", write_notes(tmp_path / "more", as_notes(SPARE, "more")))
    elif change == "type":
        add_settings(audited.root, 'minority_classes = ["B-drug", "I-drug"]')
    elif change == "renamed":
        audited("types", "--rename", "drug", "medicine")
    elif change == "removed":
        audited("remove", "note0", "--yes")
        assert not list(audited.root.glob("ledger/audits/*"))
    else:
        next(audited.root.glob("ledger/audits/*")).write_bytes(b"PK")
    facts = audited.json("audit")
    assert (facts["state"], facts["recall"], facts["types"]) == ("outdated", None, None)
    said = export(audited)[0]
    assert "outdated" in said and "%" not in said and "outdated" in audited("status")


def test_held_out_skipped_and_repeated_text_is_covered_too(fresh, open_tab, tmp_path):
    fresh.round("--evaluation", 10, label=GOLD.get)
    open_tab(fresh.root).send("skip")
    notes = {"again": [READ[0], *UNREAD[:3]], "twin": UNREAD[5:10]}
    fresh("add", write_notes(tmp_path / "more", notes))
    fresh.edit("unlabelled/unlabelled.csv", "\n".join(UNREAD[-1].tokens) + "\n\n", "")
    repeats, rows = snapshot(locate(str(fresh.root))).repeats, export(fresh)[1]
    assert repeats.unread[1].sum() == sum(not (r["checked"] or r["repeated"]) for r in rows)
    assert sum(repeats.repeated.values()) == sum(row["repeated"] for row in rows) > 0
    tested = fresh.sizes()["evaluation"]
    fresh("audit", "--draw", 5_000)
    fresh.take_back(GOLD.get)
    facts, real = fresh.json("audit"), truth(export(fresh)[1])
    assert facts["recall"]["low"] == real.recall == 1 and facts["chunks"] == real.predicted
    assert fresh.sizes()["evaluation"] == tested and "skipped" not in fresh.sizes()


def test_a_held_out_sentence_answered_on_the_page_stays_out_of_test_set_and_training(
    pal, tmp_path, open_tab
):
    study = Study.of(pal, tmp_path, {f"n{n}": UNREAD[n * 30 : n * 30 + 30] for n in range(12)})
    study.round("--evaluation", 10, label=GOLD.get)
    study.round(label=GOLD.get)
    before = study.sizes()
    study("audit", "--draw", 60)
    assert study.sizes()["held_out"] < before["held_out"]
    tab = open_tab(study.root, "")
    while tab.task:
        tab.send("answer", spans=GOLD[tab.tokens].spans)
    assert all(study.sizes()[key] == before[key] for key in ("evaluation", "held_out"))


def test_what_another_batch_has_out_counts_at_its_worst_until_it_is_back(fresh):
    fresh("select")
    waiting, back = set(latest_batch(fresh.root).texts), correct(fresh.root, "brat", GOLD.get)
    fresh("audit", "--draw", 5_000)
    assert waiting.isdisjoint(latest_batch(fresh.root).texts)
    fresh.take_back(GOLD.get)
    facts = fresh.json("audit")
    assert facts["recall"]["low"] <= truth(export(fresh)[1]).recall and facts["missed"] >= 8
    fresh("import", "--annotated", back)
    assert fresh.json("audit")["recall"]["low"] == 1


def test_a_dispute_counts_by_its_worst_version(audited):
    before, clean = (
        audited.json("audit"),
        next(tokens for tokens in latest_batch(audited.root).texts if not GOLD[tokens].spans),
    )

    def other(tokens):
        return GOLD[tokens].plus([Span(0, 1, "drug")] * (tokens == clean))

    audited("import", "--annotated", correct(audited.root, "brat", other), "--annotator", "Other")
    facts, rows = audited.json("audit"), export(audited)[1]
    assert facts["types"]["drug"]["missed"] > before["types"]["drug"]["missed"] + 1
    assert "dispute" in facts["cautions"][0] and facts["chunks"] == truth(rows).predicted
    assert predicted(rows)[clean] == []


def test_a_type_that_some_labelled_sentences_were_not_read_for_has_no_figure(fresh):
    fresh("status")
    add_settings(
        fresh.root, 'minority_classes = ["B-drug", "I-drug", "B-disorder", "I-disorder", "B-x"]'
    )
    fresh("audit", "--draw", 30)
    fresh.take_back(GOLD.get)
    facts = fresh.json("audit")
    assert (facts["recall"], facts["masking"], list(facts["types"])) == (
        None,
        None,
        ["drug", "disorder"],
    )
    assert "--new-types" in fresh("audit")


def test_a_sentence_that_a_mark_has_cut_is_still_compared(drawn):
    ann = correct(drawn.root, "brat", GOLD.get)
    start = ann.with_suffix(".txt").read_text().index("morning")
    ann.write_text(ann.read_text() + f"T999\tdrug {start} {start + 4}\tmorn\n")
    drawn("import", "--annotated", ann)
    facts = drawn.json("audit")
    assert facts["types"]["drug"]["missed"] > 0 and not facts["cautions"]


def test_it_works_on_a_pool_with_no_documents_and_loses_no_sentence(pal, tmp_path):
    pool = [sentence.tokens for sentence in (*UNREAD[:60], *UNREAD[:9], READ[0])]
    study = Study(pal, make_project(tmp_path / "bare", READ, pool, QUICK))
    before = everywhere(study.root)
    study("audit", "--draw", 20, "--format", "doccano")
    study("import", "--annotated", correct(study.root, "doccano", GOLD.get))
    facts, rows = study.json("audit"), export(study)[1]
    assert everywhere(study.root) == before and len(read_folder(study.root)) == 80
    assert sum(facts["corpus"].values()) == len(rows) == 130
    assert facts["chunks"] == truth(rows).predicted


def test_a_higher_target_takes_more(audited):
    plans = [audited.json("audit", "--target", target)["target"] for target in (0.5, "97%", 99.9)]
    assert [plan["reached"] for plan in plans] == [True, False, False]
    costs = [plan["sentences"] + plan["sample"] for plan in plans]
    assert 0 == costs[0] < costs[1] < costs[2] <= 320
    assert "To show a recall of at least 97%" in audited("audit", "--target", 0.97)


def test_the_report_has_the_audit(audited, tmp_path):
    audited("report", "--figures", tmp_path / "figures")
    assert audited.json("audit")["summary"] in (audited.root / "evaluation/report.html").read_text()
    heading, *rows = (tmp_path / "figures/audit.csv").read_text().splitlines()
    assert "recall_low" in heading and len(rows) == 3


def test_with_no_audit_it_says_how_to_begin(fresh):
    assert "--draw 300" in fresh("audit", fails=True)


def test_imported_gold_alone_is_no_reason_to_stop(pal, tmp_path):
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "gold", as_notes(READ)))
    assert "You can stop" not in study("status") and "pal add" in study("status")
    study("add", write_notes(tmp_path / "more", {"one": UNREAD[:3]}))
    study.round(label=GOLD.get)
    assert "You can stop" in study("status")


def test_the_document_screen_suggests_nothing_for_the_sample(drawn, open_tab, worker):
    tab, sample = open_tab(drawn.root), {offer["id"] for offer in draws(drawn.root)[0]["offers"]}
    lines = tab.send("document", key=min(sample).partition(":")[0])["lines"]
    every = [line["id"] for line in lines]
    while (reply := tab.send("suggest", sentences=every))["pending"]:
        worker.finish()
    assert set(reply["suggestions"]) == set(every) - sample != set()
