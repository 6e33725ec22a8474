import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal import limits
from pal.errors import PalError
from pal.formats.columns.labelled import as_written, read_columns, write_columns
from tests.helpers import STYLE, TYPES, as_columns, sentence, sentences

CLEAN = 'Took\tO\nfolic\tB-drug\nacid\tI-drug\n"\tO\n\n#\tO\nNA\tB-disorder\n1,5\tO\n\n'
EXPECTED = [sentence('Took [drug folic acid] "'), sentence("# [disorder NA] 1,5")]
VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte order mark": "\ufeff" + CLEAN,
    "joined files": "\ufeff" + CLEAN.replace("#", "\ufeff#"),
    "spaces": CLEAN.replace("\t", " "),
    "mixed separators": CLEAN.replace("\t", "   ", 3),
    "trailing blanks": CLEAN.replace("\n", " \t\n"),
    "columns before the label": CLEAN.replace("\t", " NN I-NP "),
    "columns after the label": CLEAN.replace("O\n", "O\t0\n")
    .replace("g\n", "g\t0\n")
    .replace("r\n", "r\t0\n"),
    "a remark on one line": CLEAN.replace("B-drug", "B-drug\tcheck this"),
    "numbered": "".join(f"1\t{line}\n" if line else "\n" for line in CLEAN.splitlines()),
    "docstart": "-DOCSTART- -X- O O\n\n" + CLEAN,
    "comments": "# sent_id = 1\n" + CLEAN,
    "blank lines": "\n\n" + CLEAN.replace("\n\n", "\n\n\n\n"),
    "no final newline": CLEAN.rstrip(),
    "iob1": CLEAN.replace("B-", "I-"),
    "bioes": CLEAN.replace("I-drug", "E-drug").replace("B-dis", "S-dis"),
    "no prefix": CLEAN.replace("B-", "").replace("I-", "").replace("\tO", "\t0"),
    "header": "Token\tLabel\n" + CLEAN,
    "header in Swedish": "ord\tetikett\n\n" + CLEAN,
}


def read(tmp_path, content):
    path = tmp_path / "a.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_columns(path, STYLE, TYPES)


@pytest.mark.parametrize("name", VARIANTS)
def test_files_as_people_have_them_read_like_a_clean_one(tmp_path, name):
    assert read(tmp_path, VARIANTS[name]).sentences == EXPECTED


def test_it_knows_the_line_of_each_sentence(tmp_path):
    assert read(tmp_path, VARIANTS["header"]).lines == [2, 7]


def test_a_first_token_named_like_a_header_stays(tmp_path):
    assert read(tmp_path, "word\tO\n").sentences == [sentence("word")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tO\nb\nc\tO\n", "line 2: 'b' has no label"),
        ("a,O\nb,B-drug\n", "line 1: .* tabs between"),
        ("a O\nNew York B-drug\nb O\n", "line 2: .* has 3 columns"),
        ("a\tO\n\tO\n", "line 2: there is a label but no token"),
        ('"a"\t"O"\n"b"\t"O"\n', "line 1: .* quotation marks"),
        ("a\tO\tO\nb\tB-drug\tB-disorder\n", "line 2: columns 2 and 3 both hold labels"),
        ("a NN x\nb VB y\n", "line 1: no column holds labels"),
        ("a\tO\nbär\tO\n".encode("cp1252"), "line 2: not UTF-8"),
        ("a\tO\n".encode("utf-16"), "line 1: not UTF-8"),
        ("a\tO\n".encode("utf-16-le"), "line 1: not UTF-8"),
        ("\n" + "a\tO\n" * (limits.TOKENS_IN_SENTENCE + 1), "line 2: .* more than 5,000 tokens"),
        ("a" * (limits.CHARACTERS_IN_TOKEN + 1) + "\tO\n", "line 1: a token may have at most"),
        ("a\tO\n" + "å" * 3_000_000, "line 2: a line may have at most"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unclear_file_is_refused_with_line_and_cause(tmp_path, content, message):
    with pytest.raises(PalError, match=f"a.csv, {message}"):
        read(tmp_path, content)


@given(st.lists(sentences(), max_size=4))
def test_what_is_written_reads_back_the_same(tmp_path, written):
    assert read(tmp_path, write_columns(written, STYLE)).sentences == written


def test_a_fault_is_reported_at_its_first_line_even_if_the_line_recurs(tmp_path):
    with pytest.raises(PalError, match="line 4: 'b' has no label"):
        read(tmp_path, "Token\tLabel\na\tO\n\nb\na\tO\na\tO\nb\n")


def test_comments_inside_a_sentence_hold_no_token(tmp_path):
    file = read(tmp_path, "# id = 1\na\tB-drug\n# note = x\nb\tI-drug\n\nc\tO\n")
    assert file.sentences == [sentence("[drug a b]"), sentence("c")]
    assert (file.lines, file.token_lines, file.documents) == ([2, 6], [[2, 4], [6]], [])


@pytest.mark.parametrize(
    "mark", ["-DOCSTART-\tO\n\n", "-DOCSTART- -X- O O\n", "# newdoc\n", "# newdoc id = x\n"]
)
def test_documents_are_numbered_by_the_marks_before_them_which_edits_keep(tmp_path, mark):
    file = read(tmp_path, f"a\tO\n{mark}b\tO\n\nc\tO\n{mark}d\tO\n")
    assert file.documents == [0, 1, 1, 2]
    assert file.edited({0: None, 2: None}, STYLE).decode() == f"{mark}b\tO\n\n{mark}d\tO\n"


@given(st.lists(sentences(), max_size=5))
def test_a_file_that_is_as_written_is_known_without_parsing(tmp_path, written):
    (path := tmp_path / "a.csv").write_bytes(as_columns(written).encode())
    file, starts = as_written(path, path.read_bytes(), written, STYLE), [1]
    for labelled in written:
        starts.append(starts[-1] + len(labelled) + 1)
    assert (file.sentences, file.lines) == (written, starts[:-1])
    assert as_written(path, path.read_bytes(), [*written, sentence("more")], STYLE) is None
