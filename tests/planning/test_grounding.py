from dataclasses import asdict

import numpy as np
import pytest

import t2t as api
from t2t.data.corpus import Corpus, Example
from t2t.data.vocabulary import FIRST_WORD, Vocabulary
from t2t.planning.grounding import Grounds, learn_grounding

JOBS = {"caps": "footballer", "albums": "singer", "novels": "writer", "seat": "politician", "roles": "actor"}
VOCABULARY = Vocabulary(["is", "a", ".", "poet", *JOBS.values()], ["name", *JOBS])


@pytest.fixture(scope="module")
def grounds():
    examples = [
        Example([("name", [f"n{number}"]), (field, [str(number)])], [f"n{number}", "is", "a", job, "."])
        for number in range(8)
        for field, job in JOBS.items()
    ]
    return Grounds(asdict(learn_grounding(Corpus.from_examples(examples), VOCABULARY)), VOCABULARY)


@pytest.mark.parametrize(
    ("table", "grounded"),
    [([("name", ["Ada"])], set()), ([("caps", ["12"])], {"footballer"}), ([("name", ["Poet"])], {"poet"})],
)
def test_a_word_needs_the_row_or_something_that_implies_it(grounds, table, grounded):
    [bits] = np.unpackbits(grounds.forbidden([table]), 1, bitorder="little")
    allowed = {word for index, word in enumerate(VOCABULARY.words, FIRST_WORD) if not bits[index]}
    assert allowed == {"is", "a", "."} | grounded


def test_a_text_gains_by_its_rows_words_once_each(grounds):
    texts = [["Ada", "is", "a", word] for word in ("poet", "singer", "Ada")]
    own, other, repeated = grounds.merits(texts, [("name", ["Ada"]), ("job", ["poet"])])
    assert own > other == repeated


def test_a_grounded_model_never_guesses(tmp_path):
    rows = [
        {"name": f"N{number}", field: str(number), "text": f"N{number} is a {job}."}
        for number in range(20)
        for field, job in JOBS.items()
    ]
    api.fit(rows, out=tmp_path, planning=False, grounded=True, epochs=25, validate_every=0)
    known, unknown = api.load(tmp_path).generate([{"name": "Ada", "seat": "3"}, {"name": "Ada"}])
    assert "politician" in known.text
    assert not any(job in unknown.text for job in JOBS.values())
