"""From footage to a trained model: fusion, the archive, reviews, the export and `lowsky train`.

Only the detector's answers are scripted.
"""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from lowsky.archive.desk import Desk, Workplace
from lowsky.bus.feeds import FeedRegistry
from lowsky.bus.leases import Leases
from lowsky.bus.log import Log, note_form
from lowsky.bus.parcels import Pace, send_parcel
from lowsky.core.bundle import Manifest
from lowsky.core.errors import LowskyError
from lowsky.core.pose import Lens, Pose
from lowsky.decoder.decoder import Decoder
from lowsky.preprocess.preprocess import Preprocess
from lowsky.rpc.places import pack_pose
from lowsky.store.bucket import Bucket
from lowsky.training.clips import CLASSES, Clip
from lowsky.training.data import pictures, read_dataset
from lowsky.training.examples import BACKGROUND, examples_of
from lowsky.training.recipe import train
from lowsky.v1.bus_pb2 import LogEntry, Parcel, Run, Stamp
from lowsky.video.networks import Networks
from lowsky.video.shipping import pack_form
from lowsky.video.sources import find_sources
from tests.client.test_commands import lines, pointed_at_the_gateway, run
from tests.fusion.stage import Stage
from tests.media import write_video
from tests.training.pictures import QUICK

__all__ = ["pointed_at_the_gateway"]
RATE, SKY_WH, PHOTO_WH = 30, (1100, 240), (1600, 1200)
UNTRACKED_S = 0.5  # each is in view for so long before it is detected, and after
# By name: its first and last second, its first place, and pixels a second.
FLYERS = {
    "drone": (0.5, 5.0, (40, 60), 60),
    "gull": (0.0, 1.5, (300, 150), 70),
    "unreviewed": (4.5, 5.0, (200, 180), 80),
    "far speck": (0.0, 2.0, (900, 100), 40),
}
MACHINES = {"digger": (500, 500), "unreviewed": (640, 500), "shadow": (500, 640), "lorry": (1200, 800)}


def watch(deployment, bus, feed, looks):
    """Each look is a stamp, and a box by each candidate's number. All are of the model's first class."""
    record, stage = FeedRegistry(bus).get(feed.id), Stage(deployment, bus)
    model = json.loads(record.settings_json)["profile"]
    run = Run(uid=record.uid, epoch=1, model=model, finite=True, version=record.feed.version)
    Pace(bus, run).begin()
    parcel = Parcel(run=run, ending={})
    for stamp, boxes in looks:
        centres = [side for x, y, w, h in boxes.values() for side in (x + w / 2, y + h / 2)]
        parcel.scans.add(stamp=stamp, candidates=boxes, candidates_xy=centres, named=boxes, looked=True)
        parcel.answers += np.array([(0.99, 1, 0, 0, 0, 0, *box) for box in boxes.values()], "f4").tobytes()
    send_parcel(bus.media, parcel)
    stage.work()
    leases = Leases(bus, "archive", 600)
    leases.renew()
    place = Workplace(bus, Bucket(deployment), leases, Networks(()), deployment.spool_dir)
    desk = Desk(place, leases.held[record.uid])
    for cursor, message in Log(bus).read({record.uid: b"0"})[record.uid]:
        desk.take(cursor, LogEntry.FromString(message))
    desk.finish()


def flying(frame, margin=0):
    time = frame / RATE
    return {
        number: (round(x + speed * (time - first)), y, 10, 10)
        for number, (first, last, (x, y), speed) in enumerate(FLYERS.values())
        if first - margin <= time <= last + margin
    }


def painted(size_wh, boxes):
    picture = np.full((*size_wh[::-1], 3), 190, np.uint8)
    for box in boxes.values():
        cv2.rectangle(picture, box, (30, 30, 30), cv2.FILLED)
    return picture


def dark_things(picture):
    _, _, rows, _ = cv2.connectedComponentsWithStats((picture[..., 1] < 110).astype(np.uint8))
    return np.array(sorted(rows[1:, :4].tolist())).reshape(-1, 4)


@pytest.fixture
def sky(client, deployment, bus, tmp_path):
    """The events' ids, by name."""
    frames = range(6 * RATE)
    video = write_video(
        tmp_path / "sky.mp4", (painted(SKY_WH, flying(frame, UNTRACKED_S)) for frame in frames)
    )
    stamps = (Stamp(index=n, time=n / RATE, width=SKY_WH[0], height=SKY_WH[1]) for n in frames)
    feed = client.upload(video)
    with Decoder(find_sources([video])[0]) as decoder:
        next(iter(decoder))
        form = pack_form(decoder.footage.forms[-1])
    bus.durable.execute_command(*note_form(FeedRegistry(bus).get(feed.id).uid, form))
    watch(deployment, bus, feed, [(stamp, flying(stamp.index)) for stamp in stamps])
    by_height = {event.box.y: event.id for event in client.events()}
    return {name: by_height[y] for name, (_, _, (_, y), _) in FLYERS.items()}


def test_sky_events_export_as_clips_in_which_all_that_flies_is_labelled_or_dismissed(sky, tmp_path):
    assert f"Confirmed {sky['drone']} as drone." in run("events", "confirm", sky["drone"]).stdout
    run("events", "relabel", sky["gull"], "--label", "bird")
    run("events", "dismiss", sky["far speck"])
    assert [each["id"] for each in lines("events", "list", "--verdict", "none")] == [sky["unreviewed"]]
    assert "relabel bird, by the operator at 20" in run("events", "get", sky["gull"]).stdout
    assert "2 real events and 1 dismissed" in run("events", "dataset", "--out", tmp_path / "out").stdout

    data = read_dataset(folder := tmp_path / "out/sky")
    negative = folder / f"{sky['far speck']}-1.mp4"
    assert data.classes == ("bird", "drone") and len(data.samples) > 5 * RATE
    for sample, picture in pictures(data.samples):
        boxes = np.array(sorted(sample.boxes_xywh.tolist())).reshape(-1, 4)
        if sample.path == negative:
            assert not len(boxes)
        else:
            assert dark_things(picture) == pytest.approx(boxes, abs=1.5)
    lessons = examples_of(Clip(negative), Preprocess(None), np.random.default_rng(0))
    assert len(lessons) > 3 and set(lessons.classes) == {BACKGROUND}

    run(
        "train", folder, "--out", tmp_path / "model", "--steps", 3, "--copies", 0, "--pasted", 0, "--drawn", 0
    )
    trained = Manifest.load(tmp_path / "model")
    assert (trained.classes, trained.training["steps"]) == (CLASSES, 3)


def test_what_cannot_be_exported_is_named_with_its_cause(sky, client, deployment, tmp_path):
    assert "no event with a verdict" in run("events", "dataset", "--out", tmp_path / "none", status=1).stderr
    client.relabel(sky["far speck"], "balloon")
    client.confirm(sky["gull"])
    left_out = client.export_dataset(tmp_path / "first").left_out
    assert "not 'balloon'" in left_out[sky["far speck"]]
    assert left_out[sky["gull"]] == f"it shares its footage with {sky['drone']}"

    Bucket(deployment).delete(client.confirm(sky["drone"]).evidence.clips[0].video.key)
    assert "missing" in client.export_dataset(tmp_path / "second").left_out[sky["drone"]]
    with pytest.raises(LowskyError, match="not an empty folder"):
        client.export_dataset(tmp_path)


def test_patrol_events_export_at_the_models_scale_with_unreviewed_neighbours_ignored(
    client, deployment, bus, tmp_path
):
    boxes = {number: (x, y, 128, 64) for number, (x, y) in enumerate(MACHINES.values())}
    (tmp_path / "flight").mkdir()
    cv2.imwrite(tmp_path / "flight/1.jpg", painted(PHOTO_WH, boxes))
    pose = Pose(47, 8, above_ground_m=50, yaw=0, pitch=-90, lens=Lens.from_fov(90))  # 6.25 cm a pixel
    stamp = Stamp(time=1, width=PHOTO_WH[0], height=PHOTO_WH[1], photo="1.jpg", pose=pack_pose(pose))
    watch(
        deployment, bus, client.upload(tmp_path / "flight", settings={"profile": "patrol"}), [(stamp, boxes)]
    )
    by_place = {(event.box.x, event.box.y): event.id for event in client.events()}
    ids = {name: by_place[place] for name, place in MACHINES.items()}
    client.confirm(ids["digger"])
    client.dismiss(ids["shadow"])
    client.relabel(ids["lorry"], "tanker")
    exported = client.export_dataset(tmp_path / "out")
    assert (exported.positives, exported.negatives, exported.left_out) == ({"patrol": 2}, {"patrol": 1}, {})

    data = read_dataset(tmp_path / "out/patrol")
    found = {sample.path.stem: (sample, picture) for sample, picture in pictures(data.samples)}
    for name in ("digger", "shadow"):
        sample, picture = found[ids[name]]
        digger, shadow, unreviewed = dark_things(picture)
        assert [data.classes[n] for n in sample.classes] == ["excavator"]
        assert [*sample.boxes_xywh[0], *sample.ignored_xywh[0]] == pytest.approx(
            [*digger, *unreviewed], abs=1
        )
        assert list(shadow[2:]) == pytest.approx([64, 32], abs=1) and len(sample.ignored_xywh) == 1
    trained = train([tmp_path / "out/patrol"], tmp_path / "model", replace(QUICK, steps=3, size=128))
    assert "tanker" in trained.classes and trained.training["steps"] == 3
