"""A search in plain Python: try each likely move on the same sampled hands, and keep the best.

python examples/plain_search.py [DEALS]

The policy plays each try out to the end of the round, in every seat. Put your own bot in its place.
"""

import random
import statistics
import sys

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import run_tournament

POLICY = "greedy"


class Search:
    def __init__(self, samples: int = 24) -> None:
        self.policy = make_agent(POLICY)
        self.samples = samples
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.random = random.Random(seed)

    def act(self, view: fc.View) -> int:
        usual = self.policy.act(view)
        others = [action for action in likely_actions(view) if action != usual]
        if not others:
            return usual

        # Every move meets the same hands and the same stock, so most of the luck cancels out.
        seeds = [self.random.getrandbits(63) for _ in range(self.samples)]
        games = [view.sample(seed, informed=True) for seed in seeds]
        usual_margins = [self.play_out(game, usual) for game in games]
        best, best_gain = usual, 0.0
        for action in others:
            margins = [self.play_out(game, action) for game in games]
            gains = [new - old for new, old in zip(margins, usual_margins, strict=True)]
            # Playouts are noisy, so a move must win by more than its standard error.
            sure_gain = statistics.mean(gains) - statistics.stdev(gains) / self.samples**0.5
            if sure_gain > best_gain:
                best, best_gain = action, sure_gain
        return best

    def play_out(self, sampled: fc.Game, action: int) -> float:
        """Play an action and the rest of the round. Return the mover's margin for that round."""
        game = sampled.clone()
        seat, rounds = game.player, len(game.round_results)
        game.apply(action)
        while len(game.round_results) == rounds:
            game.apply(self.policy.act(game.view()))
        scores = game.round_results[-1].scores
        rivals_mean = (sum(scores) - scores[seat]) / (len(scores) - 1)
        return rivals_mean - scores[seat]


def likely_actions(view: fc.View) -> list[int]:
    """Both pick-ups, or the two discards that leave the best hand."""
    if view.phase == "draw":
        return list(view.legal_actions)
    return [fc.action(f"discard {row.card}") for row in fc.rate_discards(view)[:2]]


if __name__ == "__main__":
    deals = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    results = run_tournament(agents={"search": Search(), "policy": POLICY}, deals=deals)
    (search,) = (agent for agent in results["agents"] if agent["name"] == "search")
    low, high = search["adjusted_margin_ci"]
    print(
        f"The search beats its policy by {search['adjusted_margin']:.1f} "
        f"[{low:.1f}, {high:.1f}] points a game."
    )
