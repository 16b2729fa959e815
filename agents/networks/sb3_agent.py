"""Enter a Stable-Baselines3 model as an agent."""

from typing import Any

import numpy as np
from gymnasium import spaces

from fivecrowns_env.encodings.registry import ENCODINGS, observe
from fivecrowns_env.errors import AgentError
from fivecrowns_env.view import View, action_mask


def _encoding_of(policy: Any) -> str:
    shape = policy.observation_space.shape
    names = [name for name, encoding in ENCODINGS.items() if shape == (encoding.size,)]
    if len(names) != 1:
        found = " and ".join(names) + " both have" if names else "no encoding has"
        raise AgentError(f"the model takes observations of shape {shape}: {found} that")
    own, theirs = ENCODINGS[names[0]].space(), policy.observation_space
    if not (np.array_equal(own.low, theirs.low) and np.array_equal(own.high, theirs.high)):
        raise AgentError(
            f"the model was trained on inputs from {theirs.low.min():g} to {theirs.high.max():g}, "
            f"so a wrapper changed {names[0]}. Write a class that makes the same change."
        )
    return names[0]


def _normalizer_of(model: Any) -> Any:
    """The model's own `VecNormalize`. A saved model has lost it, but shows that it had one."""
    if (found := getattr(model, "get_vec_normalize_env", lambda: None)()) is not None:
        return found
    seen = getattr(model, "_last_obs", None)  # no encoding has a slot below zero
    # An off-policy model keeps the original observations with or without one.
    was_changed = not hasattr(model, "replay_buffer") if seen is None else seen.min() < 0
    if getattr(model, "_last_original_obs", None) is not None and was_changed:
        raise AgentError(
            "the model was trained under VecNormalize, whose statistics are not in its file. "
            "Pass them as SB3Agent(model, normalize=VecNormalize.load(path, env))."
        )
    return None


class SB3Agent:
    """An agent that plays the legal action which a Stable-Baselines3 model rates highest.

    The agent uses the encoding whose size matches the model's observations.

    Args:
        model: A PPO, A2C, DQN, MaskablePPO or RecurrentPPO model, or such a model's policy.
        normalize: The `VecNormalize` under which the model was trained, if there was one. A bare
            policy and a model that was loaded from a file no longer have theirs.

    Raises:
        AgentError: If the model is of another kind, its observations fit no encoding, or it shows
            that it needs a `normalize` that was not given.
    """

    def __init__(self, model: Any, normalize: Any = None) -> None:
        self._policy = policy = getattr(model, "policy", model)
        if not hasattr(policy, "obs_to_tensor"):
            raise AgentError(f"expected a Stable-Baselines3 model, not {type(model).__name__}")
        is_rated = hasattr(policy, "q_net") or hasattr(policy, "get_distribution")
        if not is_rated or not isinstance(policy.action_space, spaces.Discrete):
            raise AgentError(
                f"SB3Agent cannot play this {type(model).__name__}. It plays PPO, A2C, DQN, "
                "MaskablePPO and RecurrentPPO models with discrete actions."
            )
        if normalize is not None and not hasattr(normalize, "normalize_obs"):
            raise AgentError(f"normalize must be a VecNormalize, not {type(normalize).__name__}")
        self._encoding = _encoding_of(policy)
        self._normalizer = _normalizer_of(model) if normalize is None else normalize
        self._memory: Any = None
        policy.set_training_mode(False)

    def reset(self, seed: int) -> None:
        """Start a new game, by clearing a recurrent model's memory.

        Args:
            seed: The game's seed for the agent. It is not used, because no move is random.
        """
        self._memory = None

    def act(self, view: View) -> int:
        """Choose the legal action that the model rates highest.

        Args:
            view: All that the seat to move knows.

        Returns:
            The action's number.

        Raises:
            AgentError: If the model has another number of actions than the view's rules.
        """
        observation = observe(view, self._encoding)
        if self._normalizer is not None:
            observation = self._normalizer.normalize_obs(observation)
        ratings = self._rate(self._policy.obs_to_tensor(observation)[0])
        ratings, mask = ratings.detach().cpu().numpy()[0], action_mask(view)
        if len(ratings) != len(mask):
            raise AgentError(f"the model has {len(ratings)} actions, and these rules {len(mask)}")
        legal = np.flatnonzero(mask)
        return int(legal[np.argmax(ratings[legal])])

    def _rate(self, observation: Any) -> Any:
        policy = self._policy
        if hasattr(policy, "q_net"):
            return policy.q_net(observation)
        if not hasattr(policy, "lstm_actor"):
            return policy.get_distribution(observation).distribution.logits
        memory = self._memory or (observation.new_zeros(policy.lstm_hidden_state_shape),) * 2
        distribution, memory = policy.get_distribution(
            observation, memory, observation.new_zeros(1)
        )
        self._memory = tuple(each.detach() for each in memory)
        return distribution.distribution.logits
