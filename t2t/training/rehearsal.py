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
# In all the plans. That keeps it to a few seconds, or to less where the run itself is to be quick.
MOST_STEPS, MOST_STEPS_GOING_ON = 2000, 600


def rehearse(engine: Engine, rows: Corpus, folder: Path, is_going_on: bool) -> None:
    """Adds the new ordering to the engine's folder. A model that chooses its own order needs none."""
    writer = PlannedWriter(engine, search_of(engine.settings))
    knowledge = writer.knowledge
    most_steps = MOST_STEPS_GOING_ON if is_going_on else MOST_STEPS
    plans = _plans_to_try(writer, rows, most_steps) if knowledge.ordering else []
    best = writer.in_best_orders(plans) if len(plans) >= FEWEST_PLANS else []
    if len(best) >= FEWEST_PLANS:
        knowledge = replace(knowledge, orderings=[*knowledge.orderings, learn_ordering(best)])
        write_description(folder, engine.settings, replace(engine.vocabulary, planning=knowledge.as_json()))


def _plans_to_try(writer: PlannedWriter, rows: Corpus, most_steps: int) -> list[Plan]:
    """From all over the file, which may be sorted by kind."""
    plans = []
    steps = 0
    for row in np.random.default_rng(0).permutation(rows.distinct_tables).tolist():
        plans.append(writer.sayable(writer.knowledge.plan(rows.table(row))))
        steps += len(plans[-1])
        if steps >= most_steps:
            break
    return plans
