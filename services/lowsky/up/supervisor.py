"""Starts processes, restarts those that die, and stops them in order."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from lowsky.core.errors import LowskyError
from lowsky.up.child import Child
from lowsky.up.folder import write_json
from lowsky.up.log import Log
from lowsky.up.plan import Program

TICK_S = 0.2
BACK_OFF_S = (0.0, 0.5, 1.0, 2.0, 4.0)
SETTLED_S = 30.0  # after running this long, a process's earlier deaths are forgotten
START_TRIES = 3
START_PATIENCE_S = 300.0
REMIND_S = 45.0
STOP_PATIENCE_S = 20.0
EARLY_STOP_PATIENCE_S = 3.0  # a Ray that is half started doesn't listen


class Supervisor:
    def __init__(self, programs: list[Program], data: Path, say: Callable[[str], None]) -> None:
        self._data, self._say = data, say
        self._lifeline = os.pipe()
        self._children = [
            Child(program, Log(data / f"logs/{program.name}.log"), self._lifeline[0]) for program in programs
        ]
        self._is_up = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(lambda: False)
        for end in self._lifeline:
            os.close(end)

    def start(self, interrupted: Callable[[], bool]) -> bool:
        """Returns True once everything is ready, or False if it is interrupted first."""
        began = reminded = time.monotonic()
        while not interrupted():
            self._tend()
            if all(child.is_ready() for child in self._children):
                self._is_up = True
                return True
            if (now := time.monotonic()) - began > START_PATIENCE_S:
                raise LowskyError(f"gave up waiting for {self._laggards()}")
            if now - reminded > REMIND_S:
                reminded = now
                self._say(f"waiting for {self._laggards()}")
            time.sleep(TICK_S)
        return False

    def keep_running(self, interrupted: Callable[[], bool]) -> None:
        while not interrupted():
            self._tend()
            time.sleep(TICK_S)

    def stop(self, hurried: Callable[[], bool]) -> None:
        for servers in (False, True):
            group = [each for each in self._children if each.process and each.program.is_server == servers]
            for child in group:
                child.ask_to_stop()
            deadline = time.monotonic() + (STOP_PATIENCE_S if self._is_up else EARLY_STOP_PATIENCE_S)
            while any(map(Child.is_running, group)) and time.monotonic() < deadline and not hurried():
                time.sleep(0.05)
            for child in group:
                if child.is_running() and self._is_up:
                    self._say(f"{child.program.name} has not stopped, so it is killed")
                child.clear_away()
        self._record()

    def _tend(self) -> None:
        before = [child.process for child in self._children]
        for child in self._children:
            if child.process and not child.is_running():
                self._mourn(child, child.clear_away())
            if not child.process and time.monotonic() >= child.due:
                try:
                    child.start()
                except OSError as error:
                    child.started = time.monotonic()
                    self._mourn(child, f"could not be started ({error})")
            child.log.trim()
        if before != [child.process for child in self._children]:
            self._record()

    def _mourn(self, child: Child, ending: str) -> None:
        name, now = child.program.name, time.monotonic()
        if self._is_up and now - child.started > SETTLED_S:
            child.deaths = 0
        delay = BACK_OFF_S[min(child.deaths, len(BACK_OFF_S) - 1)]
        child.deaths += 1
        if not self._is_up and child.deaths >= START_TRIES:
            raise LowskyError(f"{name} can't start: it {ending}. Its log is {child.log.path}")
        child.due = now + delay
        self._say(f"{name} {ending}; restarting it" + (f" in {delay:g} s" if delay else ""))

    def _laggards(self) -> str:
        names = ", ".join(child.program.name for child in self._children if not child.is_ready())
        return f"{names or 'the services'}; the logs are in {self._data / 'logs'}"

    def _record(self) -> None:
        processes = {
            each.program.name: {
                "pid": each.process.pid,
                "port": each.program.port,
                "metrics": each.program.metrics,
            }
            for each in self._children
            if each.process
        }
        with suppress(OSError):  # a full disk is no reason to stop
            write_json(self._data / "processes.json", processes=processes)
