"""Answers a camera's demand for a password, in HTTP or RTSP. Header text is Latin-1, byte for byte."""

import base64
import hashlib
import re
import secrets
from urllib.parse import unquote

_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}


def answer(challenges: list[str], login: str, method: str, uri: str) -> str:
    """The Authorization header for these WWW-Authenticate headers. `login` is as in an address."""
    for challenge in challenges:
        if challenge.lower().startswith("digest "):
            return digest(challenge, login, method, uri)
    return "Basic " + base64.b64encode(":".join(_parts(login)).encode("latin-1")).decode()


def digest(header: str, login: str, method: str, uri: str) -> str:
    """RFC 7616. `header` is a challenge, or an answer to one that is to be signed again for `uri`."""
    pairs = re.findall(r'([\w-]+)\s*=\s*(?:"([^"\r\n]*)"|([^\s,]*))', header)
    given = {name.lower(): quoted or bare for name, quoted, bare in pairs}
    algorithm = given.get("algorithm", "MD5").upper()

    def hashed(*parts: str) -> str:
        name = _HASHES.get(algorithm.removesuffix("-SESS"), "md5")
        return hashlib.new(name, ":".join(parts).encode("latin-1")).hexdigest()

    user, password = _parts(login)
    realm, nonce = given.get("realm", ""), given.get("nonce", "")
    count, own_nonce = given.get("nc", "00000001"), given.get("cnonce") or secrets.token_hex(8)
    secret = hashed(user, realm, password)
    if algorithm.endswith("-SESS"):
        secret = hashed(secret, nonce, own_nonce)
    protection = (count, own_nonce, "auth") if "qop" in given else ()
    response = hashed(secret, nonce, *protection, hashed(method, uri))

    text = f'Digest username="{user}", realm="{realm}", nonce="{nonce}", uri="{uri}", response="{response}"'
    if "algorithm" in given:
        text += f", algorithm={given['algorithm']}"
    if "opaque" in given:
        text += f', opaque="{given["opaque"]}"'
    return text + (f', qop=auth, nc={count}, cnonce="{own_nonce}"' if protection else "")


def _parts(login: str) -> tuple[str, str]:
    user, _, password = login.removesuffix("@").partition(":")
    return unquote(user, "latin-1"), unquote(password, "latin-1")
