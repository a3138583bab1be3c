"""Which language the texts are in."""

from collections.abc import Sequence

from t2t.data.markup import without_markup
from t2t.phrasebook import values
from t2t.phrasebook.language import descriptions, language_of
from t2t.phrasebook.learning.constants import MOST_TEXTS, ODDS, SELDOM
from t2t.phrasebook.values import Row
from t2t.phrasebook.words import plain_words


def identify_language(rows: Sequence[Row], texts: Sequence[str]) -> str:
    """By the words that are in no cell, since names are in any language.

    Function words tell more surely than letters do in so few, unless a neighbouring language has them too.
    """
    import babel

    words: list[str] = []
    for row, text in zip(rows[:MOST_TEXTS], texts, strict=False):
        own = {word for tokens in row.values() for word in plain_words(values.text_of(tokens))}
        words += (word for word in plain_words(without_markup(text)) if word not in own and not word[0].isdigit())
    known = {code: _function_words(code) for code in descriptions()}
    likeliest = max(known, key=lambda code: (sum(map(known[code].__contains__, words)), code == "en"))
    shared = known[likeliest].intersection(words)
    is_telling = sum(map(shared.__contains__, words)) >= SELDOM * len(words)
    if not words or (is_telling and len(shared) > 2 and not language_of(likeliest).inflects):
        return likeliest
    import py3langid  # it takes most of a second

    codes = ((_CLDR_CODES.get(code, code), score) for code, score in py3langid.rank(" ".join(dict.fromkeys(words))))
    scores = {code: score for code, score in reversed(list(codes)) if babel.localedata.exists(code)}
    # Letters tell little in a few words, so a known function word counts too. English is the likeliest beforehand.
    return max(scores, key=lambda x: scores[x] + ODDS * (len(known.get(x, set()) & set(words)) + 2 * (x == "en")))


_CLDR_CODES = {"tl": "fil", "pcm": "en"}  # a few English words are often taken for Nigerian Pidgin


def _function_words(code: str) -> set[str]:
    """Without loading its locale."""
    names = ("function_words", "verbs", "articles", "indefinite", "agreeing", "pronouns", "having", "conjunctions")
    return {word for name in names for word in descriptions()[code].get(name, "").split()}
