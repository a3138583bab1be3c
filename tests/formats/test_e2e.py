import pytest

from t2t.data.references import references_of
from t2t.data.sources import read_corpus, split_to_score
from t2t.errors import InputError


def test_a_tables_rows_need_not_be_adjacent(tmp_path):
    (tmp_path / "a.csv").write_text(
        'MR,Ref\n"name[Oak, Ash], my rating[5]",One.\nname[Elm],Two.\n"name[Oak, Ash], my rating[5]",Three  trees.\n'
    )
    corpus = read_corpus(tmp_path / "a.csv")
    assert corpus.table(0) == [("name", ["Oak", "\t,", "Ash"]), ("my rating", ["5"])]
    assert references_of(corpus).texts == [["One.", "Three trees."], ["Two."]]


def test_a_malformed_item_names_its_row(tmp_path):
    (tmp_path / "a.csv").write_text("mr,ref\nname[Elm],Fine.\nname Elm,Not.\n")
    with pytest.raises(InputError, match="row 3: 'name Elm' is not a list"):
        read_corpus(tmp_path / "a.csv")


def test_the_development_set_is_scored_when_the_test_set_has_no_texts(tmp_path):
    (tmp_path / "testset.csv").write_text('MR\n"name[Elm], area[riverside]"\n')
    (tmp_path / "devset.csv").write_text("mr,ref\nname[Elm],Fine.\n")
    assert split_to_score(tmp_path).name == "devset.csv"
    assert len(read_corpus(tmp_path / "testset.csv", with_texts=False).table(0)) == 2
