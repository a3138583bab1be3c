"""What is known of the texts' language: CLDR's plural classes and list patterns, and languages.toml."""

import functools
import re
import tomllib
from decimal import MAX_PREC, Decimal, localcontext
from importlib import resources
from typing import Any

from t2t.errors import InputError


@functools.cache
def descriptions() -> dict[str, dict[str, Any]]:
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
        known = descriptions().get(locale.language, {"inflects": True, "verb_last": True})

        def words(name: str) -> frozenset[str]:
            return frozenset(map(str.casefold, known.get(name, "").split()))

        self.code = code
        self.locale = locale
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
        self.agreeing_predicates: bool = known.get("agreeing_predicates", True)
        self.pronouns = words("pronouns")
        self.correlatives = words("correlatives")
        self._ordinals: dict[str, str] = known.get("ordinals", {})
        self._ordinal_days: dict[str, str] = known.get("ordinal_days", self._ordinals)
        self._acronyms = frozenset(descriptions()["en"]["acronyms"].split())
        self.relatives = words("relatives")
        self.agents = words("agents")
        self.abbreviations = words("abbreviations")
        self.function_words = words("function_words") | self.verbs | self.articles | self.agreeing
        self.function_words |= self.pronouns | self.having | words("conjunctions")
        self.inflects: bool = known.get("inflects", False)
        self.verb_last: bool = known.get("verb_last", False)
        self.capital_nouns: bool = known.get("capital_nouns", False)
        self.before_vowels: dict[str, str] = known.get("before_vowels", {})
        self.before_sounds: dict[str, list[str]] = known.get("before_sounds", {})
        pairs = [*self.before_vowels.items(), *((usual, other) for usual, (other, _) in self.before_sounds.items())]
        # French `l'` may be either of two words, so it stays one of its own.
        self.usual_forms = {form: usual for usual, form in pairs if sum(form == other for _, other in pairs) == 1}
        self.placing = words("placing")
        self.proper = words("proper")
        self.uncounted = re.compile(known.get("uncounted", "(?!)"))
        self.linking = re.compile(known.get("linking", "(?!)"))
        self.speakers = words("speakers")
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

    def plural_class(self, number: str, is_ordinal: bool = False) -> str:
        with localcontext(prec=MAX_PREC):  # the rules take remainders, which fail beyond Decimal's usual 28 digits
            return (self._ordinal_rule if is_ordinal else self._plural_rule)(Decimal(number))

    def ordinal(self, number: int) -> str | None:
        ending = self._ordinals.get(self._ordinal_rule(number))
        return None if ending is None else f"{number}{ending}"

    def ordinal_day(self, day: int) -> str | None:
        ending = self._ordinal_days.get(self._ordinal_rule(day))
        return None if ending is None else f"{day}{ending}"

    def is_abbreviation(self, word: str) -> bool:
        """Whether a word in capitals keeps them: it has a digit or no vowel, or is a known one such as USB."""
        is_spelled_out = word.isascii() and not re.search("[AEIOUY]", word)
        return word.isupper() and len(word) > 1 and (is_spelled_out or not word.isalpha() or word in self._acronyms)

    @staticmethod
    def with_inner_capitals(name: str) -> str:
        """Of a name that had none, as in McAlder and O'Drisk."""
        return re.sub(r"\b(Mc|[oO]['’])(\w)(?=\w\w)", lambda match: match[1].capitalize() + match[2].upper(), name)

    def begins_with_vowel(self, words: str) -> bool | None:
        """By its sound. None if the spelling does not tell."""
        return None if self._doubtful.match(words) else bool(self._vowel.match(words.lstrip("\"'“‘($£€")))


language_of = functools.cache(Language)


def _joint(pattern: str) -> str:
    return re.sub(r"\s", " ", pattern.partition("{0}")[2].partition("{1}")[0])
