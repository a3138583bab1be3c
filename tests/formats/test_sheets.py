"""Spreadsheets and JSON, as people really save them."""

import datetime
import io
import json

import openpyxl
import pandas
import pytest

from t2t.data.columns import Schema
from t2t.data.sources import read_corpus
from t2t.data.tokens import detokenize
from t2t.errors import InputError
from t2t.formats.excel_formats import as_shown

CLEAN = 'name,unit price,text\n"Oak, large",£19.90,An oak; large.\nElm,007,"An ""elm""."\n'
ROWS = [
    ({"name": "Oak, large", "unit price": "£19.90"}, "An oak; large."),
    ({"name": "Elm", "unit price": "007"}, 'An "elm".'),
]


def spelled(corpus):
    return [
        ({field: detokenize(value) for field, value in corpus.table(n)}, detokenize(corpus.text(n)))
        for n in range(len(corpus))
    ]


@pytest.fixture
def read(tmp_path):
    def run(content, suffix=".csv", with_texts=True, **schema):
        path = (tmp_path / "rows").with_suffix(suffix)
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return spelled(read_corpus(path, Schema(**schema), with_texts))

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n") + ",,\n,,\n",
        "Trees, 2024\nExported today\n,,\n".replace(", ", " ") + CLEAN,
        "Trees,,\n" + CLEAN,
        'sep=;\nname;unit price;text\nOak, large;£19.90;"An oak; large."\nElm;007;"An ""elm""."',
        'sep=|\nname|unit price|text\nOak, large|£19.90|An oak; large.\nElm|007|"An ""elm""."',
        ',name,unit price,text\n7,"Oak, large",£19.90,An oak; large.\n2,Elm,007,"An ""elm""."\n',
        ', name, unit price , Text,\n0, "Oak, large", £19.90 , An oak; large.,\n1,Elm,007,"An ""elm"".",\n',
    ],
)
def test_a_saved_csv_reads_as_the_clean_one(read, content):
    assert read(content) == read(content, ".tsv") == ROWS


def test_every_form_reads_alike(read):
    objects = [cells | {"text": text} for cells, text in ROWS]
    workbook = openpyxl.Workbook()
    for row in (
        ["A title"],
        [],
        ["name", "unit price", "text"],
        ["Oak, large", 19.9, ROWS[0][1]],
        ["Elm", 7, ROWS[1][1]],
    ):
        workbook.active.append(row)
    workbook.active["B4"].number_format, workbook.active["B5"].number_format = "[$£-809]#,##0.00", "000"
    workbook.create_sheet("empty")
    assert read(workbook, ".xlsx") == read(json.dumps(objects), ".json") == spelled(read_corpus(objects)) == ROWS
    assert read("\n\n".join(map(json.dumps, objects)), ".jsonl") == ROWS
    assert read('name\tunit price\ttext\nOak, large\t£19.90\tAn oak; large.\nElm\t007\tAn "elm".\n', ".tsv") == ROWS


def test_separators_inside_a_cell_stay_in_it(read):
    assert read('a,b,text\n"x\ny\tz",p|q\u2028r,t\n') == [({"a": "x y z", "b": "p|q r"}, "t")]


def test_a_file_may_always_drop_its_last_empty_cells(read):
    assert [cells for cells, _ in read("text,a,b\nt,1,2\nt,1\nt\n")] == [{"a": "1", "b": "2"}, {"a": "1"}, {}]


def test_a_list_of_texts_is_several_references(read):
    line = '{"a": [1, 2], "text": ["One.", "Two."]}'
    assert read(line, ".jsonl") == [({"a": "1, 2"}, "One."), ({"a": "1, 2"}, "Two.")]
    assert len(read(line, ".jsonl", with_texts=False)) == 1


def test_names_match_loosely_only_where_that_is_not_ambiguous(read):
    both = [({"birth_name": "x", "birthname": "y"}, "")]
    assert read('{"birth_name": "x", "birthname": "y"}', ".jsonl", False) == both
    assert read("birthname,birth_name\ny,x\n", with_texts=False, fields=["birth_name", "birthname"]) == both
    assert read("birthname,birth_name\ny,x\n", with_texts=False, fields=["birth_name"]) == both
    assert read('{"A b": 1}\n{"a_b": 2}', ".jsonl", False) == [({"A b": "1"}, ""), ({"A b": "2"}, "")]


def test_a_data_frame_keeps_its_digits_and_its_named_index():
    frame = pandas.DataFrame({"name": ["Elm", "Oak"], "price": [19.9, None], "count": [2**60, 1]})
    frame = frame.astype({"price": "float32"}).set_index("name")
    expected = [({"name": "Elm", "price": "19.9", "count": str(2**60)}, ""), ({"name": "Oak", "count": "1"}, "")]
    assert spelled(read_corpus(frame, with_texts=False)) == expected
    assert spelled(read_corpus(frame.convert_dtypes(), with_texts=False))[1] == expected[1]


def test_json_values_become_text(read):
    line = '{"n": 19.90, "ok": true, "tags": ["a", 1], "size": {"w": 3}, "none": null, "kids": [{"x": 1}, {"x": 2}]}'
    cells = {"n": "19.90", "ok": "true", "tags": "a, 1", "size.w": "3", "kids.x": "1, 2"}
    assert read(line, ".jsonl", with_texts=False) == [(cells, "")]


def test_names_match_loosely_and_take_the_training_order(read, caplog):
    [(cells, text)] = read(
        "Blurb,colr,UNIT_price,Name\nt,red,5,Oak\n", text_column="blurb", fields=["name", "unit price", "colour"]
    )
    assert (list(cells.items()), text) == ([("name", "Oak"), ("unit price", "5"), ("colr", "red")], "t")
    assert "'colr'" in caplog.text
    assert "closest known one is 'colour'" in caplog.text


def test_no_known_column_is_an_error_unless_names_are_read(read):
    with pytest.raises(InputError, match="no column that the model knows"):
        read("x,y\n1,2\n", with_texts=False, fields=["name"])
    assert read("y,x\n1,2\n", with_texts=False, fields=["name"], reads_unseen=True) == [({"x": "2", "y": "1"}, "")]


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        ("a,b\n1,2\n", ".csv", "no column named text, description or summary. Its columns are a, b"),
        ("a,text,Summary\n1,2,3\n", ".csv", "several text columns, text and Summary"),
        ("a,a,text\n1,2,3\n", ".csv", "have the same name"),
        ("a,text\n1,2\n1,2,3\n4,5\n", ".csv", "row 3: a cell has no column name"),
        ('a,text\n1,"open\n2,x\n', ".csv", "row 2: a quote is left open"),
        (CLEAN.encode("cp1252"), ".csv", "--encoding"),
        (CLEAN.encode("utf-16"), ".csv", "--encoding"),
        ("text;width, cm\nElm;1,5\n", ".csv", "either could be the separator"),
        ("Trees, autumn\nname,note\nElm,x\n", ".csv", "row 1: .* could be a title"),
        ('a\ttext\nx\t"Tall\ny\t6"\n', ".tsv", "row 2: a quote is left open"),
        ("a,b,text\n1,2,3\n1,3\n1,2,3\n", ".csv", "row 3: it has fewer"),
        ("a,b,text\n1,two\nlines,3\n1,2,3\n", ".csv", "row 2: it has fewer"),
        ("a,b,text\n1,2,\n1\n1\n1\n", ".csv", "row 3: it has fewer"),
        ('{"n": 2, "data": {"rows": [{"a": 1}, {"a": 2}]}}', ".json", "rows under 'rows'"),
        ('{"a": {"0": 1, "1": 2}, "text": {"0": 1, "1": 2}}', ".json", 'orient="records"'),
        ('{"a": [1, 2], "text": [1, 2]}', ".json", 'orient="records"'),
        ('{"columns": ["a"], "index": [0, 1], "data": [[1], [2]]}', ".json", 'orient="records"'),
        ("a,text\n", ".csv", "no usable rows"),
        ("\n", ".jsonl", "no usable rows"),
        pytest.param("a,text\n" + "x" * 100_001 + ",y\n", ".csv", "100,000 characters", id="cell"),
        pytest.param("a,text\n" + "x" * 1_000_000 + ",y\n", ".csv", "100,000 characters", id="huge cell"),
        pytest.param(",".join(map(str, range(10_001))), ".csv", "10,000 columns", id="columns"),
        pytest.param(nested(33), ".json", "32 deep", id="nesting"),
        pytest.param(nested(100_000), ".json", "32 deep", id="huge nesting"),
        ('{"a": 1}\n{"a": \n', ".jsonl", "line 2: not valid JSON"),
        ("[1]", ".json", "must be an object"),
        ('{"a": "\\ud800"}', ".json", "surrogate"),
        (CLEAN, ".xlsx", "not a readable workbook"),
        (CLEAN, ".xls", "Save it as .csv"),
    ],
)
def test_a_bad_file_names_its_fault(read, content, suffix, message):
    with pytest.raises(InputError, match=message):
        read(content, suffix)


def test_several_filled_sheets_need_a_name_and_formulas_a_result(read):
    workbook = openpyxl.Workbook()
    workbook.active.append(["=1+1"])
    second = workbook.create_sheet("Trees")
    second.append(["a", "text"])
    second.append([True, "y"])
    with pytest.raises(InputError, match=r"Sheet, Trees.*--sheet"):
        read(workbook, ".xlsx")
    with pytest.raises(InputError, match="A1: the formula has no saved result"):
        read(workbook, ".xlsx", sheet="Sheet")
    assert read(workbook, ".xlsx", sheet="Trees") == [({"a": "TRUE"}, "y")]


MOMENT = datetime.datetime(1950, 5, 4, 15, 7, 9)


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (5012345678900, "General", "5012345678900"),
        (-3.0, "General", "-3"),
        (0.15, "0%", "15%"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.0", "0.0"),
        (0.5, "#.##", ".5"),
        (1234567.891, '#,##0.00\\ "€"', "1,234,567.89 €"),
        (-1234, '"£"#,##0;[Red]\\-"£"#,##0', "-£1,234"),
        (-5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(5.00)"),
        (0, '0;-0;"none"', "none"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.75, "# ?/?", "1 3/4"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (12, 'General" kg"', "12 kg"),
        (200 / 3, "General", "66.66666667"),
        (1.25, '# ?/?" lb"', "1 1/4 lb"),
        (0.5, "# ?/8", "4/8"),
        ("elm", '@" wood"', "elm wood"),
        ("elm", '0;-0;0;"in "@', "in elm"),
        (-2, "0.0;@", "-2.0"),
        (7, "@", "7"),
        (12345, "##0.0E+0", "12.3E+3"),
        (99999, "0.0E+00", "1.0E+05"),
        (MOMENT, "yyyy-mm-dd hh:mm:ss", "1950-05-04 15:07:09"),
        (MOMENT, "[$-409]d mmmm yyyy;@", "4 May 1950"),
        (MOMENT, "mm-dd-yy", "5/4/1950"),
        (MOMENT.time(), "h:mm AM/PM", "3:07 PM"),
        (datetime.timedelta(hours=30, minutes=5), "[h]:mm", "30:05"),
    ],
)
def test_a_cell_reads_as_excel_shows_it(value, number_format, shown):
    assert as_shown(value, number_format) == shown


@pytest.mark.parametrize(
    ("offset", "value"), [(6, 99), (8, 1), (10, 99), (10, 12)], ids=["version", "password", "method", "bzip2"]
)
def test_a_workbook_with_a_damaged_index_is_refused(read, offset, value):
    saved = io.BytesIO()
    openpyxl.Workbook().save(saved)
    content = bytearray(saved.getvalue())
    content[content.rindex(b"PK\x01\x02") + offset] = value
    with pytest.raises(InputError, match="not a readable workbook"):
        read(bytes(content), ".xlsx")
