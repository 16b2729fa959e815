"""Load the compiled code that bots commonly call, so that their forks need not."""

import contextlib
import functools
from collections.abc import Callable

from fivecrowns_env._core.compiler.build import only_cached
from fivecrowns_env.agents.specs import make_built_in
from fivecrowns_env.discard_ratings import rate_discards
from fivecrowns_env.encodings.registry import ENCODINGS, observe
from fivecrowns_env.game import Game
from fivecrowns_env.scoring import best_discard, score
from fivecrowns_env.view import View, action_mask


def _drawn() -> View:
    game = Game()
    game.apply(0)
    return game.view()


def _move(spec: str, view: View) -> int:
    return make_built_in(spec, "").act(view)


_USES: list[Callable[[View], object]] = [
    lambda view: (view.legal_actions, view.known, action_mask(view)),
    lambda view: score(view.hand, view.wild),
    lambda view: best_discard(view.hand, view.wild),
    rate_discards,
    View.sample,
    *(functools.partial(observe, encoding=name) for name in ENCODINGS),
    *(functools.partial(_move, spec) for spec in ("random", "greedy", "expert", "ppo", "master")),
]


def warm_up(*, may_compile: bool) -> None:
    for use in _USES:
        with contextlib.nullcontext() if may_compile else only_cached():
            use(_drawn())
