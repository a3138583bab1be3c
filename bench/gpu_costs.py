"""What a WikiBio-shaped epoch costs a GPU, as far as that can be counted without one: python -m bench.gpu_costs"""

import json
import statistics

from bench.workload import generated_examples
from t2t.config.settings import Settings
from t2t.data.corpus import Corpus
from t2t.data.vocabulary import Vocabulary
from t2t.model.batch import TensorBatcher
from t2t.model.ladder import Ladder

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


if __name__ == "__main__":
    print(json.dumps({name: round(value, 2) for name, value in epoch_costs(EXAMPLES).items()}))
