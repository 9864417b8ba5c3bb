"""What a checkpoint's vocabularies tell about words: which are ordinary, and whether a text is English."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from tokenizers import Tokenizer

from model.pretrained import count_tokens

WORD = regex.compile(r"[\p{L}\p{M}\d]+(?:['’][\p{L}\p{M}]+)*")
_INTERJECTION = regex.compile(r"(?i)h+m+|u+[gm]*[hm]+|(?:ha)+h?|y[eu][ap]h?|nah|nope|o+ps|whoa|yikes|omg|lol|lmf?ao")
_ADJECTIVE = regex.compile(r"\p{L}{3,}(?:ous|less|ful|ive|tic|ering)")
_ADJECTIVE_OR_NAME = r"(?<=\w{4})(?:ed|ing|ish|ic|(?<![aeiou])y)"  # "Waleed", "Manish", "Garrity"
_ADVERB = regex.compile(r"\p{L}{4,}(?:[ai]b|ed|ous|ful|less|ive|ical|[ae]nt|(?<!tt)ing)ly")
MIN_FAMILIAR_SHARE = 0.6


@cache
def _identifier() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


class Lexicon:
    def __init__(self, tokenizer: Tokenizer, frequent: Sequence[str]) -> None:
        self.tokenizer = tokenizer
        self.frequent = {word.strip().lower() for word in frequent}
        self.small = {word.strip() for word in frequent if word.islower()}
        self.identifier = _identifier()

    def is_token(self, word: str) -> bool:
        return count_tokens(self.tokenizer, " " + word) == 1

    def is_ordinary(self, word: str) -> bool:
        """Common in lower case. "Barcelona" is one token and "barcelona" is not; "terrible" is."""
        stem = word.partition("'")[0]
        return self.is_surely_ordinary(word) or (word.lower() in self.small and not self.is_token(stem.capitalize()))

    def is_surely_ordinary(self, word: str) -> bool:
        """A vocabulary without capitals holds "priya" beside "waitstaff", so being frequent in it proves nothing."""
        return self.is_token(word.partition("'")[0].lower()) or bool(_INTERJECTION.fullmatch(word))

    def _is_formed(self, word: str, endings: str) -> bool:
        """From a common word and one of the `endings`."""
        stem = regex.sub(rf"(?:{endings})$", "", word)
        stems = (stem, stem + "e", regex.sub(r"(.)\1$", r"\1", stem))
        return stem != word and any(map(self.is_token, stems))

    def is_inflected(self, word: str) -> bool:
        """A participle, adverb, superlative or bare negation of a common word: "dripped", "isnt"."""
        return word.islower() and self._is_formed(word, "ed|ing|ly|est|nt")

    def is_descriptive(self, word: str) -> bool:
        """It ends as an adjective does, and is no well-known name: "Gutless" and "Bossy", but not "Harding"."""
        shaped = _ADJECTIVE.fullmatch(word) or self._is_formed(word.lower(), _ADJECTIVE_OR_NAME)
        return bool(shaped) and not self.is_token(word)

    def is_adverb(self, word: str) -> bool:
        """It ends as only an adverb does: "Regrettably" and "Annoyingly", but not "Kimberly" or "Mattingly"."""
        return bool(_ADVERB.fullmatch(word))

    def is_present_tense(self, word: str) -> bool:
        """Or a plural, of a common word: "Ratifies", "Commences"."""
        stems = (regex.sub(ending, stem, word.lower()) for ending, stem in (("s$", ""), ("es$", ""), ("ies$", "y")))
        return any(len(word) > len(stem) > 4 and self.is_token(stem) for stem in stems)

    def is_english(self, text: str) -> bool:
        """The language identifier alone takes short slang for other languages, so familiar words overrule it."""
        words = [word for word in WORD.findall(text) if not word.isdigit()]
        words = [word for word in words if word.islower()] or words  # names are foreign in any language
        familiar = sum(
            word in self.frequent or (len(word) > 4 and self.is_token(word)) for word in map(str.lower, words)
        )
        accented = any(not word.isascii() for word in words)
        if familiar >= (MIN_FAMILIAR_SHARE + 0.15 * accented) * len(words):
            return True
        return bool(dict(self.identifier.rank(text.lower()))["en"] > 0.01)
