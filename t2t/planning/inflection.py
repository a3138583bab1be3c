"""Values that change their ending with their place, as in `z oceli`, or with another cell, as in `mesa roja`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from t2t.data.tokens import detokenize
from t2t.planning.language import Language
from t2t.planning.phrasebook import Field, Slot
from t2t.planning.templates import Quoted, Symbols, Template, slots_in
from t2t.planning.values import pattern_of

INFLECTED = 0.2  # of the values in a place; fewer are writers' slips

Governor = tuple[str, dict[str, str]]  # a field, and the ending that each of its values asks for


class Use(NamedTuple):
    template: Template
    symbols: Symbols
    place: int
    quoted: Quoted

    @property
    def ending(self) -> str:
        """What is added, such as `-a`."""
        return self.quoted.ending and "-" + self.quoted.ending.partition(">")[2]

    def change(self, **changes: object) -> None:
        self.symbols[self.place] = self.symbols[self.place]._replace(**changes)  # type: ignore[arg-type]


def learn_inflection(templates: Sequence[Template], fields: dict[str, Field], language: Language) -> None:
    """Gives such slots a table of the forms that the texts attest."""
    by_context: dict[tuple[str, str], list[Use]] = defaultdict(list)
    for template in templates:
        for sentence in template.sentences:
            for place, context, quoted in slots_in(sentence.symbols, language):
                by_context[quoted.cell.field, context].append(Use(template, sentence.symbols, place, quoted))
    for (name, context), uses in by_context.items():
        inflected = [use for use in uses if use.quoted.ending]
        if len(inflected) < max(INFLECTED * len(uses), 1 if language.inflects else 2):
            for use in inflected:
                use.change(is_wrong=True)
            continue
        changing = {use.quoted.cell.value for use in inflected}
        rivals = [use for use in uses if use.quoted.cell.value in changing]
        spellings = {(use.quoted.cell.value, use.ending) for use in rivals}
        governors = list(_governors(rivals)) if len({use.ending for use in rivals}) > 1 else []
        if (language.agreeing or language.inflects) and (governors or len(spellings) > (1 + INFLECTED) * len(changing)):
            _inflect_by_governor(uses, governors, fields[name], context)
        else:
            _inflect(uses, fields[name], context)


def _inflect(uses: list[Use], field: Field, form: str) -> None:
    items = (pair for use in uses for pair in use.quoted.items)
    counts = Counter(tuple(pattern_of(detokenize(list(each))) for each in (item.tokens, own)) for item, own in items)
    field.forms[form] = {typed: written for (typed, written), _ in reversed(counts.most_common())}
    for use in uses:
        slot = use.symbols[use.place].piece
        assert isinstance(slot, Slot)
        use.change(piece=slot._replace(case="", form=form))


def _inflect_by_governor(uses: list[Use], governors: list[Governor], field: Field, context: str) -> None:
    """A value's ending differs between rows. Without a cell that decides it, none is learned."""
    name, endings = min(governors, key=lambda pair: len(pair[1]), default=("", {}))
    by_ending = defaultdict(list)
    for use in uses:
        cell = use.template.cells.get(name)
        if cell and cell.value in endings:
            ending = endings[cell.value]
            alike = tuple(sorted(value for value, own in endings.items() if own == ending))
            use.change(needs=(name, alike), form=use.symbols[use.place].form + ending)
            by_ending[ending].append(use)
        else:
            use.change(is_wrong=True)
    for ending, own in by_ending.items():
        if ending:
            _inflect(own, field, f"{context}, {ending}")


def _governors(rivals: list[Use]) -> Iterator[Governor]:
    """Other fields whose values recur, and each go with one ending."""
    cells = [(use.template.cells, use.ending) for use in rivals]
    for name in sorted(cells[0][0].keys() - {rivals[0].quoted.cell.field}):
        pairs = {(own[name].value, ending) for own, ending in cells if name in own}
        if len(dict(pairs)) == len(pairs) <= sum(name in own for own, _ in cells) / 2:
            yield name, dict(pairs)
