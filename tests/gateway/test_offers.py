"""What another language's client might offer."""

import hashlib
import math

import pytest

from lowsky.bus.feeds import FeedRegistry
from lowsky.store.bucket import Bucket
from lowsky.v1 import feeds_pb2 as pb
from tests import painted
from tests.gateway.serving import refused, serving

FEED = {"id": "flight", "model": "blocks", "settings": {"profile": "patrol"}}


@pytest.fixture
def gateway(deployment, tmp_path):
    painted.write_bundle(tmp_path / "models/blocks")
    limits = {"max_upload_bytes": 1000, "max_frame_pixels": 100}
    with serving(deployment, tmp_path, models_dir=tmp_path / "models", **limits) as served:
        yield served


def file(name="a.jpg", data=b"photo", **changes):
    return {
        "name": name,
        "pieces": [{"sha256": hashlib.sha256(data).hexdigest(), "size": len(data)} | changes],
    }


def offer(gateway, route=(), **upload):
    return gateway.call("OfferUpload", pb.OfferUploadRequest(feed=FEED, upload=upload, route=route))


def test_a_bad_offer_leaves_nothing(gateway, bus):
    one, line = [file()], {"lats": [47, 47.1], "lons": [8, 8]}
    for words, given in {
        "either a video or photos": {"video": file(), "photos": one},
        "goes with a video": {"photos": one, "telemetry": file()},
        "SHA-256": {"photos": [file(sha256="../events")]},
        "needs a size": {"photos": [file(size=0)]},
        "printable": {"photos": [file("a\x1b.jpg")]},
        "2 photos are named": {"photos": one * 2},
        "every photo is empty": {"photos": [{"name": "a.jpg"}]},
        "as many lons": {"photos": one, "route": [line | {"lons": [8]}]},
        "should be degrees": {"photos": one, "route": [line | {"lats": [47, math.nan]}]},
        "no length": {"photos": one, "route": [line | {"lats": [47, 47]}]},
    }.items():
        with refused("INVALID_ARGUMENT", words):
            offer(gateway, **given)
    for words, given in {
        "10,000 photos": {"photos": one * 10_001},
        "a.jpg is over the limit of 400": {"photos": [file(size=401)]},
        "flight is over the limit of 1,000": {"photos": [file(str(n), size=400) for n in range(3)]},
        "file is over the limit of 1,000": {"video": file(size=1001)},
        "a piece is over": {"video": file(size=2**30)},
    }.items():
        with refused("RESOURCE_EXHAUSTED", words):
            offer(gateway, **given)
    assert not [*FeedRegistry(bus).all(), *Bucket(gateway.deployment).keys("")]


def test_only_the_pieces_that_were_offered_are_stored_and_no_key_holds_a_name(gateway):
    photos = [file("../../outside.jpg"), file("copy.jpg"), file("small.jpg", b"larger than it says", size=1)]
    assert len(offer(gateway, photos=photos).missing) == 2
    gateway.call("UploadPiece", pb.UploadPieceRequest(feed="flight", data=b"photo"))
    for data in (b"damaged", b"larger than it says"):
        with refused("FAILED_PRECONDITION", "no such piece"):
            gateway.call("UploadPiece", pb.UploadPieceRequest(feed="flight", data=data))
    assert offer(gateway, photos=photos).missing == [photos[2]["pieces"][0]["sha256"]]
    assert [len(key.split("/")[2]) for key in Bucket(gateway.deployment).keys("")] == [64, 64]
    with refused("FAILED_PRECONDITION", "without a route"):
        gateway.call("GetCoverage", pb.GetCoverageRequest(id="flight"))
