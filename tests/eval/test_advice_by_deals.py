"""Advice rests on different deals, and its examples are different positions."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import dealt, play

from fivecrowns_env.coach.counting import shared_master
from fivecrowns_env.coach.mistakes import SeatedGame, find_mistakes
from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.runs.own_games import reported_mistakes, sound_games
from fivecrowns_env.eval.runs.storage.opening import open_results

AGENTS = ["greedy", "random", "expert", "ppo"]
SHORT = {"rules": {"rounds": [3, 4], "max_turns": 5}, "luck": False, "seed": 1, "workers": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Every agent plays nine games of each deal."""
    out = tmp_path_factory.mktemp("shared-deals")
    run_tournament(agents=AGENTS, players=3, deals=12, out=out, **SHORT)
    return out


def test_an_agents_ten_games_are_ten_deals_from_every_seat_and_against_every_rival(folder):
    with open_results(folder) as store:
        games = list(sound_games(store, AGENTS.index("greedy"), 10))
    assert len({seated.game._seed for seated in games}) == len(games) == 10
    assert {seated.seat for seated in games} == {0, 1, 2}
    assert {name for seated in games for name in seated.game.names} == set(AGENTS)
    assert {seated.game.names[seated.seat] for seated in games} == {"greedy"}


def test_the_report_says_how_many_deals_its_advice_rests_on(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r"On (\d+) deals?, with one game from each", page)) == {"10"}


def test_the_many_games_of_two_deals_are_two_samples(tmp_path):
    run_tournament(agents=AGENTS, deals=2, out=tmp_path, **SHORT)
    with open_results(tmp_path) as store:
        mistakes = reported_mistakes(store, "random", threads=1)
        assert len(mistakes.given_up) == 2
        assert reported_mistakes(store, "random", threads=3) == mistakes


def test_no_two_threads_share_the_coachs_agent():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(shared_master).result() is not shared_master()
    assert shared_master() is shared_master()


def test_a_rivals_faults_do_not_thin_out_the_evidence(tmp_path):
    (bot := tmp_path / "shaky.py").write_text(
        "class Bot:\n"
        "    def act(self, view):\n"
        "        assert view.drawn is None or view.drawn.rank != 9\n"
        "        return view.legal_actions[0]\n"
    )
    out = tmp_path / "out"
    results = run_tournament(agents=["greedy", str(bot)], deals=24, out=out, **SHORT)
    assert results["withdrawn"] == []
    with open_results(out) as store:
        first_games = [store.game(number) for number in store.first_games_of_deals(0, 10)]
        assert any(game.faults for game in first_games)
        games = list(sound_games(store, 0, 10))
    assert len(games) == 10
    assert not any(seated.game.faults for seated in games)


def test_a_mistake_that_is_repeated_with_one_hand_is_one_example():
    game = dealt("4S 7H 10C", "5D 8T JH", then="KD")
    for _ in range(4):  # both pass the useless king back and forth
        play(game, "take, discard KD, take, discard KD")
    mistakes = find_mistakes([SeatedGame(number=0, game=game, seat=0)])
    (bad_takes,) = (kind for kind in mistakes.kinds if kind.kind == "bad_take")
    assert bad_takes.count == 4
    assert [example.hand for example in bad_takes.examples] == [("4S", "7H", "10C")]


def test_a_repeated_hand_does_not_crowd_out_other_examples():
    stuck = dealt("4S 7H 10C", "5D 8T JH", then="KD")
    for _ in range(12):
        play(stuck, "take, discard KD, take, discard KD")
    other = play(dealt("4S 6H 9C QT 8D", "7D 8T JH 4C 6S", then="KH"), "take, discard KH")
    mistakes = find_mistakes([SeatedGame(0, stuck, 0), SeatedGame(1, other, 0)])
    (bad_takes,) = (kind for kind in mistakes.kinds if kind.kind == "bad_take")
    assert [example.game for example in bad_takes.examples] == [0, 1]
