"""Global and shared memory, with the faults that a device reports and the races that it does not."""

import ctypes

import numpy as np

WIDEST = 16  # bytes in one access


class DeviceError(AssertionError):
    pass


class Memory:
    """Bytes, of which only some ranges may be touched."""

    def __init__(self, data, origin, ranges):
        self.views = {size: data.view(f"V{size}") for size in (1, 2, 4, 8, WIDEST)}
        self.origin = origin
        self.starts, ends = np.array(sorted(ranges), np.int64).T
        self.ends = np.maximum.accumulate(ends)  # tensors may overlap

    def __repr__(self):
        return "Memory"

    def range_of(self, addresses):
        return np.searchsorted(self.starts, addresses, "right") - 1

    def _places(self, addresses, size):
        if (addresses % size).any():
            raise DeviceError(f"a misaligned access of {size} bytes")
        within = self.range_of(addresses)
        if ((within < 0) | (addresses + size > self.ends[within])).any():
            raise DeviceError("an access out of bounds")
        return (addresses - self.origin) // size

    def load(self, addresses, size):
        """`[addresses, size]` of bytes."""
        return self.views[size][self._places(addresses, size)].view(np.uint8).reshape(-1, size)

    def store(self, addresses, values):
        size = values.shape[1] * values.itemsize
        self.views[size][self._places(addresses, size)] = np.ascontiguousarray(values).view(f"V{size}")[:, 0]


def memory_of(tensors):
    """The tensors themselves, at their own addresses."""
    ranges = [(each.data_ptr(), each.data_ptr() + each.nbytes) for each in tensors if each.numel()]
    origin = min(start for start, _ in ranges) // WIDEST * WIDEST
    size = -(-(max(end for _, end in ranges) - origin) // WIDEST) * WIDEST
    return Memory(np.frombuffer((ctypes.c_uint8 * size).from_address(origin), np.uint8), origin, ranges)


def shared_memory(programs, size):
    """One program's after another's, and where each begins. It starts as NaN."""
    starts = np.arange(programs) * (size // WIDEST + 1) * WIDEST
    data = np.full(programs * (size // WIDEST + 1) * WIDEST, 0xFF, np.uint8)
    return Memory(data, 0, [(start, start + size) for start in starts]), starts


class RaceDetector:
    """Between the same two grid barriers, no program may touch what another writes. Atomics are not noted."""

    def __init__(self, memory, programs):
        self.memory = memory
        self.releases = np.zeros(programs, np.int64)
        self.reads, self.writes = [], []

    def note(self, accesses, addresses, size, programs):
        accesses.append((addresses, size, programs, self.releases[programs]))

    def _by_half_word(self, accesses, ranges):
        keys, owners = [], []
        for addresses, size, programs, releases in accesses:
            kept = ranges[self.memory.range_of(addresses)]
            parts = np.arange(0, size, 2)
            keys.append(((addresses[kept] + (releases[kept] << 48))[:, None] + parts).ravel())
            owners.append(programs[kept].repeat(len(parts)))
        return np.concatenate(keys), np.concatenate(owners)

    def check(self):
        is_written = np.zeros(len(self.memory.starts), bool)
        for addresses, *_ in self.writes:
            is_written[self.memory.range_of(addresses)] = True
        if not is_written.any():
            return
        written, writers = self._by_half_word(self.writes, is_written)
        touched, programs = self._by_half_word(self.reads + self.writes, is_written)
        order = written.argsort()
        first = order[np.searchsorted(written[order], touched).clip(max=len(order) - 1)]
        if ((written[first] == touched) & (writers[first] != programs)).any():
            raise DeviceError("a race: one program touches an address that another writes")
