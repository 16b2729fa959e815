"""Mark one submission with `fivecrowns check`, and write Gradescope's results.json."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from fivecrowns_env.agents.outside.processes.confinement import why_unconfinable

# Keep these the same as the command in brief.md.
FLAGS = ["--against", "greedy"]
MARKS = ["--marks", "random=0,greedy=60,expert=100"]

# Where a bot cannot be confined, it can read the deals and forge its mark. True counts it anyway.
TRUST_UNCONFINED = False

USER = "nobody"  # who can read neither the seed's folder nor that of results.json
UNFINISHED = "The autograder did not finish. If your bot is slow, make it faster."
UNCOUNTED = (
    "This machine cannot confine a bot, so this is only a check, and the score of 0 is not your "
    "mark. Your teacher will mark your latest submission."
)


def check(submission: Path, *flags: str) -> str:
    """Run `fivecrowns check` on a submission as `USER`, and return what it prints."""
    command = [sys.executable, "-m", "fivecrowns_env", "check", str(submission), *FLAGS, *flags]
    finished = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", user=USER, cwd="/")
    if not finished.stdout:  # the fault is ours, and Gradescope shows the teacher its cause
        sys.exit("fivecrowns check gave no results")
    return finished.stdout


def results_for(submission: Path, seed: str) -> dict[str, Any]:
    """Give a submission advice from new deals, and its score from the secret deals of `seed`."""
    advice = check(submission)
    obstacle = why_unconfinable()
    if obstacle and not TRUST_UNCONFINED:
        print(f"No score was given, because {obstacle}.")
        return {"score": 0, "output": f"{UNCOUNTED}\n\n{advice}", "leaderboard": []}

    # A bot can put cards into any text that it raises, so only figures leave these games.
    graded = json.loads(check(submission, *MARKS, "--seed", seed, "--json"))
    marking = graded["marking"]
    if marking["mark"] is None:
        borrowed = " and ".join(marking["forbidden"])
        verdict = f"Your bot gets no mark, because it calls {borrowed}."
        return {"score": 0, "output": f"{verdict}\n\n{advice}", "leaderboard": []}

    verdict = f"Your mark on the secret deals is {marking['mark']:g}."
    leaderboard = []
    if marking["margin"] is None:
        verdict += " Your bot could not play them."
    else:
        verdict += f" Games with a fault: {marking['faults']}."
        leaderboard = [{"name": "Margin", "value": round(marking["margin"], 2)}]
    output = f"{verdict}\n\n{advice}"
    return {"score": marking["mark"], "output": output, "leaderboard": leaderboard}


def main(root: Path) -> None:
    """Mark the submission under `root`, which on Gradescope is /autograder."""
    results_file = root / "results" / "results.json"
    results_file.write_text(json.dumps({"score": 0, "output": UNFINISHED}))
    seed = (root / "source" / "seed").read_text().strip()
    results_file.write_text(json.dumps(results_for(root / "submission", seed)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
