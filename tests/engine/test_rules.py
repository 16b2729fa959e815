import codecs

import numpy as np
import pytest

import fivecrowns_env as fc


def test_packs():
    assert len(fc.Rules.preset("five-crowns").pack()) == 116
    assert len(fc.Rules.preset("three-thirteen").pack()) == 104
    classic = fc.Rules.preset("three-thirteen-classic")
    assert [len(classic.pack(n)) // 52 for n in (2, 3, 4, 5, 8, None)] == [1, 2, 2, 3, 3, 3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"deks": 1}, "Did you mean 'decks'"),
        ({"decks": 4}, "decks.* from 1 to 3"),
        ({"decks": True}, "decks"),
        ({"rounds": []}, "rounds"),
        ({"rounds": [14]}, "from 3 to 13"),
        ({"rounds": range(10**12)}, "100 rounds"),
        ({"flush": "no"}, "true or false"),
        ({"declare": "manul"}, "Did you mean 'manual'"),
        ({"court_points": [11, 12]}, "J, Q and K"),
        ({"court_points": "123"}, "J, Q and K"),
        ({"court_points": [11, 12, 1001]}, "court_points.* from 0 to 1000"),
        ({"court_points": {11, 12, 13}}, "J, Q and K"),
        ({"rounds": "345"}, "as a list"),
        ({"rounds": [3.0]}, "as a list"),
        ({"jokers": "2"}, "from 0 to 10"),
        ({"max_turns": 0}, "max_turns"),
        ({"wild_points": -1}, "wild_points"),
    ],
)
def test_impossible_rules_name_the_cause(changes, message):
    with pytest.raises(fc.RulesError, match=message):
        fc.Rules.preset("five-crowns", **changes)


def test_numpy_numbers_become_plain_ones():
    rules = fc.Rules(decks=np.int64(1), rounds=np.arange(3, 5), max_turns=np.array(7))
    assert repr(rules) == repr(fc.Rules(decks=1, rounds=(3, 4), max_turns=7))


def test_an_unknown_preset_suggests_the_nearest():
    with pytest.raises(fc.RulesError, match="Did you mean 'five-crowns'"):
        fc.Game("fivecrowns")


def test_the_largest_deal_must_leave_a_stock():
    rules = fc.Rules.preset("three-thirteen", decks=1, jokers=1, rounds=[13])
    with pytest.raises(fc.RulesError, match="too many players"):
        fc.Game(rules, players=4)
    assert fc.Game(rules.to_dict() | {"jokers": 2}, players=4).view().stock_size == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding, newline):
    path = tmp_path / "house.toml"
    path.write_bytes(
        f'preset = "three-thirteen"{newline}rounds = [3, 4] # é{newline}'.encode(encoding)
    )
    assert fc.Rules.load(path) == fc.Rules.preset("three-thirteen", rounds=[3, 4])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"#" * 1_000_001, "too large"),
        (b"decks = ", "not valid TOML"),
        (codecs.BOM_UTF8 + b"\n\xff", "line 2"),
        (b"version = 2", "version 2"),
        (b"", "is empty"),
        ("decks =\xa01".encode(), r"The line is .*\\xa0"),
    ],
    ids=range(6),
)
def test_bad_files_name_the_cause(tmp_path, content, message):
    (tmp_path / "house.toml").write_bytes(content)
    with pytest.raises(fc.FiveCrownsError, match=message):
        fc.Rules.load(tmp_path / "house.toml")


def test_one_numbering_serves_all_actions():
    assert [fc.action(text) for text in ("draw", "Take", "discard qh", "declare JK")] == [
        0,
        1,
        58,
        133,
    ]
    assert all(fc.action(fc.action_name(number)) == number for number in range(134))
    for bad in ("discard", "draw QH", "dscard QH", ""):
        with pytest.raises(fc.IllegalAction):
            fc.action(bad)


def test_court_points_come_with_the_preset_unless_changed():
    def points(rules):
        return [fc.score(card, 3, rules).points for card in ("10H", "JS", "QD", "KC")]

    assert points("five-crowns") == [10, 11, 12, 13]
    assert points("three-thirteen") == points(fc.Rules(name="three-thirteen")) == [10] * 4
    house = fc.Rules.preset("three-thirteen", court_points=[11, 12, 13])
    assert points(house) == points(house.to_dict()) == [10, 11, 12, 13]


def test_the_best_discard_follows_court_points_that_fall_with_rank():
    rules = fc.Rules.preset(court_points=[30, 2, 1])
    assert fc.best_discard("KS QH JD 9C", 3, rules)[0] == "JD"
