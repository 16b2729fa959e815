"""The first sentence and the figures under it must not mislead."""

import sys

import pytest

import fivecrowns_env as fc
from fivecrowns_env.eval import compare, run_tournament
from fivecrowns_env.eval.results import history_of, results_of
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.stats.answers import Finding, judge
from fivecrowns_env.eval.stats.figures import UNKNOWN, Figure

SHORT = {"rules": {"rounds": [3, 4]}, "seed": 1, "workers": 1}
PROGRAM = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["type"] == "hello":
        print('{{"protocol": 1}}', flush=True)
    elif message["type"] == "act":
        view = message["view"]
        print(json.dumps({{"action": -1 if {faults} else view["legal_actions"][0]}}), flush=True)
"""


def program(folder, faults):
    """The spec of a bot that makes an illegal move whenever `faults` holds."""
    (folder / "bot.py").write_text(PROGRAM.format(faults=faults))
    return f"cmd:{sys.executable} -S {(folder / 'bot.py').as_posix()}"


@pytest.mark.parametrize(
    ("gap", "finding", "sentence"),
    [
        (Figure(2, 0.1, 3.9), Finding.AHEAD, "A gains, and that is clear, so keep it."),
        (Figure(-2, -3.9, -0.1), Finding.BEHIND, "A gains, and that is clear, so keep it."),
        (Figure(0.1, -0.7, 0.9), Finding.LEVEL, "They are level."),
        (Figure(2, -1.92, 5.92), Finding.UNCLEAR, "about 690 more games would."),
        (Figure(2), Finding.UNCLEAR, "about 2,000 more games would."),
    ],
)
def test_a_gap_is_clear_or_level_or_needs_more_games(gap, finding, sentence):
    verdict = judge(gap, games=100, rules=fc.Rules())
    answer = verdict.answer("A gains", if_level="They are level.", so="keep it")
    assert verdict.finding is finding
    assert answer.text.endswith(sentence)
    assert (answer.more_games > 0) == (finding is Finding.UNCLEAR)


@pytest.mark.parametrize("players", [2, 3])
def test_compare_gives_a_tournaments_margins_when_the_rival_faults(tmp_path, players):
    frail = program(tmp_path, faults="view['seat'] == 1 and view['hand'][-1] == 'JK'")
    keys = SHORT | {"players": players}
    compared = compare("greedy", frail, max_deals=12, **keys)
    table = run_tournament(agents=["greedy", frail], deals=12, **keys)
    (greedy,) = (agent for agent in table["agents"] if agent["name"] == "greedy")

    assert compared["faults"][1] > 0 and not compared["withdrawn"]
    for key in ("counted_margin", "counted_margin_ci", "adjusted_margin", "adjusted_margin_ci"):
        assert compared[key] == pytest.approx(greedy[key])
    gaps = [pair["adjusted_margin"] for pair in table["head_to_head"] if pair["agent"] == "greedy"]
    assert compared["gap"] == pytest.approx(sum(gaps) / len(gaps))
    assert f"by {compared['gap']:.1f} points a game" in compared["answer"]


@pytest.mark.parametrize(
    ("first", "second", "keys", "why"),
    [
        ("greedy", "random", {"max_deals": 10}, "decides nothing before 20 deals"),
        ("random", "greedy", {"max_deals": 10}, "decides nothing before 20 deals"),
        ("greedy", "random", {"max_deals": 25, "smallest": 0.1}, "looks again after every deal"),
    ],
)
def test_compare_says_why_an_interval_without_zero_is_not_enough(first, second, keys, why):
    result = compare(first, second, **SHORT, **keys)
    low, high = result["gap_ci"]
    assert result["verdict"] == "undecided" and low * high > 0
    assert result["answer"].startswith("greedy leads random by")
    assert f"The interval leaves out zero, but the test {why}" in result["answer"]


def test_compare_asks_for_few_more_games_when_the_gap_is_wide():
    short = compare("greedy", "random", max_deals=10, **SHORT)
    whole = compare("greedy", "random", **SHORT)
    games_needed = whole["games"] - short["games"]
    assert whole["verdict"] == "better"
    assert games_needed <= short["more_games"] <= 3 * games_needed


def test_compare_adds_no_reason_when_the_interval_holds_zero():
    assert compare("random", "random", max_deals=10, **SHORT)["answer"].endswith("games would.")


def test_a_withdrawn_bot_has_no_rank_and_the_answer_starts_with_who_leads(tmp_path):
    agents = {"broken": program(tmp_path, faults="True"), "greedy": "greedy", "random": "random"}
    run_tournament(agents=agents, deals=10, out=tmp_path / "out", **SHORT)
    with open_results(tmp_path / "out") as store:
        results = results_of(store, forfeit=35, style="round-robin")

    who_leads, cause = results.answer.text.splitlines()
    assert who_leads.startswith("greedy leads random by")
    assert cause.startswith("broken was withdrawn, because")
    assert [(agent.name, agent.rank, agent.clear_of_next) for agent in results.agents] == [
        ("greedy", 1, True),
        ("random", 2, None),
        ("broken", None, None),
    ]
    history = history_of(results)
    assert [(row.rank, row.of) for row in history] == [(1, 2), (2, 2), (None, 2)]
    assert history[-1].figure == UNKNOWN
