"""One feed's thread in the decoder service. It reads the feed for as long as the lease lasts."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from prometheus_client import Counter

from lowsky.bus import feeds, log
from lowsky.bus.chunks import Chunks
from lowsky.bus.connection import Bus, BusError, Command
from lowsky.bus.leases import FencedError, Lease, Leases
from lowsky.bus.pair import DecoderEnd
from lowsky.bus.previews import Previews
from lowsky.bus.pushed import PushedFrames
from lowsky.bus.worker import bury
from lowsky.core.camera_settings import CameraSettings
from lowsky.core.cores import give_way
from lowsky.core.deployment import Deployment
from lowsky.core.errors import AwayError, LowskyError, SourceError
from lowsky.core.messages import Frame
from lowsky.core.settings import Settings
from lowsky.decoder.decoder import Decoder
from lowsky.decoder.previewer import Previewer
from lowsky.decoder.publisher import Publisher
from lowsky.decoder.pushed import PushedDecoder
from lowsky.decoder.receiver import FIRST_PAUSE, LONGEST_PAUSE
from lowsky.decoder.sender import RunOverError, Sender
from lowsky.decoder.uploaded import fetch_video
from lowsky.monitor.meter import Meter
from lowsky.rpc.places import pack_pose
from lowsky.store.bucket import Bucket
from lowsky.store.uploads import StoredUpload
from lowsky.v1 import bus_pb2, feeds_pb2
from lowsky.video.networks import Networks
from lowsky.video.shipping import pack_form
from lowsky.video.sources import client_stream
from lowsky.video.tape import Tape

RECEIVED = Counter("lowsky_frames_received", "Frames that reached the decoder.", ["feed"])
SILENT_S = 5.0
MOST_CRASHES = 8  # a file that was in hand at so many deaths of a decoder is taken to be their cause
DOWNLOAD_TRIES = 3
LIVE_NICENESS, FILE_NICENESS = 5, 15  # a frame that is already decoded comes before a new one


@dataclass(frozen=True)
class Workplace:
    """What all the feeds of one decoder share."""

    deployment: Deployment
    bus: Bus
    bucket: Bucket
    leases: Leases
    gate: DecoderEnd
    scratch: Path


class Intake(threading.Thread):
    def __init__(self, place: Workplace, lease: Lease) -> None:
        super().__init__(name="intake", daemon=True)
        self.lease = lease
        self.finite = lease.record.feed.kind == feeds_pb2.FEED_KIND_UPLOADED
        self.previewer = Previewer(Previews(place.bus), lease.uid)
        self._publisher: Publisher | None = None
        self._place = place
        self._record, self._feed = lease.record, lease.record.feed  # as they were when reading began
        self._networks = Networks(place.deployment.allowed_networks)
        state = feeds.FeedRegistry(place.bus).state(lease.uid)
        self._crashes = state.crashes
        self._received = Meter(RECEIVED, self._feed.id, state.intake.received)
        # The feed's time carries on from its last owner's, so that an event can span both.
        behind = state.intake.time - state.intake.utc if state.intake.utc else -time.time()
        self._time_less_utc = max(behind, -self._feed.added_at.ToMilliseconds() / 1000)
        self._decoder: Decoder | None = None
        self._heard: float | None = None
        self._problem = self._told = ""
        self._failures = 0

    def is_set(self) -> bool:
        """Tells the `Decoder` to stop."""
        now, before = self.lease.record, self._record
        if now is not before and now.feed.url == before.feed.url and _camera_of(now) == _camera_of(before):
            self._record = now
        return self.lease.lost or now is not self._record

    def run(self) -> None:
        give_way(FILE_NICENESS if self.finite else LIVE_NICENESS)
        while not self.lease.lost:
            self._record = self.lease.record
            self._feed = self._record.feed
            try:
                with ExitStack() as cleanup:
                    self._read(cleanup)
            except RunOverError, BusError, FencedError:
                time.sleep(FIRST_PAUSE)
            except Exception as error:  # one feed's fault must not reach the others
                self._fail(error)

    def gather_footage(self) -> Iterator[Command]:
        try:
            if publisher := self._publisher:
                yield from publisher.gather()
        except (av.FFmpegError, ValueError) as error:
            self._publisher = None
            bury(
                self._place.bus,
                "decoder",
                b"",
                f"its packets can't be kept as evidence ({error})",
                self._feed.id,
            )

    def report(self) -> list[Command]:
        now, problem = time.time(), (self._decoder and self._decoder.outage) or self._problem
        if problem or (self._heard and not self.finite and now - self._heard > SILENT_S):
            state = feeds_pb2.FEED_STATE_DOWN
        else:
            state = feeds_pb2.FEED_STATE_RUNNING if self._heard else feeds_pb2.FEED_STATE_WAITING
        rate, total = self._received.rate(), self._received.total
        said = bus_pb2.Intake(
            state=state, received=total, received_fps=rate, time=now + self._time_less_utc, utc=now
        )
        commands = [feeds.note(self.lease.uid, "intake", said.SerializeToString())]
        if isinstance(self._decoder, PushedDecoder) and self._decoder.fault:
            problem, self._decoder.fault = self._decoder.fault, None
        if problem and problem != self._told:
            commands.append(feeds.note_error(self.lease.uid, problem))
        self._told = problem
        return commands

    def _read(self, cleanup: ExitStack) -> None:
        place, name, camera = self._place, self._feed.id, _camera_of(self._record)
        if self._feed.kind == feeds_pb2.FEED_KIND_UPLOADED:
            self._read_upload(Path(cleanup.enter_context(TemporaryDirectory(dir=place.scratch))), camera)
            return
        self._publisher = Publisher(Chunks(place.bus, self.lease.uid))
        start, ring = time.time() + self._time_less_utc, self._publisher.ring
        if self._feed.kind == feeds_pb2.FEED_KIND_PUSHED:
            take = partial(PushedFrames(place.bus, self.lease.uid).take, 0.5)
            self._decoder = PushedDecoder(name, take, self, start, ring, camera.delay_s)
        else:
            source = client_stream(self._feed.url, self._networks)
            self._decoder = Decoder(source, self, 1, start, ring, camera)
        cleanup.enter_context(self._decoder)
        self.finite = not self._decoder.footage.live  # an HTTP address may turn out to be a file
        if self.finite:
            with closing(self._sender()) as sender:
                self._send_file(self._decoder, sender)
        else:
            self._send_live(self._decoder)

    def _read_upload(self, folder: Path, camera: CameraSettings) -> None:
        with closing(self._sender()) as sender:
            if self._crashes >= MOST_CRASHES:
                sender.end(f"{self._feed.id}: given up, after {self._crashes} decoders died while reading it")
            self._commit(feeds.note(self.lease.uid, "crashes", self._crashes + 1))
            try:
                upload = StoredUpload(self._place.bucket, self._record)
                if self._feed.photos:
                    self._send_photos(upload, folder, sender)
                else:
                    source, camera = fetch_video(upload, self._feed.id, folder, self._networks, camera)
                    with Decoder(source, self, camera=camera) as decoder:
                        self._send_file(decoder, sender)
            except AwayError:
                raise
            except LowskyError as error:
                sender.end(str(error))
            finally:
                with suppress(BusError, FencedError):
                    self._commit(feeds.note(self.lease.uid, "crashes", self._crashes))

    def _send_photos(self, upload: StoredUpload, folder: Path, sender: Sender) -> None:
        from lowsky.decoder.photos import fetch_photos  # video needs none of its libraries

        self._received.total = 0
        for stamp, data in fetch_photos(upload, folder, Settings.from_json(self._record.settings_json)):
            self._heard, self._problem = time.time(), ""
            self._received.add(1)
            stamp.arrival_utc = self._heard
            sender.send_photo(stamp, data)
        sender.end("")

    def _send_file(self, decoder: Decoder, sender: Sender) -> None:
        tape = decoder.footage
        assert isinstance(tape, Tape)
        self._received.total, form, error = 0, None, ""
        try:
            for frame in decoder:
                if tape.forms[-1] is not form:
                    self._commit(log.note_form(self.lease.uid, pack_form(form := tape.forms[-1])))
                self._received.add(1)
                sender.send(self._stamp(frame, decoder), frame)
        except SourceError as failure:
            if self._feed.url and self._failures + 1 < DOWNLOAD_TRIES:
                raise
            error = str(failure)
        if not self.is_set():
            sender.end(error)

    def _send_live(self, decoder: Decoder) -> None:
        """The camera stays connected from one run to the next."""
        sender, counted, next_try = None, 0, 0.0
        try:
            for frame in decoder:
                self._received.add(frame.index + 1 - counted)
                counted, self._failures = frame.index + 1, 0
                stamp = self._stamp(frame, decoder)
                self._time_less_utc = frame.time - stamp.arrival_utc
                try:
                    if sender is None and time.monotonic() >= next_try:
                        next_try = time.monotonic() + FIRST_PAUSE
                        sender = self._sender()
                    if sender:
                        sender.send(stamp, frame, self.previewer)
                except RunOverError, BusError:
                    if sender:
                        sender.close()
                    sender = None
        finally:
            if sender:
                sender.close()

    def _sender(self) -> Sender:
        place = self._place
        return Sender(place.bus, place.gate, place.leases, self.lease, self.finite, place.deployment)

    def _stamp(self, frame: Frame, decoder: Decoder) -> bus_pb2.Stamp:
        (height, width), most = frame.luma.shape, self._place.deployment.max_frame_pixels
        if width * height > most:
            raise SourceError(
                f"{self._feed.id}: {width}x{height} is too large (the limit is {most:,} pixels)"
            )
        self._heard, self._problem = time.time(), ""
        arrival = self._heard - (time.monotonic() - decoder.arrival)
        stamp = bus_pb2.Stamp(index=frame.index, time=frame.time, utc=frame.utc, arrival_utc=arrival)
        stamp.width, stamp.height = width, height
        if frame.pose:
            stamp.pose.CopyFrom(pack_pose(frame.pose))
        return stamp

    def _fail(self, error: Exception) -> None:
        if isinstance(error, LowskyError):
            self._problem = str(error)
        elif type(error) is OSError:  # not FFmpeg's kinds of it, whose text holds the address
            self._problem = f"the decoder has no room, on disk or in shared memory ({error.strerror})"
        else:
            self._problem = f"the decoder failed ({type(error).__name__})"
            bury(self._place.bus, "decoder", b"", self._problem, self._feed.id)
        self._decoder = None
        deadline = time.monotonic() + min(FIRST_PAUSE * 2 ** min(self._failures, 8), LONGEST_PAUSE)
        self._failures += 1
        while time.monotonic() < deadline and not self.is_set():
            time.sleep(0.25)

    def _commit(self, command: Command) -> None:
        self._place.leases.commit(self.lease, [command])


def _camera_of(record: bus_pb2.FeedRecord) -> CameraSettings:
    return Settings.from_json(record.settings_json).camera
