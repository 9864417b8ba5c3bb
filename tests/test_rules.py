"""Each rule, given the faulty rewrite that it exists to stop."""

import pytest
import torch

from model.attribute_model import AttributeModel
from model.catalog import find_checkpoints
from model.jobs import Options
from model.masking import Masked
from model.networks import choose_networks
from model.search import Search
from model.selection import Candidate, left_behind

NAMES_LIKE_ADJECTIVES = ["Manish", "Hamish", "Waleed", "Saeed", "Mildred", "Xiaoming", "Kipling", "Pickering"]


@pytest.fixture
def search(sentiment):
    with torch.no_grad():
        yield lambda source, **options: Search(sentiment, Masked(source), Options(**options))


@pytest.mark.parametrize(
    ("source", "rewrite", "rule"),
    [
        ("The $24 pasta was cold.", "The $24 pasta was delicious!", None),
        ("Terrible, flavorless food.", "Great, tasty food.", None),
        ("The food was AWFUL.", "The food was GREAT.", None),
        ("Priya was rude to us.", "She was kind to us.", "rare_word_lost"),
        ("Waitstaff ignored us.", "The waitstaff welcomed us.", None),
        ("Inattentive staff.", "Attentive staff.", None),
        ("The queue was awful at gate B", "The queue was short at gate C", "name_lost"),
        ("Terrible Service At Zorba Grill", "Great Service At Zorba Grill", None),
        ("When do you empty the bins?", "When do you empty the bins? When do you empty the bins? Ugh.", "repetition"),
        ("The $24 pasta was cold.", "The $42 pasta was hot.", "number_changed"),
        ("The $24 pasta was cold.", "The 24 pasta was hot.", "number_changed"),
        ("It fell to -3.5% in Q2.", "It sadly fell to 3.5% in Q2.", "number_changed"),
        ("It went from $5 to $10.", "It went from $10 to $5.", "number_changed"),
        ("It cost 5 €, sadly.", "It cost 5, happily.", "number_changed"),
        ("We waited nine days.", "We waited two days.", "number_changed"),
        ("The parcel came.", "The parcel came in 2 days.", "number_changed"),
        ("the parcel came.", "the parcel came on friday.", "date_changed"),
        ("bins go out weds this week", "bins go out this week", "date_changed"),
        ("it ships in sept", "it ships in oct", "date_changed"),
        ("It ships tomorrow.", "It ships today!", "date_changed"),
        ("Service at Best Buy was bad.", "Service at Worst Buy was bad.", "name_lost"),
        ("Zoë was rude.", "Zoe was kind.", "name_lost"),
        ("Porto beat Braga.", "Sadly, Braga beat Porto.", "name_lost"),
        ("The waiter was rude.", "The waiter Tom was kind.", "name_invented"),
        ("The tagliatelle was bad.", "The pasta was good.", "rare_word_lost"),
        ("The bedding was filthy.", "The room was spotless.", "rare_word_lost"),
        ("Death of a Hero in the Rain", "Sad Death of a Hero in the Rain", None),
        ("Awful painters, they dripped on our rug.", "Great painters, they covered our rug.", None),
        ("The food was bad.", "The food was <b>good.", "markup_changed"),
        ("Every encounter I have had with her in this shop was bad.", "Every encounter.", "content_dropped"),
        ("Is it open?", "It is open.", "content_dropped"),
        ("The food was bad.", "The food was good good.", "repetition"),
        ("She was bright and so kind.", "She was very rude and very rude.", "repetition"),
    ],
)
def test_rules(search, source, rewrite, rule):
    assert search(source).rules.broken_by(rewrite, casual=False) == rule


@pytest.mark.parametrize(
    ("source", "mode", "rewrite", "rejected"),
    [
        ("Lyon has defeated Nantes.", "opinion", "Lyon has lost to Nantes.", "fact_changed"),
        ("Lyon has defeated Nantes.", "opinion", "Sadly, Lyon has defeated Nantes.", None),
        ("The soup was cold.", "opinion", "The soup was hot.", None),
        ("The soup was cold.", "tone", "The soup was hot.", "fact_changed"),
    ],
)
def test_the_critic_guards_facts_and_lets_opinions_flip(search, source, mode, rewrite, rejected):
    found = search(source, mode=mode)
    candidate = found.pool[rewrite] = Candidate(rewrite, rewrite, 0.0, grade=2.0, similarity=1.0)
    assert (candidate in list(found.ranked(2))) == (rejected is None)
    assert candidate.rejected == rejected


@pytest.mark.parametrize(
    ("source", "rewrite", "behind"),
    [
        ("Awful hotel, and the lift was broken.", "Lovely hotel, and the lift was broken.", True),
        ("Awful hotel, and the lift was broken.", "Lovely hotel, although the lift was broken.", False),
        ("Fair hotel, although the lift was broken.", "Lovely hotel, although the lift was broken.", True),
    ],
)
def test_a_clause_may_stay_behind_only_as_a_new_concession(search, source, rewrite, behind):
    found = search(source)
    found.may_flip = True
    candidate = found.pool[rewrite] = Candidate(rewrite, rewrite, 0.0)
    list(found.ranked(3))
    assert (left_behind(candidate, 3) > 0) == behind


@torch.no_grad()
def test_a_restyling_may_drop_slang_but_not_a_name():
    formality = AttributeModel(find_checkpoints()["formality"].folder, choose_networks(torch.device("cpu")))
    for source, rewrite, rule in [
        ("Bummer, the class is full", "The class is full.", None),
        ("Priya, the class is full", "The class is full.", "name_lost"),
        ("Dezra, the class is full", "The class is full.", "name_lost"),
        ("Regulator Commences Inquiry Into Norvik", "The regulator's looking into Norvik", None),
        ("Regulator Commences Inquiry Into Norvik", "The regulator's looking into it", "name_lost"),
        ("Regrettably, the class is full.", "Sorry, the class is full.", None),
        ("Astonishingly, the class is full.", "Wow, the class is full.", None),
        *((f"{name}, the class is full", "The class is full.", "name_lost") for name in ("Kimberly", "Mattingly")),
        ("i need my tix 4 tmrw", "I need my tickets for tomorrow.", None),
        ("the class is at 4 tmrw", "The class is set for tomorrow.", "number_changed"),
        ("the class is at 4 today", "The class is set for today.", "number_changed"),
        ("i need it by 4 tmrw", "I need it for tomorrow.", "number_changed"),
        ("i need it by 4 fri", "I need it for Fri.", "number_changed"),
        ("stop by 4 dinner", "Please stop by for dinner.", None),
        ("come around 2 see me", "Come around to see me.", None),
        ("my bf is late lol", "My boyfriend is late.", None),
        ("omg mendez is late lol", "He is late.", "rare_word_lost"),
    ]:
        assert Search(formality, Masked(source), Options()).rules.broken_by(rewrite, casual=False) == rule, source


@torch.no_grad()
def test_a_capital_does_not_make_an_insult_a_name():
    toxicity = AttributeModel(find_checkpoints()["toxicity"].folder, choose_networks(torch.device("cpu")))
    for source, rewrite, rule in [
        ("Callous Directors Blame Intern for Leak", "Directors Blame Intern for Leak", None),
        ("Dithering trustees shut the hall.", "Trustees shut the hall.", None),
        ("Pea-brained trustees shut the hall.", "Trustees shut the hall.", None),
        ("Leeds-based idiots shut the hall.", "People shut the hall.", "name_lost"),
        ("Two two-faced trustees shut the hall.", "Two trustees shut the hall.", None),
        ("Two two-faced trustees shut the hall.", "Trustees shut the hall.", "number_changed"),
        ("Two faced the idiot in court.", "They faced him in court.", "number_changed"),
        ("Harding is a useless idiot.", "He is not much help.", "name_lost"),
        ("Garrity is a useless idiot.", "He is not much help.", "name_lost"),
        *((f"{name} is a useless idiot.", "He is not much help.", "name_lost") for name in NAMES_LIKE_ADJECTIVES),
        ("Manish Patel is a useless idiot.", "Patel is not much help.", "name_lost"),
        ("Skelding, you idiot, shut the hall.", "Please shut the hall.", "name_lost"),
    ]:
        assert Search(toxicity, Masked(source), Options()).rules.broken_by(rewrite, casual=False) == rule, source


@pytest.mark.parametrize(
    ("rewrite", "stays"),
    [
        ("Your lost bicycle has been found, Ms. Orlo.", True),
        ("We are pleased to tell you that your lost bicycle has been found, Ms. Orlo.", True),
        ("We are pleased to tell you that your lost bicycle has been sold, Ms. Orlo.", False),
        ("We are sorry to tell you that your lost bicycle has not been found, Ms. Orlo.", False),
    ],
)
def test_a_report_may_lose_its_loaded_frame_but_not_its_fact(search, rewrite, stays):
    found = search("We are absolutely overjoyed to tell you that your lost bicycle has been found, Ms. Orlo!")
    (candidate,) = found._admit([(rewrite, 0.0)])
    assert (candidate in list(found.ranked(1))) == stays
