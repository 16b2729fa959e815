"""Refit every shipped critic and master, or those of the presets that are named.

python -m fivecrowns_env.train.fit.shipped FOLDER [PRESET]...

The runs are kept in FOLDER, so the same command carries on after an interruption.
"""

import shutil
import sys
from pathlib import Path

from fivecrowns_env.agents.networks.tensor_file import WEIGHTS
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.rules import FULL_GAMES
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.learners.guided.learner import CRITIC_FILE
from fivecrowns_env.train.run import MODEL, run_training


class _Printer(Watcher):
    def progress(self, share: float, text: str) -> None:
        print(f"{share:.0%}", end="\r", flush=True)


def refit(preset: str, folder: Path) -> None:
    run_training(training_settings(f"guided-{preset}", out=folder), _Printer())
    shutil.copyfile(folder / CRITIC_FILE, WEIGHTS / f"critic-{preset}.safetensors")
    shutil.copyfile(folder / MODEL, WEIGHTS / f"master-{preset}.safetensors")
    print()


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(FULL_GAMES):
        sys.exit(__doc__)
    for name in sys.argv[2:] or FULL_GAMES:
        refit(name, Path(sys.argv[1], name))
