"""What the pages may ask for."""

import json
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from fivecrowns_env._util import compiling
from fivecrowns_env._util.checks import one_of
from fivecrowns_env.app.coaching import advice_on, advice_on_position
from fivecrowns_env.app.session import HUMAN
from fivecrowns_env.app.web.library import Library
from fivecrowns_env.app.web.lobby import Lobby, StaleRequest, sent_rules
from fivecrowns_env.app.web.primer import primer
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval import pages
from fivecrowns_env.eval.replay.page import replay_page

_STATIC = Path(__file__).parent / "static"
_FILES = {path.name: path for folder in (pages.STATIC, _STATIC) for path in folder.iterdir()}
# Stated here, because Windows' own table may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGES = {
    "/": "index.html",
    **{f"/{name}": f"{name}.html" for name in ("advise", "games", "rules")},
}
_POSITION_KEYS = ("rules", "players", "wild", "hand", "discards", "known", "went_out", "turns")


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


def _file(request: Request) -> Response:
    path = _FILES.get(request.path_params.get("name") or _PAGES[request.url.path])
    return FileResponse(path, media_type=_TYPES[path.suffix]) if path else Response(None, 404)


def _advise(body: dict[str, Any]) -> dict[str, Any]:
    quick, known = body.pop("quick", False), body.get("known")
    for key in body:
        one_of("fact", key, _POSITION_KEYS)
    if isinstance(known, list):  # by seat, since JSON has only text for keys
        body["known"] = dict(enumerate(known))
    facts = {"wild": None, "hand": ()} | body | {"rules": sent_rules(body.get("rules", {}))}
    return advice_on_position(not quick, **facts)


class Routes:
    """The lock guards the lobby. Searches run outside it, so that a move never waits for one."""

    def __init__(self, lobby: Lobby) -> None:
        self._lobby, self._library, self._lock = lobby, Library(lobby), threading.Lock()

    def all(self) -> list[Route]:
        lobby, locked = self._lobby, self._locked
        gets: dict[str, Callable[[Request], Any]] = {
            "/api/state": lambda _: locked(lobby.state),
            "/api/options": lambda _: locked(lobby.options),
            "/api/compiling": lambda _: {"compiling": compiling.current()},
            "/api/rules": self._rules,
            "/api/record": self._record,
            "/api/review": self._own_review,
            "/api/games": lambda _: self._library.listing(0),
            "/api/games/{start:int}": lambda r: self._library.listing(r.path_params["start"]),
            "/games/{name}": self._replay,
        }
        return [
            *(Route(path, _file) for path in (*_PAGES, "/static/{name}")),
            *(Route(path, self._answering(work)) for path, work in gets.items()),
            Route("/api/{verb}", self._answering(self._post), methods=["POST"]),
        ]

    def _locked(self, work: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            return work(*arguments)

    def _answering(
        self, work: Callable[[Request], Any]
    ) -> Callable[[Request], Awaitable[Response]]:
        def answer(request: Request) -> Response:
            try:
                result = work(request)
            except StaleRequest:
                return _json({"stale": True, **self._locked(self._lobby.state)}, 409)
            except FiveCrownsError as error:
                return _json({"error": str(error)}, 400)
            return result if isinstance(result, Response) else _json(result)

        async def endpoint(request: Request) -> Response:
            request.state.body = await request.body() if request.method == "POST" else b""
            return await run_in_threadpool(answer, request)

        return endpoint

    def _post(self, request: Request) -> dict[str, Any]:
        try:
            body = json.loads(request.state.body)
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise FiveCrownsError("the body must be a JSON object")
        if (verb := request.path_params["verb"]) == "advise":
            return _advise(body)
        if verb != "hint":
            return self._locked(self._lobby.handle, verb, body)
        advice = advice_on(self._locked(self._lobby.own_turn, body), not body.get("quick"))
        return {"hint": advice.pop("moves")} | advice

    def _rules(self, _: Request) -> dict[str, Any]:
        rules, players = self._locked(self._lobby.rules_in_force)
        return {"preset": rules.name, "wild": rules.rounds[0], "topics": primer(rules, players)}

    def _record(self, request: Request) -> Response:
        game = self._locked(self._lobby.finished, request.query_params.get("name"))
        headers = {"Content-Disposition": 'attachment; filename="fivecrowns-game.json"'}
        return Response(game._record().text(), headers=headers, media_type="application/json")

    def _own_review(self, _: Request) -> dict[str, Any]:
        return self._library.review(self._locked(self._lobby.finished))["seats"][HUMAN]

    def _replay(self, request: Request) -> Response:
        game = self._locked(self._lobby.finished, request.path_params["name"])
        page = replay_page(game, self._library.review(game), ("/", "Table"), served=True)
        return Response(page, media_type="text/html")
