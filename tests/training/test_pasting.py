import numpy as np
import pytest

from lowsky.core.messages import Frame
from lowsky.sketch import backdrops, flights, shapes
from lowsky.sketch.clip import write_clip
from lowsky.sketch.flyer import Flyer
from lowsky.sketch.scene import Label, Scene
from lowsky.training.clips import Clip
from lowsky.training.harvest import plan
from lowsky.training.lifting import lift
from lowsky.training.pasting import COPIES, paste
from tests.scenes import drone

SIZE = (320, 256)


def filmed(video, backdrop, flyer, camera=None):
    write_clip(video, Scene(backdrop, [flyer], camera, slack=12), 1.5)
    return Clip(video)


def rough(size):
    return backdrops.developed(128 + 45 * backdrops.texture(np.random.default_rng(0), size, 8, roughness=0.9))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    bird = Flyer(shapes.bird(np.random.default_rng(0)), 12, 20, flights.line((30, 30), (20, 0)))
    return filmed(tmp_path_factory.mktemp("host") / "a.mp4", backdrops.plain_sky(SIZE, 110, 110), bird)


def test_lifting_leaves_the_sky_behind():
    picture = backdrops.plain_sky((60, 60), 60, 200)
    picture[28:32, 27:33] -= 50
    thing = lift(Frame(0, 0, picture), Label("bird", (20, 20, 20, 20)))
    assert thing.is_clean
    assert np.count_nonzero(thing.difference) == 4 * 6
    assert thing.difference.min() == pytest.approx(-50, abs=3)


@pytest.mark.parametrize("seed", range(3))
def test_pasted_things_lie_under_their_labels_beside_the_hosts_own(host, seed, tmp_path):
    source = filmed(tmp_path / "a.mp4", backdrops.plain_sky(SIZE), drone(flights.line((80, 120), (40, 10))))
    pasted = paste(source, host, np.random.default_rng(seed), tmp_path / "b.mp4")
    frame = list(pasted.frames())[10]
    labels = pasted.labels()[frame.index]
    assert [label.name for label in labels] == ["bird", *["drone"] * COPIES]
    contrast = np.abs(frame.luma - np.median(frame.luma))
    for _, box in labels:
        x, y, width, height = map(round, box)
        inside = contrast[max(y, 0) : y + height, max(x, 0) : x + width]
        assert inside.max() > 20
        inside[:] = 0
    assert contrast.max() < 10


def test_the_sources_pan_is_not_pasted(host, tmp_path):
    backdrop = backdrops.plain_sky(SIZE)
    backdrop[150:] = rough(SIZE)[150:]
    source = filmed(
        tmp_path / "a.mp4", backdrop, drone(flights.line((160, 60))), flights.line((0, 0), (30, 0))
    )
    labels = paste(source, host, np.random.default_rng(0), tmp_path / "b.mp4").labels()
    assert np.ptp([shown[-1].box[0] for shown in source.labels().values()]) > 40
    assert np.ptp([shown[-1].box[0] for shown in labels.values()]) < 5


def test_a_thing_before_clutter_is_not_pasted(host, tmp_path):
    source = filmed(tmp_path / "a.mp4", rough(SIZE), drone(flights.line((80, 120), (40, 10))))
    assert paste(source, host, np.random.default_rng(0), tmp_path / "b.mp4") is None


def test_a_host_is_another_clip_of_the_same_sensor(tmp_path):
    sizes = [(64, 48), (96, 64)] * 2
    hovering = drone(flights.line((30, 20)))
    clips = [
        filmed(tmp_path / f"{n}.mp4", backdrops.plain_sky(size), hovering) for n, size in enumerate(sizes)
    ]
    takes = plan(clips, copies=0, drawn=0, ace=None, pasted=1)
    assert [take.host for take in takes if take.kind == "pasted"] == clips[2:] + clips[:2]
