"""Saves an event's files, trusting neither their names nor their bytes."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from google.protobuf import json_format
from grpc import StatusCode

from lowsky.archive.files import appearing
from lowsky.client.errors import CallError
from lowsky.v1.events_pb2 import Event, EvidenceFile

MANIFEST = "manifest.json"
FORMAT = 1


def save_evidence(event: Event, folder: Path, fetch: Callable[[EvidenceFile], Iterable[bytes]]) -> list[Path]:
    """The manifest comes last, so a folder that has one has all its files."""
    files = files_of(event)
    paths = [inside(folder, file.name) for file in files]
    if len({*paths, folder / MANIFEST}) <= len(paths):
        raise CallError(f"two files of event {event.id} have the same name", StatusCode.DATA_LOSS)
    for file, path in zip(files, paths, strict=True):
        save_file(file, fetch(file), path)
    fields = json_format.MessageToDict(event, preserving_proto_field_name=True)
    with appearing(folder / MANIFEST) as temporary:
        temporary.write_text(json.dumps({"format": FORMAT, "event": fields}, indent=2) + "\n")
    return [*paths, folder / MANIFEST]


def files_of(event: Event) -> list[EvidenceFile]:
    evidence = event.evidence
    files = [file for clip in evidence.clips for file in (clip.video, clip.boxes)]
    return [file for file in (evidence.snapshot, evidence.close_up, evidence.sample, *files) if file.name]


def inside(folder: Path, name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise CallError(f"{name!r} is not a plain file name, so it is not saved", StatusCode.DATA_LOSS)
    return folder / name


def save_file(file: EvidenceFile, chunks: Iterable[bytes], path: Path) -> None:
    digest = hashlib.sha256()
    with appearing(path) as temporary, temporary.open("wb") as out:
        for chunk in chunks:
            digest.update(chunk)
            out.write(chunk)
            if out.tell() > file.size:
                break
        if out.tell() != file.size or digest.hexdigest() != file.sha256:
            raise CallError(f"{file.name} doesn't match its sum, so it is not saved", StatusCode.DATA_LOSS)
