"""Search with `BatchEnv`: try a policy's best few moves on many guesses at the hidden cards.

python examples/batched_search.py [DEALS]

Every move is played out to the round's end by the policy itself, and all the moves meet the same
guesses (common random numbers). Put your own network in the place of `Policy`.
"""

import sys

import numpy as np

import fivecrowns_env as fc
from fivecrowns_env.eval import run_tournament

FEATURES, DRAW, TAKE, DISCARD = fc.encoding("features-v1"), 0, 1, 2


class Policy:
    """Throws whatever leaves the lowest score, and takes a card that saves some points."""

    encoding = "features-v1"

    def ratings(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        cards = FEATURES.split(observations)["cards"]
        tables, rows = np.nonzero(cards["present"])
        ratings = np.zeros(masks.shape)
        throws = DISCARD + np.rint(64 * cards["card"][tables, rows]).astype(int)
        ratings[tables, throws] = -25 * cards["score"][tables, rows]
        ratings[:, TAKE] = 5 * (cards["offered"] * cards["score_behind"]).sum(axis=1) - 3.5
        return np.where(masks, ratings, -np.inf)

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.ratings(observations, masks).argmax(axis=1)


class Search:
    def __init__(self, moves: int = 3, guesses: int = 24) -> None:
        self.policy, self.moves, self.guesses = Policy(), moves, guesses
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def act(self, view: fc.View) -> int:
        ratings = self.policy.ratings(fc.observe(view)[None], fc.action_mask(view)[None])[0]
        moves = np.argsort(-ratings, kind="stable")[: self.moves]
        moves = moves[ratings[moves] >= ratings[moves[0]] - 8]
        if len(moves) == 1:
            return int(moves[0])
        # Reading the hands is the slow part, so each guess is made once, and copied for every move.
        seeds = self.random.integers(2**63, size=self.guesses)
        guesses = fc.BatchEnv.from_views([view], self.guesses, seeds, informed=True).snapshot()
        batch = fc.BatchEnv(len(moves) * self.guesses, view.rules, view.players, autoreset=False)
        batch.restore(guesses[np.tile(np.arange(self.guesses), len(moves))])
        margins = self.play_out(batch, moves.repeat(self.guesses), view).reshape(len(moves), -1)
        gains = margins - margins[0]
        errors = gains.std(axis=1) / np.sqrt(self.guesses)
        return int(moves[np.argmax(gains.mean(axis=1) - errors)])  # a doubtful gain is no gain

    def play_out(self, batch: fc.BatchEnv, actions: np.ndarray, view: fc.View) -> np.ndarray:
        """The seat's reward at each table, each of which stops when its round ends."""
        margins, active = np.zeros(batch.num_envs), np.ones(batch.num_envs, bool)
        before = FEATURES.split(fc.observe(view))["rounds_left"]
        while active.any():
            step = batch.step(actions, active)
            margins += step.rewards[:, view.seat]
            active &= ~step.terminated & (FEATURES.split(step.observation)["rounds_left"] == before)
            actions = self.policy.act_batch(step.observation, step.action_mask)
        return margins


if __name__ == "__main__":
    deals = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    results = run_tournament(agents={"search": Search(), "policy": Policy()}, deals=deals)
    (search,) = (agent for agent in results["agents"] if agent["name"] == "search")
    low, high = search["adjusted_margin_ci"]
    print(
        f"The search beats its policy by {search['adjusted_margin']:.1f} "
        f"[{low:.1f}, {high:.1f}] points a game."
    )
