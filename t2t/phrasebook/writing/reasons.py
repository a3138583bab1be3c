"""Why a row is held back, and how its owner can answer that."""

from t2t.errors import Reason

ENOUGH = 10  # texts. From fewer, words that seem to be in no column may just not have been matched to one yet.


def unworded(what: str) -> Reason:
    return Reason.of(f"no wording for {what}", "Describe a product that has it, or add a line for it.", True)


def unshown(what: str) -> Reason:
    return Reason.of(f"no text shows {what}", "Describe a product that has this value.", True)


def unmentioned(name: str, value: str) -> Reason:
    reason = Reason.of(
        f"no text shows whether to mention {name}",
        f"Describe a product with {name} = {value}. To never mention it, delete its [fields] table in phrasebook.toml.",
    )
    reason.need = f"{name} = {value}"
    return reason


def doubted(wording: str, guard: str) -> Reason:
    cure = "Describe another such product, or delete this from the [[doubts]] in phrasebook.toml."
    return Reason.of(f'too few texts show whether "{wording}" goes with {guard}', cure, True)


def gap(sentence: str, examples: list[str], kind: str, texts: int) -> Reason:
    if texts < ENOUGH:
        cure = (
            f"The texts have {', '.join(map(repr, examples))} there. Describe more products, which differ from those."
        )
        return Reason.of(f'too few texts show what decides the missing words in "{sentence}"', cure, True)
    return Reason.of(
        f'no column holds the missing words in "{sentence}"',
        f"The texts have {', '.join(map(repr, examples))} there. Add a column for it, or more examples if one has it. "
        f"Or take [{kind}] out of phrasebook.toml.",
    )


def misshapen(name: str, is_number: bool) -> Reason:
    return Reason.of(
        f"{name} is not " + ("a number like the described rows'" if is_number else "in the described rows' form"),
        "Correct the cell, or describe a product with such a one.",
    )


def blank(name: str) -> Reason:
    return Reason.of(f"{name} is blank", "Fill it in.")


NO_OPENING = Reason.of("no opening sentence suits the cells that are filled", "Describe a product like it.", True)
NOTHING_LEARNED = Reason.of(
    "no sentence of the texts follows from its row", "Describe some products in plain sentences that say their cells."
)
TOO_FEW = Reason.of("too few cells are filled", "Fill in more of them.")
TOO_LONG = Reason.of("no text fits --max-characters", "Raise it, or require fewer fields.")
TOO_SHORT = Reason.of("its longest text is below --min-length", "Lower it.")
