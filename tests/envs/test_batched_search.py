"""Snapshots, resampling, partial steps and the state, against single games."""

import pickle
import re
import runpy

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, positions, tables
from hypothesis import given, settings

import fivecrowns_env as fc
from fivecrowns_env.eval import run_tournament

RESHUFFLING = fc.Rules.preset("three-thirteen-classic", rounds=[13, 12], max_turns=25)


def in_step(count=4, steps=7, rules="five-crowns", players=2, **options):
    """A batch, and the same games one by one."""
    batch = fc.BatchEnv(count, rules, players, 10, "history-v1", autoreset=False, **options)
    games = [fc.Game(rules, players, 10 + row) for row in range(count)]
    batch.reset()
    play(batch, games, steps)
    return batch, games


def play(batch, games, steps):
    for _ in range(steps):
        step = batch.step(actions := batch.random_actions())
        for game, action in zip(games, actions, strict=True):
            if not game.over:
                game.apply(action)
        assert_shows(step, games)


def assert_shows(step, games):
    for row, game in enumerate(games):
        assert (step.observation[row] == fc.observe(game.view(), "history-v1")).all()
        assert np.flatnonzero(step.action_mask[row]).tolist() == list(
            game.view().legal_actions or [0]
        )
        assert (step.terminated[row], tuple(step.totals[row])) == (game.over, game.totals)


def test_a_finished_table_stays_and_earns_nothing_more():
    batch, games = in_step(rules={"rounds": [3], "max_turns": 2}, steps=10)
    assert all(game.over for game in games)
    assert_shows(step := batch.step([67, 0, 1, 5]), games)
    assert not step.rewards.any()
    assert not batch.reset().terminated.any()


def test_only_active_tables_move():
    batch, games = in_step(steps=6)
    step = batch.step([0, -1, 1, 999], active=[True, False, True, False])
    games[0].apply(0), games[2].apply(1)
    assert_shows(step, games)


def test_a_snapshot_selects_repeats_and_outlives_later_moves():
    batch, games = in_step(threads=2)
    saved, kept = batch.snapshot(), [game.clone() for game in games]
    play(batch, games, 30)
    assert_shows(batch.restore(saved[[2, 1]], rows=[0, 3]), [kept[2], games[1], games[2], kept[1]])
    some = pickle.loads(pickle.dumps(saved[1:][[2, 2, 0]][np.array([True, True, True])]))
    other = fc.BatchEnv(3, encoding="history-v1", autoreset=False)
    copies = [kept[row].clone() for row in (3, 3, 1)]
    assert_shows(other.restore(some), copies)
    play(other, copies, 300)
    assert len(other.snapshot(0)) == 1 and len(list(saved)) == 4


@pytest.mark.parametrize(
    ("rules", "players", "steps"), [("five-crowns", 3, 9), (RESHUFFLING, 2, 91)]
)
def test_a_resampled_table_is_the_views_sample_to_the_last_byte(rules, players, steps):
    """A view holds no secret, so neither does anything that equals what was made from one."""
    batch, games = in_step(rules=rules, players=players, steps=steps)
    views, seeds, saved = [game.view() for game in games], [3, 2**64 - 1, 3, 8], batch.snapshot()
    assert any(view.restocked for view in views) == (players == 2)
    assert_shows(batch.resample(seeds), games)
    samples = [view.sample(seed) for view, seed in zip(views, seeds, strict=True)]
    assert batch._tables.tobytes() == b"".join(sample._table.tobytes() for sample in samples)
    play(batch, samples, 250)

    batch.restore(saved, seed=5)
    viewed = fc.BatchEnv.from_views(views, seed=5)
    assert batch._tables.tobytes() == viewed._tables.tobytes()
    assert (batch.random_actions() == viewed.random_actions()).all()


def test_copies_of_a_view_lie_together_and_are_dealt_apart():
    _, games = in_step(count=2, steps=1)
    batch = fc.BatchEnv.from_views([game.view() for game in games], 3, encoding="history-v1")
    batch.step(batch.random_actions(), active=np.zeros(6, bool))
    assert_shows(batch.observe(), [games[0]] * 3 + [games[1]] * 3)
    assert len({state.tobytes() for state in batch.state()}) == 6


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda b, s: b.step([0] * 4, active=[1, 0, 0, 0]), "active must be bools"),
        (lambda b, s: b.step([0] * 4, active=[True] * 3), r"shape \(4,\)"),
        (lambda b, s: b.step([0, 0, 0, 9], active=[True, False, False, True]), "table 3: cannot"),
        (lambda b, s: b.snapshot([4]), "from 0 to 3, not 4"),
        (lambda b, s: b.snapshot([-1]), "not -1"),
        (lambda b, s: s[[0.5]], "row numbers"),
        (lambda b, s: s[[[0]]], "row numbers"),
        (lambda b, s: s[[True]], "flags for rows"),
        (lambda b, s: b.restore(s[:2]), "2 tables, for 4 rows"),
        (lambda b, s: b.restore(s[:2], [1, 1]), "named twice"),
        (lambda b, s: b.restore(s[:2], [1, 7]), "not 7"),
        (lambda b, s: b.restore(s, seed=-1), "seed must be"),
        (lambda b, s: b.restore(np.zeros(4)), "expected a Snapshot"),
        (lambda b, s: b.restore(in_step(players=3)[0].snapshot()), "other rules or players"),
        (lambda b, s: b.resample([1, 2]), "one seed or 4"),
        (lambda b, s: b.resample(np.array([1, 2, 3, -4])), "seed must be"),
        (lambda b, s: b.resample(None), "seed must be"),
        (lambda b, s: b.from_views([]), "at least one view"),
        (lambda b, s: b.from_views([fc.Game().view(1)]), "not of a seat that is to move"),
        (lambda b, s: b.from_views([fc.Game().view(), fc.Game(players=3).view()]), "view 1 has"),
        (lambda b, s: b.from_views([fc.Game()]), "expected a View"),
        (lambda b, s: b.from_views([fc.Game().view()], copies=0), "copies must be"),
    ],
)
def test_bad_input_is_named_and_moves_no_table(misuse, cause):
    batch, games = in_step(steps=2)
    saved = batch.snapshot()
    play(batch, games, 2)
    before = batch._tables.tobytes()
    with pytest.raises((fc.FiveCrownsError, TypeError), match=cause):
        misuse(batch, saved)
    assert batch._tables.tobytes() == before


def counts(cards):
    return np.bincount([card.number for card in cards], minlength=66)


def assert_is_state(state, game, seat):
    parts, hands = fc.split_state(state), [game.view(s).hand for s in range(game.players)]
    hands = hands[seat:] + hands[:seat] + [()] * (8 - game.players)
    assert (parts["hands"] == [counts(hand) for hand in hands]).all()
    elsewhere = parts["hands"].sum(axis=0) + counts(game.view().discards)
    assert (parts["stock"] == counts(game.rules.pack(game.players)) - elsewhere).all()
    assert (state[-fc.encoding("raw-v1").size :] == fc.observe(game.view(seat), "raw-v1")).all()


def test_the_state_has_every_hand_and_the_stocks_cards():
    batch, games = in_step(players=3, steps=17)
    assert batch.state().shape == (4, batch.state_size)
    for state, game in zip(batch.state(), games, strict=True):
        assert_is_state(state, game, game.player)
    env = gymnasium.make("FiveCrowns-v0", players=4, seat=2, state=True)
    assert_is_state(env.reset(seed=1)[1]["state"], env.unwrapped.game, 2)
    assert "state" not in gymnasium.make("FiveCrowns-v0").reset()[1]


def padded(values, length):
    return [*values, *[0] * (length - len(values))]


@settings(max_examples=25)
@given(tables())
def test_history_v1_is_what_the_view_says(table):
    (rules, players), offers = table, []
    for number, game in enumerate(positions(fc.Game(rules, players), greediness=0.2)):
        offers = offers if game.view().history else []
        if number % 5 == 0:
            assert_is_history(game.view(number % players), offers)
        if game.view().phase == "draw":
            offers.append(game.view().discards[-1].number + 1)


def assert_is_history(view, offers):
    slots = fc.encoding("history-v1").split(fc.observe(view, "history-v1"))
    turns = [view.history[start : start + 2] for start in range(0, len(view.history), 2)][-64:]

    def place(seat):
        return (seat - view.seat) % view.players + 1

    def tokens(cards):
        return padded([card.number + 1 for card in cards], 14)

    seats = [(view.seat + step) % view.players for step in range(view.players)]
    moves = [1 + (turn[0].kind == "take") + 2 * (turn[-1].kind == "declare") for turn in turns]
    expected = {
        "turn_seat": padded([place(turn[0].seat) for turn in turns], 64),
        "turn_offered": padded(offers[-64:], 64),
        "turn_move": padded(moves, 64),
        "turn_thrown": padded([turn[1].card.number + 1 for turn in turns if len(turn) > 1], 64),
        "pile": counts(view.discards).tolist(),
        "hand": tokens(view.hand),
        "drawn": view.drawn.number + 1 if view.drawn else 0,
        "top_discard": tokens(view.discards[-1:])[0],
        "wild": view.wild,
        "phase": (view.player == view.seat) * (1 + (view.phase == "discard")),
        "went_out": 0 if view.went_out is None else place(view.went_out),
        "players": view.players,
        "rounds_left": max(0, len(view.rules.rounds) - 1 - view.round),
        "tie_break": view.round >= len(view.rules.rounds),
        "turns": min(255, len(view.history) // 2),
        "stock_size": view.stock_size,
    }
    assert {name: slots[name].tolist() for name in expected} == expected
    assert bool(slots["reshuffles"]) == bool(view.restocked)
    totals = 256 * slots["seats"]["total_high"].astype(int) + slots["seats"]["total_low"]
    assert totals.tolist() == padded([view.totals[seat] for seat in seats], 8)
    assert slots["seats"]["known"][: view.players].tolist() == [
        tokens(view.known[s]) for s in seats
    ]


def test_history_v1_keeps_the_latest_64_turns():
    game, offers = fc.Game({"rounds": [13] * 9, "max_wilds": 0, "all_wild": False}, 3), []
    while game.round < 3 or len(game.view().history) < 141:
        view = game.view()
        offers += [view.discards[-1].number + 1] * (view.phase == "draw")
        game.apply(view.legal_actions[0])
    assert len(game.view().history) == 141 and max(game.totals) > 255
    assert_is_history(game.view(), offers)


def test_the_example_search_beats_its_policy():
    example = runpy.run_path(ROOT / "examples" / "batched_search.py")
    agents = {"search": example["Search"](guesses=8), "policy": example["Policy"]()}
    best = run_tournament(agents=agents, rules={"rounds": [3]}, deals=60)["agents"][0]
    assert best["name"] == "search" and best["adjusted_margin_ci"][0] > 0


def test_the_manuals_examples_run():
    names = {"fc": fc, "np": np}
    for page, wanted in (("environments", "batch"), ("bots", "act_batch")):
        for block in re.findall(
            r"```python\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.DOTALL
        ):
            if wanted in block:
                exec(block, names)
    assert names["step"].observation.shape == (1024, 448)
    agents = [names["Mine"](), names["Dice"]()]
    assert run_tournament(agents=agents, rules={"rounds": [3]}, deals=5)["games"] == 10
