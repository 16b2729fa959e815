import pickle
import warnings

import gymnasium
import numpy as np
import pettingzoo
import pytest
from batch_seeds import AsTable
from helpers import tables
from hypothesis import given, settings

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.envs.gymnasium.seat_options import seat_options
from fivecrowns_env.envs.gymnasium.seat_tables import SeatTables
from fivecrowns_env.eval import luck

MIX = [
    fc.Rules(rounds=[3, 6]),
    fc.Rules.preset("three-thirteen", rounds=[5, 4], declare="manual", tie_break=True, max_turns=6),
]


def games_of(batch):
    return [
        fc.Game(*each, seed=int(s)) for each, s in zip(batch.variants, batch.seeds, strict=True)
    ]


def test_a_mixed_batch_plays_teaches_and_judges_as_single_games_do():
    batch = fc.BatchEnv(12, MIX, [2, 4], encoding="history-v2", luck=True, threads=2)
    step, master, expert = batch.reset(), make_agent("master"), make_agent("expert")
    games, summed, finished = games_of(batch), step.luck.copy(), 0
    assert sorted(game.players for game in games) == [2] * 6 + [4] * 6
    for turn in range(150):
        values, experts = batch.action_values("master"), batch.actions_of("expert")
        assert (np.isfinite(values) == step.action_mask).all()
        for row, view in enumerate(game.view() for game in games):
            assert (step.observation[row] == fc.observe(view, "history-v2")).all()
            assert experts[row] == expert.act(view)
            assert all(values[row, move.action] == move.value for move in master.analyse(view))
            assert values[row, master.act(view)] == values[row].max()
        actions = experts if turn % 5 else batch.actions_of("random")
        step = batch.step(actions)
        for row, game in enumerate(games):
            rounds = len(game.round_results)
            game.apply(actions[row])
            assert step.round_over[row] == (len(game.round_results) > rounds)
            assert not step.rewards[row, game.players :].any()
            if game.over:  # this step's luck is the next game's deal
                assert summed[row, : game.players] == pytest.approx(np.sum(luck(game), axis=0))
                games[row], summed[row], finished = games_of(batch)[row], 0, finished + 1
        summed += step.luck
    assert finished >= 12 and not batch.observe().luck.any()


def test_values_rest_on_the_movers_view_alone():
    batch = fc.BatchEnv(64, MIX, [2, 3])
    batch.reset()
    for _ in range(20):
        batch.step(batch.actions_of("greedy"))
        before, state = batch.action_values(), batch.state()
        batch.resample(1)
        assert (batch.action_values() == before).all() and (batch.state() != state).any()


def test_a_step_still_unpacks_and_has_no_luck_unless_asked():
    _, _, _, _, _, totals = step = fc.BatchEnv(2).reset()
    assert totals is step.totals and step.luck is None
    assert pickle.loads(pickle.dumps(step)).round_over.tolist() == [False, False]


def test_a_snapshot_takes_its_rules_to_another_row():
    batch = fc.BatchEnv(2, MIX, encoding="history-v2")
    first = batch.reset()
    step = batch.restore(pickle.loads(pickle.dumps(batch.snapshot([1, 1]))))
    assert batch.variants == [(MIX[1], 2)] * 2 and (step.observation == first.observation[1]).all()
    with pytest.raises(fc.FiveCrownsError, match="other rules"):
        fc.BatchEnv(2, MIX[0]).restore(batch.snapshot())


def test_an_agent_that_cannot_teach_is_refused():
    (batch := fc.BatchEnv(1)).reset()
    with pytest.raises(fc.AgentError, match="has no values"):
        batch.action_values("expert")


def test_a_masked_array_cannot_hide_a_row():
    (batch := fc.BatchEnv(4)).reset()
    with pytest.raises(IndexError):
        batch.snapshot(np.ma.masked_greater([0, 4], 3))


@given(tables())
@settings(max_examples=25)
def test_history_v2_is_history_v1_and_the_rules(table):
    rules, players = table
    view, encoding = fc.Game(rules, players).view(), fc.encoding("history-v2")
    seen, pack = fc.observe(view, encoding), rules.pack(players)
    assert seen[:475].tolist() == fc.observe(view, "history-v1").tolist()
    parts = {
        name: values.tolist() for name, values in encoding.split(seen).items() if name != "seats"
    }
    for name in ("flush", "all_wild", "last_turn", "joker_points", "max_turns"):
        assert parts[name] == getattr(rules, name)
    assert (parts["decks"], parts["jokers"]) == (pack.count("KS"), pack.count("JK"))
    assert parts["court_points"] == list(rules.court_points)
    assert parts["max_wilds"] == (14 if rules.max_wilds == "any" else rules.max_wilds)
    assert parts["manual"] == (rules.declare == "manual")


@pytest.mark.parametrize("share_known", [0, 0.3, 1])
def test_advantages_are_each_seats_own(share_known):
    dice, steps, gamma, decay = np.random.default_rng(0), 30, 0.9, 0.7
    movers, ended = dice.integers(3, size=(steps, 5)), dice.random((steps, 5)) < 0.15
    values, rewards = dice.normal(size=(steps, 5)), dice.normal(size=(steps, 5, 3))
    last_values = np.where(dice.random((5, 3)) < share_known, dice.normal(size=(5, 3)), np.nan)

    def by_definition(step, table):
        seat, earned = movers[step, table], 0
        for later in range(step, steps):
            if later > step and movers[later, table] == seat:
                ahead = values[later, table] + decay * by_definition(later, table)
                return earned + gamma * ahead - values[step, table]
            earned += rewards[later, table, seat]
            if ended[later, table]:
                return earned - values[step, table]
        return np.nan_to_num(earned + gamma * last_values[table, seat] - values[step, table])

    expected = [[by_definition(step, table) for table in range(5)] for step in range(steps)]
    given = {"last_values": last_values} if share_known else {}
    found = fc.advantages(movers, values, rewards, ended, gamma, decay, **given)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert found.all() == (share_known == 1)


def test_last_values_of_the_movers_alone_are_refused():
    with pytest.raises(fc.FiveCrownsError, match=r"tables × players, which is \(1, 2\), not \(1,"):
        fc.advantages([[0]], [[0]], [[[0, 0]]], [[False]], last_values=[0.5])


class Last:
    def act(self, view):
        return view.legal_actions[-1]


class First:
    encoding = "raw-v1"

    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)


def test_a_pool_of_every_kind_plays_as_in_single_environments():
    pool = fc.Pool(["expert", First(), Last()])
    options = {"opponents": [pool, "greedy", pool], "rules": {"rounds": [3], "max_turns": 3}}
    ours = gymnasium.make_vec("FiveCrowns-v0", 6, **options)
    theirs = gymnasium.make_vec("FiveCrowns-v0", 6, "sync", **options)
    theirs.envs = [AsTable(env, row) for row, env in enumerate(theirs.envs)]
    results, drawn = [env.reset(seed=3) for env in (ours, theirs)], set()
    for _ in range(40):
        (seen, *_, info), (expected, *_, expected_info) = results
        assert (seen == expected).all() and (info["opponents"] == expected_info["opponents"]).all()
        drawn |= set(map(tuple, info["opponents"].tolist()))
        results = [env.step(info["action_mask"].argmax(axis=1)) for env in (ours, theirs)]
    assert drawn == {(left, 0, right) for left in range(3) for right in range(3)}


def test_a_pools_weights_count_at_once():
    pool = fc.Pool(["expert", "greedy", "random"], weights=[2, 1, 0])
    envs = gymnasium.make_vec("FiveCrowns-v0", 1500, opponents=[pool], encoding="raw-v1")
    shares = np.bincount(envs.reset(seed=0)[1]["opponents"][:, 0], minlength=3) / 1500
    assert shares[:2] == pytest.approx([2 / 3, 1 / 3], abs=0.04) and shares[2] == 0
    pool.weights[:] = 0, 0, 1
    assert (envs.reset()[1]["opponents"] == 2).all()
    for bad in ([1, 2], [0, 0, 0], [2, -1, 0], [1, np.nan, 1], "abc"):
        with pytest.raises(fc.AgentError, match="needs 3 weights"):
            pool.weights = bad


def test_house_rules_change_the_game_that_was_named(tmp_path):
    (file := tmp_path / "house.toml").write_text("rounds = [3, 4]")
    wanted = fc.Rules.preset("three-thirteen", rounds=[3, 4])
    for rules in ({"rounds": [3, 4]}, file):
        assert gymnasium.make("ThreeThirteen-v0", rules=rules).unwrapped.rules == wanted
        assert gymnasium.make_vec("ThreeThirteen-v0", 1, rules=rules).get_attr("rules") == (wanted,)
        (table := pettingzoo.make("aec", "fivecrowns/three_thirteen-v0", rules=rules)).reset()
        assert table.unwrapped.game.rules == wanted


@pytest.mark.parametrize("obeys", [True, False])
def test_a_learner_that_ignores_the_mask_is_warned_once(obeys):
    one = gymnasium.make("FiveCrowns-v0", encoding="raw-v1", opponents=["random"]).unwrapped
    many = gymnasium.make_vec("FiveCrowns-v0", 8, encoding="raw-v1")
    one.reset(seed=0), many.reset(seed=0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(500):
            many.step(many.action_masks().argmax(axis=1) * obeys)
            if one.step(one.action_masks().argmax() * obeys)[2]:
                one.reset()
    assert sum("action mask" in str(each.message) for each in caught) == 2 * (not obeys)


def test_a_reset_undoes_the_rules_that_a_restore_brought():
    batch = fc.BatchEnv(4, MIX, luck=True)
    first = batch.reset(0)
    batch.restore(batch.snapshot()[[0] * 4])
    again = batch.reset(0)._replace(rewards=None)
    assert (again.observation == first.observation).all() and (again.luck == first.luck).all()


def test_tables_of_several_sizes_seat_each_of_their_opponents():
    lineups = [["greedy"], ["greedy", "expert"], ["expert", "greedy", "master"]]
    variants = [seat_options({"rounds": [9]}, each, seat=0) for each in lineups]
    mixed = SeatTables(3, variants, 1)
    alone = [SeatTables(1, [each], 1) for each in variants]
    step, steps = mixed.reset(0), [each.reset(seed) for seed, each in enumerate(alone)]
    for _ in range(4):
        assert (step.observation == np.concatenate([each.observation for each in steps])).all()
        actions = step.action_mask.argmax(1)
        step, steps = mixed.step(actions), [t.step(actions[[i]]) for i, t in enumerate(alone)]


@pytest.mark.parametrize(("seat", "gamma"), [(-1, 1), (2, 1), (0.5, 1), (0, 5)])
def test_advantages_refuse_a_seat_or_a_discount_out_of_range(seat, gamma):
    with pytest.raises(fc.FiveCrownsError, match="from 0 to 1"):
        fc.advantages([[seat]], [[0]], [[[0, 0]]], [[True]], gamma)
