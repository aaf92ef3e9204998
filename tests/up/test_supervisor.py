import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from lowsky.core.errors import LowskyError
from lowsky.up import log, supervisor
from lowsky.up.supervisor import Supervisor
from tests.runs import PATIENCE_S, is_running, lowsky, wait_until
from tests.up import puppet
from tests.up.puppet import program


def pids(folder):
    processes = json.loads((folder / "processes.json").read_text())["processes"]
    return {name: process["pid"] for name, process in processes.items()}


def helpers(folder):
    return [int(pid) for pid in (folder / "helpers").read_text().split()]


def patiently(condition):
    deadline = time.monotonic() + PATIENCE_S
    return lambda: condition() or (time.monotonic() > deadline and pytest.fail("it never happened"))


@contextmanager
def supervised(folder, *programs):
    news = []
    with Supervisor(list(programs), folder, news.append) as keeper:
        assert keeper.start(patiently(lambda: False))
        yield keeper, news


@contextmanager
def up(folder, *prefix):
    command = [*prefix, sys.executable, puppet.__file__, "supervise", folder]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("lowsky is up at 127.0.0.1:1.") for line in process.stdout)
            yield process
        finally:
            process.kill()


def test_a_killed_process_is_restarted_without_what_it_left_behind(tmp_path):
    service = program(tmp_path, "service", "parent")
    with supervised(tmp_path, service, program(tmp_path, "other")) as (keeper, news):
        before, orphans = pids(tmp_path), helpers(tmp_path)
        os.kill(before["service"], signal.SIGKILL)
        keeper.keep_running(patiently(lambda: news))

        assert news == ["service was killed by SIGKILL; restarting it"]
        after = json.loads((tmp_path / "processes.json").read_text())["processes"]
        assert after["other"]["pid"] == before["other"]
        assert after["service"]["port"] == service.port
        assert is_running(after["service"]["pid"])
        wait_until(lambda: not any(map(is_running, orphans)))


def test_one_that_keeps_dying_is_retried_ever_more_slowly_until_it_recovers(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "BACK_OFF_S", (0, 0.1, 0.2))
    monkeypatch.setattr(supervisor, "SETTLED_S", 1000)
    with supervised(tmp_path, program(tmp_path, "service")) as (keeper, news):
        (tmp_path / "sabotage").touch()
        os.kill(pids(tmp_path)["service"], signal.SIGKILL)
        keeper.keep_running(patiently(lambda: len(news) == 4))
        cause = "service exited with status 1 (the \x1b[31mlens is missing); restarting it"
        assert news[1:] == [f"{cause} in 0.1 s", f"{cause} in 0.2 s", f"{cause} in 0.2 s"]

        (tmp_path / "sabotage").unlink()
        assert keeper.start(patiently(lambda: False))
        monkeypatch.setattr(supervisor, "SETTLED_S", 0)
        news.clear()
        os.kill(pids(tmp_path)["service"], signal.SIGKILL)
        keeper.keep_running(patiently(lambda: news))
        assert news == ["service was killed by SIGKILL; restarting it"]


def test_a_frozen_process_is_left_alone_and_still_stops_cleanly(tmp_path):
    with supervised(tmp_path, program(tmp_path, "service")) as (keeper, news):
        frozen = psutil.Process(pids(tmp_path)["service"])
        frozen.suspend()
        wait_until(lambda: frozen.status() == psutil.STATUS_STOPPED)
        keeper.keep_running(iter([False, False, False, True]).__next__)
        assert frozen.status() == psutil.STATUS_STOPPED
    assert news == []
    assert (tmp_path / "stopped").read_text() == "service\n"


def test_dying_again_and_again_at_start_up_ends_everything(tmp_path):
    programs = program(tmp_path, "other"), program(tmp_path, "service", "broken")
    expected = r"service can't start: .*lens is missing.*logs/service\.log"
    with pytest.raises(LowskyError, match=expected), supervised(tmp_path, *programs):
        pass
    assert pids(tmp_path) == {}
    assert programs[0].command not in [
        tuple(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"])
    ]


def test_it_names_what_never_became_ready(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "START_PATIENCE_S", 1)
    busy = program(tmp_path, "sleeper", "busy")
    with pytest.raises(LowskyError, match="gave up waiting for sleeper"), supervised(tmp_path, busy):
        pass


def test_one_that_ignores_sigterm_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "STOP_PATIENCE_S", 0.2)
    with supervised(tmp_path, program(tmp_path, "service", "deaf")) as (_, news):
        pid = pids(tmp_path)["service"]
    assert news == ["service has not stopped, so it is killed"]
    assert not is_running(pid)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_services_then_servers_even_with_the_terminal_gone(tmp_path, number):
    with up(tmp_path, "env", "--default-signal=HUP") as process:
        everyone = [each.pid for each in psutil.Process(process.pid).children(recursive=True)]
        process.stdout.close()
        process.send_signal(number)
        assert process.wait(PATIENCE_S) == 0
    assert (tmp_path / "stopped").read_text() == "service\nserver\n"
    wait_until(lambda: not any(map(is_running, everyone)))


def test_nothing_outlives_a_killed_supervisor_and_the_folder_is_free_again(tmp_path):
    with up(tmp_path) as process:
        everyone = [each.pid for each in psutil.Process(process.pid).children(recursive=True)]
        assert {*helpers(tmp_path), *pids(tmp_path).values()} < set(everyone)
        os.kill(pids(tmp_path)["service"], signal.SIGSTOP)
    wait_until(lambda: not any(map(is_running, everyone)))
    with up(tmp_path):
        assert all(map(is_running, pids(tmp_path).values()))


def test_a_second_up_is_refused_and_disturbs_nothing(tmp_path):
    with up(tmp_path) as process:
        before = pids(tmp_path)
        second = lowsky("up", "--data", tmp_path, "--config", tmp_path / "never-read.yaml")
        assert second.returncode == 1
        assert second.stderr == f"error: another `lowsky up` (process {process.pid}) is using {tmp_path}\n"
        assert pids(tmp_path) == before


def test_the_supervisor_loads_no_heavy_library():
    code = "import sys, lowsky.cli.main, lowsky.up.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "lowsky.up.supervisor" in loaded
    assert not {"numpy", "pydantic", "cryptography", "grpc", "yaml", "psutil"}.intersection(loaded)


def test_a_log_stays_bounded_and_keeps_its_latest_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "MAX_BYTES", 1000)
    kept = log.Log(tmp_path / "logs/gate.log")
    with os.fdopen(kept.open(), "wb", buffering=0) as writer:
        for number in range(1000):
            writer.write(f"line {number}\n".encode())
            kept.trim()
    parts = [Path(f"{kept.path}.1").read_text(), kept.path.read_text()]
    assert all(len(part) <= 1000 for part in parts)
    assert "".join(parts).splitlines()[-100:] == [f"line {number}" for number in range(900, 1000)]


def test_an_earlier_process_is_not_blamed(tmp_path):
    kept = log.Log(tmp_path / "gate.log")
    kept.path.write_text("error: long ago\n")
    os.close(kept.open())
    assert kept.last_words() == ""
