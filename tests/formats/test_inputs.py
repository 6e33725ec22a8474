import pytest

from pal import limits
from pal.errors import PalError
from pal.formats.inputs import Reader
from pal.formats.standoff.marks import Findings
from tests.helpers import STYLE, TYPES, sentence


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(Reader(STYLE, TYPES, "en", Findings(), **options).read([tmp_path / name]))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"Sore, red."\n2,"""NA"" said"\n'),
        ("a.csv", '\ufeffText;id\r\nSore, red.;1\r\n;\r\n\r\n"""NA"" said";2'),
        ("a.csv", 'Exported notes\n\nid, text\n1, "Sore, red."\n2, """NA"" said"\n'),
        ("a.csv", 'text\nSore, red.\n"""NA"" said"\n'),
        ("a.tsv", 'n\ttext\n0\tSore, red.\n0\t"NA" said\n'),
        ("a.tsv", '"n"\t"text"\n0\tSore, red.\n0\t"NA" said\n'),
        ("a.csv", 'text,"note" x\n"Sore, red."\n"""NA"" said"\n'),
        ("a.jsonl", '{"text": "Sore, red."}\n\n{"text": null}\n{"text": "\\"NA\\" said"}'),
        ("a.json", '[{"text": "Sore, red."}, {"text": "\\"NA\\" said"}]'),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, content):
    assert [d.text for d in read(tmp_path, name, content)] == ["Sore, red.", '"NA" said']


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,note\n1,Some words\n", "no column named 'text'.*id,note"),
        ("a.csv", "id,text\n1,Sore, red\n", "line 2: 3 cells under 2 headings"),
        ("a.csv", 'id,text\n1,ok\n2,"never closed\n3,x\n', "line 3: the quotation marks"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.jsonl", '{"body": "a"}', "line 1 has no field 'text'.*body"),
        ("a.jsonl", '{"text": 5}', "expected text"),
        ("a.jsonl", '{"text": "\\ud800"}', "U\\+D800"),
        ("a.txt", "ok\nbär".encode("cp1252"), "line 2: not UTF-8"),
    ],
)
def test_an_unclear_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(PalError, match=message):
        read(tmp_path, name, content)


def test_a_huge_document_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BYTES_IN_DOCUMENT", 10)
    with pytest.raises(PalError, match="larger than 10 bytes"):
        read(tmp_path, "a.txt", "More than ten bytes.")


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_column_files_are_recognised_and_keep_their_labels(tmp_path, name):
    (labelled,) = read(tmp_path, name, "Took O\nit. B-drug\n")
    assert (labelled.sentences, labelled.checked) == ([sentence("Took [drug it.]")], {0})
    for content, options in [
        ("Took\nit.\nand\nslept\n", {}),
        ("Took\tO\nit.\tO\nand\tO\nslept\tO\n", {}),
        ("Took\tO\nit.\tB-drug\nand\tO\nslept\tO\n", {"ignore_labels": True}),
    ]:
        (document,) = read(tmp_path, name, content, **options)
        assert (document.sentences, document.checked) == ([sentence("Took it. and slept")], set())


@pytest.mark.parametrize(
    "text", ["Blood group O today.", "Pain 0 of 10\nFever 0 days", "A B-cell line."]
)
def test_prose_that_holds_something_like_a_tag_is_still_prose(tmp_path, text):
    assert read(tmp_path, "a.txt", text)[0].text == text


def test_annotations_on_raw_text_cut_tokens_and_join_sentences(tmp_path):
    (tmp_path / "a.ann").write_text("T1\tdrug 4 11\taspirin\nT2\tx 13 21;22 26\tSt. John Wort\n")
    (document,) = read(tmp_path, "a.txt", "Postaspirin: St. John\nWort. Done.")
    assert document.sentences == [
        sentence("Post [drug aspirin] : [x St. John Wort] ."),
        sentence("Done ."),
    ]


def test_an_empty_ann_file_is_not_taken_as_checked(tmp_path):
    (tmp_path / "a.ann").touch()
    assert read(tmp_path, "a.txt", "Took aspirin.")[0].checked == set()
