"""The train command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from t2t.cli import app as cli
from t2t.cli import process
from t2t.config.hardware import Hardware
from t2t.config.merging import choose_settings
from t2t.config.presets import PRESETS
from t2t.data.builtin import invented_people
from t2t.formats.files import UTF_8
from t2t.progress import ProgressDisplay


@cli.with_setting_flags
@cli.with_hardware_flags
def train(
    data: Annotated[Path | None, Argument(help="A file or a folder of splits. Default: a built-in corpus.")] = None,
    out: Annotated[Path, Option(help="The model folder to write.")] = Path("runs/model"),
    preset: Annotated[str | None, Option(help="Named settings; 'list' prints them.")] = None,
    config: Annotated[Path | None, Option(help="Settings as JSON, such as a run's config.json.")] = None,
    valid: Annotated[Path | None, Option(help="Validation data. Default: DATA's split, or held-out tables.")] = None,
    sheet: cli.SheetName = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    start_from: Annotated[Path | None, Option(help="A model to train on from, which stays as it is.")] = None,
    tensorboard: Annotated[Path | None, Option(help="A folder for TensorBoard's copy of the log.")] = None,
    encoding: cli.Encoding = UTF_8,
    *,
    hardware: Hardware,
    **settings: Any,
) -> None:
    """Train a model on tables and their texts."""
    if preset == "list":
        print("\n".join(f"{name:20}{entry.summary}" for name, entry in PRESETS.items()))
        return
    process.prepare_to_learn()
    from t2t.training.fit import fit

    fit(
        data or invented_people(),
        out,
        choose_settings(preset, config, cli.given(settings), out if resume else None, start_from),
        hardware,
        valid=valid,
        sheet=sheet,
        encoding=encoding,
        resume=resume,
        overwrite=overwrite,
        start_from=start_from,
        tensorboard=tensorboard,
        progress=ProgressDisplay,
        owns_process=True,
    )
