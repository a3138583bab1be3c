"""A page with the rows' texts for the same tables, as the papers show theirs."""

import math
from collections.abc import Iterable, Mapping
from html import escape

from t2t.data.tokens import detokenize
from t2t.experiments.evaluation import System

MOST_TABLES = 200  # the runs' folders have every text
STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 90em; padding: 0 1em }
section { display: grid; grid-template-columns: 1fr 2fr; gap: 2em; align-items: start; border-top: 1px solid #ccc }
table { margin: 1em 0 }
th, td { padding: 0.1em 0.5em; text-align: left; vertical-align: top; white-space: pre-wrap; overflow-wrap: anywhere }
th { color: #666; font-weight: normal; min-width: 9em }
"""


def page(title: str, systems: Mapping[str, System]) -> str:
    """The systems have written for the same tables. The page has no script."""
    first = next(iter(systems.values()))
    examples, references = first.references
    shown = range(0, len(examples), math.ceil(len(examples) / MOST_TABLES))
    sections = []
    for number in shown:
        records = [(field, detokenize(tokens)) for field, tokens in first.corpus.table(int(examples[number]))]
        texts = [("reference", text) for text in references[number]]
        texts += [(name, system.texts[number]) for name, system in systems.items() if system.texts is not None]
        sections.append(f'<section id="table-{number + 1}">{_two_columns(records)}{_two_columns(texts)}</section>\n')
    return (
        f'<!doctype html>\n<meta charset="utf-8">\n<title>{escape(title)}</title>\n<style>{STYLE}</style>\n'
        f"<h1>{escape(title)}</h1>\n<p>Each row's first run, on {len(shown)} of {len(examples):,} tables.</p>\n"
        + "".join(sections)
    )


def _two_columns(pairs: Iterable[tuple[str, str]]) -> str:
    rows = (f"<tr><th>{escape(name)}</th><td>{escape(value)}</td></tr>" for name, value in pairs)
    return f"<table>{''.join(rows)}</table>"
