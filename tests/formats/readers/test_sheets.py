"""Excel and Parquet files as tables."""

import csv
import json
import re
import sys
from datetime import date, datetime, time, timedelta
from io import BytesIO, StringIO
from unittest.mock import patch
from zipfile import ZipFile, ZipInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.errors import PalError
from pal.formats.readers import rows as row_reader
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from pal.formats.tables import excel
from pal.formats.tables import parquet as parquet_table
from pal.formats.tables.number_formats import shown
from tests.formats.readers.office_files import xlsx, zipped
from tests.formats.readers.reading import documents, phrases, read, spans
from tests.helpers import STYLE, TYPES


def parquet(*rows, features=None):
    arrow = pytest.importorskip("pyarrow")
    table = arrow.Table.from_pylist([dict(zip(rows[0], row, strict=True)) for row in rows[1:]])
    if features:
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        table = table.replace_schema_metadata(metadata)
    pytest.importorskip("pyarrow.parquet").write_table(table, content := BytesIO())
    return content.getvalue()


WRITERS = {"a.xlsx": xlsx, "a.parquet": parquet}
TABLES = {
    "raw": [
        ["note", "patient", "body"],
        ["n1", "p1", 'Said "no",\nthen left.'],
        ["n2", "p1", "Ok."],
    ],
    "spans": [["text", "label"], ["Took aspirin.", '[[5, 12, "drug"]]']],
    "sentences": [["tokens", "ner_tags"], ["['Took', 'aspirin']", "['O', 'B-drug']"]],
    "tokens": [["sentence", "word", "tag"], [1, "Took", "O"], [1, ",", "O"], [2, 'a"', "B-drug"]],
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("table", TABLES)
def test_a_table_is_read_as_its_csv_file_is(tmp_path, name, table):
    def gist(result):
        return [(s.name, s.text, s.group, s.sentences, spans(s), s.checked) for s in result.sources]

    options = {"column": "body", "id_column": "note", "group": "patient"} if table == "raw" else {}
    options |= {"id_column": "text"} if table == "spans" else {}
    csv.writer(text := StringIO()).writerows(TABLES[table])
    expected = gist(read(tmp_path, "a.csv", text.getvalue(), **options))
    assert gist(read(tmp_path, name, WRITERS[name](*TABLES[table]), **options)) == expected != []


@given(
    headings=st.permutations(["text", "id", "patient", "ward", "", "entities"]),
    width=st.integers(1, 6),
    odd=st.lists(
        st.tuples(
            st.integers(1, 29), st.integers(0, 6), st.sampled_from(["", "7", "[1]", "O B-drug"])
        ),
        max_size=3,
    ),
    options=st.sampled_from([{}, {"known_groups": ["ward", "patient"]}, {"id_column": "text"}]),
)
def test_rows_that_are_read_a_column_at_a_time_are_as_one_by_one(
    tmp_path_factory, headings, width, odd, options
):
    def gist(name, content):
        result = read(tmp_path_factory.mktemp("rows"), name, content, **options)
        return [(s.name, s.text, s.group, s.fields, s.id_column) for s in result.sources], len(
            result.findings.notes
        )

    headings = list(dict.fromkeys(["text", *headings[:width]]))[::-1]
    rows = [headings] + [
        [f"Took {n} of {place} ." for place in range(len(headings))] for n in range(29)
    ]
    for number, place, value in odd:
        rows[number] = [
            value if n == place and heading != "text" else cell
            for n, (heading, cell) in enumerate(zip(headings, rows[number], strict=True))
        ]
        rows[number] = headings if place == 6 and number > 10 else rows[number]
    csv.writer(text := StringIO()).writerows(rows)
    with patch.object(excel, "ROWS_IN_BLOCK", 10):
        try:
            expected = gist("a.csv", text.getvalue())
        except PalError as error:
            with pytest.raises(PalError, match=re.escape(str(error).partition(": ")[2])):
                gist("a.xlsx", xlsx(*rows))
        else:
            assert gist("a.xlsx", xlsx(*rows)) == expected


CELLS = [None, " ", 7, 2.5, 1e21, True, date(2024, 5, 1), time(8, 30), "#N/A", " n1 ", "[1]"]
CHANGES = ["empty", "header", "merged", "hidden", "percent", "rich", "formula"]


def awkward_sheets(headings, odd, has_second):
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont

    def change(book):
        sheet = book.worksheets[0]
        for number, place, value in odd:
            cell = sheet.cell(number, place % len(headings) + 1)
            if value in ("empty", "header"):
                for each, heading in zip(sheet[number], headings, strict=True):
                    each.value = heading if value == "header" else None
            elif value == "merged":
                sheet.merged_cells.add(f"{cell.coordinate}:{cell.offset(1).coordinate}")
            elif value == "hidden":
                sheet.row_dimensions[number].hidden = True
            elif value == "percent":
                cell.number_format = "0%"
            elif value == "rich":
                cell.value = CellRichText("m", TextBlock(InlineFont(vertAlign="superscript"), "2"))
            else:
                cell.value = "=1+1" if value == "formula" else value

    usual = {"text": "Seen {}.".format, "id": int, "seen": lambda n: date(2024, 1, n)}
    rows = [headings, *([usual.get(h, "p{}".format)(n) for h in headings] for n in range(1, 30))]
    content = xlsx(*rows, change=change, **{"Second": rows[:9]} if has_second else {})
    with ZipFile(BytesIO(content)) as book:  # as calculated
        members = {name: book.read(name) for name in book.namelist()}
    return zipped(
        {n: re.sub(b"</f><v ?(/>|></v>)", b"</f><v>2</v>", m) for n, m in members.items()}
    )


@given(
    headings=st.lists(st.sampled_from(["id", "patient", "seen", "", "sheet"]), max_size=4).flatmap(
        lambda others: st.permutations(["text", *others])
    ),
    odd=st.lists(
        st.tuples(st.integers(2, 30), st.integers(0, 4), st.sampled_from(CELLS + CHANGES)),
        max_size=5,
    ),
    has_second=st.booleans(),
    options=st.sampled_from(
        [{}, {"known_groups": ["patient", "seen"]}, {"id_column": "id"}, {"group": "patient"}]
    ),
)
def test_awkward_cells_are_read_alike_by_column_and_by_row(
    tmp_path, headings, odd, has_second, options
):
    def outcome():
        try:
            result = read(tmp_path, "a.xlsx", content, **options)
        except PalError as error:
            return str(error)
        return result.sources, result.notes

    content = awkward_sheets(headings, odd, has_second)
    with patch.object(row_reader, "sources_like", return_value=[]):
        expected = outcome()
    with patch.object(excel, "ROWS_IN_BLOCK", 10):
        assert outcome() == expected


def test_an_ordinary_sheet_is_read_by_column(tmp_path):
    content = awkward_sheets(["id", "text", "seen"], [(3, 2, "formula")], has_second=False)
    with patch.object(row_reader, "source_of", wraps=row_reader.source_of) as by_row:
        sources = read(tmp_path, "a.xlsx", content).sources
    assert [source.name for source in sources] == [str(n) for n in range(1, 30)]
    assert sources[-1].fields == {"seen": "2024-01-29"} and by_row.call_count == 1


@pytest.mark.parametrize("name", WRITERS)
@given(document=documents(gaps=(" ", "\n", "\t", "  ")))
def test_a_cell_keeps_every_character(tmp_path, name, document):
    text, written = "  " + document[0], [(a + 2, b + 2, type_) for a, b, type_ in document[1]]
    source = read(
        tmp_path, name, WRITERS[name](["text", "label"], [text, json.dumps(written)])
    ).only
    assert (source.text, sorted(spans(source))) == (text, sorted(written))


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_with_no_text_gives_fields(tmp_path, name):
    (tmp_path / name).write_bytes(WRITERS[name](["id", "ward"], [7, "North"]))
    reader = Reader(STYLE, TYPES, Findings())
    reader.field_rows = []
    assert not list(reader.sources([tmp_path / name]))
    assert [(row.id, row.fields) for row in reader.field_rows] == [("7", {"ward": "North"})]


def test_rows_have_excels_numbers_and_cells_are_as_typed(tmp_path):
    rows = [
        ["Visits in May"],
        [],
        [None, "Text", "age", "dose", "seen", "at", "well"],
        [None, "One\nTwo", 71, 0.1 + 0.2, date(2024, 5, 1), datetime(2024, 5, 1, 9, 30), True],
        [],
        [None, "Three"],
    ]
    first, second = read(tmp_path, "a.xlsx", xlsx(*rows)).sources
    assert (first.name, second.name) == ("a_4", "a_6")
    assert [*first.fields.values()] == ["71", "0.3", "2024-05-01", "2024-05-01 9:30:00", "TRUE"]
    with pytest.raises(PalError, match=r"a\.xlsx, row 6: 'age' is empty"):
        read(tmp_path, "a.xlsx", xlsx(*rows), group="age")
    with pytest.raises(PalError, match="no column named 'body'"):
        read(tmp_path, "a.xlsx", xlsx(*rows), column="body")


SHOWN = [  # as LibreOffice saves each to CSV, down to the dates that depend on the computer
    (7, "000", "007"),
    (7, '"P-"0000', "P-0007"),
    (21341234, "00000-0000", "02134-1234"),
    (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
    (0.125, "0.0%", "12.5%"),
    (2.675, "0.00", "2.68"),
    (7, "#.##", "7"),
    (-1234567.891, "#,##0.00", "-1,234,567.89"),
    (-3.456, "$#,##0.00;[Red]($#,##0.00)", "($3.46)"),
    (1234567, '0.0,,"M"', "1.2M"),
    (999.999, "0.00E+00", "1.00E+03"),
    (1.5, "# ?/?", "1 1/2"),
    (0, '"yes";;"no"', "no"),
    (0.00004, "General", "0.00004"),
    ("#N/A", "General", "#N/A" if sys.version_info >= (3, 11) else ""),
    (date(2024, 5, 1), "dd/mm/yyyy", "01/05/2024"),
    (datetime(2024, 5, 1, 21, 5), "ddd d mmm yy h:mm AM/PM", "Wed 1 May 24 9:05 PM"),
    (time(0, 9, 30), "mm:ss", "09:30"),
    (timedelta(hours=42), "[h]:mm", "42:00"),
    (date(2024, 5, 1), "mm-dd-yy", "2024-05-01"),
    (date(2024, 5, 1), "[$-40C]d mmmm yyyy", "2024-05-01"),
]


def test_a_cell_is_read_as_it_is_shown(tmp_path):
    def change(book):
        for row, (_, code, _) in enumerate(SHOWN, 3):
            book["Notes"].cell(row, 3).number_format = code

    rows = [[], [None, "text", "value"], *([None, code, value] for value, code, _ in SHOWN)]
    sources = read(tmp_path, "a.xlsx", xlsx(Cover=[[1]], Notes=rows, change=change)).sources
    assert [source.fields["value"] for source in sources] == [text for _, _, text in SHOWN]


@given(
    st.floats() | st.datetimes() | st.timedeltas() | st.text(),
    st.lists(st.sampled_from([*'0#?.,;%/ @"\\[]ymdhs', "E+", "[h]", "[>1]", "AM/PM"])).map("".join),
)
def test_any_format_shows_any_value(value, code):
    assert isinstance(shown(value, code), str)


@given(st.integers(-(10**12), 10**12))
def test_a_number_is_padded_and_grouped_as_python_does_it(number):
    assert shown(float(number), "#,##0.00") == f"{number:,.2f}"
    assert shown(float(abs(number)), "000000") == f"{abs(number):06}"


def test_a_letter_in_a_font_of_symbols_is_read_as_it_is_drawn(tmp_path):
    from openpyxl.cell.rich_text import CellRichText, InlineFont, TextBlock
    from openpyxl.styles import Font

    def change(book):
        for cell, font in {"A3": "Symbol", "A4": "Wingdings", "A5": "Symbol"}.items():
            book.active[cell].font = Font(name=font)

    dose = CellRichText("5 ", TextBlock(InlineFont(rFont="Symbol"), "m"), "g")
    result = read(tmp_path, "a.xlsx", xlsx(["text"], [dose]))
    assert result.only.text == "5 μg" and not result.notes
    unit = CellRichText("m", TextBlock(InlineFont(rFont="Arial"), "g/L"))
    book = xlsx(["text"], ["m"], ["m"], ["ü"], [unit], change=change)
    result = read(tmp_path, "b.xlsx", book, form="table")
    assert [source.text for source in result.sources] == ["m", "μ", "✓", "μg/L"]


def test_a_long_id_keeps_all_its_figures():
    assert shown(1234567890123456.0, "0") == "1234567890123456"


@given(
    st.floats(0, 1e15) | st.integers(0, 10**6).map(lambda n: n / 2_000),
    st.sampled_from(["0", "0.0", "#,##0", "#,##0.000", "0.0%", "00.00"]),
)
def test_the_quick_way_with_a_plain_format_agrees_with_the_general_one(number, code):
    assert shown(number, code) == shown(number, f'{code}""')


@pytest.mark.parametrize("result", [b"<v />", b"<v>0</v>"])
def test_a_formula_with_no_result_is_refused_if_its_sheet_is_read(tmp_path, result):
    """openpyxl leaves the result out, and XlsxWriter writes 0."""

    def saved(content):
        with ZipFile(BytesIO(content)) as book:
            parts = {name: book.read(name) for name in book.namelist()}
        return zipped({n: re.sub(rb"<v ?/>|<v></v>", result, part) for n, part in parts.items()})

    with pytest.raises(PalError, match="no result yet, in First"):
        read(tmp_path, "a.xlsx", saved(xlsx(["text", "n"], ["Ok.", "=1+1"])))
    content = saved(xlsx(["text"], ["Ok."], Sums=[["=1+1"]]))
    assert [source.text for source in read(tmp_path, "a.xlsx", content).sources] == ["Ok."]


def rewritten(content, part, pattern, replacement, extra=b""):
    with ZipFile(BytesIO(content)) as book, ZipFile(copy := BytesIO(), "w") as written:
        for name in book.namelist():
            (entry := ZipInfo(name)).extra = extra
            member, times = re.subn(pattern, replacement, book.read(name), count=1)
            assert times or name != part
            written.writestr(entry, member if name == part else book.read(name))
    return copy.getvalue()


TWO_FORMS = rb"""\1<m:AlternateContent xmlns:m="urn:m"><m:Choice>\2</m:Choice>
<m:Fallback>\2</m:Fallback></m:AlternateContent>"""


@pytest.mark.parametrize(
    "change",
    [
        ("xl/workbook.xml", b"</sheets>", b'<sheet name="Module" sheetId="2" id=""/></sheets>'),
        ("xl/styles.xml", b"(<cellXfs[^>]*>)(<xf [^>]*/>)", TWO_FORMS),
        ("", b"^", b"", b"UT\x0d\0\x02" + bytes(12)),  # three times, where its flags say one
    ],
)
def test_what_other_programs_write_is_read_alike(tmp_path, change):
    content = xlsx(["text", "seen", "n"], ["Ok.", date(2024, 5, 1), 7])
    source = read(tmp_path, "a.xlsx", rewritten(content, *change)).only
    assert (source.text, source.fields) == ("Ok.", {"seen": "2024-05-01", "n": "7"})


def test_a_workbook_with_a_damaged_part_gets_a_cause_and_a_remedy(tmp_path):
    content = rewritten(xlsx(["text"], ["Ok."]), "xl/workbook.xml", b'"rId1"', b'"rId99"')
    with pytest.raises(PalError, match=r"list of sheets.* is damaged.*save it again"):
        read(tmp_path, "a.xlsx", content)


def test_a_superscript_in_a_cell_stays(tmp_path):
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont

    def script(height, text):
        return TextBlock(InlineFont(vertAlign=f"{height}script"), text)

    cell = CellRichText(" 4 x 10", script("super", "9"), "/L & CO", script("sub", "2"), " rose.")
    result = read(tmp_path, "a.xlsx", xlsx(["text"], [cell], ["Ok."]))
    assert [source.text for source in result.sources] == [" 4 x 10⁹/L & CO2 rose.", "Ok."]


def test_sheets_with_the_same_columns_are_read_and_others_are_named(tmp_path):
    def change(book):
        book["Old"].sheet_state = "hidden"
        book["May"].merge_cells("A2:A3")

    content = xlsx(
        Key=[["column", "meaning"], ["text", "What the nurse wrote"]],
        May=[["ward", "text"], ["N", "One"], [None, "Two"]],
        June=[["June"], ["Ward", "Text"], ["S", "Three", "stray"]],
        Old=[["ward", "text"], ["N", "Four"]],
        Empty=[],
        change=change,
    )
    result = read(tmp_path, "a.xlsx", content)
    assert [(s.name, s.text) for s in result.sources] == [
        *(("a_2", "One"), ("a_3", "Two"), ("a_June_3", "Three"))
    ]
    assert result.sources[2].fields == {"ward": "S", "column_3": "stray", "sheet": "June"}
    assert all(part in result.notes for part in ("table: May, June.", ": Key, Old.", "merged"))


def test_hidden_rows_and_columns_are_read_and_named(tmp_path):
    from openpyxl.styles import Font

    def change(book):
        sheet = book["First"]
        for line in (sheet.row_dimensions[2], *map(sheet.column_dimensions.__getitem__, "BF")):
            line.hidden = True
        sheet["C3"].number_format, sheet["A3"].font = ";;;", Font(strike=True)
        book["Other"].row_dimensions[1].hidden = True

    rows = ["text", "name", "age"], ["One", "Åsa", 1], ['Two hidden="1">', "Bo", 71]
    result = read(tmp_path, "a.xlsx", xlsx(*rows, Other=[["x"]], change=change))
    assert [[*source.fields.values()] for source in result.sources] == [["Åsa", "1"], ["Bo", "71"]]
    assert "First: 1 hidden or filtered row, 1 hidden column, 1 blanked cell." in result.notes
    assert "kept in the project" in result.notes
    assert "struck out" in result.notes and "rest of Other" not in result.notes
    assert not read(tmp_path, "a.xlsx", xlsx(*rows)).notes


def test_formats_keep_to_their_rows_in_a_long_sheet(tmp_path):
    def change(book):
        for row in range(3, 602, 3):
            book["First"].cell(row, 2).number_format = "0000"

    content = xlsx(["text", "n"], *(["Ok.", row] for row in range(2, 602)), change=change)
    cells = [source.fields["n"] for source in read(tmp_path, "a.xlsx", content).sources]
    assert cells == [str(row) if row % 3 else f"{row:04}" for row in range(2, 602)]


def test_a_sentence_of_tokens_ends_with_its_sheet(tmp_path):
    rows = [["token", "label"], ["Took", "O"], ["aspirin", "B-drug"]]
    source = read(tmp_path, "a.xlsx", xlsx(Cover=[["Exported in May"]], One=rows, Two=rows)).only
    assert [sentence.tokens for sentence in source.sentences] == [("Took", "aspirin")] * 2


def test_an_empty_workbook_has_no_text(tmp_path):
    assert "1 file with no text" in read(tmp_path, "a.xlsx", xlsx(Empty=[])).notes


LABEL = {"_type": "ClassLabel", "names": ["O", "B-drug"]}


@pytest.mark.parametrize("feature", [[LABEL], {"_type": "List", "feature": LABEL}])
def test_numbered_tags_get_the_names_that_the_parquet_file_has(tmp_path, feature):
    rows = ["tokens", "ner_tags"], [["Took", "aspirin"], [0, 1]]
    content = parquet(*rows, features={"ner_tags": feature})
    assert phrases(read(tmp_path, "a.parquet", content).only) == [("drug", "aspirin")]
    renamed = read(tmp_path, "a.parquet", content, tag_names=["O", "B-disorder"])
    assert phrases(renamed.only) == [("disorder", "aspirin")]
    with pytest.raises(PalError, match=r"row 1.*--tag-names"):
        read(tmp_path, "a.parquet", parquet(*rows))


def test_parquet_fields_are_plain_values_and_bytes_are_named(tmp_path):
    content = parquet(["text", "seen", "scan", "age"], ["Ok.", date(2024, 5, 1), b"\xff", 71])
    result = read(tmp_path, "a.parquet", content)
    assert result.only.fields == {"seen": "2024-05-01", "age": 71}
    assert "were not read: scan" in result.notes
    with pytest.raises(PalError, match="cannot be read as Parquet"):
        read(tmp_path, "a.parquet", content[:-9])


def test_parquet_names_the_extra_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_table, "find_spec", lambda name: None)
    with pytest.raises(PalError, match=r"pip install '\.\[parquet\]'"):
        read(tmp_path, "a.parquet", b"PAR1")
