"""The notation of a line: its words, slots and places."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from t2t.data.tokens import bare
from t2t.phrasebook.notation import CASES, FUNCTIONS, Place, Slot, notation_of, pieces_of, text_of, tokens_of

SEEDED = settings(max_examples=100, derandomize=True, deadline=None)
NAMES = st.text(min_size=1) | st.text("a|\\{}[]: ", min_size=1)
SLOTS = st.builds(
    Slot,
    NAMES,
    st.lists(st.builds("{}:{}".format, st.sampled_from(FUNCTIONS), NAMES), max_size=2).map(tuple),
    st.sampled_from(["", *CASES]),
    st.sampled_from(["", "A, B and C", "A|B|C"]),
    st.sampled_from(["", "feminine"]),
)


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("", []),
        ("The {name} [predicates].", ["The ", Slot("name"), " ", Place("predicates"), "."]),
        ("{Body (HTML)}{size [cm]}", [Slot("Body (HTML)"), Slot("size [cm]")]),
        (r"\{a\} \[b\] \\ c|d", [r"{a} [b] \ c|d"]),
        ("{count}", [Slot("count")]),
        ("{a|word:2|count}", [Slot("a", ("word:2", "count"))]),
        (r"{a|part:1:\|}", [Slot("a", ("part:1:|",))]),
        ("{a|date:'A' B 'C' d}", [Slot("a", ("date:'A' B 'C' d",))]),
        ("{a|long|A, B or C|lower}", [Slot("a", case="lower", join="A, B or C", form="long")]),
    ],
)
def test_a_line_is_words_slots_and_places(text, pieces):
    assert pieces_of(text) == pieces


@pytest.mark.parametrize("text", ["{a", "a}", "[a", "a]", "{}", "[]", "{{a}}", "{a]", "a\\"])
def test_a_bracket_without_a_partner_is_refused(text):
    with pytest.raises(ValueError, match="has no partner"):
        pieces_of(text)


def test_only_arithmetic_names_further_columns():
    [slot] = pieces_of("{a|after:b|minus:c|times:-2.5|over:d}")
    assert (slot.others, slot.is_part) == (("c", "d"), True)
    assert not Slot("a", ("minus:c", "round")).is_part


@given(pairs=st.lists(st.tuples(NAMES, SLOTS | st.builds(Place, NAMES)), max_size=3))
@SEEDED
def test_any_line_survives_its_notation(pairs):
    pieces = [piece for pair in pairs for piece in pair]
    assert pieces_of("".join(map(notation_of, pieces))) == pieces


@given(
    words=st.lists(
        st.lists(
            st.sampled_from(["{a}", "[b]", "kg", "£", "(", ")", ".", "-", "'s", "2", "の"]), min_size=1, max_size=3
        ),
        max_size=4,
    )
)
@SEEDED
def test_a_line_keeps_its_spacing_through_its_tokens(words):
    text = " ".join(map("".join, words))
    assume(not re.search(r"[]}][{[]", text))  # only a word carries glue
    assert text_of(tokens_of(pieces_of(text), pretokenized=False)) == text


def test_words_that_are_already_tokens_stay_whole():
    pieces = pieces_of("{name} -lrb- 34th [b] .")
    assert tokens_of(pieces, pretokenized=True) == [Slot("name"), "-lrb-", "34th", Place("b"), "."]
    assert "-lrb-" not in [bare(each) for each in tokens_of(pieces, pretokenized=False) if isinstance(each, str)]
