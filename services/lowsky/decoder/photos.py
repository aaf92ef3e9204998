"""Fetches an uploaded flight into a scratch folder, under names of our own, and reads each photo's pose."""

from collections.abc import Iterator
from pathlib import Path

from lowsky.core.errors import SourceError
from lowsky.core.settings import Settings
from lowsky.rpc.places import pack_pose
from lowsky.store.uploads import StoredUpload
from lowsky.telemetry.flight import Flight, in_counting_order
from lowsky.v1.bus_pb2 import Stamp

MOST_PIXELS = 8192 * 8192


def fetch_photos(upload: StoredUpload, folder: Path, settings: Settings) -> Iterator[tuple[Stamp, bytes]]:
    """Each one's stamp and file. All are fetched first, since any may check another's heading."""
    photos = upload.contents.photos
    names = sorted(
        (photo.name for photo in photos), key=in_counting_order
    )  # `Flight` takes it for flying order
    paths = {name: folder / f"photo-{number}" for number, name in enumerate(names)}
    for photo in photos:
        upload.download(photo, paths[photo.name])
    flight = Flight(paths.values(), settings)
    for number, photo in enumerate(photos):
        stamp, path = Stamp(index=number, photo=photo.name), paths[photo.name]
        try:
            _read_tags(flight, path, stamp)
        except SourceError as error:
            stamp.fault = str(error).replace(str(path), photo.name)
        yield stamp, b"" if stamp.fault else path.read_bytes()


def _read_tags(flight: Flight, path: Path, stamp: Stamp) -> None:
    if not path.stat().st_size:
        raise SourceError(f"{path}: the file is empty, or its sender couldn't read it")
    photo = flight.photo(path)
    width, height = photo.size_wh
    if width * height > MOST_PIXELS:
        raise SourceError(f"{path}: {width}x{height} is too large (the limit is {MOST_PIXELS:,} pixels)")
    stamp.MergeFrom(Stamp(utc=photo.utc, clock=photo.clock or 0, pose=pack_pose(photo.pose)))
