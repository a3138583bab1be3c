"""A text as the glue and the fields that it is made of, such as `NAME ( born BIRTH_DATE ) is a OCCUPATION`.

A true value in the wrong role makes a run of these that no real text has. csrc/runtime/roles.h is the search's side.
"""

import itertools
from collections.abc import Collection
from typing import NamedTuple

from t2t.data.corpus import Record
from t2t.data.facts import fact_form
from t2t.planning.templates import SIGN

FIELD = SIGN + "field "


class Role(NamedTuple):
    name: str  # FIELD and the field of a copied value, or else the token
    places: list[int]


def roles_of(tokens: list[str], table: list[Record], glue: Collection[str]) -> list[Role]:
    neighbours = {pair for _, value in table for pair in itertools.pairwise(value)}
    roles: list[Role] = []
    before = None  # the last token, unless it was glue
    for place, token in enumerate(tokens):
        is_glue = fact_form(token) in glue
        if not is_glue and (before, token) in neighbours:
            roles[-1].places.append(place)
        else:
            field = None if is_glue else _field_of(tokens[place:], table)
            roles.append(Role(token if field is None else FIELD + field, [place]))
        before = None if is_glue else token
    return roles


def _field_of(tokens: list[str], table: list[Record]) -> str | None:
    """The first that has the longest start of these tokens."""
    holders = [
        (field, value[start:]) for field, value in table for start, token in enumerate(value) if token == tokens[0]
    ]
    for place, token in enumerate(tokens):
        holders_of_more = [(field, value) for field, value in holders if value[place : place + 1] == [token]]
        if not holders_of_more:
            break
        holders = holders_of_more
    return next((field for field, _ in holders), None)
