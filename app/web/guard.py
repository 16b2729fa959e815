"""Give nothing to a request whose address lacks the secret.

The secret is in the path and not in a cookie. A browser would send a cookie to every other server
on this machine, and with requests that other sites make.
"""

import secrets
import time

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from fivecrowns_env.app.web.replies import refusal
from fivecrowns_env.app.web.secret import new_secret

MAX_BODY_BYTES = 10_000
_TICKET_SECONDS = 120
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NO_SECRET = (
    "This address lacks the table's secret. Open the whole address that fivecrowns play printed."
)


def _body_fault(request: Request) -> tuple[int, str] | None:
    headers = request.headers
    if request.method != "POST":
        return None
    if headers.get("content-type", "").partition(";")[0] != "application/json":
        return 415, "the body must be JSON"
    length = headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_BODY_BYTES or "transfer-encoding" in headers:
        return 413, f"the body must state its length, of at most {MAX_BODY_BYTES} bytes"
    return None


class Guard:
    def __init__(self, secret: str) -> None:
        self.secret, self._ticket, self._ticket_ends = secret, new_secret(), 0.0

    def ticket(self) -> str:
        """It stands for the secret once, on a command line that other users can read."""
        self._ticket_ends = time.monotonic() + _TICKET_SECONDS
        return self._ticket

    async def __call__(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        given = request.scope["path"][1:].partition("/")[0].encode(errors="replace")
        response: Response
        if secrets.compare_digest(given, self.secret.encode()):
            fault = _body_fault(request)
            response = refusal(request, *fault) if fault else await call_next(request)
        elif time.monotonic() < self._ticket_ends and secrets.compare_digest(
            given, self._ticket.encode()
        ):
            self._ticket_ends, response = 0.0, RedirectResponse(f"/{self.secret}/")
        else:
            response = refusal(request, 403, _NO_SECRET)
        response.headers.update(_HEADERS)
        return response
