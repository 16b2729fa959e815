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
FIREFOX = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE_MS = 180_000  # a first hint compiles the search
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser(request):
    """Chromium, unless a test asks for Firefox."""
    is_firefox = getattr(request, "param", None) == "firefox"
    if is_firefox and not FIREFOX:
        pytest.skip("needs Firefox on PATH, or in $FIREFOX")
    if not is_firefox and not CHROMIUM:
        pytest.skip("needs Chromium on PATH, or in $CHROMIUM")
    with sync_playwright() as playwright:
        if is_firefox:  # this channel drives an ordinary Firefox, through WebDriver BiDi
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        else:
            yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def new_page(browser):
    """Opens a page on another device. A console error or a request to another host fails."""
    problems, local = [], ("http://127.0.0.1", "file:", "data:")

    def note_message(message):  # a request that the server refuses is the page's to show
        if message.type == "error" and not re.search("/(api|games)/", message.location["url"]):
            problems.append(message.text)

    def note_request(request):
        if not request.url.startswith(local):
            problems.append(request.url)

    with contextlib.ExitStack() as stack:

        def open_page():
            if browser.browser_type.name == "firefox":  # which cannot emulate these
                context = browser.new_context()
            else:
                context = browser.new_context(reduced_motion="reduce", has_touch=True)
            stack.callback(context.close)
            context.set_default_timeout(PATIENCE_MS)
            page = context.new_page()
            page.on("console", note_message)
            page.on("pageerror", lambda error: problems.append(error))
            page.on("request", note_request)
            return page

        yield open_page
    assert not problems


@pytest.fixture
def page(new_page):
    return new_page()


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
