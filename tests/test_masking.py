import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.habits import follow_habits, in_sentence_case, is_headline, undo_title_case
from model.masking import Masked

ATOMS = [
    "https://example.com/a_(b)?c=1&d=2",
    "www.example.org/x",
    "example.com/menu",
    "ann.lee+x@example.co.uk",
    "@ann_lee",
    "#bad_day",
    "`rm -rf *`",
    "<code>a. b</code>",
    "{name}",
    "{0}",
    "{{ user.first_name }}",
    "{count, plural, one {# item} other {# items}}",
    "${total}",
    "%s",
    "%(name)s",
    "%1$d",
    "%NAME%",
    "<%= name %>",
    "*|FNAME|*",
    "[NAME]",
    "[[name]]",
    "$name",
    ":name",
    "&amp;",
    "order_id",
    "/var/log/app.log",
    "![a cat](cat.png)",
    "寿司",
    "[SEP]",
    "<mask>",
    "<Your Name>",
    "bit.ly/abc123",
    "example.com.au:8080/~bob",
    "src/main/app.ts",
    "/api/v1/users?id=3&x=y",
]


@pytest.mark.parametrize("atom", ATOMS)
def test_an_atom_is_hidden_and_comes_back(atom):
    masked = Masked(f"It was bad at {atom}, sadly.")
    assert masked.plain == "It was bad at {1}, sadly."
    assert masked.restore("It was great at {1}!") == f"It was great at {atom}!"


@pytest.mark.parametrize(
    ("source", "plain", "rewrite", "restored"),
    [
        ("The <b>rude</b> man.", "The rude man.", "The very kind man.", "The <b>very kind</b> man."),
        ("<i>Porto</i> won.", "Porto won.", "Sadly, Porto won.", "Sadly, <i>Porto</i> won."),
        ("**Porto won.**", "Porto won.", "Sadly, Porto won!", "**Sadly, Porto won!**"),
        ("A [bad menu](http://a.b/c).", "A bad menu.", "A fine menu.", "A [fine menu](http://a.b/c)."),
        ("It was _so_ ~~bad~~.", "It was so bad.", "It was so good.", "It was _so_ ~~good~~."),
        ("It was\r\n  bad\xa0food 😞", "It was bad food", "It was good food", "It was\r\n  good\xa0food 😞"),
        ("Bad 👩‍🍳 food.", "Bad food.", "Good food.", "Good 👩‍🍳 food."),
        ("It’s “bad”.", 'It\'s "bad".', 'It isn\'t "bad".', "It isn’t “bad”."),
        ("Bad </s> <s> food.", "Bad food.", "Good food.", "Good </s> <s> food."),
        ("The caf&eacute; isn&#39;t good.", "The café isn't good.", "The café is good.", "The caf&eacute; is good."),
        ("So bad, @acme #fail", "So bad,", "So good,", "So good, @acme #fail"),
        ("[you are a fool]", "you are a fool", "you are wrong", "[you are wrong]"),
        ("The food was\nbad.", "The food was bad.", "Great food.", "Great\nfood."),
        ("a\n> bad day", "a bad day", "a good day", "a\n> good day"),
        ("a**hole, this is bull****.", "a**hole, this is bull****.", "this is wrong.", "this is wrong."),
        ("what the f*** is f*cking this", "what the f*** is f*cking this", "what is this", "what is this"),
    ],
)
def test_marks_follow_their_words(source, plain, rewrite, restored):
    assert Masked(source).plain == plain
    assert Masked(source).restore(rewrite) == restored


@pytest.mark.parametrize(
    ("source", "rewrite"),
    [
        ("Hi {name}, bad.", "Hi, good."),
        ("Hi {name}, bad.", "Hi {1} {1}, good."),
        ("@ann beat @bob.", "{2} beat {1}!"),
        ("Hi there, bad.", "Hi {1}, good."),
        ("The **very** bad food.", "The bad food."),
        ("See http://a.com now.", "See {1}now."),
    ],
)
def test_a_rewrite_that_leaves_a_span_no_place_is_refused(source, rewrite):
    assert Masked(source).restore(rewrite) is None


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text(), st.sampled_from(ATOMS), st.text(), st.sampled_from(["Sadly, {}", "{} and so on"]))
def test_protected_spans_survive_any_surroundings(before, atom, after, frame):
    masked = Masked(f"{before} so {atom} so {after}")
    assert masked.restore(masked.plain) == masked.sentence
    restored = masked.restore(frame.format(masked.plain))
    assert restored is None or atom in restored


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text())
def test_an_edit_changes_nothing_but_its_words(text):
    masked = Masked(f"so bad so {text}")
    assert masked.restore(masked.plain.replace("bad", "good", 1)) == f"so good so {text}"


@pytest.mark.parametrize(
    ("source", "rewrite", "expected"),
    [
        ("bad food", "Good food.", "good food"),
        ("BAD FOOD!", "good food!", "GOOD FOOD!"),
        ("Bad food.", "good food", "Good food."),
        ("bad food at Joe's,", "Good food at Joe's!", "good food at Joe's,"),
        ('He said "bad."', "He said it was good.", "He said it was good."),
        ("Your card expired.", "Sadly, Your card expired.", "Sadly, your card expired."),
        ("The Hague won.", "Sadly, The Hague won.", "Sadly, The Hague won."),
        ("£19 for bad soup.", "sadly, I paid £19.", "Sadly, I paid £19."),
        ("£19 for bad soup", "Sadly, I paid £19.", "sadly, i paid £19"),
        ("Bad iPhone.", "iPhone is good.", "iPhone is good."),
    ],
)
def test_habits_are_kept(source, rewrite, expected):
    assert follow_habits(source, rewrite) == expected


@pytest.mark.parametrize(
    ("source", "rewrite", "expected"),
    [
        ("Chief of Pellam Bank resigns", "CEO of Pellam Bank Quits", "CEO of Pellam Bank quits"),
        ("Teacher wins award", "Teacher Gets Award in Paris", "Teacher gets award in Paris"),
        ("Teacher Wins Award", "Teacher Gets Award", "Teacher Gets Award"),
        ("ask tom", "Please ask Tom Baker.", "Please ask Tom Baker."),
        ("ask tom", "Please ask Tom.", "Please ask Tom."),
    ],
)
def test_title_case_is_not_introduced(source, rewrite, expected):
    assert undo_title_case(source, rewrite, lambda word: word != "Paris") == expected


@pytest.mark.parametrize(
    ("rewrite", "expected"),
    [
        ("Rude NASA chief quits over Okrent's iPad", "Rude NASA Chief Quits Over Okrent's iPad"),
        ("Sadly, a chief of NASA quits over Okrent's iPad.", "Sadly, a Chief of NASA Quits Over Okrent's iPad"),
        ("the chief quits", "The Chief Quits"),
    ],
)
def test_a_headline_is_shown_as_a_sentence_and_comes_back_a_headline(rewrite, expected):
    headline = "Rude NASA Chief Quits Over Okrent's iPad"
    assert in_sentence_case(headline, ["Okrent's"]) == "Rude NASA chief quits over Okrent's iPad"
    assert follow_habits(headline, rewrite) == expected


@pytest.mark.parametrize(
    ("headline", "rewrite", "expected"),
    [
        ("Why the US Hates Us", "Why the US loves us", "Why the US Loves Us"),
        ("Plan A Is a Total Disaster", "Plan A is a total triumph", "Plan A Is a Total Triumph"),
        ("Review: The Worst Film of the Year", "Review: the best of the year", "Review: The Best of the Year"),
    ],
)
def test_a_word_keeps_each_of_its_spellings_in_a_headline(headline, rewrite, expected):
    assert follow_habits(headline, rewrite) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Lyon won at Real Madrid",
        "Real Madrid",
        "Hi Priya, I'm Tom.",
        "IT IS ALL CAPITALS",
        "I'm in New York!",
        "Thanks to Priya and Tom!",
    ],
)
def test_capitals_alone_make_no_headline(text):
    assert not is_headline(text)
