import numpy as np
import pytest
import torch

from lowsky.core.crops import CROP_PLANES, PATH_POINTS
from lowsky.detector.detector import Detector
from lowsky.preprocess.preprocess import Preprocess
from lowsky.sketch import flights
from lowsky.sketch.clip import write_clip
from lowsky.training.augment import augment
from lowsky.training.checkpoint import Checkpoint
from lowsky.training.clips import CLASSES, Clip
from lowsky.training.conditions import Conditions, refilm
from lowsky.training.examples import BACKGROUND, Examples, examples_of
from lowsky.training.options import Recipe
from lowsky.training.region_task import RegionTask, temperatures
from lowsky.training.sampling import sampling_weights
from lowsky.training.trainer import Trainer
from tests.scenes import drone, scene
from tests.training.pictures import lowsky


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    video = tmp_path_factory.mktemp("data") / "a.mp4"
    write_clip(video, scene(drone(flights.line((40, 120), (90, 10)))), 4)
    return Clip(video)


def examples(clip):
    return examples_of(clip, Preprocess(None), np.random.default_rng(0))


@pytest.mark.parametrize("conditions", [None, Conditions(scale=0.5, sway_px=20, first=10, every=2, noise=1)])
def test_regions_on_the_drone_are_drones_and_the_rest_background(clip, conditions, tmp_path):
    found = examples(refilm(clip, conditions, tmp_path / "copy.mp4") if conditions else clip)
    assert set(found.classes) == {BACKGROUND, CLASSES.index("drone")}
    drones = found.classes != BACKGROUND
    assert drones.sum() > 20
    assert np.abs(found.boxes[drones, :2]).max() < 4


def test_augmenting_moves_pixels_box_and_path_together():
    torch.manual_seed(0)
    crops = torch.full((200, CROP_PLANES, 32, 32), 100, dtype=torch.uint8)
    crops[:, :, 18:22, 22:26] = 200  # 8 to the right of the middle, and 4 below it
    paths = torch.arange(PATH_POINTS)[:, None] * torch.tensor([8.0, 4, 1, 1]).expand(200, 1, 4)
    crops, paths, boxes = augment(crops, paths, torch.tensor([[8.0, 4, 4, 4]]).expand(200, 4))
    contrast = (crops[:, -1] - crops[:, -1].mean((1, 2), keepdim=True)).abs()
    spot = contrast > contrast.amax((1, 2), keepdim=True) / 2
    centres = torch.stack([s.nonzero().float().mean(0).flip(0) - 15.5 for s in spot])
    assert (centres - boxes[:, :2]).abs().max() < 1
    assert torch.cosine_similarity(paths[:, 1, :2], boxes[:, :2]).min() > 0.95
    assert 50 < (boxes[:, 0] < 0).sum() < 150


def test_sampling_evens_out_classes_and_sizes_and_goes_by_time():
    drones, birds = CLASSES.index("drone"), CLASSES.index("bird")
    # Each is a class, a size, the seconds that one stands for, and a count.
    filmed = [(birds, 2, 0.1, 900), (birds, 20, 0.1, 10), (drones, 2, 0.5, 2), (drones, 20, 0.1, 200)]
    filmed += [(drones, 20, 0.5, 20), (BACKGROUND, 4, 0.1, 5000)]
    classes, sizes, seconds = np.repeat([row[:3] for row in filmed], [row[3] for row in filmed], axis=0).T
    real = Examples(None, None, classes.astype(int), None, seconds, sizes)
    weights = sampling_weights(real, Examples.of([]))
    assert weights.sum() == pytest.approx(1)
    assert weights[classes == drones].sum() == pytest.approx(weights[classes == birds].sum())
    specks = [weights[(classes == kind) & (sizes == 2)].sum() for kind in (birds, drones)]
    assert 1 < specks[0] / specks[1] < 5  # as filmed, it is 90
    assert weights[-5001] == pytest.approx(5 * weights[-5021])


def test_calibration_undoes_overconfidence():
    torch.manual_seed(0)
    flying, named = 2 * torch.randn(20_000), 2 * torch.randn(20_000, 5)
    classes = torch.multinomial(named.softmax(1), 1)[:, 0]
    classes[torch.rand(20_000) > flying.sigmoid()] = BACKGROUND
    found = temperatures(1.5 * flying, 2.5 * named, classes, torch.ones(20_000))
    assert found.tolist() == pytest.approx([1.5, 2.5], abs=0.11)


def test_the_network_learns(clip, tmp_path):
    found = examples(clip)
    torch.manual_seed(0)
    task = RegionTask(found, Examples.of([]), found, batch=32)
    trainer = Trainer(task, Recipe(steps=47), Checkpoint(tmp_path, {}))
    trainer.run(lambda doing, done: None)
    answers = task.network(torch.from_numpy(found.crops), torch.from_numpy(found.paths)).detach().numpy()
    assert np.mean((answers[:, 0] > 0.5) == (found.classes != BACKGROUND)) > 0.95
    assert trainer.progress.best["validation"] > 0.9


def test_one_command_makes_a_bundle_and_never_overwrites_one(clip, tmp_path):
    command = ["train", clip.video.parent, "--out", tmp_path / "model"]
    command += ["--minutes", "0.02", "--copies", "1", "--drawn", "1", "--ace", "--credit", "Our site"]
    assert lowsky(*command).exit_code == 0
    manifest = Detector(tmp_path / "model").manifest
    assert (manifest.classes, manifest.credits) == (CLASSES, ("Our site",))
    assert manifest.ace
    again = lowsky(*command)
    assert again.exit_code == 1 and "not an empty folder" in again.stderr
