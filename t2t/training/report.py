"""Training's closing report: what `generate --fill` will do with the rows that have no text."""

import textwrap
from collections import Counter

from t2t.data.corpus import Corpus
from t2t.data.tokens import describe_table
from t2t.inference.engine import Engine
from t2t.inference.generation import generate
from t2t.inference.results import Concerns
from t2t.inference.search import search_of
from t2t.planning.learning import sample_of

MOST_ROWS, EXAMPLES, MOST_WORDINGS = 5000, 3, 8


def report(engine: Engine, undescribed: Corpus, held_out: Corpus | None, left_out: Counter[str]) -> str:
    lines = []
    if left_out:
        wordings = (f'"{textwrap.shorten(text, 80)}" ({count})' for text, count in left_out.most_common(MOST_WORDINGS))
        more = f" and {len(left_out) - MOST_WORDINGS} more" if len(left_out) > MOST_WORDINGS else ""
        lines.append(f"Not learned, since no column explains it: {', '.join(wordings)}{more}.")
    if len(undescribed):
        rows = sample_of(undescribed, MOST_ROWS)
        sampled = f"a sample of {len(rows)} of " if len(rows) < len(undescribed) else ""
        counted = "one row" if len(undescribed) == 1 else f"{len(undescribed)} rows"
        lines += _outcome(engine, rows, f"Of {sampled}the {counted} without a text, --fill will fill")
    elif held_out:
        rows = sample_of(held_out.select(held_out.distinct_tables), MOST_ROWS // 10)
        lines += _outcome(engine, rows, f"Every row has a text. Of {len(rows)} validation rows, --fill would fill")
    return "\n".join([*lines, "All the wording is in phrasebook.toml, which you can read and edit."])


def _outcome(engine: Engine, rows: Corpus, opening: str) -> list[str]:
    results = generate(engine, rows, search_of(engine.settings))
    concerns = Concerns()
    concerns.add(results, 0)
    filled = [row for row, result in enumerate(results) if not result.flagged]
    lines = [f"{opening} {len(filled)} ({100 * len(filled) // len(rows)}%)."]
    for row in filled[:: len(filled) // EXAMPLES + 1]:
        text = " ".join(results[row].text.split())
        lines += [f"  {textwrap.shorten(describe_table(rows.table(row)), 300)}", f"    -> {text}"]
    if concerns.reasons:
        lines.append(f"It holds back the others:{concerns.list_of_reasons()}")
    return lines
