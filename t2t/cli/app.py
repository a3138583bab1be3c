"""What the commands share. Nothing here imports torch, so `--help` answers at once."""

import dataclasses
import functools
import inspect
import io
import logging
import os
import sys
import typing
import warnings
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

from t2t.config.groups import GROUPS
from t2t.config.hardware import MOST_THREADS, Hardware
from t2t.config.settings import flag
from t2t.errors import InputError, Interrupted, needing_packages

Command = Callable[..., None]

SheetName = Annotated[str | None, typer.Option(help="Which sheet of a workbook to read.")]
Encoding = Annotated[str, typer.Option(help="Of text files, such as cp1252 or utf-16. It is never guessed.")]
TextColumn = Annotated[str | None, typer.Option(help="The texts' column, if it is not the model's.")]
Rename = Annotated[list[str] | None, typer.Option(help="A renamed column, as 'FILE_COLUMN=MODEL_COLUMN'. Repeatable.")]
Vary = Annotated[bool, typer.Option("--vary", help="Spread the wordings over the rows, by their keys.")]
MaxCharacters = Annotated[int | None, typer.Option(min=1, help="Most characters in a text, which says less to fit.")]
Faithful = Annotated[bool, typer.Option("--faithful", help="Write nothing that the check finds unsupported.")]
Require = Annotated[list[str] | None, typer.Option(help="Fields that each text must say, between commas, or all.")]
MinLength = Annotated[int, typer.Option(min=0, help="Fewest tokens in a text.")]
MaxLength = Annotated[int | None, typer.Option(min=1, help="Most tokens in a text. Default: the model's.")]
Beam = Annotated[int | None, typer.Option(min=1, max=9999, help="Beam width. Default: the model's.")]


def _option(name: str, kind: Any, default: Any, *flags: str, **details: Any) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(*flags, **details)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _swap_parameter(command: Command, name: str, options: list[inspect.Parameter]) -> Command:
    signature = inspect.signature(command)
    parameters = [new for old in signature.parameters.values() for new in (options if old.name == name else [old])]
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def with_hardware_flags(command: Command) -> Command:
    """Give a command the four hardware flags. They arrive as its `hardware`."""

    @functools.wraps(command)
    def gathered(*, backend: str, device: str, threads: int | None, precision: str, **others: Any) -> None:
        command(hardware=Hardware(backend, device, precision, threads), **others)

    option = functools.partial(_option, rich_help_panel="Hardware")
    options = [
        option("backend", str, "auto", help="auto, reference, cpu, triton or cuda."),
        option("device", str, "auto", help="auto, cpu, cuda or cuda:N."),
        option("threads", int | None, None, min=1, max=MOST_THREADS, help="Default: the cores that it may use."),
        option("precision", str, "auto", help="auto, fp32 (exact), bf16, or int8 to generate on a CPU."),
    ]
    return _swap_parameter(gathered, "hardware", options)


def with_setting_flags(command: Command) -> Command:
    """Give a command one flag per setting. They arrive in its `**settings`, as None unless they were typed."""
    options = [
        _setting_flag(entry, group) for group, members in GROUPS.items() for entry in dataclasses.fields(members)
    ]
    return _swap_parameter(command, "settings", options)


def _setting_flag(entry: dataclasses.Field[Any], group: str) -> inspect.Parameter:
    choices = typing.get_args(entry.type) if typing.get_origin(entry.type) is Literal else ()
    kind: Any = str if choices else entry.type
    flags = f"{flag(entry.name)}/{flag('no_' + entry.name)}" if kind is bool else flag(entry.name)
    about = entry.metadata["help"] + (f" One of: {', '.join(choices)}." if choices else "")
    panel = f"{group} settings"
    return _option(entry.name, kind | None, None, flags, help=about, rich_help_panel=panel, show_default=False)


def given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because the progress bar swaps sys.stderr while it is shown.
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def run(*commands: Command, arguments: list[str] | None = None) -> None:
    """Run one command, or several as subcommands. A user's mistake gets one message and exit status 2."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=len(commands) > 1)
    for command in commands:
        app.command()(command)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    log = logging.getLogger("t2t")
    log.handlers = [_StandardError()]
    log.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *where, **more: log.warning("%s", message)
    try:
        with needing_packages("This command"):
            app(arguments)
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        sys.exit(stop.exit_status)
    except BrokenPipeError:
        os._exit(1)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
