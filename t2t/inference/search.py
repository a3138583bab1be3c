"""How to search, and how to rank what was found. The search itself is csrc/runtime/beam_search.h."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from t2t.config.settings import Settings, check_setting
from t2t.data.corpus import Record
from t2t.data.vocabulary import FIRST_WORD, Vocabulary
from t2t.errors import InputError


@dataclass(frozen=True)
class Search:
    beam: int
    max_length: int
    min_length: int = 1
    length_penalty: float = 0.0
    fact_bonus: float = 0.0
    faithful: bool = False
    n_best: int = 1  # hypotheses to return; a table's search stops once no other can join them
    batch_size: int = 64
    require: tuple[str, ...] = ()  # fields that a text must say, or `all`
    max_characters: int | None = None
    keep_flagged: bool = False  # a row that cannot be derived gets the network's attempt
    vary: bool = False  # a row's key chooses among its plan's good texts
    has_own_lengths: bool = False  # the user chose them

    def __post_init__(self) -> None:
        if not 1 <= self.n_best <= self.beam or self.batch_size < 1:
            raise InputError(f"--n-best must be from 1 to the beam, which is {self.beam}, and --batch-size at least 1.")


class Hypothesis(NamedTuple):
    ids: list[int]  # without START and END
    sources: list[int]  # the cell that each would be copied from, or -1
    log_probability: float
    rules: list[int]  # under a grammar, its leftmost derivation
    ended: bool  # false if it ran into the maximum length

    def score(self, length_penalty: float) -> float:
        return self.log_probability / (len(self.ids) + 1) ** length_penalty


def tokens_of(hypothesis: Hypothesis, table: list[Record], vocabulary: Vocabulary) -> list[str]:
    cells = [token for _, tokens in table for token in tokens]
    pairs = zip(hypothesis.ids, hypothesis.sources, strict=True)
    return [cells[source] if source >= 0 else vocabulary.words[word - FIRST_WORD] for word, source in pairs]


def search_of(
    settings: Settings,
    beam: int | None = None,
    *,
    min_length: int = 1,
    max_length: int | None = None,
    faithful: bool = False,
    n_best: int = 1,
    batch_size: int = 64,
    require: str | Sequence[str] | None = None,
    max_characters: int | None = None,
    keep_flagged: bool = False,
    vary: bool = False,
) -> Search:
    """A model's own search, with a user's changes."""
    if settings.labeller_only:
        raise InputError("This model was trained with --labeller-only, so it writes no text. Train one without.")
    if max_length and min_length > max_length:
        raise InputError(f"--min-length {min_length} is above --max-length {max_length}. Lower it.")
    if max_characters is not None and not (settings.planning and max_characters > 0):
        raise InputError("--max-characters must be positive, and needs a model that plans. Or use --max-length.")
    if vary and not settings.planning:
        raise InputError("--vary chooses among a phrasebook's wordings, and this model has none.")
    for name, value in {"beam": beam, "max_length": max_length}.items():
        if value is not None:
            check_setting(name, value)
    return Search(
        beam=beam or max(settings.beam, n_best),
        max_length=max(max_length or settings.max_length or 100, min_length),
        min_length=min_length,
        length_penalty=settings.length_penalty,
        fact_bonus=settings.fact_bonus,
        faithful=faithful or (settings.grounded and not settings.planning),
        n_best=n_best,
        batch_size=batch_size,
        require=(require,) if isinstance(require, str) else tuple(require or ()),
        max_characters=max_characters,
        keep_flagged=keep_flagged,
        vary=vary,
        has_own_lengths=max_length is not None or min_length > 1,
    )


def best_of(hypotheses: list[Hypothesis], length_penalty: float) -> Hypothesis:
    return min(hypotheses, key=lambda hypothesis: (not hypothesis.ended, -hypothesis.score(length_penalty)))
