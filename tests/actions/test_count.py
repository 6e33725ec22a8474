"""Counts are exact where all is read, hold where part is, and are withheld without an audit."""

import csv
import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from pal.cli import main
from pal.text.sentences import Span
from tests.git import clone
from tests.helpers import add_settings, clinic, json_lines, marks_of, prose
from tests.study import QUICK, Study
from tests.team import hand_in
from tests.tools import correct, latest_batch

SIZE = 4  # sentences in a note


def with_surprises(sentence, number):
    """Now and then a ward is a disorder, which no model could know."""
    if "ward" in sentence.tokens and random.Random(number).random() < 0.3:
        return sentence.with_spans([Span(5, 7, "disorder")])
    return sentence


DATA = [with_surprises(sentence, n) for n, sentence in enumerate(clinic(480))]
GOLD = {sentence.tokens: sentence for sentence in DATA}
NOTES = [DATA[n : n + SIZE] for n in range(0, len(DATA), SIZE)]
NOTES += [*NOTES[18:22], [NOTES[0][0], NOTES[30][0], NOTES[31][0]]]  # copies, and repeats
READ = 20  # notes


def fields(number):
    ward = "=read" if number < 8 else "AB"[number % 2]
    return {
        "id": f"n{number}",
        "patient": f"p{number // 3}",
        "ward": ward,
        "year": 1995 + number % 10,
    }


def write(path, numbers, is_read):
    rows = (
        fields(n)
        | {"text": " ".join(map(prose, NOTES[n]))}
        | ({"label": marks_of(NOTES[n])} if is_read else {})
        for n in numbers
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def truth(by=None, keeps=lambda facts: True):
    """The mentions by group and type, and the words by group."""
    mentions, words = Counter(), Counter()
    for number, note in enumerate(NOTES):
        if keeps(facts := fields(number)):
            group = by and str(facts[by])
            mentions.update((group, span.type) for sentence in note for span in sentence.spans)
            words[group] += sum(len(sentence) - 1 for sentence in note)
    return mentions, words


def true_share(type_, unit):
    units = {fields(n)[unit] for n in range(len(NOTES))}
    having = {
        fields(n)[unit]
        for n, note in enumerate(NOTES)
        if any(span.type == type_ for sentence in note for span in sentence.spans)
    }
    return len(having) / len(units)


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    folder, flags = tmp_path_factory.mktemp("count"), ["--group=patient", "--checked"]
    for name, size in (("whole", len(NOTES)), ("part", READ)):
        texts = write(folder / f"{name}.jsonl", range(size), is_read=True)
        assert not main(
            ["init", str(folder / name), "--types=drug,disorder", "--text", texts, *flags]
        )
        add_settings(folder / name, QUICK)
    rest = write(folder / "rest.jsonl", range(READ, len(NOTES)), is_read=False)
    assert not main(["add", f"--project={folder / 'part'}", rest])
    for name, flags in (("drawn", ["100"]), ("patients", ["12", "--unit=document"])):
        shutil.copytree(folder / "part", folder / name)
        assert not main(["audit", f"--project={folder / name}", "--draw", *flags])
    return folder


@pytest.fixture
def study(templates, pal, tmp_path, capsys):
    capsys.readouterr()
    return lambda name: Study(pal, shutil.copytree(templates / name, tmp_path / name))


@pytest.fixture
def audited(study):
    (drawn := study("drawn")).take_back(GOLD.get)
    return drawn


def figures(facts, field="mentions"):
    return {(row["group"], row["type"]): tuple(row[field].values()) for row in facts["rows"]}


def assert_holds(facts, mentions):
    assert figures(facts).keys() == mentions.keys()
    for cell, (estimate, low, high) in figures(facts).items():
        assert low <= mentions[cell] <= high and low <= estimate <= high, cell


@pytest.mark.parametrize("by", [None, "ward", "year", "patient"])
def test_a_corpus_that_is_all_read_gets_exact_counts(study, by):
    facts, (mentions, words) = study("whole").json("count", *["--by", by] * bool(by)), truth(by)
    assert facts["state"] == "exact"
    assert {cell: n for cell, n in figures(facts).items() if n[0]} == {
        cell: (n, n, n) for cell, n in mentions.items()
    }
    for (group, type_), rate in figures(facts, "per_1000_words").items():
        assert rate == pytest.approx([1000 * mentions[group, type_] / words[group]] * 3)
    assert sum(row["mentions"]["estimate"] for row in facts["totals"]) == mentions.total()


@pytest.mark.parametrize(
    ("conditions", "keeps"),
    [
        (["ward=a"], lambda facts: facts["ward"] == "A"),
        (["ward=A,B", "year>=2000"], lambda f: f["ward"] in "AB" and f["year"] >= 2000),
        (["group!=p1"], lambda facts: facts["patient"] != "p1"),
        (["document=n3"], lambda facts: facts["id"] == "n3"),
    ],
)
def test_conditions_select_documents(study, conditions, keeps):
    facts = study("whole").json("count", *(f"--where={text}" for text in conditions))
    mentions, words = truth(keeps=keeps)
    assert figures(facts) == {cell: (n, n, n) for cell, n in mentions.items()}
    assert facts["rows"][0]["words"] == words[None]


def test_a_slip_is_refused_and_does_not_count_as_nothing(study):
    whole = study("whole")
    for flags, words in [
        (["--by=wrad"], "ward, year"),
        (["--where=ward=C"], "never 'C'"),
        (["--where=ward>3"], "compares numbers"),
        (["--where=year>3000"], "No document is left"),
        (["--where="], "empty"),
        (["--types=dose"], "no type dose"),
        (["--compare", "A", "B"], "--by"),
        (["--by=ward", "--compare", "A", "a"], "different"),
        (["--by=ward", "--compare", "A", "C"], "never 'C'"),
        (["--plot=counts.doc"], ".svg"),
        (["--output", whole.root / "ledger/counts.csv"], "project"),
    ]:
        assert words in whole("count", *flags, fails=True)


def test_with_no_audit_only_groups_that_are_all_read_get_figures(study, tmp_path):
    part = study("part")
    facts = part.json("count")
    assert facts["state"] == "unknown" and set(figures(facts).values()) == {(None,) * 3}
    assert set(figures(facts, "per_1000_words").values()) == {(None,) * 3}
    assert "pal audit --draw" in (said := part("count")) and "1,000" not in said
    assert "pal audit --draw" in part("count", "--output", tmp_path / "counts.csv", fails=True)
    mentions = truth("ward")[0]
    assert figures(part.json("count", "--by=ward")) == {
        cell: (n if cell[0] == "=read" else None,) * 3 for cell, n in mentions.items()
    }


def test_an_unfinished_or_outdated_audit_gives_no_estimate(study, tmp_path):
    drawn = study("drawn")
    assert drawn.json("count")["state"] == "unknown" and "100 left to do" in drawn("count")
    drawn.take_back(GOLD.get)
    (tmp_path / "new.txt").write_text("A quite new sentence.")
    drawn("add", tmp_path / "new.txt")
    assert drawn.json("count")["state"] == "unknown" and "outdated" in drawn("count")


def test_the_estimate_is_the_export_corrected_by_the_sample(audited):
    facts, (mentions, words) = audited.json("count", "--by=ward"), truth("ward")
    assert facts["state"] == "estimated"
    assert_holds(facts, mentions)
    assert all(row["words"] == words[row["group"]] for row in facts["rows"])
    assert all(row["marked"] <= row["mentions"]["low"] for row in facts["rows"])
    assert figures(facts)["=read", "drug"] == (mentions["=read", "drug"],) * 3
    output = audited.root.parent / "all.jsonl"
    audited("export", "--predictions", "--format=documents", "--output", output)
    exported = Counter(type_ for row in json_lines(output) for *_, type_ in row["label"])
    whole = figures(audited.json("count"))
    assert whole[None, "drug"][0] == pytest.approx(exported["drug"])  # the model makes no error
    recall = audited.json("audit")["types"]["disorder"]
    wrong = recall["chunks"] * (1 - recall["precision"]["estimate"])
    corrected = exported["disorder"] + recall["missed"] - wrong
    assert exported["disorder"] + 2 < whole[None, "disorder"][0] == pytest.approx(corrected, abs=1)
    parts = sum(n[0] for (_, type_), n in figures(facts).items() if type_ == "disorder")
    assert parts == pytest.approx(whole[None, "disorder"][0])
    alone = audited.json("count", "--where=ward=A", "--types=disorder")
    assert figures(alone)[None, "disorder"] == pytest.approx(figures(facts)["A", "disorder"])


def test_small_groups_get_wide_intervals_that_hold_and_a_word_on_what_narrows_them(audited):
    facts, (mentions, _) = audited.json("count", "--by=patient"), truth("patient")
    for cell, (_, low, high) in figures(facts).items():
        assert low <= mentions[cell] <= high, cell
    assert "--width" in facts["findings"][-1]
    assert not audited.json("count")["findings"]


def test_reading_the_doubtful_after_the_draw_is_not_counted_twice(audited):
    before = figures(audited.json("count"))
    add_settings(audited.root, "nr_of_samples = 60")
    audited.round(label=GOLD.get)
    facts = audited.json("count")
    assert [n[0] for n in figures(facts).values()] == pytest.approx([n[0] for n in before.values()])
    assert_holds(facts, truth()[0])
    add_settings(audited.root, "nr_of_samples = 500")
    audited.round(label=GOLD.get)
    assert figures(audited.json("count")) == {cell: (n, n, n) for cell, n in truth()[0].items()}


def test_a_sample_that_comes_back_half_done_gives_no_estimate(study):
    drawn = study("drawn")
    undone = set(latest_batch(drawn.root).texts[50:])
    drawn.take_back(
        lambda tokens: GOLD[tokens].with_spans(()) if tokens in undone else GOLD[tokens]
    )
    assert drawn.json("count")["state"] == "unknown" and "--replace" in drawn("count")


def test_sentences_that_could_not_be_drawn_count_at_their_worst(study):
    part = study("part")
    part("select")
    part("audit", "--draw", 1000)
    part.take_back(GOLD.get)
    facts = part.json("count")
    assert facts["sentences"]["unanswered"] == facts["sentences"]["unread"] >= 8
    assert_holds(facts, truth()[0])
    assert all(row["mentions"]["low"] == row["marked"] for row in facts["rows"])


def test_a_dispute_gives_the_range_of_its_versions(pal, tmp_path):
    texts = {"note": [s for s in DATA if [span.type for span in s.spans] == ["drug", "drug"]][:3]}
    team = Study.of(pal, tmp_path, texts)
    team("select")
    for name, kept in (("first", 2), ("second", 1)):
        back = correct(team.root, "brat", lambda t, n=kept: GOLD[t].with_spans(GOLD[t].spans[:n]))
        team("import", "--annotated", back, "--annotator", name)
    facts = team.json("count")
    assert figures(facts)[None, "drug"] == (4.5, 3, 6) and facts["sentences"]["disputed"] == 3


def test_half_a_mention_is_not_printed_as_none(pal, tmp_path):
    team = Study.of(pal, tmp_path, {"note": [next(s for s in DATA if s.spans)]})
    team("select")
    hand_in(team, "first", lambda tokens: GOLD[tokens].with_spans(GOLD[tokens].spans[:1]))
    hand_in(team, "second", lambda tokens: GOLD[tokens].with_spans(()))
    assert "0.5 (0.0 to 1.0)" in team("count")


def test_a_dispute_in_the_sample_widens_the_interval_to_hold_either_version(study):
    def hasty(tokens):
        return GOLD[tokens].with_spans(GOLD[tokens].spans[:1])

    def counted(project, **annotators):
        for name, label in annotators.items():
            hand_in(project, name, label)
        return figures(project.json("count"))

    disputed = counted(team := study("drawn"), first=GOLD.get, second=hasty)
    for label in (GOLD.get, hasty):
        shutil.rmtree(team.root)
        for cell, (estimate, _, _) in counted(study("drawn"), only=label).items():
            assert disputed[cell][1] <= estimate <= disputed[cell][2]


def test_a_type_that_some_labels_were_not_read_for_has_no_figure(study):
    whole = study("whole")
    add_settings(whole.root, 'minority_classes += ["B-dose", "I-dose"]')
    facts = whole.json("count")
    assert figures(facts)[None, "dose"] == (None,) * 3 and "--new-types" in whole("count")
    assert facts["totals"][0]["mentions"]["estimate"] is None
    assert figures(facts)[None, "drug"][0] == truth()[0][None, "drug"]


@pytest.mark.parametrize("pair", ["AB", "BA"])
def test_a_group_with_mentions_differs_from_one_with_none(pal, tmp_path, pair):
    rows = (
        {"text": f"Zinc {n}.", "ward": "AB"[n % 2], "label": [[0, 4, "drug"]] * (1 - n % 2)}
        for n in range(40)
    )
    (path := tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    study = Study.of(pal, tmp_path, path, "--checked", types="drug")
    (comparison,) = study.json("count", "--by=ward", "--compare", *pair)["comparisons"]
    assert comparison["differs"] and comparison["differs_in_similar_documents"]


def test_a_ratio_answers_both_questions_and_remembers_what_was_tried(study):
    whole, (mentions, words) = study("whole"), truth("ward")
    planned = "--by=ward", "--types=drug", "--compare", "A", "B"
    facts = whole.json("count", *planned)
    (first,), ratio = facts["comparisons"], mentions["A", "drug"] / mentions["B", "drug"]
    assert list(first["ratio"].values()) == pytest.approx([ratio * words["B"] / words["A"]] * 3)
    assert first["similar_documents"]["low"] < 1 < first["similar_documents"]["high"]
    assert first["differs"] and not first["differs_in_similar_documents"]
    assert facts["tests"] == 1 and {row["group"] for row in facts["rows"]} == {"A", "B"}
    assert "planned" not in whole("count", *planned)
    whole("count", "--by=year")
    assert whole.json("count", *planned)["tests"] == 2
    whole("count", "--by=ward")
    facts = whole.json("count", *planned)
    (later,) = facts["comparisons"]
    assert (facts["groupings_tried"], facts["tests"]) == (2, 18)
    assert later["similar_documents"] == first["similar_documents"]
    assert later["adjusted_similar_documents"]["high"] > 1.1 * first["similar_documents"]["high"]
    assert "not one planned test" in whole("count", *planned)


def test_the_sample_that_a_width_needs_gives_about_that_width(audited):
    flags = "--types=disorder", "--width=3%"
    (row,) = (facts := audited.json("count", *flags))["rows"]
    assert row["sample_needed"] > 0 and f"--draw {row['sample_needed']}" in facts["findings"][0]
    audited("audit", "--draw", row["sample_needed"])
    audited.take_back(GOLD.get)
    facts = audited.json("count", *flags)
    estimate, low, high = figures(facts)[None, "disorder"]
    assert 0.01 < (high - low) / 2 / estimate < 0.035 and "number 2" in facts["cautions"][0]


def test_the_files_keep_text_as_text(study, tmp_path):
    whole, table, plot = study("whole"), tmp_path / "counts.csv", tmp_path / "counts.svg"
    whole("count", "--by=ward", "--output", table, "--plot", plot)
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert {(row["group"].lstrip("'"), row["type"]): int(row["mentions"]) for row in rows} == truth(
        "ward"
    )[0]
    assert rows[0]["group"] == "'=read" and "per_1000_words_high" in rows[0]
    assert "drug: =read" in plot.read_text()
    assert "--overwrite" in whole("count", "--output", table, fails=True)


def test_a_share_is_exact_if_all_is_read_and_else_needs_whole_documents(study, audited):
    whole = study("whole")
    for unit, field in (("documents", "id"), ("groups", "patient")):
        for (_, type_), share in figures(whole.json("count", "--share", unit), "share").items():
            assert share == pytest.approx([true_share(type_, field)] * 3)
    assert audited.json("count", "--share")["state"] == "unknown"
    assert "--unit document" in audited("count", "--share")


def test_a_draw_of_documents_sends_out_whole_groups_in_order(study):
    patients = study("patients")
    texts = latest_batch(patients.root).texts
    (event,) = (e for e in json_lines(*patients.root.glob("ledger/*.json")) if "draw" in e)
    assert event["draw"]["unit"] == "group" and len(event["draw"]["units"]) == 12
    known = {sentence.tokens for note in NOTES[:READ] for sentence in note} | set(texts)
    done = Counter(n // 3 for n, note in enumerate(NOTES) if known >= {s.tokens for s in note})
    assert sum(count == 3 for patient, count in done.items() if 6 < patient < 40) >= 11
    assert [sentence.tokens for sentence in next(n for n in NOTES if n[0].tokens == texts[0])] == [
        *texts[:SIZE]
    ]
    patients.take_back(GOLD.get)
    for unit, field in (("documents", "id"), ("groups", "patient")):
        facts = patients.json("count", "--share", unit)
        for (_, type_), (_, low, high) in figures(facts, "share").items():
            assert 0.5 < low <= true_share(type_, field) <= high <= 1
        assert_holds(facts, truth()[0])
    audit = patients.json("audit")
    assert (audit["sample"]["unit"], audit["sample"]["units"]) == ("group", 12)
    assert 0.7 < audit["recall"]["low"] < audit["recall"]["estimate"] < 1
    assert patients.json("audit", "--draw", 5, "--unit=document")["adds_to"] == 12
    patients.take_back(GOLD.get)
    assert "17 groups" in patients("count", "--share")


def test_a_later_draw_of_sentences_leaves_the_shares(study):
    (patients := study("patients")).take_back(GOLD.get)
    before = figures(patients.json("count", "--share=groups"), "share")
    patients("audit", "--draw", 40)
    assert patients.json("count")["state"] == "unknown"
    patients.take_back(GOLD.get)
    facts = patients.json("count", "--share=groups")
    assert (facts["sample"], patients.json("count")["sample"]) == ("12 groups", "40 sentences")
    for cell, (estimate, low, high) in figures(facts, "share").items():
        assert estimate == pytest.approx(before[cell][0], abs=0.03)
        assert low <= true_share(cell[1], "patient") <= high


@pytest.mark.parametrize("way", ["page", "label-studio", "doccano"])
def test_whole_documents_give_the_same_counts_in_every_tool(study, open_tab, way):
    (in_brat := study("patients")).take_back(GOLD.get)
    other = study("part")
    other("audit", "--draw", 12, "--unit=document", *[f"--format={way}"] * (way != "page"))
    if way == "page":
        tab = open_tab(other.root, batch="", mode="correct")
        tab.send("look")
        for tokens in latest_batch(other.root).texts:
            assert (tab.tokens, tab.marks, tab.task["audit"]) == (tokens, [], True)
            tab.send("answer", spans=GOLD[tokens].spans)
    else:
        other("import", "--annotated", correct(other.root, way, GOLD.get))
    question = "count", "--by=ward", "--share"
    assert other.json(*question)["rows"] == in_brat.json(*question)["rows"]


def test_one_document_that_the_model_has_all_wrong_is_not_taken_for_unread(study):
    patients = study("patients")
    (event,) = (e for e in json_lines(*patients.root.glob("ledger/*.json")) if "draw" in e)
    clusters = [offer["cluster"] for offer in event["offers"]]
    pairs = zip(latest_batch(patients.root).texts, clusters, strict=True)
    blank = {tokens for tokens, cluster in pairs if cluster == clusters[40]}
    assert len(blank) >= 11
    patients.take_back(lambda t: GOLD[t].with_spans(()) if t in blank else GOLD[t])
    assert patients.json("count")["state"] == "estimated"


def test_an_undone_import_or_a_removal_takes_the_estimate_away(audited):
    before = audited.json("count")["rows"]
    audited("undo")
    assert audited.json("count")["state"] == "unknown"
    audited.take_back(GOLD.get)
    assert audited.json("count")["rows"] == before
    audited("remove", "n50", "--yes")
    assert "removed since" in audited("count")


@pytest.mark.slow
def test_a_clone_has_the_same_counts_and_knows_what_was_tried(audited):
    audited("count", "--by=year")
    other = clone(audited, "clone")
    facts = other.json("count", "--by=ward")
    assert facts["groupings_tried"] == 2 and facts == audited.json("count", "--by=ward")


@pytest.mark.slow
def test_the_report_shows_the_count_that_is_asked_for_and_says_how_it_was_made(audited, tmp_path):
    audited("count", "--by=year")
    question = "--by=ward", "--types=drug", "--compare", "A", "B"
    counts = audited.json("count", *question)
    report = audited.json("report", *question, "--figures", tmp_path / "figures")
    assert report["counts"]["rows"] == counts["rows"]
    for words in ("sample of 100 sentences, each weighted", "between groups", "in 2 groupings"):
        assert words in report["methods"]
    assert report["references"][0].startswith("Angelopoulos")
    whole = audited.json("count")["totals"][0]["mentions"]
    assert f"About {whole['estimate']:,.0f} (95% CI" in report["findings"]["Mentions"]
    page, (drugs, _) = Path(report["output"]).read_text("utf-8"), counts["rows"]
    assert f"({drugs['mentions']['low']} to {drugs['mentions']['high']})" in page
    assert "The rate of A, divided by that of B" in page and "not one planned test" in page
    assert (tmp_path / "figures/comparisons.csv").exists()


def test_single_documents_give_no_share_of_groups(study):
    part = study("part")
    assert part.json("audit", "--draw", 30, "--unit=document", "--ungrouped")["unit"] == "document"
    part.take_back(GOLD.get)
    assert part.json("count", "--share")["state"] == "estimated"
    assert part.json("count", "--share=groups")["state"] == "unknown"


def test_sentences_of_no_document_are_counted_but_not_drawn_as_documents(pal, project):
    add_settings(project, QUICK)
    bare, gold = Study(pal, project), {sentence.tokens: sentence for sentence in clinic(60)}
    assert "in no document" in bare("audit", "--draw", 5, "--unit=document", fails=True)
    bare("audit", "--draw", 100)
    bare.take_back(gold.get)
    (drugs, _) = bare.json("count")["rows"]
    assert drugs["words"] == sum(len(tokens) - 1 for tokens in gold)
    assert drugs["marked"] == sum(s.type == "drug" for each in gold.values() for s in each.spans)
    assert drugs["similar_documents"]["low"] is None


def test_a_project_with_no_text_has_no_count(pal, tmp_path):
    pal("init", None, tmp_path / "empty", "--types=drug")
    assert "has no text" in Study(pal, tmp_path / "empty")("count")


def test_the_audit_speaks_of_redaction_only_if_asked(audited):
    assert "redaction" not in audited("audit")
    assert "redaction" in audited("audit", "--redaction")
    assert "redaction" in audited("audit", "--types=drug")
