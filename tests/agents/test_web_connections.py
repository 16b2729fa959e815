import base64
import contextlib
import json
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer

import pytest
from helpers import cli

import fivecrowns_env as fc
from fivecrowns_env.agents import make_agent
from fivecrowns_env.agents.outside.bots.web import WebAgent
from fivecrowns_env.agents.outside.faults import BotFault
from fivecrowns_env.agents.outside.outside_bot import Limits

VIEW, DRAW = fc.Game().view(), fc.action("draw")


class Handler(BaseHTTPRequestHandler):
    """The path says how it behaves."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard.append((self.client_address[1], self.headers))
        if self.path == "/drops":
            self.close_connection = True
            return
        if self.path == "/slow-headers":
            with contextlib.suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
                for _ in range(600):
                    self.wfile.write(b"x")
                    time.sleep(0.05)
            self.close_connection = True
            return
        body = json.dumps({"stack": "deck", "card": request["newestCard"]}).encode()
        body += b" " * 200_000 * (self.path == "/huge-once" and len(self.server.heard) == 1)
        self.send_response(int(self.path[1:]) if self.path[1:].isdigit() else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Location", "/")
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(host="127.0.0.1", family=socket.AF_INET, base=ThreadingHTTPServer, handler=Handler):
    kind = type("Server", (base,), {"address_family": family, "heard": []})
    with kind((host, 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


@pytest.fixture
def server():
    with serving() as server:
        yield server


def test_the_rest_of_a_flood_is_not_read_as_the_next_reply(server):
    with make_agent(f"{server.url}/huge-once") as bot:
        with pytest.raises(BotFault, match="flood"):
            bot.act(VIEW)
        assert bot.act(VIEW) == DRAW


@pytest.mark.parametrize("started", [False, True])
@pytest.mark.parametrize("workers", [1, 2])
def test_a_single_threaded_server_serves_two_seats_in_each_worker(workers, started):
    all_have_moved = threading.Barrier(workers)

    def work(url):
        with WebAgent(url, Limits(2, 5)) as first, WebAgent(url, Limits(2, 5)) as second:
            moves = []
            for bot in [first, second] * 2:
                if started and len(moves) < 2:
                    bot.start()
                moves.append(bot.act(VIEW))
            all_have_moved.wait(10)
            return moves

    with serving(base=HTTPServer) as server, ThreadPoolExecutor(workers) as pool:
        assert list(pool.map(work, [server.url] * workers)) == [[DRAW] * 4] * workers


@pytest.mark.parametrize(
    ("banner", "stays", "cause"),
    [
        (b"SSH-2.0\r\n", True, "not HTTP.*SSH"),
        (b"SSH-2.0\r\n", False, "not HTTP.*SSH"),
        (b"", True, "no reply within 1 s"),
    ],
)
def test_a_port_that_gives_no_http_reply_cannot_start(banner, stays, cause):
    class Stranger(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                self.wfile.write(banner)
                if stays:
                    self.rfile.read()

    with serving(handler=Stranger) as server, pytest.raises(BotFault, match=cause):
        WebAgent(server.url, Limits(move_seconds=2, startup_seconds=1)).start()


def test_headers_that_never_end_are_a_timeout(server):
    with pytest.raises(BotFault, match="timeout"):
        WebAgent(f"{server.url}/slow-headers", Limits(move_seconds=1)).act(VIEW)


@pytest.mark.parametrize(("path", "kind"), [("drops", "unreachable"), ("500", "bad reply")])
def test_a_bad_move_is_a_fault_but_no_refusal(server, path, kind):
    bot = WebAgent(f"{server.url}/{path}", Limits(move_seconds=1))
    bot.start()
    assert server.heard
    with pytest.raises(BotFault, match=kind):
        bot.act(VIEW)


@pytest.mark.parametrize("status", [307, 401, 404, 405])
def test_a_path_without_a_bot_cannot_start(server, status):
    with pytest.raises(BotFault, match=f"HTTP {status}"):
        make_agent(f"{server.url}/{status}").start()
    assert len(server.heard) == 1


def test_a_port_where_nothing_listens_cannot_start():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(BotFault, match="unreachable"):
            WebAgent(url, Limits(startup_seconds=3)).start()


def test_no_proxy_is_used(server, monkeypatch):
    with serving() as proxy, make_agent(server.url) as bot:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        bot.act(VIEW)
        assert (len(server.heard), proxy.heard) == (1, [])


def test_an_ipv6_literal_is_a_host():
    with contextlib.ExitStack() as stack:
        try:
            server = stack.enter_context(serving("::1", socket.AF_INET6))
        except OSError:
            pytest.skip("needs IPv6")
        host = f"[::1]:{server.server_port}"
        assert stack.enter_context(make_agent(f"http://{host}/x")).act(VIEW) == DRAW
        assert server.heard[0][1]["Host"] == host


def test_an_ipv6_literal_needs_no_port(monkeypatch):
    def refuse(address, *_, **__):
        raise OSError(f"mocked {address}")

    monkeypatch.setattr("urllib3.util.connection.create_connection", refuse)
    with pytest.raises(BotFault, match=r"mocked \('::1', 80\)"):
        make_agent("http://[::1]/x").start()


def test_a_password_is_sent_but_never_shown_or_stored(server, tmp_path):
    url = server.url.replace("//", "//ann:s3cret%40@")
    (tmp_path / "short.toml").write_text("rounds = [3]\nmax_turns = 3")
    common = ["--rules", tmp_path / "short.toml", "--workers", 1]
    tournament = ["tournament", "--agents", url, "--agents", "random", "--out", tmp_path / "out"]
    runs = [
        cli(*tournament, "--deals", 1, "--json", *common),
        cli("compare", url, "random", "--max-deals", 2, "--json", *common),
        cli("compare", f"{url}/404", f"{url}/405", *common, status=2),
        cli("compare", f"{url}x", "random", status=2),
    ]
    login = "Basic " + base64.b64encode(b"ann:s3cret@").decode()
    assert {headers["Authorization"] for _, headers in server.heard} == {login}
    assert not [run for run in runs if "s3cret" in run.stdout + run.stderr]
    assert not [path for path in (tmp_path / "out").rglob("*.*") if b"s3cret" in path.read_bytes()]
