"""The environments' render modes."""

import numpy as np

from fivecrowns_env._util.checks import one_of
from fivecrowns_env.render.text import view_text
from fivecrowns_env.seat_state import SeatState

RENDER_MODES = ["human", "ansi", "rgb_array"]
RENDER_FPS = 2


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render mode", mode, RENDER_MODES)


def render(view: SeatState, mode: str | None) -> str | np.ndarray | None:
    if mode == "rgb_array":
        from fivecrowns_env.render.picture import view_picture  # Pillow is slow to import

        return np.array(view_picture(view))
    if mode == "human":
        print(view_text(view), end="\n\n")
    return view_text(view) if mode == "ansi" else None
