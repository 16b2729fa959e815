"""The local server behind the browser table."""

import contextlib
import json
import os
import socket
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from fivecrowns_env.app.web.guard import guard
from fivecrowns_env.app.web.lobby import Lobby, StaleRequest
from fivecrowns_env.errors import FiveCrownsError
from fivecrowns_env.eval import pages

_STATIC = Path(__file__).parent / "static"
_FILES = {path.name: path for folder in (pages.STATIC, _STATIC) for path in folder.iterdir()}
# Stated here, because Windows' own table may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def make_app(lobby: Lobby) -> Starlette:
    lock = threading.Lock()

    def answer(work: Callable[[], Any]) -> Response:
        with lock:
            try:
                result = work()
                return result if isinstance(result, Response) else JSONResponse(result)
            except StaleRequest:
                return JSONResponse({"stale": True, **lobby.state()}, 409)
            except FiveCrownsError as error:
                return Response(
                    json.dumps({"error": str(error)}), 400, media_type="application/json"
                )

    async def post(request: Request) -> Response:
        try:
            body = json.loads(await request.body())
        except (ValueError, RecursionError):
            body = None
        verb = request.path_params["verb"]
        return await run_in_threadpool(answer, lambda: lobby.handle(verb, body))

    def record() -> Response:
        headers = {"Content-Disposition": 'attachment; filename="fivecrowns-game.json"'}
        return Response(lobby.record(), headers=headers, media_type="application/json")

    def file(request: Request) -> Response:
        path = _FILES.get(request.path_params.get("name", "index.html"))
        return FileResponse(path, media_type=_TYPES[path.suffix]) if path else Response(None, 404)

    routes = [
        Route("/", file),
        Route("/static/{name}", file),
        Route("/api/state", lambda _: answer(lobby.state)),
        Route("/api/options", lambda _: answer(lobby.options)),
        Route("/api/record", lambda _: answer(record)),
        Route("/api/{verb}", post, methods=["POST"]),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


def serve(lobby: Lobby, port: int, *, open_browser: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise FiveCrownsError(f"cannot use port {port}: {reason}. Choose another --port.") from None
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    print(f"The table is at {url} (Ctrl-C stops it)", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    config = uvicorn.Config(make_app(lobby), log_level="warning", lifespan="off")
    with listener, contextlib.closing(lobby), contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
