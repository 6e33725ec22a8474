"""Saved models: what they hold, and that they tag as they did."""

import json
import zipfile

import numpy as np
import pytest

import pal as library
from pal.errors import PalError
from pal.learning.archive import schema
from pal.learning.features.feature_sets import Resources
from pal.learning.features.lexicons import Lexicons
from pal.learning.features.patterns import Patterns
from pal.learning.features.pretraining import learn_vectors
from pal.learning.features.vocabulary import Sealed, numbered, seal
from pal.learning.features.word_vectors import WordVectors
from pal.learning.layers.describer import Describer
from pal.learning.models.training import KINDS, Trainer
from pal.learning.options import Options
from pal.tagger import Tagger
from pal.text.corpus import Corpus
from tests.helpers import TYPES, clinic, sentence

SECRETS = ["Zebulon", "Quillfeather", "xanthitis", "Åkerblom"]
LABELLED = [*clinic(40), *[sentence("Zebulon Quillfeather has [disorder xanthitis] .")] * 2]
TEXT = [s.tokens for s in (*clinic(600), *LABELLED, *[sentence("Åkerblom came .")] * 3)]
NEW = [*TEXT[100:130], *TEXT[-4:], ("zzzole", "for", "folic", "acid")]


@pytest.fixture(scope="module")
def resources():
    words = [*SECRETS, "took", "fever", "pain", "for"]
    vectors = np.random.default_rng(0).normal(size=(len(words), 3)).astype(np.float32)
    return Resources(
        word_vectors=WordVectors(numbered(words), vectors),
        pool_vectors=learn_vectors(Corpus.of(TEXT), seed=1),
        lexicons=Lexicons.of({"drug": ["folic acid", "amozole"], "disorder": ["xanthitis"]}),
        patterns=Patterns({"drug": [r"\w+zole"]}),
    )


@pytest.fixture(scope="module", params=KINDS)
def saved(request, resources, tmp_path_factory):
    """A model with every feature that needs no download, and its file."""
    options = Options(request.param, whether_to_use_word2vec=True, whether_to_use_clustering=True)
    tagger = Tagger(Describer(Trainer(TYPES, options, resources).train(LABELLED)), "en")
    (path := tmp_path_factory.mktemp("saved") / "model.npz").write_bytes(tagger.to_bytes())
    return tagger, path


def rewritten(path, folder, change):
    arrays = dict(np.load(path))
    description = json.loads(arrays["description"].tobytes())
    change(description, arrays)
    arrays["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    np.savez(folder / "changed.npz", **arrays)
    return folder / "changed.npz"


def test_it_tags_as_it_did_and_saves_again_to_the_same_arrays(saved, tmp_path):
    tagger, path = saved
    before, after = (sum(model.tag_tokens(NEW), []) for model in (tagger, library.load(path)))  # noqa: RUF017
    assert [chunk[:4] for chunk in after] == [chunk[:4] for chunk in before] != []
    assert [c.confidence for c in after] == pytest.approx([c.confidence for c in before], abs=1e-4)
    (again := tmp_path / "again.npz").write_bytes(library.load(path).to_bytes())
    assert library.load(again).tag_tokens(NEW) == library.load(path).tag_tokens(NEW)


def test_no_word_is_spelt_out_in_the_file_or_a_repr(saved):
    tagger, path = saved
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist())).lower()
    shown = [repr(model) + repr(model.describer) for model in (tagger, library.load(path))]
    for word in map(str.lower, (*SECRETS, "patient", "amozole", "folic", "morning")):
        assert not any(word[1:].encode(code) in content for code in ("utf-8", "utf-32-le"))
        assert word not in "".join(shown).lower()


def test_nothing_tells_the_order_in_which_words_were_met():
    words = [f"word{number}" for number in range(50)]
    (_, hashes, numbers), (_, backwards, _) = (
        seal(numbered(w), b"a") for w in (words, words[::-1])
    )
    assert hashes.tolist() == backwards.tolist() == sorted(hashes.tolist())
    assert set(hashes.tolist()).isdisjoint(seal(numbered(words), b"b")[1].tolist())
    sealed = Sealed(b"a", dict(zip(hashes.tolist(), numbers.tolist(), strict=True)))
    assert [sealed.get(word, -1) for word in (*words, "other")] == [*range(50), -1]


def test_the_description_has_the_names_of_the_format(saved):
    description = json.loads(np.load(saved[1])["description"].tobytes())
    assert " ".join(description) == (
        "format language types roles per_token chunks word_features token_features weights "
        "transitions calibration layers"
    )
    features = [feature["feature"] for feature in description["word_features"]]
    kinds = {feature["kind"] for feature in features + description["token_features"]} - {
        "pool_vectors"
    }
    assert kinds == {"spelling", "vectors", "clusters", "lexicons", "patterns"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda description, arrays: description.update(format=schema.FORMAT + 1), "newer PAL"),
        (lambda description, arrays: description.pop("types"), "damaged"),
        (lambda description, arrays: description["word_features"].pop(), "damaged"),
        (lambda description, arrays: arrays.pop("array0"), "damaged"),
    ],
)
def test_a_file_that_does_not_fit_the_schema_is_refused(saved, tmp_path, change, cause):
    with pytest.raises(PalError, match=cause):
        library.load(rewritten(saved[1], tmp_path, change))
