"""Agents with `act_batch`, and agent objects."""

import threading

import numpy as np
import pytest
from helpers import without_timing

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.making import as_agent
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS
from fivecrowns_env.eval import compare, run_tournament
from fivecrowns_env.eval.runs.matches.dispatch import JobSize
from fivecrowns_env.eval.runs.outcomes import Played
from fivecrowns_env.play import matches

BOTS = """
import os, random, time
import numpy as np
import fivecrowns_env as fc

class Batched:
    # Each move rests on the observation, on a memory of the game, and on seeded randomness.
    encoding = "history-v1"

    def __init__(self, slip=""):
        self.games, self.slip, self.largest = {}, slip, 0

    def move(self, observation, mask, dice, memory):
        memory.append(int(observation.sum()))
        if self.slip and sum(memory) % 61 == 0:
            return 1 / 0 if self.slip == "crash" else [int(mask.argmin()), -7][sum(memory) % 2]
        legal = np.flatnonzero(mask)
        return legal[(sum(memory) + dice.randrange(3)) % len(legal)]

    def act_batch(self, observations, masks, rows):
        assert len(set(rows.table)) == len(rows)
        if len(rows) > self.largest:
            self.largest = len(rows)
            print("rows:", len(rows))
        for row in rows[rows["new_game"]]:
            self.games[row.table] = random.Random(int(row.seed)), []
        games = [self.games[table] for table in rows.table]
        return [self.move(*each, *game) for *each, game in zip(observations, masks, games)]

class Lonely(Batched):
    def act_batch(self, observations, masks, rows):
        assert len(rows) == 1
        return super().act_batch(observations, masks, rows)

class Single:
    def __init__(self, slip=""):
        self.twin = Batched(slip)

    def reset(self, seed):
        self.game = random.Random(seed), []

    def act(self, view):
        return self.twin.move(fc.observe(view, "history-v1"), fc.action_mask(view), *self.game)
"""
exec(BOTS, bots := {})
Batched, Single = bots["Batched"], bots["Single"]
SHORT = {"rules": {"rounds": [3, 4], "max_turns": 3}, "workers": 1, "luck": False}


def figures(results):
    """Without what tells two bots apart that play alike."""
    for agent in results["agents"]:
        agent["spec"] = agent["identity"] = agent["classes"] = None
    return without_timing(results)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path / "bots.py"


@pytest.mark.parametrize(("players", "fresh"), [(2, False), (3, True)])
def test_a_batch_plays_as_one_table_at_a_time_would(file, tmp_path, players, fresh):
    def played(mine, **keys):
        field = {"mine": mine, "base": "random"}
        keys |= {"deals": 60, "players": players, "fresh_deals": fresh}
        return figures(run_tournament(agents=field, **SHORT, **keys))

    alone, mine = played(Single()), Batched()
    assert played(mine) == alone == played(f"{file}:Batched", out=tmp_path / "out")
    assert mine.largest > 10
    assert int(next((tmp_path / "out" / "logs").glob("mine-*")).read_text().split()[-1]) > 10


@pytest.mark.parametrize(("slip", "deals"), [("illegal", 8), ("crash", 4)])
@pytest.mark.filterwarnings("ignore:mine. a call")
def test_a_batch_has_the_same_faults(file, slip, deals):
    batched, single = (
        run_tournament(
            agents={"mine": f"{file}:{kind}:slip={slip}", "base": "greedy"}, deals=deals, **SHORT
        )
        for kind in ("Batched", "Single")
    )
    assert 0 < batched["agents"][1]["faults"] < deals
    assert figures(batched) == figures(single)


def test_no_call_holds_two_games_of_one_deal():
    class Spy:
        encoding, largest = "history-v1", 0

        def act_batch(self, observations, masks):
            self.largest = max(self.largest, len(masks))
            return masks.argmax(axis=1)

    agents = [as_agent(spy := Spy()), make_agent("random")]
    seated = np.array([[0, 1]] * 6)
    matches.play_matches(agents, fc.Rules(rounds=(3,)), [5, 5, 5, 6, 6, 7], seated, seated)
    assert spy.largest == 3


def test_two_batched_agents_and_a_plain_one_can_meet():
    field = {"a": Batched(), "b": Batched(), "c": Single()}
    twins = {name: Single() for name in field}
    played = [run_tournament(agents=each, deals=8, **SHORT) for each in (field, twins)]
    assert figures(played[0]) == figures(played[1])


def test_an_object_in_several_seats_has_a_memory_for_each(file):
    keys = SHORT | {"players": 3, "max_deals": 25, "fresh_deals": False}
    by_object = compare("greedy", Single(), **keys)
    assert by_object["margin"] == compare("greedy", f"{file}:Single", **keys)["margin"]
    assert by_object["margin"] == compare("greedy", Batched(), **keys)["margin"]
    assert by_object["second"] == "Single object"
    assert by_object["identities"][0] and by_object["identities"][1] is None
    locked = Single()
    locked.lock = threading.Lock()
    with pytest.raises(fc.AgentError, match="more than one seat, but cannot be copied"):
        compare("greedy", locked, **keys)


def test_objects_play_in_this_process_unguarded():
    mine = Batched("crash")
    with pytest.raises(ZeroDivisionError):
        run_tournament(agents=[mine, "greedy"], **SHORT | {"workers": 2})
    for kind in (Batched, Single):
        with pytest.raises(fc.AgentError, match=r"illegal move.*(cannot |not -7)"):
            run_tournament(agents=[kind("illegal"), "greedy"], **SHORT)


@pytest.mark.parametrize("key", ["out", "scheduler"])
def test_objects_cannot_be_stored_or_sent(key, tmp_path):
    with pytest.raises(fc.FiveCrownsError, match=f"{key} cannot be used with agent objects"):
        run_tournament(agents=[Single(), "greedy"], **{key: str(tmp_path / "out")})
    assert not (tmp_path / "out").exists()


def test_a_model_object_is_checked_against_the_rules():
    model = make_agent(str(WEIGHTS / "five-crowns.safetensors"))
    with pytest.raises(fc.AgentError, match="three-thirteen"):
        run_tournament(agents=[model, "greedy"], rules="three-thirteen")


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"act_batch": lambda self, observations: 0}, "must take .observations, masks"),
        ({"act_batch": lambda self, o, m: 0, "encoding": "state-v1"}, "unknown encoding"),
        (
            {"act_batch": lambda self, o, m: m.argmax(axis=1) * 1.0},
            "integers of shape .64,., not float64",
        ),
        ({"act_batch": lambda self, o, m: m}, r"not int8 of shape \(64, 68\)"),
        ({"act_batch": lambda self, o, m: None}, "not None"),
        ({"act_batch": lambda self, o, m: (m.argmax(axis=1), None)}, "must return integers"),
        ({"acts": None}, "an object with act or act_batch"),
    ],
)
def test_a_malformed_batched_agent_is_told_what_is_wrong(members, cause):
    with pytest.raises(fc.FiveCrownsError, match=cause):
        compare(type("Mine", (), members)(), "greedy", **SHORT)


def test_a_class_is_no_object():
    with pytest.raises(fc.FiveCrownsError, match=r"as in Single\(\)"):
        compare(Single, "greedy")


def test_a_batched_class_has_act_too(file):
    game, agent, twin = fc.Game(seed=3), make_agent(f"{file}:Batched", seed=9), Single()
    twin.reset(9)
    for _ in range(20):
        action = agent.act(game.view())
        assert action == twin.act(game.view())
        game.apply(action)
    assert agent.largest == 1


@pytest.mark.parametrize(("call", "row", "largest"), [(30.0, 0.0, 1000), (0.0, 30.0, 8)])
def test_a_slow_agents_batches_grow_for_as_long_as_that_pays(call, row, largest):
    size = JobSize(2, has_bots=True)
    for _ in range(8):
        deals = list(range(asked := size.deals))
        played = Played(0, deals, None, [], [], {}, seconds=call + row * asked, batched=True)
        size.learn(played, asked, 0.4)
    assert asked == largest


@pytest.mark.parametrize(("may_stop_early", "deals"), [(False, 240), (True, 4)])
def test_slow_starts_make_long_jobs_unless_a_verdict_may_come(may_stop_early, deals):
    size = JobSize(2, has_bots=True, may_stop_early=may_stop_early)
    size.learn(Played(0, [0], None, [], [], {}, seconds=0.125, startup_seconds=3.0), 1, 0.5)
    assert size.deals == deals


def test_a_bot_that_fails_only_on_batches_is_told_once_and_loses_nothing(file):
    keys = SHORT | {"deals": 4, "fresh_deals": False}
    with pytest.warns(
        UserWarning, match=r"mine: a call with \d rows failed .crash: Assert"
    ) as told:
        lonely = run_tournament(agents={"mine": f"{file}:Lonely", "base": "greedy"}, **keys)
    sound = run_tournament(agents={"mine": Single(), "base": "greedy"}, **keys)
    assert [each.category for each in told] == [UserWarning]
    assert figures(lonely) == figures(sound)


def test_a_path_is_a_spec():
    model = WEIGHTS / "five-crowns.safetensors"
    assert compare(model, "ppo", max_deals=2, **SHORT)["margin"] == 0
