"""A row's plan: all that the search can know of its cells. Rows with the same plan share one search."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from t2t.data.corpus import Record
from t2t.planning import reasons, values
from t2t.planning.grammar import Condition, Grammar
from t2t.planning.language import Language
from t2t.planning.phrasebook import Field, Slot

SIGN = "\n"  # begins the tokens of a plan, since no word does
LONG = 5  # tokens in a value
USUALLY = 50  # percent of the texts say a fact, and then a text says it where it can


def marker(name: str) -> str:
    """The token by which the network reads a cell and writes its slot."""
    return f"{SIGN}quoted {name} 0"


def record_of(name: str, tokens: values.Tokens, field: Field, language: Language) -> Record:
    """A cell as the network reads it: with its value only where that bears on the wording."""
    value = values.value_of(tokens)
    if value in field.known:
        return name, [marker(name), f"{SIGN}value {value}"]
    shape = values.plural_class(tokens, field, language) or ("long" if len(tokens) >= LONG else "short")
    return name, [marker(name), f"{SIGN}shape {shape}"]


@dataclass(frozen=True, eq=False)
class Step:
    """What many cells of one field have in common. Equal steps are one object."""

    field: str
    hint: str
    met: tuple[int, ...]  # the grammar's conditions
    is_required: bool
    is_wanted: bool
    obstacle: str  # why no line can say it, if none can
    rank: tuple[bool, bool, bool, int]  # lower for a more important fact


Plan = tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Cell:
    tokens: values.Tokens
    step: Step | None
    written: dict[Any, tuple[str, str]]  # realisation's cache


class Planner:
    def __init__(self, grammar: Grammar, required: Collection[str]) -> None:
        """`required` are fields that the user asks for, besides the phrasebook's."""
        self.book = grammar.book
        self.language = grammar.language
        self.required = required
        self.conditions: dict[str, list[tuple[Condition, int]]] = defaultdict(list)
        for condition, index in grammar.conditions.items():
            self.conditions[condition.field].append((condition, index))
        self.steps: dict[tuple[Any, ...], Step] = {}
        self.cell = functools.lru_cache(1 << 14)(self._cell)

    def _cell(self, name: str, tokens: values.Tokens) -> Cell:
        is_asked = name in self.required
        if not (is_asked or name in self.book.fields or name in self.conditions):
            return Cell(tokens, None, {})
        field = self.book.fields.get(name) or Field()
        value = values.value_of(tokens)
        is_passed_over = values.compared(value) in map(values.compared, field.unsaid) and not is_asked
        obstacles = [(each, index, self._obstacle(each, tokens, value, field)) for each, index in self.conditions[name]]
        met = tuple(index for each, index, why in obstacles if not why and not (each.states and is_passed_over))
        stating = [why for each, _, why in obstacles if each.states]
        is_required = is_asked or (field.required and not is_passed_over)
        key = (
            name,
            record_of(name, tokens, field, self.language)[1][1],
            met,
            is_required,
            is_required or (field.percent >= USUALLY and not is_passed_over),
            min(stating, default=reasons.unworded(name)) if is_required else "",
            (name != self.book.subject, not is_asked, not is_required, -field.percent),
        )
        return Cell(tokens, self.steps.get(key) or self.steps.setdefault(key, Step(*key)), {})

    def _obstacle(self, condition: Condition, tokens: values.Tokens, value: str, field: Field) -> str:
        """Empty if the cell meets the condition."""
        name = condition.field
        head = values.compared(values.value_of(values.items_in(tokens, field)[-1]))
        is_unquoted = condition.slots and values.compared(value) in map(values.compared, field.unquoted)
        if (
            is_unquoted
            or (condition.slots and not values.is_in_bounds(tokens, field))
            or condition.says not in (None, values.compared(value))
            or (condition.when and head not in condition.when)
        ):
            return reasons.unworded(f"{name} = {value}")
        plural = condition.plurals is not None and values.plural_class(tokens, field, self.language)
        if plural and plural not in (condition.plurals or ()):
            if field.ordinal:
                return reasons.unworded(f"{name} = {value}")
            return reasons.unworded(f"{name} in the {'singular' if plural == 'one' else 'plural'}")
        for slot in condition.slots:
            written = values.spelled(tokens, slot, field)
            if written is None:
                return reasons.unshown(f"how to inflect {name} = {value}") if slot.form else reasons.misshapen(name)
            noun = "".join(written[-1].casefold().split()[-1:])
            is_uncounted = self.language.uncounted.fullmatch(noun) and noun not in self.book.countable
            if condition.counts and is_uncounted:
                return reasons.unshown(f"whether {name} = {value} takes an article")
            if condition.governs and noun.endswith("s") and written[-1].islower() and is_uncounted:
                return reasons.unshown(f"whether {name} = {value} takes a singular verb")
            if condition.elides and self._has_unknown_sound(written, slot):
                return reasons.unshown(f"whether {name} = {value} begins with a vowel sound")
        return ""

    def _has_unknown_sound(self, items: list[str], slot: Slot) -> bool:
        """Of the first item, or of any if the word before it is repeated, as in `de A et de B`."""
        eliding = self.language.before_vowels.keys() - self.language.conjunctions
        heard = items if eliding.intersection(slot.join.split()) else items[:1]
        return any(begins_with_vowel(item, self.book.vowel_sounds, self.language) is None for item in heard)


def begins_with_vowel(words: str, attested: dict[str, bool], language: Language) -> bool | None:
    return attested.get("".join(re.findall(r"\w+", words.casefold())[:1]), language.begins_with_vowel(words))
