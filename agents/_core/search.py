"""A search's compiled part: read the hidden hands, and simulate each root move on every deal."""

from typing import NamedTuple

from fivecrowns_env._core.intrinsics import copy_record, scratch
from fivecrowns_env._core.jit import compiled
from fivecrowns_env._core.reading import CHAIN, run_chain, start_chain, write_deal
from fivecrowns_env._core.rng import random_word
from fivecrowns_env._core.sampling import deal_hidden
from fivecrowns_env._core.state import TABLE, Array, record
from fivecrowns_env.agents._core.master import master_choices
from fivecrowns_env.agents._core.simulation import WORKSPACE, rate_by_expert, simulate

# What one tree keeps between the stages of a move's search. It starts as zeros.
SEARCHER = record(deals="i8", chain=CHAIN, workspace=WORKSPACE)


class Networks(NamedTuple):
    """Arrays of one record of weights each. Without a master, the expert plays in its place."""

    typical_players: Array
    critics: Array
    masters: Array


@compiled
def rate_root(views: Array, masters: Array, choices: Array, packed: Array) -> None:
    """Fill in the mover's priors in points: the master's if one is given, else the expert's."""
    if len(masters):
        master_choices(masters[0], views[0], choices[0], packed[0])
    else:
        rate_by_expert(views[0], choices[0], packed[0])


@compiled
def simulate_deals(
    views: Array,
    actions: Array,
    seed: int,
    tree: Array,
    searchers: Array,
    networks: Networks,
    sweeps: int,
    outcomes: Array,
    packed: Array,
) -> None:
    """Fill `outcomes[deal, action]` with the `OUTCOME` of a simulation.

    The chain that reads the hands makes `sweeps` between two deals, and with 0 the deals are blind.
    The critic sees only the hands that are dealt here.
    """
    deal, searcher, view, rules = scratch(TABLE), searchers[0], views[0], packed[0]
    player, critic = networks.typical_players[0], networks.critics[0]
    workspace = searcher.workspace
    for row in range(len(outcomes)):
        if sweeps == 0:
            copy_record(deal, view)
            deal_hidden(deal, view.seat, random_word(seed, row), rules)
        else:
            if searcher.deals == 0:
                start_chain(searcher.chain, player, view, view.seat, seed, rules)
            else:
                run_chain(searcher.chain, player, sweeps, rules)
            write_deal(searcher.chain, deal)
        searcher.deals += 1
        for column, action in enumerate(actions):
            outcome = outcomes[row, column]
            simulate(deal, action, tree, critic, networks.masters, workspace, outcome, rules)
