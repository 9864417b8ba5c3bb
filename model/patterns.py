"""The spans that a model must never see or write."""

import regex

_SUFFIXES = "com|org|net|edu|gov|io|ai|co|uk|dev|app|pdf|csv|json|txt|html|png|jpg|py|js|md|docx?|xlsx?|zip"
_URL_END = r"""(?:[^\s<>"'()\[\]]|\([^\s()]*\)|'(?=\w))*(?<![.,;:!?*_~”’])"""

# An atom takes the place of a word.
ATOM = regex.compile(
    rf"""
      (?P<ticks>`+)[^`]{{1,1000}}?(?P=ticks) | <(?P<tag>code|kbd|samp|var)\b[^<>]*>.{{0,1000}}?</(?P=tag)>
    | !\[[^\[\]]*\]\([^()]*\) | <(?:https?|mailto):[^\s<>]+>
    | \b(?:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:|tel:){_URL_END}
    | <?(?<![\w.+-])\w[\w.+'-]{{0,80}}@[\w-]+(?:\.[\w-]+)+>?
    | (?<![\w.-])(?:[\w-]{{1,63}}\.){{1,6}}(?-i:{_SUFFIXES})\b(?:[/?]\w{_URL_END})?
    | (?<!\S)(?:~?/|[a-z]:\\)[\w.-]+(?:[/\\][\w.-]+)*(?<!\.)
    | [$\#%]?(?P<braces>\{{(?!%)(?:[^{{}}]|(?&braces)){{0,200}}\}}) | <%=.{{1,200}}?%>
    | <<[\w .]{{1,60}}>> | \*\|\w+\|\*
    | %%?\w{{2,}}%%? | (?<!\d)%(?:\(\w+\)|\d\$)?[-+0]?\d*(?:\.\d+)?[sdif@](?!\w) | (?<![\w:]):[a-z_]\w+:? | \$[a-z_]\w*
    | \[\[[^\[\]]{{1,80}}\]\] | (?<!\])\[[^\[\]]{{1,40}}\](?![(\[])
    | (?<![\w&])[@\#]\w+(?:[.-]\w+)* | &(?!nbsp;)\#?\w{{1,10}}; | \b[^\W_]+(?:_+[^\W_]+)+\b | (?-i:\b__[A-Z_]+__\b)
    | (?:(?![\p{{Latin}}\p{{Common}}\p{{Inherited}}])[\p{{L}}\p{{N}}]\p{{M}}*)+
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.DOTALL,
)

TAG = r"""</?[A-Za-z][\w:-]*(?:\s(?:"[^"]*"|'[^']*'|[^<>"'])*+)?/?>"""
PICTURE = r"(?:[\p{So}\p{Extended_Pictographic}\p{Emoji_Modifier}](?<!°)[\p{M}\u200d]*)"

# A mark sits between words. An asterisk that masks a swear word is text.
MARK = regex.compile(
    rf"""
      (?<![\w*])\p{{L}}{{1,2}}(?<!\*[^*]{{0,300}})\*{{2,}}(*SKIP)(*FAIL)
    | {TAG} | \{{%.{{1,200}}?%\}} | <%.{{1,200}}?%> | &nbsp;
    | \[(?=[^\[\]]+\][(\[]) | \]\((?:[^()]|\([^()]*\))*\) | \]\[[^\[\]]*\]
    | (?<![\p{{L}}\d*])(?:[*_]+|~~)(?=[^\s*_]) | (?<=[^\s*_])(?:[*_]+|~~)(?![\p{{L}}\d*])
    | {PICTURE} | (?!\s)\p{{C}}
    """,
    regex.VERBOSE | regex.DOTALL,
)

PROTECTED = regex.compile(rf"(?P<atom>(?xis:{ATOM.pattern}))|(?xs:{MARK.pattern})")
