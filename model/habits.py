"""Gives a rewrite its source's capitals and closing punctuation."""

from collections.abc import Callable, Collection

import regex

from model.lexicon import WORD

HEADLINE_CAPITALS = 3  # after its first word
_MINOR_WORD = regex.compile(r"(?i)a[nst]?|the|and|but|n?or|for|of|in|on|to|by|vs?")
_ENDING = regex.compile(r"[.,;:!?]*$")
_COMMON_OPENER = regex.compile(r"(?:The|An?|This|That|My|Your?|Our|We|They|It)\b(?='?\p{Ll}* \p{Ll})")


def is_shouted(text: str) -> bool:
    return text.isupper() and len(regex.findall(r"\p{L}{2,}", text)) > 1


def _is_title_case(text: str) -> bool:
    long_words = [word for word in WORD.findall(text) if len(word) > 3 and word[0].isalpha()]
    return len(long_words) > 1 and all(word[0].isupper() for word in long_words)


def is_headline(text: str) -> bool:
    """In Title Case, and with more capitals than a name or two explain. "Off to Paris for Christmas!" is not."""
    words = [word for word in WORD.findall(text) if word[0].isalpha()]
    titled = all(not word.islower() or _MINOR_WORD.fullmatch(word) for word in words)
    capitals = sum(not word.islower() for word in words[1:])
    return titled and capitals >= HEADLINE_CAPITALS and not (text.isupper() or text.endswith("."))


def in_sentence_case(headline: str, names: Collection[str]) -> str:
    """An editor has seen few headlines, and its tokenizer breaks up a rare word that has a capital."""
    kept = {"I", *(word.partition("'")[0] for name in names for word in WORD.findall(name))}

    def lower(match: regex.Match[str]) -> str:
        stem = match[0].partition("'")[0]
        return match[0].lower() if match.start() and stem.istitle() and stem not in kept else match[0]

    return WORD.sub(lower, headline)


def _in_title_case(headline: str, rewrite: str) -> str:
    """A word of the headline is spelt as it was there, unless it opens only one of the two."""

    def opens(match: regex.Match[str]) -> bool:
        return not match.start() or match.string[: match.start()].endswith(": ")

    own = [match[0] for match in WORD.finditer(headline) if not opens(match)]

    def capitalise(match: regex.Match[str]) -> str:
        word = match[0]
        titled = word[0].upper() + word[1:] if word.islower() else word
        if opens(match):
            return titled
        spellings = [spelling for spelling in own if spelling.lower() == word.lower()]  # "US" and "Us"
        if spellings:
            return next((spelling for spelling in (word, titled) if spelling in spellings), spellings[0])
        return word.lower() if _MINOR_WORD.fullmatch(word) else titled

    return WORD.sub(capitalise, rewrite)


def undo_title_case(source: str, rewrite: str, is_ordinary: Callable[[str], bool]) -> str:
    """An editor that sees a headline may capitalise every word, where its source did not."""
    if source.islower() or _is_title_case(source) or not _is_title_case(rewrite):
        return rewrite
    own = set(WORD.findall(source))

    def lower(match: regex.Match[str]) -> str:
        word = match[0]
        keeps = not match.start() or word in own or word.partition("'")[0] == "I" or word[1:] != word[1:].lower()
        return word.lower() if not keeps and (word.lower() in own or is_ordinary(word)) else word

    return WORD.sub(lower, rewrite)


def follow_habits(source: str, rewrite: str) -> str:
    ending = _ENDING.search(source)
    if ending and ending[0] in (",", ";", ":"):  # a part of a longer sentence
        rewrite = _ENDING.sub(ending[0], rewrite, count=1)
    elif not regex.search(r"[.!?…][\"')]*$", source):
        rewrite = rewrite.removesuffix(".")
    elif ending and rewrite[-1:].isalnum():
        rewrite += ending[0]
    if regex.fullmatch(r"\p{Sc}?\d.*[.!?]", source) and source.islower():  # it had no place for a capital
        return rewrite[:1].upper() + rewrite[1:]
    if source.islower():
        return rewrite.lower()
    if is_shouted(source):
        return rewrite.upper()
    if is_headline(source):
        return _in_title_case(source, rewrite)
    if opener := _COMMON_OPENER.match(source):  # a frame may now come before it
        rewrite = regex.sub(rf"(?<=\p{{L}}, ){opener[0]}\b", opener[0].lower(), rewrite, count=1)
    first = regex.match(r"\p{L}+", rewrite)
    if first and source[0].isupper() and first[0].islower():
        return rewrite[0].upper() + rewrite[1:]
    if first and source[0].islower() and first[0].istitle() and first[0] != "I" and first[0] not in source:
        return rewrite[0].lower() + rewrite[1:]
    return rewrite
