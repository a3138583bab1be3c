"""What the scripts that time a GPU share."""

import argparse
import statistics
from collections.abc import Callable

import torch

from bench.race import Race
from bench.workload import Workload
from t2t.config.hardware import Hardware
from t2t.model.graphs import Recorder
from t2t.model.placement import Placement


def workload_of_command_line(description: str | None) -> Workload:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", required=True)
    parser.add_argument("--toy", action="store_true", help="rehearse at a tiny size")
    options = parser.parse_args()
    return Workload(None, Placement(Hardware(device=options.device)), options.toy)


def median_seconds(work: Callable[[], object], device: torch.device, rounds: int) -> float:
    work()
    return statistics.median(Race("", device).clock(work) for _ in range(rounds))


def replayed_seconds(work: Callable[[], object], device: torch.device) -> float:
    """Of one replay among many, so that the host's share is hidden."""
    if device.type != "cuda":
        return median_seconds(work, device, 1)
    replays = 10
    _, replay = Recorder(device, "triton").record(work)
    return median_seconds(lambda: [replay() for _ in range(replays)], device, 7) / replays
