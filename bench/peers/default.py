"""t2t's default preset under the peers' protocol, for writing. `t2t train` trains it."""

import os
from pathlib import Path

import t2t
from bench.peers.protocol import BEAM, Writer, serve
from t2t.cli.process import keep_freed_memory


def writer(folder: Path) -> Writer:
    keep_freed_memory()
    model = t2t.load(folder, precision=os.environ.get("PRECISION", "fp32"))
    return Writer(
        lambda rows: [result.text for result in model.generate(rows, beam=BEAM)], folder / "model.safetensors"
    )


if __name__ == "__main__":
    serve(writer)
