"""Training's closing report: what was not learned, and what `generate --fill` will do."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from t2t.data.columns import listed
from t2t.data.corpus import Corpus
from t2t.data.tokens import describe_table
from t2t.inference.engine import Engine
from t2t.inference.generation import generate
from t2t.inference.results import Concerns
from t2t.inference.search import search_of
from t2t.phrasebook import values
from t2t.phrasebook.learning.symbols import is_few
from t2t.training.study import Study

MOST_ROWS, EXAMPLES, MOST_WORDINGS = 5000, 3, 8
VERDICTS = {
    "same": "as you wrote them",
    "paraphrase": "as a paraphrase",
    "shorter": "without some of your words",
    "held back": "held back",
    "differs": "with other words than yours",
}


def report(engine: Engine, study: Study) -> str:
    lines = [
        f"Language:    {study.language.locale.english_name}. If that is wrong, pass --language.",
        *_learning(study),
    ]
    if len(undescribed := study.undescribed):
        rows = undescribed.sample(MOST_ROWS)
        sampled = f"a sample of {len(rows)} of " if len(rows) < len(undescribed) else ""
        counted = "one row" if len(undescribed) == 1 else f"{len(undescribed)} rows"
        lines += _outcome(engine, rows, f"Of {sampled}the {counted} without a text, --fill will fill")
    return "\n".join([*lines, "All the wording is in phrasebook.toml, which you can read and edit."])


def _learning(study: Study) -> Iterator[str]:
    book = study.learned.book
    if left_out := Counter({text: len(rows) for text, rows in study.learned.left_out.items()}):
        wordings = (f'"{textwrap.shorten(text, 80)}" ({count})' for text, count in left_out.most_common(MOST_WORDINGS))
        more = f" and {len(left_out) - MOST_WORDINGS} more" if len(left_out) > MOST_WORDINGS else ""
        yield f"Not learned, since no column explains it: {', '.join(wordings)}{more}."
    optional = [f"{name} ({x.percent}%)" for name, x in book.fields.items() if 0 < x.percent < 100 and not x.required]
    if optional and not study.learned.reader.is_open_ended:
        yield f"Optional, since only some texts say them and no rule tells which: {listed(optional)}."
    differing = [study.rows[index] for index, verdict in enumerate(study.replayed) if verdict == "differs"]
    if differing and is_few(len(differing) // 3, len(study.replayed)):
        names = [values.text_of(row.get(book.subject) or next(iter(row.values()))) for row in differing]
        yield f"These texts disagree with the rest, and may be stale or mistyped: {listed(names, MOST_WORDINGS)}."
    if verdicts := study.forecast:
        counts = (f"{verdicts[verdict]} {words}" for verdict, words in VERDICTS.items() if verdict in verdicts)  # type: ignore[index]
        yield f"Forecast:    {verdicts.total()} texts were left out in turn, and came back: {', '.join(counts)}."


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
