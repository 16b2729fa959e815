"""The coach: its speed, its stated losses, and how far `master`'s first opinion can be trusted.

python benchmarks/coach.py speed
python benchmarks/coach.py losses DEALS
python benchmarks/coach.py opinions GAMES
python benchmarks/coach.py reasons GAMES
"""

import itertools
import random
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.search.mcts import ChampionAgent
from fivecrowns_env.coach.counting import ends_the_round
from fivecrowns_env.eval import advise, review

TIME_A_HINT = """async () => {
  const [began, hint] = [performance.now(), document.getElementById("hint")];
  const until = async (test) => {
    do await new Promise(requestAnimationFrame); while (!test());
    return performance.now() - began;
  };
  document.getElementById("ask-hint").click();
  return [await until(() => !hint.hidden), await until(() => hint.dataset.basis !== "opinion")];
}"""


def decisions(game: fc.Game, specs: list[str]) -> Iterator[tuple[fc.View, int]]:
    agents = [make_agent(spec) for spec in specs]
    while not game.over:
        view = game.view()
        yield view, (action := agents[view.seat].act(view))
        game.apply(action)


def played(specs: list[str], seed: int) -> fc.Game:
    game = fc.Game(players=len(specs), seed=seed)
    list(decisions(game, specs))
    return game


def hints() -> None:
    """From the click to the frame that shows it, in Chromium, at every decision of a game."""
    from playwright.sync_api import sync_playwright

    flags = ["play", "--seed", "1", "--port", "0", "--no-browser", "--no-keep"]
    command, times = [sys.executable, "-m", "fivecrowns_env", *flags], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(reduced_motion="reduce")
            page.goto(server.stdout.readline().split()[4])
            page.click("#deal")
            for view, action in decisions(fc.Game(seed=1), ["expert"] * 2):
                if view.round and not view.history:
                    page.click("#next-round")
                if view.seat == 0:
                    page.wait_for_selector("button#stock" if view.phase == "draw" else "#discard")
                    times.append(page.evaluate(TIME_A_HINT))
                    verb, *card = fc.action_name(action).split()
                    if card:
                        page.locator(f'.own [data-card="{card[0]}"]').first.click()
                    page.click({"draw": "#stock", "take": "#top"}.get(verb, "#discard"))
        server.terminate()
    for name, column in zip(("first opinion", "refined"), np.array(times[1:]).T, strict=True):
        print(f"{name}: median {np.median(column):.0f} ms, slowest {column.max():.0f} ms")


def speed() -> None:
    review(played(["greedy", "expert"], 0))
    for players in (2, 4, 7):
        seconds = []
        for seed in range(3):
            game = played(["greedy"] + ["expert"] * (players - 1), seed)
            began = time.perf_counter()
            review(game)
            seconds.append(time.perf_counter() - began)
        print(f"a review at {players} seats: {np.mean(seconds):.1f} s")
    hints()


def mean_text(values: np.ndarray) -> str:
    return f"{values.mean():.2f} ±{1.96 * values.std(ddof=1) / len(values) ** 0.5:.2f}"


def losses(deals: int) -> None:
    """Each agent plays `master`, in both seats of each deal."""
    for spec in ("greedy", "expert", "master"):
        rows = np.zeros((deals, 2, 3))
        for deal, seat in itertools.product(range(deals), range(2)):
            game = played([spec, "master"] if seat == 0 else ["master", spec], 7000 + deal)
            own = review(game)["seats"][seat]
            rows[deal, seat] = own["lost"], own["mistake_count"], own["play"]
        lost, mistakes, play = map(mean_text, rows.mean(axis=1).T)
        print(
            f"{spec}: lost {lost}, in {mistakes} clear mistakes; its play made {play}", flush=True
        )


def opinions(games: int) -> None:
    """Search again some moves that `master` would not make, and compare with its stated gaps."""
    dice, rows = random.Random(0), []
    tables = ("five-crowns", 2), ("five-crowns", 4), ("three-thirteen", 2)
    for (preset, players), seed in itertools.product(tables, range(games)):
        specs = [dice.choice(["greedy", "expert"]) for _ in range(players)]
        for view, action in decisions(fc.Game(preset, players, 5000 + seed), specs):
            best, *others = advise(view, search=False)
            if others and not ends_the_round(view) and dice.random() < 0.25:
                other = next((m for m in others if m.action == action), dice.choice(others))
                pair = np.array([best.action, other.action])
                gaps = np.subtract(*ChampionAgent(500).try_actions(view, pair).T)
                stated = view.went_out is not None, best.value - other.value, other.error
                rows.append((*stated, gaps.mean(), gaps.var(ddof=1) / len(gaps)))
    is_last, stated, error, found, noise = np.array(rows).T
    for last, (low, high) in itertools.product((0, 1), itertools.pairwise((0, 1, 3, 8, 1000))):
        if (among := (is_last == last) & (low <= stated) & (stated < high)).any():
            excess = max(0, ((found - stated) ** 2 - noise)[among].mean()) ** 0.5
            held = abs(found - stated) < 1.96 * np.sqrt(error**2 + noise)
            print(
                f"{'last turns' if last else 'in play'}, gaps of {low} to {high}: {among.sum()} "
                f"moves, stated {stated[among].mean():.2f} ±{error[among].mean():.2f}, found "
                f"{found[among].mean():.2f}, scatter {excess:.2f}, held {held[among].mean():.0%}"
            )


def _figures(facts: list[str]) -> dict[str, float]:
    """As a reader finds them in the sentences, with each turned so that lower is better."""
    text = " ".join(facts)
    points = re.findall(r"(?:(?:turn|round) on|would have left) ([\d.]+)", text) or [0]
    penalty = sum(map(int, re.findall(r"so it costs (\d+)", text)))
    found = {"points": float(points[-1]) + penalty}
    if mean := re.search(r"Next turn, a draw leaves ([\d.]+)", text):
        found["next turn"] = float(mean[1])
    if outs := re.search(r"(\d+|None) of its (\d+)", text):
        found[f"outs {bool(mean)}"] = -int(outs[1].replace("None", "0")) / int(outs[2])
    if re.search(r"(which|declaring) puts", text):
        found["outs False"] = -1
    if melds := re.search(r"(\d+) of the (\d+) would meld|take melds (no )?more", text):
        found["melds"] = -int(melds[1]) / int(melds[2]) if melds[1] else -(not melds[3])
    return found


def figures_for_the_move_played(mistake: dict[str, Any]) -> list[str]:
    played, better = (_figures(mistake[side]["facts"]) for side in ("played", "better"))
    return [name for name in played.keys() & better.keys() if played[name] < better[name]]


def reasons(games: int) -> None:
    """How often a mistake's figures favour the move played, and whether the review then says so."""
    counts, specs = Counter[str](), ["greedy", "expert", "random", "greedy"]
    presets = ["five-crowns", "three-thirteen", "three-thirteen-classic"]
    for seed in range(games):
        game = fc.Game(presets[seed % 3], 2 + seed // 3 % 3, 9000 + seed)
        list(decisions(game, specs))
        for mistake in (each for seat in review(game)["seats"] for each in seat["mistakes"]):
            is_judgement = "judgement" in mistake["why"]
            is_against = bool(figures_for_the_move_played(mistake))
            counts["mistakes"] += 1
            counts["called master's judgement"] += is_judgement
            counts["with a figure for the move played"] += is_against
            counts["of which unexplained"] += is_against and not is_judgement
    print(dict(counts))


if __name__ == "__main__":
    parts = {"speed": speed, "losses": losses, "opinions": opinions, "reasons": reasons}
    parts[sys.argv[1]](*map(int, sys.argv[2:]))
