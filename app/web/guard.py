"""Refuse requests that another site makes through the player's browser."""

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

MAX_BODY_BYTES = 10_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _refusal(request: Request) -> tuple[int, str] | None:
    headers, host = request.headers, request.headers.get("host", "")
    # Another name for this address means DNS rebinding. Any port will do, for SSH forwarding.
    local = host.partition(":")[0] in ("127.0.0.1", "localhost")
    own_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
    if not (
        local and own_origin and headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    ):
        return 403, "requests from other sites are refused"
    if request.method != "POST":
        return None
    if headers.get("content-type", "").partition(";")[0] != "application/json":
        return 415, "the body must be JSON"
    length = headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_BODY_BYTES or "transfer-encoding" in headers:
        return 413, f"the body must state its length, of at most {MAX_BODY_BYTES} bytes"
    return None


async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
    if refusal := _refusal(request):
        response: Response = JSONResponse({"error": refusal[1]}, refusal[0])
    else:
        response = await call_next(request)
    response.headers.update(_HEADERS)
    return response
