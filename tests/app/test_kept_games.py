import json
import os
import shutil

import pytest
from helpers import SAMPLES
from test_server import client_of, post, take_turn

import fivecrowns_env as fc
from fivecrowns_env.app.kept_games import KeptGames
from fivecrowns_env.app.web.lobby import Lobby

SHORT = {"rounds": [3, 4], "max_turns": 2}


def start(folder, seed=None, against=("greedy",)):
    lobby = Lobby(fc.Rules(), against, seed, KeptGames(folder))
    lobby.resume_latest()
    return client_of(lobby)


def game_at(client):
    return client.get("/api/state").json()["game"]


def listed(client):
    return client.get("/api/games").json()["games"]


def test_a_game_survives_a_restart_at_every_move_and_is_then_listed_with_its_review(tmp_path):
    client = start(tmp_path)
    post(client, "new", rules=SHORT, opponents=["greedy", "expert"])
    while not game_at(client)["over"]:
        name = listed(client)[0]["name"]
        for path in (f"/games/{name}", f"/api/record?name={name}", "/api/review"):
            assert client.get(path).status_code == 400
        before, client = game_at(client), start(tmp_path)
        if game_at(client)["scene"]["phase"] == "scored":  # its hands are shown once more
            take_turn(client)
        assert before["scene"]["phase"] == "scored" or game_at(client) == before
        take_turn(client)
    review, client = client.get("/api/review").json(), start(tmp_path)
    (entry,) = listed(client)
    assert game_at(client) is None and entry["luck"] == review["luck"]
    assert entry["totals"] == list(fc.Game.load(tmp_path / f"{entry['name']}.json").totals)
    assert '"searched": true' in client.get(f"/games/{entry['name']}").text


def test_a_seed_starts_its_own_game_and_the_unfinished_one_can_be_carried_on(tmp_path):
    client = start(tmp_path)
    post(client, "new", rules=SHORT, opponents=["greedy"])
    take_turn(client)
    before, client = game_at(client), start(tmp_path, seed=9)
    assert game_at(client) is None
    name = listed(client)[0]["name"]
    hand = post(client, "new", rules={}, opponents=["greedy"]).json()["game"]["scene"]["seats"][0]
    assert sorted(hand["layout"]["loose"]) == sorted(fc.Game(seed=9).view().hand)
    assert post(client, "resume", name=name).json()["game"] == before
    assert client.get("/api/options").json()["rules"]["rounds"] == SHORT["rounds"]
    assert len(listed(client)) == 2  # as the form promises, even a game with no move is kept


def test_games_are_listed_by_when_they_were_last_played(tmp_path):
    for name, played in {"a": 200, "b": 300, "c": 100}.items():
        (path := tmp_path / f"{name}.json").touch()
        os.utime(path, (played, played))
    assert list(KeptGames(tmp_path).times()) == ["b", "a", "c"]


def test_a_kept_game_cannot_start_a_program_and_a_damaged_one_is_only_listed(tmp_path):
    folder, trace = tmp_path / "games", tmp_path / "ran"
    shutil.copytree(SAMPLES / "kept-v1", folder)
    (path,) = folder.iterdir()
    assert game_at(start(folder))["sheet"]["names"] == ["You", "greedy"]
    (path,) = folder.iterdir()
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"opponents": [f"cmd:touch {trace}"]})
    )
    client = start(folder)
    assert "--against cmd:touch" in post(client, "resume", name=path.stem).json()["error"]
    assert game_at(client) is None and not trace.exists()
    (folder / "cut.json").write_text("{")
    shutil.copy(path, tmp_path / "outside.json")
    assert "no kept game" in post(client, "resume", name="../outside").json()["error"]
    assert sum("damaged" in each.get("problem", "") for each in listed(start(folder))) == 1


@pytest.mark.parametrize("folder", [None, "file/games"])
def test_play_goes_on_where_nothing_is_kept(tmp_path, folder):
    (tmp_path / "file").touch()
    client = start(folder and tmp_path / folder)
    state = post(client, "new", rules=SHORT, opponents=["greedy"]).json()
    assert ("not being kept" in (state["trouble"] or "")) == bool(folder)
    while not game_at(client)["over"]:
        take_turn(client)
    assert client.get(f"/games/{state['name']}").status_code == 200 and not listed(client)


def test_a_game_dated_in_the_future_gives_way_to_the_one_being_played(tmp_path):
    post(client := start(tmp_path), "new", rules=SHORT, opponents=["greedy"])
    os.utime(*tmp_path.iterdir(), (2**32, 2**32))
    post(client, "new", rules=SHORT, opponents=["random"])
    assert game_at(start(tmp_path))["sheet"]["names"] == ["You", "random"]
    os.utime(tmp_path / f"{listed(client)[-1]['name']}.json", (2**32, 2**32))
    assert game_at(start(tmp_path))["sheet"]["names"] == ["You", "greedy"]
    assert len(listed(client)) == 2  # it was moved, not copied


@pytest.mark.parametrize("place", ["9" * 5000, "-1", "x", "²"], ids=lambda place: place[:2])
def test_a_place_in_the_list_is_a_short_number(tmp_path, place):
    assert "start" in start(tmp_path).get(f"/api/games/{place}").json()["error"]
