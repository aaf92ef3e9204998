"""Shorthands for reading a client's source, with only 127.0.0.1 allowed."""

import threading
import traceback
from contextlib import contextmanager
from ipaddress import ip_network
from itertools import islice

import pytest

from lowsky.core.errors import SourceError
from lowsky.decoder.decoder import Decoder
from lowsky.video.networks import Networks
from lowsky.video.sources import client_stream

ONLY_FIRST = Networks((ip_network("127.0.0.1/32"),))
OUTSIDE = "127.0.0.2 is outside the allowed networks"


def count_frames(source, limit=None):
    with Decoder(client_stream(source, ONLY_FIRST) if isinstance(source, str) else source) as decoder:
        return sum(1 for _ in islice(decoder, limit))


def failure(source):
    """The message. Every password in these tests holds "Zq"."""
    with pytest.raises(SourceError) as caught:
        count_frames(source)
    assert "Zq" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


@contextmanager
def running(server, tls=None):
    """Yields the server's host and port."""
    with server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
