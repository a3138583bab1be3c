"""Which of a row's facts a text must say, as learned from how often the texts do."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from t2t.planning.fields import Fields
from t2t.planning.phrasebook import Field, Phrasebook
from t2t.planning.structure import wording_of
from t2t.planning.templates import Template, said_in
from t2t.planning.values import Tokens, amount_of

REQUIRED, UNSAID = 0.6, 0.4  # shares of the texts whose row has the fact
# A text with words that nothing explains may say a fact in them, so it counts this little against the fact.
DOUBTFUL = 0.3
FEWEST_BEYOND = 2  # rows whose number is not said, before that shows a bound


def learn_selection(
    book: Phrasebook,
    templates: Sequence[Template],
    boilerplate: Collection[str],
    misread: Counter[tuple[str, str]],
    fields: Fields,
) -> None:
    said: dict[str, Counter[str]] = defaultdict(Counter)
    passed: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    quoted: dict[str, set[str]] = defaultdict(set)
    numbers: dict[tuple[str, bool], list[Tokens]] = defaultdict(list)  # by whether they are said
    for cells, sentences in templates:
        symbols = [symbol for each in sentences if wording_of(each) not in boilerplate for symbol in each.symbols]
        for item, _ in (pair for symbol in symbols if symbol.quoted for pair in symbol.quoted.items):
            quoted[item.field].add(item.value)
        stated = set(said_in(symbols))
        is_doubtful = not fields.selective and any(symbol.is_wrong for symbol in symbols)
        for name in cells.keys() & book.fields.keys():
            value = cells[name].value if fields.is_closed(cells[name]) else ""
            said[name][value] += name in stated
            numbers[name, name in stated].append(cells[name].tokens)
            passed[name][value] += 0 if name in stated else DOUBTFUL if is_doubtful else 1
    for (name, value), count in misread.items():
        said[name][value] -= count
        passed[name][value] += count

    for name, field in book.fields.items():

        def rate(values: Collection[str], name: str = name) -> float:
            count = sum(said[name][value] for value in values)
            return (count + 1) / (count + 1 + sum(passed[name][value] for value in values))

        unsaid = [value for value in said[name] if value and rate([value]) < UNSAID and not field.is_list]
        others = said[name].keys() - unsaid
        is_choosy = sum(said[name][value] for value in others) > 2 * sum(said[name][value] for value in unsaid)
        field.unsaid = sorted(unsaid) if is_choosy and rate(others) >= REQUIRED else []
        share = rate(said[name].keys() - field.unsaid)
        field.unquoted = sorted(set(fields.closed.get(name, ())) - quoted[name]) if name in quoted else []
        if field.shapes and "0" not in {*quoted[name], *field.unquoted}:  # which texts tend to say in other words
            field.unquoted.append("0")
        if field.shapes:
            field.least, field.most = _bounds(field, numbers[name, True], numbers[name, False])
        field.percent = round(100 * share)
        field.required = name == book.subject or (share >= REQUIRED and not fields.selective)


def _bounds(field: Field, said: list[Tokens], others: list[Tokens]) -> tuple[str, str]:
    """Texts that say `only 3 left` have other words for 25, and for all that lies beyond."""
    inner, outer = ([x for tokens in own if (x := amount_of(tokens, field)) is not None] for own in (said, others))
    if len(inner) <= FEWEST_BEYOND:
        return "", ""
    least, most = min(inner), max(inner)
    below, above = sum(x < least for x in outer), sum(x > most for x in outer)
    if below + above < max(len(outer), FEWEST_BEYOND):
        return "", ""
    return str(least) if below else "", str(most) if above else ""
