"""Compiled loops hand whole tables to agents and encodings, which may use only the seat's part."""

import gymnasium
import numpy as np
import pytest
from helpers import BUILT_IN, PRESETS, positions

import fivecrowns_env as fc
from fivecrowns_env._core.state import JOKER, MAX_PLAYERS
from fivecrowns_env._seeds import agent_seed, entrant_seed
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents._core.players import choose_for_view
from fivecrowns_env.agents.compiled import Roster, is_compiled
from fivecrowns_env.encodings.registry import ENCODINGS
from fivecrowns_env.envs.gymnasium.vector import GymVectorEnv
from fivecrowns_env.play.matches import play_matches

COMPILED = [spec for spec in BUILT_IN if is_compiled(make_agent(spec))]
SHORT = fc.Rules.preset(rounds=[4, 9], max_turns=12)


def varied_positions():
    """Each preset and way to declare, and a small pack whose stock is reshuffled."""
    for seed, preset in enumerate(PRESETS):
        for players, declare in ((2, "auto"), (3, "manual")):
            rules = fc.Rules.preset(preset, rounds=[3, 7, 11], declare=declare, max_turns=12)
            yield from positions(fc.Game(rules, players, seed), seed, greediness=0.8)
    crowded = fc.Rules.preset(rounds=[13], decks=1, max_turns=12)
    yield from positions(fc.Game(crowded, 4), greediness=0.2)


def alike_tables(game, seat):
    """The real table, and three that differ from it only in hidden hands, stock and seed."""
    all_jokers = game._table.copy()  # a peek at a rare card seldom shows in a fair deal
    all_jokers["stock"] = all_jokers["hands"][0, np.arange(MAX_PLAYERS) != seat] = JOKER
    return [game._table, *(game.view(seat).sample(seed)._table for seed in (1, 2)), all_jokers]


def test_the_tables_compared_really_hide_different_cards():
    differs, reshuffled = [], False
    for game in varied_positions():
        real, redealt, *_ = alike_tables(game, game.player)
        differs.append([(real[key] != redealt[key]).any() for key in ("hands", "stock", "seed")])
        reshuffled |= real["reshuffles"][0] > 0
    assert np.mean(differs, axis=0).min() > 0.9 and reshuffled


@pytest.mark.parametrize("spec", COMPILED)
def test_a_compiled_agents_move_ignores_hidden_cards(spec):
    agent = make_agent(spec)
    for seed, game in enumerate(varied_positions()):
        agent.reset(seed)
        from_view, roster = agent.act(game.view()), Roster([agent], game.rules)
        for table in alike_tables(game, game.player):
            players = roster.new_players()
            players["seed"] = seed
            assert choose_for_view(players, table, roster.rows, game._packed) == from_view


@pytest.mark.parametrize("name", ENCODINGS)
def test_an_observation_ignores_hidden_cards(name):
    for game in varied_positions():
        for seat in range(game.players):
            from_view = fc.observe(game.view(seat), name)
            for table in alike_tables(game, seat):
                assert np.array_equal(ENCODINGS[name]._write(table, seat, game._packed), from_view)


@pytest.mark.parametrize("spec", COMPILED)
def test_a_compiled_match_is_the_game_played_from_views(spec):
    agents, seeds = [make_agent(spec) for _ in range(3)], np.arange(12)
    seated = np.tile([0, 1, 2], (len(seeds), 1))
    results, actions = play_matches(agents, SHORT, seeds, seated, seated)
    from_views = []
    for seed in seeds.tolist():
        game = fc.Game(SHORT, 3, seed)
        for seat, agent in enumerate(agents):
            agent.reset(entrant_seed(seed, seat, seat))
        while not game.over:
            game.apply(agents[game.player].act(game.view()))
        assert np.array_equal(results.scores[seed], game.round_scores)
        from_views += game.actions
    assert list(actions) == from_views


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("spec", COMPILED)
def test_a_vector_table_is_the_game_played_from_views(spec, encoding):
    options = {"rules": SHORT, "opponents": spec, "seat": 0, "encoding": encoding}
    vector = gymnasium.make_vec("FiveCrowns-v0", num_envs=12, **options)
    assert isinstance(vector, GymVectorEnv)
    games = [fc.Game(SHORT, 2, seed) for seed in range(12)]
    opponents = [make_agent(spec, agent_seed(seed, 0)) for seed in range(12)]
    greedy = make_agent("greedy")
    vector.reset(seed=0)
    while playing := [row for row, game in enumerate(games) if not game.over]:
        actions = [0 if game.over else greedy.act(game.view()) for game in games]
        observations = vector.step(actions)[0]
        for row in playing:
            game = games[row]
            game.apply(actions[row])
            while not game.over and game.player != 0:
                game.apply(opponents[row].act(game.view()))
            assert np.array_equal(observations[row], fc.observe(game.view(0), encoding))
