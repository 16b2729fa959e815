"""Train plain Stable-Baselines3 PPO on FiveCrowns-v0, and enter it against its untrained self.

python examples/sb3_ppo.py [STEPS]
"""

import sys

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import fivecrowns_env as fc
from fivecrowns_env.agents import SB3Agent
from fivecrowns_env.eval import run_tournament

# Short rounds give a reward every few moves, which is what plain PPO needs.
RULES = fc.Rules.preset("five-crowns", rounds=[3], max_turns=10)


class PenaliseIllegal(gymnasium.Wrapper):
    """Plain PPO ignores masks, so it has to learn what is legal before it can learn to play."""

    def step(self, action: int) -> tuple:
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, reward - info["illegal_action"], terminated, truncated, info


class Saved(SB3Agent):
    """The adapter masks the model's actions. Load only a .zip that you trust: it can run code."""

    def __init__(self, path: str) -> None:
        super().__init__(PPO.load(path, device="cpu"))


def main(steps: int) -> None:
    options = {"rules": RULES, "encoding": "raw-v1", "reward": "points", "render_mode": None}
    env = make_vec_env("FiveCrowns-v0", 16, 0, wrapper_class=PenaliseIllegal, env_kwargs=options)
    tuning = {"n_steps": 256, "batch_size": 512, "n_epochs": 4, "gamma": 0.9, "gae_lambda": 0.7}
    linear = {"net_arch": {"pi": [], "vf": [64]}}
    model = PPO("MlpPolicy", env, 0.02, policy_kwargs=linear, seed=0, device="cpu", **tuning)
    model.save("untrained.zip")
    model.learn(steps).save("trained.zip")
    agents = [
        {"name": n, "spec": f"{__file__}:Saved:path={n}.zip"} for n in ("trained", "untrained")
    ]
    results = run_tournament(agents=agents, rules=RULES, deals=250, workers=1, startup_seconds=120)
    for agent in results["agents"]:
        low, high = agent["margin_ci"]
        print(f"{agent['name']}: margin {agent['margin']:.1f} [{low:.1f}, {high:.1f}]")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 70_000)
