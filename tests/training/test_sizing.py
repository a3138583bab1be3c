from t2t.data.corpus import Corpus, Example
from t2t.training.sizing import EPOCHS, settings_for_plans, settings_from_data


def test_a_time_budget_stretches_patience_with_the_epochs():
    large = Corpus.from_examples([Example([("name", ["a"] * 100)], ["b"])]).select([0] * 20_000)
    plain, budgeted = settings_from_data(large, {}), settings_from_data(large, {"max_minutes": 15})
    assert (plain["epochs"], budgeted["epochs"]) == (2, EPOCHS)
    assert budgeted["validate_every"] == plain["validate_every"]
    assert budgeted["patience"] / budgeted["epochs"] == plain["patience"] / plain["epochs"]


def test_plans_that_are_seen_only_once_take_no_dropout():
    def sizes(count, **given):
        examples = Corpus.from_examples([Example([("name", ["a"])], ["b"])]).select([0] * count)
        found = settings_for_plans(examples, count, given)
        return found["epochs"], found["dropout"]

    assert [sizes(10_000), sizes(40_000), sizes(40_000, epochs=3)] == [(3, 0.1), (1, 0.0), (1, 0.1)]
