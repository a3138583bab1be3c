"""Several kinds of text. Each text column after the first has a model of its own, in a folder inside the first's."""

from pathlib import Path

from t2t.config.merging import CONFIG, read_config
from t2t.data.columns import names_in
from t2t.errors import InputError
from t2t.formats.sheet import field_name
from t2t.formats.staging import current


def further_folders(folder: Path, more_texts: str | None) -> dict[str, Path]:
    """By text column."""
    return {name: folder / f"text-{number}" for number, name in enumerate(names_in(more_texts), 2)}


def folders_for(folder: Path, text_column: str | None) -> list[Path]:
    """The model of the column that is named, or else all of them."""
    config = read_config(current(folder, CONFIG)) if current(folder, CONFIG).is_file() else {}
    further = further_folders(folder, config.get("more_texts"))
    for name, own in further.items():
        trained_on = read_config(current(own, CONFIG))["text_column"] if current(own, CONFIG).is_file() else ""
        if field_name(trained_on) != field_name(name):
            raise InputError(f"{folder} has no model of {name!r} yet. Train again with --resume.")
    if text_column:
        return [next((own for name, own in further.items() if field_name(name) == field_name(text_column)), folder)]
    return [folder, *further.values()]
