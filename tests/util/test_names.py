import pytest
from hypothesis import given
from hypothesis import strategies as st

from fivecrowns_env._util.names import printable, short_names


def test_emoji_and_scripts_stay_as_they_are_but_nothing_steers_a_terminal():
    for name in ("👩\u200d💻", "می\u200cخواهم", "山田\u3000太郎"):
        assert printable(name) == name
    assert printable("a\x1b[2J\n\u202e") == r"a\x1b[2J\n\u202e"


@pytest.mark.parametrize(
    "pattern", ["{}/" + "x" * 40, "x" * 40 + "/{}/" + "y" * 40, "x" * 40 + "{}"]
)
def test_a_cut_name_keeps_what_tells_it_apart(pattern):
    first, second = short_names([pattern.format("ann"), pattern.format("bob")], 20)
    assert "ann" in first and "bob" in second and len(first) <= 20


@given(st.lists(st.text("ab…#2", min_size=1, max_size=30), max_size=8))
def test_short_names_all_differ(names):
    assert len(set(short_names(names, 9))) == len(names)


def test_a_name_that_looks_like_a_numbered_one_clashes_with_none():
    assert len(set(short_names(["same", "same", "same#2", "same (1)"], 20))) == 4
