"""What is known of the texts' language: CLDR's plural classes and list patterns, and languages.toml."""

import functools
import re
import tomllib
from collections.abc import Sequence
from decimal import Decimal
from importlib import resources
from typing import Any

from t2t.errors import InputError

TELLING_SHARE = 0.25  # of a sample's words are function words, in the language that it is in
PLAUSIBLE = 5  # languages by the letters, of which one function word may choose. Finnish has `on` in every sentence.


@functools.cache
def _descriptions() -> dict[str, dict[str, Any]]:
    return tomllib.loads(resources.files(__package__).joinpath("languages.toml").read_text("utf-8"))


class Language:
    """languages.toml explains the attributes. Of a language that it lacks, the worst is assumed."""

    PLURAL_CLASSES = frozenset(["zero", "one", "two", "few", "many", "other"])

    def __init__(self, code: str, pretokenized: bool = False) -> None:
        import babel

        try:
            locale = babel.Locale.parse(code.replace("-", "_"))
        except (ValueError, babel.UnknownLocaleError):
            raise InputError(
                f"There is no language with the code {code!r}. Give one such as en, de or pt-BR."
            ) from None
        known = _descriptions().get(locale.language, {"inflects": True, "verb_last": True})

        def words(name: str) -> frozenset[str]:
            return frozenset(map(str.casefold, known.get(name, "").split()))

        self.code = code
        self.pretokenized = pretokenized
        self.verbs = words("verbs")
        self.plurals = words("plurals")
        self.referring = words("referring")
        self.copulas = words("copulas")
        self.having = words("having")
        self.negations = words("negations")
        self.retracting = words("retracting")
        self.indefinite = words("indefinite")
        self.articles = words("articles") | self.indefinite
        self.agreeing = words("agreeing")
        self.contractions = words("contractions")
        self.by_sound = words("by_sound")
        self.of_any_gender = words("of_any_gender")
        self.agreeing_predicates: bool = known.get("agreeing_predicates", True)
        self.pronouns = words("pronouns")
        self.correlatives = words("correlatives")
        self.ordinals = words("ordinals")
        self.relatives = words("relatives")
        self.agents = words("agents")
        self.abbreviations = words("abbreviations")
        self.function_words = words("function_words") | self.verbs | self.articles | self.agreeing
        self.function_words |= self.pronouns | self.having | words("conjunctions")
        self.inflects: bool = known.get("inflects", False)
        self.verb_last: bool = known.get("verb_last", False)
        self.capital_nouns: bool = known.get("capital_nouns", False)
        self.before_vowels: dict[str, str] = known.get("before_vowels", {})
        self.placing = words("placing")
        self.proper = words("proper")
        self.uncounted = re.compile(known.get("uncounted", "(?!)"))
        self.with_the = re.compile(known.get("with_the", "(?!)"))
        self._vowel = re.compile(known.get("vowel", "(?!)"))
        self._doubtful = re.compile(known.get("doubtful", "(?!)"))
        self._plural_rule = locale.plural_form
        self._ordinal_rule = locale.ordinal_form
        patterns = locale.list_patterns["standard"]
        self.comma, self.conjunction = (_joint(patterns.get(name, "{0}, {1}")) for name in ("middle", "2"))
        self.comma = f" {self.comma}" if pretokenized else self.comma
        self.join = f"A{self.comma}B{self.conjunction}C"
        self.conjunctions = words("conjunctions") | {self.conjunction.strip()}

    @property
    def factless(self) -> frozenset[str]:
        """Words that never state a cell, though few texts can make it look so."""
        return self.articles | self.pronouns | self.agreeing | self.referring | self.conjunctions

    def may_agree(self, form: str) -> bool:
        """Of a language that is not described, any short word may be an article or a pronoun."""
        is_short = not self.function_words and form.isalpha() and len(form) <= 3
        known = (self.agreeing, self.pronouns, self.referring, self.verbs, self.plurals)
        return is_short or any(form in words for words in known)

    def add_agreeing(self, words: set[str], pronouns: set[str]) -> None:
        """What the texts have shown of a language that is not described."""
        self.agreeing |= words
        self.function_words |= words
        self.pronouns |= pronouns

    def plural_class(self, number: str, is_ordinal: bool = False) -> str:
        return (self._ordinal_rule if is_ordinal else self._plural_rule)(Decimal(number))

    def begins_with_vowel(self, words: str) -> bool | None:
        """By its sound. None if the spelling does not tell."""
        return None if self._doubtful.match(words) else bool(self._vowel.match(words.lstrip("\"'“‘($£€")))


def _joint(pattern: str) -> str:
    return re.sub(r"\s", " ", pattern.partition("{0}")[2].partition("{1}")[0])


def identify_language(words: Sequence[str]) -> str:
    """From the words of the texts that are no values. Function words tell more surely than letters do in so few."""

    def share(code: str) -> float:
        return sum(map(Language(code).function_words.__contains__, words)) / max(len(words), 1)

    likeliest = max(_descriptions(), key=share)
    is_telling = share(likeliest) >= TELLING_SHARE
    if is_telling and len(Language(likeliest).function_words.intersection(words)) > 1:
        return likeliest
    import babel
    import py3langid  # it takes most of a second

    ranked = [code for code, _ in py3langid.rank(" ".join(dict.fromkeys(words))) if babel.localedata.exists(code)]
    return likeliest if is_telling and likeliest in ranked[:PLAUSIBLE] else ranked[0]
