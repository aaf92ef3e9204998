"""Who may call: the tokens file, which is read again when it changes."""

import hmac
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from lowsky.core.errors import LowskyError
from lowsky.core.logs import logger


class Caller(BaseModel):
    name: str = Field(min_length=1)
    role: Literal["viewer", "operator"]
    token: str = Field(pattern=r"^[!-~]+$", repr=False)  # what a header can carry


class _File(BaseModel):
    format: Literal[1]
    tokens: list[Caller]


class Tokens:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.callers = _read(path)
        self._problem = ""
        if not self.callers:
            raise LowskyError(f"{path}: holds no tokens, so nobody could call")

    def refresh(self) -> None:
        """A file that can't be read changes nothing. One with an empty list shuts everyone out."""
        try:
            self.callers, self._problem = _read(self._path), ""
        except LowskyError as error:
            if str(error) != self._problem:
                logger().error("the earlier tokens stay in force", problem=str(error))
            self._problem = str(error)

    def caller(self, authorization: str) -> Caller | None:
        scheme, _, token = authorization.partition(" ")
        given = token.strip().encode(errors="replace")
        found = [caller for caller in self.callers if hmac.compare_digest(caller.token.encode(), given)]
        return found[0] if found and scheme.lower() == "bearer" else None


def _read(path: Path) -> list[Caller]:
    try:
        callers = _File.model_validate_json(path.read_text("utf-8-sig")).tokens
    except OSError as error:
        raise LowskyError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LowskyError(f"{path}: isn't UTF-8 text; save it as UTF-8") from None
    except ValidationError as invalid:
        first = invalid.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise LowskyError(f"{path}: {where}: {first['msg'].removeprefix('Input ')}") from None
    if len({caller.token for caller in callers}) < len(callers):
        raise LowskyError(f"{path}: two entries have the same token")
    return callers
