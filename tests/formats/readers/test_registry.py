"""What holds for every reader."""

import pickle
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.errors import PalError
from pal.formats.readers.names import FORMS
from pal.formats.readers.registry import READERS, Reader
from pal.formats.standoff.marks import Findings
from tests.formats.readers import writers
from tests.formats.readers.reading import documents, phrases, read_all, spans, tagged
from tests.helpers import ROOT, STYLE, TYPES, sentence

TEXT, SPANS = "Åsa took folic acid for fever .", [(9, 19, "drug"), (24, 29, "disorder")]
SENTENCES = [sentence("Åsa took [drug folic acid] for [disorder fever] .")]
SAMPLES = {
    **{form: own[0](TEXT, SPANS) for form, own in writers.OF_SPANS.items()},
    **{form: own[0](SENTENCES) for form, own in writers.OF_TOKENS.items()},
    "table": {"a.csv": f"id,text\n1,{TEXT}\n"},
    "text": {"a.txt": TEXT},
}
LIMITED_GAPS = {"brat": (" ", "\u00a0"), "pubtator": (" ", "\u00a0")}


def each(table):
    return [
        pytest.param(form, write, id=f"{form}-{number}")
        for form, own in table.items()
        for number, write in enumerate(own)
    ]


def text_of(source):
    return source.text or " ".join(source.sentences[0].tokens)


def test_the_command_line_knows_the_formats_without_loading_them():
    assert tuple(READERS) == FORMS
    code = "import sys, pal.formats.readers.names; assert not {'regex', 'numpy'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


@pytest.mark.parametrize("form", READERS)
def test_every_reader_keeps_the_contract(tmp_path, form):
    files, annotated = SAMPLES[form], form not in ("table", "text")
    source = read_all(tmp_path, files).only
    assert source == read_all(tmp_path, files, form=form).only == pickle.loads(pickle.dumps(source))
    assert (text_of(source), source.checked) == (TEXT, annotated)
    assert phrases(source) == [("drug", "folic acid"), ("disorder", "fever")] * annotated
    assert source.name and source.kind and source.path.is_file()
    assert phrases(read_all(tmp_path, files, types=()).only) == phrases(source)

    bare = read_all(tmp_path, files, ignore_labels=True, empty_is_checked=True).only
    assert (text_of(bare), bare.name, bare.checked, phrases(bare)) == (TEXT, source.name, False, [])

    saved = {
        name: "\ufeff" + own.replace("\r", "").replace("\n", "\r\n") for name, own in files.items()
    }
    if form == "brat":
        saved["a.txt"] = TEXT
    assert phrases(read_all(tmp_path, saved).only) == phrases(source)

    with pytest.raises(PalError, match=r"line \d+: not UTF-8"):
        read_all(
            tmp_path, {n: own.encode().replace(b"took", b"t\xf6ok") for n, own in files.items()}
        )
    with pytest.raises(PalError, match="--group"):
        read_all(tmp_path, files, group="patient")
    empty = read_all(tmp_path, dict.fromkeys(files, ""))
    assert not empty.sources and "1 file with no text" in empty.notes


@pytest.mark.parametrize("form", READERS)
@pytest.mark.parametrize("other", SAMPLES)
def test_a_file_of_another_format_gives_no_traceback(tmp_path, form, other):
    for name, content in SAMPLES[other].items():
        (tmp_path / name).write_bytes(content.encode())
    reader = Reader(STYLE, TYPES, Findings(), form=form)
    try:
        list(reader.sources([tmp_path / next(iter(SAMPLES[other]))]))
    except PalError as error:
        assert str(tmp_path) in str(error)


@pytest.mark.parametrize("form", READERS)
@given(data=st.data())
def test_a_damaged_file_gives_a_message_or_sound_sources(tmp_path, form, data):
    files = dict(SAMPLES[form])
    content = files[name := list(files)[-1]]
    at = data.draw(st.integers(0, len(content)))
    inserted = data.draw(st.sampled_from(["", "\t", "\n", '"', ",", "9", "-", "[", "]", "null"]))
    files[name] = content[:at] + inserted + content[at + data.draw(st.integers(0, 12)) :]
    for name, content in files.items():
        (tmp_path / name).write_bytes(content.encode())
    try:
        sources = list(Reader(STYLE, TYPES, Findings()).sources([tmp_path / next(iter(files))]))
    except PalError:
        return
    for source in filter(lambda source: source.text, sources):
        for mark in source.marks:
            assert all(0 <= start <= end <= len(source.text) for start, end in mark.fragments)


@pytest.mark.parametrize(("form", "write"), each(writers.OF_SPANS))
@given(data=st.data())
def test_spans_come_back_as_they_were_written(tmp_path, form, write, data):
    gaps = {"gaps": LIMITED_GAPS[form]} if form in LIMITED_GAPS else {}
    text, written = data.draw(documents(**gaps))
    source = read_all(tmp_path, write(text, written)).only
    assert (source.text, sorted(spans(source)), source.checked) == (text, sorted(written), True)
    assert [mark.text for mark in source.marks] == [text[a:b] for a, b, _ in spans(source)]


@pytest.mark.parametrize(("form", "write"), each(writers.OF_TOKENS))
@given(written=tagged(), types=st.sampled_from([(), TYPES]))
def test_tagged_tokens_come_back_as_they_were_written(tmp_path, form, write, written, types):
    source = read_all(tmp_path, write(written), types=types).only
    assert (source.sentences, source.marks, source.checked, source.loose) == (
        written,
        [],
        True,
        True,
    )


def test_a_folder_is_read_whole_with_notes_on_what_is_left_out(tmp_path):
    files = {
        "a.csv": "id,text\nb,Sore.\nb,Red.\n" + "".join(f"e{n}, \n" for n in range(12)),
        "b.txt": "Better.",
        "c.txt": "\n",
        "deep/d.conllu": SAMPLES["conllu"]["a.txt"],
        "e.pdf": "",
        "f.ann": "",
        ".git/g.txt": "Hidden.",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode())
    reader = Reader(STYLE, TYPES, Findings())
    assert [source.name for source in reader.sources([tmp_path])] == ["b", "b", "b", "deep/d"]
    kinds, alone, rows, empty, names = reader.findings.notes
    assert "e.pdf" in kinds and "f.ann" in alone and "c.txt" in empty and "b (3 times)" in names
    assert "12 rows" in rows and "e9 in" in rows and "and 2 more" in rows
    with pytest.raises(PalError, match="There is no file or folder"):
        next(reader.sources([tmp_path / "b.txt", tmp_path / "missing"]))
