import json

import pytest

from pal.project import access
from pal.project.folders import locate
from pal.text.scores import score_by_type
from pal.workflow.training.resources import train_model
from tests.helpers import LABELS, clinic, everywhere, latest, make_project, read, snapshot
from tests.tools import correct, latest_batch

DATA = clinic(200)
GOLD = {sentence.tokens: sentence for sentence in DATA}


@pytest.fixture
def flawed(tmp_path):
    labelled = DATA[:90]
    first, second = [n for n, sentence in enumerate(labelled) if len(sentence.spans) == 2][3:5]
    labelled[first] = labelled[first].with_spans(labelled[first].spans[1:])
    spans = labelled[second].spans
    other = "drug" if spans[1].type == "disorder" else "disorder"
    labelled[second] = labelled[second].with_spans([spans[0], spans[1]._replace(type=other)])
    root = make_project(tmp_path, labelled, settings="nr_of_cross_validation_splits = 3")
    seed = root / "labelled/seed.csv"
    seed.write_bytes(seed.read_bytes().replace(b"\t", b" NN ").replace(b"\n", b"\r\n"))
    return root, [
        DATA[first].tokens[DATA[first].spans[0].start],
        DATA[second].tokens[spans[1].start],
    ]


def test_planted_mistakes_come_first_with_their_lines(flawed, pal):
    root, words = flawed
    findings = json.loads(pal("check", root, "--json").out)["findings"]
    lines = (root / "labelled/seed.csv").read_text().splitlines()
    assert {lines[finding["line"] - 1].split()[0] for finding in findings[:2]} == set(words)


@pytest.mark.parametrize("tool", ["brat", "label-studio"])
def test_a_review_corrects_the_labels_where_they_stand(flawed, pal, tool):
    root, _ = flawed
    seed, sentences = root / "labelled/seed.csv", everywhere(root)
    pal("check", root, "--batch", "--limit", 2, "--format", tool)
    corrected, before = correct(root, tool, GOLD.get), snapshot(root)
    pal("import", root, "--annotated", corrected)
    assert (read(seed), everywhere(root)) == (DATA[:90], sentences)
    assert seed.read_bytes().count(b" NN ") == before["labelled/seed.csv"].count(b" NN ")
    assert "already imported" in pal("import", root, "--annotated", corrected, fails=True).err
    pal("undo", root)
    assert snapshot(root) == before


def test_a_review_does_not_overwrite_a_later_correction(flawed, pal):
    root, _ = flawed
    pal("check", root, "--batch", "--limit", 2)
    seed = root / "labelled/seed.csv"
    seed.write_bytes(seed.read_bytes().replace(b". NN O", b". NN B-dot"))
    result = pal("import", root, "--annotated", correct(root, "brat", GOLD.get), fails=True)
    assert "changed since the review went out" in result.err


def test_older_sentences_do_not_teach_that_an_added_type_is_absent(tmp_path, pal):
    old = [sentence.only(["drug"]) for sentence in DATA[:80]]
    pool = [sentence.tokens for sentence in DATA[80:120]]
    root = make_project(tmp_path, old, pool, "minority_classes = ['B-drug', 'I-drug']")
    pal("status", root)
    (root / "settings.py").write_text(LABELS + "nr_of_samples = 25")
    assert "disorder is newer than 80 labelled sentences" in pal("select", root).out
    pal("import", root, "--annotated", correct(root, "brat", GOLD.get))
    model = train_model(access.snapshot(locate(str(root))))
    assert (
        score_by_type(DATA[120:], model.tag(s.tokens for s in DATA[120:]))["disorder"].recall > 0.9
    )

    pal("check", root, "--new-types", "--batch", "--limit", 70)
    assert latest_batch(root).sentences[0] == GOLD[latest_batch(root).sentences[0].tokens]
    pal("import", root, "--annotated", correct(root, "brat", GOLD.get))
    assert "disorder is newer than 10 labelled sentences" in pal("status", root).out


def test_a_type_that_the_files_already_have_is_not_new(tmp_path, pal):
    root = make_project(tmp_path, settings="minority_classes = ['B-drug', 'I-drug']")
    pal("status", root)
    (root / "settings.py").write_text(LABELS)
    assert "newer than" not in pal("status", root).out


def test_a_type_added_straight_after_init_is_noticed(project, pal, tmp_path):
    (tmp_path / "old.conll").write_text("Took\tO\ntea\tB-drug\n")
    pal("init", None, tmp_path / "new", "--text", tmp_path / "old.conll")
    (tmp_path / "new/settings.py").write_text(LABELS)
    assert "disorder is newer than 1 labelled" in pal("status", tmp_path / "new").out


def test_a_review_keeps_the_names_of_unlisted_types(flawed, pal):
    root, _ = flawed
    seed = root / "labelled/seed.csv"
    seed.write_bytes(before := seed.read_bytes().replace(b". NN O", ". NN B-födelse.år".encode()))
    pal("check", root, "--batch")
    pal("import", root, "--annotated", latest(root))
    assert seed.read_bytes() == before
