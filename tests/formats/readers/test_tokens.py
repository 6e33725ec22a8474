"""Hugging Face's JSON lines, CoNLL-U, tables of tokens and column files."""

import pytest

from pal.errors import PalError
from tests.formats.readers.reading import lines, phrases, read, spans
from tests.helpers import sentence

NAMES = ["O", "B-drug", "I-drug"]
TOOK = sentence("Took [drug folic acid] at six")


def conllu(*rows):
    """Each row is an id, a form and what MISC holds, or a comment."""
    blanks = "\t_" * 7
    return "".join(
        "{}\t{}{}\t{}\n".format(*row[:2], blanks, row[2]) if isinstance(row, tuple) else f"{row}\n"
        for row in rows
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.jsonl",
            lines({"tokens": TOOK.tokens, "pos_tags": [9] * 5, "ner_tags": [0, 1, 2, 0, 0]}),
        ),
        ("a.csv", "word,tag\nTook,0\nfolic,1\nacid,2\nat,0\nsix,0\n"),
        ("a.tsv", "word\ttag\nTook\t0\nfolic\t1\nacid\t2\nat\t0\nsix\t0\n"),
    ],
)
def test_numbered_tags_need_their_names(tmp_path, name, content):
    with pytest.raises(PalError, match="--tag-names, as in O,B-PER"):
        read(tmp_path, name, content)
    with pytest.raises(PalError, match="no name for the label 2"):
        read(tmp_path, name, content, tag_names=NAMES[:2])
    assert read(tmp_path, name, content, tag_names=NAMES).only.sentences == [TOOK]
    assert read(tmp_path, name, content, ignore_labels=True).only.sentences == [TOOK.only(())]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,labels\nTook folic acid at six,O B-drug I-drug O O\n"),
        (
            "a.csv",
            "tokens,ner_tags\n['Took' 'folic' 'acid' 'at' 'six'],['O' 'B-drug' 'I-drug' 'O' 'O']",
        ),
        ("a.jsonl", lines({"words": ["\n", *TOOK.tokens], "ner": ["O", *NAMES, "O", "O"]})),
        ("a.txt", "Took\tO\n \tB-drug\nfolic\tI-drug\nacid\tI-drug\n \tO\nat\tO\nsix\tO\n"),
        (
            "a.txt",
            "## about\tthis\nTook\tO\nfolic\tB-drug\n# a remark\nacid\tI-drug\nat\tO\nsix\tO\n",
        ),
        ("a.tsv", "1.0\tTook\tO\n2.0\tfolic\tB-drug\n3.0\tacid\tI-drug\n4.0\tat\tO\n5.0\tsix\tO\n"),
        ("a.csv", "sent,word,tag\n1,Took,O\n1,folic,B-drug\n,,\n1,acid,I-drug\n1,at,O\n1,six,O\n"),
    ],
)
def test_other_spellings_of_a_tagged_sentence(tmp_path, name, content):
    assert read(tmp_path, name, content).only.sentences == [TOOK]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Ward notes, week two\nToken Label\nZinc B-drug\nnow O\n", [("drug", "Zinc")]),
        ("青 B-place\n禾 I-place\n  O\n到 O\n", [("place", "青 禾")]),
        ("Hà Nội\tB-place\nthủ đô\tO\nđẹp lắm\tO\n", [("place", "Hà Nội")]),
        (
            "Ann\tPER\nand\tO\nBo\tPER\nof\tO\nOslo\tPER\n.\tO\n",
            [("PER", n) for n in ("Ann", "Bo", "Oslo")],
        ),
        ("Ann\tPER\nLee\tPER2\n" + "so\tO\n" * 5, [("PER", "Ann"), ("PER2", "Lee")]),
    ],
)
def test_a_labelled_file_is_known_by_its_content(tmp_path, content, expected):
    assert phrases(read(tmp_path, "a.txt", content).only) == expected


def test_labels_that_are_not_read_are_not_passed_over(tmp_path):
    assert "only its tokens" in read(tmp_path, "a.conll", "the\tDT\ncat\tNN\n").notes
    with pytest.raises(PalError, match="--tag-names"):
        read(tmp_path, "a.txt", "zinc\t1\n" + "so\t0\n" * 60)
    for name in ("a.txt", "a.iob"):
        with pytest.raises(PalError, match="--read-as text"):
            read(tmp_path, name, "Ann|N|B-PER ran|V|O home|N|O\nBo|N|B-PER sat|V|O down|P|O\n")


def test_pals_own_sentences_keep_their_documents_and_their_standing(tmp_path):
    row = {"tokens": ["Zinc"], "ner_tags": ["B-drug"], "checked": True, "document": "n1"}
    empty = row | {"ner_tags": ["O"], "unchecked_types": ["dose"], "document": "n2"}
    content = lines(row, row, empty, row | {"checked": False, "document": None})
    first, second, predicted = read(tmp_path, "a.test.jsonl", content).sources
    assert (first.name, first.loose, first.test) == ("n1", False, [(0, 9)])
    assert (second.checked, second.unknown) == (True, [((0, 4), ("dose",))])
    assert (predicted.checked, predicted.loose, phrases(predicted)) == (False, True, [])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"tokens": ["a", "b"], "ner_tags": ["O"]}, "2 tokens, but 1"),
        ({"tokens": ["a"], "ner_tags": [None]}, "no tag"),
        ({"tokens": ["a"] * 5_001, "ner_tags": ["O"] * 5_001}, "more than 5,000 tokens"),
        ({"tokens": ["a"], "found": [{"start": 0, "end": 1, "type": "x"}]}, "hold annotations"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unclear_sentence_is_refused(tmp_path, row, message):
    with pytest.raises(PalError, match=f"line 1: .*{message}"):
        read(tmp_path, "a.jsonl", lines(row))


def test_conllu_has_documents_contractions_and_empty_nodes(tmp_path):
    content = conllu(
        "# newdoc id = n1",
        ("1-2", "dun", "NE=B-place"),
        ("1", "de", "_"),
        ("2", "un", "_"),
        ("2.1", "gone", "_"),
        ("3", "#", "SpaceAfter=No"),
        "",
        "# newdoc",
        ("1", "zinc", "Entity=(e1-drug(e2-metal)"),
        ("2", "oxide", "Entity=e1)"),
    )
    first, second = read(tmp_path, "a.txt", content).sources
    assert (first.name, first.sentences) == ("n1", [sentence("[place de un] #")])
    assert (second.name, phrases(second)) == ("a_2", [("drug", "zinc oxide"), ("metal", "zinc")])
    bare = read(tmp_path, "a.conllu", conllu(("1", "de", "_")), empty_is_checked=True).only
    assert not bare.checked
    with pytest.raises(PalError, match=r"line 11: .* not a line of CoNLL-U"):
        read(tmp_path, "a.conllu", content + "3\tmore\n")


@pytest.mark.parametrize("mark", "\t,")
@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_second_layer_becomes_marks_on_the_laid_out_text(tmp_path, mark, order):
    rows = [
        ("At", "O", "O"),
        ("six", "O", "O"),
        (),
        ("Oslo", "B-org", "B-loc"),
        ("Bank", "I-org", "O"),
    ]
    content = "".join(mark.join(row and [row[0], *(row[n] for n in order)]) + "\n" for row in rows)
    source = read(tmp_path, "a.csv", content).only
    assert source.sentences == [sentence("At six"), sentence("[org Oslo Bank]")]
    assert spans(source) == [(7, 11, "loc")]


def test_two_opinions_are_not_layers(tmp_path):
    with pytest.raises(PalError, match="columns 2 and 3 both hold labels"):
        read(tmp_path, "a.txt", "a\tO\tO\nb\tB-drug\tB-disorder\n")
    found = read(tmp_path, "a.txt", "a\tO\tO\nb\tB-x\tB-y\n")
    assert phrases(found.only) == [("y", "b")] and "column 3 was read" in found.notes


@pytest.mark.parametrize("mark", "\t ,")
def test_a_space_in_a_type_becomes_an_underscore(tmp_path, mark):
    content = "Her|O\nleft|B-Body Part\narm|I-Body Part\nhurt|O\n".replace("|", mark)
    assert phrases(read(tmp_path, "a.txt", content).only) == [("Body_Part", "left arm")]


def test_a_table_with_no_quotes_or_breaks(tmp_path):
    found = read(tmp_path, "a.csv", 'token,label\nZinc,B-drug\n,,O\n",O\n.,O\n1,5,O\nml,O\n')
    assert found.only.sentences == [sentence('[drug Zinc] , " .'), sentence("1,5 ml")]
    assert "nothing marks its sentences" in found.notes
    with pytest.raises(PalError, match="line 3: 'b,' has no label"):
        read(tmp_path, "a.csv", "token,label\na,O\nb,\nc,B-drug\nd,O\n")


def test_a_table_can_have_documents_and_no_labels(tmp_path):
    content = "doc_id,sentence,word\nn1,1,a\nn1,1,b\nn1,2,c\nn2,2,d\n"
    first, second = read(tmp_path, "a.csv", content).sources
    assert (first.name, first.sentences, first.checked) == (
        "n1",
        [sentence("a b"), sentence("c")],
        0,
    )
    assert (second.name, second.loose) == ("n2", False)


@pytest.mark.parametrize("label", ["\tB-drug", ""])
@pytest.mark.parametrize(
    ("marks", "names"),
    [
        (("", "-DOCSTART- -X- O O\n\n"), ["a_1", "a_2"]),
        (("# newdoc id = note 7\n# sent_id = 1\n", "# newdoc\n"), ["note 7", "a_2"]),
        (("", ""), ["a"]),
    ],
)
def test_a_column_file_has_the_documents_that_it_marks(tmp_path, marks, names, label):
    one = f"a{label}\nb{label}\nc{label}\n\n"
    sources = read(tmp_path, "a.conll", f"{marks[0]}{one}{one}{marks[1]}{one}").sources
    assert [source.name for source in sources] == names
    assert [len(source.sentences) for source in sources] == ([2, 1] if any(marks) else [3])
    assert {(source.checked, source.loose) for source in sources} == {(bool(label), not any(marks))}


def test_tags_that_are_all_outside_are_checked_only_if_the_user_says_so(tmp_path):
    found = read(tmp_path, "a.txt", "Took\tO\nit\tO\n")
    assert not found.only.checked and "--checked" in found.notes
    assert read(tmp_path, "a.txt", "Took\tO\nit\tO\n", empty_is_checked=True).only.checked


@pytest.mark.parametrize(
    "text",
    [
        "Blood group O today.",
        "Pain 0 of 10\nFever 0 days",
        "A B-cell line.\nO what a day it was.\nO dear me, no.",
        "Mon\tB-wing\tThe lift is out of order.\nTue\tB-wing\tIt has been mended.",
        "早上\tB-3\t护士来量体温。\n晚上\tB-4\t病人睡得很好。",
        "天亮了。\n他出门了。\n路很长。\n雨停了。\n",
        "# Notes\n\n# More\nShe slept, O so well.\nHe did not, O dear.",
        "a|t|b is how the format starts.\nThe rest is prose.",
    ],
)
def test_prose_that_holds_something_like_a_tag_is_still_prose(tmp_path, text):
    assert read(tmp_path, "a.txt", text).only.text == text
