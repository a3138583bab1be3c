"""The same warp of several programs, run in step as one array of threads."""

import numpy as np

from tests.compiled import arithmetic
from tests.compiled.arithmetic import WARP
from tests.compiled.memory import DeviceError
from tests.compiled.registers import TYPES, Registers

COLLECTIVE = {"shfl", "redux", "mma", "ldmatrix", "stmatrix"}  # they wait for their whole warp
HINTS = {"global", "shared", "gpu", "acquire", "release", "relaxed", "ca", "cg", "v2", "v4"}


class Warps:
    def __init__(self, launch, programs, number):
        self.launch = launch
        self.kernel = launch.kernel
        self.programs = programs.repeat(WARP)
        threads = len(self.programs)
        lanes = np.arange(threads) % WARP
        given = {"%tid.x": number * WARP + lanes, "%laneid": lanes, "global_smem": 0} | launch.parameters
        places = np.unravel_index(self.programs, launch.grid, order="F")
        for axis, size, place in zip("xyz", launch.grid, places, strict=True):
            given |= {f"%ctaid.{axis}": place, f"%nctaid.{axis}": size}
        given = {name: np.broadcast_to(value, threads).astype("u8") for name, value in given.items()}
        self.registers = Registers(self.kernel.register_types, threads, given)
        self.counters = np.zeros(threads, np.int64)  # each thread's next instruction
        self.is_collective = np.array([each.name in COLLECTIVE for each in self.kernel.instructions] + [False])
        self.joins = set(self.kernel.labels.values())
        self.copies = []  # under way: the threads, the shared addresses, the bytes, and each one's commits since

    def run_to_barrier(self):
        """Until each thread has ended or is at a block barrier. It returns whether any is at one."""
        end, waiting = len(self.kernel.instructions), np.zeros(len(self.counters), bool)
        while True:
            together = (self.counters.reshape(-1, WARP) == self.counters[::WARP, None]).all(1).repeat(WARP)
            unfinished = ~waiting & (self.counters < end)
            ready = unfinished & (together | ~self.is_collective[self.counters])
            if not ready.any():
                if unfinished.any():
                    raise DeviceError("part of a warp waits for the rest for ever")
                return waiting.any()
            start = self.counters[ready].min()  # threads that are ahead wait, so branches join again
            self._run_straight(start, ready & (self.counters == start), waiting)

    def _run_straight(self, start, running, waiting):
        registers, everyone = self.registers, running.all()
        for counter in range(start, len(self.kernel.instructions)):
            instruction = self.kernel.instructions[counter]
            if not everyone and counter > start and (counter in self.joins or self.is_collective[counter]):
                self.counters[running] = counter
                return
            self.active = running & registers.read(instruction.guard, "pred") if instruction.guard else running
            if instruction.name in ("bra", "ret") or instruction.modifiers == ("sync",):
                self.counters[running] = counter + 1
                if instruction.name == "bra":
                    self.counters[self.active] = self.kernel.labels[instruction.operands[0]]
                elif instruction.name == "ret":
                    self.counters[self.active] = len(self.kernel.instructions)
                else:
                    waiting |= self.active
                return
            registers.active = None if everyone and not instruction.guard else self.active
            try:
                self._execute(instruction.name, instruction.modifiers, instruction.operands)
            except Exception as error:
                error.add_note(instruction.text)
                raise

    def _execute(self, name, modifiers, operands):
        if name in arithmetic.ELEMENTWISE:
            arithmetic.elementwise(self.registers, name, modifiers, *operands)
        elif name in arithmetic.OTHERS:
            arithmetic.OTHERS[name](self.registers, modifiers, *operands)
        elif (name, *modifiers) != ("bar", "warp", "sync"):
            getattr(self, f"_{name}")(modifiers, *operands)

    def _addresses(self, space, address, threads):
        if space == "shared":
            offsets = self.registers.read(address.base, "s32")[threads]
            return self.launch.shared_starts[self.programs[threads]] + offsets + address.offset
        return self.registers.read(address.base, "s64")[threads] + address.offset

    def _reach(self, modifiers, address, size, accesses):
        """The memory, and the active threads' addresses in it."""
        if unknown := set(modifiers[:-1]) - HINTS:
            raise NotImplementedError(f"the modifiers {unknown}")
        addresses = self._addresses(modifiers[0], address, self.active)
        if modifiers[0] == "global" and "gpu" not in modifiers:
            self.launch.races.note(accesses, addresses, size, self.programs[self.active])
        return self.launch.memories[modifiers[0]], addresses

    def _ld(self, modifiers, targets, address):
        kind, targets = modifiers[-1], targets if isinstance(targets, tuple) else [targets]
        if modifiers[0] == "param":
            return self.registers.write(targets[0], self.registers.read(address.base, kind), kind)
        values = np.zeros((len(self.active), len(targets)), TYPES[kind])
        size = values[0].nbytes
        memory, addresses = self._reach(modifiers, address, size, self.launch.races.reads)
        values[self.active] = memory.load(addresses, size).view(values.dtype)
        for target, column in zip(targets, values.T, strict=True):
            self.registers.write(target, column, kind)

    def _st(self, modifiers, address, sources):
        sources = sources if isinstance(sources, tuple) else [sources]
        values = np.stack([self.registers.read(source, modifiers[-1]) for source in sources], 1)
        memory, addresses = self._reach(modifiers, address, values[0].nbytes, self.launch.races.writes)
        memory.store(addresses, values[self.active])

    def _atom(self, modifiers, target, address, source):
        *modifiers, operation, kind = modifiers
        if operation != "add":
            raise NotImplementedError(f"an atomic {operation}")
        amounts = self.registers.read(source, kind)
        memory, addresses = self._reach([*modifiers, kind], address, amounts.itemsize, [])
        before = np.zeros_like(amounts)
        for thread, place in zip(np.flatnonzero(self.active), addresses[:, None], strict=True):
            before[thread] = memory.load(place, amounts.itemsize).view(amounts.dtype)[0, 0]
            memory.store(place, (before + amounts)[thread, None, None])
        self.registers.write(target, before, kind)
        if "release" in modifiers:
            self.launch.races.releases[self.programs[self.active]] += 1

    def _red(self, modifiers, address, source):
        self._atom(modifiers, "_", address, source)

    def _matrix_rows(self, address, count):
        """The first eight lanes of a warp name the rows of its first tile, and so on."""
        lanes = np.arange(len(self.active)) % WARP
        return self._addresses("shared", address, self.active & (lanes < 8 * count))

    def _ldmatrix(self, modifiers, targets, address):
        rows = self.launch.memories["shared"].load(self._matrix_rows(address, len(targets)), 16)
        tiles = rows.view("u2").reshape(-1, len(targets), 8, 8)
        tiles = np.ascontiguousarray(tiles.swapaxes(2, 3)) if "trans" in modifiers else tiles
        for index, target in enumerate(targets):
            values = np.zeros(len(self.active), "u4")
            values[self.active] = tiles.view("u4")[:, index].ravel()
            self.registers.write(target, values, "b32")

    def _stmatrix(self, modifiers, address, sources):
        tiles = np.stack([self.registers.read(x, "b32")[self.active].view("u2").reshape(-1, 8, 8) for x in sources], 1)
        tiles = tiles.swapaxes(2, 3) if "trans" in modifiers else tiles
        self.launch.memories["shared"].store(self._matrix_rows(address, len(sources)), tiles.reshape(-1, 8))

    def _cp(self, modifiers, *operands):
        """A copy reads at once, and its target is NaN until it has been waited for."""
        if modifiers == ("async", "commit_group"):
            for threads, _, _, commits in self.copies:
                commits += self.active[threads]
        elif modifiers == ("async", "wait_group"):
            self._finish_copies(int(operands[0]))
        elif modifiers[2:] == ("shared", "global"):
            self._start_copy(*operands)
        else:
            raise NotImplementedError(f"cp.{'.'.join(modifiers)}")

    def _start_copy(self, target, source, size, bytes_read=None):
        threads, size = np.flatnonzero(self.active), int(size, 0)
        counts = self.registers.read(bytes_read or str(size), "u32")[threads]
        if (counts % size).any():
            raise NotImplementedError("a partial copy")
        reading = threads[counts > 0]
        addresses = self._addresses("global", source, reading)
        self.launch.races.note(self.launch.races.reads, addresses, size, self.programs[reading])
        values = np.zeros((len(threads), size), np.uint8)
        values[counts > 0] = self.launch.memories["global"].load(addresses, size)
        targets = self._addresses("shared", target, threads)
        self.launch.memories["shared"].store(targets, np.full_like(values, 0xFF))
        self.copies.append((threads, targets, values, np.zeros(len(threads), np.int64)))

    def _finish_copies(self, groups_left):
        pending = []
        for copy in self.copies:
            threads, targets, values, commits = copy
            done = self.active[threads] & (commits > groups_left)
            self.launch.memories["shared"].store(targets[done], values[done])
            if not done.all():
                pending.append(tuple(part[~done] for part in copy))
        self.copies = pending
