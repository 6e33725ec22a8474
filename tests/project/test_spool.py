"""Documents wait on disk and are indexed in parts, with the same result as in one piece."""

import json
import os
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.formats import inputs
from pal.project import ids, index
from pal.project.documents import document, text_key
from pal.project.store import spool
from pal.text.corpus import Corpus
from pal.text.sentences import as_text

TOKEN = st.text("a é\u0800🙂", min_size=1, max_size=20).filter(str.strip)
SENTENCES = st.lists(st.lists(TOKEN, min_size=1, max_size=4).map(tuple), min_size=1, max_size=4)


@given(st.lists(SENTENCES, min_size=1, max_size=3), st.integers(1, 60))
def test_an_index_has_the_ids_and_fingerprints_of_its_sentences(monkeypatch, texts, part):
    monkeypatch.setattr("pal.text.sentences.CHARACTERS_IN_PART", part)
    documents = [document("note", None, as_text(sentences)) for sentences in texts]
    refs, found = [r for d in documents for r in d.refs()], index.index_of(documents, [0, 0, 0])
    assert found.ends.tolist() == [ids.stretch(ref.id)[1] for ref in refs]
    assert found.fingerprints.tolist() == Corpus.of(r.tokens for r in refs).fingerprints.tolist()


@given(st.text("a \n\t\xa0\u200b"), st.integers(1, 9))
def test_a_key_is_that_of_the_words_however_they_are_spaced(monkeypatch, text, part):
    monkeypatch.setattr("pal.text.sentences.CHARACTERS_IN_PART", part)
    assert text_key(text) == ids.key_of(" ".join(text.replace("\u200b", " ").split()))


def write_table(path, texts):
    path.write_text("".join(json.dumps({"text": t, "ward": n}) + "\n" for n, t in enumerate(texts)))
    return path


def test_a_project_is_the_same_when_its_records_wait_on_disk(tmp_path, pal, monkeypatch):
    def project(name):
        table = write_table(tmp_path / "notes.jsonl", ["Å one. Two.", "Three.", "Å one. Two."])
        pal("init", None, root := tmp_path / name / "study", "--types=x", "--text", table)
        pal("add", root, write_table(table, ["New.", "Three.", "Å one. Two.", "Also new."]))
        paths = *sorted(root.glob("documents/*")), root / "unlabelled/unlabelled.csv"
        return [path.read_bytes() for path in paths]

    expected = project("memory")
    monkeypatch.setattr(spool, "BYTES_IN_MEMORY", 1)
    monkeypatch.setattr(inputs, "CHARACTERS_IN_JOB", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    assert project("disk") == expected and len(expected) == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["disk", "memory", "notes.jsonl"]


@pytest.mark.slow
def test_more_text_takes_little_more_memory(tmp_path, pal, monkeypatch):
    def peak(count):
        texts = (f"Note {n} " + "hydroxychloroquine " * 200 for n in range(count))
        table = write_table(tmp_path / "notes.jsonl", texts)
        tracemalloc.start()
        pal("init", None, tmp_path / str(count), "--types=x", "--text", table)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most, table.stat().st_size

    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    peak(1)  # imports, and tables of a fixed size
    (small, few_bytes), (large, many_bytes) = peak(500), peak(1_500)
    assert large - small < (many_bytes - few_bytes) / 2
