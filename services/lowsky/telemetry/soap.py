"""Makes ONVIF's SOAP calls. They go to one host and port, and no error repeats what the camera said."""

import base64
import hashlib
import secrets
import string
import time
from http.client import HTTPException, HTTPResponse
from socket import socket
from typing import cast
from urllib.parse import quote, unquote_to_bytes
from xml.etree.ElementTree import Element, ParseError
from xml.sax.saxutils import escape

from defusedxml.ElementTree import fromstring

from lowsky.telemetry.log import TelemetryError
from lowsky.video import logins
from lowsky.video.networks import Networks, RefusedError, Target
from lowsky.video.opening import NO_ANSWER
from lowsky.video.wire import Deadline, connect

PATIENCE_S = 3.0
MAX_REPLY_BYTES = 2**21

_WSS = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss"
_ENVELOPE = (
    '<?xml version="1.0" encoding="utf-8"?><s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope">'
    '{header}<s:Body><{action} xmlns="{service}">{arguments}</{action}></s:Body></s:Envelope>'
)
_TOKEN = (
    f'<s:Header><Security xmlns="{_WSS}-wssecurity-secext-1.0.xsd"><UsernameToken>'
    "<Username>{user}</Username>"
    f'<Password Type="{_WSS}-username-token-profile-1.0#PasswordDigest">{{digest}}</Password>'
    f'<Nonce EncodingType="{_WSS}-soap-message-security-1.0#Base64Binary">{{nonce}}</Nonce>'
    f'<Created xmlns="{_WSS}-wssecurity-utility-1.0.xsd">{{created}}</Created>'
    "</UsernameToken></Security></s:Header>"
)


class LoginError(TelemetryError):
    pass


class CallError(TelemetryError):
    """The camera answered, but not with what was asked for."""


class Soap:
    def __init__(self, target: Target, networks: Networks) -> None:
        self.clock_offset_s = 0.0  # a camera refuses tokens that aren't fresh by its own clock
        self._target = target
        self._networks = networks

    def call(self, path: str, service: str, action: str, arguments: str = "", signed: bool = True) -> Element:
        """The reply's body. Raises TelemetryError."""
        path = quote("/" + path.removeprefix("/"), string.punctuation)
        login = self._target.login

        def post(proof: str | None) -> tuple[HTTPResponse, bytes]:
            header = self._token() if signed and login else ""
            text = _ENVELOPE.format(header=header, action=action, service=service, arguments=arguments)
            return self._post(path, f"{service}/{action}", text.encode(), proof)

        response, reply = post(None)
        offers = response.headers.get_all("WWW-Authenticate", [])
        digests = [offer for offer in offers if offer.lower().startswith("digest ")]  # Basic would reveal it
        if response.status == 401 and login and digests:
            response, reply = post(logins.digest(digests[0], login, "POST", path))
        if response.status in (401, 403) or (response.status != 200 and b"NotAuthorized" in reply):
            raise LoginError("the user name or password was refused" if login else "the camera needs a login")
        if response.status != 200:
            raise CallError(f"the camera answered {action} with HTTP status {response.status}")
        try:
            body = fromstring(reply, forbid_dtd=True).find(f"{{*}}Body/{{*}}{action}Response")
        except ParseError, ValueError, LookupError:
            body = None
        if body is None:
            raise CallError(f"the camera's answer to {action} is not valid")
        return body

    def _token(self) -> str:
        user, _, password = self._target.login.removesuffix("@").partition(":")
        nonce = secrets.token_bytes(16)
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + self.clock_offset_s))
        digest = hashlib.sha1(nonce + created.encode() + unquote_to_bytes(password)).digest()
        return _TOKEN.format(
            user=escape(unquote_to_bytes(user).decode(errors="replace")),
            digest=base64.b64encode(digest).decode(),
            nonce=base64.b64encode(nonce).decode(),
            created=created,
        )

    def _post(self, path: str, action: str, body: bytes, proof: str | None) -> tuple[HTTPResponse, bytes]:
        lines = [
            f"POST {path} HTTP/1.1",
            f"Host: {self._target.authority}",
            f'Content-Type: application/soap+xml; charset=utf-8; action="{action}"',
            f"Content-Length: {len(body)}",
            "Connection: close",
            *([f"Authorization: {proof}"] if proof else []),
        ]
        try:
            with connect(self._target, self._networks, Deadline(PATIENCE_S)) as wire:
                wire.send("\r\n".join([*lines, "", ""]).encode("latin-1") + body)
                with HTTPResponse(cast(socket, wire)) as response:
                    response.begin()
                    return response, response.read(MAX_REPLY_BYTES)
        except TimeoutError:
            problem = NO_ANSWER
        except RefusedError as error:
            problem = str(error)
        except OSError as error:
            problem = error.strerror or "the connection failed"
        except HTTPException, ValueError:
            problem = "the answer is not HTTP"
        raise TelemetryError(f"port {self._target.port}: {problem}")
