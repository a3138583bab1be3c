"""Reversible tokenisation.

Tokens are written back with a space between them, unless one of the two has GLUE on that side. GLUE goes on
punctuation and not on words, so a value has the same tokens in its cell as in a sentence, and can be copied.
"""

import functools
import itertools
import unicodedata
import zlib

import regex

GLUE = "\t"  # white space, so that no token can contain it
_SPACE = f"{GLUE} {GLUE}"
LINE_BREAK = f"{GLUE}\n{GLUE}"
INNER_COMMA = "\ufdee"  # a noncharacter that stands in a cell for a comma which parts no list. Its token has more glue.
INNER_SLASH = "\ufded"  # and another for a slash which parts no path
_GAP = "\x1f"  # white space too

# Scripts without spaces, and their punctuation. Each character is a token.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}\p{Tibetan}ー、-〿！-／：-？]"
# Korean attaches particles to names and numbers, so a run of Hangul is a word of its own.
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}--\p{{Hangul}}]"
_PIECE = regex.compile(
    rf"""(?P<unspaced>{UNSPACED}\p{{M}}*)
    | (?P<number>\d+(?:[.,:]\d+)*)
    | (?P<word>{_LETTER}+|\p{{Hangul}}+)
    | (?P<opening>[\p{{Ps}}\p{{Pi}}¿¡]|^["'])
    | (?P<mark>\X)""",
    regex.VERBOSE | regex.VERSION1,
)
# With a decimal point, and then with a decimal comma.
_NUMBERS = (
    regex.compile(r"(\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?"),
    regex.compile(r"(\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?"),
)
# What a treebank's tokeniser, such as WikiBio's, leaves in one piece. A run that fails is skipped whole, since trying
# again from each of its marks would take quadratic time.
_TREEBANK_TOKEN = regex.compile(
    r"""(?<![\w-])(
    -[lr][rsc]b- | -- | `` | ''              # brackets, the dash and quotes
    | (?:[a-z]\.){2,}+(*SKIP)                # u.s.
    | \d++(?:[.,:]\d++)*+(*SKIP)[a-z]+       # 34th
    | \p{Latin}+(?:-\p{Latin}+)+             # singer-songwriter
    )(?![\w-])""",
    regex.VERBOSE | regex.IGNORECASE,
)


def tokenize(text: str) -> list[str]:
    """`detokenize` gives the text back, with each run of white space as one space."""
    tokens: list[str] = []
    for chunk in text.split():
        split = _split_word if len(chunk) < 30 else _split
        pieces = (chunk,) if chunk.isascii() and chunk.isalpha() else split(chunk)
        if tokens and (tokens[-1].endswith(GLUE) or pieces[0].startswith(GLUE)):
            tokens.append(_SPACE)
        tokens += pieces
    return tokens


def tokenize_lines(text: str) -> list[str]:
    """As `tokenize`, but line breaks are kept. Several empty lines are one."""
    tokens: list[str] = []
    for line in regex.split(r"\r\n?|\n", text.strip()):
        if tokens and tokens[-2:] != [LINE_BREAK] * 2:
            tokens.append(LINE_BREAK)
        tokens += tokenize(line)
    return tokens


def _split(chunk: str) -> tuple[str, ...]:
    pieces: list[str] = []
    before = None
    for match in _PIECE.finditer(chunk):
        piece = match[0]
        kind = match.lastgroup
        if kind == "unspaced":
            piece = GLUE + piece + GLUE
        elif before == "opening" or (before == "mark" and kind in ("word", "number")):
            pieces[-1] += GLUE
        elif before not in (None, "unspaced"):
            piece = GLUE + piece
        pieces.append(piece)
        before = kind
    return tuple(pieces)


_split_word = functools.lru_cache(1 << 12)(_split)  # in a script without spaces, a chunk may be a whole text


def tokenize_cell(cell: str) -> list[str]:
    tokens = tokenize(cell.replace(INNER_SLASH, "/"))
    return [token.replace(INNER_COMMA, GLUE + ",") for token in tokens] if INNER_COMMA in cell else tokens


def plain_tokens(cell: str) -> list[str]:
    """For a model that was trained on tokens between spaces."""
    tokens = []
    for number, part in enumerate(_TREEBANK_TOKEN.split(cell)):
        is_whole = number % 2 == 1
        tokens += [part] if is_whole else [word for token in tokenize(part) if (word := bare(token).strip())]
    return tokens


def spellings(tokens: list[str]) -> list[str]:
    """Each token as it is written, with the space before it."""
    return [
        bare(token) if before.endswith(GLUE) or token.startswith(GLUE) else " " + bare(token)
        for before, token in itertools.pairwise([GLUE, *tokens])
    ]


def detokenize(tokens: list[str]) -> str:
    """The spellings joined."""
    return _GAP.join(tokens).replace(GLUE + _GAP, "").replace(_GAP + GLUE, "").replace(GLUE, "").replace(_GAP, " ")


def bare(token: str) -> str:
    return token.strip(GLUE)


@functools.lru_cache(1 << 12)
def form_of(token: str) -> str:
    """The one form in which tokens are compared: without letter case, and a number without its formatting.

    The form of a space is empty.
    """
    form = unicodedata.normalize("NFC", bare(token)).casefold().strip(" ")
    for pattern in _NUMBERS if form[:1].isdigit() else ():
        if number := pattern.fullmatch(form):
            whole = regex.sub("[.,]", "", number[1])
            return f"{whole}.{fraction}" if (fraction := (number[2] or "").rstrip("0")) else whole
    return form


@functools.lru_cache(1 << 12)
def is_word(form: str) -> bool:
    return form[:1].isalnum()


def fingerprint_of(text: list[str]) -> int:
    """By which a text is known again, without keeping it."""
    return zlib.crc32(" ".join(filter(is_word, map(form_of, text))).encode())


def describe_table(table: list[tuple[str, list[str]]]) -> str:
    return " | ".join(f"{field}: {detokenize(tokens)}" for field, tokens in table)
