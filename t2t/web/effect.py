"""What a change does to the import file."""

import difflib
from collections.abc import Callable, Sequence
from typing import Any

from t2t.data.tokens import spellings, tokenize_lines
from t2t.web.catalogue import Outcome

EXAMPLES = 3  # of each kind of difference

Marked = list[tuple[str, bool]]  # stretches of a text, and whether the other text lacks each


def effect_of(
    before: Sequence[Outcome], after: Sequence[Outcome], shown: Callable[[str], str], edited: int | None = None
) -> dict[str, Any]:
    """Of the products other than the `edited` one: how many lose, change and gain a text, with examples."""
    kinds: dict[str, list[int]] = {"lost": [], "changed": [], "gained": []}
    for index, (old, new) in enumerate(zip(before, after, strict=True)):
        if old.text != new.text and index != edited:
            kinds["gained" if not old.text else "changed" if new.text else "lost"].append(index)

    def example(index: int) -> dict[str, Any]:
        old, new = differences(shown(before[index].text), shown(after[index].text))
        return {"product": index, "before": old, "after": new, "why": after[index].written.result.held_back}

    def varied(products: list[int]) -> list[int]:
        """Products with other wording, or another reason to have none, come before a second of the same."""
        ways = [(*after[index].written.derivation, *after[index].written.causes) for index in products]
        firsts = sorted(dict(zip(reversed(ways), reversed(products), strict=True)).values())
        return list(dict.fromkeys([*firsts, *products[:EXAMPLES]]))[:EXAMPLES]

    return {kind: {"count": len(own), "examples": list(map(example, varied(own)))} for kind, own in kinds.items()}


def differences(before: str, after: str) -> tuple[Marked, Marked]:
    old, new = (spellings(tokenize_lines(text)) for text in (before, after))
    steps = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return (
        [("".join(old[start:stop]), kind != "equal") for kind, start, stop, _, _ in steps if start < stop],
        [("".join(new[start:stop]), kind != "equal") for kind, _, _, start, stop in steps if start < stop],
    )
