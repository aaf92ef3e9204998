"""Packets, and what it takes to decode them, as messages from the decoder to the archive."""

import io
import json
import secrets
from dataclasses import asdict
from typing import cast

import av

from lowsky.core.footage import Look, VideoPacket
from lowsky.v1 import bus_pb2
from lowsky.video.coding import Coding
from lowsky.video.tape import Form


def pack_coding(coding: Coding) -> bus_pb2.Coding:
    header = io.BytesIO()
    with av.open(header, "w", format="nut") as container:
        filler = cast(VideoPacket, av.Packet(b"\0"))  # a file with no packet doesn't open
        filler.stream = container.add_stream_from_template(coding.template, opaque=True)
        filler.pts, filler.dts, filler.is_keyframe = 0, 0, True
        container.mux_one(filler)
    return bus_pb2.Coding(
        id=secrets.token_hex(6),
        header=header.getvalue(),
        pixel_aspect=coding.pixel_aspect,
        reorder_depth=coding.reorder_depth,
        lacks_display_times=coding.lacks_display_times,
    )


def unpack_coding(packed: bus_pb2.Coding) -> Coding:
    with av.open(io.BytesIO(packed.header), "r", format="nut") as container:
        coding = Coding(container, container.streams.video[0])
    coding.pixel_aspect, coding.reorder_depth = packed.pixel_aspect, packed.reorder_depth
    coding.lacks_display_times = packed.lacks_display_times
    return coding


def pack_form(form: Form) -> bus_pb2.Form:
    return bus_pb2.Form(start=form.start, look_json=json.dumps(asdict(form.look)))


def unpack_look(form: bus_pb2.Form) -> Look:
    fields = json.loads(form.look_json)
    return Look(**fields | {name: tuple(fields[name]) for name in ("coded_size", "size")})


def pack_packet(packet: VideoPacket) -> bus_pb2.Packet:
    return bus_pb2.Packet(data=bytes(packet), pts=packet.pts or 0, key=packet.is_keyframe)


def unpack_packet(packed: bus_pb2.Packet) -> VideoPacket:
    packet = cast(VideoPacket, av.Packet(len(packed.data)))  # FFmpeg's own buffer, padded as decoders need
    packet.update(packed.data)
    packet.pts, packet.is_keyframe = packed.pts, packed.key
    return packet
