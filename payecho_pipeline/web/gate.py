"""What happens to every request before its body is read."""

from string import punctuation
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from payecho_pipeline.web.access import Keys
from payecho_pipeline.web.rendering import here, wants_page

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # Routes match the path as it was sent. Decoded, the page of customer `a/context` would be the context of `a`.
        path = scope["path"] = quote(scope["raw_path"].partition(b"?")[0], safe=punctuation)
        static = path.startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": "no-cache" if static else "no-store"})
            await send(message)

        request = Request(scope)
        request.state.visitor = self._keys.visitor(request)
        admitted = request.state.visitor or static or path in ("/health", "/login")
        await (self._app if admitted else _turned_away(request))(scope, receive, send_with_headers)


def _turned_away(request: Request) -> Response:
    if wants_page(request):
        return RedirectResponse(f"/login?{urlencode({'back': here(request) if request.method == 'GET' else '/'})}", 303)
    return JSONResponse({"detail": "Send `Authorization: Bearer <token>`."}, 401, {"WWW-Authenticate": "Bearer"})
