"""A stand-in for a service, and, in the role `supervise`, for `lowsky up`."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from lowsky.up.plan import Probe, Program


def program(folder, name, role="steady", is_server=False):
    from lowsky.up.addresses import Ports

    port = Ports(folder).take(name)
    command = (sys.executable, __file__, role, str(folder), name, str(port))
    probe = Probe("127.0.0.1", port, b"?", b"ready")
    return Program(name, command, dict(os.environ), probe, is_server, port=port)


def supervise(folder):
    """The real `run`, with puppets for a plan."""
    from lowsky.up import run
    from lowsky.up.plan import Options, Plan

    programs = [program(folder, "server", is_server=True), program(folder, "service", "parent")]
    run._plan_apart = lambda _: Plan(programs, "127.0.0.1:1", "https://127.0.0.1:2", "tokens.json")
    run.run(Options(folder))


def serve(role, folder, name, port):
    def note_and_exit(*_):
        if name == "service":
            time.sleep(0.3)  # a server that was told at the same time would be first
        with (folder / "stopped").open("a") as file:
            print(name, file=file)
        sys.exit()

    signal.signal(signal.SIGTERM, signal.SIG_IGN if role == "deaf" else note_and_exit)
    if role == "broken" or (folder / "sabotage").exists():
        sys.exit("error: the \x1b[31mlens is missing\ngoodbye")
    if role == "parent":  # as Ray does: one helper in its process group, and one in a group of its own
        helpers = [subprocess.Popen(["sleep", "600"], process_group=group) for group in (None, 0)]
        (folder / "helpers").write_text(" ".join(str(helper.pid) for helper in helpers))
    with socket.create_server(("127.0.0.1", int(port))) as server:
        while True:
            with server.accept()[0] as connection:
                connection.recv(1)
                connection.sendall(b"busy" if role == "busy" else b"ready")


if __name__ == "__main__":
    role, folder, *rest = sys.argv[1:]
    supervise(Path(folder)) if role == "supervise" else serve(role, Path(folder), *rest)
