"""That the watch on the network sees what it should. test_one_worker.py keeps it on the whole system."""

import errno
import socket
import subprocess
from pathlib import Path

import pytest

from tests.closed import Tries

ADDRESSES = {socket.AF_INET: "192.0.2.1/32"}
if Path("/proc/net/snmp6").exists():
    ADDRESSES[socket.AF_INET6] = "2001:db8::1/128"


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("family", ADDRESSES)
def test_a_try_at_a_server_beyond_loopback_is_noticed(family, kind):
    """The server is the test's own, on an address that is taken away again."""
    network = ADDRESSES[family]
    with socket.socket(family, kind) as server, socket.socket(family, kind) as client:
        subprocess.run(["ip", "address", "add", network, "dev", "lo", "nodad"], check=True)
        try:
            server.bind((network.partition("/")[0], 0))
        finally:
            subprocess.run(["ip", "address", "del", network, "dev", "lo"], check=True)
        with Tries() as tries:
            assert client.connect_ex(server.getsockname()) in (errno.ENETUNREACH, errno.EADDRNOTAVAIL)
            assert tries.found() == ["1 without a route"]


def test_a_lookup_is_noticed_and_other_talk_on_loopback_is_not():
    with Tries() as tries, socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
        tries.assert_none()
        with socket.socket(type=socket.SOCK_DGRAM) as asker:
            asker.sendto(bytes(12) + b"\7updates\7example\0\0\1\0\1", ("127.0.0.53", 53))
        assert tries.found() == ["looked up updates.example"]
