import numpy as np
import pytest

from lowsky.sketch import distractors, flights, kites, lamps, nuisances, shapes
from lowsky.sketch.backdrops import plain_sky
from lowsky.sketch.flyer import Flyer, Lens
from lowsky.sketch.scene import Scene
from lowsky.sketch.script import Script
from lowsky.sketch.variety import THERMAL, random_scene, write_random_clip
from lowsky.training.clips import Clip

SKY = plain_sky(THERMAL, 130, 130)
MIDDLE = flights.line((160, 100))
BUILDERS = {
    (kites, "kite", 0): kites.HELD_OUT_KITES,
    (shapes, "multirotor", 0): shapes.HELD_OUT_MULTIROTORS,
    (nuisances, "insects", 1): nuisances.HELD_OUT_INSECTS,
    (nuisances, "litter", 1): nuisances.HELD_OUT_LITTER,
    (distractors, "downpour", 1): distractors.HELD_OUT_DOWNPOURS,
    (distractors, "flag", 2): distractors.HELD_OUT_FLAGS,
}


@pytest.mark.parametrize("held_out", [False, True])
def test_held_out_designs_appear_when_asked_for_and_only_then(held_out, monkeypatch):
    built = set()

    def noting(build, place):
        return lambda rng, *rest: built.add(rest[place]) or build(rng, *rest)

    for module, name, place in BUILDERS:
        monkeypatch.setattr(module, name, noting(getattr(module, name), place))
    for seed in range(80):
        script = Script(("drone", "kite") if seed % 4 == 0 else (), held_out)
        random_scene(np.random.default_rng(seed), SKY[:64, :96], script)
    kept = {design for designs in BUILDERS.values() for design in designs}
    assert built == kept if held_out else len(built) > 15 and not built & kept


@pytest.mark.parametrize("classes", [(), ("kite",)])
def test_a_clip_has_the_classes_and_the_length_asked_for(classes, tmp_path):
    write_random_clip(tmp_path / "a.mp4", 0, SKY, classes=classes, seconds=2)
    clip = Clip(tmp_path / "a.mp4")
    assert {label.name for labels in clip.labels().values() for label in labels} == set(classes)
    assert clip.length() / clip.rate() == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("options", [{"classes": ("balloon",)}, {"seconds": 31}])
def test_what_cannot_be_drawn_is_refused(options):
    with pytest.raises(ValueError, match=r"balloon|31"):
        Script(**options)


@pytest.mark.parametrize("design", kites.KITES + kites.HELD_OUT_KITES)
def test_a_kite_flutters_and_its_box_leaves_out_the_tail_and_the_line(design):
    shape = kites.kite(np.random.default_rng(0), design, lambda time: 0)
    scene = Scene(SKY, [Flyer(shape, 30, 20, MIDDLE, heading=lambda time: 1.2)], slack=0)
    (picture, [label]), (later, _) = scene.draw(0), scene.draw(0.1)
    assert label.name == "kite" and 15 < max(label.box[2:]) < 48
    assert picture.min() < 60 and not np.array_equal(picture, later)


def test_a_kite_keeps_moving_and_stays_on_its_line():
    for seed in range(10):
        path, _ = flights.tethered(np.random.default_rng(seed), speed=30, facing=1)
        places = np.array([path(time) for time in np.arange(0, 30, 0.1)])
        travelled = np.hypot(*np.diff(places, axis=0).T).sum()
        assert 3 * np.ptp(places, axis=0).max() < travelled


def test_a_fixed_wing_drone_turns_the_way_it_banks():
    _, heading, bank = flights.banking(np.random.default_rng(0), 100, 0.3)
    times = np.arange(0, 20, 0.1)
    banks, turns = [bank(time) for time in times], [heading(time + 0.02) - heading(time) for time in times]
    assert np.abs(banks).max() > 0.6 and np.corrcoef(banks, turns)[0, 1] > 0.95


def test_at_night_an_airplane_shows_steady_lights_and_brief_flashes():
    rng, night = np.random.default_rng(0), plain_sky(THERMAL, 10, 10)
    flyer = Flyer(shapes.airplane(rng), 20, 10, MIDDLE, shine=0, lamps=lamps.night_lights(rng, "airplane"))
    light = np.array([(Scene(night, [flyer]).draw(t)[0] - 10.0).sum() for t in np.arange(0, 3, 1 / 30)])
    assert light.min() > 100
    assert 0 < np.mean(light > 1.2 * light.min()) < 0.3


@pytest.mark.parametrize(
    "design",
    sorted({*nuisances.INSECTS, *nuisances.HELD_OUT_INSECTS, *nuisances.LITTER, *nuisances.HELD_OUT_LITTER}),
)
def test_every_nuisance_shows(design):
    rng, is_litter = np.random.default_rng(0), design in nuisances.LITTER + nuisances.HELD_OUT_LITTER
    build, last = (nuisances.litter, Lens()) if is_litter else (nuisances.insects, True)
    scene = Scene(SKY, overlays=[build(rng, THERMAL, design, 5, last)])
    assert any(np.ptp(scene.draw(time)[0]) > 10 for time in np.arange(0, 5, 0.1))
