import pytest

from bench.quality import value_errors

ROW = {
    "name": "The Mill",
    "near": "Raja Indian Cuisine",
    "food": "French",
    "customer rating": "high",
    "familyFriendly": "no",
}


@pytest.mark.parametrize(
    ("text", "errors"),
    [
        ("The Mill near Raja Indian Cuisine is a highly rated French place that is not very kid friendly.", (0, 0)),
        ("The Mill is French, for adults.", (2, 0)),
        ("The Mill near Raja Indian Cuisine is a family-friendly Italian place rated 5 out of 5.", (0, 2)),
    ],
)
def test_omitted_and_contradicted_values_are_counted(text, errors):
    assert value_errors(ROW, text) == errors
