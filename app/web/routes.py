"""What the pages may ask for."""

import json
import re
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
from fivecrowns_env.app.web.companion import Companion
from fivecrowns_env.app.web.library import Library
from fivecrowns_env.app.web.lobby import Lobby, sent_rules
from fivecrowns_env.app.web.primer import primer
from fivecrowns_env.app.web.replies import StaleRequest, as_json, as_page, refusal
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval import pages
from fivecrowns_env.eval.replay.page import replay_page
from fivecrowns_env.rules import checked_players

_STATIC = Path(__file__).parent / "static"
_FILES = {path.name: path for folder in (pages.STATIC, _STATIC) for path in folder.iterdir()}
# Stated here, because Windows' own table may call a script plain text.
_TYPES = {".css": "text/css", ".js": "text/javascript"}
_PAGES = {"": "play"} | {name: name for name in ("companion", "advise", "games", "rules")}
_POSITION_KEYS = ("rules", "players", "wild", "hand", "discards", "known", "went_out", "turns")


def _file(request: Request) -> Response:
    path = _FILES.get(request.path_params["name"])
    return FileResponse(path, media_type=_TYPES[path.suffix]) if path else Response(None, 404)


def _page(request: Request) -> Response:
    name = _PAGES.get(request.path_params.get("name", ""))
    return as_page(name) if name else refusal(request, 404, "there is no such page")


def _body(request: Request) -> dict[str, Any]:
    try:
        body = json.loads(request.state.body)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise FiveCrownsError("the body must be a JSON object")
    return body


def _start(request: Request) -> int:
    if not re.fullmatch("[0-9]{1,9}", start := request.path_params["start"]):
        raise FiveCrownsError("the list's start must be a whole number of up to nine digits")
    return int(start)


def _rules(body: dict[str, Any]) -> dict[str, Any]:
    rules = sent_rules(body.get("rules"))
    topics = primer(rules, checked_players(rules, body.get("players")))
    return {"wild": rules.rounds[0], "topics": topics}


def _advise(body: dict[str, Any]) -> dict[str, Any]:
    quick, known = body.pop("quick", False), body.get("known")
    for key in body:
        one_of("fact", key, _POSITION_KEYS)
    if isinstance(known, list):  # by seat, since JSON has only text for keys
        body["known"] = dict(enumerate(known))
    facts = {"wild": None, "hand": ()} | body | {"rules": sent_rules(body.get("rules", {}))}
    return advice_on_position(not quick, **facts)


class Routes:
    """The lock guards the games. Searches run outside it, so that a move never waits for one."""

    def __init__(self, lobby: Lobby) -> None:
        self._lobby, self._lock = lobby, threading.Lock()
        self._companion = Companion(lobby.kept.folder)
        self._library = Library(lobby, self._companion)

    def all(self) -> list[Route]:
        lobby, locked = self._lobby, self._locked
        gets: dict[str, Callable[[Request], Any]] = {
            "/api/state": lambda _: locked(lobby.state),
            "/api/options": lambda _: locked(lobby.options),
            "/api/compiling": lambda _: {"compiling": compiling.current()},
            "/api/companion": lambda _: locked(self._companion.state),
            "/api/companion/games": lambda _: locked(self._companion.earlier_games),
            "/api/record": self._record,
            "/api/review": self._own_review,
            "/api/companion/review": self._followed_review,
            "/api/progress": lambda _: {"share": self._library.progress},
            "/api/games": lambda _: self._library.listing(0),
            "/api/games/{start}": lambda request: self._library.listing(_start(request)),
            "/games/{name}": self._replay,
        }
        posts: dict[str, Callable[[Request], Any]] = {
            "/api/advise": lambda request: _advise(_body(request)),
            "/api/rules": lambda request: _rules(_body(request)),
            "/api/delete": lambda request: self._delete(lobby.delete, request),
            "/api/companion/delete": lambda request: self._delete(self._companion.delete, request),
            "/api/companion/count": lambda request: locked(self._companion.count, _body(request)),
            "/api/companion/{verb}": self._post_to_companion,
            "/api/{verb}": self._post_to_table,
        }
        return [
            *(Route(path, _page) for path in ("/", "/{name}")),
            Route("/static/{name}", _file),
            *(Route(path, self._answering(work)) for path, work in gets.items()),
            *(Route(path, self._answering(work), methods=["POST"]) for path, work in posts.items()),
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
            except StaleRequest as stale:
                return as_json({"stale": True, **stale.args[0]}, 409)
            except FiveCrownsError as error:
                return refusal(request, 400, str(error))
            return result if isinstance(result, Response) else as_json(result)

        async def endpoint(request: Request) -> Response:
            request.state.body = await request.body() if request.method == "POST" else b""
            return await run_in_threadpool(answer, request)

        return endpoint

    def _post_to_table(self, request: Request) -> dict[str, Any]:
        body = _body(request)
        if (verb := request.path_params["verb"]) != "hint":
            return self._locked(self._lobby.handle, verb, body)
        return advice_on(self._locked(self._lobby.own_turn, body), not body.get("quick"))

    def _post_to_companion(self, request: Request) -> dict[str, Any]:
        body = _body(request)
        if (verb := request.path_params["verb"]) != "advice":
            return self._locked(self._companion.handle, verb, body)
        return advice_on(self._locked(self._companion.own_turn, body), not body.get("quick"))

    def _record(self, request: Request) -> Response:
        game = self._locked(self._lobby.finished, request.query_params.get("name"))
        headers = {"Content-Disposition": 'attachment; filename="fivecrowns-game.json"'}
        return Response(game._record().text(), headers=headers, media_type="application/json")

    def _delete(self, delete: Callable[[object], None], request: Request) -> dict[str, Any]:
        self._locked(delete, _body(request).get("name"))
        return {}

    def _own_review(self, request: Request) -> dict[str, Any]:
        game = self._locked(self._lobby.finished, request.query_params.get("name"))
        return self._library.review(game)["seats"][HUMAN]

    def _followed_review(self, request: Request) -> dict[str, Any]:
        return self._library.review_followed(request.query_params.get("name", ""))

    def _replay(self, request: Request) -> Response:
        game = self._locked(self._lobby.finished, request.path_params["name"])
        page = replay_page(game, self._library.review(game), ("../", "Table"), served=True)
        return Response(page, media_type="text/html")
