import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.sentences import MAX_WORDS, split_text

FRAGMENTS = [
    "The",
    "food",
    " ",
    " ",
    ". ",
    "!",
    "\n",
    "\r\n",
    "\n\n",
    "- ",
    "# ",
    "```",
    "<p>",
    "<b>",
    "|",
    "😀",
    "{a}",
]


def sentences(text, keep=()):
    return [piece.text for piece in split_text(text, keep) if piece.is_sentence]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=150).map("".join))
def test_joining_the_pieces_gives_the_text_back(text):
    assert "".join(piece.text for piece in split_text(text)) == text
    assert all(sentence.strip() for sentence in sentences(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It was bad. We left!  Why?", ["It was bad.", "We left!", "Why?"]),
        ("it was bad. we left", ["it was bad.", "we left"]),
        (
            "Dr. J. Lee paid $4.50 at 9 a.m. on Jan. 3. It hurt.",
            ["Dr. J. Lee paid $4.50 at 9 a.m. on Jan. 3.", "It hurt."],
        ),
        ('He said "no!" and left. "Fine." So did I.', ['He said "no!" and left.', '"Fine."', "So did I."]),
        ("well... it was fine", ["well... it was fine"]),
        ("The waiter at\nLuigi's was rude and\r\nslow.", ["The waiter at\nLuigi's was rude and\r\nslow."]),
        ("Hi Ann,\nYour order is late.\r\n\r\nBye", ["Hi Ann,", "Your order is late.", "Bye"]),
        ("Bad day\r\n\r\nlong wait", ["Bad day", "long wait"]),
        (
            "# Title\nbad food\n- slow staff\n2. cold tea\n> loud",
            ["Title", "bad food", "slow staff", "cold tea", "loud"],
        ),
        ("| a b | c d |\n|---|---|\n| bad | good |", ["a b", "c d", "bad", "good"]),
        ("<p class='x'>Bad <b>food</b>.</p><p>Slow<br>staff</p>", ["Bad <b>food</b>.", "Slow", "staff"]),
        ("Run it.\n```py\nx = 1. Bad\n\ny\n```\nIt fails.", ["Run it.", "It fails."]),
        ("<style>p { color: red }</style><!-- Bad. -->Good.", ["Good."]),
        ("Use `a. B | c` and {{ x | upper }}. Done.", ["Use `a. B | c` and {{ x | upper }}.", "Done."]),
        ('See <a title="One. Two">this</a> now.', ['See <a title="One. Two">this</a> now.']),
        ("Great food\nTerrible service\nNever again", ["Great food", "Terrible service", "Never again"]),
        ("Yesterday in Paris,\nJo met with\nThe Times.", ["Yesterday in Paris,\nJo met with\nThe Times."]),
        ("I hated\nLuigi's cold\npasta.", ["I hated\nLuigi's cold\npasta."]),
        ("> bad food and\n> slow staff.\n> Never.", ["bad food and\n> slow staff.", "Never."]),
        (
            "Gen. Lee left at 5 p.m. Monday on plan B. It failed.",
            ["Gen. Lee left at 5 p.m. Monday on plan B.", "It failed."],
        ),
        ("[Bob]: The food was bad.\n\n[1]: http://a.b/c", ["[Bob]: The food was bad."]),
        ("Use the <style> tag. It is bad.", ["Use the <style> tag.", "It is bad."]),
        ("---\ntitle: Bad\n---\nRun:\n\n    pip install x\n\nIt fails.", ["Run:", "It fails."]),
        ("Great! 😀 We **loved it.** Bye.", ["Great! 😀", "We **loved it.**", "Bye."]),
    ],
)
def test_splits_where_a_reader_would(text, expected):
    assert sentences(text) == expected


def test_a_keep_string_is_never_split():
    assert sentences("Try Yum! Foods today. Bye.", ["Yum! Foods"]) == ["Try Yum! Foods today.", "Bye."]


def test_a_long_sentence_is_cut_at_its_clauses():
    parts = sentences("the soup was cold and thin, " * 30 + "sadly.")
    assert all(len(part.split()) <= MAX_WORDS for part in parts)
    assert all(part.endswith(",") for part in parts[:-1])
