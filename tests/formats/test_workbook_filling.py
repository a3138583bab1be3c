"""A cell that is written keeps how it looked."""

import re
import zipfile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Alignment, Font

from t2t.formats.workbook_filling import fill_workbook
from tests.tiny import write_csv

PART = "xl/worksheets/sheet1.xml"
BOLD = InlineFont(b=True, rFont="Fish & Chips")


def rich(marked):
    """What stands between stars is bold."""
    parts = enumerate(marked.split("*"))
    return CellRichText([TextBlock(BOLD, part) if index % 2 else part for index, part in parts if part])


def marked(value):
    parts = [value] if isinstance(value, str) else value
    return "".join(f"*{part}*" if getattr(part, "font", None) == BOLD else str(part) for part in parts)


def with_shared_string(path):
    """As Excel saves it. The cell's string is the table's second."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    cell = re.search(r'<c r="B2" t="inlineStr"><is>(.*?)</is></c>', parts[PART], re.DOTALL)
    parts[PART] = parts[PART].replace(cell[0], '<c r="B2" t="s"><v>1</v></c>')
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{space}"><si><t>other</t></si><si>{cell[1]}</si></sst>'
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "written"),
    [
        ("The *Pell* costs $20.", "The Pell costs $19.50.", "The *Pell* costs $19.50."),
        ("It costs $*20*.", "It costs $19.50.", "It costs $*19.50*."),
        ("A *red* <stool>.\nOak.", "An olive <stool>.\nElm.", "An *olive* <stool>.\nElm."),
        ("It is *red* and <low>.\nOak.", "It is pale blue and <low>.\nElm.", "It is *pale blue* and <low>.\nElm."),
        ("*All of it* folds.", "All of it.", "*All of it*."),
        ("*In oak.*", "In elm and ash.", "*In elm and ash.*"),
        ("色は*赤*です。", "色は青です。", "色は*青*です。"),
        ("It costs $*2*0.", "It costs $35.", None),
        ("In *red*.", "In red and blue.", None),
    ],
)
def test_new_words_take_the_old_ones_font_or_the_cell_is_left_and_named(tmp_path, old, new, written, is_shared):
    source, out, book = tmp_path / "in.xlsx", tmp_path / "out.xlsx", openpyxl.Workbook()
    for row in ["name", "text"], ["Pell", rich(old), "after"], ["Wren", "Plain."]:
        book.active.append(row)
    book.save(source)
    if is_shared:
        with_shared_string(source)
    assert fill_workbook(source, out, PART, [(2, 1, new), (3, 1, "New.")]) == ([] if written else [(2, 1)])
    if written or not is_shared:
        sheet = openpyxl.load_workbook(out, rich_text=True).active
        assert [marked(sheet[cell].value) for cell in ("B2", "C2", "B3")] == [written or old, "after", "New."]


def test_a_cell_that_the_file_lacks_takes_its_rows_style_or_else_its_columns(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in ["name", "text"], ["Pell"], ["Wren", None, "after"], ["Moss"], ["Tarn", "Plain."]:
        sheet.append(row)
    sheet.column_dimensions["B"].alignment = Alignment(wrap_text=True)
    sheet.row_dimensions[4].font = Font(italic=True)
    book.save(tmp_path / "in.xlsx")
    fill_workbook(tmp_path / "in.xlsx", tmp_path / "out.xlsx", PART, [(row, 1, "New.") for row in range(2, 6)])
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B"][1:]
    looks = [(cell.value, bool(cell.alignment.wrap_text), bool(cell.font.italic)) for cell in cells]
    assert looks == [("New.", True, False), ("New.", True, False), ("New.", False, True), ("New.", False, False)]


def test_fix_keeps_a_bold_word_and_lists_the_row_where_it_cannot(t2t, tmp_path):
    rows = [{"name": f"Pell {letter}", "price": str(20 + 3 * index)} for index, letter in enumerate("BCDEFGHJKLMN")]
    data = write_csv(tmp_path / "data.csv", [x | {"text": "The {name} costs ${price}.".format(**x)} for x in rows])
    t2t("train", data, "--out", tmp_path / "model")
    book = openpyxl.Workbook()
    book.active.append(["name", "price", "text"])
    book.active.append(["Pell B", 21, rich("The *Pell B* costs $20.")])
    book.active.append(["Pell C", 24, rich("The Pell C costs $*2*3.")])
    book.save(tmp_path / "in.xlsx")
    printed = t2t("check", tmp_path / "model", tmp_path / "in.xlsx", "--fix", "--out", tmp_path / "out.xlsx", status=1)
    assert "row 3 (Pell C): price" in printed.out
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx", rich_text=True).active["C"][1:]
    assert [marked(cell.value) for cell in cells] == ["The *Pell B* costs $21.", "The Pell C costs $*2*3."]
