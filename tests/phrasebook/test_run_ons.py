"""Texts that lack the full stop between two sentences."""

from tests.phrasebooks import by_counts, described

STYLES = [
    "{name} holds {size} litres. It weighs {weight} kg.",
    "{name} weighs {weight} kg. It holds {size} litres.",
    "{name} holds {size} litres and weighs {weight} kg.",
    "{name} weighs {weight} kg and holds {size} litres.",
]
RUN_ON = "{name} holds {size} litres It weighs {weight} kg."


def cells(draw):
    return {"size": draw.randint(100, 499), "weight": draw.randint(500, 999)}


def test_a_run_on_that_several_writers_copied_is_not_written():
    by_style = [described(cells, style, 100) for style in (*STYLES, RUN_ON)]
    model = by_counts([by_style[index % 5][index] for index in range(100)])
    [result] = model.generate([{"name": "Zed", "size": 7, "weight": 9}], beam=20, n_best=20)
    assert result.text
    assert not any("litres It" in each.text for each in (result, *result.alternatives))


def test_a_style_that_always_runs_on_is_kept():
    [result] = by_counts(described(cells, RUN_ON)).generate([{"name": "Zed", "size": 7, "weight": 9}])
    assert result.text == "Zed holds 7 litres It weighs 9 kg."
