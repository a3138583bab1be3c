"""Encoding tables and decoding 26 steps with paper 1's model on a GPU, against plain PyTorch on the same one."""

import functools

import numpy as np
import torch

from bench import stock_decoding as stock
from bench.gpu_profile import time_by_kernel
from bench.gpu_report import say
from bench.gpu_timing import median_seconds, workload_of_command_line
from t2t.data.arrays import Batcher
from t2t.inference.pytorch.engine import TorchEngine
from t2t.inference.search import Search
from t2t.model.batch import Tables
from t2t.model.transfer import to_device


@torch.no_grad()
def main() -> None:
    workload = workload_of_command_line(__doc__)
    placement, device = workload.placement, workload.placement.device
    steps, rounds = (2, 1) if workload.toy else (26, 9)
    model = workload.model("structure-aware").eval()
    engine = TorchEngine(model, placement)
    batcher = Batcher(workload.source[0], model.vocabulary, model.settings)
    for size, beam in [(2, 2)] if workload.toy else [(1, 1), (1, 5), (64, 1), (64, 5), (512, 1)]:
        arrays = batcher.tables(batcher.corpus.select(np.argsort(-batcher.table_lengths[:size])))
        search = Search(beam, min_length=steps - 1, max_length=steps - 1)
        fused = functools.partial(engine.search_tables, arrays, engine.rules(search), search)
        seconds = median_seconds(fused, device, rounds)
        parts = [part.to(device) for part in stock.parts_of(model, beam)]
        plain = functools.partial(stock.decode, model, parts, to_device(Tables.of(arrays), device), beam, steps)
        with device:
            stock_seconds = median_seconds(plain, device, rounds)
        say(
            f"{size} tables, beam {beam}: {1e3 * seconds:.1f} ms, {size / seconds:.0f} tables/s, "
            f"{stock_seconds / seconds:.1f} times stock"
        )
        print(time_by_kernel(fused, steps, device))


if __name__ == "__main__":
    main()
