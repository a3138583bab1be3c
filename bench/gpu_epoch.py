"""Paper 1's seconds for a WikiBio-sized epoch, from a smaller one of that shape, batch preparation included."""

import argparse
import itertools
import time

from bench.workload import Workload, generated_examples
from t2t.config.hardware import Hardware
from t2t.data.corpus import Corpus
from t2t.model.placement import Placement
from t2t.training.data import TrainingData
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks

EXAMPLES, WIKIBIO_EXAMPLES = 16_000, 582_659


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", required=True)
    parser.add_argument("--toy", action="store_true")
    options = parser.parse_args()
    workload = Workload(None, Placement(Hardware(device=options.device)), options.toy)
    model = workload.model("structure-aware")
    corpus = Corpus.from_examples(generated_examples(6 if options.toy else EXAMPLES))
    learner = Learner(model, TrainingData(corpus, None, model.vocabulary, model.settings), workload.placement, Ranks())
    batches = list(itertools.islice(learner.batches(0), learner.steps_per_epoch))

    def epoch_seconds() -> float:
        start = time.perf_counter()
        losses = [learner.learn(number, examples, 0) for number, examples in enumerate(batches)]
        losses[-1]["loss"].item()
        return time.perf_counter() - start

    first = epoch_seconds()
    second = epoch_seconds()
    print(
        f"{len(corpus)} examples take {first:.1f} s while graphs are recorded, and then {second:.1f} s. "
        f"At that rate, WikiBio's take {second * WIKIBIO_EXAMPLES / len(corpus):.0f} s."
    )


if __name__ == "__main__":
    main()
