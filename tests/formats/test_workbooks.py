import io
import zipfile

import openpyxl
import pytest

from t2t.errors import InputError
from t2t.formats.reading import read_sheet


@pytest.fixture
def read(tmp_path):
    def run(rows, merges=(), edits=None):
        """`edits` are made to the saved XML, for what openpyxl cannot write."""
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        for cells in merges:
            workbook.active.merge_cells(cells)
        workbook.save(saved := io.BytesIO())
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
            for name in old.namelist():
                part = old.read(name).decode().replace(" />", "/>").replace("<v></v>", "<v/>")
                for before, after in (edits or {}).items():
                    part = part.replace(before, after)
                new.writestr(name, part)
        sheet = read_sheet(tmp_path / "a.xlsx", None)
        return [sheet.columns, *sheet.rows()]

    return run


def test_a_merged_value_belongs_to_every_cell_and_a_title_stays_a_title(read):
    rows = [["Trees"], ["name", "top", "legs"], ["a", "elm"], ["b", "oak", "ash"], ["c"]]
    assert read(rows, ["A1:C1", "B3:C3", "B4:B5"]) == [rows[1], ["a", "elm", "elm"], rows[3], ["c", "oak", ""]]


@pytest.mark.parametrize(
    ("header", "merges"),
    [
        ([["name", "size"], [None, "w", "d"]], ["A1:A2", "B1:C1"]),
        ([["name", "size"], [None, "w", "d"]], ["B1:C1"]),
        ([[None, "size"], ["name", "w", "d"]], ["B1:C1"]),
        ([["Trees"], [], ["name", "size"], [None, "w", "d"]], ["A1:C1", "A3:A4", "B3:C3"]),
        ([["name", "size w", "size d"], []], ["A1:A2", "B1:B2", "C1:C2"]),
    ],
)
def test_a_header_of_two_rows_is_one(read, header, merges):
    assert read([*header, ["a", 1, 2]], merges) == [["name", "size w", "size d"], ["a", "1", "2"]]


def test_a_column_that_is_merged_to_be_wider_is_one(read):
    assert read([["name", None, "price"], ["a", None, 1]], ["A1:B1", "A2:B2"]) == [["name", "price"], ["a", "1"]]


@pytest.mark.parametrize("row", [1, 2])
def test_a_row_number_past_excels_limit_is_refused(read, row):
    with pytest.raises(InputError, match="past Excel's limit of 1,048,576"):
        read([["name"], ["a"]], edits={f'<row r="{row}"': f'<row r="{10**20}"'})


def test_errors_are_empty_and_counted(read, caplog):
    assert read([["a", "b", "c"], ["#1 pick", "#DIV/0!", "#N/A"]])[1] == ["#1 pick", "", ""]
    [warning] = caplog.messages
    assert "2 cells hold an error, and are read as empty. The first is #DIV/0! in B2" in warning


def test_a_placeholder_is_refused_and_a_computed_zero_is_not(read):
    rows = [["a", "b"], [1, "=A2-1"]]
    with pytest.raises(InputError, match="cell B2"):
        read(rows, edits={"<v/>": "<v>0</v>"})
    assert read(rows, edits={"<v/>": "<v>0</v>", 'fullCalcOnLoad="1"': ""})[1] == ["1", "0"]


def test_escaped_characters_are_whole(read):
    assert read([["a"], ["X"]], edits={">X<": ">_xD83C__xDF33_ _x0041_<"})[1] == ["🌳 A"]
    with pytest.raises(InputError, match="A2: it holds half"):
        read([["a"], ["X"]], edits={">X<": ">_xD83C_<"})


def test_a_strict_workbook_reads_as_the_usual_kind(read):
    strict = {
        f"http://schemas.openxmlformats.org/{family}/2006/": f"http://purl.oclc.org/ooxml/{family}/"
        for family in ("spreadsheetml", "officeDocument")
    }
    assert read([["a", "b"], ["x", 1]], edits=strict) == [["a", "b"], ["x", "1"]]


@pytest.mark.parametrize(("number", "shown"), [(44, "$45,000.00"), (31, "2023-03-15"), (57, "2023-03-15")])
def test_built_in_formats_that_openpyxl_lacks(read, number, shown):
    assert read([["a"], [45000]], edits={'<xf numFmtId="0"': f'<xf numFmtId="{number}"'})[1] == [shown]
