"""The pieces of an Excel number format."""

import re

Section = list[str]

DIGITS = ("0", "#", "?")

_PIECE = re.compile(
    r""" "[^"]*" | \\.      # quoted and escaped text
    | [_*].                 # padding
    | \[[^\]]*\]            # a colour, a condition, a currency, or elapsed time
    | general | am/pm | a/p | e[+-] | y+ | m+ | d+ | h+ | s+ | .""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


def pieces_of(number_format: str) -> Section:
    return _PIECE.findall(number_format)


def literal(piece: str) -> str:
    """What a piece shows if it stands for no part of the value."""
    if piece.startswith("[$"):  # a currency and its locale, as in [$£-809]
        return piece[2:-1].partition("-")[0]
    if piece.startswith(("[", "_", "*")):
        return ""
    if piece.startswith('"'):
        return piece[1:-1]
    return piece.removeprefix("\\")


def literals(pieces: Section) -> str:
    return "".join(map(literal, pieces))
