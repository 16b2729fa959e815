"""Does `check` name a planted flaw and its cost, and how long does it take?

python benchmarks/check.py [DEALS]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from flawed_masters import FLAWS

from fivecrowns_env.eval import check_bot, run_tournament

FLAWED = Path(__file__).with_name("flawed_masters.py")


def planted(deals: int) -> None:
    """Print what `check` says of each planted flaw, beside what the flaw truly costs.

    Args:
        deals: The deals on which each flawed bot meets `master`, to measure the true cost. They
            are other deals than the check's.
    """
    for flaw in FLAWS:
        spec = f"{FLAWED}:Flawed:flaw={flaw}"
        first, *rest = check_bot(spec, seed=1)["mistakes"]
        _, row = run_tournament(agents=[spec, "master"], deals=deals, seed=2)["agents"]
        low, high = row["behind_leader_ci"]
        print(
            f"{flaw}: names {first['kind']} at {first['points']:.1f}, and {len(rest)} others; "
            f"{row['name'][-12:]} loses {row['behind_leader']:.1f} [{low:.1f}, {high:.1f}]"
        )
    print("master:", check_bot(f"{FLAWED}:Flawed", seed=1)["mistakes"])


def speed() -> None:
    """Print the median time that checking the starter bot takes, once the caches are warm."""
    command = [sys.executable, "-m", "fivecrowns_env"]
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "new"], cwd=folder, check=True, capture_output=True)
        for _ in range(4):
            began = time.perf_counter()
            subprocess.run(
                [*command, "check", "bot.py"], cwd=folder, check=True, capture_output=True
            )
            seconds.append(time.perf_counter() - began)
    print(f"a warm check of the starter: {statistics.median(seconds[1:]):.1f} s")


if __name__ == "__main__":
    planted(int(sys.argv[1]) if sys.argv[1:] else 500)
    speed()
