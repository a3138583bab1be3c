"""An epoch of each paper's model on a corpus of WikiBio's shape, batch preparation included, and its time by kernel."""

import re
import time
from collections import Counter
from collections.abc import Callable

import torch
from torch.profiler import ProfilerActivity, profile

from bench.gpu_report import say
from bench.gpu_timing import workload_of_command_line
from bench.workload import Workload, generated_examples
from t2t.data.corpus import Corpus
from t2t.training.data import TrainingData
from t2t.training.learner import Learner
from t2t.training.ranks import Ranks

EXAMPLES, WIKIBIO_EXAMPLES = 9_600, 582_659
PROFILED_STEPS, NAMED_KERNELS = 50, 14
# A library's kernels have long names, which differ from shape to shape.
FAMILIES = {
    "cuBLAS": r"nvjet|gemm|cutlass|splitK|gemv",
    "Adam": r"FusedAdam|fused_adam",
    "gradient norm": r"LpNorm|lpnorm",
    "embedding backward": r"embedding|RadixSort|radixSort|segment|compute_grad_weight|sum_and_scatter|krn_partial",
    "casts and copies": r"[cC]opy|Memcpy|memcpy",
    "zeroing": r"Fill|Zero|Memset|memset",
    "torch's reductions": r"reduce_kernel",
    "torch's other kernels": r"at::|cub::",
}


def family_of(kernel: str) -> str:
    return next((name for name, pattern in FAMILIES.items() if re.search(pattern, kernel)), kernel[:40])


def time_by_kernel(work: Callable[[], object], steps: int, device: torch.device) -> str:
    on_gpu = device.type == "cuda"
    with profile(activities=[ProfilerActivity.CUDA if on_gpu else ProfilerActivity.CPU]) as profiler:
        work()
    microseconds, launches = Counter[str](), Counter[str]()
    for event in sorted(profiler.key_averages(), key=lambda event: -event.self_device_time_total):
        if spent := event.self_device_time_total if on_gpu else event.self_cpu_time_total:
            print(f"{spent / steps:8.1f} µs {event.count / steps:6.1f} launches  {event.key[:200]}")
            microseconds[family_of(event.key)] += spent / steps
            launches[family_of(event.key)] += event.count / steps
    parts = (f"{name} {spent:.0f} ({launches[name]:.0f})" for name, spent in microseconds.most_common(NAMED_KERNELS))
    return f"{microseconds.total():.0f} µs in {launches.total():.0f} launches: {', '.join(parts)}"


def measure(workload: Workload, preset: str, corpus: Corpus) -> None:
    model = workload.model(preset)
    learner = Learner(model, TrainingData(corpus, None, model.vocabulary, model.settings), workload.placement, Ranks())
    epoch = learner.steps_per_epoch

    def train(steps: int) -> float:
        start = time.perf_counter()
        losses = [learner.learn(number, 0) for number in range(steps)]
        if not losses[-1]["loss"].isfinite():
            raise SystemExit("The loss is not finite.")
        return time.perf_counter() - start

    first, second = train(epoch), train(epoch)
    say(
        f"{preset}: {1e3 * second / epoch:.2f} ms a step, {len(corpus) / second:.0f} examples/s, or "
        f"{second * WIKIBIO_EXAMPLES / len(corpus):.0f} s for WikiBio. Recording the graphs took {first - second:.1f} s"
    )
    steps = min(PROFILED_STEPS, epoch)
    say(f"{preset}, a step by kernel: {time_by_kernel(lambda: train(steps), steps, model.device)}")
    learner.close()


def main() -> None:
    workload = workload_of_command_line(__doc__)
    corpus = Corpus.from_examples(generated_examples(6 if workload.toy else EXAMPLES))
    for preset in ("structure-aware", "hierarchical"):
        measure(workload, preset, corpus)


if __name__ == "__main__":
    main()
