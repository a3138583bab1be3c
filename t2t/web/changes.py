"""From what a user asks of the wording to the new text of `phrasebook.toml`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from t2t.errors import InputError
from t2t.inference.folder import Description
from t2t.phrasebook.book import Line, Part, Phrasebook
from t2t.phrasebook.editing import Add, Change, Set, Strike, edited
from t2t.phrasebook.file import Path, from_toml
from t2t.phrasebook.notation import notation_of
from t2t.web.wording import entries_of

Item = TypeVar("Item")


def numbered(items: Sequence[Item], number: int) -> Item:
    if number not in range(len(items)):
        raise InputError(f"There is no number {number} among these {len(items)}.")
    return items[number]


class Reword(NamedTuple):
    line: int
    text: str
    when: str = ""

    def changes(self, book: Phrasebook) -> Iterator[Change]:
        path, line, of = numbered(list(entries_of(book)), self.line)
        if line.text.strip() and not self.text.strip():
            raise InputError("A line needs a text. To remove this one, strike it out.")
        if self.text != line.text:
            yield Set((*path, "boilerplate" if isinstance(of, Part) else "text"), self.text)
        if self.when.strip() != line.guard and isinstance(of, Line):
            yield Set((*path, "when"), self.when.strip()) if self.when.strip() else Strike((*path, "when"))


class StrikeLine(NamedTuple):
    line: int

    def changes(self, book: Phrasebook) -> Iterator[Change]:
        yield Strike(numbered(list(entries_of(book)), self.line).path)


class AddLine(NamedTuple):
    group: int  # among the parts and then the kinds. -1 is a new part, which ends the text.
    text: str
    when: str = ""
    says: str = ""  # a column that it states in its own words

    def changes(self, book: Phrasebook) -> Iterator[Change]:
        line = Line(self.text, when=self.when.strip() or {}, says=[self.says] if self.says else {})
        groups: list[Path] = [("parts", at) for at in range(len(book.parts))]
        groups += (("phrases", kind) for kind in book.phrases)
        if self.group < 0 and all(part.lines or part.boilerplate for part in book.parts[-1:]):
            yield Add(("parts", len(book.parts)), Part([line]))
        else:
            yield Add((*numbered(groups, self.group if self.group >= 0 else len(book.parts) - 1), "lines"), line)


class GiveWords(NamedTuple):
    """For one value of a column, in a line like the one with this number, or in a table of forms."""

    column: str
    value: str
    words: str
    line: int = -1
    form: str = ""

    def changes(self, book: Phrasebook) -> Iterator[Change]:
        if self.form:
            forms = book.fields[self.column].forms
            table = forms[self.form] | {self.value: self.words}
            yield Set(("fields", self.column, "forms"), forms | {self.form: table})
            return
        path, like, _ = numbered(list(entries_of(book)), self.line)
        start = like.text[: len(like.text) - len(like.text.lstrip())]
        yield Add(path[:-1], Line(start + notation_of(self.words), says={self.column: self.value}))


class NeverMention(NamedTuple):
    column: str

    def changes(self, book: Phrasebook) -> Iterator[Change]:
        yield from [Strike(("fields", self.column))] * (self.column in book.fields)


class DropDoubt(NamedTuple):
    doubt: int

    def changes(self, book: Phrasebook) -> Iterator[Change]:
        yield Strike(("doubts", numbered(range(len(book.doubts)), self.doubt)))


WordingChange = Reword | StrikeLine | AddLine | GiveWords | NeverMention | DropDoubt


def changed(description: Description, change: WordingChange) -> Description:
    """A mistake is raised without its place in the file, since the page shows it on its line."""
    assert description.book
    text = edited(description.book_text, list(change.changes(description.book)))
    try:
        return description._replace(book=from_toml(text, "", description.columns), book_text=text)
    except InputError as error:
        cause = re.sub(r"^, line \d+: ", "", str(error))
        raise InputError(cause[:1].upper() + cause[1:]) from None
