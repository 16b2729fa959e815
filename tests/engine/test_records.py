import json

import pytest
from helpers import SAMPLES, dealt, finished, play

import fivecrowns_env as fc

SAMPLE = SAMPLES / "game-v1.json"


def test_a_game_survives_its_record(tmp_path):
    game = play(dealt("4S 8H KD", "5S 9H QD", then="JS", seed=2**64 - 1, rounds=[3, 9]), "draw")
    game.save(tmp_path / "game.json")
    assert fc.Game.load(tmp_path / "game.json").view() == game.view()
    finished(game).save(tmp_path / "game.json")
    assert fc.Game.load(tmp_path / "game.json").round_results == game.round_results


def test_a_record_keeps_its_names_and_its_fault_which_forfeits_the_win(tmp_path):
    game = fc.Game.load(SAMPLES / "game-v2.json")
    assert game.totals[1] < game.totals[0] and list(game.faults) == [1] and game.winners == (0,)
    game.clone().save(tmp_path / "game.json")
    saved, stored = (
        json.loads(each.read_text()) for each in (tmp_path / "game.json", SAMPLES / "game-v2.json")
    )
    assert saved == stored


def test_a_version_one_record_opens():
    assert list(fc.Game.load(SAMPLE).totals) == json.loads(SAMPLE.read_text())["totals"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3.*Upgrade"),
        ({"faults": [5]}, "faults.0 should be"),
        ({"faults": [{"seat": 4, "move": 0, "kind": "", "cause": ""}]}, "a seat of its own"),
        ({"faults": [{"seat": 0, "move": 10**6, "kind": "", "cause": ""}]}, "a move of the game"),
        ({"opponents": ["greedy"]}, "'opponents'"),
        ({"format": "other"}, "not a game record"),
        ({"actions": ["draw", "draw"]}, "action 2, in round 1: cannot draw"),
        ({"actions": [5]}, "actions.0"),
        ({"totals": [1, 2, 3]}, r"totals\[0\] says 1"),
        ({"totals": [1, 2, 3, 4]}, r"totals\[0\] says 1"),
        ({"players": "3"}, "players should be"),
        ({"seed": "-1"}, "seed"),
        ({"names": ["a"]}, "'names'"),
        ({"rules": {"decks": 9}}, "decks"),
    ],
)
def test_a_damaged_record_names_the_place(tmp_path, change, message):
    (tmp_path / "game.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(fc.FileError, match=message):
        fc.Game.load(tmp_path / "game.json")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: SAMPLE.read_text()[:500], r"cut off at line \d+"),
        (lambda: " " * 20_000_001, "20 MB"),
        (lambda: "[" * 10**5, "nested"),
    ],
)
def test_a_cut_off_or_huge_record_is_refused(tmp_path, content, message):
    (tmp_path / "game.json").write_text(content())
    with pytest.raises(fc.FileError, match=message):
        fc.Game.load(tmp_path / "game.json")


def test_a_sampled_game_has_no_record(tmp_path):
    with pytest.raises(fc.FileError, match=r"view\.sample"):
        fc.Game().view().sample(0).save(tmp_path / "game.json")
