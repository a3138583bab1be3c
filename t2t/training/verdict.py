"""What a user should know once a model that plans is trained, in plain words."""

import textwrap
from collections import Counter

import numpy as np

from t2t.data.tokens import describe_table
from t2t.inference.engine import Engine
from t2t.inference.generation import generate
from t2t.inference.search import search_of
from t2t.training.data import TrainingData

ENOUGH_MENTIONS = 10
MOST_ROWS, EXAMPLES, MOST_FIELDS = 500, 3, 12


def verdict(engine: Engine, data: TrainingData) -> str:
    lines = []
    omissions: Counter[str] = Counter()
    if data.valid:
        rows = data.valid.select(data.valid.distinct_tables[:MOST_ROWS])
        results = generate(engine, rows, search_of(engine.settings))
        omissions.update(field for result in results for field in result.omitted)
        clean = sum(1 for result in results if not result.flagged)
        lines.append(
            f"Of {len(rows)} held-out rows, {clean} ({clean / len(rows):.0%}) came out clean: the check found nothing "
            "omitted and nothing unsupported. It cannot judge grammar, so read these:"
        )
        for row in np.unique(np.linspace(0, len(rows) - 1, EXAMPLES, dtype=int)).tolist():
            result = results[row]
            flags = f"  [flagged: {'; '.join(result.unsupported + result.omitted)}]" if result.flagged else ""
            lines += [f"  {textwrap.shorten(describe_table(rows.table(row)), 300)}", f"    -> {result.text}{flags}"]
    else:
        lines.append("No rows were held out, so there is no measure of how many come out clean.")
    weak = _weak_fields(engine, data, omissions)
    if weak:
        more = f" and {len(weak) - MOST_FIELDS} more" if weak[MOST_FIELDS:] else ""
        lines.append(f"Fields that need more described rows: {', '.join(weak[:MOST_FIELDS])}{more}.")
    else:
        lines.append("No field needs more described rows.")
    return "\n".join(lines)


def _weak_fields(engine: Engine, data: TrainingData, omissions: Counter[str]) -> list[str]:
    assert engine.knowledge and data.plans
    mentions = Counter(field for table in data.plans.real.tables() for field in dict(table))
    planned = engine.knowledge.planner.usual_fields()
    described = {data.train.fields[field] for field in np.unique(data.train.record_fields).tolist()}
    undescribed = [field for field in data.plans.undescribed_fields if field not in described]
    weak = {field: f"left out of {count} held-out" for field, count in omissions.most_common()}
    for field in sorted([*planned, *undescribed], key=mentions.__getitem__):
        if mentions[field] < ENOUGH_MENTIONS:
            weak.setdefault(field, f"said in {mentions[field]}")
    return [f"{field} ({why})" for field, why in weak.items()]
