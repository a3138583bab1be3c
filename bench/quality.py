"""How good the default preset's texts are on E2E: python -m bench.quality E2E_FOLDER [--rows 100 300 ...]

Without --rows it trains on the whole corpus. With it, it trains on random rows and 1,000 without a text, and
draws the curves. Runs hold their own validation tables out, so the development set is unseen.
"""

import argparse
import json
import random
import re
import tempfile
import time
from pathlib import Path

from matplotlib.figure import Figure

import t2t
from t2t.cli.process import prepare_to_train
from t2t.config.hardware import Hardware
from t2t.data.references import references_of
from t2t.data.sources import read_corpus, read_input
from t2t.data.tokens import detokenize
from t2t.metrics.scores import score

Row = dict[str, str]

# Some are words that the corpus uses for other things, which a model finds harder to copy than unknown ones.
NAME_WORDS = """Amber Bistro Blue Brannock Café Dragon Fox Garden Green Grill Harbour House Inn Kitchen Little Man
McDonald's Mill Moon Núñez O'Neill's Oak Old Pell Quill Red Royal Saffron Tandoor Ulmo Vexley Wren Zorblat 42""".split()  # noqa: SIM905

# How texts say each value, in the order in which to look: a match is removed before the next pattern is tried.
_CHILDREN = r"(family|families|kid|child|children)"
PHRASES = {
    "customer rating": {
        "1 out of 5": r"(1|one)[ -](out of|star)|\b(low|poor)\w* (customer )?rat|rat\w+ (is|of) low",
        "3 out of 5": r"(3|three)[ -](out of|star)|(average|moderate)\w* (customer )?rat|rat\w+ (is|of) average",
        "5 out of 5": r"(5|five)[ -](out of|star)|high\w* (customer[ -])?rat|rat\w+ (is|of) high",
    },
    "priceRange": {
        "cheap": r"cheap|inexpensive|(less than|under) £20|low[ -](price|cost)",
        "moderate": r"moderate|£20 ?(-|to) ?£?25|(average|mid)\w*[ -]price",
        "high": r"expensive|(more than|over) £30|high\w*[ -]price|price\w*( range)? (is|are|of) high",
    },
    "familyFriendly": {"no": rf"(\bno|\bnon|\bnot|n't)[ -](\w+ ){{0,2}}{_CHILDREN}|adult", "yes": _CHILDREN},
    "area": {"riverside": r"river", "city centre": r"city cent|cent\w+ of (the )?(city|town)"},
    "eatType": {"coffee shop": r"coffee", "pub": r"\bpub\b"},
    "food": {
        name: name.lower() for name in ("Chinese", "English", "French", "Indian", "Italian", "Japanese", "Fast food")
    },
}
SAME = {
    "low": "1 out of 5",
    "average": "3 out of 5",
    "less than £20": "cheap",
    "£20-25": "moderate",
    "more than £30": "high",
}


def value_errors(row: Row, text: str) -> tuple[int, int]:
    """How many of a row's values the text omits, and how many it contradicts, by keyword."""
    omitted = contradicted = 0
    for name in filter(None, map(row.get, ("name", "near"))):
        omitted, text = omitted + (name not in text), text.replace(name, "")
    text = text.lower()
    for field, phrases in PHRASES.items():
        said = set()
        for value, pattern in phrases.items():
            text, count = re.subn(pattern, "", text)
            said |= {value} if count else set()
        if value := row.get(field):
            value = "5 out of 5" if (field, value) == ("customer rating", "high") else SAME.get(value, value)
            contradicted += bool(said - {value})
            omitted += not said and value not in text
    return omitted, contradicted


def invented_name(generator: random.Random) -> str:
    words = generator.sample(NAME_WORDS, generator.randint(1, 4))
    return " ".join(["The", *words[1:]] if len(words) > 1 and generator.random() < 0.3 else words)


def measure(model: t2t.Model, development: Path) -> dict[str, float]:
    corpus, generator = read_corpus(development), random.Random(0)
    references = references_of(corpus)
    rows = [{field: detokenize(value) for field, value in corpus.table(example)} for example in references.examples]
    results = model.generate(rows)
    scores = score([result.text for result in results], corpus, references, resamples=0)
    errors = [value_errors(row, result.text) for row, result in zip(rows, results, strict=True)]
    renamed = [row | {"name": invented_name(generator)} for row in rows]
    copied = sum(row["name"] in result.text for row, result in zip(renamed, model.generate(renamed), strict=True))
    return {name: scores[name] for name in ("bleu", "rouge4", "parent")} | {
        "values": sum(map(len, rows)),
        "omitted": sum(omitted for omitted, _ in errors),
        "contradicted": sum(contradicted for _, contradicted in errors),
        "clean rows, %": 100 * errors.count((0, 0)) / len(rows),
        "flagged rows, %": 100 * sum(1 for result in results if result.flagged) / len(rows),
        "invented names copied, %": 100 * copied / len(rows),
        "clean test rows, %": clean_share(model, development.with_name("testset.csv")),
    }


def clean_share(model: t2t.Model, tables: Path) -> float:
    """The test set's references are withheld, but its facts can be counted."""
    corpus = read_corpus(tables, with_texts=False)
    rows = [{field: detokenize(value) for field, value in table} for table in corpus.tables()]
    errors = [value_errors(row, result.text) for row, result in zip(rows, model.generate(rows), strict=True)]
    return 100 * errors.count((0, 0)) / len(rows)


def draw(curve: dict[int, dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    panels = {
        "BLEU": [point["bleu"] for point in curve.values()],
        "values omitted or contradicted, %": [
            100 * (p["omitted"] + p["contradicted"]) / p["values"] for p in curve.values()
        ],
        "clean rows, %": [point["clean rows, %"] for point in curve.values()],
    }
    for axes, (title, values) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.semilogx(list(curve), values, "o-")
        axes.set(title=title, xlabel="training rows", xticks=list(curve), xticklabels=list(curve))
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--plot", type=Path, default=Path("docs/rows.png"))
    options, curve = parser.parse_args(), {}
    prepare_to_train(Hardware())
    sheet = read_input(options.folder / "trainset.csv").sheet
    every_row = [dict(zip(sheet.columns, row, strict=True)) for row in sheet.rows()]
    for count in options.rows or [len(every_row)]:
        undescribed = [{"mr": row["mr"]} for row in random.Random(1).sample(every_row, 1000)]
        rows = random.Random(0).sample(every_row, count) + undescribed
        with tempfile.TemporaryDirectory() as out:
            start = time.monotonic()
            model = t2t.fit(
                rows if options.rows else options.folder / "trainset.csv",
                out=out,
                seed=options.seed,
                max_minutes=options.minutes,
            )
            curve[count] = {"seconds": time.monotonic() - start} | measure(model, options.folder / "devset.csv")
        print(json.dumps({"rows": count} | {name: round(value, 2) for name, value in curve[count].items()}), flush=True)
    if options.rows:
        draw(curve, options.plot)


if __name__ == "__main__":
    main()
