import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.errors import PalError
from pal.formats.lexicons import read_lexicon

BOTH = ["aspirin", "folic acid"]
WITH_COMMAS = ["pain, chest", "1,2-dichloroethane", "disability, long term", "fever"]


def read(tmp_path, content, name="terms.csv"):
    (tmp_path / name).write_bytes(content.encode())
    notes = []
    return read_lexicon(tmp_path / name, notes), notes


@pytest.mark.parametrize(
    "content",
    [
        "aspirin\nfolic acid\n",
        '\ufeffTerm\r\n"aspirin"\r\n\r\n"folic acid"\r\n',
        "aspirin,,\n,,\nfolic acid,,\n",
        "aspirin,12\nfolic acid,7\n",
        "D1, aspirin\nD2, folic acid\n",
        "Our drugs\nD1,aspirin\nD2,folic acid\n",
        "1;aspirin\n2;folic acid\n",
        "D001241\taspirin\nD005492\tfolic acid\n",
        "aspirin,drug\nfolic acid,drug\n",
        "drug,aspirin\ndrug,folic acid\n",
        "id, term\n1, aspirin\n2, folic acid\n",
        "label,text\nDRUG,aspirin\nVITAMIN,folic acid\n",
        "Class ID,Preferred Label\nhttp://x/a,aspirin\nhttp://x/b,folic acid\n",
        "sep=;\nOur drugs;\n\nCode;drug_name\nN02;aspirin\nB03;folic acid\n",
        "Kod;Läkemedel\nN02;aspirin\nB03;folic acid\n",
        'name,comment\naspirin,"two\nlines, and ""more"""\nfolic acid\n',
        "id,name,synonyms\n1,aspirin,folic acid|aspirin\n",
    ],
)
def test_a_table_gives_its_terms(tmp_path, content):
    assert read(tmp_path, content)[0] == BOTH


@pytest.mark.parametrize("name", ["terms.txt", "terms.csv"])
@pytest.mark.parametrize("first", range(4))
def test_a_plain_list_keeps_its_commas(tmp_path, name, first):
    terms = WITH_COMMAS[first:] + WITH_COMMAS[:first]
    assert read(tmp_path, "\n".join(terms), name) == (terms, [])


def test_a_text_file_is_a_table_only_with_a_header(tmp_path):
    assert read(tmp_path, 'term\na,b\t7\n"c";d', "terms.txt")[0] == ["term", "a,b", '"c";d']
    assert read(tmp_path, "id\tterm\n1\taspirin\n2\tfolic acid", "terms.txt")[0] == BOTH


def test_a_choice_between_columns_is_reported(tmp_path):
    terms, (note,) = read(tmp_path, "aspirin,for pain\nfolic acid,for anaemia\n")
    assert terms == BOTH
    assert "column 1, which has 'folic acid'" in note
    terms, (note,) = read(tmp_path, "672,BRCA1\n7157,TP53\n")
    assert terms == ["BRCA1", "TP53"]


def test_a_quotation_mark_that_would_swallow_the_rest_is_refused(tmp_path):
    with pytest.raises(PalError, match="line 3: a quotation mark"):
        read(tmp_path, 'id,term\n1,a\n2,"b\n3,c\n')


@pytest.mark.parametrize("content", ["", "\n\n", ",,\n", "id,term\n"])
def test_an_empty_table_has_no_terms(tmp_path, content):
    assert read(tmp_path, content) == ([], [])


@given(
    st.lists(st.text('aé药 ,;"-', min_size=1).map(str.strip).filter(bool), min_size=1, unique=True),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, -1]),
)
def test_any_terms_come_back_from_a_table_with_a_header(tmp_path, terms, delimiter, quoting, way):
    writer = csv.writer(content := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerows(row[::way] for row in [("id", "term"), *enumerate(terms)])
    assert read(tmp_path, content.getvalue()) == (terms, [])
