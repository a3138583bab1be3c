"""How texts treat each field's cells: which hold lists, which values recur, and which are quoted."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from t2t.data.corpus import Record
from t2t.planning.facts import LINE_ENDS, SEPARATORS, Fact, Text, facts_of

MOST_CLOSED_VALUES = 40
SELECTIVE, MANY_FIELDS = 0.4, 30
FEWEST_USES = 2  # described rows, before a value can have wording of its own


@dataclass
class Fields:
    lists: list[str]
    closed: dict[str, list[str]]  # the values that recur often enough to be known by name
    quotable: list[str]  # where a cell's words in a text are a quote, and not chance as with "no"
    selective: bool  # texts say few of a row's facts, so none is looked for in other words
    echoes: Collection[str] = ()  # another cell has their word, as a name has its kind, so no other words say them

    def __post_init__(self) -> None:
        self._lists = set(self.lists)
        self._closed = {(field, value) for field, values in self.closed.items() for value in values}
        self._quotable = set(self.quotable)
        self._with_value: dict[str, set[str]] = defaultdict(set)
        for field, value in self._closed:
            self._with_value[value].add(field)

    def facts_of(self, table: list[Record]) -> list[Fact]:
        return facts_of(table, self._lists)

    def with_value(self, value: str) -> set[str]:
        return self._with_value.get(value, set())

    def is_list(self, fact: Fact) -> bool:
        return fact.field in self._lists

    def is_closed(self, fact: Fact) -> bool:
        return (fact.field, fact.value) in self._closed

    def may_be_worded(self, fact: Fact) -> bool:
        return self.is_closed(fact) and fact.field not in self.echoes

    def is_quotable(self, fact: Fact) -> bool:
        return fact.field in self._quotable or not self.is_closed(fact)


def learn_fields(tables: Sequence[list[Record]], texts: Sequence[Text], undescribed: Sequence[list[Record]]) -> Fields:
    """Rows without a text show whether a field's values are a closed set."""
    lists = _list_fields(tables, texts)
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    quotes: Counter[str] = Counter()
    chance: Counter[str] = Counter()
    for table, text, other_text in zip(tables, texts, [*texts[1:], texts[0]], strict=True):
        for fact in facts_of(table, lists):
            uses[fact.field][fact.value] += 1
            if any(text.quotes(fact)):
                quotes[fact.field] += 1
            if any(other_text.quotes(fact)):
                chance[fact.field] += 1
    values = {field: Counter(counts) for field, counts in uses.items()}
    for fact in (fact for table in undescribed for fact in facts_of(table, lists) if fact.field in values):
        values[fact.field][fact.value] += 1

    closed = {}
    for field, counts in uses.items():
        commonest = values[field].most_common(MOST_CLOSED_VALUES if quotes[field] < 0.9 * counts.total() else 15)
        if sum(count for _, count in commonest) >= 0.75 * values[field].total():
            closed[field] = [value for value, _ in commonest if counts[value] >= FEWEST_USES]
    # A field is quoted if texts have its values far more often than other texts do, or nearly always.
    quotable = [
        field
        for field, counts in uses.items()
        if quotes[field] >= min(0.7 * counts.total(), 0.15 * counts.total() + 1.5 * chance[field])
    ]
    selective = quotes.total() < SELECTIVE * sum(counts.total() for counts in uses.values()) and len(uses) > MANY_FIELDS
    closed = {field: known for field, known in closed.items() if known}
    return Fields(lists, closed, quotable, selective, _echoes(tables, closed))


def _echoes(tables: Sequence[list[Record]], closed: dict[str, list[str]]) -> set[str]:
    """Fields of several values, whose last word one other field nearly always has."""
    rows: Counter[str] = Counter()
    shared: Counter[tuple[str, str]] = Counter()
    for cells in (facts_of(table, ()) for table in tables):
        for cell in (each for each in cells if closed.get(each.field, [])[2:] and each.forms):
            rows[cell.field] += 1
            shared.update((cell.field, x.field) for x in cells if x is not cell and cell.forms[-1] in x.forms)
    return {field for (field, _), count in shared.items() if count >= 0.9 * rows[field]}


def _is_quoted_whole(fact: Fact, text: Text) -> bool:
    """`red|blue` is not, where the text has `red, blue`, or each on a line of its own."""
    bars = fact.forms.count("|")
    others = LINE_ENDS | SEPARATORS.difference(fact.forms, ",")
    spans = (text.forms[start:stop] for start, stop, _ in text.quotes(fact))
    return any(span.count("|") == bars and others.isdisjoint(span) for span in spans)


def _list_fields(tables: Sequence[list[Record]], texts: Sequence[Text]) -> list[str]:
    """Those whose items texts often give apart or in another order, and those that are any few of a small set."""
    lengths: dict[str, set[int]] = defaultdict(set)
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    whole: Counter[str] = Counter()
    apart: Counter[str] = Counter()
    for table, text in zip(tables, texts, strict=True):
        for record in table:
            field, _ = record
            items = facts_of([record], [field])
            lengths[field].add(len(items))
            uses[field].update(item.value for item in items)
            if len(items) == 1:
                continue
            [cell] = facts_of([record], [])
            if _is_quoted_whole(cell, text):
                whole[field] += 1
            elif 2 * sum(1 for item in items if any(text.quotes(item))) >= len(items):
                apart[field] += 1
    listed = [field for field, count in apart.items() if count >= max(2, 0.4 * whole[field])]
    are_sets = (field for field in whole if len(lengths[field]) > 2 and 4 * len(uses[field]) <= uses[field].total())
    return list(dict.fromkeys([*listed, *are_sets]))
