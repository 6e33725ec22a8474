"""A saved model finds the encoder that it was trained on, wherever that is, and takes no other."""

import json
import shutil
from importlib.util import find_spec

import distributed
import numpy as np
import pytest
import spacy

import pal as library
import pal.spacy_component  # an installed PAL has an entry point for this
from pal.errors import PalError
from pal.learning.encoders import hub, source
from tests.encoders import make_model, make_weights, save_weights
from tests.helpers import make_project

NAME, OLD, NEW = "some/bert", "1" * 40, "2" * 40
NOTE = "We stopped amozole and started flupril for back pain."
NO_TORCH = pytest.mark.skipif(not find_spec("torch"), reason="the encoder extra is not installed")
ON_BOTH_RUNTIMES = pytest.mark.parametrize("runtime", [None, pytest.param("torch", marks=NO_TORCH)])


@pytest.fixture(autouse=True)
def hub_cache(tmp_path, monkeypatch):
    """An empty cache, and a current folder that holds nothing."""
    monkeypatch.setattr(hub._client("constants"), "HF_HUB_CACHE", str(tmp_path / "cache"))
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    return tmp_path / "cache"


@pytest.fixture
def save(tmp_path, pal):
    """Trains a project on an encoder, and returns the saved model's file."""

    def train_and_save(encoder, runtime=None):
        settings = f"encoder = {str(encoder)!r}\nencoder_runtime = {runtime!r}"
        pal("tag", root := make_project(tmp_path / "work/study", settings=settings), "--save-model")
        return root / "saved_model/model.npz"

    return train_and_save


def cache_as_main(hub_cache, commit, seed=0):
    repository = hub_cache / "models--some--bert"
    snapshot = make_model(repository / "snapshots" / commit, weights=make_weights("bert", seed))
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs/main").write_text(commit)
    return snapshot


def tagged(model_file):
    """What a new process would give."""
    source._LAST_MATCH.clear()
    chunks = library.load(model_file).tag(NOTE)
    assert chunks
    return chunks


def description_of(model_file):
    return json.loads(np.load(model_file)["description"].tobytes())


def rewrite(model_file, description):
    content = np.frombuffer(json.dumps(description).encode(), np.uint8)
    np.savez(model_file, **dict(np.load(model_file)) | {"description": content})


def make_format_2(model_file, encoder):
    description = description_of(model_file)
    (feature,) = description["token_features"]
    feature["name"] = str(encoder)
    del feature["pin"]
    rewrite(model_file, description | {"format": 2})


@ON_BOTH_RUNTIMES
def test_a_new_revision_in_the_cache_changes_nothing(hub_cache, save, runtime):
    old = cache_as_main(hub_cache, OLD)
    expected = tagged(model_file := save(NAME, runtime))
    new = cache_as_main(hub_cache, NEW, seed=1)
    assert tagged(model_file) == expected
    shutil.rmtree(old)
    with pytest.raises(PalError, match=rf"(?s)model.safetensors differs.*--revision {OLD}\n"):
        tagged(model_file)
    shutil.copy(make_model(hub_cache / "spare") / "model.safetensors", new)
    assert tagged(model_file) == expected  # a revision that changed only the model card


def test_a_part_of_a_new_revision_hides_no_whole_one(hub_cache, save):
    cache_as_main(hub_cache, OLD)
    expected = tagged(model_file := save(NAME))
    (cache_as_main(hub_cache, NEW) / "model.safetensors").unlink()
    assert tagged(model_file) == expected
    make_format_2(model_file, NAME)
    assert tagged(model_file) == expected
    assert hub.find(NAME).name == OLD  # so training downloads nothing


def test_the_command_for_a_damaged_snapshot_replaces_its_files(hub_cache, save):
    snapshot = cache_as_main(hub_cache, OLD)
    model_file = save(NAME)
    (snapshot / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(PalError, match=f"--revision {OLD} --force-download"):
        tagged(model_file)


@ON_BOTH_RUNTIMES
def test_the_folder_of_the_manuals_recipe_serves_though_it_has_fewer_files(
    hub_cache, save, tmp_path, runtime
):
    snapshot = cache_as_main(hub_cache, OLD)
    (snapshot / "special_tokens_map.json").write_text('{"cls_token": "[CLS]"}')
    expected = tagged(model_file := save(NAME, runtime))
    shutil.rmtree(hub_cache)
    make_model(tmp_path / "empty" / NAME)
    assert tagged(model_file) == expected


def test_a_folder_of_that_name_with_other_weights_is_passed_over(hub_cache, save, tmp_path):
    cache_as_main(hub_cache, OLD)
    expected = tagged(model_file := save(NAME))
    make_model(tmp_path / "empty" / NAME, weights=make_weights("bert", seed=1))
    assert tagged(model_file) == expected


CHANGES = {
    "its model.safetensors differs": lambda folder: save_weights(
        folder / "model.safetensors", make_weights("bert", seed=1)
    ),
    "its config.json differs": lambda folder: make_model(folder, num_attention_heads=2),
    "its tokenizer.json differs": lambda folder: (folder / "tokenizer.json").write_text("{}"),
    "it has no tokenizer_config.json": lambda folder: (folder / "tokenizer_config.json").unlink(),
    "it has pytorch_model.bin": lambda folder: (folder / "model.safetensors").rename(
        folder / "pytorch_model.bin"
    ),
}


@ON_BOTH_RUNTIMES
def test_a_folder_that_has_changed_is_refused_also_by_a_model_in_use(save, tmp_path, runtime):
    folder = make_model(tmp_path / "work/study/bert")
    model = library.load(save("bert", runtime))
    expected = model.tag(NOTE)
    for cause, change in CHANGES.items():
        change(folder)
        with pytest.raises(PalError, match=f"bert: {cause}") as refusal:
            model.tag(NOTE)
        assert "hf download" not in str(refusal.value)
        shutil.rmtree(folder)
        make_model(folder)
        assert model.tag(NOTE) == expected


@ON_BOTH_RUNTIMES
@pytest.mark.parametrize(
    "setting", ["models/bert", "../shared/bert", "{root}/models/bert", "~/study/models/bert"]
)
def test_a_project_can_move(save, tmp_path, monkeypatch, pal, setting, runtime):
    root = tmp_path / "work/study"
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(root.parent))
    make_model(root.parent / "shared/bert" if "shared" in setting else root / "models/bert")
    expected = tagged(model_file := save(setting.format(root=root), runtime))
    (feature,) = description_of(model_file)["token_features"]
    assert feature["name"] in ("models/bert", "../shared/bert")
    assert tmp_path.name.encode() not in model_file.read_bytes()
    model_file = root.parent.rename(tmp_path / "moved") / "study/saved_model/model.npz"
    assert tagged(model_file) == expected
    (note := tmp_path / "note.txt").write_text(NOTE)
    source._LAST_MATCH.clear()
    pal("tag", None, "--model", model_file, "--text", note, "--output", "out.jsonl")
    chunks = json.loads((tmp_path / "empty/out.jsonl").read_text())["chunks"]
    assert [chunk["text"] for chunk in chunks] == [chunk.text for chunk in expected]


@pytest.mark.parametrize("copy", ["models/bert", "bert", "renamed", ".", "../empty/models/bert"])
def test_a_copy_of_the_file_works_with_the_folder_beside_it(save, tmp_path, copy):
    folder = make_model(tmp_path / "work/study/models/bert")
    expected = tagged(model_file := save("models/bert"))
    (target := tmp_path / "target").mkdir()
    shutil.copy(model_file, target)
    shutil.copytree(folder, (target / copy).resolve(), dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "work")
    assert tagged(target / "model.npz") == expected


def test_a_folder_far_from_the_model_is_found_by_a_bookmark_or_a_project(
    save, tmp_path, bookmarks_dir, pal
):
    folder = make_model(tmp_path / "opt/models/bert")
    expected = tagged(model_file := save(folder))
    assert description_of(model_file)["token_features"][0]["name"] == "bert"
    copy = shutil.copy(model_file, tmp_path / "empty")
    assert tagged(copy) == expected
    shutil.rmtree(bookmarks_dir)
    with pytest.raises(PalError, match="beside the model's file"):
        tagged(copy)
    assert "Tagged" in pal("tag", tmp_path / "work/study", "--model", copy).out


def test_a_model_is_saved_though_no_bookmark_can_be_written(save, tmp_path, bookmarks_dir):
    (bookmarks_dir / "pal").write_text("in the way")
    make_model(tmp_path / "work/study/bert")
    assert tagged(save("bert"))


def test_a_spacy_pipeline_finds_the_folder_and_refuses_another(save, tmp_path):
    def entities(nlp):
        source._LAST_MATCH.clear()
        return [(entity.text, entity._.confidence) for entity in nlp(NOTE).ents]

    make_model(tmp_path / "work/study/models/bert")
    expected = [(chunk.text, chunk.confidence) for chunk in tagged(save("models/bert"))]
    root = (tmp_path / "work/study").rename(tmp_path / "work/moved")
    nlp = spacy.blank("en")
    nlp.add_pipe("pal", config={"model": str(root / "saved_model/model.npz")})
    assert entities(nlp) == expected
    nlp.to_disk(pipeline := tmp_path / "pipeline")
    assert tmp_path.name.encode() not in (pipeline / "pal/model.npz").read_bytes()
    assert entities(spacy.load(pipeline)) == expected
    folder = (root / "models/bert").rename(pipeline / "bert")
    shutil.rmtree(root)
    assert entities(spacy.load(pipeline)) == expected
    save_weights(folder / "model.safetensors", make_weights("bert", seed=1))
    with pytest.raises(PalError, match=r"model\.safetensors differs"):
        entities(spacy.load(pipeline))


def test_a_dask_worker_uses_the_revision_of_the_training_or_none(hub_cache, tmp_path, pal):
    """Only the worker has the encoder, in a cache of its own."""
    root = make_project(tmp_path / "study", settings=f"encoder = {NAME!r}")
    cache_as_main(hub_cache, OLD)
    pal("tag", root, "--save-model")
    tag = ("tag", root, "--model", root / "saved_model/model.npz", "--overwrite")
    pal(*tag)
    expected = (root / "export/tagged.jsonl").read_text()
    shutil.rmtree(hub_cache)
    cache_as_main(workers_cache := tmp_path / "worker", NEW, seed=1)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    variables = {"HF_HUB_CACHE": str(workers_cache), "HF_HOME": str(tmp_path / "home")}
    with distributed.LocalCluster(n_workers=1, env=variables, **options) as cluster:
        on_cluster = (*tag, "--scheduler", cluster.scheduler_address)
        assert f"--revision {OLD}" in pal(*on_cluster, fails=True).err
        make_model(workers_cache / "models--some--bert/snapshots" / OLD)
        pal(*on_cluster)
    assert (root / "export/tagged.jsonl").read_text() == expected


def test_a_model_of_format_2_goes_by_the_name_until_it_is_saved_again(save, tmp_path):
    folder = make_model(tmp_path / "work/study/models/bert")
    expected = tagged(model_file := save("models/bert"))
    make_format_2(model_file, folder)
    assert tagged(model_file) == expected
    root = (tmp_path / "work/study").rename(tmp_path / "moved")
    model_file = root / "saved_model/model.npz"
    assert tagged(model_file) == expected
    model_file.write_bytes(library.load(model_file).to_bytes())
    assert tmp_path.name.encode() not in model_file.read_bytes()
    root = root.rename(tmp_path / "moved again")
    model_file = root / "saved_model/model.npz"
    assert tagged(model_file) == expected
    save_weights(root / "models/bert/model.safetensors", make_weights("bert", seed=1))
    with pytest.raises(PalError, match=r"model\.safetensors differs"):
        tagged(model_file)


def test_a_model_of_format_2_can_be_saved_again_without_its_encoder(save, tmp_path):
    folder = make_model(tmp_path / "opt/bert")
    expected = tagged(model_file := save(folder))
    make_format_2(model_file, r"C:\Users\anna\bert")
    with pytest.raises(PalError, match="beside the model's file"):
        tagged(model_file)
    model_file.write_bytes(library.load(model_file).to_bytes())
    assert b"anna" not in model_file.read_bytes()
    folder.rename(model_file.parent / "bert")
    assert tagged(model_file) == expected


def test_a_model_of_format_2_does_not_guess_between_revisions(hub_cache, save):
    old = cache_as_main(hub_cache, OLD)
    expected = tagged(model_file := save(NAME))
    make_format_2(model_file, NAME)
    cache_as_main(hub_cache, NEW, seed=1)
    with pytest.raises(PalError, match=rf"(?s)does not say which.*--revision {OLD}"):
        tagged(model_file)
    shutil.copytree(old, NAME)  # as the command in the message does
    assert tagged(model_file) == expected
