"""Sign-ins. The server keeps none: a cookie holds its own end, signed with the token that was typed.

So any gateway with the same tokens accepts it, it ends when that token goes, and it doesn't reveal the token.
"""

import hmac
import re
import time

from lowsky.rpc.tokens import Caller, Tokens

COOKIE = "lowsky-sign-in"
LIFE_S = 30 * 86_400


def cookie_for(caller: Caller) -> str:
    return _signed(caller, int(time.time()) + LIFE_S)


def signed_in(tokens: Tokens, cookie: str) -> Caller | None:
    parts = re.fullmatch(r"1\.([0-9]{1,12})\.[0-9a-f]{64}", cookie)
    if not parts or (end := int(parts[1])) < time.time():
        return None
    return next((each for each in tokens.callers if hmac.compare_digest(_signed(each, end), cookie)), None)


def _signed(caller: Caller, end: int) -> str:
    claim = f"1.{end}"  # the format, then the end
    return (
        f"{claim}.{hmac.new(caller.token.encode(), f'lowsky console {claim}'.encode(), 'sha256').hexdigest()}"
    )
