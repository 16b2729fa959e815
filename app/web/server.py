"""The server behind the browser table."""

import contextlib
import threading
import webbrowser

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.routing import Mount

from fivecrowns_env.agents.making import make_agent
from fivecrowns_env.agents.networks.critic import luck
from fivecrowns_env.app import console
from fivecrowns_env.app.coaching import advice_on
from fivecrowns_env.app.kept_games import data_folder
from fivecrowns_env.app.session import DEFAULT_OPPONENT
from fivecrowns_env.app.web import network
from fivecrowns_env.app.web.guard import Guard
from fivecrowns_env.app.web.lobby import Lobby
from fivecrowns_env.app.web.routes import Routes
from fivecrowns_env.app.web.secret import lasting_secret
from fivecrowns_env.game import Game


def make_app(lobby: Lobby, guard: Guard) -> Starlette:
    routes = [Mount(f"/{guard.secret}", routes=Routes(lobby).all())]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


def _warm_up() -> None:
    """Load or compile what a game will need, in the order in which it will."""
    game = Game()
    game.apply(make_agent(DEFAULT_OPPONENT).act(game.view()))
    for search in (False, True):
        advice_on(game.view(), search)
    luck(game)


def _invite(urls: list[str]) -> None:
    if not urls:
        console.say("This machine is on no private network, so no phone can reach the table.")
        return
    network.print_qr_code(urls[0])
    print(f"On a phone on the same network, scan the code or open {urls[0]}")
    for url in urls[1:]:
        print(f"If that does not answer, try {url}")
    print("Anyone who has the address can see and play your games.", flush=True)


def serve(lobby: Lobby, port: int, *, open_browser: bool, lan: bool) -> None:
    with contextlib.closing(lobby), contextlib.ExitStack() as stack:
        addresses, listeners = [network.LOOPBACK, *(network.lan_addresses() if lan else ())], []
        for address in addresses:
            listeners.append(stack.enter_context(network.listen(address, port)))
            port = listeners[0].getsockname()[1]
        guard = Guard(lasting_secret(data_folder() / "secret"))
        own, *others = (f"http://{address}:{port}/{guard.secret}/" for address in addresses)
        lobby.resume_latest()
        print(f"The table is at {own} (Ctrl-C stops it)", flush=True)
        if lan:
            _invite(others)
        console.say(lobby.kept.whereabouts())
        threading.Thread(target=_warm_up, daemon=True).start()
        if open_browser:
            entrance = own.replace(guard.secret, guard.ticket())
            threading.Thread(target=webbrowser.open, args=[entrance], daemon=True).start()
        config = uvicorn.Config(make_app(lobby, guard), log_level="warning", lifespan="off")
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run(listeners)
