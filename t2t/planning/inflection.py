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


class Use(NamedTuple):
    template: Template
    symbols: Symbols
    place: int
    quoted: Quoted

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
        inflected = [use for use in uses if use.quoted.is_inflected]
        if len(inflected) < max(INFLECTED * len(uses), 1 if language.inflects else 2):
            for use in inflected:
                use.change(is_wrong=True)
            continue
        changing = {use.quoted.cell.value for use in inflected}
        rivals = [use for use in uses if use.quoted.cell.value in changing]
        if len(rivals) > (1 + INFLECTED) * len(inflected) and (language.agreeing or language.inflects):
            _inflect_by_governor(uses, rivals, fields[name], context)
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


def _inflect_by_governor(uses: list[Use], rivals: list[Use], field: Field, form: str) -> None:
    """The same values are inflected in some rows and not in others. Without a cell that decides, none is learned."""
    name, inflects = min(_governors(rivals), key=lambda pair: len(pair[1]), default=("", {}))
    for use in uses:
        cell = use.template.cells.get(name)
        if cell and cell.value in inflects:
            alike = tuple(sorted(value for value, own in inflects.items() if own == inflects[cell.value]))
            use.change(needs=(name, alike), form=use.symbols[use.place].form + "*" * inflects[cell.value])
        else:
            use.change(is_wrong=True)
    _inflect([use for use in uses if use.symbols[use.place].form.endswith("*")], field, form)


def _governors(rivals: list[Use]) -> Iterator[tuple[str, dict[str, bool]]]:
    """Fields whose values recur, and each go with one of the two forms."""
    for name in rivals[0].template.cells:
        pairs = {
            (use.template.cells[name].value, use.quoted.is_inflected) for use in rivals if name in use.template.cells
        }
        if len(dict(pairs)) == len(pairs) <= len(rivals) / 2:
            yield name, dict(pairs)
