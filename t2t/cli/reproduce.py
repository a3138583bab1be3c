"""The reproduce command."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.config.hardware import Hardware
from t2t.errors import InputError
from t2t.formats.files import UTF_8
from t2t.progress import ProgressDisplay


@cli.with_setting_flags
@cli.with_hardware_flags
def reproduce(
    table: Annotated[
        str, Argument(help="Paper, then table: 1.1, 1.3, 1.4, 1.beams, 2.2, 2.4, 2.6, 2.7, 2.9, 2.weights, or all.")
    ],
    data: Annotated[Path, Argument(help="A folder of splits.")],
    seeds: Annotated[int | None, Option(min=1, help="Runs of each row. Default: 3 for paper 1, 5 for paper 2.")] = None,
    rows: Annotated[str, Option(help="Comma-separated names of the rows to run. Default: all.")] = "",
    add: Annotated[list[Path] | None, Option(help="A JSON configuration to add as a row. Repeatable.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs with a time estimate.")] = False,
    out: Annotated[Path, Option(help="Where runs and reports go. Finished runs there are kept.")] = Path(
        "runs/reproduce"
    ),
    config: Annotated[Path | None, Option(help="A JSON file of settings for every row. Flags override it.")] = None,
    search: Annotated[
        Path | None, Option(help="A JSON file of settings, each with values to try for every row.")
    ] = None,
    encoding: cli.Encoding = UTF_8,
    *,
    hardware: Hardware,
    **settings: Any,
) -> None:
    """Train and score the rows of one of the papers' tables. Settings given as flags apply to every row."""
    process.prepare_to_train(hardware)
    from t2t.experiments.reproduction import Reproduction, choose_tables, row_of_config, settings_for_every_row
    from t2t.experiments.tuning import read_grid
    from t2t.model.placement import Placement
    from t2t.training.ranks import rank_count

    if rank_count() > 1:
        raise InputError("reproduce does not run under torchrun. Start one for each GPU, with its own --rows.")
    tables = choose_tables(table, rows.replace(",", " ").split(), list(map(row_of_config, add or [])), seeds)
    overrides = settings_for_every_row(config) | cli.given(settings)
    work = Reproduction(data, out, overrides, Placement(hardware), ProgressDisplay, encoding, read_grid(search))
    if dry_run:
        total = 0.0
        for name, to_do, runs, seconds in work.pending(tables):
            print(f"{name:50}{to_do} of {runs} runs to do   {timedelta(seconds=round(seconds))}")
            total += seconds
        print(f"About {timedelta(seconds=round(total))} of training, without validation. {work.caveat()}")
        return
    for number, each in tables.items():
        print(work.table(number, each))
