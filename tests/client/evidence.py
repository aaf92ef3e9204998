"""Files for an event to point at."""

import hashlib
import random

from lowsky.v1.events_pb2 import Clip, Evidence, EvidenceFile

FILES = {
    "snapshot.jpg": b"a picture",
    "clip-1.mp4": random.Random(1).randbytes(2_500_000),
    "boxes-1.json": b"[]",
}


def described(name, content, key=""):
    return EvidenceFile(name=name, sha256=hashlib.sha256(content).hexdigest(), size=len(content), key=key)


def stored_evidence(bucket, id):
    snapshot, video, boxes = files = [described(name, FILES[name], f"events/{id}/{name}") for name in FILES]
    for file in files:
        bucket.put(file.key, FILES[file.name])
    return Evidence(complete=True, snapshot=snapshot, clips=[Clip(video=video, boxes=boxes)])
