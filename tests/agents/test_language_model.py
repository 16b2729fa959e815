"""The example that seats a language model, against a mock server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import ROOT, dealt, play

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.eval import run_tournament

CUT_OFF = "Legal moves: discard 4S"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/v1/models":
            self.answer(200, {"data": [{"id": "tiny"}]})
        else:
            self.answer(404, {"error": "no such path"})

    def do_POST(self):
        assert self.path == "/v1/chat/completions"
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(asked | {"key": self.headers["Authorization"]})
        if self.server.statuses:
            return self.answer(self.server.statuses.pop(0), {"error": "not now"})
        if "max_tokens" in asked:
            return self.answer(400, {"error": "no max_tokens"})
        is_check = "12, 13 cards" in asked["messages"][1]["content"]  # made as the bot starts
        if is_check:
            self.server.asked.pop()
        reply = "" if is_check else self.server.reply(asked)
        reason = "length" if reply == CUT_OFF else "stop"
        self.answer(200, {"choices": [{"message": {"content": reply}, "finish_reason": reason}]})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Content-Length", len(content := json.dumps(body).encode()))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("LANGUAGE_MODEL_KEY", raising=False)
    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        url = f"http://127.0.0.1:{mock.server_port}/v1"
        mock.asked, mock.spec = [], f"{ROOT}/examples/language_model.py:LanguageModel:url={url}"
        mock.statuses = []
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


def scripted(server, *replies):
    left = iter(replies)
    server.reply = lambda _: next(left)
    return play(dealt("4S 9H KD", "5C 8D QT", then="6H 10T"), "take").view()


@pytest.mark.parametrize(
    "reply", ["discard KD", "Not discard 4S.\n\n**Move: Discard K♦.**\n", "```\ndiscard kd\n```"]
)
def test_it_reads_the_move_on_the_last_line(server, reply):
    view = scripted(server, reply)
    assert make_agent(server.spec).act(view) == fc.action("discard KD")
    [asked] = server.asked
    assert (asked["model"], asked["key"]) == ("tiny", "Bearer none")
    assert asked["messages"][-1] == {"role": "user", "content": view.to_text()}


@pytest.mark.parametrize("bad", ["Hmm.", "discard QT", CUT_OFF, "discard 4S or 9H", None])
def test_it_asks_again_after_a_malformed_or_illegal_reply(server, bad, monkeypatch):
    monkeypatch.setenv("LANGUAGE_MODEL_KEY", "secret")
    view = scripted(server, bad, "discard 9H")
    assert make_agent(f"{server.spec},model=big").act(view) == fc.action("discard 9H")
    again = server.asked[1]
    assert (again["model"], again["key"]) == ("big", "Bearer secret")
    assert again["messages"][-2] == {"role": "assistant", "content": bad or ""}
    assert "discard 4S, discard 6H, discard 9H, discard KD" in again["messages"][-1]["content"]


def test_it_gives_up_and_makes_no_move_of_its_own(server):
    view = scripted(server, "one", "two", "discard KD")
    with pytest.raises(ValueError, match="no legal move in 2 replies, ending with 'two'"):
        make_agent(f"{server.spec},attempts=2").act(view)


def test_a_wrong_url_is_refused_before_any_game(server):
    with pytest.raises(fc.AgentError, match="404"):
        make_agent(f"{server.spec}/wrong")


def test_it_plays_a_tournament_though_every_first_reply_is_malformed(server):
    def reply(asked):
        first_legal = asked["messages"][1]["content"].rpartition("Legal moves: ")[2].split(",")[0]
        return first_legal if len(asked["messages"]) > 2 else "Let me think."

    server.reply = reply
    agents = [{"spec": server.spec, "name": "model", "move_seconds": 60}, "random"]
    rules = {"rounds": [3], "max_turns": 2}
    results = run_tournament(agents=agents, rules=rules, deals=1, workers=1, luck=False)
    assert [agent["faults"] for agent in results["agents"]] == [0, 0]
    lengths = [len(asked["messages"]) for asked in server.asked]
    assert lengths and lengths == [2, 4] * (len(lengths) // 2)


def test_a_busy_server_is_asked_again_and_a_refused_option_stops_the_start(server):
    view, agent = scripted(server, "discard KD"), make_agent(server.spec)
    server.statuses = [429, 503]
    assert agent.act(view) == fc.action("discard KD")
    with pytest.raises(fc.AgentError, match="no max_tokens"):
        make_agent(f"{server.spec},max_tokens=9")
