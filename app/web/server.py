"""The local server behind the browser table."""

import contextlib
import os
import socket
import threading
import webbrowser

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware

from fivecrowns_env.agents.networks.critic import luck
from fivecrowns_env.agents.specs import make_agent
from fivecrowns_env.app import console
from fivecrowns_env.app.coaching import advice_on
from fivecrowns_env.app.session import DEFAULT_OPPONENT
from fivecrowns_env.app.web.guard import guard
from fivecrowns_env.app.web.lobby import Lobby
from fivecrowns_env.app.web.routes import Routes
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.game import Game


def make_app(lobby: Lobby) -> Starlette:
    middleware = [Middleware(BaseHTTPMiddleware, dispatch=guard)]
    return Starlette(routes=Routes(lobby).all(), middleware=middleware)


def _warm_up() -> None:
    """Load or compile what a game will need, in the order in which it will."""
    game = Game()
    game.apply(make_agent(DEFAULT_OPPONENT).act(game.view()))
    for search in (False, True):
        advice_on(game.view(), search)
    luck(game)


def serve(lobby: Lobby, port: int, *, open_browser: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise FiveCrownsError(f"cannot use port {port}: {reason}. Choose another --port.") from None
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    lobby.resume_latest()
    print(f"The table is at {url} (Ctrl-C stops it)", flush=True)
    console.say(lobby.kept.whereabouts())
    threading.Thread(target=_warm_up, daemon=True).start()
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    config = uvicorn.Config(make_app(lobby), log_level="warning", lifespan="off")
    with listener, contextlib.closing(lobby), contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
