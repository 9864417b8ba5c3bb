from hypothesis import given, settings
from hypothesis import strategies as st

from model.config import Attribute
from model.selection import Candidate, choose_rising, cost

SCALE = Attribute(name="scale", max_grade=4)
CEILING = Attribute(name="ceiling", ceiling=True)


def candidate(grade, log_prob=-1.0, **fields):
    return Candidate(str(grade), str(grade), log_prob, grade, **fields)


@settings(derandomize=True)
@given(st.lists(st.tuples(st.floats(-4, 4), st.floats(-40, 0)), min_size=1, max_size=12))
def test_grades_chosen_together_never_fall(pool):
    grades = [c.grade for c in choose_rising(SCALE, [candidate(*fields) for fields in pool], SCALE.grades)]
    assert len(grades) == 9
    assert grades == sorted(grades)


def test_neighbouring_grades_get_different_texts_where_they_can():
    chosen = choose_rising(SCALE, [candidate(1.5), candidate(2.4, log_prob=-8)], [1, 2])
    assert [c.grade for c in chosen] == [1.5, 2.4]


def test_variety_never_breaks_a_ceiling():
    chosen = choose_rising(CEILING, [candidate(-3), candidate(-1.9)], [-3, -2])
    assert [c.grade for c in chosen] == [-3, -3]


def test_a_much_likelier_flip_beats_a_smaller_edit():
    small, likely = candidate(2, -5, lost=0.1, added=0.1), candidate(2, -3, lost=0.4, added=0.3)
    assert cost(SCALE, likely, 2) < cost(SCALE, small, 2)
    assert cost(CEILING, likely, 2) > cost(CEILING, small, 2)  # there the words carry what must stay


def test_a_clause_left_behind_loses_to_a_whole_flip():
    mixed, whole = candidate(-3, clause_grades=[-4, 3]), candidate(-3.6, clause_grades=[-4, -3])
    assert cost(SCALE, whole, -3) < cost(SCALE, mixed, -3)
