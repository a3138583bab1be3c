"""The instructions that read and write only registers. One that is not here is an error, and so is its modifier."""

import operator

import numpy as np

from tests.compiled.registers import PAIRS, TYPES, from_bits

WARP = 32
ROUNDINGS = {"rn", "rm", "rni", "rzi", "approx", "full", "ftz", "sat", "lo", "hi", "wide"}
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def _quotient(a, b):
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _shift_left(a, count):
    return np.where(count < 8 * a.itemsize, a << count.astype(a.dtype), 0)


def _shift_right(a, count):
    return a >> np.minimum(count, 8 * a.itemsize).astype(a.dtype)


def _bit_field(a, start, length):
    spare = (8 * a.itemsize - length).astype(a.dtype)
    return a << (spare - start.astype(a.dtype)) >> spare


def _permute(a, b, selectors):
    choices = selectors[:, None] >> np.arange(0, 16, 4, dtype="u4") & 15
    chosen = np.take_along_axis(np.stack([a, b], 1).view("u1"), choices & 7, 1)
    return np.where(choices & 8, (chosen.view("i1") >> 7).view("u1"), chosen).view("u4")[:, 0]


ELEMENTWISE = {
    "abs": np.abs, "neg": np.negative, "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": _quotient,
    "rem": np.fmod, "mad": lambda a, b, c: a * b + c, "fma": lambda a, b, c: a * b + c, "min": np.fmin, "max": np.fmax,
    "ex2": np.exp2, "rcp": np.reciprocal, "copysign": lambda a, b: np.copysign(b, a),
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert,
    "shl": _shift_left, "shr": _shift_right, "bfe": _bit_field, "prmt": _permute,
}  # fmt: skip


def _only(modifiers, known):
    if unknown := set(modifiers) - set(known):
        raise NotImplementedError(f"the modifiers {unknown}")


def _rounded(exact, kind, modifiers):
    """Floats are computed in float64. Writing them rounds to the nearest."""
    if "sat" in modifiers:
        exact = np.nan_to_num(exact).clip(0, 1)
    if "ftz" in modifiers:
        exact = np.where(np.abs(exact) < 2.0**-126, np.copysign(0, exact), exact)
    if "rm" in modifiers:
        nearest = exact.astype(TYPES[kind])
        return np.where(nearest > exact, np.nextafter(nearest, -np.inf, dtype=nearest.dtype), nearest)
    return exact


def elementwise(registers, name, modifiers, target, *sources):
    *modifiers, kind = modifiers
    narrow = kind
    if modifiers[-1:] == ["f32"]:  # mixed precision: all operands but the last are narrow
        kind = modifiers.pop()
    _only(modifiers, ROUNDINGS)
    result_kind = f"{kind[0]}{2 * int(kind[1:])}" if "wide" in modifiers else kind
    kinds = [kind, "u32", "u32"] if name in ("shl", "shr", "bfe") else [kind, kind, result_kind]
    kinds[: len(sources) - 1] = [narrow if own == kind else own for own in kinds[: len(sources) - 1]]
    values = [registers.read(source, own) for source, own in zip(sources, kinds, strict=False)]
    if "f" in kind:
        exact = [value.astype("f8") for value in values]
        result = ELEMENTWISE[name].reduce(exact) if name in ("min", "max") else ELEMENTWISE[name](*exact)  # of 2 or 3
        result = _rounded(result, kind, modifiers)
    elif "hi" in modifiers:
        a, b = (value.astype(object) for value in values)
        result = a * b >> int(kind[1:])
    else:
        result = ELEMENTWISE[name](*(x.astype(TYPES[result_kind]) if "wide" in modifiers else x for x in values))
    registers.write(target, result, result_kind)


def mov(registers, modifiers, target, source):
    [kind] = modifiers
    if isinstance(source, tuple):
        parts = [registers.read(part, f"b{int(kind[1:]) // len(source)}") for part in source]
        registers.write(target, np.stack(parts, 1).view(TYPES[kind])[:, 0], kind)
    elif isinstance(target, tuple):
        part_kind = f"b{int(kind[1:]) // len(target)}"
        parts = np.ascontiguousarray(registers.read(source, kind)).view(TYPES[part_kind]).reshape(-1, len(target))
        for name, part in zip(target, parts.T, strict=True):
            registers.write(name, part, part_kind)
    else:
        registers.write(target, registers.read(source, kind), kind)


def cvt(registers, modifiers, target, *sources):
    *modifiers, wanted, kind = modifiers
    _only(modifiers, ROUNDINGS)
    values = np.stack([registers.read(source, kind) for source in reversed(sources)], -1)
    values = values if wanted in PAIRS else values[:, 0]
    if "rni" in modifiers or "rzi" in modifiers:
        values = np.rint(values) if "rni" in modifiers else np.trunc(values)
    registers.write(target, _rounded(values, wanted, modifiers), wanted)


def setp(registers, modifiers, target, left, right):
    comparison, *modifiers, kind = modifiers
    _only(modifiers, ["ftz"])
    a, b = registers.read(left, kind), registers.read(right, kind)
    unordered = (a != a) | (b != b)
    if comparison in ("nan", "num"):
        result = unordered == (comparison == "nan")
    else:
        result = np.where(unordered, comparison[2:] == "u", COMPARISONS[comparison.removesuffix("u")](a, b))
    registers.write(target, result, "pred")


def selp(registers, modifiers, target, first, second, condition):
    [kind] = modifiers
    chosen = np.where(registers.read(condition, "pred"), registers.read(first, kind), registers.read(second, kind))
    registers.write(target, chosen, kind)


def shfl(registers, modifiers, target, source, lane, limits, members):
    _, mode, kind = modifiers
    if limits != "31":
        raise NotImplementedError("a shuffle within part of a warp")
    thread, lanes = np.arange(registers.threads), registers.read(lane, "s32") % WARP
    origins = {"bfly": thread ^ lanes, "idx": thread // WARP * WARP + lanes}[mode]
    registers.write(target, registers.read(source, kind)[origins], kind)


def redux(registers, modifiers, target, source, members):
    _, name, kind = modifiers
    values = registers.read(source, kind).reshape(-1, WARP)
    registers.write(target, ELEMENTWISE[name].reduce(values, 1).repeat(WARP), kind)


def mma(registers, modifiers, targets, left, right, sums):
    """A register of a warp is a tile of 8 by 8, in which each lane holds two neighbours of a row."""
    *shape, _, kind, _ = modifiers
    if shape != ["sync", "aligned", "m16n8k16", "row", "col", "f32"]:
        raise NotImplementedError(f"the shape {shape}")

    def tile(name):
        return from_bits(registers.read(name, "b32"), kind + "x2").reshape(-1, 8, 8).astype("f8")

    a0, a1, a2, a3 = map(tile, left)
    b0, b1 = (tile(name).swapaxes(1, 2) for name in right)
    products = np.concatenate([(a0 @ b0 + a2 @ b1).reshape(-1, 2), (a1 @ b0 + a3 @ b1).reshape(-1, 2)], 1)
    results = [registers.read(name, "f32") + product for name, product in zip(sums, products.T, strict=True)]
    for name, result in zip(targets, results, strict=True):
        registers.write(name, result, "f32")


OTHERS = {function.__name__: function for function in (mov, cvt, setp, selp, shfl, redux, mma)}
