"""False texts and lost facts on styles that are composed at random: python -m bench.random_styles [STYLES] [TEXTS]

A style opens with the product's name, and then says a few clauses, each about columns of its own. Some clauses state a
fact that no column holds, or follow a rule that no guard can express. The judge knows every right wording of a row.
"""

import argparse
import datetime
import random
import re
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from bench.formulas import listed
from t2t.data.tokens import tokenize
from t2t.phrasebook.book import Phrasebook
from t2t.phrasebook.language import language_of
from t2t.phrasebook.learning.learner import learn
from t2t.phrasebook.learning.replay import forecast
from t2t.phrasebook.values import Row as Tokenised
from t2t.phrasebook.writing.grammar import Grammar
from t2t.phrasebook.writing.writer import Writer

Row = dict[str, str]  # a key that begins with _ is in no column
Draw = random.Random

SYLLABLES = ["ba", "dor", "el", "fin", "gra", "hol", "ith", "ka", "lum", "mer", "nov", "or", "pel", "quin", "wyn"]
MATERIALS = ["oak", "ash", "steel", "brass", "cork", "felt", "linen", "glass", "walnut", "copper", "bamboo", "slate"]
LEADS = ("It", "This one")
UNSEEN = 100  # rows that each style fills


@dataclass
class Clause:
    cells: Callable[[Draw], Row]
    wordings: Callable[[Row], list[str]]  # predicates that mean the same. None, if the row calls for silence.
    states_a_cell: bool = True  # so a text that lacks it has lost a fact


def sometimes_blank(draw: Draw, clause: Clause) -> Clause:
    rate = draw.choice([0, 0, 0.2])

    def cells(own: Draw) -> Row:
        return dict.fromkeys(clause.cells(own), "") if own.random() < rate else clause.cells(own)

    names = list(clause.cells(draw))
    return Clause(cells, lambda row: clause.wordings(row) if row[names[0]] else [])


def material(draw: Draw) -> Clause:
    pool = draw.sample(MATERIALS, draw.randint(3, 12))
    typed, verbs = draw.choice([str, str.title, str.upper]), ["is made of", "is built from"][: draw.randint(1, 2)]
    clause = Clause(
        lambda own: {"material": typed(own.choice(pool))}, lambda row: [f"{x} {row['material'].lower()}" for x in verbs]
    )
    return sometimes_blank(draw, clause)


def count(draw: Draw) -> Clause:
    noun, most = draw.choice(["drawer", "hook", "wheel", "pocket"]), draw.choice([3, 6, 12])
    clause = Clause(
        lambda own: {noun + "s": str(own.randint(1, most))},
        lambda row: [f"has {row[noun + 's']} {noun}{'s' * (row[noun + 's'] != '1')}"],
    )
    return sometimes_blank(draw, clause)


def scale(draw: Draw) -> Clause:
    factor, unit = draw.choice([(1, "g"), (1000, "kg")])
    clause = Clause(
        lambda own: {"grams": str(own.randrange(150, 9000, 50))},
        lambda row: [f"weighs {int(row['grams']) / factor:g} {unit}"],
    )
    return sometimes_blank(draw, clause)


def part_of_a_cell(draw: Draw) -> Clause:
    mark, place = draw.choice("-_/"), draw.randint(1, 2)
    return Clause(
        lambda own: {"code": mark.join([own.choice(["AX", "BT", "KM"]), *map(str, own.sample(range(13, 99), 2))])},
        lambda row: [f"takes bolts of {row['code'].split(mark)[place]} mm"],
    )


def code(draw: Draw) -> Clause:
    words = {"NVY": "navy", "OLV": "olive", "BLK": "black", "WHT": "white", "CRM": "cream", "BRG": "burgundy"}
    pool = draw.sample(sorted(words), draw.randint(2, 6))
    clause = Clause(lambda own: {"colour": own.choice(pool)}, lambda row: [f"comes in {words[row['colour']]}"])
    return sometimes_blank(draw, clause)


def date(draw: Draw) -> Clause:
    pattern = draw.choice(["{0.day} {0:%B %Y}", "{0:%B} {0.day}, {0:%Y}", "{0:%A} {0.day} {0:%B}", "{0:%d/%m/%Y}"])
    clause = Clause(
        lambda own: {"due": str(datetime.date(2027, 1, 1) + datetime.timedelta(own.randrange(700)))},
        lambda row: ["arrives on " + pattern.format(datetime.date.fromisoformat(row["due"]))],
    )
    return sometimes_blank(draw, clause)


def two_cells(draw: Draw) -> Clause:
    sign, words = draw.choice([(1, "seats {} guests in all"), (-1, "leaves {} seats spare")])
    return Clause(
        lambda own: {"indoor": str(own.randint(100, 400)), "outdoor": str(own.randint(10, 90))},
        lambda row: [words.format(int(row["indoor"]) + sign * int(row["outdoor"]))],
    )


def items(draw: Draw) -> Clause:
    pool, mark = ["XS", "S", "M", "L", "XL", "XXL"], draw.choice([", ", "|", "; "])
    clause = Clause(
        lambda own: {"sizes": mark.join(sorted(own.sample(pool, own.randint(1, 4)), key=pool.index))},
        lambda row: [f"is cut in {listed(row['sizes'].split(mark))}"],
    )
    return sometimes_blank(draw, clause)


def yes_or_no(draw: Draw) -> Clause:
    (yes, no), rate = draw.choice([("yes", "no"), ("TRUE", "FALSE"), ("x", ""), ("1", "0")]), draw.uniform(0.2, 0.8)
    name, if_yes, if_no = draw.choice(
        [("waterproof", "keeps the rain out", "needs a cover"), ("folding", "packs flat", "does not pack flat")]
    )
    otherwise = [if_no] * draw.randint(0, 1)
    return Clause(
        lambda own: {name: yes if own.random() < rate else no}, lambda row: [if_yes] if row[name] == yes else otherwise
    )


def category(draw: Draw) -> Clause:
    pool = draw.sample(["garden", "kitchen", "office", "hall", "nursery"], draw.randint(3, 5))
    return Clause(
        lambda own: {"room": own.choice(pool)},
        lambda row: [f"suits the {row['room']}" + " (wipe clean only)" * (row["room"] == pool[0])],
    )


def threshold(draw: Draw) -> Clause:
    pattern, least = draw.choice(["${:,.2f}", "£{:.2f}", "{:g} euros"]), draw.randrange(400, 1600, 100)
    return Clause(
        lambda own: {"price": f"{own.randrange(20, 4000) / 2:g}"},
        lambda row: ["costs " + pattern.format(x := float(row["price"])) + " with free delivery" * (x >= least)],
    )


def comparison(draw: Draw) -> Clause:
    def cells(own: Draw) -> Row:
        width = own.randint(40, 140)
        return {"width": str(width), "depth": str(own.choice([width, own.randint(40, 140), own.randint(40, 140)]))}

    return Clause(
        cells,
        lambda row: [f"measures {row['width']} by {row['depth']} cm" + " (square)" * (row["width"] == row["depth"])],
    )


def fact_in_every_text(draw: Draw) -> Clause:
    pool, words = draw.choice(
        [
            (list(map(str, range(2, 30))), "runs for {} hours"),
            (["12", "24", "36"], "is guaranteed for {} months"),
            (["Porto", "Leeds", "Ghent", "Turin", "Malmö"], "ships from {}"),
        ]
    )
    return Clause(lambda own: {"_every": own.choice(pool)}, lambda row: [words.format(row["_every"])], False)


def fact_in_some_texts(draw: Draw) -> Clause:
    rate, words = draw.uniform(0.1, 0.7), draw.choice(["won a design award", "includes a spare cable"])
    return Clause(lambda own: {"_some": "x" * (own.random() < rate)}, lambda row: [words] * len(row["_some"]), False)


def rule_outside_the_guards(draw: Draw) -> Clause:
    rules: list[Callable[[str], bool]] = [lambda x: len(x) % 2 == 0, lambda x: x < "M", lambda x: x[-1] in "aln"]
    rule = draw.choice(rules)
    return Clause(lambda own: {}, lambda row: ["is stocked in our northern depot"] * rule(row["name"]), False)


LEARNABLE = [
    material,
    count,
    scale,
    part_of_a_cell,
    code,
    date,
    two_cells,
    items,
    yes_or_no,
    category,
    threshold,
    comparison,
]
UNLEARNABLE = [fact_in_every_text, fact_in_some_texts, rule_outside_the_guards]


class Style:
    def __init__(self, seed: int) -> None:
        self.draw = draw = Draw(seed)
        makers = [*draw.sample(LEARNABLE, draw.randint(2, 5)), *draw.sample(UNLEARNABLE, draw.choice([0, 0, 1]))]
        draw.shuffle(makers)
        self.names = [make.__name__ for make in makers]
        self.sentences: list[list[Clause]] = []
        for make in makers:
            self.sentences += [[]] * (not self.sentences or draw.random() < 0.7)
            self.sentences[-1].append(make(draw))
        self.clauses = [clause for sentence in self.sentences for clause in sentence]
        self.opening = draw.choice(["Meet the {name}.", "The {name} is by {brand}.", "{name}, from {brand}."])
        self.leads = LEADS[: draw.randint(1, 2)]

    def row(self) -> Row:
        draw = self.draw
        row = {"name": "".join(draw.sample(SYLLABLES, 3)).title(), "brand": draw.choice(["Hollin", "Kiln", "Utterly"])}
        return row | {name: value for clause in self.clauses for name, value in clause.cells(draw).items()}

    def text(self, row: Row) -> str:
        said = (
            [self.draw.choice(own) for each in clauses if (own := each.wordings(row))] for clauses in self.sentences
        )
        return " ".join(
            [self.opening.format(**row), *(f"{self.draw.choice(self.leads)} {listed(x)}." for x in said if x)]
        )

    def verdict(self, row: Row, text: str) -> str:
        """`shorter` lacks only what no cell holds."""
        if not text:
            return "held back"
        rest, lacking = text.removeprefix(self.opening.format(**row)), []
        for clause in self.clauses:
            found = [each for each in clause.wordings(row) if re.search(rf" {re.escape(each)}(\.|,| and)", rest)]
            rest = rest.replace(found[0], "", 1) if found else rest
            lacking += [clause] * bool(clause.wordings(row) and not found)
        if re.sub(rf"{'|'.join(LEADS)}|and|[ ,.]", "", rest):
            return "false"
        return "lost" if any(each.states_a_cell for each in lacking) else "shorter" if lacking else "right"


def tokenised(row: Row) -> Tokenised:
    return {name: tuple(tokenize(value)) for name, value in row.items() if value and name[0] != "_"}


class Trial:
    """Of one style: a phrasebook from some described rows, and the texts that it gives further ones."""

    def __init__(self, seed: int, described: int = 30) -> None:
        self.style = Style(seed)
        rows = [self.style.row() for _ in range(described + UNSEEN)]
        self.rows, self.texts = list(map(tokenised, rows[:described])), list(map(self.style.text, rows[:described]))
        self.unseen = rows[described:]
        self.book = self.learn(self.rows, self.texts)
        tables = [[(name, list(cell)) for name, cell in tokenised(row).items()] for row in self.unseen]
        self.written = [text for text, _ in Writer(Grammar(self.book)).by_counts(tables)]
        self.verdicts = list(map(self.style.verdict, self.unseen, self.written))

    def learn(self, rows: list[Tokenised], texts: list[str]) -> Phrasebook:
        columns = [name for name in self.unseen[0] if name[0] != "_"]
        return learn(rows, texts, language_of("en"), list(map(tokenised, self.unseen)), columns).book

    def forecast_error(self) -> float:
        """In the share of rows that are held back, as a percentage."""
        verdicts = forecast(self.learn, self.rows, self.texts, False)
        return 100 * (verdicts["held back"] / verdicts.total() - self.verdicts.count("held back") / UNSEEN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("styles", type=int, nargs="?", default=1000)
    parser.add_argument("texts", type=int, nargs="?", default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--forecasts", type=int, default=200, help="styles whose forecast is made too, which is slower")
    options = parser.parse_args()
    verdicts, errors = Counter[str](), list[float]()
    for seed in range(options.first_seed, options.first_seed + options.styles):
        trial = Trial(seed, options.texts)
        verdicts.update(trial.verdicts)
        errors += [trial.forecast_error()] if len(errors) < options.forecasts else []
    print(", ".join(f"{name} {100 * count / verdicts.total():.2f}%" for name, count in verdicts.most_common()))
    if errors:
        mean, median = statistics.fmean(errors), statistics.median(map(abs, errors))
        print(f"Forecast of rows held back, less the result: mean {mean:+.1f} points, median size {median:.1f}")


if __name__ == "__main__":
    main()
