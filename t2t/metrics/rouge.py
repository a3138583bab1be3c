"""ROUGE-4 F1, as `ROUGE-1.5.5.pl -a -m -n 4` gives it, less that script's list of irregular word forms."""

import functools
import re
from collections.abc import Callable, Sequence

from t2t.metrics.ngrams import ngrams


@functools.cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer  # training imports this module, and needs no stems

    return PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem


@functools.lru_cache(1 << 18)
def _stem(token: str) -> str:
    return _stemmer()(token.lower()) if len(token) > 3 else token.lower()


def ascii_stems(text: str) -> list[str]:
    return [_stem(token) for token in re.findall("[A-Za-z0-9]+", text)]


def rouge4(prediction: str, references: Sequence[str], split: Callable[[str], list[str]] = ascii_stems) -> float:
    """From 0 to 1. Matches and counts are pooled over the references."""
    predicted = ngrams(split(prediction), 4)
    wanted = [ngrams(split(reference), 4) for reference in references]
    matches = sum((predicted & grams).total() for grams in wanted)
    if not matches:
        return 0.0
    # The script rounds precision and recall to five places before it combines them, and then rounds again.
    precision = round(matches / (predicted.total() * len(wanted)), 5)
    recall = round(matches / sum(grams.total() for grams in wanted), 5)
    return round(precision * recall / (0.5 * precision + 0.5 * recall), 5) if precision or recall else 0.0
