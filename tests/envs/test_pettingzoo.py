import pickle
from collections import Counter

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as checks
from pettingzoo.utils.wrappers import TerminateIllegalWrapper

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

SHORT = fc.Rules.preset("five-crowns", rounds=[3, 4], max_turns=6)
DRAW, TAKE, ABSENT = fc.action("draw"), fc.action("take"), fc.action("discard AS")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test")


@pytest.mark.parametrize(
    ("name", "encoding"), [("five_crowns", "features-v1"), ("three_thirteen", "history-v1")]
)
def test_the_registered_forms_pass_pettingzoos_own_tests(name, encoding):
    def make(form, **options):
        return pettingzoo.make(form, f"fivecrowns/{name}-v0", encoding=encoding, **options)

    for form in ("aec", "parallel"):
        env = make(form)
        env.reset()
        assert env.game.rules == fc.Rules.preset(name.replace("_", "-"))
        assert env.observation_space("player_0")["observation"] == fc.encoding(encoding).space()
    checks.api_test(make("aec", rules=SHORT, players=3))
    checks.parallel_api_test(make("parallel", rules=SHORT, players=3))
    checks.seed_test(lambda: make("aec"), 20)
    checks.parallel_seed_test(lambda: make("parallel"), 20)
    checks.state_test(make("aec"), make("parallel"))


def test_the_functions_pass_pettingzoos_own_tests():
    checks.render_test(lambda render_mode: fc.env(render_mode=render_mode, on_illegal="replace"))

    class Module:
        parallel_env = fc.parallel_env

        def env(max_cycles):
            return fc.env(on_illegal="replace", max_cycles=max_cycles)

    checks.max_cycles_test(Module)


def test_the_state_has_every_hand_from_the_seat_to_move():
    env = fc.env(players=3)
    env.reset(seed=4)
    env.step(DRAW)
    env.step(env.view().legal_actions[0])
    hands = fc.split_state(env.state())["hands"]
    for place, seat in enumerate((1, 2, 0)):
        held = Counter(card.number for card in env.game.view(seat).hand)
        assert {card: hands[place, card] for card in hands[place].nonzero()[0]} == held


@pytest.mark.parametrize("flags", ["truncations", "terminations"])
@pytest.mark.parametrize("stopped", [(0, 1, 2), (0,), (1,)])
def test_an_episode_that_a_wrapper_stops_retires_every_agent(flags, stopped):
    env = fc.env(players=3)
    env.reset(seed=0)
    for seat in stopped:
        getattr(env, flags)[f"player_{seat}"] = True
    retired = []
    for agent in env.agent_iter(10):
        seen, _, terminated, truncated, _ = env.last()
        assert terminated == (flags == "terminations" and int(agent[-1]) in stopped)
        retired += [agent] * (terminated or truncated)
        env.step(None if terminated or truncated else seen["action_mask"].argmax())
    assert sorted(retired) == env.possible_agents
    assert len(env.game.actions) == 2 * stopped[0]
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(None)


def test_a_wrapper_can_end_the_game_at_an_illegal_action():
    env = TerminateIllegalWrapper(fc.env(), illegal_reward=-1)
    env.reset(seed=0)
    env.step(ABSENT)
    earned = {}
    for agent in env.agent_iter(5):
        earned[agent] = env.last()[1]
        env.step(None)
    assert earned == {"player_0": -1, "player_1": 0}


def test_only_the_plain_aec_form_raises_at_an_illegal_action():
    plain, strict = fc.env(), fc.parallel_env(on_illegal="raise")
    for env, action in ((plain, ABSENT), (strict, {"player_0": ABSENT})):
        env.reset(seed=0)
        with pytest.raises(fc.IllegalAction, match="draw or take"):
            env.step(action)
    env = pettingzoo.make("aec", "fivecrowns/five_crowns-v0")
    env.reset(seed=0)
    env.step(ABSENT)
    assert env.game.actions == (DRAW,)
    assert env.last()[4] == {"illegal_action": True}
    with pytest.raises(fc.IllegalAction, match="from 0 to 67"):
        env.step(68)
    env.step(env.view().legal_actions[-1])
    assert env.infos["player_0"] == {"illegal_action": False}


def test_the_parallel_form_plays_the_movers_action_and_pays_everyone():
    env, greedy = fc.parallel_env(SHORT, players=3), make_agent("greedy")
    game, earned = fc.Game(SHORT, 3, seed=2), np.zeros(3)
    seen, infos = env.reset(seed=2)
    while env.agents:
        for seat, agent in enumerate(env.agents):
            view = game.view(seat)
            assert np.array_equal(seen[agent]["observation"], fc.observe(view))
            assert tuple(seen[agent]["action_mask"].nonzero()[0]) == (view.legal_actions or (DRAW,))
            flags = {"to_move": seat == game.player, "illegal_action": False}
            assert infos[agent] == flags | {"totals": game.totals}
        action = greedy.act(game.view())
        actions = dict.fromkeys(env.agents, TAKE) | {f"player_{game.player}": action}
        seen, rewards, terminations, truncations, infos = env.step(actions)
        game.apply(action)
        earned += list(rewards.values())
        assert list(terminations.values()) == [game.over] * 3
        assert not any(truncations.values())
    totals = np.array(game.totals)
    assert earned == pytest.approx(((totals.sum() - totals) / 2 - totals) / 10)
    assert all(each["action_mask"].sum() == 1 for each in seen.values())
    assert infos["player_1"] == {"to_move": False, "illegal_action": False, "totals": game.totals}


def test_the_parallel_form_reports_a_replaced_action_once():
    env = fc.parallel_env()
    env.reset(seed=0)
    env.step({"player_0": DRAW})
    for actions, flags in (({"player_0": DRAW}, [True, False]), ({"player_1": DRAW}, [False] * 2)):
        assert [info["illegal_action"] for info in env.step(actions)[4].values()] == flags
    assert pickle.loads(pickle.dumps(env)).view() == env.view()


def test_bad_input_to_the_parallel_form_names_its_cause():
    env = fc.parallel_env(max_cycles=1)
    with pytest.raises(RuntimeError, match=r"call reset\(\) first"):
        env.step({})
    env.reset(seed=0)
    for actions in ({"player_1": DRAW}, DRAW):
        with pytest.raises(fc.IllegalAction, match="an action for player_0"):
            env.step(actions)
    assert all(env.step({"player_0": DRAW})[3].values())
    with pytest.raises(RuntimeError, match="the game is over"):
        env.step({"player_0": DRAW})
    with pytest.raises(ValueError, match="Did you mean 'raise'"):
        fc.parallel_env(on_illegal="rase")
    with pytest.raises(ValueError, match="max_cycles must be"):
        fc.parallel_env(max_cycles=0)
