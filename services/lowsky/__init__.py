"""lowsky finds tiny flying things in video.

for event in lowsky.detect("clip.mp4"):
    print(event.label, event.start, event.end)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lowsky.client import Client as Client
    from lowsky.core.errors import LowskyError, SourceError
    from lowsky.core.messages import Event
    from lowsky.core.place import Place
    from lowsky.core.settings import Settings
    from lowsky.embedded.api import detect
    from lowsky.embedded.locating import locate
    from lowsky.embedded.records import DetectionRecord

__version__ = "0.1.0.dev0"
# Without Client, so that `import *` works without the `client` extra.
__all__ = ["DetectionRecord", "Event", "LowskyError", "Place", "Settings", "SourceError", "detect", "locate"]

# Loaded on first use, which keeps `import lowsky` and `lowsky --help` quick.
_HOMES = {
    "Client": "lowsky.client",
    "DetectionRecord": "lowsky.embedded.records",
    "Event": "lowsky.core.messages",
    "LowskyError": "lowsky.core.errors",
    "Place": "lowsky.core.place",
    "Settings": "lowsky.core.settings",
    "SourceError": "lowsky.core.errors",
    "detect": "lowsky.embedded.api",
    "locate": "lowsky.embedded.locating",
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'lowsky' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
