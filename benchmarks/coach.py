"""The coach: its speed, its stated losses, and how far `master`'s first opinion can be trusted.

python benchmarks/coach.py speed
python benchmarks/coach.py losses DEALS
python benchmarks/coach.py opinions GAMES
python benchmarks/coach.py reasons GAMES
"""

import itertools
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fivecrowns_env as fc
import fivecrowns_env.app.starter
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.search.mcts import ChampionAgent, margins_of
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
                gaps = np.subtract(*margins_of(ChampionAgent(500).try_actions(view, pair)).T)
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


def adds_up(gap: dict[str, Any]) -> bool:
    """Whether the figures that a reader sees, in tenths, add up to the gap."""
    own, rivals, opinion, total = (
        round(10 * gap[key]) for key in ("own", "rivals", "opinion", "points")
    )
    better, worse = gap["better"], gap["worse"]
    if better and round(10 * (worse["own"] - better["own"])) != own:
        return False
    is_played_out = better and better["rivals"] is not None
    if is_played_out and round(10 * (better["rivals"] - worse["rivals"])) != rivals:
        return False
    return own + rivals + opinion == total


def reasons(games: int) -> None:
    """Review the starter's and the expert's games, and count what each mistake is given."""
    starter = str(Path(fivecrowns_env.app.starter.__file__).with_name("bot.py"))
    presets = ["five-crowns", "five-crowns", "three-thirteen", "three-thirteen-classic"]
    counts = {"starter": Counter[str](), "expert": Counter[str]()}
    for seed in range(games):
        game = fc.Game(presets[seed % 4], 2 + seed // 4 % 3, 19_000 + seed)
        list(decisions(game, [starter, "expert"] * 2))
        for seat in review(game)["seats"]:
            own = counts["expert" if seat["seat"] % 2 else "starter"]
            for mistake in seat["mistakes"]:
                own["mistakes"] += 1
                own["without a reason"] += not mistake["reasons"]
                own["whose figures do not add up"] += not adds_up(mistake["gap"])
                own[f"decided by {mistake['gap']['decided_by']}"] += 1
    for name, own in counts.items():
        print(f"{name}: {dict(own)}")


if __name__ == "__main__":
    parts = {"speed": speed, "losses": losses, "opinions": opinions, "reasons": reasons}
    parts[sys.argv[1]](*map(int, sys.argv[2:]))
