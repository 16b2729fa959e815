import contextlib
import os
import re
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

import fivecrowns_env as fc
from fivecrowns_env.app.kept_games import KeptGames
from fivecrowns_env.app.web.guard import Guard
from fivecrowns_env.app.web.lobby import Lobby
from fivecrowns_env.app.web.server import make_app

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
expect.set_options(timeout=180_000)  # a first hint compiles the search


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH, or in $CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """Any console error or request to another host fails the test."""
    context, problems = browser.new_context(reduced_motion="reduce", has_touch=True), []
    context.set_default_timeout(180_000)
    page = context.new_page()

    def note(message):  # a request that the server refuses is the page's to show
        if message.type == "error" and not re.search("/(api|games)/", message.location["url"]):
            problems.append(message.text)

    page.on("console", note)
    page.on("pageerror", problems.append)
    local = ("http://127.0.0.1", "file:", "data:")
    page.on(
        "request", lambda request: request.url.startswith(local) or problems.append(request.url)
    )
    yield page
    context.close()
    assert not problems


@pytest.fixture
def serve():
    """Starts a table in this process, whose compiled code is loaded already. Gives its address."""
    with contextlib.ExitStack() as stack:

        def start(rules=(), against=("greedy",), seed=5, folder=None):
            lobby = Lobby(fc.Rules.from_dict(dict(rules)), against, seed, KeptGames(folder))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(
                uvicorn.Config(make_app(lobby, Guard("secret")), log_level="warning")
            )
            (thread := threading.Thread(target=server.run, args=[[listener]])).start()
            stack.callback(lobby.close)
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/secret/"

        yield start
