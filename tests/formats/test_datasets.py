"""The Hugging Face files, as the `datasets` library loads them."""

from dataclasses import replace
from itertools import permutations

import pytest

from pal.formats.corpora import Entry, Text
from tests.formats.test_corpora import document, written
from tests.helpers import TYPES, sentence

PLAIN = Text("plain", None, [Entry(sentence("Nothing here ."), "checked")] * 20)


def test_each_row_shows_the_type_of_every_field():
    content = "".join(written("huggingface", [PLAIN, document("a", "predicted")]).values())
    assert "null" not in content and "[]" not in content


@pytest.fixture
def load(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    def load(paths):
        files = {f"split{number}": str(path) for number, path in enumerate(paths)}
        # The types are taken from the first chunk, which is otherwise 10 MB.
        options = {"cache_dir": str(tmp_path / "cache"), "chunksize": 1000}
        return list(datasets.load_dataset("json", data_files=files, **options).values())

    return load


def test_the_files_load_together_in_any_order_however_plain_their_start(tmp_path, load):
    partial = Entry(replace(sentence("[drug Amox]"), unknown=frozenset(TYPES)), "checked")
    texts = [PLAIN, Text("b", None, [partial])]
    texts.append(document("a", "checked", "test", "held_out", "predicted"))
    for name, content in written("huggingface", texts).items():
        (tmp_path / name).write_text(content)
    paths = [tmp_path / f"x{part}.jsonl" for part in ("", ".test", ".held_out", ".predicted")]
    for first in list(permutations(paths))[::6]:
        splits = dict(zip(first, load(first), strict=True))
        assert [len(splits[path]) for path in paths] == [22, 1, 1, 1]
    assert splits[paths[0]][20]["unchecked_types"] == "disorder drug"
    assert splits[paths[3]][0] == {
        "tokens": ["Took", "Amox", "."],
        "ner_tags": ["O", "B-drug", "O"],
        "checked": False,
        "repeated": False,
        "unchecked_types": "",
        "document": "a",
        "offsets": [[36, 40], [41, 45], [46, 47]],
        "confidences": [1.0, 0.5, 1.0],
    }


def test_what_export_and_tag_write_loads_together(project, pal, load):
    (text := project / "new.txt").write_text("No sign of fever was seen.")
    pal("export", project, "--format", "huggingface", "--predictions")
    pal("tag", project, "--format", "huggingface", "--text", text)
    names = ("corpus", "corpus.predicted", "tagged")
    splits = load(project / f"export/{name}.jsonl" for name in names)
    assert [len(split) for split in splits] == [25, 35, 1]
