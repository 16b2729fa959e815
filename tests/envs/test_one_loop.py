"""The single environment plays in the compiled loop, and builds its `Game` only when asked."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

import fivecrowns_env as fc
from fivecrowns_env._seeds import agent_seed
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import run_tournament

SHORT = {"rounds": [3, 4], "max_turns": 3}
LONG = {"rounds": [13] * 40}  # far longer than a table's first log


class Lowest:
    def act(self, view):
        return view.legal_actions[0]


def make(**options):
    return gymnasium.make("FiveCrowns-v0", **options).unwrapped


def play_out(env):
    """Play the lowest legal action to the end, and return the observations and the rewards."""
    seen, is_over = [], False
    while not is_over:
        observation, reward, is_over, _, _ = env.step(env.action_masks().argmax())
        seen.append((observation.tobytes(), reward))
    return seen


@pytest.mark.parametrize("opponent", ["random", Lowest()])
def test_a_long_game_that_nobody_watched_is_the_game_played_by_hand(opponent):
    env = make(rules=LONG, opponents=[opponent], seat=0)
    env.reset(seed=3)
    rewards = [reward for _, reward in play_out(env)]

    game = fc.Game(LONG, seed=3)
    rival = make_agent("random", agent_seed(3, 0)) if opponent == "random" else opponent
    while not game.over:
        mover = Lowest() if game.player == 0 else rival
        game.apply(mover.act(game.view()))
    assert len(game.actions) > 512
    assert env.game.actions == game.actions
    assert sum(rewards) == pytest.approx((game.totals[1] - game.totals[0]) / 10)


def test_a_game_that_is_held_keeps_up_and_outlives_its_episode():
    env = make(rules=SHORT)
    env.reset(seed=0)
    held = env.game

    play_out(env)
    assert held.over

    env.reset(seed=1)
    assert held.over and not env.game.over


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alone_with_its_own_opponents(clone):
    original = make_agent("expert")
    env = make(rules=LONG, opponents=[original, Lowest()])
    env.reset(seed=2)
    env.step(0)
    twin = clone(env)
    expected = play_out(env)

    original.parameters(env.rules)["ideas"] = 0  # the loop reads these in place
    assert play_out(twin) == expected


def test_after_an_opponents_error_the_learner_cannot_move_for_it():
    class Broken:
        def act(self, view):
            raise KeyError("mine")

    env = make(opponents=[Broken()], seat=0)
    env.reset(seed=0)
    env.step(0)
    with pytest.raises(KeyError, match="mine"):
        env.step(env.action_masks().argmax())
    with pytest.raises(gymnasium.error.ResetNeeded, match="since the last step failed"):
        env.step(0)
    env.reset(seed=0)
    assert not env.step(0)[4]["illegal_action"]


def test_an_illegal_move_is_blamed_on_its_own_table():
    class SlipsAtTheThird:
        def act_batch(self, observations, masks):
            return np.where(np.arange(len(masks)) == 2, -1, masks.argmax(axis=1))

    envs = gymnasium.make_vec("FiveCrowns-v0", 4, opponents=[SlipsAtTheThird()], seat=1)
    with pytest.raises(fc.AgentError, match=r"table 2: the opponent in seat 0 failed: .*not -1"):
        envs.reset(seed=0)


def test_a_class_with_both_methods_plays_by_act_batch_though_it_names_no_encoding():
    class Both:
        def act(self, view):
            raise AssertionError("it was asked for one move")

        def act_batch(self, observations, masks):
            self.slots = observations.shape[1]
            return masks.argmax(axis=1)

    run_tournament(agents=[both := Both(), "random"], rules=SHORT, deals=2, luck=False)
    assert both.slots == fc.encoding("features-v1").size


def test_an_action_applied_to_the_environments_game_is_refused_at_the_next_step():
    env = gymnasium.make("FiveCrowns-v0")
    env.reset(seed=0)
    env.unwrapped.game.apply("draw")
    with pytest.raises(gymnasium.error.ResetNeeded, match="clone"):
        env.step(fc.action("take"))
    env.reset(seed=0)
    env.unwrapped.game.clone().apply("draw")
    assert not env.step(fc.action("take"))[4]["illegal_action"]
