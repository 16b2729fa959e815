import json

import pytest
from helpers import named
from starlette.testclient import TestClient

import fivecrowns_env as fc
from fivecrowns_env.app.web.guard import Guard
from fivecrowns_env.app.web.lobby import Lobby
from fivecrowns_env.app.web.server import make_app


def client_of(lobby):
    return TestClient(make_app(lobby, Guard("secret")), base_url="http://127.0.0.1:8765/secret")


def connect(against=("greedy",), seed=1):
    lobby = Lobby(fc.Rules(), against, seed)
    return client_of(lobby), lobby


def post(client, verb, **fields):
    return client.post(
        f"/api/{verb}", json={"token": client.get("/api/state").json()["token"]} | fields
    )


def take_turn(client):
    legal = client.get("/api/state").json()["game"]["legal"]
    return post(client, "move", action=legal[-1]) if legal else post(client, "continue")


def test_no_reply_depends_on_hidden_cards():
    client, lobby = connect()
    post(client, "new", rules={"rounds": [5, 6]}, opponents=["greedy", "random"])
    session, checked = lobby._session, 0
    while not session.game.over:
        real = session.game
        replies = []
        for session.game in (named(real.view(0).sample(checked), real.names), real):
            replies.append(
                (client.get("/api/state").text, post(client, "hint", quick=checked > 2).text)
            )
        assert replies[0] == replies[1]
        assert client.get("/api/record").status_code == 400
        assert take_turn(client).status_code == 200
        checked += 1
    assert checked > 8
    assert client.get("/api/record").json()["totals"] == list(session.game.totals)


def test_the_page_is_shown_the_top_discard_and_each_seats_score():
    client, lobby = connect()
    post(client, "new", rules={"rounds": [6]}, opponents=["greedy", "random"])
    game = lobby._session.game
    while not game.over:
        assert lobby.state()["game"]["scene"]["top"] == (None, *game.view().discards)[-1]
        take_turn(client)
    scored = tuple(seat["scored"] for seat in lobby.state()["game"]["scene"]["seats"])
    assert scored == game.totals and len(set(scored)) > 1


def test_each_new_game_takes_the_next_seed():
    client, lobby = connect(seed=7)
    for seed in (7, 8):
        post(client, "new", rules={}, opponents=["greedy"])
        assert lobby._session.game.view() == fc.Game(seed=seed).view()


@pytest.mark.parametrize("path", ["/", "/api/state"])
def test_replies_cannot_be_framed_or_cached(path):
    headers = connect()[0].get(path).headers
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert headers["Cache-Control"] == "no-store"


def test_a_repeated_request_makes_no_second_move():
    client, lobby = connect()
    token = post(client, "new", rules={}, opponents=["greedy"]).json()["token"]
    replies = [client.post("/api/move", json={"token": token, "action": "draw"}) for _ in range(2)]
    assert [reply.status_code for reply in replies] == [200, 409]
    assert lobby._session.game.actions == (0,)


@pytest.mark.parametrize(
    "fields",
    [
        {"opponents": ["cmd:true"]},
        {"opponents": ["examples/my_bot.py:MyBot"]},
        {"opponents": ["mcts:simulations=99999999"]},
        {"opponents": [["greedy"]]},
        {"opponents": ["greedy"] * 7},
        {"rules": "configs/rules-short.toml"},
        {"rules": {"decks": 1}, "opponents": ["greedy"] * 6},
        {"rules": {"preset": "\ud800"}},
    ],
)
def test_the_page_can_only_choose_what_is_offered(fields):
    client, lobby = connect()
    body = {"token": lobby.state()["token"], "rules": {}, "opponents": ["greedy"]} | fields
    reply = client.post(
        "/api/new", content=json.dumps(body), headers={"Content-Type": "application/json"}
    )
    assert reply.status_code == 400 and lobby.state()["game"] is None


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Length": "20000"}, 413),
        ({}, 200),
    ],
)
def test_only_a_small_json_body_is_read(headers, status):
    client, lobby = connect()
    body = {"token": lobby.state()["token"], "rules": {}, "opponents": ["greedy"]}
    assert client.post("/api/new", json=body, headers=headers).status_code == status
    assert (lobby.state()["game"] is not None) == (status == 200)


def test_random_takes_over_from_a_failed_bot(tmp_path, capsys):
    (tmp_path / "bot.py").write_text(
        "class Bot:\n def act(self, view):\n  print('thinking')\n  raise ValueError(view.hand)"
    )
    spec = f"{tmp_path}/bot.py:Bot"
    client, _ = connect([spec])
    post(client, "new", rules={"rounds": [9], "max_turns": 2}, opponents=[spec])
    game = [take_turn(client).json()["game"] for _ in range(3)][-1]
    assert game["notices"] == [f"{spec} failed (crash), so random plays for it."]
    assert "ValueError" not in json.dumps(game)
    printed = capsys.readouterr().err
    assert "thinking" in printed and "failed at move 3: crash: ValueError" in printed
    while not game["over"]:
        game = take_turn(client).json()["game"]
    record = client.get("/api/record").json()
    assert [(f["seat"], f["move"], f["cause"]) for f in record["faults"]] == [
        (1, 2, *game["causes"])
    ]
    assert record["winners"] == game["sheet"]["winners"] == [0]


@pytest.mark.parametrize(
    "change", [{"rules": "x.toml"}, {"wild": None}, {"hand": 5}, {"known": 5}, {"search": 1}]
)
def test_a_bad_position_is_an_error(change):
    client, position = connect()[0], {"wild": 3, "hand": "4S 8H KD", "discards": "9T"}
    assert client.post("/api/advise", json=position | {"quick": True}).json()["moves"]
    assert client.post("/api/advise", json=position | change).status_code == 400
