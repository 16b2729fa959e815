"""From a margin to a mark."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fivecrowns_env._util.config_files import checked_settings
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval.classroom.marks import Anchor, MarkScale, MarkSettings, forbidden_agents


@pytest.mark.parametrize(
    ("marks", "read"),
    [
        ("random=0, greedy = 60.5,", {"random": 0, "greedy": 60.5}),
        ({"random": 0, "greedy": 6}, {"random": 0, "greedy": 6}),
        (
            "a.py:Bot=7,greedy=6,a.py:depth=2,fast=true=9,mcts:simulations=5=8",
            {"a.py:Bot": 7, "greedy": 6, "a.py:depth=2,fast=true": 9, "mcts:simulations=5": 8},
        ),
        ("", {}),
    ],
)
def test_marks_are_read(marks, read):
    assert checked_settings(MarkSettings, {"marks": marks}).marks == read


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"marks": "greedy"}, "write marks as"),
        ({"marks": "random=0,greedy=A"}, "write marks as"),
        ({"marks": "greedy=60"}, "two agents"),
        ({"marks": "greedy=60,expert=60"}, "two agents"),
        ({"marks": "greedy=60,greedy=70"}, "twice"),
        ({"marks": "random=-1,greedy=60"}, "greater than"),
        ({"marks": "random=0,greedy=nan"}, "finite"),
        ({"marks": "random=0,gredy=60"}, "Did you mean"),
        ({"marks": "random=0,mcts:simulations=100"}, "key=value"),
        ({"allow_agent": ["mastr"]}, "Did you mean"),
    ],
)
def test_bad_settings_are_refused(keys, complaint):
    with pytest.raises(FiveCrownsError, match=complaint):
        checked_settings(MarkSettings, keys)


def test_a_mark_is_interpolated_and_kept_within_the_range():
    scale = MarkScale([Anchor(0, 60), Anchor(30, 100), Anchor(-200, 10)])
    margins = [None, -999, -200, -100, 0, 10, 30, 999]
    assert [scale.mark(margin) for margin in margins] == [10, 10, 10, 35, 60, 73.33, 100, 100]
    assert scale.is_in_order


@pytest.mark.parametrize("greedy_margin", [0, 5])
def test_anchors_that_tie_or_cross_are_noticed(greedy_margin):
    scale = MarkScale([Anchor(-10, 0), Anchor(greedy_margin, 60), Anchor(0, 100)])
    assert not scale.is_in_order
    assert scale.mark(0) == scale.mark(3) == 100


@settings(max_examples=100)
@given(st.lists(st.builds(Anchor, st.integers(-3, 3), st.floats(0, 100)), min_size=1, max_size=5))
def test_a_better_margin_never_gets_a_lower_mark(anchors):
    scale = MarkScale(anchors)
    marks = [scale.mark(None), *(scale.mark(step / 7) for step in range(-28, 29))]
    assert marks == sorted(marks)
    assert marks[0] == min(anchor.mark for anchor in anchors)
    assert marks[-1] == max(anchor.mark for anchor in anchors)
    assert all(scale.mark(anchor.margin) >= anchor.mark for anchor in anchors)


def test_only_random_greedy_and_allowed_agents_are_free():
    uses = ["master", "greedy", "expert", "random", "ppo"]
    assert forbidden_agents(uses, ["expert"]) == ("master", "ppo")
