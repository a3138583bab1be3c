"""A `phrasebook.toml` alone as a model. Nothing was trained, so it reads each sheet by what that sheet shows."""

import tomllib
from dataclasses import asdict, replace
from pathlib import Path

from t2t.config.presets import DEFAULT_PRESET, preset_settings
from t2t.config.settings import Settings
from t2t.data.layout import Layout
from t2t.data.markup import has_markup
from t2t.data.vocabulary import Vocabulary
from t2t.errors import InputError
from t2t.inference.folder import Description, Metadata, read_phrasebook
from t2t.phrasebook.book import Line, Part, Phrasebook
from t2t.phrasebook.file import as_toml, from_toml
from t2t.phrasebook.notation import Slot, pieces_of
from t2t.phrasebook.writing.grammar import Grammar

LONGEST = 10_000  # tokens. A text ends when its lines do.


def read_template(path: Path) -> Description:
    text = read_phrasebook(path)
    book = from_toml(text, path, None)
    if not book.openings:
        raise InputError(f'{path} has no lines. Begin it with [[parts]], and below that lines = [{{ text = "..." }}].')
    boilerplate = (x.field for part in book.parts for x in pieces_of(part.boilerplate) if isinstance(x, Slot))
    fields = list(dict.fromkeys([*Grammar(book).fields, *boilerplate, *book.fields, *filter(None, [book.subject])]))
    if not fields:
        raise InputError(f"{path} names no column. Write one in braces, as in {{Title}}.")
    learned = _learned(book)
    if not learned.openings:  # its author means a short text too, and the order in which the lines stand
        book.fewest_facts = tomllib.loads(text).get("fewest_facts", 1)
        book.order = book.order or list(dict.fromkeys(x for line in book.lines() for x in (*line.fields, line.topic)))
    texts = [*(line.text for line in book.lines()), *(part.boilerplate + part.before for part in book.parts)]
    is_html = any(part.within for part in book.parts) or any(map(has_markup, texts))
    metadata = Metadata(asdict(Layout(is_html)), phrasebook=as_toml(learned), has_network=False, is_template=True)
    settings = Settings().updated(dict(preset_settings(DEFAULT_PRESET)) | {"max_length": LONGEST})
    return Description(settings, Vocabulary([], fields, [], [], False), metadata, book, text)


def _learned(book: Phrasebook) -> Phrasebook:
    """The lines that have a `seen`, as those of a file that training wrote do. The others are its user's."""

    def seen(lines: list[Line]) -> list[Line]:
        return [line for line in lines if line.seen]

    if not any(line.seen for line in book.lines()):
        return Phrasebook(parts=[Part()])  # so that --start-from puts learned openings beside the user's
    parts = [replace(part, lines=seen(part.lines)) for part in book.parts]
    return replace(
        book, parts=parts, phrases={name: replace(x, lines=seen(x.lines)) for name, x in book.phrases.items()}
    )
