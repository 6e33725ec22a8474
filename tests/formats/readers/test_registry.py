"""What holds for every reader."""

import json
import pickle
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.errors import PalError
from pal.formats.readers.names import FORMS
from pal.formats.readers.registry import READERS, Reader
from pal.formats.standoff.marks import Findings
from tests.formats.readers import writers
from tests.formats.readers.reading import documents, lines, phrases, read_all, spans, tagged
from tests.formats.readers.samples import PACKED, RAW, SAMPLES, SENTENCES, SPANS, TEXT, saved_in
from tests.helpers import ROOT, STYLE, TYPES

EVERY_FORM = [pytest.param(form, marks=[pytest.mark.slow] * (form == "docbin")) for form in READERS]
LIMITED_GAPS = {"brat": (" ", "\u00a0"), "pubtator": (" ", "\u00a0")}


def each(table):
    return [
        pytest.param(form, write, id=f"{form}-{number}")
        for form, writers in table.items()
        for number, write in enumerate(writers)
    ]


def text_of(source):
    return (source.text or "").strip() or " ".join(source.sentences[0].tokens)


def test_the_command_line_knows_the_formats_without_loading_them():
    assert tuple(READERS) == FORMS
    code = "import sys, pal.formats.readers.names; assert not {'regex', 'numpy'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


@pytest.mark.parametrize("form", EVERY_FORM)
def test_every_reader_keeps_the_contract(tmp_path, form):
    files, annotated = PACKED[form]() if form in PACKED else SAMPLES[form], form not in RAW
    types = ["concept"] * 2 if form == "medcat" else ["drug", "disorder"]
    source = read_all(tmp_path, files).only
    assert source == read_all(tmp_path, files, form=form).only == pickle.loads(pickle.dumps(source))
    assert (text_of(source), source.checked) == (TEXT, annotated)
    assert phrases(source) == [(types[0], "folic acid"), (types[1], "fever")] * annotated
    assert source.name and source.kind and source.path.is_file()
    if form != "tei":  # in which an element of any name can be a type
        assert phrases(read_all(tmp_path, files, types=()).only) == phrases(source)
    with pytest.raises(PalError, match="--group"):
        read_all(tmp_path, files, group="patient")

    bare = read_all(tmp_path, files, ignore_labels=True, empty_is_checked=True).only
    assert (text_of(bare), bare.name, bare.checked, phrases(bare)) == (TEXT, source.name, False, [])

    if form in PACKED:
        return
    saved = {
        name: "\ufeff" + content.replace("\r", "").replace("\n", "\r\n")
        for name, content in files.items()
    }
    if form in ("brat", "ehost"):
        saved[next(iter(files))] = TEXT
    assert phrases(read_all(tmp_path, saved).only) == phrases(source)

    with pytest.raises(PalError, match=r"line \d+: not UTF-8"):
        read_all(
            tmp_path,
            {n: content.encode().replace(b"took", b"t\xf6ok") for n, content in files.items()},
        )
    empty = read_all(tmp_path, dict.fromkeys(files, ""))
    assert not empty.sources and "1 file with no text" in empty.notes


@pytest.mark.parametrize("form", READERS)
def test_a_file_of_another_format_gives_no_traceback(tmp_path, form):
    for other, files in SAMPLES.items():
        (tmp_path / other).mkdir()
        saved_in(tmp_path / other, files)
        for name in files:
            try:
                list(Reader(STYLE, TYPES, Findings(), form=form).sources([tmp_path / other / name]))
            except PalError as error:
                assert str(tmp_path) in str(error)


@pytest.mark.parametrize("suffix", [".xml", ".xmi", ".json", ".jsonl", ".txt", ".dat"])
@pytest.mark.parametrize(
    "content",
    [
        f'<?xml version="1.0"?>\n<notes><note>{TEXT}</note></notes>',
        f'<?xml version="1.0"?>\n<notes><note body="{TEXT}"/></notes>',
        f"<DOC>\n<DOCNO>7</DOCNO>\n<BODY>\n{TEXT}\n</BODY>\n</DOC>\n",
        "<name>Åsa</name> took <drug>folic acid</drug>",
        lines({"report": {"lines": [TEXT]}}),
        json.dumps([{"body": TEXT, "kind": "note"}], indent=1),
        json.dumps([TEXT, TEXT], indent=1),
        json.dumps([TEXT.split()] * 9, indent=1),
        lines(TEXT.split(), TEXT.split()),
        f"```json\n{lines({'text': TEXT})}```",
        f"DATA = {[(TEXT, {'entities': SPANS})]}",
    ],
    ids=lambda content: content[:12],
)
def test_unknown_structure_is_never_taken_for_prose(tmp_path, suffix, content):
    for ignore_labels in (False, True):
        with pytest.raises(PalError, match=f"a{suffix}"):
            read_all(tmp_path, {f"a{suffix}": content}, ignore_labels=ignore_labels)
    assert read_all(tmp_path, {f"a{suffix}": content}, form="text").only.text == content


@pytest.mark.parametrize("form", [form for form in SAMPLES if form != "table"])
def test_a_file_with_the_wrong_suffix_is_never_taken_for_prose(tmp_path, form):
    with suppress(PalError):
        source = read_all(tmp_path, {"b.txt": list(SAMPLES[form].values())[-1]}).only
        assert text_of(source) == TEXT


@pytest.mark.parametrize(
    "text", ["<NAME> was seen.\nBP <90, HR >60.", "[1]\nA note.", "CO<sub>2</sub>"]
)
def test_prose_may_have_brackets(tmp_path, text):
    result = read_all(tmp_path, {"a.txt": text})
    assert (result.only.text, "the tags in" in result.notes) == (text, "</" in text)


def test_prose_with_tags_of_its_own_is_taken_only_if_labels_are_ignored(tmp_path):
    files = {"a.txt": "Åsa took <drug>folic acid</drug> for fever."}
    with pytest.raises(PalError, match="<drug>"):
        read_all(tmp_path, files)
    assert "the tags in 1 file" in read_all(tmp_path, files, ignore_labels=True).notes


def with_text(suffix, text, calm_rows=60):
    rows = [{"text": each} for each in (*[TEXT] * calm_rows, text)]
    return {f"a{suffix}": lines(*rows) if suffix == ".jsonl" else f"{TEXT}\n" * 2_000 + text}


@pytest.mark.parametrize("suffix", [".txt", ".md", ".jsonl"])
@pytest.mark.parametrize(
    "marked",
    [
        "<Drug>zinc</Drug>",
        '<e type="drug">zinc</e>',
        "[zinc](drug)",
        "[zinc](drug:Zn)",
        '[zinc]{"entity": "drug", "role": "dose"}',
    ],
)
def test_markup_that_names_a_type_is_refused_wherever_it_stands(tmp_path, suffix, marked):
    files = with_text(suffix, f"Took {marked}.")
    with pytest.raises(PalError, match=r"has markup.*--read-as"):
        read_all(tmp_path, files)
    assert "the tags in 1 file" in read_all(tmp_path, files, ignore_labels=True).notes
    form = "table" if suffix == ".jsonl" else "text"
    assert marked in read_all(tmp_path, files, form=form).sources[-1].text


@pytest.mark.parametrize("suffix", [".txt", ".md", ".jsonl"])
@pytest.mark.parametrize(
    ("text", "is_named"),
    [
        ("<NAME> has a<b<br>and [DRUG] (drug)", False),
        ("See [it](https://a.org/drug), [it](drug.md), [it](#drug) or [us](mailto:drug)", False),
        ('<b>No</b> <span class="drug">zinc</span> <italic>here</italic><o:p></o:p>', True),
        ("See the [terms](LICENSE)", True),
    ],
)
def test_links_placeholders_and_formatting_stay_text(tmp_path, suffix, text, is_named):
    result = read_all(tmp_path, with_text(suffix, text, calm_rows=0))
    assert result.only.text.endswith(text) and ("the tags in" in result.notes) == is_named


def test_other_tags_are_refused_only_if_most_rows_have_them(tmp_path):
    text = "Seen by <NAME>Bo</NAME>."
    with pytest.raises(PalError, match=r"<NAME>.*--read-as table"):
        read_all(tmp_path, with_text(".jsonl", text, calm_rows=0))
    assert "'<NAME>'" in read_all(tmp_path, with_text(".jsonl", text, calm_rows=1)).notes
    for suffix in (".md", ".txt"):
        assert "'<NAME>'" in read_all(tmp_path, with_text(suffix, text)).notes
    assert not read_all(tmp_path, with_text(".md", "Write `<drug>zinc</drug>`.")).notes


@pytest.mark.parametrize(
    ("key", "value", "is_named"),
    [
        ("label", {"person": {"Åsa": [[0, 2]]}}, True),
        ("marked", "Åsa took <drug>folic acid</drug>", True),
        ("Drug", "folic acid; iron", True),
        ("drug", "iron", False),
        ("meta", {"took": "long"}, False),
    ],
)
def test_a_field_that_quotes_the_text_is_named(tmp_path, key, value, is_named):
    result = read_all(tmp_path, {"a.jsonl": lines({"text": TEXT, key: value})})
    assert (f"{key!r} looks like annotation" in result.notes) == is_named


IN_JSON = {
    f"{form}-{number}": files
    for table, given in ((writers.OF_SPANS, (TEXT, SPANS)), (writers.OF_TOKENS, (SENTENCES,)))
    for form, each_writer in table.items()
    for number, files in enumerate(writer(*given) for writer in each_writer)
    if next(iter(files)).endswith((".json", ".jsonl"))
}
IN_JSON |= {form: SAMPLES[form] for form in ("medcat", "quotes", "langextract")}
IN_JSON["table"] = {"a.jsonl": lines({"text": TEXT})}


@pytest.mark.parametrize("form", IN_JSON)
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("second_pass", [{"offsets": [[0, 3]], "type": "person"}]),
        ("people", [{"quote": "Åsa", "category": "person"}]),
        ("events", [{"trigger": "took", "arguments": ["Åsa"]}]),
        ("coref_chains", [[[0, 0], [5, 5]]]),
        ("spo_list", [{"s": "Åsa", "p": "takes", "o": "folic acid"}]),
    ],
)
def test_a_key_that_looks_like_annotation_and_is_not_read_is_named(tmp_path, form, key, value):
    ((name, content),) = IN_JSON[form].items()
    whole = json.loads(content)
    (whole[0] if isinstance(whole, list) else whole)[key] = value
    try:
        said = read_all(tmp_path, {name: lines(whole)}).notes
    except PalError as error:
        said = str(error)
    assert repr(key) in said


@pytest.mark.parametrize("form", ["bioc", "i2b2", "ehost", "uima", "tei"])
def test_xml_resolves_no_entity_from_another_file(tmp_path, form):
    (tmp_path / "other.txt").write_text("elsewhere")
    files = dict(SAMPLES[form])
    content = files[name := list(files)[-1]].replace("fever", "fever&more;")
    files[name] = f'<!DOCTYPE x [<!ENTITY more SYSTEM "{tmp_path / "other.txt"}">]>{content}'
    with pytest.raises(PalError, match=r"not XML that can be read.*more") as refusal:
        read_all(tmp_path, files)
    assert "elsewhere" not in str(refusal.value)


@pytest.mark.parametrize("form", SAMPLES)
@given(data=st.data())
def test_a_damaged_file_gives_a_message_or_sound_sources(tmp_path, form, data):
    files = dict(SAMPLES[form])
    content = files[name := list(files)[-1]]
    at = data.draw(st.integers(0, len(content)))
    inserted = data.draw(st.sampled_from(["", "\t", "\n", '"', ",", "9", "-", "[", "]", "null"]))
    files[name] = content[:at] + inserted + content[at + data.draw(st.integers(0, 12)) :]
    try:
        sources = list(Reader(STYLE, TYPES, Findings()).sources([saved_in(tmp_path, files)]))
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
        "e.png": "",
        "f.ann": "",
        ".git/g.txt": "Hidden.",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode())
    reader = Reader(STYLE, TYPES, Findings())
    assert [source.name for source in reader.sources([tmp_path])] == ["b", "b", "b", "deep/d"]
    kinds, alone, rows, empty, names = reader.findings.notes
    assert "e.png" in kinds and "f.ann" in alone and "c.txt" in empty and "b (3 times)" in names
    assert "12 rows" in rows and "e9 in" in rows and "and 2 more" in rows
    with pytest.raises(PalError, match="There is no file or folder"):
        next(reader.sources([tmp_path / "b.txt", tmp_path / "missing"]))
