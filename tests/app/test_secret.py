"""Who can reach the table. Every server here listens on loopback."""

import asyncio
import socket
import types
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import zxingcpp
from helpers import posix_only
from starlette.testclient import TestClient

import fivecrowns_env as fc
from fivecrowns_env.app.web import network, server
from fivecrowns_env.app.web.guard import Guard
from fivecrowns_env.app.web.lobby import Lobby
from fivecrowns_env.app.web.routes import Routes
from fivecrowns_env.app.web.secret import lasting_secret

SECRET = "0123456789abcdef" * 2


def table():
    lobby, guard = Lobby(fc.Rules(), ["greedy"], 1), Guard(SECRET)
    return TestClient(server.make_app(lobby, guard), follow_redirects=False), lobby, guard


@pytest.mark.parametrize("start", ["", "/", "/wrong", f"/{SECRET[:-1]}", f"/{SECRET}0", "/%C3%A9"])
def test_without_the_secret_no_route_gives_or_changes_anything(start):
    client, lobby, _ = table()
    body = {"token": lobby.state()["token"], "rules": {}, "opponents": ["greedy"]}
    for route in Routes(lobby).all():
        path = start + route.path_format.format(name="play.js", verb="new", start=0)
        address = f"http://testserver{path}"
        for reply in (
            client.get(address, headers={"Accept": "text/html"}),
            client.post(address, json=body),
        ):
            assert reply.status_code == 403 and "secret" in reply.text
            assert SECRET not in reply.text + str(reply.headers)
    assert lobby.state()["game"] is None
    assert client.post(f"/{SECRET}/api/new", json=body).json()["game"]


def test_a_link_from_another_page_opens_the_table_and_no_link_from_it_tells_the_secret():
    reply = table()[0].get(f"/{SECRET}/", headers={"Sec-Fetch-Site": "cross-site"})
    assert (reply.status_code, reply.headers["Referrer-Policy"]) == (200, "no-referrer")
    assert "set-cookie" not in reply.headers


def test_the_browsers_ticket_works_once():
    client, _, guard = table()
    assert client.get(f"/{guard._ticket}/").status_code == 403
    first, second = (client.get(f"/{ticket}/") for ticket in [guard.ticket()] * 2)
    assert (first.headers["location"], second.status_code) == (f"/{SECRET}/", 403)


@posix_only
@pytest.mark.parametrize("content", [None, b"", b"short", b"\xff" * 32])
def test_the_secret_lasts_and_is_its_owners_alone(tmp_path, content):
    if content is not None:
        (tmp_path / "secret").write_bytes(content)
    secret = lasting_secret(tmp_path / "secret")
    assert len(secret) == 32 and lasting_secret(tmp_path / "secret") == secret
    assert (tmp_path / "secret").stat().st_mode & 0o077 == 0
    assert lasting_secret(tmp_path / "other" / "secret") != secret


def test_only_private_addresses_are_served_with_the_home_network_first(monkeypatch):
    cards = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "wan": "8.8.8.8", "off": "10.0.0.2"}
    cards |= {"wifi": "192.168.1.5", "vpn": "10.8.0.3", "unset": "169.254.3.3"}
    found = types.SimpleNamespace
    addresses = {name: [found(family=socket.AF_INET, address=a)] for name, a in cards.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {n: found(isup=n != "off") for n in cards})
    assert network.lan_addresses() == ["192.168.1.5", "10.8.0.3", "172.17.0.1"]


def scanned(printed):
    halves = {" ": (0, 0), "▀": (255, 0), "▄": (0, 255), "█": (255, 255)}
    lines = [
        [halves[each] for each in line]
        for line in printed.splitlines()
        if "█" in line or "▀" in line
    ]
    modules = np.concatenate([np.array(line, np.uint8).T for line in lines])
    return zxingcpp.read_barcode(np.kron(modules, np.ones((6, 6), np.uint8))).text


@pytest.mark.skipif(not psutil.LINUX, reason="elsewhere loopback has one address")
@pytest.mark.parametrize("lan", [False, True])
def test_the_qr_code_leads_to_an_address_that_only_lan_serves(monkeypatch, capsys, lan):
    served, opened = [], []

    async def visit(self):
        printed = capsys.readouterr().out
        served.extend(each.sockets[0].getsockname()[0] for each in self.servers)
        url = scanned(printed) if lan else printed.split()[4]
        assert url.startswith(f"http://{served[-1]}:") and url in printed
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert (await asyncio.to_thread(opener.open, url)).url == url
        assert url.split("/")[3] not in opened[0]
        assert (await asyncio.to_thread(opener.open, opened[0])).url == printed.split()[4]

    monkeypatch.setattr(network, "lan_addresses", lambda: ["127.0.0.2"])
    monkeypatch.setattr(server, "_warm_up", lambda: None)
    monkeypatch.setattr(server.webbrowser, "open", opened.append)
    monkeypatch.setattr(server.uvicorn.Server, "main_loop", visit)
    # In a thread, since the browser tests may have left an event loop running in this one.
    with ThreadPoolExecutor() as pool:
        pool.submit(
            server.serve, Lobby(fc.Rules(), ["greedy"], 1), 0, open_browser=True, lan=lan
        ).result()
    assert served == ["127.0.0.1", "127.0.0.2"][: 1 + lan]
