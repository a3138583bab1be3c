"""One launch, with its programs side by side under a random schedule."""

import math

import numpy as np
import torch

from tests.compiled.memory import RaceDetector, memory_of, shared_memory
from tests.compiled.ptx import parse
from tests.compiled.warps import Warps

LONGEST_TURN = 60  # block barriers. It is enough for a program to get whole steps ahead.


def _bits_of(value):
    if isinstance(value, torch.Tensor):
        return value.data_ptr()
    return int(np.float32(value).view("u4")) if isinstance(value, float) else value


class Launch:
    def __init__(self, ptx, metadata, grid, arguments):
        self.kernel = parse(ptx)
        self.warps = metadata.num_warps
        self.grid = (*grid, 1, 1)[:3]
        scratch = [0] * (len(self.kernel.parameters) - len(arguments))  # Triton's own, which these kernels never use
        self.parameters = dict(zip(self.kernel.parameters, [*map(_bits_of, arguments), *scratch], strict=True))
        shared, self.shared_starts = shared_memory(math.prod(grid), metadata.shared)
        self.memories = {"shared": shared, "global": memory_of(x for x in arguments if isinstance(x, torch.Tensor))}
        self.races = RaceDetector(self.memories["global"], math.prod(grid))

    def _group(self, programs, random):
        """Between two block barriers, the warps run one after another, so a missing one shows."""
        warps = [Warps(self, np.array(programs), number) for number in range(self.warps)]
        while warps:
            random.shuffle(warps)
            warps = [each for each in warps if each.run_to_barrier()]
            yield True

    def run(self, groups, random):
        programs = random.sample(range(math.prod(self.grid)), math.prod(self.grid))
        running = [self._group(programs[first::groups], random) for first in range(min(groups, len(programs)))]
        with np.errstate(all="ignore"):
            while running:
                group = random.choice(running)
                if not all(next(group, False) for _ in range(random.randint(1, LONGEST_TURN))):
                    running.remove(group)
        self.races.check()
