"""Which of a row's cells a text must say, which it passes over, and which rows the texts have not shown enough of."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from t2t.data.field_names import name_words
from t2t.phrasebook import values
from t2t.phrasebook.book import Doubt, Field, Line
from t2t.phrasebook.guards import ORDERS, Guard, Test, notation_of_guard
from t2t.phrasebook.learning.choices import Chooser
from t2t.phrasebook.learning.constants import DOUBTFUL, MARGIN, REQUIRED
from t2t.phrasebook.learning.guarding import GuardLearner
from t2t.phrasebook.learning.symbols import Rows, Use, forms_of, indices_of, rows_of, wording_of
from t2t.phrasebook.notation import Slot
from t2t.phrasebook.values import Row
from t2t.phrasebook.words import plain_words


def selected(
    name: str, field: Field, said: Rows, doubtful: Rows, rows: Sequence[Row], learner: GuardLearner
) -> tuple[Field, Guard]:
    """With the guard of the rows whose texts say it."""
    feature = learner.features[Slot(name)]

    def share(among: Rows) -> float:
        passed = (among & ~said).bit_count() - (1 - DOUBTFUL) * (among & ~said & doubtful).bit_count()
        return ((among & said).bit_count() + 1) / ((among & said).bit_count() + 1 + passed)

    silence = learner.explain(feature.filled & ~said, feature.filled, [feature.slot])
    saying = learner.explain(said, feature.filled, [feature.slot])
    is_chance = silence.gain < MARGIN + learner.naming_bits * (silence.fields != [name])  # every column has a try
    silent = 0 if is_chance else silence.rivals[0].rows & feature.filled
    is_own = silence.fields == [name] and share(silent) < 1 - REQUIRED
    if not (silent and (silence.is_exact or is_own) and share(feature.filled & ~silent) >= REQUIRED):
        rate = share(feature.filled)
        return replace(field, percent=round(100 * rate), required=rate >= REQUIRED), ((),)
    field = replace(field, percent=round(100 * share(feature.filled & ~silent)), required=True)
    if [[(test.slot, test.relation) for test in tests] for tests in silence.when] == [[(feature.slot, "=")]]:
        field.unsaid = list(dict.fromkeys(values.text_of(rows[index][name]) for index in indices_of(silent)))
    else:
        field.unless = notation_of_guard(silence.when)
    is_plain = saying.is_significant and saying.is_exact and (feature.amounts or saying.fields != [name])
    return field, saying.when if is_plain else ((),)


def unquoted(name: str, quoted: Rows, said: Rows, rows: Sequence[Row], learner: GuardLearner) -> list[str]:
    """Values that several texts say in other words and none quotes, and 0, which tends to be one."""
    feature = learner.features[Slot(name)]
    worded = (own for own in feature.by_key.values() if not own & quoted and (own & said).bit_count() > 1)
    found = {values.value_of(rows[own.bit_length() - 1][name]) for own in worded}
    has_zero = any(amount == 0 and own & quoted for amount, own in feature.amounts)
    return sorted(found if has_zero or not feature.amounts else found | {"0"})


def unshown(names: Collection[str], rows: Sequence[Row], learner: GuardLearner) -> dict[str, Field]:
    """Of columns that no text says. If the described rows have one value or none, they cannot show that none would."""
    found = {}
    for name in names:
        feature = learner.features.get(Slot(name))
        seen = [values.text_of(rows[own.bit_length() - 1][name]) for own in feature.by_key.values()] if feature else []
        if len(seen) < 2:
            found[name] = Field(required=True, percent=0, unsaid=seen)
    return found


def doubts_of(chooser: Chooser, columns: Collection[str], lines: Iterable[Line]) -> Iterator[Doubt]:
    """For wording that is too rare to learn, where a guard fits it about as well as chance does.

    The likeliest are cells that its texts do not otherwise say. Other guards need two texts, and less competition.
    """
    learner = chooser.learner
    wordings: dict[object, list[Use]] = defaultdict(list)
    for use in chooser.left_out:
        wordings[forms_of(use.symbols)].append(use)
    doubts: dict[Guard, str] = {}
    free = Counter(word for line in lines if not (line.when or line.says) for word in line.seen * _own_words(line))
    for uses in (uses for forms, uses in wordings.items() if forms):
        if all(free[each.form] > len(uses) for each in uses[0].symbols):
            continue  # more texts show that any row may have these words
        rows = rows_of(use.row for use in uses)
        known = {name for use in uses for name in chooser.said[use.row]}
        features = (x for slot, x in learner.features.items() if slot.field in columns and slot.field not in known)
        # A word that no other row has is more likely an identifier than a reason.
        cells = [x.slot for x in features if not x.slot.functions and (x.recurs or x.amounts or len(x.keys) < 2)]
        found = learner.explain(rows, likely=cells, only_likely=True)
        exact = [x for x in found.rivals if x.rows == rows and not x.sure[0].slots[1:] + list(x.sure[0].operands[1:])]
        if not (exact and found.gain > learner.naming_bits - MARGIN):
            found = learner.explain(rows, extra=chooser.silences, only_likely=not uses[1:])
            exact = [x for x in found.rivals if x.rows == rows and found.gain > math.log2(len(wordings)) - MARGIN]
        guard = tuple(x.possible if x.possible[0].relation in ORDERS else x.sure for x in exact)
        if guard:
            doubts.setdefault(guard, wording_of(uses[0].symbols, chooser.language))
    return (Doubt(text, notation_of_guard(guard)) for guard, text in doubts.items())


def _own_words(line: Line) -> list[str]:
    return [word for piece in line.pieces if isinstance(piece, str) for word in plain_words(piece)]


def doubts_of_named(wordings: Iterable[str], names: Collection[str], learner: GuardLearner) -> Iterator[Doubt]:
    """Of columns that no text is known to say. `In stock` may say its column, and suit only the values that it had."""
    for wording, name in itertools.product(wordings, names):
        feature = learner.features.get(Slot(name))
        if not feature or not {*name_words(name)} <= {*plain_words(wording)}:
            continue
        if feature.amounts[1:]:
            (least, _), *_, (most, _) = feature.amounts
            guard = (Test(feature.slot, "<", (least,)),), (Test(feature.slot, ">", (most,)),)
            yield Doubt(wording, notation_of_guard(guard))
        elif feature.recurs or len(feature.by_key) == 1:
            filled = (Test(feature.slot, "is filled"),) * (feature.filled != learner.everything)
            others = (*filled, Test(feature.slot, "!=", tuple(feature.typed.values())))
            yield Doubt(wording, notation_of_guard((others,)))


def in_order(texts: Sequence[Sequence[str]]) -> list[str]:
    """The facts, each before those that it more often precedes than follows."""
    before = Counter((first, second) for facts in texts for at, first in enumerate(facts) for second in facts[at + 1 :])
    waiting: dict[str, Counter[str]] = {name: Counter() for facts in texts for name in facts}
    for (first, second), count in before.items():
        waiting[second][first] = max(count - before[second, first], 0)
    weights = {name: own.total() for name, own in waiting.items()}
    order = []
    while weights:
        order.append(first := min(weights, key=weights.__getitem__))
        del weights[first]
        for name in weights:
            weights[name] -= waiting[name][first]
    return order
