"""What every HTTP request passes through: its origin, its sign-in, and the headers of its reply."""

from aiohttp import web
from aiohttp.typedefs import Handler
from grpc import StatusCode

from lowsky.gateway.console.sign_ins import COOKIE, LIFE_S, cookie_for, signed_in
from lowsky.gateway.refusals import RefusedError, status_of
from lowsky.rpc.tokens import Caller, Tokens

SIGNED_IN = web.RequestKey("caller", Caller)
FOR_ANYONE = {"/healthz", "/sign-in", "/page/base.css", "/page/icon.svg"}  # the last two are the sign-in's
_POLICY = [
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "media", "connect")),
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # with no policy allowed, no string can become markup
    "trusted-types 'none'",
]
HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Server": "lowsky",
}
_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ABORTED: 409,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.FAILED_PRECONDITION: 409,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
}


class Guard:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def caller(self, request: web.Request) -> Caller | None:
        return signed_in(self._tokens, request.cookies.get(COOKIE, ""))

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            _check_origin(request)
            if caller := self.caller(request):
                request[SIGNED_IN] = caller
            elif request.path == "/":
                raise web.HTTPSeeOther("sign-in")
            elif request.path not in FOR_ANYONE:
                raise RefusedError(StatusCode.UNAUTHENTICATED, "sign in first")
            return await handler(request)
        except web.HTTPException:
            raise
        except Exception as error:
            code, message = status_of(error)
            return web.json_response({"code": code.name, "message": message}, status=_STATUSES.get(code, 500))


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "private, no-cache")


def grant(request: web.Request, response: web.Response, caller: Caller) -> web.Response:
    """The origin tells how the browser came, even where a proxy ended TLS."""
    secure = request.headers["Origin"].startswith("https:")
    response.set_cookie(
        COOKIE, cookie_for(caller), max_age=LIFE_S, secure=secure, httponly=True, samesite="Lax"
    )
    return response


def _check_origin(request: web.Request) -> None:
    """A browser sends its cookie whichever page asks, so only our own may change or watch anything."""
    if request.method in ("GET", "HEAD") and "Upgrade" not in request.headers:
        return
    if request.headers.get("Origin") not in (f"https://{request.host}", f"http://{request.host}"):
        message = "the request's Origin isn't its Host; a proxy must pass the Host header on unchanged"
        raise RefusedError(StatusCode.PERMISSION_DENIED, message)
