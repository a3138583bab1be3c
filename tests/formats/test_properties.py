"""Seeded properties of the readers: what was written comes back, and anything else gets a message."""

import contextlib
import csv
import datetime
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from t2t.data.sources import read_corpus
from t2t.data.tokens import detokenize
from t2t.errors import InputError
from t2t.formats.delimited import write_delimited
from t2t.formats.excel_formats import as_shown
from t2t.formats.outputs import with_output_columns
from t2t.formats.reading import read_sheet
from t2t.formats.workbook_writing import write_workbook

seeded = settings(derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))

characters = st.characters(codec="utf-8") | st.sampled_from(',;\t\n\r"|: []=\u2028\xa0')
cells = st.text(characters, max_size=12)
grids = st.lists(st.tuples(cells, cells, cells.filter(str.strip)), min_size=1, max_size=5)
COLUMNS, DAY = ("name", "kind", "text"), datetime.timedelta(1)


def rows_read(path):
    corpus = read_corpus(path)
    tables = ({field: detokenize(tokens) for field, tokens in corpus.table(n)} for n in range(len(corpus)))
    return [table | {"text": detokenize(corpus.text(n))} for n, table in enumerate(tables)]


@pytest.mark.parametrize("kind", [",", ";", "\t", "jsonl", "json"])
@seeded
@given(grid=grids, ending=st.sampled_from(["\n", "\r\n"]), encoding=st.sampled_from(["utf-8", "utf-8-sig"]))
def test_any_cells_come_back(tmp_path, kind, grid, ending, encoding):
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in [*grid, ("a", "b", "c")]]
    path = tmp_path / ("rows." + {",": "csv", ";": "csv", "\t": "tsv"}.get(kind, kind))
    with path.open("w", encoding=encoding, newline="") as file:
        if len(kind) == 1:
            writer = csv.DictWriter(file, COLUMNS, delimiter=kind)
            writer.writeheader()
            writer.writerows(rows)
        else:
            file.writelines(json.dumps(x, ensure_ascii=False) + ending for x in (rows if kind == "jsonl" else [rows]))
    found = [{key: cell.split() for key, cell in row.items()} for row in rows_read(path)]
    assert found == [{key: cell.split() for key, cell in row.items() if cell.strip()} for row in rows]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@settings(seeded, max_examples=60)
@given(st.lists(st.lists(st.text(characters | st.sampled_from("'-+@_x0041_"), max_size=12), min_size=3, max_size=3)))
def test_any_sheet_that_t2t_writes_comes_back(tmp_path, suffix, rows):
    path = (tmp_path / "out").with_suffix(suffix)
    grid = [with_output_columns(list(COLUMNS)), *([*row, "A text.", "", ""] for row in rows)]
    (write_workbook if suffix == ".xlsx" else write_delimited)(path, grid)
    sheet = read_sheet(path, None)
    assert [[cell.strip() for cell in row] for row in (sheet.columns, *sheet.rows())] == [
        [cell.strip() for cell in row] for row in grid
    ]


tokens = st.text(st.characters(codec="utf-8", exclude_characters="\t\n\r \ufeff") | st.sampled_from(":_1"), min_size=1)
tokens = tokens.filter(lambda token: token != "<none>")  # which marks an empty cell
records = st.tuples(st.text("ab_1", min_size=1, max_size=4), st.lists(tokens, min_size=1, max_size=3))


@seeded
@given(st.lists(st.tuples(st.lists(records, min_size=1, max_size=4), st.lists(tokens, max_size=4)), min_size=1))
def test_any_box_comes_back(tmp_path, examples):
    lines = (
        "\t".join(f"{field}_{n}:{token}" for field, value in table for n, token in enumerate(value, 1))
        for table, _ in examples
    )
    (tmp_path / "a.box").write_bytes("".join(line + "\n" for line in lines).encode())
    (tmp_path / "a.summary").write_bytes("".join(" ".join(text) + "\n" for _, text in examples).encode())
    corpus = read_corpus(tmp_path / "a.box")
    assert [(corpus.table(n), corpus.text(n)) for n in range(len(corpus))] == examples


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.json", "a.box", "a.xlsx"])
@seeded
@given(st.lists(st.binary(max_size=3) | st.sampled_from([*b'mr,ref text a_1: [ ] { } " , ; : 1 null'.split(), b"\n"])))
def test_any_bytes_give_a_corpus_or_a_message(tmp_path, name, pieces):
    (tmp_path / name).write_bytes(b"".join(pieces))
    with contextlib.suppress(InputError):
        corpus = read_corpus(tmp_path / name, with_texts=False)
        assert corpus.table_lengths.any()


@settings(seeded, max_examples=1000)
@given(
    st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.datetimes()
    | st.times()
    | st.timedeltas(-9 * DAY, 2_958_465 * DAY),
    st.lists(st.sampled_from([*'0#?.,%/; "\\_*@[]ymdhs', "E+", "General", "AM/PM", "[h]", "[<5]", "[$£-809]"])).map(
        "".join
    ),
)
def test_any_number_format_shows_some_text(value, number_format):
    assert isinstance(as_shown(value, number_format), str)
