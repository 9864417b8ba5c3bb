"""Gives a rewrite its source's capitals and closing punctuation."""

import regex

_ENDING = regex.compile(r"[.,;:!?]*$")


def is_shouted(text: str) -> bool:
    return text.isupper() and len(regex.findall(r"\p{L}{2,}", text)) > 1


def follow_habits(source: str, rewrite: str) -> str:
    ending = _ENDING.search(source)
    if ending and ending[0] in (",", ";", ":"):  # a part of a longer sentence
        rewrite = _ENDING.sub(ending[0], rewrite, count=1)
    elif not regex.search(r"[.!?…][\"')]*$", source):
        rewrite = rewrite.removesuffix(".")
    elif ending and rewrite[-1:].isalnum():
        rewrite += ending[0]
    if source.islower():
        return rewrite.lower()
    if is_shouted(source):
        return rewrite.upper()
    first = regex.match(r"\p{L}+", rewrite)
    if first and source[0].isupper() and first[0].islower():
        return rewrite[0].upper() + rewrite[1:]
    if first and source[0].islower() and first[0].istitle() and first[0] != "I" and first[0] not in source:
        return rewrite[0].lower() + rewrite[1:]
    return rewrite
