"""Set the default preset beside its peers: python -m bench.peers DATA... --t5 PYTHON --joey PYTHON

Each PYTHON is that of a peer's environment; docs/peers.md says how to make them. Finished steps in --out are kept.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bench.peers.report import Results, draw, markdown
from t2t.data.corpus import Corpus
from t2t.data.references import References, references_of
from t2t.data.sources import read_corpus
from t2t.data.tokens import detokenize
from t2t.formats.folders import require_split
from t2t.metrics.facts import FactCounter
from t2t.metrics.scores import score


class System(NamedTuple):
    script: str
    trained_by: str
    precision: str = "fp32"


SYSTEMS = {
    "t2t default": System("default", "default"),
    "t2t default, int8": System("default", "default", "int8"),
    "t5-small, transformers": System("t5", "t5"),
    "t5-small, CTranslate2 int8": System("t5_ctranslate2", "t5"),
    "JoeyNMT LSTM": System("joey", "joey"),
    "Mail merge": System("mail_merge", "mail_merge"),
}
TAKE_ROWS = ("default", "mail_merge")  # the others take a row as one line
# Both ways to run t5-small share its weights, and mail merge does not train.
MEASURED_ONCE = ("t5", "mail_merge")


def as_row(corpus: Corpus, example: int) -> dict[str, str]:
    return {field: detokenize(value) for field, value in corpus.table(example)}


def linearised(row: dict[str, str]) -> str:
    return " | ".join(f"{field}: {value}" for field, value in row.items())


@dataclass
class Comparison:
    data: Path
    out: Path
    pythons: dict[str, str]
    minutes: list[str]

    @cached_property
    def scored(self) -> tuple[Corpus, References]:
        corpus = read_corpus(require_split(self.data, "valid"))
        return corpus, references_of(corpus)

    @cached_property
    def fact_counter(self) -> FactCounter:
        return FactCounter(self.scored[0])

    def described_rows(self) -> list[tuple[dict[str, str], str]]:
        corpus = read_corpus(require_split(self.data, "train"))
        return [(as_row(corpus, index), detokenize(corpus.text(index))) for index in corpus.text_lengths.nonzero()[0]]

    def _saved(self, name: str, content: object) -> Path:
        (self.out / name).parent.mkdir(parents=True, exist_ok=True)
        (self.out / name).write_text(json.dumps(content), "utf-8")
        return self.out / name

    def _run(self, trainer: str, module: str, *arguments: object, **variables: str) -> None:
        command = [self.pythons[trainer], "-m", module, *map(str, arguments)]
        subprocess.run(command, check=True, env=os.environ | variables)

    def train(self, trainer: str) -> None:
        """On one thread, and on the training split alone, so nobody sees the tables that are scored."""
        folder, path = self.out / trainer, require_split(self.data, "train")
        if trainer == "default":
            for minutes in self.minutes:
                if not (finished := folder / f"{minutes}.finished").exists():
                    flags = "--max-minutes", minutes, "--threads", 1, "--overwrite"
                    self._run(trainer, "t2t.train", path, "--out", folder / minutes, *flags)
                    finished.touch()
        elif trainer == "mail_merge":
            self._saved(f"{trainer}/{self.minutes[-1]}", self.described_rows())
        elif not all((folder / minutes).exists() for minutes in self.minutes):
            pairs = [(linearised(row), text) for row, text in self.described_rows()]
            examples = self._saved(f"{trainer}-examples.json", pairs)
            self._run(trainer, f"bench.peers.{trainer}", 1, "train", examples, folder, *self.minutes)

    def measure(self, system: System, minutes: str) -> dict[str, float]:
        """Write the validation split's tables on every core, and score the texts."""
        (corpus, references), result = self.scored, self.out / f"{system.script}-{system.precision}-{minutes}.json"
        if not result.exists():
            rows = [as_row(corpus, example) for example in references.examples]
            sources = self._saved("sources.json", rows if system.script in TAKE_ROWS else list(map(linearised, rows)))
            job = os.cpu_count(), "write", self.out / system.trained_by / minutes, sources, result
            self._run(system.trained_by, f"bench.peers.{system.script}", *job, PRECISION=system.precision)
        figures = json.loads(result.read_text("utf-8"))
        texts = figures.pop("texts")
        scores = score(texts, corpus, references, resamples=0)
        bleu = scores["bleu_tokens" if corpus.pretokenized else "bleu"]
        return figures | {"bleu": bleu, "parent": scores["parent"]} | self.fact_counter(texts, references)

    def results(self) -> dict[str, dict[str, dict[str, float]]]:
        results = {}
        for name, system in SYSTEMS.items():
            budgets = self.minutes[-1:] if system.script in MEASURED_ONCE else self.minutes
            results[name] = {minutes: self.measure(system, minutes) for minutes in budgets}
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--t5", required=True)
    parser.add_argument("--joey", required=True)
    parser.add_argument("--minutes", nargs="+", default=["1", "5", "15"])
    parser.add_argument("--out", type=Path, default=Path("reports/peers"))
    parser.add_argument("--only-train", choices=["default", "t5", "joey"], help="to train two at once on two cores")
    options = parser.parse_args()
    pythons = {"default": sys.executable, "t5": options.t5, "joey": options.joey, "mail_merge": sys.executable}
    comparisons = [Comparison(data, options.out / data.name, pythons, options.minutes) for data in options.data]
    for comparison in comparisons:
        for trainer in [options.only_train] if options.only_train else pythons:
            comparison.train(trainer)
    if options.only_train:
        return
    results: Results = {comparison.data.name: comparison.results() for comparison in comparisons}
    (options.out / "peers.md").write_text(markdown(results, options.minutes), "utf-8")
    draw(results, options.out / "peers.png")
    print(markdown(results, options.minutes))


if __name__ == "__main__":
    main()
