"""Time and memory at WikiBio's size: python -m bench.scale FOLDER [--shares 0.1 1] [--preset NAME] [FLAGS OF train]

For each share of WikiBio it generates a corpus in FOLDER, and starts `train` on it twice: from the raw files, and from
the cache. Each run is stopped as its first step starts.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from bench.workload import generated_examples

SPLITS = {"train": 582_659, "valid": 72_831}
UNTIL_THE_FIRST_STEP = """
import os, t2t.__main__, t2t.training.learner, bench.memory
t2t.training.learner.Learner.learn = lambda *_: print(bench.memory.peak_megabytes(), flush=True) or os._exit(0)
t2t.__main__.main()
"""


def write_corpus(folder: Path, share: float) -> None:
    folder.mkdir(parents=True)
    for seed, (split, count) in enumerate(SPLITS.items()):
        with (folder / f"{split}.box").open("w") as tables, (folder / f"{split}.summary").open("w") as texts:
            for table, text in generated_examples(round(share * count), seed=seed):
                cells = [f"{field}_{n}:{token}" for field, tokens in table for n, token in enumerate(tokens, 1)]
                empty = [f"unused{n}:<none>" for n in range(8)]  # as a real infobox has
                print(*cells, *empty, sep="\t", file=tables)
                print(*text, file=texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1])
    options, flags = parser.parse_known_args()
    cache = options.folder.resolve() / "cache"
    for share in options.shares:
        if not (data := options.folder / f"share-{share:g}").exists():
            write_corpus(data, share)
        shutil.rmtree(cache, ignore_errors=True)
        train = ["train", data, "--out", options.folder / "run", "--overwrite", *flags]
        for source in ("raw files", "the cache"):
            start, environment = time.monotonic(), os.environ | {"XDG_CACHE_HOME": str(cache)}
            peak = int(subprocess.check_output([sys.executable, "-c", UNTIL_THE_FIRST_STEP, *train], env=environment))
            print(f"{share:g} of WikiBio, from {source}: {time.monotonic() - start:.1f} s, {peak} MB", flush=True)


if __name__ == "__main__":
    main()
