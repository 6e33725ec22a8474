import pytest

from pal.errors import PalError
from pal.formats.columns.labelled import read_columns
from pal.formats.columns.pool import read_pool
from pal.formats.files import read_word_list
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from tests.helpers import STYLE, TYPES


def read(path):
    return list(Reader(STYLE, TYPES, Findings()).sources([path]))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("marker", ["<<<<<<< HEAD", "||||||| 1a2b3c", ">>>>>>> 1a2b3c (Round 2)"])
@pytest.mark.parametrize(
    ("name", "line", "reader"),
    [
        ("a.csv", "a\tO", lambda path: read_columns(path, STYLE)),
        ("a.csv", "a O", lambda path: read_columns(path, STYLE)),
        ("a.csv", "a", read_pool),
        ("words.txt", "a", read_word_list),
        ("a.ann", "T1\tdrug 0 1\ta", read),
        ("a.jsonl", '{"text": "a"}', read),
        ("a.json", '[{"text": "a"},', read),
    ],
)
def test_a_conflict_marker_is_refused_with_its_line(tmp_path, name, line, reader, marker, line_end):
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / name).write_bytes(line_end.join([line, marker, line, ""]).encode())
    with pytest.raises(PalError, match=f"{name}, line 2: .* git conflict marker"):
        reader(tmp_path / name)


def test_tokens_and_raw_text_may_look_like_markers(tmp_path):
    (path := tmp_path / "a.txt").write_text("=======\tO\n<<<<<<<\tO\n>>>>>>> O\n")
    assert read_columns(path, STYLE).sentences[0].tokens == ("=======", "<<<<<<<", ">>>>>>>")
    path.write_text("=======\n<<<<<<<\n")
    assert list(read_pool(path).corpus) == [("=======", "<<<<<<<")]
    path.write_text(text := "<<<<<<< HEAD\nA mail about merging.\n=======\n>>>>>>> main\n")
    assert read(path)[0].text == text
