"""Notices each try at an address beyond loopback, by any process in the network of tests/isolated.

There is no route there to any other address, and the kernel counts each connection or datagram that needed
one. A name server on loopback needs no route, so its port is watched too.
"""

import os
import re
import socket
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path

HOW_TO_FIND = "`strace -f -Z -e connect,sendto,sendmsg,sendmmsg` shows who tried, and what"


class Tries:
    """Those since it was entered."""

    def __enter__(self):
        self._before, self._lookups = _unrouted(), []
        self._name_server = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._name_server.bind(("0.0.0.0", 53))
        return self

    def __exit__(self, *_):
        self._name_server.close()

    def found(self):
        with suppress(BlockingIOError):
            while True:
                question = self._name_server.recv(512)[12:].partition(b"\0")[0]
                self._lookups.append(b".".join(re.findall(rb"[\w-]+", question)).decode())
        unrouted = _unrouted() - self._before
        return [f"{unrouted} without a route"] * bool(unrouted) + [f"looked up {n}" for n in self._lookups]

    def assert_none(self):
        assert not (found := self.found()), f"{found}; {HOW_TO_FIND}"


@contextmanager
def trying_no_other_address():
    if not os.environ.get("LOWSKY_TESTS_ISOLATED"):
        warnings.warn("tries at other addresses are noticed only under tests/isolated", stacklevel=3)
        yield
        return
    with Tries() as tries:
        yield
        tries.assert_none()


def _unrouted():
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    total = int(values[names.index("OutNoRoutes")])
    with suppress(FileNotFoundError):  # a kernel without IPv6
        total += int(re.search(r"Ip6OutNoRoutes\s+(\d+)", Path("/proc/net/snmp6").read_text())[1])
    return total
