"""An encoder in a project and in a saved model."""

import runpy

import numpy as np
import pytest

import pal as library
from pal.errors import PalError
from pal.learning.encoders import loading
from pal.learning.encoders.source import Source
from pal.learning.features.encoder import Encoded, Encoder
from pal.text.corpus import Corpus
from tests.encoders import TEXT, make_model
from tests.helpers import clinic, make_project, sentence, write_notes


def test_only_a_shortlist_of_a_big_pool_is_encoded(tmp_path, pal, encoded, monkeypatch):
    pool = [s.tokens for s in clinic(300)[25:]]
    make_model(tmp_path / "model")
    root = make_project(tmp_path, pool=pool, settings="encoder = 'model'\nencoder_shortlist = 20")
    monkeypatch.setattr("pal.evaluation.stopping.PROBE_SENTENCES", 30)
    pal("select", root)
    assert 25 + 30 <= len(encoded) <= 25 + 20 + 30  # the stopping advice is about this model too


def test_it_finds_words_that_no_label_or_spelling_points_to(tmp_path, pal):
    """With a real small model, if it is here or can be downloaded."""
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        loading.provide(name)
    except PalError as error:
        pytest.skip(str(error))
    drugs = ["aspirin", "morphine", "insulin", "penicillin", "codeine", "heparin"]
    things = ["tables", "gardens", "windows", "horses", "letters", "rivers", "cabin", "machine"]
    labelled = [sentence(f"about [drug {w}] .") for w in drugs] + [
        sentence(f"about {w} .") for w in things
    ]
    root = make_project(tmp_path, labelled, settings=f"encoder = {name!r}")
    pal("tag", root, "--save-model")
    model = library.load(root / "saved_model/model.npz")
    assert [chunk.text for chunk in model.tag("about paracetamol .\n\nabout violin .")] == [
        "paracetamol"
    ]


def test_a_folder_that_holds_no_model_gives_a_message(tmp_path, pal):
    root = make_project(tmp_path, settings="encoder = 'labelled'")
    assert "has no config.json" in pal("select", root, fails=True).err


def test_a_model_keeps_the_runtime_that_it_was_trained_on(tmp_path, monkeypatch):
    source, text = Source(str(make_model(tmp_path))), Corpus.of(TEXT)
    assert Encoded.fit(Encoder(source), text).encoder.runtime == "int8-3"
    assert Encoded.fit(Encoder(source, runtime="int8-2"), text).encoder.runtime == "int8-2"
    with pytest.raises(PalError, match="newer PAL"):
        Encoder(source, runtime="int4-2").vectors(text)
    with pytest.raises(PalError, match="not the encoder that the model was trained on"):
        Encoded(Encoder(source), np.zeros(7), np.ones(7)).describe(text)
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    with pytest.raises(PalError, match=r"to run on torch.*\[encoder\]"):
        Encoder(source, runtime="torch").vectors(text)


def test_removing_a_document_clears_its_vectors(tmp_path, pal):
    write_notes(tmp_path / "notes", {"a": clinic(39)[30:35], "b": clinic(39)[35:]})
    make_model(tmp_path / "study/model")
    root = make_project(tmp_path / "study", pool=[], settings="encoder = 'model'")
    pal("add", root, tmp_path / "notes")
    pal("select", root)
    assert list(root.rglob("encoder*.db"))
    pal("remove", root, "a", "--yes")
    assert not list(root.rglob("encoder*.db*"))


def test_init_says_what_an_encoder_would_download_and_leaves_it_out(tmp_path, pal):
    for language, size in (("en_GB", "500 MB"), ("sv", "1.1 GB")):
        out = pal("init", None, tmp_path / language, "--types=drug", f"--language={language}").out
        assert [size in line for line in out.splitlines() if "An encoder" in line] == [True]
        assert "encoder" not in runpy.run_path(str(tmp_path / language / "settings.py"))


def test_init_names_a_folder_so_that_it_is_found_from_anywhere(tmp_path, pal, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for root, given, expected in (
        ("one", "model", (tmp_path / "model").resolve().as_posix()),
        ("two", "two/model", "model"),
    ):
        make_model(tmp_path / given)
        pal("init", None, root, "--types=drug", "--encoder", given)
        assert runpy.run_path(f"{root}/settings.py")["encoder"] == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--encoder", "study"], "Put the folder first: pal init study --encoder"),
        (["study", "--encoder", "./no/such/model"], "no such folder"),
    ],
)
def test_init_makes_nothing_if_the_encoder_is_wrong(tmp_path, pal, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in pal("init", None, "--types=drug", *arguments, fails=True).err
    assert not list(tmp_path.iterdir())
