"""A shop whose descriptions are HTML and whose facts are packed, from the first training to the next week's."""

import json
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference

import t2t as api
from tests import shop


def product(row):
    colours = " or ".join(row["colours"].split(", "))
    text = (
        f'<p id="{row["sku"]}">The <b>{row["name"]}</b> is made of {row["material"]}.</p><script>track()</script>'
        f"<ul><li>Colours: {colours}</li><li>Price: {row['price']}</li></ul>"
    )
    packed = f"material={row['material']},colours={row['colours'].replace(', ', '|')}"
    return {"name": row["name"], "text": text, "more": packed, "price": row["price"]}


def products(count, seed=0):
    return list(map(product, shop.catalogue(shop.english, count, seed)))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("html")
    api.fit(products(60), out=folder)
    return folder


NEW = {"name": "<i>Tom</i> &amp; Jo <3", "more": "colours=red|blue,material=Teak", "price": "£5"}
WRITTEN = (
    "<p>The <b>Tom &amp; Jo &lt;3</b> is made of Teak.</p><ul><li>Colours: {} or {}</li><li>Price: £5</li></ul>".format
)


def test_a_text_is_well_formed_and_its_values_escaped(model):
    [result] = api.load(model).generate([NEW])
    assert result.text in (WRITTEN("red", "blue"), WRITTEN("blue", "red"))
    assert not result.flagged
    assert all(result.text[span.start : span.end] == span.text for span in result.spans)


def test_a_workbook_keeps_all_but_the_filled_cells(t2t, model, tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for text in ("text", None, "<p><br></p>", '<img src="kept.png">', None):
        name, more, price = NEW if text == "text" else NEW.values()
        sheet.append([name, text, more, price])
    sheet["B5"].number_format = "@"
    other = workbook.create_sheet("Sums")
    other.append([1, "=A1+1"])
    chart = BarChart()
    chart.add_data(Reference(other, 1, 1))
    other.add_chart(chart)
    workbook.save(export := tmp_path / "export.xlsx")
    t2t("generate", model, export, "--sheet", "Sheet", "--fill", "--out", filled := tmp_path / "import.xlsx")

    [result] = api.load(model).generate([NEW])
    after = openpyxl.load_workbook(filled).active
    assert [cell.value for cell in after["B"]] == [
        "text",
        result.text,
        result.text,
        '<img src="kept.png">',
        result.text,
    ]
    assert after["B5"].number_format == "@"
    assert [row[2:] for row in after.values] == [row[2:] for row in sheet.values]
    with zipfile.ZipFile(export) as old, zipfile.ZipFile(filled) as new:
        assert [name for name in old.namelist() if old.read(name) != new.read(name)] == ["xl/worksheets/sheet1.xml"]
    t2t("generate", model, filled, "--sheet", "Sheet", "--fill", "--out", tmp_path / "again.xlsx")
    assert (tmp_path / "again.xlsx").read_bytes() == filled.read_bytes()


@pytest.mark.parametrize("has_network", [False, True])
def test_training_goes_on_from_a_model_with_new_rows_and_a_new_column(t2t, model, tmp_path_factory, has_network):
    tmp_path = tmp_path_factory.mktemp("later")
    if has_network:
        api.fit(products(60), out=(model := tmp_path_factory.mktemp("network")), hidden_size=64)
    before = {path.name: path.read_bytes() for path in model.iterdir()}
    rows = products(60) + products(20, seed=5)
    for number, row in enumerate(rows[40:]):
        row |= {"width": f"{50 + number}", "text": row["text"].replace("</ul>", f"<li>Width: {50 + number}</li></ul>")}
    [result] = api.fit(rows, out=tmp_path, start_from=model).generate([NEW | {"width": "7"}])
    assert "Teak" in result.text
    assert "<li>Width: 7</li>" in result.text
    assert before == {path.name: path.read_bytes() for path in model.iterdir()}
    assert (tmp_path / "model.safetensors").exists() == has_network
    assert "Choose another --out" in t2t("train", "--start-from", model, "--out", model, "--overwrite", status=2).err
    if has_network:
        old, new = (json.loads((each / "metrics.jsonl").read_text().splitlines()[-1]) for each in (model, tmp_path))
        assert new["step"] < old["step"] / 3
        with pytest.raises(api.InputError, match="other sizes"):
            api.fit(rows, out=tmp_path / "wider", start_from=model, hidden_size=96)
