"""Which fact a text that is too long should do without."""

import itertools
from collections.abc import Collection

from t2t.data.tokens import detokenize
from t2t.planning.facts import Fact
from t2t.planning.templates import Filled


def fact_to_drop(text: Filled, subject: str | None, required: Collection[str]) -> Fact | None:
    """The one that takes the most characters, with the words that lead up to it, so that the most facts stay.

    Required ones go last. The subject alone makes no text, so there is none to drop once one other is left.
    """
    ends = {fact: text.quotes[fact].stop if fact in text.quotes else place + 1 for fact, place in text.places.items()}
    spans = itertools.pairwise([0, *ends.values()])
    sizes = {fact: len(detokenize(text.tokens[start:stop])) for fact, (start, stop) in zip(ends, spans, strict=True)}
    others = [fact for fact in sizes if fact.field != subject]
    return max(others, key=lambda fact: (fact.field not in required, sizes[fact])) if len(others) > 1 else None
