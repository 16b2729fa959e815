"""Enter a Stable-Baselines3 model as an agent."""

from typing import Any

import numpy as np

from fivecrowns_env.encodings.registry import ENCODINGS, observe
from fivecrowns_env.errors import AgentError
from fivecrowns_env.view import View, action_mask


class SB3Agent:
    """Plays the legal action that a PPO, A2C, DQN or MaskablePPO model rates highest.

    Give it the model or its policy. The encoding is the one whose size the model takes.
    """

    def __init__(self, model: Any) -> None:
        self._policy = getattr(model, "policy", model)
        if not hasattr(self._policy, "obs_to_tensor"):
            raise AgentError(f"expected a Stable-Baselines3 model, not {type(model).__name__}")
        shape = self._policy.observation_space.shape
        names = [name for name, encoding in ENCODINGS.items() if shape == (encoding.size,)]
        if not names:
            raise AgentError(f"the model takes observations of shape {shape}: no encoding has that")
        self._encoding = names[0]
        self._policy.set_training_mode(False)

    def act(self, view: View) -> int:
        observation, _ = self._policy.obs_to_tensor(observe(view, self._encoding))
        if hasattr(self._policy, "q_net"):
            ratings = self._policy.q_net(observation)
        else:
            distribution = self._policy.get_distribution(observation)
            ratings = getattr(distribution, "distribution", distribution).logits
        ratings, mask = ratings.detach().cpu().numpy()[0], action_mask(view)
        if len(ratings) != len(mask):
            raise AgentError(f"the model has {len(ratings)} actions, and these rules {len(mask)}")
        legal = np.flatnonzero(mask)
        return int(legal[np.argmax(ratings[legal])])
