"""The `cards` network as a policy for MaskablePPO, for a training loop of the user's own."""

from typing import Any

import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from fivecrowns_env._core.state import MAX_PLAYERS
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.agents.networks.model_file import Model, write_model
from fivecrowns_env.encodings import features
from fivecrowns_env.encodings.raw import RAW
from fivecrowns_env.envs.gymnasium.sb3_vector import make_vec_env as make_vec_env  # for __init__
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import FULL_GAMES, Rules, RulesLike, as_rules
from fivecrowns_env.train.learners.ppo.lean import LeanCategorical
from fivecrowns_env.train.networks.cards import CardNetwork

# Stable-Baselines3's defaults for the options that would change the network.
_FIXED = {
    "net_arch": {"pi": [64, 64], "vf": [64, 64]},
    "activation_fn": nn.Tanh,
    "ortho_init": True,
    "features_extractor_class": FlattenExtractor,
}


class _Extractor(CardNetwork):
    """The network, with the methods and the shapes that Stable-Baselines3 asks for."""

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits, values = super().forward(observations)
        return logits, values[:, None]

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self(observations)[1]


class CardPolicy(MaskableActorCriticPolicy):
    """The built-in `cards` network, as a policy for MaskablePPO from sb3-contrib.

    Give the class itself to the algorithm, as in `MaskablePPO(CardPolicy, env)`, and save the
    result with `save_policy`. The environment must use the encoding "features-v1", and must not
    change the observations, so a `VecNormalize` needs `norm_obs=False`. The network is fixed, so
    options that would change it, such as `net_arch`, raise `FiveCrownsError`.
    """

    mlp_extractor: _Extractor  # type: ignore[assignment]

    def _build(self, lr_schedule: Any) -> None:
        if self.observation_space.shape != (features.FEATURES_SIZE,):
            raise FiveCrownsError("CardPolicy needs an environment with encoding='features-v1'")
        for name, default in _FIXED.items():
            if getattr(self, name) != default:
                raise FiveCrownsError(
                    f"CardPolicy has a fixed network, so it cannot take {name}. Leave that out, or "
                    "use MlpPolicy. To load a model that was saved with it, pass "
                    "custom_objects={'policy_kwargs': {}}."
                )
        self.mlp_extractor = _Extractor(int(self.action_space.n))  # type: ignore[attr-defined]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def extract_features(self, obs: Any, features_extractor: Any = None) -> Any:
        """Return the observations, or raise `FiveCrownsError` if a wrapper has changed them."""
        if obs[:, RAW.players].min() < 2 / MAX_PLAYERS:  # which no real table gives
            raise FiveCrownsError(
                "CardPolicy reads features-v1 as it is, but these observations were changed. "
                "With VecNormalize, pass norm_obs=False."
            )
        return super().extract_features(obs, features_extractor)

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> MaskableDistribution:
        return LeanCategorical().proba_distribution(latent_pi)


def save_policy(policy: Any, path: PathLike, rules: RulesLike | None = None) -> None:
    """Write a trained `CardPolicy` as a model file, which plays without torch.

    Args:
        policy: A `CardPolicy`, or a MaskablePPO model that has one.
        path: The file to write. A path that ends in `.safetensors` is then a spec of the agent.
        rules: The rules that the agent is for. The default is the rules of the model's environment.
            If there is no environment either, the agent may play every preset.

    Raises:
        FiveCrownsError: If the policy is not a `CardPolicy`.
    """
    env = getattr(policy, "env", None)
    if rules is None and env is not None and env.has_attr("rules"):
        rules = env.get_attr("rules", [0])[0]
    policy = getattr(policy, "policy", policy)
    if not isinstance(policy, CardPolicy):
        raise FiveCrownsError(f"only a CardPolicy can be saved, not a {type(policy).__name__}")
    own, others = (Rules(), FULL_GAMES) if rules is None else (as_rules(rules), ())
    write_model(path, Model(policy.mlp_extractor.export(), own, {}, others))
