"""A review: each change is proposed, shown with its effect, and only then kept. All that was kept can be undone."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from t2t.config.hardware import Hardware
from t2t.errors import InputError
from t2t.formats.reading import read_sheet
from t2t.formats.sheet import Sheet
from t2t.inference.checking import Finding, opened
from t2t.inference.descriptions import DESCRIPTIONS, as_json, read_descriptions
from t2t.inference.engine import Engine
from t2t.inference.folder import PHRASEBOOK, VOCABULARY, vocabulary_as_json
from t2t.inference.loading import load_engine
from t2t.web import changes
from t2t.web.catalogue import Progress, shown_text
from t2t.web.effect import effect_of
from t2t.web.export import Catalogue, Export, Reading
from t2t.web.opening import whole_model
from t2t.web.state import State
from t2t.web.store import Conflict, Files, Store
from t2t.web.teaching import Teacher, knowing
from t2t.web.view import Json

MOST_PROPOSALS = 4  # that wait to be kept, as those of several open boxes do


class Describe(NamedTuple):
    product: int
    text: str  # empty, to take a typed one back


class Mend(NamedTuple):
    lines: list[int]  # of stale texts
    accept: bool


Change = Describe | Mend | changes.WordingChange


class Superseded(Exception):
    """A later proposal has come, so nobody waits for this one."""


class Session:
    """Work is done one job at a time. Meanwhile `current` can be read, since a state never changes."""

    def __init__(self, tables: Path, folder: Path, reading: Reading, since: Path | None = None) -> None:
        self.tables, self.folder, self.reading = tables, folder, reading
        self.progress: tuple[str, float | None] | None = None
        self._work = threading.RLock()
        self._latest = object()
        self._since: Sheet | None = None
        self._open()
        if since:
            self.compare_with(since, str(since))

    def _open(self) -> None:
        store, engine = Store(self.folder), load_engine(self.folder, Hardware("auto", "cpu"))
        if not engine.grammar:
            raise InputError(f"{self.folder} writes freely, so it has no wording to review. Use t2t explain.")
        if PHRASEBOOK not in store.files:
            raise InputError(f"{self.folder} has no {PHRASEBOOK} to save to. Train on with --start-from to get one.")
        export = Export(self.tables, self.reading.schema(engine))
        files = store.files
        if engine.description.metadata.is_template:
            description, completing = whole_model(engine, export.sheet, self.reading)
            engine, files = engine.with_description(description), files | completing
        catalogue = Catalogue(export.sheet, self.reading.schema(engine))
        if new := [name for name in catalogue.source.fields if name not in engine.description.columns]:
            engine = engine.with_description(knowing(engine.description, new))
            catalogue = Catalogue(export.sheet, self.reading.schema(engine))
        state = State.of(files, engine, catalogue, read_descriptions(self.folder), self._report)
        self.store, self.export, self.teacher = store, export, Teacher(engine, catalogue, state.texts)
        self._last_read = catalogue  # so that a text which changes the reading is read once while it is typed
        self._history: list[tuple[str, Files]] = []
        self._become(state)

    def _become(self, state: State) -> None:
        self._proposals: dict[str, tuple[str, State]] = {}
        self._findings: dict[int, Finding] | None = None
        self._left_out: Json | None = None
        self.current, self.progress = (secrets.token_hex(8), state), None

    def _report(self, what: str, share: float | None) -> None:
        self.progress = what, share

    @contextmanager
    def _working(self, version: str | None = None) -> Iterator[State]:
        """A change is refused unless it was made to the version that the page and the disk both have."""
        with self._work:
            try:
                if self.store.has_changed() or self.export.has_changed():
                    self._open()
                if version is not None and version != self.current[0]:
                    raise Conflict("The model or the export was changed in another tab or program. Nothing was saved.")
                yield self.current[1]
            finally:
                self.progress = None

    def at(self, version: str) -> State:
        """For reading."""
        current, state = self.current
        if version != current:
            raise Conflict("The model or the export was changed in another tab or program.")
        return state

    def overview(self) -> Json:
        if self.store.has_changed() or self.export.has_changed():
            with self._working():
                pass
        version, state = self.current
        return state.view.overview() | {
            "version": version,
            "catalogue": state.catalogue.mark,
            "housekeeping": state.catalogue.housekeeping,
            "file": self.tables.name,
            "undo": self._history[-1][0] if self._history else "",
            "unusedLines": state.unused_lines,
            "confirm": state.to_confirm(),
            "astray": state.astray(),
        }

    def propose(self, version: str, change: Change, label: str) -> Json:
        own = self._latest = object()

        def progress(what: str, share: float | None) -> None:
            if self._latest is not own:
                raise Superseded
            self._report(what, share)

        with self._working(version) as state:
            progress("Working", None)
            new = self._changed(state, change, progress)
            name = secrets.token_hex(8)
            self._proposals = dict([*self._proposals.items(), (name, (label, new))][-MOST_PROPOSALS:])
        edited = change.product if isinstance(change, Describe) else None
        effect = effect_of(state.view.outcomes, new.view.outcomes, lambda text: shown_text(text, new.engine), edited)
        for example in (example for kind in effect.values() for example in kind["examples"]):
            example["title"] = new.view.title(example["product"])
        unused = [warning for warning in new.unused_lines if warning not in state.unused_lines]
        is_change = new.files != state.files
        return effect | {"proposal": name, "counts": new.view.counts(), "unusedLines": unused, "isChange": is_change}

    def _changed(self, state: State, change: Change, progress: Progress) -> State:
        description, descriptions = state.engine.description, state.descriptions
        if isinstance(change, Describe):
            descriptions = state.with_typed(state.describing(change.product, change.text))
            texts = {line: each.text for line, each in state.catalogue.places(descriptions, state.engine).items()}
            progress("Learning", None)
            engine = state.engine.with_description(self.teacher.laid_out(state.engine, texts))
            description = self.teacher.taught(engine, self._catalogue_for(engine, progress), texts)
        elif isinstance(change, Mend):
            lines = set(change.lines)
            findings = {line: x for line, x in self._findings_of(state).items() if x.stale and line in lines}
            descriptions = state.with_typed(state.mending(findings, change.accept))
        else:
            description = changes.changed(description, change)
        files = dict(state.files)
        if description.book_text != state.engine.description.book_text:
            files[PHRASEBOOK] = description.book_text.encode()
        if descriptions != state.descriptions:
            files[DESCRIPTIONS] = as_json(descriptions).encode()
        if files != state.files:
            files[VOCABULARY] = vocabulary_as_json(description).encode()
        engine = state.engine.with_description(description)
        return State.of(files, engine, self._catalogue_for(engine, progress), descriptions, progress)

    def _catalogue_for(self, engine: Engine, progress: Progress) -> Catalogue:
        schema = self.reading.schema(engine)
        if schema == self.current[1].catalogue.schema:
            return self.current[1].catalogue
        if schema != self._last_read.schema:
            progress("Reading the export", None)
            self._last_read = Catalogue(self.export.sheet, schema)
        return self._last_read

    def keep(self, version: str, proposal: str) -> None:
        with self._working(version) as state:
            if proposal not in self._proposals:
                raise Conflict("That change has lapsed, and was not saved. Make it again.")
            label, new = self._proposals[proposal]
            self.store.write(new.files)
            self._history.append((label, state.files))
            self._become(new)

    def undo(self, version: str) -> None:
        with self._working(version) as state:
            if self._history:
                self.store.write(self._history[-1][1])
                files = self._history.pop()[1]
                engine = load_engine(self.folder, Hardware("auto", "cpu"))
                engine = engine.with_description(knowing(engine.description, [*state.catalogue.source.fields]))
                catalogue = self._catalogue_for(engine, self._report)
                self._become(State.of(files, engine, catalogue, read_descriptions(self.folder), self._report))

    def left_out(self, version: str) -> Json:
        with self._working(version) as state:
            if self._left_out is None:
                self._report("Reading your texts", None)
                self._left_out = state.left_out(self.teacher.study(state.engine, state.catalogue, state.texts))
            return self._left_out

    def _findings_of(self, state: State) -> dict[int, Finding]:
        if self._findings is None:
            since = opened(self._since, state.catalogue.schema) if self._since else None
            self._findings = state.findings(since, self._report)
        return self._findings

    def stale(self, version: str) -> Json:
        with self._working(version) as state:
            return state.stale(self._findings_of(state)) | {"since": self._since.source if self._since else ""}

    def compare_with(self, path: Path, name: str) -> None:
        """With an earlier export, which the user knows by that name."""
        with self._working() as state:
            schema = state.catalogue.schema
            try:
                sheet = replace(read_sheet(path, schema.sheet, schema.encoding, schema.header), source=name)
            except InputError as error:
                raise InputError(str(error).replace(str(path), name)) from None
            self._findings = state.findings(opened(sheet, schema), self._report)
            self._since = sheet

    def write_import_file(self, version: str, fill: Callable[[], None]) -> None:
        """`fill` reads the model's folder and the export, which must be as the page shows them."""
        with self._working(version):
            self._report("Writing the import file", None)
            fill()
