"""`master`'s second network, and how it is fitted."""

import numpy as np
import pytest
import torch
from helpers import PRESETS

import fivecrowns_env as fc
from fivecrowns_env.agents.builtin.master import master_network
from fivecrowns_env.agents.networks.afterstates import AfterstateAgent
from fivecrowns_env.train.fit.refiner.lessons import lessons_from
from fivecrowns_env.train.fit.refiner.network import RefinerNetwork, fit_refiner
from fivecrowns_env.train.fit.refiner.playouts import play_out


def fresh_lessons(rules, decisions, seed=977):
    return lessons_from(play_out(rules, 2, seed, decisions), rules, 2, seed)


def loss_of(weights, lessons):
    network = RefinerNetwork(weights)
    network.load(weights)
    with torch.no_grad():
        return network.loss(lessons).item()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.slow
def test_the_shipped_refiner_lessens_the_first_networks_errors_on_fresh_games(preset):
    rules = fc.Rules.preset(preset)
    lessons, shipped = fresh_lessons(rules, 20_000), master_network(rules)
    untrained = RefinerNetwork(shipped).export()
    assert loss_of(shipped, lessons) < loss_of(untrained, lessons)


def test_fitting_learns_its_lessons_and_keeps_the_first_network():
    rules = fc.Rules()
    lessons, shipped = fresh_lessons(rules, 4000), master_network(rules)
    fitted = fit_refiner(shipped, [lessons] * 10, seed=0)
    assert loss_of(fitted, lessons) < loss_of(RefinerNetwork(shipped).export(), lessons)
    assert np.array_equal(fitted["wide_weight"], shipped["wide_weight"])


def test_the_refiner_changes_only_moves_that_the_first_network_finds_close():
    shipped = master_network(fc.Rules())
    unrefined = shipped.copy()
    unrefined["refiner_window"] = 0
    master, first_network, gaps = AfterstateAgent(shipped), AfterstateAgent(unrefined), []
    for seed in range(5):
        game = fc.Game(seed=seed)
        while not game.over:
            action, moves = master.act(game.view()), first_network.analyse(game.view())
            if action != moves[0].action:
                gaps += [moves[0].value - move.value for move in moves if move.action == action]
            game.apply(action)
    assert gaps and max(gaps) <= shipped["refiner_window"].item() + 1e-4
