"""A model that is a phrasebook and no more. The counts of its lines choose among them."""

from typing import Any, NoReturn

from t2t.errors import InputError
from t2t.inference.engine import Engine
from t2t.inference.folder import Description


class CountsEngine(Engine):
    def __init__(self, description: Description) -> None:
        super().__init__(description, copies=False)

    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise InputError("That needs a network, and this model has none. Train again with --resume --epochs N.")

    search_tables = heat_maps = label_scores = weight = module = _refuse

    def describe(self) -> str:
        return "Back end: cpu, by the phrasebook's counts"
