"""`lowsky up`, from start to stop."""

import multiprocessing
import os
import shlex
import shutil
import signal
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path

import click

from lowsky.core.errors import LowskyError
from lowsky.core.wording import printable
from lowsky.up.folder import claimed
from lowsky.up.plan import Options, Plan
from lowsky.up.supervisor import Supervisor

NEEDED = ("aiohttp", "cryptography", "grpc", "minio", "prometheus_client", "psutil", "ray", "redis")
REPEAT_S = 1.0  # wrappers such as `timeout` pass one signal on twice


def run(options: Options) -> None:
    if missing := [name for name in NEEDED if not find_spec(name)]:
        raise LowskyError(f"the services need {missing[0]}: install lowsky with its `services` extra")
    os.umask(0o077)
    signals = _Signals()
    with claimed(options.data):
        plan = _plan_apart(options)
        _say(f"Starting, with the data in {options.data}")
        with Supervisor(plan.programs, options.data, _report) as supervisor:
            if supervisor.start(signals.came):
                _say(f"lowsky is up at {plan.address}. Try: {_first_command(options.data)}")
                _say(f"The console is at {plan.console}. Sign in with a token from {plan.tokens_file}")
                supervisor.keep_running(signals.came)
            _say("Stopping. Press Ctrl-C again to kill everything at once.")
            supervisor.stop(signals.came_again)
    _say("Stopped.")


class _Signals:
    def __init__(self) -> None:
        self._times: list[float] = []
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            numbers.append(signal.SIGHUP)
        for number in numbers:
            signal.signal(number, lambda *_: self._times.append(time.monotonic()))

    def came(self) -> bool:
        return bool(self._times)

    def came_again(self) -> bool:
        return self._times[-1] - self._times[0] > REPEAT_S


def _plan_apart(options: Options) -> Plan:
    """In a passing process, so that the supervisor doesn't carry pydantic and cryptography for months."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    planner = multiprocessing.get_context("fork").Process(target=_send_plan, args=(options, ours, theirs))
    planner.start()
    theirs.close()
    try:
        reply: Plan | str = ours.recv()
    except EOFError:
        reply = "the set-up failed"
    planner.join()
    if isinstance(reply, str):
        raise LowskyError(reply)
    return reply


def _send_plan(options: Options, parents_end: Connection, pipe: Connection) -> None:
    from lowsky.up.wiring import wire

    parents_end.close()  # or a parent that was killed would leave this process waiting to send
    try:
        pipe.send(wire(options))
    except LowskyError as error:
        pipe.send(str(error))
    except OSError as error:
        pipe.send(f"{error.filename or options.data}: {error.strerror}")


def _first_command(data: Path) -> str:
    usual = Path(os.environ.get("LOWSKY_DATA") or click.get_app_dir("lowsky")).absolute()
    setting = "" if data == usual else f"LOWSKY_DATA={shlex.quote(str(data))} "
    # `make up` runs .venv/bin/lowsky, which is not on the user's PATH.
    by_path = Path(sys.argv[0]).name == "lowsky" and sys.argv[0] != shutil.which("lowsky")
    return f"{setting}{shlex.quote(sys.argv[0]) if by_path else 'lowsky'} feeds list"


def _report(news: str) -> None:
    _say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {news}")


def _say(line: str) -> None:
    with suppress(OSError):  # the terminal may be gone, and the processes must still be looked after
        os.write(1, f"{printable(line)}\n".encode())
