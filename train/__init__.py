"""Training with Stable-Baselines3. These names need the `train` extra."""

if __name__ != "fivecrowns_env.train":
    raise ImportError("import this package as fivecrowns_env.train")

from typing import TYPE_CHECKING

from fivecrowns_env._util.lazy import lazy_names

if TYPE_CHECKING:
    from fivecrowns_env.envs.sb3_vector import make_vec_env
    from fivecrowns_env.train.exploiter.stages import exploit
    from fivecrowns_env.train.launch import train
    from fivecrowns_env.train.learners.ppo.policy import CardPolicy, save_policy

__all__ = ["CardPolicy", "exploit", "make_vec_env", "save_policy", "train"]
# torch is imported only on demand, so that settings can be checked without it.
__getattr__ = lazy_names(
    __name__,
    {
        "CardPolicy": ".learners.ppo.policy",
        "exploit": ".exploiter.stages",
        "save_policy": ".learners.ppo.policy",
        "make_vec_env": "..envs.sb3_vector",
        "train": ".launch",
    },
)
