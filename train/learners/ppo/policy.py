"""One small network shared by all cards. `agents._core.network` plays it without torch."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from fivecrowns_env._core.state import CARDS, DISCARD, MAX_HAND, MAX_PLAYERS
from fivecrowns_env._util.files import PathLike
from fivecrowns_env.agents._core import network
from fivecrowns_env.agents._core.network import NETWORK
from fivecrowns_env.agents.networks.graph_network import GraphNetwork
from fivecrowns_env.agents.networks.model_file import Model, write_model
from fivecrowns_env.agents.networks.tensor_file import network_from
from fivecrowns_env.encodings import features
from fivecrowns_env.encodings.raw import RAW, RAW_SIZE
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.rules import FULL_GAMES, Rules, RulesLike, as_rules
from fivecrowns_env.train.learners.ppo.lean import NEVER, LeanCategorical
from fivecrowns_env.train.learners.ppo.muon import Muon

# Stable-Baselines3's defaults for the options that would change the network.
_FIXED = {
    "net_arch": {"pi": [64, 64], "vf": [64, 64]},
    "activation_fn": nn.Tanh,
    "ortho_init": True,
    "features_extractor_class": FlattenExtractor,
}


def _split(observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    if observations[:, RAW.players].min() < 2 / MAX_PLAYERS:  # which no real table gives
        raise FiveCrownsError(
            "CardPolicy reads features-v1 as it is, but these observations were changed. "
            "With VecNormalize, pass norm_obs=False."
        )
    rows_at = RAW_SIZE + features.SUMMARY_SIZE
    rows = observations[:, rows_at:].unflatten(1, (MAX_HAND, features.ROW_SIZE))
    return observations[:, RAW_SIZE:rows_at], rows


class CardNetwork(nn.Module):
    """From `features-v1` observations to a logit for each action, and a value."""

    def __init__(self, action_count: int) -> None:
        super().__init__()
        self.action_count = action_count
        self.layers = nn.ModuleDict({name: nn.Linear(*io) for name, io in network.LAYERS.items()})
        for name, layer in self.layers.items():
            gain = {"heads": 0.01, "value_out": 0.3}.get(name, 1.0)
            nn.init.orthogonal_(layer.get_parameter("weight"), gain)
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        layers, (summary, all_rows) = self.layers, _split(observations)
        # Most hands fill few rows, so only the filled ones go through the network.
        table, place = all_rows[:, :, features.ROW.present].nonzero(as_tuple=True)
        rows = all_rows[table, place]
        wide = layers["row"](rows[:, : network.ROW_INPUTS])
        shared = layers["summary"](summary) + layers["deal"](
            observations[:, RAW.wild : RAW.to_draw]
        )
        wide = wide.add_(shared.index_select(0, table)).relu_()
        discard, take, draw = layers["heads"](layers["hidden"](wide).relu_()).unbind(1)

        offered = rows[:, features.ROW.offered] > 0
        may_declare = summary[table, features.SUMMARY.may_declare] * rows[:, features.ROW.goes_out]
        action = DISCARD + rows[:, features.ROW.card] * features.CARD_SCALE + CARDS * may_declare
        throws = observations.new_full((len(observations), self.action_count), NEVER)
        throws = throws.index_put((table, action.long()), discard)
        # Drawing keeps the hand that throwing the offered card back would; taking keeps any other.
        piles = observations.new_full((len(observations), 2, MAX_HAND), NEVER)
        piles = piles.index_put((table, (~offered).long(), place), torch.where(offered, draw, take))
        return torch.cat([piles.max(dim=2).values, throws[:, DISCARD:]], dim=1)

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        layers, (summary, rows) = self.layers, _split(observations)
        offered = rows[:, :, features.ROW.offered]
        keeps = rows[:, :, features.ROW.present] > offered
        best = torch.where(keeps, rows[:, :, features.ROW.lookahead_behind], torch.inf).argmin(
            dim=1
        )
        any_offered, offered_place = offered.max(dim=1)
        tables = torch.arange(len(rows), device=rows.device)
        best_row = rows[tables, best, : network.ROW_INPUTS]
        offered_row = rows[tables, offered_place, : network.ROW_INPUTS] * any_offered[:, None]
        hidden = layers["value_in"](torch.cat([summary, best_row, offered_row], dim=1))
        hidden = hidden.add_(layers["value_deal"](observations[:, RAW.wild : RAW.to_draw])).relu_()
        return layers["value_out"](layers["value_hidden"](hidden).relu_())

    def export(self) -> np.ndarray:
        """The weights as compiled code reads them."""
        tensors = {}
        for name, values in self.layers.named_parameters():
            layer, part = name.split(".")
            array = values.detach().cpu().numpy()
            tensors[f"{layer}_{part}"] = array if layer in network.OUTPUT_LAYERS else array.T
        return network_from(tensors, NETWORK)

    def adopt(self, weights: np.ndarray) -> None:
        """The reverse of `export`."""
        for name, values in self.layers.named_parameters():
            layer, part = name.split(".")
            array = weights[f"{layer}_{part}"][0]
            values.data.copy_(torch.tensor(array if layer in network.OUTPUT_LAYERS else array.T))


class CardPolicy(MaskableActorCriticPolicy):
    """The policy that `fivecrowns train` uses: `MaskablePPO(CardPolicy, env)`, on `features-v1`."""

    mlp_extractor: CardNetwork  # type: ignore[assignment]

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
        self.mlp_extractor = CardNetwork(int(self.action_space.n))  # type: ignore[attr-defined]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> MaskableDistribution:
        return LeanCategorical().proba_distribution(latent_pi)


class GraphPolicy(CardPolicy):
    """The policy for `raw-v1` and `history-v2`, which learns faster by Muon than by Adam."""

    def _build(self, lr_schedule: Any) -> None:
        encoding = "raw-v1" if self.observation_space.shape == (RAW_SIZE,) else "history-v2"
        self.mlp_extractor = GraphNetwork(int(self.action_space.n), encoding)  # type: ignore[attr-defined, assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.optimizer = Muon(self.parameters(), lr_schedule(1), **self.optimizer_kwargs)


def save_policy(policy: Any, path: PathLike, rules: RulesLike | None = None) -> None:
    """Write a `CardPolicy`, or a model that has one, as a `.safetensors` agent.

    It is for the rules of the model's environment. With neither that nor `rules`, it plays any.
    """
    env = getattr(policy, "env", None)
    if rules is None and env is not None and env.has_attr("rules"):
        rules = env.get_attr("rules", [0])[0]
    policy = getattr(policy, "policy", policy)
    if not isinstance(policy, CardPolicy):
        raise FiveCrownsError(f"only a CardPolicy can be saved, not a {type(policy).__name__}")
    own, others = (Rules(), FULL_GAMES) if rules is None else (as_rules(rules), ())
    write_model(path, Model(policy.mlp_extractor.export(), own, {}, others))
