"""What the network adds to a phrasebook: python -m bench.few_rows FOLDER ROWS [--texts DIR] [--hidden-size N]

It trains on the first ROWS of FOLDER/train.jsonl, with the next 1,000 undescribed, and scores the rows of valid.jsonl
that get a text. If there is a network, the same phrasebook then chooses by its counts alone.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import t2t
from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t.data.references import references_of
from t2t.data.sources import read_corpus
from t2t.inference.counts import CountsEngine
from t2t.inference.folder import read_description
from t2t.metrics.scores import score


def by_counts(folder: Path) -> t2t.Model:
    description = read_description(folder)
    return t2t.Model(CountsEngine(description._replace(metadata=replace(description.metadata, has_network=False))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", type=int)
    parser.add_argument("--texts", type=Path, help="a folder for each system's texts, one line for each row")
    parser.add_argument("--hidden-size", type=int, help="asks for a network where the default trains none")
    options = parser.parse_args()
    prepare_to_train(Hardware())
    train, valid = (
        list(map(json.loads, (options.folder / f"{split}.jsonl").read_text("utf-8").splitlines()))
        for split in ("train", "valid")
    )
    rows = train[: options.rows] + [row | {"text": ""} for row in train[options.rows :][:1000]]
    with tempfile.TemporaryDirectory() as out:
        trained = t2t.fit(rows, out=out, **({"hidden_size": options.hidden_size} if options.hidden_size else {}))
        has_network = read_description(Path(out)).metadata.has_network
        systems = {"network": trained, "counts": by_counts(Path(out))} if has_network else {"counts": trained}
        for name, model in systems.items():
            texts = [result.text for result in model.generate(valid)]
            written = [text for text in texts if text]
            corpus = read_corpus([row for row, text in zip(valid, texts, strict=True) if text])
            references = references_of(corpus)
            bleu = score([written[row] for row in references.examples], corpus, references, resamples=0)["bleu"]
            print(f"{name}: {len(texts) - len(written)} of {len(texts)} held back, BLEU {bleu:.2f}")
            if options.texts:
                (options.texts / f"{options.folder.name}-{name}.txt").write_text("\n".join(texts) + "\n", "utf-8")


if __name__ == "__main__":
    main()
