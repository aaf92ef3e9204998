"""The console's addresses. Links are relative, so a proxy may put them all under a path."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from aiohttp import web

from lowsky.gateway.console.calls import Calls
from lowsky.gateway.console.files import send_file
from lowsky.gateway.console.guard import SIGNED_IN, Guard, add_headers, grant
from lowsky.gateway.console.sign_ins import COOKIE
from lowsky.gateway.console.watch import watch
from lowsky.rpc.tokens import Tokens

PAGE = Path(__file__).with_name("page")
LARGEST_REQUEST = 2**20


def application(
    tokens: Tokens, calls: Calls, is_serving: Callable[[], bool], spool: Path | None
) -> web.Application:
    guard = Guard(tokens)
    app = web.Application(middlewares=[guard.check], client_max_size=LARGEST_REQUEST)
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/healthz", partial(_health, is_serving)),
            web.get("/sign-in", _sign_in_page),
            web.post("/sign-in", partial(_sign_in, tokens)),
            web.post("/sign-out", _sign_out),
            web.post("/renew", _renew),
            web.get("/", _index),
            web.static("/page", PAGE),
            web.post("/api/{method}", calls.answer),
            web.get("/watch", partial(watch, calls, guard)),
            web.get("/evidence", partial(send_file, calls, spool), allow_head=False),
        ]
    )
    return app


async def _health(is_serving: Callable[[], bool], _: web.Request) -> web.Response:
    return web.Response(status=200 if is_serving() else 503)


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGE / "index.html")


async def _sign_in_page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGE / "sign-in.html")


async def _sign_in(tokens: Tokens, request: web.Request) -> web.Response:
    try:
        typed = (await request.post()).get("token")
    except LookupError, ValueError:
        typed = None
    if caller := tokens.caller(f"Bearer {typed}" if isinstance(typed, str) else ""):
        return grant(request, _go_to("./"), caller)
    page = (PAGE / "sign-in.html").read_text("utf-8").replace('role="alert" hidden', 'role="alert"')
    return web.Response(status=401, text=page, content_type="text/html")


async def _sign_out(_: web.Request) -> web.Response:
    response = _go_to("sign-in")
    response.del_cookie(COOKIE)
    return response


async def _renew(request: web.Request) -> web.Response:
    """An open page calls it now and then, so a wall screen stays signed in."""
    caller = request[SIGNED_IN]
    return grant(request, web.json_response({"name": caller.name, "role": caller.role}), caller)


def _go_to(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})
