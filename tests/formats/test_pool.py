import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal import limits
from pal.errors import PalError
from pal.formats import files
from pal.formats.columns import line_memory
from pal.formats.columns.pool import read_pool, write_pool
from tests.helpers import tokens

CLEAN = 'Word\n"\n#\n\nNA\n1,5\n\no_O\n.\n\n'
EXPECTED = [("Word", '"', "#"), ("NA", "1,5"), ("o_O", ".")]


def with_columns(ending):
    return "".join(f"{line}{ending}\n" if line else "\n" for line in CLEAN.splitlines())


VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte order mark": "\ufeff" + CLEAN,
    "trailing blanks": CLEAN.replace("\n", " \n"),
    "labels": with_columns("\tO"),
    "columns with spaces": "-DOCSTART- -X- O O\n\n" + with_columns(" NN I-NP O"),
    "numbered": "".join(f"1\t{line}\n" if line else "\n" for line in CLEAN.splitlines()),
    "blank lines": "\n" + CLEAN.replace("\n\n", "\n\n\t\n\n"),
    "no final newline": CLEAN.rstrip(),
    "header": "token\n" + CLEAN,
    "header with labels": "Word\tTag\n" + with_columns("\tO"),
}


def pool_with(tmp_path, content):
    path = tmp_path / "pool.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_pool(path)


@pytest.mark.parametrize("block_bytes", [1 << 20, 37])
@pytest.mark.parametrize("name", VARIANTS)
def test_pools_as_people_have_them_read_and_edit_alike(tmp_path, monkeypatch, name, block_bytes):
    monkeypatch.setattr(files, "_BLOCK_BYTES", block_bytes)
    pool = pool_with(tmp_path, VARIANTS[name])
    assert list(pool.corpus) == EXPECTED
    edited = b"".join(pool.edited([1], {0: [("New York", "x")], 3: [("end",)]}))
    expected = [("New York", "x"), EXPECTED[0], EXPECTED[2], ("end",)]
    assert list(pool_with(tmp_path, edited).corpus) == expected


def test_the_lines_that_stay_keep_their_bytes(tmp_path):
    pool = pool_with(tmp_path, "a\tx\r\n\r\nb\ty\r\n\r\n\r\nc\tz")
    assert b"".join(pool.edited([1])) == b"a\tx\r\n\r\n\r\nc\tz"


def test_a_token_that_moves_to_the_top_is_not_taken_for_a_header(tmp_path):
    pool = pool_with(tmp_path, "a\n\ntoken\nb\n")
    assert list(pool_with(tmp_path, b"".join(pool.edited([0]))).corpus) == [("token", "b")]


def test_a_pool_that_changed_since_it_was_read_is_not_rewritten(tmp_path):
    pool = pool_with(tmp_path, CLEAN)
    pool.path.write_text("new\n\n" + CLEAN)
    with pytest.raises(PalError, match="edited while PAL was working"):
        list(pool.edited([0]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("It rained all day\nWe stayed in\nNobody came to the door\n", "line 1: .* running text"),
        ("a,O\nb,O\n", "line 1: .* comma or semicolon"),
        (b"a\n" * 3000 + b"b\xe4r\n", "line 3001: not UTF-8"),
        ("a\n\n" + "b\n" * (limits.TOKENS_IN_SENTENCE + 1), "line 3: .* more than 5,000 tokens"),
        ("a\n" + "b" * (limits.CHARACTERS_IN_TOKEN + 1), "line 2: a token may have at most"),
        ("a" * 3_000_000, "line 1: a line may have at most"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unclear_pool_is_refused_with_line_and_cause(tmp_path, content, message):
    with pytest.raises(PalError, match=f"pool.csv, {message}"):
        pool_with(tmp_path, content)


@given(st.lists(st.lists(tokens, min_size=1, max_size=4).map(tuple), max_size=6), st.data())
def test_any_edit_keeps_the_order_and_the_tokens(tmp_path, sentences, data):
    sentences = [("first",), *sentences]  # so that no token is taken for a header
    pool = pool_with(tmp_path, write_pool(sentences))
    assert list(pool.corpus) == sentences
    gone = data.draw(st.sets(st.integers(0, len(sentences) - 1)))
    left = [s for n, s in enumerate(sentences) if n not in gone]
    assert list(pool_with(tmp_path, b"".join(pool.edited(gone))).corpus) == left


@given(st.lists(st.lists(st.text("ab\0é", max_size=18).map(str.encode), min_size=1), max_size=4))
def test_remembered_lines_get_the_numbers_they_got_before(monkeypatch, blocks):
    monkeypatch.setattr(line_memory, "_SLOT_BITS", 2)  # so that lines fight over slots
    memory, numbers = line_memory.LineMemory(), {}

    def compute(lines):
        return [numbers.setdefault(line, len(numbers)) for line in lines]

    for lines in blocks * 2:
        assert memory.look_up(b"\n".join(lines) + b"\n", compute).tolist() == compute(lines)


def test_tokens_keep_their_spaces_even_where_most_have_one(tmp_path):
    tokens = ("Hà Nội", "xinh đẹp", ".")
    assert list(pool_with(tmp_path, "\n".join(tokens)).corpus) == [tokens]
    assert list(pool_with(tmp_path, write_pool([tokens[:2]])).corpus) == [tokens[:2]]


@pytest.mark.parametrize("block_bytes", [1 << 20, 37])
@pytest.mark.parametrize("mark", ["-DOCSTART-\n\n", "-DOCSTART-\tO\r\n", "# newdoc id = x\n"])
def test_documents_keep_their_marks_and_numbers(tmp_path, monkeypatch, mark, block_bytes):
    monkeypatch.setattr(files, "_BLOCK_BYTES", block_bytes)
    pool = pool_with(tmp_path, f"a\n{mark}b\n\nc\n{mark}d\n{mark}e\n")
    assert pool.documents.tolist() == [0, 1, 1, 2, 3]
    edited = b"".join(pool.edited([0, 2, 3]))
    assert edited.decode() == f"{mark}b\n\n{mark}{mark}e\n"
    assert pool_with(tmp_path, edited).documents.tolist() == [1, 3]


def test_a_pool_without_marks_has_no_documents_and_comments_are_no_tokens(tmp_path):
    pool = pool_with(tmp_path, "# sent_id = 1\n" + CLEAN)
    assert (list(pool.corpus), pool.documents.size) == (EXPECTED, 0)


@pytest.mark.parametrize("token", ["# newdoc", "# a = b", "<<<<<<< x", "1,O"])
def test_a_token_that_looks_like_something_else_is_written_so_that_it_reads_back(tmp_path, token):
    written = [(token, "a", "b") if " " in token else (token,)]
    assert list(pool_with(tmp_path, write_pool(written)).corpus) == written


def test_a_token_with_a_space_stays_whole_when_little_else_is_left(tmp_path):
    pool = pool_with(tmp_path, write_pool([("a", "b", "c"), ("New York",)]))
    assert list(pool_with(tmp_path, b"".join(pool.edited({0}))).corpus) == [("New York",)]
