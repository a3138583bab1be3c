"""t2t's default preset under the peers' protocol, for writing. `t2t train` trains it."""

import os
from pathlib import Path

import t2t
from bench.peers.protocol import BEAM, Writer, serve_writer
from t2t.cli.process import prepare_to_generate


def writer(folder: Path) -> Writer:
    prepare_to_generate()
    model = t2t.load(folder, precision=os.environ.get("PRECISION", "fp32"))
    return Writer(
        lambda rows: [result.text for result in model.generate(rows, beam=BEAM, keep_flagged=True)],
        next(path for path in (folder / "model.safetensors", folder / "phrasebook.toml") if path.exists()),
    )


if __name__ == "__main__":
    serve_writer(writer)
