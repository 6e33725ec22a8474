import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import pal as library
from pal.errors import PalError
from pal.formats.tools import TOOLS
from pal.learning.models.training import KINDS, Trainer
from pal.learning.options import Options
from pal.text.corpus import Corpus
from pal.text.segmentation import segment
from pal.text.sentences import Sentence, Span
from tests.helpers import TYPES, clinic, everywhere, make_project, pool_of, read, snapshot
from tests.learning.test_chain import legal_paths
from tests.tools import correct

pieces = st.sampled_from(
    [" ", " ", ". A", "\n", "\r\n", "😀", "\u2028", "\ufeff", "é", '"', "\t", "药"]
)
letters = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
documents = st.lists(st.one_of(pieces, st.text(letters, max_size=4)), max_size=25).map("".join)


def marks_in(ann):
    rows = [
        line.split("\t")[1] for line in ann.read_bytes().decode().split("\n") if line[:1] == "T"
    ]
    marks = {(int(fields[1]), int(fields[-1]), fields[0]) for fields in map(str.split, rows)}
    return ann.with_suffix(".txt").read_bytes().decode(), marks


@pytest.mark.parametrize("tool", TOOLS)
@settings(max_examples=25)
@given(text=documents, data=st.data())
@pytest.mark.slow
def test_any_text_and_spans_survive_init_a_round_and_export(
    tmp_path_factory, pal, tool, text, data
):
    placed, gold = segment(text, "en"), {}
    assume(placed and len({line.tokens for line in placed}) == len(placed))
    for line in placed:
        cuts = sorted(data.draw(st.sets(st.integers(0, len(line.tokens)), max_size=4)))
        spans = [
            Span(a, b, t)
            for a, b in pairwise(cuts)
            if (t := data.draw(st.sampled_from([None, *TYPES])))
        ]
        gold[line.tokens] = Sentence(line.tokens, tuple(spans))
    folder = tmp_path_factory.mktemp("trip")
    (folder / "doc.txt").write_bytes(text.encode())
    root = folder / "project"
    pal(
        "init",
        None,
        root,
        "--types",
        ",".join(TYPES),
        "--text",
        folder / "doc.txt",
        "--read-as",
        "text",
    )
    pal("select", root, "--format", tool)
    pal("import", root, "--annotated", correct(root, tool, gold.get))
    pal("export", root, "--format", "brat", "--output", folder / "out")
    expected = {
        (*line.extent(span), span.type) for line in placed for span in gold[line.tokens].spans
    }
    assert marks_in(folder / "out/doc.ann") == (text, expected)


@pytest.fixture
def partly(project, pal, tmp_path):
    """Has a document of which only the first sentence is checked."""
    (tmp_path / "doc.txt").write_text("She took  tea.\n\nNo sign of fever was seen.")
    (tmp_path / "doc.ann").write_text("T1\tdrink 10 13\ttea\nT2\tUnchecked 16 42\n")
    pal("add", project, tmp_path / "doc.txt")
    return project


def test_by_default_only_checked_sentences_leave_with_all_their_labels(partly, pal):
    pal("export", partly)
    files = sorted(partly.glob("labelled/*"))
    assert read(partly / "export/corpus.conll") == [s for path in files for s in read(path)]
    pal("export", partly, "--format", "huggingface")
    rows = list(map(json.loads, (partly / "export/corpus.jsonl").read_text().splitlines()))
    assert (len(rows), rows[0]["ner_tags"], rows[0]["offsets"][2]) == (
        26,
        ["O", "O", "B-drink", "O"],
        [10, 13],
    )
    pal("export", partly, "--format", "brat")
    assert marks_in(partly / "export/corpus/doc.ann")[1] == {
        (10, 13, "drink"),
        (16, 42, "Unchecked"),
    }
    assert not list(partly.glob("export/corpus/pool*"))


def test_predictions_are_marked_and_kept_apart(partly, pal):
    pal("export", partly, "--predictions")
    assert len(read(partly / "export/corpus.conll")) == 26
    assert {s.tokens for s in read(partly / "export/corpus.predicted.conll")} == set(
        pool_of(partly)
    )
    pal("export", partly, "--predictions", "--format", "brat")
    ann = (partly / "export/corpus/doc.ann").read_text()
    assert all(
        part in ann for part in ("T2\tdisorder 27 32\tfever", "A1\tPredicted T2", "Unchecked 16 42")
    )
    assert "Predicted T1" not in ann


@pytest.mark.parametrize("command", ["export", "tag"])
def test_output_never_replaces_a_file_or_joins_the_training_data(project, pal, command):
    pal(command, project)
    before = snapshot(project)
    assert "exists" in pal(command, project, fails=True).err
    inside = ["--output", project / "labelled/more.csv", "--overwrite"]
    assert "own data" in pal(command, project, *inside, fails=True).err
    folder = ["--output", project / "export", "--overwrite"]
    assert "is a folder" in pal(command, project, *folder, fails=True).err
    pal(command, project, "--overwrite")
    assert snapshot(project) == before


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_a_saved_model_tags_as_the_project_does(tmp_path, pal, monkeypatch, kind):
    pool = [sentence.tokens for sentence in clinic(600)[60:]]
    settings = f"model_type = {kind!r}\nlexicons = {{'drug': 'terms.txt'}}"
    root = make_project(tmp_path / "project", clinic(60), pool, settings)
    (root / "terms.txt").write_text("amozole\n")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.txt").write_text(text := "😀 No sign of back pain was seen.", "utf-8")
    pal("tag", root, "--text", "new.txt", "--output", "first.jsonl", "--save-model", "model.npz")
    pal("tag", None, "--text", "new.txt", "--output", "second.jsonl", "--model", "model.npz")
    assert (tmp_path / "first.jsonl").read_bytes() == (tmp_path / "second.jsonl").read_bytes()
    (chunk,) = library.load("model.npz").tag(text)
    assert chunk[:4] == (13, 22, "disorder", "back pain")
    row = json.loads((tmp_path / "first.jsonl").read_bytes())
    assert (row["checked"], row["chunks"][0]["confidence"]) == (False, round(chunk.confidence, 4))
    with np.load("model.npz", allow_pickle=False) as archive:
        assert json.loads(archive["description"].tobytes())["format"] == 3


def test_a_file_that_is_no_model_is_refused(project):
    with pytest.raises(PalError, match="not a model that PAL saved"):
        library.load(project / "settings.py")


@pytest.mark.parametrize("kind", KINDS)
def test_a_confidence_is_the_probability_of_all_paths_with_that_chunk(kind):
    model = Trainer(TYPES, Options(model_type=kind)).train(clinic(40))
    corpus = Corpus.of([("of", "back", "pain", "fever"), ("fever", "was")])
    checked = 0
    for tokens, (tagged, confidences) in zip(
        corpus, model.tag_with_confidence(corpus), strict=True
    ):
        (scores,) = model.scan(Corpus.of([tokens]), lambda _, lattice: lattice.scores.astype(float))
        weights = {
            model.states.decode(np.array(path)): np.exp(
                scores[range(len(path)), path].sum() + model.transitions[path[:-1], path[1:]].sum()
            )
            for path in legal_paths(model.states, len(tokens))
        }
        for span, confidence in zip(tagged.spans, confidences, strict=True):
            share = sum(w for spans, w in weights.items() if span in spans) / sum(weights.values())
            assert confidence == pytest.approx(share)
            checked += 1
    assert checked


def test_an_export_cannot_come_back_as_checked_or_double_anything(partly, pal):
    before = everywhere(partly)
    pal("export", partly, "--format", "brat", "--output", out := partly.parent / "out")
    assert (
        "Nothing has changed" in pal("import", partly, "--annotated", out / "doc", fails=True).err
    )
    assert "already added: 1 document (doc)" in pal("add", partly, out / "doc.txt").out
    assert everywhere(partly) == before
