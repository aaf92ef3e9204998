import struct

import av
import pytest

from lowsky.video.opening import NOT_PLAIN
from lowsky.video.sources import client_file, find_sources
from tests.media import ffmpeg
from tests.video.reading import ONLY_FIRST, count_frames, failure


@pytest.mark.parametrize("kind", ["mp4", "matroska", "avi", "mpegts", "flv", "h264", "mjpeg"])
def test_a_plain_video_is_read_without_an_extension(video, tmp_path, kind):
    ffmpeg(
        "-i", video, *([] if kind in ("mjpeg", "avi") else ["-c", "copy"]), "-f", kind, tmp_path / "upload"
    )

    assert count_frames(client_file("gate", tmp_path / "upload", ONLY_FIRST)) == 60


@pytest.mark.parametrize("stored_as", ["upload", "upload.mp4", "upload.m3u8", "upload.sdp"])
def test_a_playlist_reaches_nothing_whatever_its_name(video, tmp_path, bystander, stored_as):
    (tmp_path / "private.mp4").write_bytes(video.read_bytes())
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
    dash = '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><BaseURL>private.mp4</BaseURL></MPD>'
    sdp = "v=0\nc=IN IP4 {}\nm=video {} RTP/AVP 96\n".format(*bystander.place.split(":"))
    concat = "ffconcat version 1.0\nfile private.mp4\n"
    upload = tmp_path / stored_as
    for text in (hls.format("private.mp4"), hls.format(f"http://{bystander.place}/a.ts"), dash, sdp, concat):
        upload.write_text(text)
        assert failure(client_file("gate.mp4", upload, ONLY_FIRST)) == f"gate.mp4: {NOT_PLAIN}"

    assert not bystander.was_contacted()
    if stored_as == "upload":
        assert count_frames(find_sources([upload])[0]) == 60  # one's own playlist still plays


def test_a_mov_does_not_follow_its_reference(video, tmp_path):
    ffmpeg("-i", video, "-c", "copy", tmp_path / "private.mov")
    movie = bytearray((tmp_path / "private.mov").read_bytes())
    path = b"x/private.mov\0"
    record = bytes(130) + struct.pack(">HH", 1, 1) + bytes(16) + struct.pack(">HH", 2, len(path)) + path
    alias = struct.pack(">I4sI", 16 + len(record), b"alis", 0) + record + b"\xff\xff\0\0"
    index = movie.rindex(b"moov")
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        index = movie.index(box, index)
        movie[index - 4 : index] = (int.from_bytes(movie[index - 4 : index]) + len(alias) - 12).to_bytes(4)
    movie[index + 12 : index + 24] = alias
    upload = tmp_path / "upload"
    upload.write_bytes(movie[: movie.index(b"mdat") - 4] + movie[movie.rindex(b"moov") - 4 :])

    with av.open(upload, container_options={"enable_drefs": "1"}) as unguarded:
        assert len(list(unguarded.decode())) == 60
    message = failure(client_file("gate.mov", upload, ONLY_FIRST))
    assert message == "gate.mov: not a video, or no frame of it can be decoded"
