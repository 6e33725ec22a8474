"""Files as other systems save and name them: encodings, patterns, empty rows and short lines."""

import pytest

from pal.errors import PalError
from pal.formats.readers.folders import named_files
from tests.formats.readers import writers
from tests.formats.readers.reading import phrases, read, read_all
from tests.helpers import sentence

TEXT = "Åsa took folic acid ."
SAMPLES = {
    **{form: ways[0](TEXT, [(9, 19, "drug")]) for form, ways in writers.OF_SPANS.items()},
    **{
        form: ways[0]([sentence("Åsa took [drug folic acid] for [disorder fever] .")])
        for form, ways in writers.OF_TOKENS.items()
    },
    "table": {"a.csv": f"id;text\r\n1;{TEXT}\r\n"},
    "text": {"a.txt": TEXT},
    "bare tokens": {"a.txt": TEXT.replace(" ", "\n")},
}
TEXTS = [form for form, files in SAMPLES.items() if all(type(f) is str for f in files.values())]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("form", TEXTS)
def test_every_reader_takes_a_stated_encoding(tmp_path, form, encoding):
    expected = read_all(tmp_path, SAMPLES[form]).sources
    saved = {name: content.encode(encoding) for name, content in SAMPLES[form].items()}
    assert read_all(tmp_path, saved, encoding=encoding).sources == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_no_encoding_is_guessed(tmp_path, name, encoding):
    with pytest.raises(PalError, match=f"not UTF-8.*--encoding {encoding}"):
        read(tmp_path, name, f"text\n{TEXT}\n".encode(encoding))


def test_an_encoding_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(PalError, match=r"line 2: not cp1252 text \(byte 0x81\)"):
        read(tmp_path, "a.txt", b"a\n\x81", encoding="cp1252")
    with pytest.raises(PalError, match=r"not latin-1 text \(byte 0x80\)"):
        read(tmp_path, "a.txt", "5 €".encode("cp1252"), encoding="latin-1")
    for name in ("ansi-ish", "base64"):
        with pytest.raises(PalError, match=f"no encoding '{name}'"):
            read(tmp_path, "a.txt", "a", encoding=name)


def test_a_utf8_file_among_others_is_not_garbled(tmp_path):
    result = read(tmp_path, "a.txt", TEXT, encoding="cp1252", problems=True)
    assert "is UTF-8" in result.findings.problems[0]
    assert read(tmp_path, "a.txt", TEXT, encoding="cp1252", resolve=True).only.text == TEXT
    assert read(tmp_path, "a.txt", TEXT, encoding="UTF8").only.text == TEXT


def test_a_pattern_stands_for_what_a_shell_would_give(tmp_path):
    folder = tmp_path / "notes [old]"
    (folder / "deep").mkdir(parents=True)
    for name in ("b.txt", "a.txt", "a.ann", ".c.txt", "~$d.docx", "deep/e.txt"):
        (folder / name).touch()

    def names(pattern):
        return [name for _, name in named_files(folder / pattern, [])]

    assert names("*.txt") == names("?.*") == ["a", "b"]
    assert names("**/*.txt") == names("**") == ["a", "b", "e"]
    assert names(".") == ["a", "b", "deep/e"]
    for pattern in ("*.pdf", "*.docx"):
        with pytest.raises(PalError, match="no file or folder that matches"):
            names(pattern)


ROWS = "Took,O folic,B-drug , acid,I-drug .,O , Then,O aspirin,B-drug , warfarin,B-drug"


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("header", ["token,label ", ""])
@pytest.mark.parametrize("last", ["I-", "E-", "L-"])
def test_an_empty_row_inside_a_chunk_ends_no_sentence(tmp_path, delimiter, header, last):
    rows = header + ROWS.replace("I-", last)
    result = read(tmp_path, "a.csv", rows.replace(" ", "\n").replace(",", delimiter))
    assert [text for _, text in phrases(result.only)] == ["folic acid", "aspirin", "warfarin"]
    assert list(map(len, result.only.sentences)) == [4, 2, 1]
    assert "1 empty row inside a mention" in result.notes


@pytest.mark.parametrize("end", ["\r", "\r\n", "\tchecked\n"])
def test_an_empty_row_inside_a_chunk_shows_however_the_rows_end(tmp_path, end):
    rows = [row.replace(",", "\t") for row in ("token,label " + ROWS).split()]
    content = "".join(row + end if row.strip() else end.replace("checked", "") for row in rows)
    assert phrases(read(tmp_path, "a.tsv", content).only)[0] == ("drug", "folic acid")


def test_an_empty_row_inside_a_chunk_hides_no_column_of_sentences(tmp_path):
    rows = "1,Took,O 1,folic,B-drug ,, 1,acid,I-drug 2,Then,O 2,slept,O".replace(" ", "\n")
    assert list(map(len, read(tmp_path, "a.csv", rows).only.sentences)) == [3, 2]


def test_an_empty_row_ends_a_sentence_where_chunks_begin_with_i(tmp_path):
    rows = "token,label Took,O aspirin,I-drug , Warfarin,I-drug too,O".replace(" ", "\n")
    assert len(read(tmp_path, "a.csv", rows).only.sentences) == 2


def test_an_empty_line_of_a_column_file_ends_a_sentence_and_a_cut_chunk_is_named(tmp_path):
    result = read(tmp_path, "a.conll", "Took O\nfolic B-drug\n\nacid I-drug\n. O\n")
    assert len(result.only.sentences) == 2 and "before 'acid I-drug'" in result.notes


@pytest.mark.parametrize(
    "lines",
    [
        "头痛 发热 咳嗽三天 没有过敏",
        "头痛 CT 咳嗽三天 38.5",
        "他来了。 她走了。 下雨了。 天黑了。",
        "あたまがいたい ネツガアル せきがでる ねむれない",
        "ปวดหัว มีไข้ ไอมาก นอนไม่ได้",
        "ເຈັບຫົວ ເປັນໄຂ້ ໄອຫຼາຍ ນອນບໍ່ໄດ້",
        "ឈឺក្បាល។ គ្រុន។ ក្អក។ ហត់។",
        "ဖျားတယ်။ နာတယ်။ အေးတယ်။ ပူတယ်။",
        "མགོ་ན། ཚ་བ་ཡོད། གློ་ལུ། གཉིད་མེད།",
    ],
)
def test_short_lines_of_a_script_without_spaces_are_text(tmp_path, lines):
    text = lines.replace(" ", "\n")
    assert read(tmp_path, "a.txt", text).only.text == text
    assert len(read(tmp_path, "a.txt", text, form="columns").only.sentences[0]) == 4


@pytest.mark.parametrize("lines", ["患者 头痛 三天 。", "他 来 了 吗"])
def test_such_a_script_is_read_as_tokens_where_that_shows(tmp_path, lines):
    (only,) = read(tmp_path, "a.txt", lines.replace(" ", "\n")).only.sentences
    assert list(only.tokens) == lines.split()
