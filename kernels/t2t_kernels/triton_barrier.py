"""A barrier between programs, on a counter that starts at zero and only grows. It needs a cooperative launch.

One thread makes a program's atomic, so a block barrier on each side ties the other threads' stores and loads to it.
"""

import triton
import triton.language as tl

PATIENCE = 1 << 22  # reads of the counter in one wait, which take some seconds


@triton.jit
def arrive(arrivals):
    tl.debug_barrier()
    tl.atomic_add(arrivals, 1, sem="release", scope="gpu")


@triton.jit
def wait(arrivals, expected, patience):
    """Whether the count was reached within `patience` reads. A caller that is told no passes 0 from then on."""
    while (tl.atomic_add(arrivals, 0, sem="acquire", scope="gpu") < expected) & (patience > 0):
        patience -= 1
    tl.debug_barrier()
    return patience > 0


@triton.jit
def count_timeout(timeouts, patience):
    if patience == 0:
        tl.atomic_add(timeouts, 1, sem="relaxed", scope="gpu")
