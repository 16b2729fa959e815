"""Load the compiled code that bots commonly call, so that their forks need not."""

import functools
from collections.abc import Callable

from fivecrowns_env._core.jit import call_if_cached
from fivecrowns_env.actions import action
from fivecrowns_env.agents.specs import make_built_in
from fivecrowns_env.beliefs import hand_chances
from fivecrowns_env.discard_ratings import rate_discards
from fivecrowns_env.encodings.registry import ENCODINGS, observe
from fivecrowns_env.game import Game
from fivecrowns_env.scoring import best_discard, score
from fivecrowns_env.view import View, action_mask

_FAST_AGENTS = ("random", "greedy", "expert", "ppo", "master")


def _view_after_drawing() -> View:
    """Return the view of a player who has just drawn in a new game, and must discard."""
    game = Game()
    game.apply(action("draw"))
    return game.view()


def _move_of_built_in(name: str, view: View) -> int:
    """Make the built-in agent of this name, and return its action for the view."""
    return make_built_in(name, "").act(view)


_COMMON_CALLS: list[Callable[[View], object]] = [
    lambda view: (view.legal_actions, view.known, action_mask(view)),
    lambda view: score(view.hand, view.wild),
    lambda view: best_discard(view.hand, view.wild),
    rate_discards,
    View.sample,
    lambda view: (view.sample(informed=True), view.unseen, hand_chances(view, samples=1)),
    *(functools.partial(observe, encoding=name) for name in ENCODINGS),
    *(functools.partial(_move_of_built_in, name) for name in _FAST_AGENTS),
]


def _try_out(call: Callable[[View], object]) -> None:
    """Make one of the common calls, on a new view."""
    call(_view_after_drawing())


def warm_up(*, may_compile: bool) -> None:
    """Make each call that bots commonly make, so that its compiled code is in this process.

    Args:
        may_compile: Whether to compile code that the cache lacks. Otherwise such a call is skipped.
    """
    for call in _COMMON_CALLS:
        if may_compile:
            _try_out(call)
        else:
            call_if_cached(functools.partial(_try_out, call))
