"""Evidence from an uploaded flight: the photo that shows an event best, whole, close up and unmarked."""

import hashlib

from lowsky.archive.snapshot import cut_sample, draw_whole_and_close
from lowsky.core.errors import SourceError
from lowsky.core.logs import logger
from lowsky.rpc.places import pack_box, unpack_box
from lowsky.store.bucket import Bucket, MissingError
from lowsky.store.records import evidence_key
from lowsky.store.uploads import StoredUpload
from lowsky.v1.events_pb2 import Event, EvidenceFile
from lowsky.video.still import Still


def portray(events: list[Event], upload: StoredUpload, bucket: Bucket) -> None:
    """Completes the evidence of events that have the same photo."""
    for event in events:
        event.evidence.complete = True
    try:
        photo = next(photo for photo in upload.contents.photos if photo.name == events[0].photo)
        bgr = Still(b"".join(upload.chunks(photo)), photo.name).bgr()
    except (MissingError, SourceError) as error:
        logger().warning("evidence incomplete", missing="photo", feed=events[0].feed, reason=str(error))
        return
    for event in events:
        whole, close = draw_whole_and_close(bgr, unpack_box(event.box))
        sample, area = cut_sample(bgr, unpack_box(event.box))
        event.evidence.snapshot.CopyFrom(_stored(bucket, event, "snapshot.jpg", whole))
        event.evidence.close_up.CopyFrom(_stored(bucket, event, "close.jpg", close))
        event.evidence.sample.CopyFrom(_stored(bucket, event, "sample.jpg", sample))
        event.evidence.sample_area.CopyFrom(pack_box(area))


def _stored(bucket: Bucket, event: Event, name: str, jpeg: bytes) -> EvidenceFile:
    sha256 = hashlib.sha256(jpeg).hexdigest()
    bucket.put(key := evidence_key(event.id, sha256, name), jpeg)
    return EvidenceFile(name=name, sha256=sha256, size=len(jpeg), key=key)
