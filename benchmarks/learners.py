"""Train with some settings, and measure the policy on deals that no setting was chosen on.

python benchmarks/learners.py RIVAL DEALS KEY=VALUE...
"""

import sys
import tempfile
from pathlib import Path

from fivecrowns_env.eval import run_tournament
from fivecrowns_env.eval.report.formatting import figure_text, percent_text
from fivecrowns_env.eval.runs.watcher import Watcher
from fivecrowns_env.eval.stats.figures import Figure
from fivecrowns_env.train.assignments import parse_assignments
from fivecrowns_env.train.config import training_settings
from fivecrowns_env.train.run import run_training

UNUSED_SEED = 2027

if __name__ == "__main__":
    rival, deals, *assignments = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        settings = training_settings(out=folder, **parse_assignments(assignments))
        progress = run_training(settings, Watcher())
        agents = {"own": str(Path(folder, settings.model_name)), "rival": rival}
        results = run_tournament(
            agents=agents, deals=int(deals), seed=UNUSED_SEED, workers=settings.threads
        )
    (own,) = (row for row in results["agents"] if row["name"] == "own")
    margin = Figure(own["adjusted_margin"], *own["adjusted_margin_ci"])
    win_rate = Figure(own["win_rate"], *own["win_rate_ci"])
    print(
        f"{' '.join(assignments)}: {progress.steps:,} steps in {progress.seconds:.0f} s; "
        f"margin over {rival} {figure_text(margin)}; "
        f"wins {percent_text(win_rate)}%"
    )
