"""Threads' registers. Each holds bits, which an instruction reads as its own type."""

import numpy as np

TYPES = {"pred": np.dtype(bool), "bf16": np.dtype("u2")} | {
    f"{kind}{8 * size}": np.dtype(f"{code}{size}")
    for kind, code in (("b", "u"), ("u", "u"), ("s", "i"), ("f", "f"))
    for size in (1, 2, 4, 8)
    if (kind, size) != ("f", 1)
}
PAIRS = {"bf16x2": "bf16", "f16x2": "f16", "f32x2": "f32"}


def from_bits(bits, kind):
    if kind in PAIRS:
        size = TYPES[PAIRS[kind]].itemsize
        halves = bits.astype(f"u{2 * size}", copy=False).view(f"u{size}")
        return from_bits(halves, PAIRS[kind]).reshape(*bits.shape, 2)
    if kind == "bf16":
        return (bits.astype("u4") << 16).view("f4")
    dtype = TYPES[kind]
    return bits.view(dtype) if bits.itemsize == dtype.itemsize else bits.astype(f"u{dtype.itemsize}").view(dtype)


def to_bits(values, kind):
    """Rounded to the nearest. A signed integer stays one, so that a wider register extends its sign."""
    if kind in PAIRS:
        halves = np.ascontiguousarray(to_bits(values, PAIRS[kind]))
        return halves.view(f"u{2 * halves.itemsize}")[..., 0]
    if kind == "bf16":
        bits = values.astype("f4").view("u4")
        return np.where(np.isnan(values), 0x7FFF, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("u2")
    values = values.astype(TYPES[kind], copy=False)
    return values.view(f"u{values.itemsize}") if kind[0] == "f" else values


class Registers:
    def __init__(self, types, threads, given):
        self.types = types
        self.threads = threads
        self.values = given  # never changed in place, so two registers may share an array
        self.active = None  # which threads run this instruction, if not all

    def _constant(self, text):
        if text in self.types:  # a register that was never written holds anything
            number = -1
        else:
            number = int(text[2:], 16) if text[:2] in ("0f", "0d") else int(text.rstrip("U"), 0)
        return np.full(self.threads, number % 2**64, "u8").astype(TYPES[self.types.get(text, "b64")])

    def read(self, name, kind):
        if name[0] == "!":
            return ~self.read(name[1:], kind)
        if name not in self.values:
            self.values[name] = self._constant(name)
        bits = self.values[name]
        if kind == "pred":
            return bits.astype(bool, copy=False)
        return from_bits(bits, kind)

    def write(self, name, values, kind):
        if name == "_":
            return
        bits = to_bits(values, kind).astype(TYPES[self.types[name]], copy=False)
        if bits.dtype.kind != "b":
            bits = np.ascontiguousarray(bits).view(f"u{bits.itemsize}")
        if self.active is not None:
            bits = np.where(self.active, bits, self.values.get(name, ~np.zeros_like(bits)))
        self.values[name] = bits
