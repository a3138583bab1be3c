"""A model for a review, where the folder has none, or only a phrasebook."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from t2t.config.merging import CONFIG, config_as_json, template_in
from t2t.config.presets import DEFAULT_PRESET, preset_settings
from t2t.config.settings import Settings
from t2t.data.columns import Schema, renamed
from t2t.data.exports import Platform
from t2t.data.grouping import ENDS
from t2t.data.layout import Layout
from t2t.data.packing import attribute_pairs
from t2t.data.sources import Input, read_input
from t2t.data.vocabulary import Vocabulary
from t2t.formats.sheet import Sheet, field_name
from t2t.formats.staging import current
from t2t.inference.counts import CountsEngine
from t2t.inference.engine import Engine
from t2t.inference.folder import PHRASEBOOK, VOCABULARY, Description, Metadata, vocabulary_as_json
from t2t.phrasebook.editing import Set, edited
from t2t.phrasebook.file import as_toml, from_toml
from t2t.training.run_folder import RunFolder
from t2t.web.export import Catalogue, Export, Reading
from t2t.web.store import Files
from t2t.web.teaching import Teacher, blank_book

log = logging.getLogger(__name__)


def has_model(folder: Path) -> bool:
    return current(folder, CONFIG).exists() or bool(template_in(folder))


def _reading(source: Input, description: Description) -> Description:
    """The model, made to read other sheets as this one was read."""
    metadata = replace(description.metadata, layout=asdict(source.layout or Layout()), is_template=False)
    return description._replace(
        settings=description.settings.updated({"text_column": source.text_column or description.settings.text_column}),
        vocabulary=Vocabulary([], list(source.fields), [], [], False),
        metadata=replace(metadata, keeps_breaks=True),
    )


def make_model(tables: Path, folder: Path, reading: Reading, given: Mapping[str, Any]) -> None:
    """From however many texts the sheet has. `given` are its settings."""
    run = RunFolder(folder, resume=False, overwrite=False)
    log.info("Learning from the texts in %s", tables)
    settings, text = Settings().updated(given), as_toml(blank_book())
    schema = Schema.of(settings, reading.sheet, reading.encoding)
    sheet = Export(tables, schema).sheet
    metadata = Metadata(phrasebook=text, has_network=False)
    blank = Description(settings, Vocabulary([], [], [], [], False), metadata, blank_book(), text)
    engine = CountsEngine(_reading(read_input(sheet, schema, with_texts=False), blank))
    catalogue = Catalogue(sheet, reading.schema(engine))
    description = Teacher(engine, catalogue, {}).taught(engine, catalogue, {})
    with run:
        run.save_without_network(description, {*given, "text_column"})
    log.info("Made a model in %s, from the %d texts in %s", folder, len(description.metadata.described), tables)


def _unpacking(engine: Engine, sheet: Sheet, reading: Reading) -> Input:
    """The sheet as a phrasebook alone reads it, but with the parts and attributes of the columns that no line names."""
    schema, named = reading.schema(engine), set(map(field_name, engine.named_fields))
    own = read_input(sheet, schema, with_texts=False).layout
    plain = renamed(sheet, schema, Platform())
    whole = read_input(plain, replace(schema, fields=None, renames=()), with_texts=False)
    assert own and whole.layout
    packed = [name for name in whole.layout.packings if field_name(name) not in named]
    pairs = {field_name(plain.columns[place]) for pair in attribute_pairs(plain.columns) for place in pair}
    layout = replace(
        own,
        packings={name: whole.layout.packings[name] for name in packed} | own.packings,
        parts={name: whole.layout.parts[name] for name in packed} | own.parts,
        attributes=own.attributes if named & pairs else whole.layout.attributes,
    )
    ends = [f"{name}.{end}" for name in layout.ranges for end in ENDS]
    others = [name for name in dict.fromkeys([*whole.fields, *ends]) if field_name(name) not in named]
    source = read_input(sheet, replace(schema, layout=replace(layout, set_aside=others)), with_texts=False)
    return replace(source, layout=layout)


def whole_model(engine: Engine, sheet: Sheet, reading: Reading) -> tuple[Description, Files]:
    """A phrasebook alone as a model that can learn, with the files that the first change will save."""
    template, source = engine.description, _unpacking(engine, sheet, reading)
    assert template.book
    stated = from_toml(template.book_text, PHRASEBOOK, None)
    implied = {name: getattr(template.book, name) for name in ("fewest_facts", "order")}
    text = edited(template.book_text, [Set((name,), x) for name, x in implied.items() if x != getattr(stated, name)])
    description = _reading(source, template._replace(book_text=text))
    config = config_as_json(description.settings, {*preset_settings(DEFAULT_PRESET), "text_column", "max_length"})
    files = {CONFIG: config, VOCABULARY: vocabulary_as_json(description), PHRASEBOOK: text}
    return description, {name: content.encode() for name, content in files.items()}
