"""Bots that ask for it hear how each round and game ended, and no other bot notices."""

import json
import sys

import gymnasium
import numpy as np
import pytest
from helpers import with_names

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.builtin.greedy import GreedyAgent
from fivecrowns_env.agents.listening import Listener
from fivecrowns_env.app.session import Session
from fivecrowns_env.eval import compare, run_tournament
from fivecrowns_env.eval.report import files
from fivecrowns_env.eval.report.sentences import fault_text
from fivecrowns_env.eval.runs.matches import match
from fivecrowns_env.eval.runs.storage.opening import open_results
from fivecrowns_env.eval.stats.result_types import FaultReport

RULES = fc.Rules(rounds=(3, 4), max_turns=2)
SHORT = {"rules": RULES, "workers": 1, "deals": 2, "luck": False}
CLASS = """
import json, os

class Old:
    listens = True
    def act(self, view):
        return view.legal_actions[0]

class New(Old):
    def reset(self, seed):
        self.keep({"type": "new_game"})
    def round_over(self, ending):
        self.hear("round_over", ending)
    def game_over(self, ending):
        self.hear("game_over", ending)
    def hear(self, news, ending):
        fields = vars(ending.result) | vars(ending)
        del fields["rules"], fields["result"]
        fields["history"] = [event._asdict() for event in ending.history]
        self.keep({"type": news, "ending": fields})
        if os.environ.get("FAIL") == f"{news} {ending.seat}":
            raise RuntimeError("cannot bear it")
    def keep(self, message):
        with open(os.environ["HEARD"], "a") as file:
            print(json.dumps(message), file=file)
"""
PROGRAM = """
import json, os, sys, time
listens = "listens" in sys.argv
for line in sys.stdin:
    asked = json.loads(line)
    if asked["type"] == "hello":
        assert asked == {"type": "hello", "protocol": 1}
        print(json.dumps({"protocol": 1} | ({"listens": True} if listens else {})), flush=True)
    elif asked["type"] == "act":
        print(json.dumps({"action": asked["view"]["legal_actions"][0]}), flush=True)
    else:
        with open(os.environ["HEARD"], "a") as file:
            file.write(line)
        if asked["type"] != "new_game":
            if os.environ.get("FAIL") == f"{asked['type']} {asked['ending']['seat']}":
                time.sleep(600) if "hangs" in sys.argv else sys.exit(3)
            print('{"heard": true}', flush=True)
"""


@pytest.fixture
def specs(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "write_reports", lambda *_: None)  # the plots are slow
    monkeypatch.setattr(match, "keep_evidence", lambda *_: [])  # it would be heard too
    monkeypatch.setenv("HEARD", str(tmp_path / "heard.log"))
    (tmp_path / "classes.py").write_text(CLASS)
    (tmp_path / "program.py").write_text(PROGRAM)
    program = f'cmd:"{sys.executable}" "{tmp_path / "program.py"}"'
    return {
        "class": f"{tmp_path}/classes.py:New",
        "old class": f"{tmp_path}/classes.py:Old",
        "program": f"{program} listens",
        "hanging program": f"{program} listens hangs",
        "old program": program,
    }


def heard(folder):
    messages = map(json.loads, (folder / "heard.log").read_text().splitlines())
    return [(message["type"], message.get("ending")) for message in messages]


def due(game, seat):
    """What the seat should hear, worked out by playing the game's actions again."""
    again, history, news = fc.Game(game.rules, game.players, game._seed), [], []
    for action in game.actions:
        before, (kind, *card) = again.view(), fc.action_name(action).split()
        card = before.discards[-1:] if kind == "take" else card
        history.append({"seat": before.seat, "kind": kind, "card": card[0] if card else None})
        again.apply(action)
        if len(again.round_results) > len(before.round_results):
            result = vars(again.round_results[-1])
            ending = {key: result[key] for key in ("hands", "scores", "went_out", "tie_break")}
            ending |= {"seat": seat, "round": before.round, "wild": before.wild}
            ending |= {"history": history, "totals": again.totals, "winners": again.winners}
            news.append(("round_over", json.loads(json.dumps(ending))))
            history = []
    return [("new_game", None), *news, *[("game_over", news[-1][1])] * game.over]


def stored_games(folder):
    """Each game, with the seat of the agent named `bot`."""
    with open_results(folder) as store:
        replays = [with_names(store, number) for number in range(store.games_done())]
    return [(game, list(names).index("bot")) for game, names in replays]


def tournament(folder, spec, other="random", **own):
    agents = [{"spec": spec, "name": "bot", **own}, other]
    results = run_tournament(agents=agents, out=folder / "out", fresh_deals=True, **SHORT)
    return sorted(results["agents"], key=lambda agent: agent["name"] != "bot")


class Keeps(Listener):
    def __init__(self):
        self.news = []

    def round_over(self, ending):
        self.news.append(("round_over", ending.seat, ending.round, ending.totals))

    def game_over(self, ending):
        self.news.append(("game_over", ending.seat, ending.round, ending.totals))


class Plain(Keeps):
    def act(self, view):
        return view.legal_actions[0]


class Batch(Keeps):
    encoding = "raw-v1"

    def act_batch(self, observations, masks):
        assert len(masks) == 1
        return masks.argmax(axis=1)


class Compiled(Keeps, GreedyAgent):
    def __init__(self):
        Keeps.__init__(self)
        GreedyAgent.__init__(self)


def in_brief(news):
    return [(kind, e["seat"], e["round"], tuple(e["totals"])) for kind, e in news if e]


@pytest.mark.parametrize("kind", ["class", "program"])
def test_a_bot_hears_every_ending_and_the_old_one_beside_it_none(tmp_path, specs, kind):
    agents = tournament(
        tmp_path, specs[kind], specs["old class"] if kind == "program" else "random"
    )
    assert [agent["faults"] for agent in agents] == [0, 0]
    games = stored_games(tmp_path / "out")
    assert len(games) == 4
    assert heard(tmp_path) == [news for game, seat in games for news in due(game, seat)]


def test_an_old_program_gets_no_new_line(tmp_path, specs):
    tournament(tmp_path, specs["old program"])
    assert heard(tmp_path) == [("new_game", None)] * 4


@pytest.mark.parametrize(
    ("kind", "news", "fault"),
    [
        ("class", "game_over", "crash"),
        ("program", "round_over", "exit"),
        ("hanging program", "game_over", "timeout"),
    ],
)
def test_a_failure_while_listening_is_a_fault_in_that_game_alone(
    tmp_path, specs, monkeypatch, kind, news, fault
):
    monkeypatch.setenv("FAIL", f"{news} 1")
    monkeypatch.setitem(SHORT, "deals", 2 if kind == "program" else 1)
    bot, other = tournament(tmp_path, specs[kind], move_seconds=2 if fault == "timeout" else 60)
    games = stored_games(tmp_path / "out")
    failed = [number for number, (_, seat) in enumerate(games) if seat == 1]
    assert (bot["faults"], other["faults"]) == (len(failed), 0)
    for number, each in zip(failed, bot["first_faults"], strict=True):
        assert (each["game"], each["seat"], each["kind"]) == (number, 1, fault)
        assert each["cause"].startswith(f"in {news}: ")
        sentence = fault_text(FaultReport(**each))
        assert sentence.endswith("after the last move.") == (news == "game_over")
        assert sentence.endswith("at the end of round 1.") == (news == "round_over")
        assert each["position"] is None
    # It hears no more of a game after its fault, and all of the next.
    kept = {0: None, 1: 2 if news == "round_over" else None}
    assert heard(tmp_path) == [each for g, seat in games for each in due(g, seat)[: kept[seat]]]


def test_a_bot_is_told_of_the_new_game_even_if_a_round_ends_before_its_first_move(tmp_path, specs):
    rules = fc.Rules(rounds=(3,), jokers=10, last_turn=False, max_turns=1)
    env = gymnasium.make("FiveCrowns-v0", rules=rules, opponents=specs["program"], seat=0).unwrapped
    for seed in range(100):
        game = fc.Game(rules, seed=seed)
        while game.player == 0 and not game.over:
            game.apply(make_agent("greedy").act(game.view()))
        if game.over:
            break
    assert len(game.actions) == 2 and game.over
    env.reset(seed=seed)
    for action in game.actions:
        env.step(action)
    env.close()
    assert heard(tmp_path) == due(game, 1)


@pytest.mark.parametrize("kind", [Plain, Batch, Compiled])
def test_objects_of_every_kind_hear(kind):
    agent = kind()
    results = run_tournament(agents={"bot": agent, "other": "random"}, **SHORT | {"deals": 6})
    assert [news[0] for news in agent.news] == ["round_over", "round_over", "game_over"] * 12
    margins = [totals[1 - seat] - totals[seat] for _, seat, _, totals in agent.news[2::3]]
    [bot] = [each for each in results["agents"] if each["name"] == "bot"]
    assert bot["margin"] == pytest.approx(np.mean(margins))


def test_compare_tells_an_object_and_its_exception_reaches_the_caller():
    class Fragile(Plain):
        def game_over(self, ending):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        compare(Fragile(), "random", rules=RULES, luck=False)


@pytest.mark.parametrize("fails", [False, True])
def test_bots_hear_at_the_table(tmp_path, specs, monkeypatch, fails):
    monkeypatch.setenv("FAIL", "round_over 2" * fails)
    session = Session(RULES, ["random", specs["program"]], seed=3)
    while not session.game.over:
        if session.awaits_human:
            session.move(session.game.view().legal_actions[0])
        else:
            session.carry_on()
    session.close()
    assert heard(tmp_path) == due(session.game, 2)[: 2 if fails else None]
    notice = f"{session.game.names[2]} failed (exit), so random plays for it."
    assert session.notices == [notice] * fails


@pytest.mark.parametrize("kind", [Plain, Batch, Compiled])
def test_opponents_hear_in_the_environments(kind):
    options = {"rules": RULES, "encoding": "raw-v1"}
    tables = gymnasium.make_vec("FiveCrowns-v0", 3, opponents=["random", kind()], **options)
    _, info = tables.reset(seed=10)
    told = [[] for _ in range(3)]
    for _ in range(25):  # into a third game
        _, _, ended, _, info = tables.step(info["action_mask"].argmax(axis=1))
        for row in np.flatnonzero(ended).tolist():
            # Taken first, since a look at the table's game would bring its listeners up to date.
            seat = (int(info["seat"][row]) + 2) % 3
            news = list(tables.unwrapped._tables._tables.referees[row]._seats[seat].agent.news)
            told[row] += in_brief(due(tables.get_attr("game")[row], seat))
            assert news == told[row]
    assert all(len(news) >= 6 for news in told)

    agent = kind()
    env = gymnasium.make("FiveCrowns-v0", opponents=["random", agent], **options).unwrapped
    env.reset(seed=10)
    while not env.game.over:
        env.step(env.action_masks().argmax())
    assert agent.news == told[0][:3]
