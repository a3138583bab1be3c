"""HTML texts as tokens, and back.

A tag is one token, such as `<li>`. No cell can give such a token, since tokenising splits at the brackets.
"""

import html
import re
from collections.abc import Iterator, Sequence
from html.parser import HTMLParser
from typing import NamedTuple

from t2t.data.tokens import GLUE, bare, tokenize

EMPTY = ("br", "hr")
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = ("p", "div", "blockquote", "ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "th", "td", *HEADINGS, *EMPTY)
INLINE = ("b", "strong", "i", "em", "u", "small", "sub", "sup")
UNREAD = ("script", "style", "template", "iframe", "svg", "title")  # what they hold is not text
PARENTS = {"li": ("ul", "ol"), "dt": ("dl",), "dd": ("dl",), "tr": ("table",), "th": ("tr",), "td": ("tr",)}
HOLDING_NO_BLOCK = ("p", *HEADINGS, *INLINE)

BLOCK_TAGS = frozenset(f"<{slash}{name}>" for name in BLOCKS for slash in ("", "/"))
INLINE_TAGS = tuple(f"<{slash}{name}>" for name in INLINE for slash in ("", "/"))
TAGS = BLOCK_TAGS.union(INLINE_TAGS)

# While a line is tokenised, one of Unicode's noncharacters stands for each inline tag, and is glued as a mark is.
_STAND_INS = {tag: chr(0xFDD0 + index) for index, tag in enumerate(INLINE_TAGS)}
_AS_TAGS = str.maketrans({mark: tag for tag, mark in _STAND_INS.items()})
_NOT_TEXT = re.compile(r"[\ufdd0-\ufdef]|(?:https?://|www\.)\S+")
_OTHERS = "a|span|img|font|tbody|thead|tfoot|section|article|figure|figcaption|center|code|pre|s|strike|meta|o:p"
_ATTRIBUTE = r"""\s++[\w:-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++))?"""
# A tag has no attributes, or one with a value, so `a<b and c>d` is text.
_MARKUP = re.compile(
    rf"</?(?:{'|'.join((*BLOCKS, *INLINE, *UNREAD, _OTHERS))})(?:(?=[^<>=]*+=)(?:{_ATTRIBUTE})++)?\s*+/?>",
    re.IGNORECASE,
)
_TAG = re.compile("|".join(sorted(TAGS)))
_ENTITY = re.compile(r"&#?\w+;")
_BLANK = re.compile(r"(?:\s|&nbsp;|</?(?:p|br|div) ?/?>)*+", re.IGNORECASE)


def escaped(text: str) -> str:
    """All but the tags that texts may have."""
    parts = _TAG.split(text)
    tags = _TAG.findall(text)
    return "".join(html.escape(part, quote=False) + tag for part, tag in zip(parts, [*tags, ""], strict=True))


def has_markup(text: str) -> bool:
    return bool(_MARKUP.search(text))


def is_blank(text: str) -> bool:
    """As an editor leaves a description that was never written."""
    return bool(_BLANK.fullmatch(text))


def is_tag(token: str) -> bool:
    return bare(token) in TAGS


class _Lines(HTMLParser):
    """The text before each block tag, with that tag. Attributes and all other tags are dropped."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.lines: list[tuple[str, str]] = []
        self._line = ""
        self._unread: str | None = None
        self.feed(text.replace("<![", "<!-["))  # the parser raises on a marked section that it does not know
        self.close()
        self.lines.append((self._line, ""))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._add(f"<{tag}>")
        if tag in UNREAD and not self._unread:
            self._unread = tag

    def handle_endtag(self, tag: str) -> None:
        if tag not in EMPTY:
            self._add(f"</{tag}>")
        if tag == self._unread:
            self._unread = None

    def handle_data(self, data: str) -> None:
        if not self._unread:
            self._line += _NOT_TEXT.sub("", data)

    def _add(self, tag: str) -> None:
        if self._unread:
            return
        if tag in BLOCK_TAGS:
            self.lines.append((self._line, tag))
            self._line = ""
        else:
            self._line += _STAND_INS.get(tag, "")


def tokenize_html(text: str) -> list[str]:
    tokens = []
    for line, tag in _Lines(text).lines:
        tokens += [token.translate(_AS_TAGS) for token in tokenize(line)]
        if tag:
            tokens.append(GLUE + tag + GLUE)
    return [piece.token for piece in well_formed(tokens)]


def split_keeping_tags(line: str) -> list[str]:
    """The tokens of a part of a text, whose tags need not be balanced."""
    marked = _TAG.sub(lambda tag: _STAND_INS.get(tag[0]) or f"\n{tag[0]}\n", line)
    tokens = []
    for part in marked.split("\n"):
        tokens += [GLUE + part + GLUE] if part in TAGS else [token.translate(_AS_TAGS) for token in tokenize(part)]
    return tokens


def without_markup(cell: str) -> str:
    """Brackets that are not HTML, as in `<5 kg` or `<Deluxe>`, stay."""
    if "<" in cell and has_markup(cell):
        tags = re.sub("<(?!!--)", lambda start: "<" if _MARKUP.match(cell, start.start()) else "&lt;", cell)
        return _NOT_TEXT.sub("", " ".join(line for line, _ in _Lines(tags).lines))
    return without_entities(cell)


def without_entities(cell: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell) if "&" in cell else cell


def visible(text: str, is_html: bool, escapes_breaks: bool = False) -> tuple[str, list[tuple[int, int]]]:
    """What a reader sees, and where each of its characters lies in the text. A block's tag is a line break."""
    patterns = [r"<[a-zA-Z/!][^<>]*>|&#?\w+;"] * is_html + [r"(?:\\r)?\\n"] * escapes_breaks
    shown, places, done = "", [], 0
    for found in re.finditer("|".join([*patterns, r"\Z"]), text):
        name = re.match(r"</?(\w*)", found[0])
        is_break = name[1].lower() in BLOCKS if name else found[0].startswith("\\")
        inside = "\n" if is_break else "" if name else html.unescape(found[0])
        shown += text[done : found.start()] + inside
        places += [(at, at + 1) for at in range(done, found.start())] + [found.span()] * len(inside)
        done = found.end()
    return shown, places


class Piece(NamedTuple):
    token: str
    place: int | None = None  # among the tokens that were given


def well_formed(tokens: Sequence[str]) -> list[Piece]:
    """Every element closed, inside a parent that may hold it, and not empty."""
    pieces: list[Piece] = []
    open_names: list[str] = []

    def close_down_to(depth: int) -> None:
        while len(open_names) > depth:
            name = open_names.pop()
            if bare(pieces[-1].token) == f"<{name}>" and name not in ("td", "th"):
                pieces.pop()
            else:
                pieces.append(Piece(f"{GLUE}</{name}>" if name in INLINE else f"{GLUE}</{name}>{GLUE}"))

    def make_room_for(name: str) -> None:
        parents = PARENTS.get(name, ())
        if depths := [depth for depth, other in enumerate(open_names, 1) if other in parents]:
            close_down_to(depths[-1])
        elif parents:
            make_room_for(parents[0])
            pieces.append(Piece(f"{GLUE}<{parents[0]}>{GLUE}"))
            open_names.append(parents[0])
        elif name not in INLINE + EMPTY:
            while open_names and open_names[-1] in HOLDING_NO_BLOCK:
                close_down_to(len(open_names) - 1)

    for place, token in enumerate(tokens):
        name = bare(token).strip("</>")
        if not is_tag(token):
            pieces.append(Piece(token, place))
        elif not bare(token).startswith("</"):
            make_room_for(name)
            pieces.append(Piece(token, place))
            if name not in EMPTY:
                open_names.append(name)
        elif name in open_names:
            close_down_to(max(depth for depth, other in enumerate(open_names) if other == name))
            if pieces and bare(pieces[-1].token) == bare(token):
                pieces[-1] = Piece(token, place)  # with its own glue
    close_down_to(0)
    return pieces


def as_html(tokens: Sequence[str]) -> Iterator[Piece]:
    for token, place in well_formed(tokens):
        yield Piece(token if is_tag(token) else html.escape(token, quote=False), place)
