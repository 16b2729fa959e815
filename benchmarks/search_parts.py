"""What each part of the search knows that its priors do not.

python benchmarks/search_parts.py mcts|champion GAMES

Whole games cannot tell such small gains apart in an hour. So the two best moves of every close call
are played out on the real hands, which no search sees. Their true gap, less the prior's, is then
compared with each search's own correction of the prior.
"""

import sys
import time

import numpy as np
import peers
from luck import with_interval

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents._core.critic import VALUATION
from fivecrowns_env.agents._core.simulation import SearchParams, simulate
from fivecrowns_env.agents._core.tree import NODE
from fivecrowns_env.agents.networks.critic import shipped_critic
from fivecrowns_env.agents.search.mcts import MctsAgent

BASES, FIRST_SEED = {"mcts": "expert", "champion": "master"}, 3 * 10**9
CLOSE, PLAY_OUTS, DEALS = 0.6, 4, 128
USUAL, NEVER, ALWAYS = MctsAgent._PARAMS, 10**9, -1
VARIANTS = {
    "as shipped": USUAL,
    "without guessing hands": USUAL._replace(guesses=0),
    "without growing the tree": USUAL._replace(expansion=NEVER),
}


def true_gap(search: MctsAgent, game: fc.Game, actions: np.ndarray) -> float:
    """The second action's lead, played out to the round's end with the stock shuffled afresh."""
    table, random, gap = game._table.copy(), np.random.default_rng(len(game.actions)), 0.0
    networks = shipped_critic(game.rules)[0], np.zeros(1, VALUATION)[0], search._masters(game.rules)
    for _ in range(PLAY_OUTS):
        random.shuffle(table["stock"][0, : table["stock_size"][0]])
        for sign, action in zip((-1, 1), actions, strict=True):
            tree, to_the_end = np.zeros(256, NODE), SearchParams(0, ALWAYS)
            gap += sign * simulate(table[0], action, tree, *networks, to_the_end, game._packed[0])
    return gap / PLAY_OUTS


def close_calls(spec: str, games: int) -> tuple[np.ndarray, np.ndarray]:
    """A row for each: the prior's gap, the true gap, each variant's. Also each variant's time."""
    search, base = make_agent(spec), make_agent(BASES[spec])
    rows, seconds = [], np.zeros(len(VARIANTS))
    for seed in range(FIRST_SEED, FIRST_SEED + games):
        game = fc.Game(seed=seed)
        while not game.over:
            actions, leads = search._priors(view := game.view())
            if len(leads) > 1 and leads[1] > -CLOSE:
                rows.append([leads[1], true_gap(search, game, actions[:2])])
                for place, search._params in enumerate(VARIANTS.values()):
                    began, trees = time.process_time(), np.zeros((1, 2048), NODE)
                    first, second = search._simulate(view, actions[:2], DEALS, trees).mean(axis=0)
                    seconds[place] += (time.process_time() - began) * (seed > FIRST_SEED)
                    rows[-1].append(second - first)
            game.apply(base.act(view))
    return np.array(rows), seconds


if __name__ == "__main__":
    rows, seconds = close_calls(sys.argv[1], int(sys.argv[2]))
    prior, truth, *searched = rows.T
    print(f"{len(rows):,} close calls; the prior's slope is {np.polyfit(prior, truth, 1)[0]:.2f}")
    unknown, *corrections = (
        each - np.polyval(np.polyfit(prior, each, 1), prior) for each in (truth, *searched)
    )
    explained = [unknown * correction / correction.std() for correction in corrections]
    for name, own, correction, spent in zip(VARIANTS, explained, corrections, seconds, strict=True):
        print(
            f"{name}: explains {with_interval(own)} points of a gap, a change of "
            f"{with_interval(own - explained[0])}; it deserves a weight of "
            f"{own.mean() / correction.std():.2f}; {spent / len(rows) * 1e3:.1f} ms"
        )
    print(f"{2 * DEALS * len(rows) / seconds[0]:,.0f} simulations a second as shipped")
    for name, rate in peers.open_spiel_simulations().items():
        print(f"OpenSpiel's ISMCTS on gin_rummy, in {name}: {rate:,.0f}")
