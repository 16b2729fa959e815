"""The code behind `samples/release-0.1`, which the tests run again to compare.

Those files were made by `make_samples` at commit f929af2, and must never be regenerated: they
stand for what users already have. A difference is a fault in the code, never in the sample.
"""

import contextlib
import json
import pickle
import random
import shutil
import tempfile
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
from helpers import SAMPLES, without_timing

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import run_tournament

PINS = SAMPLES / "release-0.1"
PRESETS = ["five-crowns", "three-thirteen", "three-thirteen-classic"]
ENCODINGS = ["raw-v1", "features-v1"]
ENV_IDS = ["FiveCrowns-v0", "ThreeThirteen-v0"]
IDEAS = ["counting", "lookahead", "risk", "wilds", "defence", "last_turn"]
AGENTS = ["random", "greedy", "expert", "ppo", *(f"expert:{idea}=false" for idea in IDEAS)]
# Seeds on which some of four seats tie, and others do not.
TIE_SEEDS = {"five-crowns": 0, "three-thirteen": 0, "three-thirteen-classic": 3}
TOURNAMENTS = {
    "files-tournament": ["bots/user_bot.py:UserBot", "models/model.safetensors"],
    "mcts-tournament": ["mcts", "greedy"],
}


def stored(name):
    return json.loads((PINS / f"{name}.json").read_text())


def stored_arrays(name):
    with np.load(PINS / f"{name}.npz") as file:
        return dict(file)


def mixed_play(game, greediness):
    """Yield the game at every position, the last too. Of `Random`, only `random` is stable."""
    dice, greedy = random.Random(0), make_agent("greedy")
    while not game.over:
        yield game
        view = game.view()
        legal = view.legal_actions
        any_move = legal[int(dice.random() * len(legal))]
        game.apply(greedy.act(view) if dice.random() < greediness else any_move)
    yield game


def situations(view):
    over, moves = view.over, view.player == view.seat
    tie_break = not over and view.round >= len(view.rules.rounds)
    declared = any(event.kind == "declare" for event in view.history)
    found = {
        f"{view.players} players": True,
        f"mover to {view.phase}": moves and not over,
        f"waiting for a {view.phase}": not moves and not over,
        "may declare": any(action >= 68 for action in view.legal_actions),
        "false declaration": declared and view.went_out is None,
        "last turn": view.went_out is not None and not over,
        "tie-break": tie_break and bool(view.hand),
        "sitting out": tie_break and not view.hand,
        "reshuffle": bool(view.restocked),
        "finished": over,
    }
    return {name for name, holds in found.items() if holds}


def observed_views(preset):
    """A spread of views, and every seat's whenever a game reaches a new situation."""
    crowd = 7 if preset == "three-thirteen" else 8
    laps = 18 if preset == "three-thirteen-classic" else 6
    tables = [  # players, seed, greediness, house rules
        (2, 1, 0.9, {}),
        (3, 2, 0.7, {"rounds": [4, 9], "declare": "manual", "last_turn": True}),
        (4, TIE_SEEDS[preset], 1.0, {"rounds": [3], "tie_break": True, "last_turn": True}),
        # With flushes, someone is out long before the stock is empty.
        (crowd, 5, 0.0, {"rounds": [13], "flush": False, "max_turns": laps}),
    ]
    for players, seed, greediness, changes in tables:
        game, seen = fc.Game(fc.Rules.preset(preset, **changes), players, seed), set()
        for move, _ in enumerate(mixed_play(game, greediness)):
            views = [game.view(seat) for seat in range(players)]
            if not (now := set().union(*map(situations, views))) <= seen:
                seen |= now
                yield from views
            elif move % 9 == 0:
                yield views[game.player]
                yield views[(game.player + 1 + move // 9 % (players - 1)) % players]


def view_arrays(preset):
    views = list(observed_views(preset))
    arrays = {name: np.stack([fc.observe(view, name) for view in views]) for name in ENCODINGS}
    return arrays | {"action_mask": np.concatenate([fc.action_mask(view) for view in views])}


def short_rules(preset):
    return fc.Rules.preset(preset, rounds=[3, 8], max_turns=2, declare="manual", tie_break=True)


def batch_steps(preset, encoding):
    batch = fc.BatchEnv(2, short_rules(preset), players=3, seed=4, encoding=encoding)
    return [batch.reset(), *(batch.step(batch.random_actions()) for _ in range(28))]


def batch_arrays(preset):
    return {
        f"{encoding} {field}": np.stack(column)
        for encoding in ENCODINGS
        for field, *column in zip(fc.Step._fields, *batch_steps(preset, encoding), strict=True)
    }


def vector_steps(env, seed):
    """Yield each step's arrays, playing the legal actions by turns."""
    with contextlib.closing(env):
        observation, info = env.reset(seed=seed)
        reward, ended = np.zeros(env.num_envs, np.float32), np.zeros(env.num_envs, bool)
        for move in range(10_000):
            shown = {key: info[key] for key in ("action_mask", "seat", "totals")}
            yield shown | {"observation": observation, "reward": reward, "terminated": ended}
            legal = map(np.flatnonzero, info["action_mask"])
            actions = np.array([each[move // 2 % len(each)] for each in legal])
            observation, reward, ended, _, info = env.step(actions)


def vector_arrays(preset):
    arrays = {}
    for encoding in ENCODINGS:
        options = {"rules": short_rules(preset), "players": 4, "encoding": encoding}
        steps = vector_steps(gymnasium.make_vec(ENV_IDS[0], num_envs=2, **options), seed=5)
        rows = [next(steps) for _ in range(14)]
        arrays |= {f"{encoding} {key}": np.stack([row[key] for row in rows]) for key in rows[0]}
    return arrays


ARRAYS = {"views": view_arrays, "batch": batch_arrays, "vector": vector_arrays}


def played_moves(spec, rules, players):
    game = fc.Game(rules, players, seed=6)
    agents = [make_agent(spec, seed=seat + 1) for seat in range(players)]
    while not game.over:
        game.apply(agents[game.player].act(game.view()))
    return np.array(game.actions, np.uint8)


def act_moves(preset):
    manual = fc.Rules.preset(preset, rounds=[3, 7, 12], declare="manual")
    # Random play seldom goes out, so its rounds are cut short.
    whole = {"random": fc.Rules.preset(preset, max_turns=5)}
    return {
        f"{spec} {players}": played_moves(spec, rules, players)
        for spec in AGENTS
        for rules, players in ((whole.get(spec, preset), 2), (manual, 4))
    }


def opponent_moves(preset):
    """A seat sees each opponent's throws, so the tops of the pile stand for their moves."""
    arrays = {}
    for spec in AGENTS:
        rules = fc.Rules.preset(preset, max_turns=10)
        options = {"rules": rules, "players": 3, "opponents": [spec], "encoding": "raw-v1"}
        rows = []
        for step in vector_steps(gymnasium.make_vec(ENV_IDS[0], num_envs=1, **options), seed=7):
            rows.append([step["observation"][0, 66:132].argmax(), *step["totals"][0]])
            if step["terminated"][0]:
                break
        arrays[spec] = np.array(rows, np.int16).T.copy()
    return arrays


MOVES = {"act": act_moves, "opponents": opponent_moves}


def for_presets(function):
    return {f"{name} {key}": value for name in PRESETS for key, value in function(name).items()}


def assert_pinned(name, function):
    made, pinned = for_presets(function), stored_arrays(name)
    assert made.keys() == pinned.keys()
    for key in pinned:
        np.testing.assert_array_equal(made[key], pinned[key], err_msg=key, strict=True)


def assert_first_games_pinned(name, function):
    """Compare the steps only through each table's first game. Later ones have new seeds."""
    made, pinned = for_presets(function), stored_arrays(name)
    assert made.keys() == pinned.keys()
    for key in pinned:
        preset, encoding, field = key.split()
        ends = pinned[f"{preset} {encoding} terminated"]
        # At a game's last step, a `BatchEnv` already shows the next game in these fields.
        shows_next_game = name == "batch" and field in ("observation", "action_mask", "player")
        for table in range(ends.shape[1]):
            steps = steps_of_first_game(ends[:, table], with_last=not shows_next_game)
            np.testing.assert_array_equal(
                made[key][:steps, table], pinned[key][:steps, table], err_msg=key, strict=True
            )


def steps_of_first_game(terminated, with_last):
    if not terminated.any():
        return len(terminated)
    last_step = terminated.argmax()
    return last_step + 1 if with_last else last_step


def figures(results):
    """The counts and means, which hang on the moves alone and not on any fitting."""
    rows = {
        agent["name"]: [round(agent[key], 6) for key in ("win_rate", "mean_points", "margin")]
        for agent in results["agents"]
    }
    return rows | {key: results[key] for key in ("games", "moves", "capped_rounds")}


def tournament_figures(preset):
    return figures(run_tournament(agents=AGENTS, rules=preset, deals=2, seed=8, workers=1))


def fresh_objects():
    game = fc.Game(fc.Rules.preset("five-crowns", rounds=[3, 5, 6], declare="manual"), 3, seed=9)
    for _ in mixed_play(game, 0.9):
        if game.round == 1 and len(game.view().history) == 7:
            break
    assert game.round_results[0].layouts  # reading them puts them in the pickle
    return {
        "game": game,
        "view": game.view(),
        "waiting view": game.view((game.player + 1) % 3),
        "sampled game": game.view().sample(1),
        "rules": [fc.Rules.preset(name) for name in PRESETS],
        "house rules": fc.Rules.preset("three-thirteen", decks=3, rounds=[4, 5], tie_break=True),
        "step": batch_steps("five-crowns", "raw-v1")[5],
    }


def training_env():
    from fivecrowns_env.train import make_vec_env  # torch is slow to import

    return make_vec_env(2, seed=0, rules={"rounds": [5]}, opponents=["greedy"])


def policy_views():
    game = fc.Game({"rounds": [3, 7, 11]}, 2, seed=10)
    return [each.view() for each in mixed_play(game, 0.8) if not each.over]


def policy_outputs(model):
    views = policy_views()
    tensor, _ = model.policy.obs_to_tensor(np.stack([fc.observe(view) for view in views]))
    masks = np.stack([fc.action_mask(view) for view in views]).astype(bool)
    logits = model.policy.get_distribution(tensor, masks)
    chances = getattr(logits, "distribution", logits).logits.softmax(dim=1).detach().numpy()
    return {"chances": chances, "values": model.policy.predict_values(tensor).detach().numpy()}


def lay_out_entrants(folder):
    sources = {"bots": PINS / "user_bot.py", "models": SAMPLES / "training-v1/model.safetensors"}
    for name, source in sources.items():
        (folder / name).mkdir()
        shutil.copy(source, folder / name)


def folder_tournament(name, deals, out=None):
    """Run in a folder that `lay_out_entrants` has filled."""
    options = {"rules": {"rounds": [3, 6]}, "seed": 11, "workers": 1, "startup_seconds": 300}
    results = run_tournament(agents=TOURNAMENTS[name], deals=deals, out=out, **options)
    return without_timing(results)


def _make_model():
    from sb3_contrib import MaskablePPO

    from fivecrowns_env.agents import SB3Agent
    from fivecrowns_env.train import CardPolicy

    options = {"n_steps": 16, "batch_size": 32, "n_epochs": 2, "learning_rate": 0.008}
    model = MaskablePPO(CardPolicy, training_env(), seed=0, device="cpu", **options).learn(64)
    model.save("model.zip")
    with (
        zipfile.ZipFile("model.zip") as whole,
        zipfile.ZipFile(PINS / "card-policy.zip", "w", zipfile.ZIP_DEFLATED) as kept,
    ):
        for name in whole.namelist():
            if name != "system_info.txt":
                kept.writestr(name, whole.read(name))
    actions = [SB3Agent(model).act(view) for view in policy_views()]
    np.savez_compressed(PINS / "card-policy.npz", actions=actions, **policy_outputs(model))


def make_samples():
    if (PINS / "figures.json").exists():
        raise FileExistsError("the samples must never be regenerated")
    for name, function in (ARRAYS | MOVES).items():
        np.savez_compressed(PINS / f"{name}.npz", **for_presets(function))
    (PINS / "objects.pickle").write_bytes(pickle.dumps(fresh_objects(), protocol=4))
    for name in ENV_IDS:
        (PINS / f"{name}.json").write_text(gymnasium.spec(name).to_json() + "\n")
    pinned = {preset: tournament_figures(preset) for preset in PRESETS}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _make_model()
        lay_out_entrants(Path())
        for name in TOURNAMENTS:
            pinned[name] = figures(folder_tournament(name, 2, out=name))
            (PINS / name).mkdir(exist_ok=True)
            for file in ("tournament.json", "results.sqlite"):
                shutil.copy(Path(name, file), PINS / name)
        pinned["files-tournament extended"] = figures(folder_tournament("files-tournament", 3))
    (PINS / "figures.json").write_text(json.dumps(pinned, indent=1) + "\n")
