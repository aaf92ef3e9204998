"""The loop and its schedules, on a task that costs nothing."""

import itertools
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from lowsky.core.bundle import WEIGHTS
from lowsky.core.errors import LowskyError
from lowsky.training.checkpoint import Checkpoint
from lowsky.training.options import Recipe
from lowsky.training.task import Task, Verdict
from lowsky.training.trainer import Trainer


class Toy(Task):
    examples, batch_size, steps, rate, weight_decay = 4, 4, 16, 0.01, 0.0

    def __init__(self, scores=(), losses=()):
        super().__init__()
        torch.manual_seed(0)
        self.network = nn.Sequential()
        self.network.add_module("backbone", nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)))
        self.network.add_module("head", nn.Linear(2, 1))
        self.scores, self.losses = iter(scores), iter(losses)
        self.validated, self.types = [], set()

    def batches(self, first_step):
        while True:
            yield [torch.randn(4, 2)]

    def loss(self, batch):
        answers = self.network(batch[0])
        self.types.add(answers.dtype)
        loss = answers.float().square().mean()
        scripted = next(self.losses, None)
        return loss if scripted is None else loss * 0 + scripted

    def validate(self):
        self.validated.append({name: value.clone() for name, value in self.network.state_dict().items()})
        return Verdict(next(self.scores, 0))


def run(task, recipe, folder):
    trainer = Trainer(task, recipe, Checkpoint(folder, {}))
    trainer.run(lambda doing, done: None)
    return trainer.progress


def test_the_best_weights_by_validation_are_kept(tmp_path):
    task = Toy(scores=[0.1, 0.2, 0.7, 0.3, 0.6])
    assert run(task, Recipe(), tmp_path).best["step"] == 6
    torch.testing.assert_close(load_file(tmp_path / WEIGHTS), task.validated[2], atol=0, rtol=0)


def test_a_frozen_backbone_stays_as_it_is_until_its_phase_ends(tmp_path):
    task = Toy()
    first = {name: value.clone() for name, value in task.network.state_dict().items()}
    run(task, Recipe(freeze=0.5), tmp_path)

    def changed(state):
        return {name.split(".")[0] for name in first if not torch.equal(first[name], state[name])}

    assert (changed(task.validated[3]), changed(task.validated[4])) == ({"head"}, {"backbone", "head"})


def test_the_backbone_can_learn_more_slowly_than_the_rest(tmp_path):
    def first_move(share):
        task, folder = Toy(), tmp_path / str(share)
        folder.mkdir()
        before = {name: value.clone() for name, value in task.network.named_parameters()}
        run(task, Recipe(steps=1, rate=1, backbone_rate=share), folder)
        return {
            name: (value - before[name]).abs().max().item() for name, value in task.network.named_parameters()
        }

    full, slow = first_move(1), first_move(0.1)
    assert slow["head.weight"] == pytest.approx(full["head.weight"], rel=1e-3)
    assert slow["backbone.0.weight"] == pytest.approx(0.1 * full["backbone.0.weight"], rel=1e-3)


def test_the_plateau_schedule_falls_after_three_epochs_and_stops_after_ten(tmp_path):
    progress = run(Toy(losses=itertools.repeat(1.0)), Recipe(schedule="plateau"), tmp_path)
    half = [1] * 4 + [0.1] * 3 + [0.01] * 3 + [0.001]
    expected = [rate * share for rate in (1e-3, 1e-4) for share in half]
    assert [row["rate"] for row in progress.history] == pytest.approx(expected)


def test_the_plateau_schedule_runs_two_hundred_epochs_while_the_loss_falls(tmp_path):
    progress = run(Toy(losses=range(0, -999, -1)), Recipe(schedule="plateau"), tmp_path)
    assert [row["rate"] for row in progress.history] == pytest.approx([1e-3] * 100 + [1e-4] * 100)


@pytest.mark.parametrize("schedule", ["cosine", "sgd", "plateau"])
def test_resuming_ends_as_if_never_stopped(schedule, tmp_path_factory):
    recipe, folder, whole, resumed = (
        Recipe(schedule=schedule, steps=16),
        tmp_path_factory.mktemp("a"),
        Toy(),
        Toy(),
    )
    history = run(whole, recipe, tmp_path_factory.mktemp("b")).history

    def stop(doing, done):
        if done > 0.55:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Trainer(Toy(), recipe, Checkpoint(folder, {})).run(stop)
    assert [row["loss"] for row in run(resumed, recipe, folder).history] == [row["loss"] for row in history]
    assert len(resumed.validated) < len(whole.validated)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


def test_the_seed_changes_the_batches(tmp_path_factory):
    losses = [run(Toy(), Recipe(seed=seed), tmp_path_factory.mktemp("a")).best["loss"] for seed in (1, 1, 2)]
    assert losses[0] == losses[1] != losses[2]


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_precision(precision, tmp_path):
    task = Toy()
    run(task, replace(Recipe(), precision=precision), tmp_path)
    assert task.types == {getattr(torch, precision)}


def test_a_training_that_diverges_says_so(tmp_path):
    task = Toy()
    task.network.head.weight.data.fill_(torch.inf)
    with pytest.raises(LowskyError, match="diverged at step 0"):
        run(task, Recipe(), tmp_path)
