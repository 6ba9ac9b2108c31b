"""Who is asking: a program with the bearer token, or a person with a signed cookie."""

import hashlib
import secrets
from typing import Any, NamedTuple

from fastapi import HTTPException, Request, Response
from itsdangerous import BadData, URLSafeTimedSerializer

SESSION, NOTICE = "payecho_session", "payecho_notice"
_SECONDS = {SESSION: 7 * 24 * 3600, NOTICE: 60}


class Visitor(NamedTuple):
    name: str
    csrf: str | None = None  # None for the bearer token, which no other site can make a browser send.


class Keys:
    """Cookies are signed with the token, so changing it signs everyone out."""

    def __init__(self, token: str) -> None:
        self._token = token
        self._signer = URLSafeTimedSerializer(token, signer_kwargs={"digest_method": hashlib.sha256})

    def opens(self, offered: str) -> bool:
        return _same(offered.strip(), self._token)

    def visitor(self, request: Request) -> Visitor | None:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.opens(offered):
            return Visitor("api")
        session = self.read_cookie(request, SESSION)
        return Visitor(*session) if session else None

    def read_cookie(self, request: Request, name: str) -> Any:
        try:
            return self._signer.loads(request.cookies.get(name, ""), max_age=_SECONDS[name], salt=name)
        except BadData:
            return None

    def set_cookie(self, request: Request, response: Response, name: str, value: object) -> None:
        # Any proxy may be believed here: a false claim only makes the cookie stricter.
        secure = request.url.scheme == "https" or "https" in request.headers.get("x-forwarded-proto", "").lower()
        signed = self._signer.dumps(value, salt=name)
        response.set_cookie(name, signed, _SECONDS[name], secure=secure, httponly=True, samesite="lax")


async def refuse_forgery(request: Request) -> None:
    """SameSite is not enough: another port of the same host counts as the same site."""
    expected = request.state.visitor.csrf
    if expected is None or request.method == "GET":
        return
    offered = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
    if not isinstance(offered, str) or not _same(offered, expected):
        raise HTTPException(403, "This form is from another site or an earlier sign-in. Reload the page and try again.")


def _same(offered: str, secret: str) -> bool:
    """In constant time, whatever the lengths."""
    first, second = (hashlib.sha256(text.encode(errors="replace")).digest() for text in (offered, secret))
    return secrets.compare_digest(first, second)
