"""Once it is trained, a model tries its own rows in many orders, and the planner learns which it words best.

A small model joins many of the texts' own orders badly, so generation would otherwise search a dozen for most rows.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from t2t.data.corpus import Corpus
from t2t.inference.engine import Engine
from t2t.inference.folder import write_description
from t2t.inference.planned import PlannedWriter
from t2t.inference.search import search_of
from t2t.planning.ordering import learn_ordering
from t2t.planning.planner import Plan

FEWEST_PLANS = 50  # from fewer, the planner would learn less than a search of many orders finds
MOST_STEPS = 2000  # in all the plans, which keeps it to a few seconds


def rehearse(engine: Engine, rows: Corpus, folder: Path) -> None:
    """Adds the new ordering to the engine's folder. A model that chooses its own order needs none."""
    writer = PlannedWriter(engine, search_of(engine.settings))
    knowledge = writer.knowledge
    plans = _plans_to_try(writer, rows) if knowledge.ordering else []
    best = writer.in_best_orders(plans) if len(plans) >= FEWEST_PLANS else []
    if len(best) >= FEWEST_PLANS:
        knowledge = replace(knowledge, orderings=[*knowledge.orderings, learn_ordering(best)])
        write_description(folder, engine.settings, replace(engine.vocabulary, planning=knowledge.as_json()))


def _plans_to_try(writer: PlannedWriter, rows: Corpus) -> list[Plan]:
    """From all over the file, which may be sorted by kind."""
    plans = []
    steps = 0
    for row in np.random.default_rng(0).permutation(rows.distinct_tables).tolist():
        plans.append(writer.sayable(writer.knowledge.plan(rows.table(row))))
        steps += len(plans[-1])
        if steps >= MOST_STEPS:
            break
    return plans
