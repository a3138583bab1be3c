"""Generation and training as a user runs them, on an idle machine and on a busy one."""

import functools
import subprocess
import sys

import pytest

import t2t
from bench import steps
from bench.busy import BusyProcesses
from bench.workload import Workload
from t2t.data.builtin import invented_people
from t2t.data.sources import read_corpus
from t2t.data.tokens import detokenize


def rows_of(corpus, count):
    tables = corpus.select(corpus.distinct_tables[:count]).tables()
    return [{field: detokenize(value) for field, value in table} for table in tables]


def race_beside_busy_processes(race, title, work, rounds, **facts):
    with BusyProcesses() as busy:

        def crowded(number):
            with busy.running():
                work(number)

        race(f"One busy process for each core: {title}", {"fused": work, "busy": crowded}, rounds, [0], **facts)


@pytest.fixture(scope="module")
def people_model(workload, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    t2t.fit(invented_people(), out=folder, max_steps=100)
    return folder


def test_one_row_from_the_command_line(race, people_model, tmp_path):
    (tmp_path / "row.csv").write_text("name,born,job\nAda Moor,4 May 1950,poet\n")
    arguments = ["generate", str(people_model), str(tmp_path / "row.csv")]
    commands = {"fused": ["-m", "t2t", *arguments], "import torch": ["-c", "import torch"]}

    def run(command, number):
        subprocess.run([sys.executable, *command], check=True, capture_output=True)

    race("One row from the command line", {k: functools.partial(run, v) for k, v in commands.items()}, 5, [0])


def test_default_generating_on_a_busy_machine(race, people_model):
    model, rows = t2t.load(people_model), rows_of(read_corpus(invented_people(2000, seed=1)), 2000)
    race_beside_busy_processes(race, "generation, default", lambda number: model.generate(rows), 5, examples=len(rows))


@pytest.mark.parametrize("count", [1, 64])
def test_a_large_model_generating_on_a_busy_machine(race, workload, pytestconfig, count):
    model = t2t.load(pytestconfig.option.trained or pytest.skip("it needs --trained"))
    known = set(model.module.vocabulary.fields)
    rows = [row for row in rows_of(workload.source[0], 200) if not known.isdisjoint(row)][:64]

    def generate(number):
        for start in range(0, len(rows), count):
            model.generate(rows[start : start + count], beam=5)

    race_beside_busy_processes(race, f"generation, {count} at a time", generate, 5, examples=len(rows))


@pytest.mark.parametrize("preset", ["default", "structure-aware"])
def test_training_on_a_busy_machine(race, workload, pytestconfig, preset):
    if preset == "default":
        workload = Workload(pytestconfig.option.small_data, workload.placement, workload.toy, preset)
    batches = workload.batches(preset)
    step = steps.step_of(workload, workload.model(preset), "fused", batches)
    count = len(batches) if preset == "default" else 2
    race_beside_busy_processes(race, f"training, {preset}", lambda number: list(map(step, range(count))), 3)
