"""A corpus of invented people, made from a seed, for trying the commands without any data."""

import calendar
import random

_ONSETS, _RHYMES = "bdfghjklmnprstvz", ["a", "e", "i", "o", "u", "an", "el", "or", "is"]
_JOBS = ["poet", "painter", "chemist", "cellist", "botanist", "map maker", "film director", "bridge engineer"]
_PRIZES = ["Medal", "Prize", "Cup"]


def invented_people(count: int = 2000, seed: int = 0) -> list[dict[str, str]]:
    """Rows with a `text` that describes the other columns."""
    generator = random.Random(seed)
    return [_person(generator) for _ in range(count)]


def _person(generator: random.Random) -> dict[str, str]:
    def name() -> str:
        return "".join(generator.choice(_ONSETS) + generator.choice(_RHYMES) for _ in range(2)).capitalize()

    year = generator.randint(1850, 1990)
    row = {
        "name": " ".join(name() for _ in range(generator.choice([2, 2, 3]))),
        "born": f"{generator.randint(1, 28)} {generator.choice(calendar.month_name[1:])} {year}",
        "job": generator.choice(_JOBS),
    }
    if year < 1930:
        row["died"] = str(year + generator.randint(40, 90))
        text = f"{row['name']} ({row['born']} – {row['died']}) was a {row['job']}"
    else:
        text = f"{row['name']} (born {row['born']}) is a {row['job']}"
    if generator.random() < 0.7:
        row["town"] = name()
        text += f" from {row['town']}"
    if generator.random() < 0.4:
        row["award"] = f"{name()} {generator.choice(_PRIZES)}"
        text += f" who won the {row['award']}"
    return row | {"text": text + "."}
