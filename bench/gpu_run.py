"""Trains on the built-in corpus with validation, and generates. It fails if nothing was learned."""

import argparse
import json
import tempfile
from pathlib import Path

import t2t
from bench.gpu_report import say
from bench.workload import TOY
from t2t.data.builtin import invented_people

STEPS = 120


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--device", "--backend", "--preset"):
        parser.add_argument(name, required=True)
    parser.add_argument("--validations", type=int, default=2)
    parser.add_argument("--sampled-words", type=int, default=0)
    parser.add_argument("--toy", action="store_true", help="a tiny model, validated after each step")
    options = parser.parse_args()
    hardware = {"device": options.device, "backend": options.backend}
    steps = options.validations if options.toy else STEPS
    settings = {"max_steps": steps, "epochs": steps, "validate_every": steps // options.validations}
    settings |= {"planning": False, "tidying": False}  # they need libraries that a GPU machine may lack
    if options.toy:
        settings |= TOY | {"max_length": 3, "learning_rate": 0.01}
    rows = invented_people(12 if options.toy else 300)
    with tempfile.TemporaryDirectory() as out:
        t2t.fit(rows, out=out, preset=options.preset, sampled_words=options.sampled_words, **settings, **hardware)
        log = list(map(json.loads, Path(out, "metrics.jsonl").read_text().splitlines()))
        results = t2t.load(out, **hardware).generate(invented_people(2, seed=1), beam=2)
    losses = [entry["valid_loss"] for entry in log]
    kind = ", ".join([options.preset, options.backend, *["sampled"] * bool(options.sampled_words)])
    say(f"{kind}: {len(losses)} validations, loss {losses[0]:.2f} to {losses[-1]:.2f}: {results[0].text[:50]}")
    if len(losses) != options.validations or (len(losses) > 1 and not losses[-1] < losses[0]):
        raise SystemExit("The validation loss did not fall.")


if __name__ == "__main__":
    main()
