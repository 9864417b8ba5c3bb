"""The spans that a model must never see or write."""

import regex

BLOCK_TAGS = (
    "html|head|title|meta|link|body|div|p|br|hr|h[1-6]|[uod]l|li|d[td]|table|t[rdh]|thead|tbody|tfoot|caption|"
    "blockquote|section|article|header|footer|nav|main|aside|figure|figcaption|form|option|details|summary|"
    "button|label|select"
)
_INLINE_TAGS = "[abiqsu]|em|strong|span|small|big|mark|su[bp]|del|ins|abbr|cite|font|time|img|wbr|input|code"
_SUFFIXES = (
    "com|org|net|edu|gov|io|ai|co|uk|de|fr|ca|eu|dev|app|pdf|csv|json|txt|html|png|jpg|py|[jt]s|md|docx?|xlsx?|zip"
)
_URL_END = r"""(?:[^\s<>"'()\[\]]|\([^\s()]*\)|'(?=\w))*(?<![.,;:!?*_~”’])"""
_BRACES = r"\{(?!%)(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}+\}){0,200}+\}){0,200}+\}"

# An atom takes the place of a word.
_ATOM = rf"""
      (?<![\w`])(?P<ticks>`++)[^`]{{1,1000}}+(?P=ticks) | <(?P<tag>code|kbd|samp|var)\b[^<>]*>.{{0,1000}}?</(?P=tag)>
    | !\[[^\[\]]*+\]\([^()]*+\) | <(?:https?|mailto):[^\s<>]+>
    | \b(?:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:|tel:){_URL_END}
    | <?(?<![\w.+-])\w[\w.+'-]{{0,80}}@[\w-]+(?:\.[\w-]+)+>?
    | (?<![\w./-])(?:[\w-]{{1,63}}+[./]){{0,6}}[\w-]{{1,63}}+\.
      (?-i:(?:{_SUFFIXES})(?:\.[a-z]{{2}})?|[a-z]{{2,}}(?=/\w))\b(?::\d+)?(?:[/?\#][\w~]{_URL_END})?
    | (?<!\S)(?:~?/|[a-z]:\\)\w{_URL_END}
    | [$\#%]?{_BRACES} | <%=.{{1,200}}?%> | <<[\w .]{{1,60}}>> | \*\|\w+\|\*
    | <(?!(?:{BLOCK_TAGS}|{_INLINE_TAGS})[ >])(?P<field>[a-z]\w*)[\w ]{{0,40}}>(?!.{{0,1000}}</(?P=field)>)
    | %%?\w{{2,}}%%? | (?<!\d)%(?:\(\w+\)|\d\$)?[-+0]?\d*(?:\.\d+)?[sdif@](?!\w)
    | (?<![\w:]):[a-z_]\w+:? | (?<![\w$])\$[a-z_]\w*
    | \[\[[^\[\]]{{1,80}}\]\] | (?<!\])\[[^\s\[\]]{{1,40}}(?:[ ][^\s\[\]]{{1,20}})?\](?![(\[])
    | (?<![\w&])[@\#]\w+(?:[.-]\w+)* | &(?!nbsp;)\#?\w{{1,10}}; | \b[^\W_]++(?:_++[^\W_]++)+\b | (?-i:\b__[A-Z_]+__\b)
    | (?:(?![\p{{Latin}}\p{{Common}}\p{{Inherited}}])[\p{{L}}\p{{N}}]\p{{M}}*)+
"""

TAG = r"""</?[A-Za-z][\w:-]*(?:\s(?:"[^"]*"|'[^']*'|[^<>"'])*+)?/?>"""
PICTURE = r"(?:[\p{So}\p{Extended_Pictographic}\p{Emoji_Modifier}](?<!°)[\p{M}\u200d]*)"
_EMPHASIS = r"(?<![\p{L}\d*_])(?:[*_]++|~~)(?=[^\s*_])"

# A mark sits between words. Asterisks that close nothing mask a swear word, and are text.
_MARK = rf"""
      {TAG} | \{{%.{{1,200}}?%\}} | <%.{{1,200}}?%> | &nbsp;
    | \]\((?:[^()]|\([^()]*+\)){{0,2000}}+\) | \]\[[^\[\]]*+\] | [\[\]]
    | (?=[*_~])(?:{_EMPHASIS} | (?<=[^\s*_])(?<=[.!?]|{_EMPHASIS}.{{1,300}})(?:[*_]++|~~)(?![\p{{L}}\d]))
    | {PICTURE} | (?!\s)\p{{C}}
"""

PROTECTED = regex.compile(rf"(?P<atom>(?i:{_ATOM})) | {_MARK}", regex.VERBOSE | regex.DOTALL)

# The line that opens or closes a letter.
GREETING = (
    r"(?i:(?:hi|hello|hey|dear|good[ ](?:morning|afternoon|evening))\b(?:[ ]\S+){0,3}"
    r"|(?:\w+[ ])?(?:thanks|regards|wishes|sincerely)|thank[ ]you|cheers|best),"
)
