"""The flag that stops a service. How often it is looked at tells whether the service hangs."""

import threading
import time

HUNG_S = 120.0


class StopFlag(threading.Event):
    """Each service's main loop looks at it all the time, whether it is working or waiting for a server."""

    def __init__(self) -> None:
        super().__init__()
        self._looked = time.monotonic()

    @property
    def heeded(self) -> bool:
        return time.monotonic() - self._looked < HUNG_S

    def is_set(self) -> bool:
        self._note_look()
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        self._note_look()
        return super().wait(timeout)

    def _note_look(self) -> None:
        if threading.current_thread() is threading.main_thread():
            self._looked = time.monotonic()
