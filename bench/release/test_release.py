"""Whole commands beside a release: make bench-release. Both sides run the models that the release trained."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench.release.processes import BusyProcesses, Worker
from t2t_kernels.bfloat16 import has_bfloat16_instructions

PAPER_LENGTH = {"min_length": 25, "max_length": 25}  # WikiBio's mean, since a model this young has no sense of length


@pytest.fixture(scope="module")
def sides(pytestconfig):
    option = pytestconfig.option
    if not (option.release and option.data and option.small_data):
        pytest.skip("it needs --release, --data and --small-data")
    with Worker(option.release) as release, Worker(sys.executable) as fused:
        yield {"release": release, "fused": fused}


def trained_once(sides, name, *arguments, side="release"):
    """Kept beside the release, since the default preset takes minutes."""
    folder = Path(sides["release"].python).parents[1] / name
    if not (folder / "metrics.png").exists():
        sides[side].command("train", *arguments, "--out", folder, "--overwrite")
    return folder


@pytest.fixture(scope="module")
def small_model(sides, pytestconfig):
    return trained_once(sides, "default-model", pytestconfig.option.small_data)


@pytest.fixture(scope="module")
def paper_model(sides, pytestconfig):
    return trained_once(sides, "paper-model", *training(pytestconfig, "structure-aware"))


def training(pytestconfig, preset):
    data, steps = (pytestconfig.option.small_data, 100) if preset == "default" else (pytestconfig.option.data, 12)
    return (
        data,
        "--preset",
        preset,
        "--config",
        Path(__file__).with_name("version-1.json"),
        "--max-steps",
        steps,
        "--validate-every",
        0,
    )


def distinct_tables(pytestconfig, path, most):
    """Equal tables are searched once, so a file with repeats would flatter."""
    with (pytestconfig.option.small_data / "trainset.csv").open(encoding="utf-8") as file:
        tables = list(dict.fromkeys(row["mr"] for row in csv.DictReader(file)))[:most]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["mr"], *([table] for table in tables)])
    return path


def generated(path):
    with path.open(encoding="utf-8-sig") as file:
        return [row["generated"] for row in csv.DictReader(file)]


def first_boxes(pytestconfig, path, count):
    lines = next(pytestconfig.option.data.rglob("train.box")).read_bytes().split(b"\n")
    path.write_bytes(b"\n".join(lines[:count]) + b"\n")
    return path


def test_one_row(race, sides, small_model, pytestconfig, tmp_path):
    arguments = ["generate", small_model, distinct_tables(pytestconfig, tmp_path / "row.csv", 1)]

    def run(side):
        command = [side.python, "-I", "-m", "t2t", *arguments]
        return lambda number: subprocess.run(command, check=True, capture_output=True).stdout

    megabytes = {}
    for name, side in sides.items():
        with Worker(side.python) as fresh:
            fresh.command(*arguments)
            megabytes[name] = fresh.ask("peak_megabytes")
    contenders = {name: run(side) for name, side in sides.items()}
    assert contenders["fused"](0) == contenders["release"](0)
    race("One row from the command line", contenders, 9, [0], megabytes=megabytes)


def test_file_to_file(race, sides, small_model, pytestconfig, tmp_path):
    count = 4096
    tables = distinct_tables(pytestconfig, tmp_path / "tables.csv", count)

    planned_model = trained_once(sides, "planned-model", pytestconfig.option.small_data / "trainset.csv", side="fused")

    def run(name, precision):
        flags = "--beam", 5, "--precision", precision, "--out", tmp_path / f"{name}-{precision}.csv"
        return lambda number: sides[name].command("generate", small_model, tables, *flags)

    def run_planned(*flags):
        return lambda number: sides["fused"].command(
            "generate", planned_model, tables, "--out", tmp_path / "p.csv", *flags
        )

    def bleu(precision):
        flags = "--split", "valid", "--beam", 5, "--precision", precision, "--resamples", 0, "--json"
        scores = sides["fused"].command("evaluate", pytestconfig.option.small_data, "--model", small_model, *flags)
        return json.loads(scores)["bleu"]

    contenders = {"release": run("release", "fp32"), "release int8": run("release", "int8")}
    contenders |= {"fused": run("fused", "fp32"), "fused int8": run("fused", "int8")}
    contenders |= {"planned": run_planned("--beam", 5), "planned, its own beam": run_planned()}
    note = f"BLEU on the validation split is {bleu('fp32'):.2f} in fp32 and {bleu('int8'):.2f} in int8."
    race("The default preset from CSV to CSV, beam 5", contenders, 5, [0], examples=count, note=note)
    assert generated(tmp_path / "fused-fp32.csv") == generated(tmp_path / "release-fp32.csv")


def test_file_to_file_from_few_rows(race, sides, pytestconfig, tmp_path):
    folder = pytestconfig.option.few_rows or pytest.skip("it needs --few-rows")
    tables = folder / "valid.jsonl"

    def run(side):
        model = trained_once(sides, f"{folder.name}-{side}", folder / "train.jsonl", side=side)
        return lambda number: sides[side].command("generate", model, tables, "--out", tmp_path / f"{side}.csv")

    count = len(tables.read_bytes().splitlines())
    race(f"Each side's own model of {folder.name}", {side: run(side) for side in sides}, 11, [0], examples=count)


@pytest.mark.parametrize(("count", "beam"), [(1, 1), (1, 5), (64, 1), (64, 5)])
def test_paper_generation(race, sides, paper_model, pytestconfig, tmp_path, count, beam):
    job = "generate", paper_model, first_boxes(pytestconfig, tmp_path / "t.box", count), {"beam": beam} | PAPER_LENGTH
    contenders = {name: lambda number, side=side: side.ask(*job) for name, side in sides.items()}
    race(f"Paper 1's generation, {count} at a time, beam {beam}", contenders, 21 if count == 1 else 7, examples=count)


@pytest.mark.parametrize("preset", ["structure-aware", "hierarchical", "default"])
def test_training(race, sides, pytestconfig, tmp_path, preset):
    command = "train", *training(pytestconfig, preset), "--out", tmp_path / "model", "--overwrite"
    contenders = {name: lambda number, side=side: side.command(*command) for name, side in sides.items()}
    race(f"A short training run of {preset}", contenders, 7 if preset == "structure-aware" else 3, [0])


def stepping(side, name, count, *arguments):
    side.ask("prepare_training", name, list(map(str, ["train", *arguments, "--validate-every", 0, "--overwrite"])))
    return lambda number: side.ask("take_steps", name, count)


def test_steps_of_paper_1(race, sides, pytestconfig, tmp_path):
    common = pytestconfig.option.data, "--preset", "structure-aware", "--out", tmp_path
    sampled = "--sampled-words", 2000
    variants = {"fused": sampled, "exact": ()}
    if has_bfloat16_instructions():
        variants |= {"bf16": ("--precision", "bf16"), "sampled bf16": (*sampled, "--precision", "bf16")}
    contenders = {"release": stepping(sides["release"], "exact", 3, *common)}
    contenders |= {name: stepping(sides["fused"], name, 3, *common, *flags) for name, flags in variants.items()}
    race("Steps of paper 1, where fused is sampled", contenders, 12, [0], examples=3 * 32)


def test_steps_of_default(race, sides, pytestconfig, tmp_path):
    flags = "--batch-size", 64, "--hidden-size", 192, "--word-size", 96, "--out", tmp_path
    contenders = {
        name: stepping(side, "default", 15, pytestconfig.option.small_data, *flags) for name, side in sides.items()
    }
    race("Steps of default, which now plans", contenders, 15, [0], examples=15 * 64)


@pytest.mark.parametrize("task", ["generate", "train"])
@pytest.mark.parametrize("preset", ["default", "structure-aware"])
def test_sharing_the_machine(race, sides, small_model, paper_model, pytestconfig, tmp_path, task, preset):
    if task == "train":
        command = "train", *training(pytestconfig, preset), "--out", tmp_path / "model", "--overwrite"
        job = "command", list(map(str, command))
    elif preset == "default":
        job = "generate", small_model, distinct_tables(pytestconfig, tmp_path / "t.csv", 1024), {"beam": 5}
    else:
        job = "generate", paper_model, first_boxes(pytestconfig, tmp_path / "t.box", 4), {"beam": 5} | PAPER_LENGTH

    with BusyProcesses() as busy:
        fused = sides["fused"]

        def crowded(side):
            with busy.running():
                side.ask(*job)

        contenders = {"fused": lambda number: fused.ask(*job), "fused, busy": lambda number: crowded(fused)}
        contenders["release, busy"] = lambda number: crowded(sides["release"])
        for side in (fused, sides["release"]):
            side.ask(*job)
        race(f"One busy process for each core: {task}, {preset}", contenders, 2, warm_up=[])
