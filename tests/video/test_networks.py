"""Pure checks: a socket or a real name lookup fails the test."""

import socket
from ipaddress import ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.core.errors import SourceError
from lowsky.video import logins
from lowsky.video.networks import Networks

EVERYTHING = Networks((ip_network("0.0.0.0/0"), ip_network("::/0")))
SITE = Networks((ip_network("10.1.0.0/16"), ip_network("fd00:1::/32")))


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def forbidden(*_, **__):
        raise AssertionError("the check used the network")

    monkeypatch.setattr(socket, "socket", forbidden)
    monkeypatch.setattr(socket, "getaddrinfo", forbidden)


def refusal(networks, url):
    with pytest.raises(SourceError) as caught:
        networks.check_url(url)
    assert "Zq" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("networks", [Networks(), EVERYTHING])
@pytest.mark.parametrize(
    "host",
    [
        *("169.254.1.2", "169.254.1.2.", "169.254.258", "2851995906", "0xA9FE0102", "0251.0376.1.2"),
        *("[fe80::1]", "[FEBF::1]", "[fe80::1%eth0]", "[fe80::1%25eth0]", "[fd00::1%1]"),
        *("[::ffff:169.254.1.2]", "[::ffff:a9fe:102]", "[64:ff9b::169.254.1.2]"),
    ],
)
def test_link_local_is_always_refused(networks, host):
    assert "link-local" in refusal(networks, f"rtsp://admin:Zq@{host}:554/live?token=Zq")


@settings(derandomize=True, max_examples=200)
@given(
    st.integers(0, 65535), st.integers(0, 3), st.lists(st.sampled_from(["{}", "0{:o}", "0x{:x}"]), min_size=4)
)
def test_no_spelling_hides_a_link_local_address(low, dots, forms):
    packed = bytes([169, 254]) + low.to_bytes(2)
    numbers = [*packed[:dots], int.from_bytes(packed[dots:])]
    host = ".".join(form.format(number) for form, number in zip(forms, numbers, strict=False))

    assert "link-local" in refusal(Networks(), f"http://{host}/")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("rtsp://224.0.0.1/", "multicast"),
        ("rtsp://[ff02::1]/", "multicast"),
        *[(f"http://{host}/", "not a host's") for host in ("0.0.0.0", "0", "[::]", "[::ffff:0.0.0.0]")],
        *[(url, "not a supported") for url in ("/a/b.mp4", "file:///a/b.mp4", "concat:a|b", "camera:0", "")],
        *[(f"{scheme}://a:Zq@cam/", "not a supported") for scheme in ("tcp", "httpproxy", "crypto+http")],
        *[
            (f"http://{host}/", "no valid host")
            for host in ("", "a b", "a\\b", "[::1]x", "[1.2]", "a:8x", "é")
        ],
        ("http://a..b/", "no valid host"),
        ("http://cam:65536/", "port"),
        ("http://cam/a\r\nb", "control character"),
        ("http://cam/\udcff", "control character"),
        ("rtsp://a%0d%0ab:Zq@cam/", "control character"),
        ("http://cam/" + "a" * 4000, "too long"),
    ],
)
def test_a_bad_address_is_refused_with_its_cause(url, words):
    assert words in refusal(Networks(), url)


def test_the_list_decides_about_other_addresses():
    for host in ("10.1.2.3", "0xa.1.2.3", "[::ffff:10.1.2.3]", "[fd00:1::5]", "a-name_1.example"):
        SITE.check_url(f"RTSPS://admin:p@ss#/1@{host}:322/live")
    for host in ("10.2.0.1", "127.0.0.1", "[::1]", "[fd00:2::5]", "10.1.2.3@10.2.0.1"):
        Networks().check_url(f"http://{host}/")
        assert "outside the allowed networks" in refusal(SITE, f"http://{host}/")


def test_a_name_gives_only_its_allowed_addresses(monkeypatch):
    names = {"mixed": ["fe80::1", "10.2.0.1", "::ffff:10.1.0.1"], "near": ["169.254.1.2"]}
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda name, *_, **__: [(0, 0, 0, "", (a, 0)) for a in names[name]]
    )

    assert [str(address) for address in SITE.resolve("mixed")] == ["10.1.0.1"]
    with pytest.raises(SourceError, match="link-local"):
        Networks().resolve("near")


def test_a_digest_matches_the_example_in_rfc_2617():
    header = 'Digest realm="testrealm@host.com", qop="auth,auth-int", cnonce="0a4f113b", '
    header += 'nonce="dcd98b7102dd2f0e8b11d0f600bfb0c093"'
    proof = logins.digest(header, "Mufasa:Circle%20Of%20Life@", "GET", "/dir/index.html")

    assert 'response="6629fae49393a05397450978507c4ef1"' in proof
