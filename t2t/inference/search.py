"""How to search, and how to rank what was found. The search itself is csrc/search/beam_search.h."""

from dataclasses import dataclass

from t2t.config.settings import Settings, check_setting
from t2t.errors import InputError
from t2t_kernels.search import Hypothesis


@dataclass(frozen=True)
class Search:
    beam: int
    max_length: int
    min_length: int = 1
    length_penalty: float = 0.0
    faithful: bool = False


def search_of(
    settings: Settings,
    beam: int | None = None,
    min_length: int = 1,
    max_length: int | None = None,
    faithful: bool = False,
) -> Search:
    """A model's own search, with a user's changes."""
    if settings.labeller_only:
        raise InputError("This model was trained with --labeller-only, so it writes no text. Train one without.")
    if max_length and min_length > max_length:
        raise InputError(f"--min-length {min_length} is above --max-length {max_length}. Lower it.")
    for name, value in {"beam": beam, "max_length": max_length}.items():
        if value is not None:
            check_setting(name, value)
    longest = max(max_length or settings.max_length or 100, min_length)
    return Search(beam or settings.beam, longest, min_length, settings.length_penalty, faithful)


def ranked(hypotheses: list[Hypothesis], length_penalty: float) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda hypothesis: (not hypothesis.ended, -hypothesis.score(length_penalty)))
