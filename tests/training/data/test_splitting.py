from pathlib import Path

import numpy as np
import pytest

from lowsky.core.errors import LowskyError
from lowsky.training.data import Dataset, Sample, read_dataset, split
from tests.training.data.sets import YOLO_BOX, read, scene


def labelled(root, pictures):
    return read(root, pictures | {name.removesuffix("jpg") + "txt": f"0 {YOLO_BOX}" for name in pictures})


def groups(dataset):
    found = {}
    for sample in dataset.samples:
        found.setdefault(sample.group, []).append(sample)
    return sorted(map(len, found.values()))


def sample(group, place=0, frame=None):
    return Sample(Path(group), frame, (9, 9), np.ones((1, 4), np.float32), np.array([place]), group)


@pytest.mark.parametrize(
    "name",
    [
        "quay{clip}_{frame:04}.jpg",
        "clip{clip}/{frame}.jpg",
        "{frame}a3f2c1{clip}-flight{clip}_frame_{frame}.jpg",
        "v{clip}_mp4-{frame}_jpg.rf.{frame}e{clip}.jpg",
        "IMG_{clip}_jpg.rf.{frame}e{clip}.jpg",
        "P000{clip}__1__0___{frame}.jpg",
    ],
)
def test_names_tell_frames_and_copies_of_one_source(tmp_path, name):
    pictures = {name.format(clip=clip, frame=frame): None for clip in range(3) for frame in range(4)}
    assert groups(labelled(tmp_path, pictures)) == [4, 4, 4]


def test_looks_tell_scenes_where_names_say_nothing(tmp_path):
    pictures = {f"{n:03}.jpg": np.roll(scene(n % 3), n // 3, axis=1) for n in range(15)}
    assert groups(labelled(tmp_path, pictures)) == [5, 5, 5]


@pytest.mark.parametrize("name", ["IMG_{:04}.jpg", "holiday ({}).jpg"])
def test_unrelated_numbered_photos_split_usefully(tmp_path, name):
    dataset = labelled(tmp_path, dict.fromkeys(map(name.format, range(200))))
    assert [len(part) for part in split(dataset, 0)] == [160, 40]
    assert set(groups(dataset)) == {1}


def test_a_declared_split_is_kept_and_its_leak_is_noted(tmp_path):
    dataset = labelled(tmp_path, dict.fromkeys(["train/v_mp4-1.jpg", "valid/v_mp4-2.jpg"]))
    assert split(dataset, 0) == (dataset.samples, dataset.held_out)
    assert any("share a clip" in note and note.endswith("v_mp4-2.jpg") for note in dataset.notes)


@pytest.mark.parametrize("seed", range(10))
def test_groups_stay_whole_and_every_class_is_trained(seed):
    rng = np.random.default_rng(seed)
    samples = [sample(f"g{n}", n % 3) for n in range(30) for _ in range(rng.integers(1, 40))]
    dataset = Dataset(("a", "b", "c", "rare"), [*samples, sample("only", 3)])
    training, held_out = split(dataset, seed)
    assert not {s.group for s in training} & {s.group for s in held_out}
    assert len(training) + len(held_out) == len(dataset.samples)
    assert 0.13 < len(held_out) / len(dataset.samples) < 0.27
    assert [{s.classes[0] for s in part} for part in (training, held_out)] == [{0, 1, 2, 3}, {0, 1, 2}]
    assert split(dataset, seed) == (training, held_out)


def test_a_single_clip_is_cut_in_time_with_a_gap():
    training, held_out = split(Dataset(("a",), [sample("clip", frame=n) for n in range(100)]), 0)
    assert [s.frame for s in training + held_out] == [*range(75), *range(80, 100)]
    with pytest.raises(LowskyError, match="at least two"):
        split(Dataset(("a",), [sample("one")]), 0)


def test_real_crops_of_about_15_clips_numbered_as_one_run(shared):
    assert 10 <= len(groups(read_dataset(shared / "data/drone-stills"))) <= 25
