"""Mail merge: the nearest described row's text, with its values replaced. It learns nothing."""

import json
import re
from pathlib import Path

import numpy as np

from bench.peers.protocol import Writer, serve_writer

Row = dict[str, str]

RISK_OF_REPLACING = 0.5  # in faults, since the words around a value may not suit another


def quotes(values: list[str]) -> re.Pattern[str]:
    longest_first = sorted(values, key=len, reverse=True)
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)


def merged(row: Row, described: Row, text: str) -> str:
    replacements = {
        value.casefold(): row[field] for field, value in described.items() if row.get(field, value) != value
    }
    kept = {value.casefold() for field, value in described.items() if row.get(field) == value}

    def replace(quote: re.Match[str]) -> str:
        return quote[0] if quote[0].casefold() in kept else replacements.get(quote[0].casefold(), quote[0])

    return quotes(list(described.values())).sub(replace, text)


class Column:
    """One field of the described rows."""

    def __init__(self, field: str, examples: list[tuple[Row, str]]) -> None:
        self.places = np.array([place for place, (row, _) in enumerate(examples) if field in row])
        having = [(examples[place][0][field], examples[place][1]) for place in self.places]
        self.values = np.array([value for value, _ in having])
        patterns = {value: quotes([value]) for value in set(self.values.tolist())}
        self.is_quoted = np.array([bool(patterns[value].search(text)) for value, text in having])


class MailMerge:
    """The nearest row is the one whose text would have the fewest facts wrong, extra or missing."""

    def __init__(self, examples: list[tuple[Row, str]]) -> None:
        self.examples = examples
        self.columns = {field: Column(field, examples) for field in {field for row, _ in examples for field in row}}
        self.sizes = np.array([len(row) for row, _ in examples])

    def __call__(self, row: Row) -> str:
        # Every field is extra or missing, until both rows are found to have it and the text can say it rightly.
        faults = (self.sizes + len(row)).astype(float)
        for field in row.keys() & self.columns.keys():
            column = self.columns[field]
            is_equal = column.values == row[field]
            faults[column.places] -= np.select([is_equal, column.is_quoted], [2.0, 2.0 - RISK_OF_REPLACING])
        return merged(row, *self.examples[faults.argmin()])


def writer(examples: Path) -> Writer:
    merge = MailMerge(json.loads(examples.read_text("utf-8")))
    return Writer(lambda rows: list(map(merge, rows)), examples)


if __name__ == "__main__":
    serve_writer(writer)
