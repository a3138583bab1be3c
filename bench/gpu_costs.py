"""What paper 1's model costs a GPU, as far as that can be counted without one: python -m bench.gpu_costs"""

import json
import statistics

from bench.step_counts import step_counts
from bench.workload import Workload, generated_examples
from t2t.config.hardware import Hardware
from t2t.config.settings import Settings
from t2t.data.corpus import Corpus
from t2t.data.vocabulary import Vocabulary
from t2t.model.batch import TensorBatcher
from t2t.model.ladder import Ladder, round_up
from t2t.model.placement import Placement

EXAMPLES = 100_000


def epoch_costs(examples: int) -> dict[str, float]:
    """Steps are those of the rung that a batch is rounded up to."""
    settings = Settings()
    batcher = TensorBatcher(Corpus.from_examples(generated_examples(examples)), Vocabulary([], []), settings)
    ladder = Ladder.fitted_to(batcher)
    batches = ladder.epoch_batches(batcher, settings.batch_size, seed=0, epoch=0)
    sizes = [ladder.sizes_of(batcher.batch(batch), settings.batch_size) for batch in batches]
    encoder = statistics.fmean(each.table_steps for each in sizes)
    decoder = statistics.fmean(each.text_steps for each in sizes)
    table = float(batcher.table_lengths.mean())
    text = float(batcher.corpus.text_lengths.mean()) + 1
    return {
        "mean table": table,
        "mean text": text,
        "encoder steps": encoder,
        "decoder steps": decoder,
        "steps over the mean lengths": (encoder + decoder) / (table + text),
        "graphs": len(set(sizes)),
    }


def step_costs(preset: str = "structure-aware", persistent: bool = True) -> dict[str, int]:
    """Of a batch of median size, rounded up to its rung."""
    workload = Workload(None, Placement(Hardware("triton", "cpu")))
    model, batch = workload.model(preset), workload.typical_batch()
    sizes = workload.ladder(model.settings).sizes_of(batch, model.settings.batch_size)
    return step_counts(model, round_up(batch, sizes), persistent)


if __name__ == "__main__":
    costs = {
        "an epoch": {name: round(value, 2) for name, value in epoch_costs(EXAMPLES).items()},
        "a step": step_costs(),
        "a step, if the persistent recurrence loses its race": step_costs(persistent=False),
    }
    print(json.dumps(costs, indent=2))
