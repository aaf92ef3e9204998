"""Writes telemetry for tests, straight from each format's definition."""

from fractions import Fraction

import av

from lowsky.telemetry.files import read_log
from lowsky.telemetry.motion import refine
from lowsky.telemetry.track import Track
from tests.media import dot_frames

KEY = bytes.fromhex("060e2b34020b01010e01030101000000")
UTC = 1_700_000_000
AIRDATA_HEADER = (
    "time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),"
    "height_above_ground_at_drone_location(feet),altitude_above_seaLevel(feet), compass_heading(degrees),"
    "isVideo,gimbal_heading(degrees),gimbal_pitch(degrees),message"
)


def subtitles(texts, step=1.0):
    def stamp(seconds):
        return f"00:{int(seconds) // 60:02}:{seconds % 60:06.3f}".replace(".", ",")

    return "".join(
        f"{index + 1}\n{stamp(index * step)} --> {stamp((index + 1) * step)}\n{text}\n\n"
        for index, text in enumerate(texts)
    )


def bracketed(lat, lon=8.0, more="[rel_alt: 50.000 abs_alt: 500.000]"):
    return f'<font size="28">[iso: 100] [latitude: {lat:.6f}] [longitude: {lon:.6f}] {more} </font>'


def track_of(path):
    log = read_log(path)
    refine(log)
    return Track(log)


def airdata(seconds=20, filming=((5, 7),), header=AIRDATA_HEADER):
    """Ten rows a second from time 100.3, going north by 1e-5 degrees a row."""
    rows = [header]
    for tenth in range(10 * seconds):
        is_video = any(10 * start <= tenth < 10 * end for start, end in filming)
        rows.append(
            f"{100_300 + 100 * tenth},2023-11-14 22:13:{20 + (tenth + 3) // 10},{47 + tenth * 1e-5:.5f},8.25,"
            f'100,Available with a subscription,1000, 31,{int(is_video)},30,-45.5,"Low, slow"'
        )
    return "\n".join(rows) + "\n"


def unsigned(value, low, high, size):
    return round((value - low) / (high - low) * (256**size - 1)).to_bytes(size)


def signed(value, most, size):
    return round(value / most * (256**size // 2 - 1)).to_bytes(size, signed=True)


def position(lat, lon=8.0):
    return {13: signed(lat, 90, 4), 14: signed(lon, 180, 4)}


def attitude(heading=0, pitch=0, roll=0, azimuth=0, elevation=0):
    platform = {5: unsigned(heading, 0, 360, 2), 6: signed(pitch, 20, 2), 7: signed(roll, 50, 2)}
    return platform | {18: unsigned(azimuth, 0, 360, 4), 19: signed(elevation, 180, 4)}


def klv(seconds, items):
    """One packet, stamped this long after UTC."""
    items = {2: round((UTC + seconds) * 1e6).to_bytes(8)} | items
    body = b"".join(
        bytes([tag] if tag < 128 else [0x80 + tag // 128, tag % 128]) + bytes([len(value)]) + value
        for tag, value in items.items()
    )
    return sealed(body)


def sealed(body):
    packet = KEY + b"\x82" + (len(body) + 4).to_bytes(2) + body + b"\x01\x02"
    total = sum(byte << 8 * (1 - place % 2) for place, byte in enumerate(packet))
    return packet + (total % 2**16).to_bytes(2)


def write_ts(path, count=30, every=5, first=1000, video=True):
    """25 frames a second. At frame n the aircraft is at latitude 47 + n / 10,000."""
    with av.open(str(path), "w", format="mpegts") as container:
        if video:
            stream = container.add_stream("libx264", 25, {"preset": "ultrafast", "g": "10", "bf": "2"})
            stream.cctx.width, stream.cctx.height, stream.cctx.thread_count = 96, 64, 1
        data = container.add_data_stream("klv")
        for index, pixels in enumerate(dot_frames(count, (96, 64))):
            if index % every == 0:
                packet = av.Packet(klv(index / 25, position(47 + index / 1e4) | attitude(heading=90)))
                packet.stream, packet.time_base = data, Fraction(1, 25)
                packet.pts = packet.dts = first + index
                container.mux(packet)
            if video:
                frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
                frame.pts, frame.time_base = first + index, Fraction(1, 25)
                container.mux(stream.encode(frame))
        if video:
            container.mux(stream.encode())
    return path
