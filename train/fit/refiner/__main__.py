"""Fit the refiner of every shipped master, or of the presets that are named.

python -m fivecrowns_env.train.fit.refiner FOLDER [PRESET]...

The playouts are kept in FOLDER, so the same command carries on after an interruption.
"""

import sys
from pathlib import Path

import numpy as np

from fivecrowns_env._core.rng import DEAL, derive
from fivecrowns_env._util.files import replacing
from fivecrowns_env.agents.networks.model_file import read_model, write_model
from fivecrowns_env.agents.networks.tensor_file import WEIGHTS
from fivecrowns_env.rules import FULL_GAMES, Rules
from fivecrowns_env.train.fit.refiner.lessons import Lessons, lessons_from
from fivecrowns_env.train.fit.refiner.network import fit_refiner
from fivecrowns_env.train.fit.refiner.playouts import Playouts, play_out

_SEED = 1
_PARTS = {"five-crowns": 200, "three-thirteen": 64, "three-thirteen-classic": 64}
_DECISIONS_A_PART = 32_768
_SEATS_BY_PART = [*[2] * 7, 4, *[2] * 7, 3, *[2] * 15, 7]  # and so on round again


def lessons_of_part(preset: str, part: int, folder: Path) -> Lessons:
    """Return one part's lessons. Its playouts are made unless the folder has them."""
    rules, seats = Rules.preset(preset), _SEATS_BY_PART[part % len(_SEATS_BY_PART)]
    seed, path = derive(_SEED, DEAL, part), folder / f"{part}.npz"
    if not path.exists():
        playouts = play_out(rules, seats, seed, _DECISIONS_A_PART)
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, **playouts._asdict())
    return lessons_from(Playouts(**np.load(path)), rules, seats, seed)


def refit(preset: str, folder: Path) -> None:
    """Fit a preset's refiner, and write it into the shipped master's file."""
    folder.mkdir(parents=True, exist_ok=True)
    parts = [lessons_of_part(preset, part, folder) for part in range(_PARTS[preset])]
    path = WEIGHTS / f"master-{preset}.safetensors"
    model = read_model(path)
    refined = fit_refiner(model.network, parts, _SEED)
    write_model(path, model._replace(network=refined))


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(FULL_GAMES):
        sys.exit(__doc__)
    for name in sys.argv[2:] or FULL_GAMES:
        refit(name, Path(sys.argv[1], name))
