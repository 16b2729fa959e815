"""What the benchmarks time in each release that they are given, through public names only."""

import json
import random
import sys
import time
from collections.abc import Callable
from typing import Any

from idle_bots import Idle

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent

FORMS: dict[str, Callable[[list[fc.Card]], Any]] = {
    "text": " ".join,
    "lists of text": lambda hand: [str(card) for card in hand],
    "cards": tuple,
}


def microseconds(function: Callable[..., object], form: str) -> float:
    """For hands of 3 to 13 cards, each of which is seen once."""
    dice, pack = random.Random(form), fc.Rules().pack()
    hands = [(FORMS[form](dice.sample(pack, size)), size) for size in list(range(3, 14)) * 200]
    function("JK", 3)  # compiles
    began = time.process_time()
    for hand, wild in hands:
        function(hand, wild)
    return (time.process_time() - began) / len(hands) * 1e6


def scoring() -> dict[str, float]:
    cases = [(function, form) for function in (fc.score, fc.best_discard) for form in FORMS]
    return {f"{case[0].__name__} on {case[1]}": microseconds(*case) for case in cases}


def plain_loop(games: list[tuple[int, list[str]]]) -> tuple[float, int]:
    """Games a second and the moves in all, for each game's seed and its agents' specs."""

    def play(seed: int, specs: list[str]) -> int:
        game, seats = fc.Game(seed=seed), [agents[spec] for spec in specs]
        while not game.over:
            game.apply(seats[game.player].act(game.view()))
        return len(game.actions)

    agents = {spec: Idle() if spec.endswith(":Idle") else make_agent(spec) for spec in games[0][1]}
    play(*games[0])  # compiles
    began = time.process_time()
    moves = sum(play(*game) for game in games)
    return len(games) / (time.process_time() - began), moves


if __name__ == "__main__":
    function, *arguments = json.load(sys.stdin)
    print(json.dumps(globals()[function](*arguments)))
