"""The grid barrier under stress and alone, and the recurrence's race between one launch and a launch for each step."""

import torch
import triton.language as tl

from bench.gpu_report import say
from bench.gpu_timing import replayed_seconds, workload_of_command_line
from t2t_kernels import backends, first_use, triton_barrier
from t2t_kernels.problems import Problems
from t2t_kernels.triton_barrier import arrive, wait
from t2t_kernels.triton_support import kernel, launch, multiprocessors

WORDS = tl.constexpr(128)  # that a program hands on in a round, one for each thread


@kernel("rounds", "patience")
def barrier_kernel(letters, stale, arrivals, rounds, patience, EXCHANGES: tl.constexpr):
    """In each round a program writes the round's number, and after the barrier must read it from another program."""
    me, programs, word = tl.program_id(0), tl.num_programs(0), tl.arange(0, WORDS)
    misses, done = tl.zeros((WORDS,), tl.int32), rounds * 0
    while done < rounds:
        done += 1
        box = letters + done % 2 * programs * WORDS  # two, since a fast program is at most one round ahead
        if EXCHANGES:
            tl.store(box + me * WORDS + word, done)
        arrive(arrivals)
        patience = tl.where(wait(arrivals, done * programs, patience), patience, 0)
        if EXCHANGES:
            misses += tl.load(box + (me + done) % programs * WORDS + (word + 32) % WORDS) != done
    tl.store(stale + me, tl.sum(misses) + (patience == 0))


def stale_reads(device: torch.device, rounds: int, exchanges: bool) -> torch.Tensor:
    programs = max(multiprocessors(device), 1)
    sizes = 2 * programs * WORDS.value, programs, 1
    letters, stale, arrivals = (torch.zeros(size, dtype=torch.int32, device=device) for size in sizes)
    arguments = letters, stale, arrivals, rounds, triton_barrier.PATIENCE, exchanges
    launch(barrier_kernel, (programs,), *arguments, launch_cooperative_grid=True)
    return stale


def try_the_barrier(device: torch.device, rounds: int) -> None:
    stale = stale_reads(device, rounds, True)
    timed_rounds = rounds // 1000 + 1
    seconds = replayed_seconds(lambda: stale_reads(device, timed_rounds, False), device)
    say(
        f"Barrier of {len(stale)} programs: {int(stale.sum())} stale reads in {rounds} rounds. "
        f"Alone, it takes {1e6 * seconds / timed_rounds:.2f} µs"
    )
    if stale.any():
        raise SystemExit("The barrier let a program read too early.")


def race(device: torch.device, dtype: torch.dtype, rows: int, steps: int, hidden: int, fields: bool) -> None:
    problem = Problems(device, dtype).field_gated_lstm([steps] * rows, hidden, fields)
    leaves = problem.leaves()

    def microseconds(backend: str) -> str:
        def forward() -> torch.Tensor:
            return problem.call(backend, **leaves)["states"]

        def both() -> tuple[torch.Tensor, ...]:
            states = forward()
            return torch.autograd.grad(states, list(leaves.values()), states.detach())

        with backends.unchecked():
            times = [replayed_seconds(work, device) for work in (lambda: forward().detach(), both)]
        return f"{1e6 * times[1] / steps:.1f} (forward {1e6 * times[0] / steps:.1f})"

    with backends.unchecked():
        chosen = first_use.fastest_recurrence(device, dtype, hidden, fields)
    say(
        f"Recurrence, {rows} rows of {hidden}{', field gate' * fields}, µs a step: "
        f"persistent {microseconds('triton:persistent')}, a launch for each step {microseconds('triton')}. "
        f"The race on first use chose {chosen}"
    )


def main() -> None:
    workload = workload_of_command_line(__doc__)
    device, dtype = workload.placement.device, workload.placement.dtype
    try_the_barrier(device, 3 if workload.toy else 1_000_000)
    shapes = [(2, 2, 16, True)] if workload.toy else [(32, 100, 512, True), (32, 100, 608, False)]
    for shape in shapes:
        race(device, dtype, *shape)


if __name__ == "__main__":
    main()
