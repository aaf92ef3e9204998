"""Speaks HTTP for a client's source, checking every request and every redirect."""

import string
from http.client import HTTPResponse
from http.cookiejar import CookieJar
from socket import socket
from typing import cast
from urllib.parse import quote, urljoin
from urllib.request import Request

from lowsky.video import logins
from lowsky.video.networks import Networks, RefusedError, Target
from lowsky.video.wire import Deadline, connect

MAX_REDIRECTS = 5
MAX_COOKIES = 50
TOO_MANY_REDIRECTS = f"more than {MAX_REDIRECTS} redirects"


class StatusError(OSError):
    def __init__(self, status: int) -> None:
        super().__init__(0, f"the server answered {status}")
        self.status = status


class Fetcher:
    def __init__(self, source: Target, networks: Networks, deadline: Deadline) -> None:
        self._source = source
        self._networks = networks
        self._deadline = deadline
        self._cookies = CookieJar()

    def get(self, url: str, start: int = 0, end: int | None = None) -> HTTPResponse:
        """The bytes from `start` up to `end`. The answer's `url` is the address that gave it."""
        span = f"bytes={start}-{'' if end is None else end - 1}"
        for _ in range(MAX_REDIRECTS + 1):
            response = self._get(Target.parse(url), span)
            if response.status == 206 or (response.status == 200 and not start):
                return response
            response.close()
            if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
                raise StatusError(response.status)
            url = urljoin(response.url, quote(response.headers["Location"], string.punctuation, "latin-1"))
        raise RefusedError(TOO_MANY_REDIRECTS)

    def _get(self, target: Target, span: str) -> HTTPResponse:
        if target.scheme not in ("http", "https"):
            raise RefusedError("an HTTP source may lead only to http and https addresses")
        path = quote("/" + target.path.partition("#")[0].removeprefix("/"), string.punctuation)
        # The source's password goes to no other server.
        login = target.login or (self._source.login if target.origin == self._source.origin else "")
        response = self._ask(target, path, {"Range": span})
        if response.status != 401 or not login:
            return response
        response.close()
        proof = logins.answer(response.headers.get_all("WWW-Authenticate", []), login, "GET", path)
        return self._ask(target, path, {"Range": span, "Authorization": proof})

    def _ask(self, target: Target, path: str, headers: dict[str, str]) -> HTTPResponse:
        headers = {"Host": target.authority, "User-Agent": "lowsky", "Accept": "*/*"} | headers
        request = Request(target.origin + path, headers=headers | {"Connection": "close"})
        self._cookies.add_cookie_header(request)
        lines = [f"GET {path} HTTP/1.1", *(f"{name}: {value}" for name, value in request.header_items())]
        if any("\r" in line or "\n" in line for line in lines):
            raise RefusedError("the server sent a header with a line break")
        wire = connect(target, self._networks, self._deadline)
        response = HTTPResponse(cast(socket, wire))
        try:
            wire.send("\r\n".join([*lines, "", ""]).encode("latin-1"))
            response.begin()
        except BaseException:
            response.close()  # and with it the wire
            raise
        response.url = request.full_url
        if len(self._cookies) > MAX_COOKIES:
            self._cookies.clear()
        self._cookies.extract_cookies(response, request)
        return response
