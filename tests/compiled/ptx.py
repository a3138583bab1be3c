"""A kernel's PTX as a list of instructions."""

import functools
import re
from typing import NamedTuple


class Address(NamedTuple):
    base: str
    offset: int


class Instruction(NamedTuple):
    guard: str | None  # a predicate, after a ! if it is negated
    name: str
    modifiers: tuple[str, ...]
    operands: tuple  # each a name or a number as text, a tuple of those, or an Address
    text: str


class Kernel(NamedTuple):
    parameters: list[str]
    instructions: list[Instruction]
    labels: dict[str, int]
    register_types: dict[str, str]


def _operand(text):
    if text.startswith("{"):
        return tuple(part.strip() for part in text[1:-1].split(","))
    if text.startswith("["):
        base, _, offset = text[1:-1].replace(" ", "").partition("+")
        return Address(base, int(offset or "0", 0))
    return text


@functools.cache
def parse(ptx):
    ptx = re.sub(r"//.*|^\s*\.(loc|file)\b.*", "", ptx, flags=re.MULTILINE)
    header, body = re.search(r"\.entry \w+\((.*?)\).*?\{(.*?)\}\s*(?:\.section|$)", ptx, re.DOTALL).groups()
    kernel = Kernel(re.findall(r"(\w+)\s*(?:,|$)", header.strip()), [], {}, {})
    for statement in body.split(";"):
        before, statement = re.fullmatch(r"((?:[\s{}]|[$\w]+:(?!:))*)(.*)", statement, re.DOTALL).groups()
        kernel.labels.update(dict.fromkeys(re.findall(r"([$\w]+):", before), len(kernel.instructions)))
        if declared := re.match(r"\.reg\s*\.(\w+)\s+(.*)", statement):
            for name, count in re.findall(r"([%\w]+)(?:<(\d+)>)?", declared[2]):
                names = [f"{name}{number}" for number in range(int(count))] if count else [name]
                kernel.register_types.update(dict.fromkeys(names, declared[1]))
        elif statement and not statement.startswith(".pragma"):
            guard, opcode, rest = re.fullmatch(r"(?:@(\S+)\s+)?(\S+)\s*(.*)", statement, re.DOTALL).groups()
            name, *modifiers = opcode.replace("::cta", "").split(".")
            operands = tuple(map(_operand, re.findall(r"\{[^}]*\}|\[[^\]]*\]|[^,\s]+", rest)))
            kernel.instructions.append(Instruction(guard, name, tuple(modifiers), operands, statement))
    return kernel
