"""An audit covers every layer of what is exported, also the guesses in labelled sentences."""

import json
import random
import shutil
from collections import Counter

import numpy as np
import pytest

from pal.cli import main
from pal.formats.arrays import read_arrays
from tests.helpers import add_settings, json_lines
from tests.study import QUICK, Study

CODES = {"chest pain": "C1", "back pain": "C2", "fever": "C3", "cough": "C4", "nausea": "C5"}
ROWS = [
    ("attribute:negated", True),
    ("attribute:negated", False),
    ("attribute:route", "oral"),
    ("attribute:route", "iv"),
    ("codes", None),
    ("relation:treats", None),
]


def made_up(number):
    """A line, and its mentions as (type, phrase, attributes). No model can know one in eight."""
    rng = random.Random(number)
    finding, drug = rng.choice(list(CODES)), rng.choice(["aspirin", "zinc", "morphine"])
    is_odd, kind = rng.random() < 1 / 8, rng.randrange(4)
    words = [f"denies {finding}", f"reports {finding}", f"got {drug} pills for {finding}"]
    line = f"Case {number} {[*words, f'got {drug} shots despite {finding}'][kind]}."
    mentions = [("finding", finding, {"negated": True} if (kind == 0) != is_odd else {})]
    mentions += [("drug", drug, {"route": "oral" if kind == 2 else "iv"})] * (kind > 1)
    mentions += [("site", finding.split()[0], {})] * (" " in finding)
    return line, mentions, kind > 1 and (kind == 2) != is_odd


GOLD = {line: facts for line, *facts in map(made_up, range(400))}
LINES = list(GOLD)


def as_ann(text, without=()):
    ann, start = [], 0
    for line in text.splitlines(keepends=True):
        (mentions, is_treated), ids = GOLD[line.strip().replace(" .", ".")], {}
        for type_, phrase, attributes in (m for m in mentions if m[0] not in without):
            ids[type_], at = f"T{len(ann) + 1}", start + line.index(phrase)
            ann.append(f"{ids[type_]}\t{type_} {at} {at + len(phrase)}\t{phrase}")
            for name, value in (pair for pair in attributes.items() if pair[0] not in without):
                value = "" if value is True else f" {value}"
                ann.append(f"A{len(ann)}\t{name} {ids[type_]}{value}")
            if type_ == "finding":
                ann.append(f"N{len(ann)}\tReference {ids[type_]} X:{CODES[phrase]}\t{phrase}")
        if is_treated:
            ann.append(f"R{len(ann)}\ttreats Arg1:{ids['drug']} Arg2:{ids['finding']}")
        start += len(line)
    return "".join(f"{line}\n" for line in ann)


def write(folder, lines, without=None):
    """Notes of four lines. They are annotated if `without` says what to leave out."""
    folder.mkdir()
    for n in range(0, len(lines), 4):
        text = "".join(f"{line}\n" for line in lines[n : n + 4])
        (folder / f"{folder.name}{n}.txt").write_text(text)
        if without is not None:
            (folder / f"{folder.name}{n}.ann").write_text(as_ann(text, without))
    return folder


def batches(study):
    return sorted(study.root.glob("tolabel/brat_*.ann"))


def answer(study, *anns):
    for ann in anns:
        ann.write_text(as_ann(ann.with_suffix(".txt").read_text()))
        said = study("import", "--annotated", ann)
    return said


def draw(study, size, *flags):
    return [
        study.root / "tolabel" / name.rpartition("/")[2]
        for name in study.json("audit", "--draw", size, *flags)["files"]
        if name.endswith(".ann")
    ]


def export(study, *flags):
    output = study.root.parent / "all.jsonl"
    study(
        "export", "--predictions", "--format=documents", "--output", output, "--overwrite", *flags
    )
    return json_lines(output)


def claims(rows):
    """All that an export says, by the figure that it counts in, and what the truth is."""
    written, true = Counter(), Counter()
    for row in rows:
        text, spans = row["text"], {span["id"]: span for span in row["spans"]}
        details = {(*span["fragments"][0], span["type"]): span for span in spans.values()}

        def add(side, type_, at, phrase, attributes, codes, name=row["id"]):
            side[None, name, at, phrase, type_] += 1
            attributes = {"negated": False} | attributes if type_ == "finding" else attributes
            side.update(((f"attribute:{k}", v), name, at, phrase) for k, v in attributes.items())
            side.update((("codes", None), name, at, phrase, code) for code in codes)

        for start, end, type_ in row["label"]:
            span = details.get((start, end, type_), {})
            codes = [link["id"] for link in span.get("links", ())]
            add(written, type_, start, text[start:end], span.get("attributes", {}), codes)
        for relation in row["relations"]:
            ends = (tuple(spans[id_]["fragments"][0]) for _, id_ in relation["arguments"])
            written[(ROWS[-1], row["id"], *ends)] += 1
        start = 0
        for line in text.splitlines(keepends=True):
            (mentions, is_treated), places = GOLD[line.strip()], {}
            for type_, phrase, attributes in mentions:
                places[type_] = (at := start + line.index(phrase)), at + len(phrase)
                codes = [CODES[phrase]] if type_ == "finding" else []
                add(true, type_, at, phrase, attributes, codes)
            if is_treated:
                true[ROWS[-1], row["id"], places["drug"], places["finding"]] += 1
            start += len(line)
    return written, true


def figures(facts):
    return {(row["layer"], row["value"]): row for row in facts["layers"]}


def assert_fits_export(study, rows=ROWS, slack=0.12):
    """Return the audit's figures, having checked their counts and bounds against the truth."""
    facts, (written, true) = study.json("audit"), claims(export(study))
    assert set(figures(facts)) == set(rows) and facts["counts"] == "mentions at any depth"
    for key, row in (figures(facts) | {None: facts}).items():
        have, want, right = (
            sum(n for claim, n in side.items() if claim[0] == key)
            for side in (written, true, written & true)
        )
        assert row["chunks"] == have > 0, key
        for name, real in (("recall", right / want), ("precision", right / have)):
            assert row[name]["low"] <= real + 1e-9, (key, name)
            assert row[name]["estimate"] == pytest.approx(real, abs=slack), (key, name)
    return facts


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """One project has unread notes. All of the other is read, but most of it not for negation."""
    folder = tmp_path_factory.mktemp("layers")
    table = "id\tname\tsynonyms\n" + "".join(f"{c}\tName {c}\t{p}\n" for p, c in CODES.items())
    read, rest = write(folder / "read", LINES[:80], ()), [*LINES[80:300], *LINES[100:108]]
    unread = write(folder / "unread", [*rest, *LINES[:4][::-1]])
    older = write(folder / "older", [*rest[:-8], *rest[-8:][::-1]], ["negated"])
    repeats = write(folder / "repeats", LINES[120:140:2])
    for name, parts in (("open", [unread]), ("finished", [older, repeats])):
        root = folder / name
        assert not main(["init", str(root), "--text", str(read)])
        (root / "codes.tsv").write_text(table)
        add_settings(root, QUICK + '\nvocabularies = {"finding": "codes.tsv"}')
        for part in parts:
            assert not main(["add", f"--project={root}", str(part)])
    shutil.copytree(folder / "open", folder / "drawn")
    assert not main(["audit", f"--project={folder / 'drawn'}", "--draw=90"])
    return folder


@pytest.fixture
def copy_of(templates, pal, tmp_path, capsys):
    capsys.readouterr()
    return lambda name: Study(pal, shutil.copytree(templates / name, tmp_path / name))


@pytest.fixture
def audited(copy_of):
    answer(study := copy_of("drawn"), *batches(study))
    return study


@pytest.fixture
def no_training(monkeypatch):
    return lambda: monkeypatch.setattr("pal.workflow.output.predicting.train_describer", None)


def rounded(rows):
    return json.loads(json.dumps(rows), parse_float=lambda text: round(float(text), 2))


@pytest.mark.parametrize("name", ["open", "finished"])
def test_a_draw_keeps_every_guess_and_no_text(copy_of, name, no_training):
    before = export(study := copy_of(name))
    draw(study, 5)
    no_training()
    assert rounded(export(study)) == rounded(before)
    arrays = read_arrays(next(study.root.glob("ledger/audits/*")))  # which refuses a pickle
    arrays |= read_arrays(arrays["layers"].tobytes())
    stored = b"".join(array.tobytes() for array in arrays.values())
    assert b"negated" in stored and not any(w in stored for w in (b"Case", b"fever", b"aspirin"))


def test_each_layer_has_the_counts_of_the_export_and_bounds_that_hold(audited, no_training):
    no_training()
    facts = assert_fits_export(audited)
    affirmed = figures(facts)["attribute:negated", False]["precision"]
    assert 0.8 < affirmed["low"] < affirmed["estimate"] < 1 and not facts["unmeasured"]
    assert all(words in audited("audit") for words in ("not negated", "route=iv", "Left out"))


def test_a_finished_corpus_is_audited_for_a_late_layer(copy_of, no_training):
    (ann,) = draw(study := copy_of("finished"), 90)
    no_training()
    assert ann.read_text().count("\tfinding") == 90 and "negated" not in ann.read_text()
    assert study.json("audit")["state"] == "unfinished" and "sample is still" in study("status")
    assert "pal audit" in answer(study, ann)
    rows = figures(facts := assert_fits_export(study))
    assert rows["codes", None]["recall"]["low"] == facts["recall"]["low"] == 1
    assert rows["attribute:negated", False]["precision"]["estimate"] < 1
    assert (facts["labelled_since"], facts["cautions"]) == (0, [])
    answer(study, *draw(study, 5_000))
    assert assert_fits_export(study, slack=1e-9)["look"] == 2


def test_reviews_since_take_off_the_errors_that_they_correct(copy_of):
    answer(study := copy_of("finished"), *draw(study, 60))
    before = figures(study.json("audit"))[ROWS[0]]
    study("check", "--new-layers", "--batch", "--limit", 80)
    answer(study, batches(study)[-1])
    assert figures(assert_fits_export(study))[ROWS[0]]["missed"] < before["missed"]


def test_a_half_done_review_gives_no_figure_until_it_is_finished(copy_of):
    (ann,) = draw(study := copy_of("finished"), 90)
    ann.write_text(as_ann(ann.with_suffix(".txt").read_text(), ["negated"]))
    study("import", "--annotated", ann)
    assert "--replace" in study.json("audit")["unmeasured"]["attribute:negated"]
    ann.write_text(as_ann(ann.with_suffix(".txt").read_text()))
    study("import", "--annotated", ann, "--replace")
    assert_fits_export(study)


def test_unread_and_labelled_sentences_are_one_sample_in_two_batches(copy_of, tmp_path):
    study = copy_of("finished")
    study("add", write(tmp_path / "new", LINES[300:]))
    texts = [ann.with_suffix(".txt").read_text() for ann in draw(study, 120)]
    assert len(texts) == 2 and "".join(texts).count("\n") == 120
    study("undo")
    assert "taken back" in study.json("audit")["outdated"]
    study("undo")
    anns = draw(study, 120)
    assert [ann.with_suffix(".txt").read_text() for ann in anns] == texts
    answer(study, anns[0])
    assert anns[1].stem in study.json("audit")["summary"]
    answer(study, anns[1])
    assert assert_fits_export(study)["look"] == 1


def test_guessed_inner_mentions_count_among_the_mentions(copy_of, tmp_path):
    study = copy_of("open")
    study("add", write(tmp_path / "flat", LINES[300:], ["site"]))
    answer(study, *draw(study, 100))
    assert_fits_export(study)
    assert study.json("audit", "--target", 0.999)["target"]["sample"] > 0


def test_a_sample_from_the_page_gives_no_figure_until_it_is_reviewed(copy_of, open_tab):
    tab = open_tab((study := copy_of("drawn")).root, "", mode="plain")
    while tab.task:
        mentions, _ = GOLD[" ".join(tab.tokens).replace(" .", ".")]
        starts = [(tab.tokens.index(p.split()[0]), p, t) for t, p, _ in mentions if t != "site"]
        tab.send("answer", spans=sorted((at, at + len(p.split()), t) for at, p, t in starts))
    facts = study.json("audit")
    assert (facts["layers"], facts["counts"]) == ([], "outermost mentions")
    assert "--new-layers" in facts["unmeasured"]["attribute:negated"] in study("audit")
    assert claims(export(study))[0].total() > 1_000
    study("check", "--new-layers", "--batch")
    answer(study, batches(study)[-1])
    assert_fits_export(study)


def test_guesses_that_are_newer_than_the_audit_leave_their_layer_with_no_figure(audited, tmp_path):
    audited("add", write(tmp_path / "later", LINES[300:320], ["negated"]))
    facts = assert_fits_export(audited, ROWS[2:])
    assert "20 sentences labelled since" in facts["unmeasured"]["attribute:negated"]


def test_a_dispute_about_a_value_counts_by_its_worst_version(audited, no_training):
    before, (ann,) = figures(audited.json("audit")), batches(audited)
    lines = ann.read_text().splitlines(keepends=True)
    lines.remove(next(line for line in lines if "negated" in line))
    ann.write_text("".join(lines))
    audited("import", "--annotated", ann, "--annotator", "Other")
    no_training()
    after = figures(assert_fits_export(audited))
    assert after[ROWS[0]]["missed"] >= before[ROWS[0]]["missed"] + 1


@pytest.mark.parametrize("change", ["schema", "vocabulary", "renamed", "older release"])
def test_a_change_of_layers_outdates_them_and_keeps_the_audited_chunks(audited, change):
    def chunks(rows):
        return [[label for label in row["label"] if label[2] != "site"] for row in rows]

    before, path = chunks(export(audited)), next(audited.root.glob("ledger/audits/*"))
    if change == "schema":
        add_settings(audited.root, "relations = {}")
    elif change == "vocabulary":
        audited.edit("codes.tsv", "Name C1", "Another name")
    elif change == "renamed":
        audited("types", "--rename", "route", "way")
    else:
        np.savez(
            path, **{name: array for name, array in read_arrays(path).items() if name != "layers"}
        )
    facts, rows = audited.json("audit"), export(audited)
    assert (facts["state"], facts["layers"], facts["counts"]) == ("done", [], "outermost mentions")
    assert "outdated" in facts["unmeasured"]["codes"] and chunks(rows) == before
    assert facts["chunks"] == sum(map(len, before))
    assert all(row["spans"] for row in rows)
    assert audited.json("audit", "--draw", 5)["adds_to"] == 0


def test_a_value_on_a_type_that_is_not_declared_counts_as_missed(copy_of):
    (ann,) = batches(study := copy_of("drawn"))
    lines = as_ann(ann.with_suffix(".txt").read_text()).splitlines()
    drugs = [line.split()[0] for line in lines if "\tdrug " in line]
    ann.write_text("\n".join([*lines, *(f"A9{id_[1:]:0>4}\tnegated {id_}" for id_ in drugs), ""]))
    study("import", "--annotated", ann)
    row, (written, _) = figures(study.json("audit"))[ROWS[0]], claims(export(study))
    assert row["missed"] > len(drugs) and row["chunks"] == sum(c[0] == ROWS[0] for c in written)


def test_a_layer_that_nobody_had_checked_at_the_draw_has_no_figure(pal, tmp_path):
    read = write(tmp_path / "read", LINES[:40], ["negated", "route", "site"])
    study = Study.of(pal, tmp_path, read, "--attribute=negated:finding", types="finding,drug")
    add_settings(study.root, "relations = {}\nvocabularies = {}\nnested = False")
    assert "--new-layers" in study("audit", "--draw", 20, fails=True)
    study("add", write(tmp_path / "unread", LINES[40:100]))
    answer(study, *draw(study, 20))
    facts = study.json("audit")
    assert facts["recall"] and "--retrain" in facts["unmeasured"]["attribute:negated"]
    answer(study, *draw(study, 40, "--retrain"))
    assert set(figures(study.json("audit"))) == set(ROWS[:2])


def test_a_tool_with_no_layers_cannot_audit_a_finished_corpus(copy_of):
    assert "Use BRAT" in copy_of("finished")("audit", "--draw=9", "--format=doccano", fails=True)


def test_a_short_form_gets_the_code_that_its_document_gives_it(copy_of, tmp_path):
    study = copy_of("open")
    for name, phrase in (("a", "chest pain (CP)"), ("b", "cough problem (CP)")):
        (tmp_path / f"{name}.txt").write_text(
            f"He reports {phrase}.\nCase 7{ord(name)} reports CP.\n"
        )
        study("add", tmp_path / f"{name}.txt")

    def codes():
        spans = [row["spans"][-1] for row in export(study) if row["id"] in ("a", "b")]
        return [span["links"][0]["id"] for span in spans]

    draw(study, 5)
    assert codes() == ["C1", "C4"]


def test_the_report_has_the_layers(audited, tmp_path):
    audited("report", "--figures", tmp_path / "figures")
    assert "not negated" in (audited.root / "evaluation/report.html").read_text()
    heading, *rows = (tmp_path / "figures/audit_layers.csv").read_text().splitlines()
    assert "precision_low" in heading and len(rows) == len(ROWS)


def true_counts(study, by):
    """The findings by `by`, which is given a mention's phrase and attributes."""
    lines = (line for row in export(study) for line in row["text"].splitlines())
    return Counter(by(*m[1:]) for line in lines for m in GOLD[line.strip()][0] if m[0] == "finding")


def negation(phrase, attributes):
    return str("negated" in attributes).lower()


def affirmed_code(phrase, attributes):
    return not attributes and f"X:{CODES[phrase]}"


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("open", "sentence"),
        ("finished", "document"),
        pytest.param("open", "document", marks=pytest.mark.slow),
        pytest.param("finished", "sentence", marks=pytest.mark.slow),
    ],
)
def test_counts_by_an_attribute_or_a_code_hold(copy_of, name, unit):
    study = copy_of(name)
    assert study.json("count", "--by=negated", "--types=finding")["state"] == "unknown"
    answer(study, *draw(study, 90 if unit == "sentence" else 25, f"--unit={unit}"))
    questions = {negation: ["--by=negated"], affirmed_code: ["--by=code", "--where=negated=false"]}
    for is_whole in (False, True):
        for by, flags in questions.items():
            facts, truth = study.json("count", "--types=finding", *flags), true_counts(study, by)
            rows = {row["group"]: row["mentions"] for row in facts["rows"] if row["group"]}
            assert rows.keys() == truth.keys() - {False}
            assert facts["state"] == ("exact" if is_whole else "estimated")
            assert all(row["low"] <= truth[group] <= row["high"] for group, row in rows.items())
        if not is_whole:
            answer(study, *draw(study, 5_000, f"--unit={unit}"))


def test_a_code_that_is_given_by_another_of_its_ids_is_the_same_code(copy_of):
    study, asked = copy_of("open"), []
    rows = "".join(f"{code}\tName {code}\t{phrase}\tOld{code}\n" for phrase, code in CODES.items())
    (study.root / "codes.tsv").write_text("id\tname\tsynonyms\tother_ids\n" + rows)
    (ann,) = draw(study, 90)
    for prefix in ("X:", "X:Old"):
        ann.write_text(as_ann(ann.with_suffix(".txt").read_text()).replace("X:", prefix))
        study("import", "--annotated", ann)
        questions = "--by=code", "--where=code=C3", "--where=code=OldC3"
        counts = [study.json("count", "--types=finding", flag)["rows"] for flag in questions]
        assert counts[1] == counts[2] and counts[1][0]["marked"]
        asked.append((counts, figures(study.json("audit"))["codes", None]))
        study("undo")
    assert asked[0] == asked[1]


def test_counts_have_nested_mentions_and_shares_of_affirmed_ones(copy_of):
    answer(study := copy_of("open"), *draw(study, 25, "--unit=document"))
    notes = [[GOLD[line.strip()][0] for line in r["text"].splitlines()] for r in export(study)]
    notes = [[mention for line in note for mention in line] for note in notes]
    (sites,) = study.json("count", "--types=site")["rows"]
    assert sites["mentions"]["estimate"] == sum(m[0] == "site" for note in notes for m in note)
    flags = "--types=finding", "--where=code=C3", "--where=negated=false", "--share"
    (fever,) = study.json("count", *flags)["rows"]
    share = sum(("finding", "fever", {}) in note for note in notes) / len(notes)
    assert share - 0.25 < fever["share"]["low"] <= share <= fever["share"]["high"] < share + 0.25
