"""The one training loop."""

import math
import time

import torch
from torch import Tensor

from lowsky.core.errors import LowskyError
from lowsky.models.recording import Recording
from lowsky.training import schedules
from lowsky.training.checkpoint import Checkpoint, Progress
from lowsky.training.options import Recipe, Report
from lowsky.training.picture_task import PictureTask
from lowsky.training.task import Batch, Task

SAVE_EVERY_S = 60
LARGEST_GRADIENT = 10.0
VALIDATING_SHARE = 0.15  # at most, of a time limit


class Trainer:
    """Trains until the steps or the seconds run out, and leaves the best weights in the checkpoint."""

    def __init__(self, task: Task, recipe: Recipe, checkpoint: Checkpoint, seconds: float = math.inf) -> None:
        task.to("cuda" if torch.cuda.is_available() else "cpu")
        task.network.to(memory_format=torch.channels_last)
        self._task, self._recipe, self._checkpoint, self._seconds = task, recipe, checkpoint, seconds
        self._mixed = recipe.precision == "bfloat16" or (recipe.precision == "auto" and _has_bfloat16())
        self._schedule = schedules.BY_NAME[recipe.schedule](recipe.rate)
        self._steps = recipe.steps or (math.inf if recipe.minutes else self._schedule.steps(task))
        self._optimiser = self._schedule.optimiser(task)
        self._frozen: bool | None = None
        self._recorded = task.device.type == "cuda" and isinstance(task, PictureTask)
        self._recording: Recording | None = None
        self.progress: Progress = checkpoint.restore(task, self._optimiser, self._schedule)

    def run(self, report: Report) -> None:
        at = self.progress
        batches = self._task.batches(at.step)
        began, saved_at = time.monotonic() - at.seconds, at.seconds
        while at.done < 1:
            torch.manual_seed(self._recipe.seed * 1_000_003 + at.step)  # so a resumed run draws the same
            asked = time.monotonic()
            batch = next(batches)
            at.loading_seconds += time.monotonic() - asked
            loss = self._step(batch)
            at.step, at.seconds, at.round_loss = at.step + 1, time.monotonic() - began, at.round_loss + loss
            at.done = min(at.skipped + max(at.step / self._steps, at.seconds / self._seconds), 1)
            if ended := self._round_is_over():
                self._end_round()
                at.validating_seconds += time.monotonic() - began - at.seconds
                at.seconds = time.monotonic() - began
            if ended or at.seconds - saved_at > SAVE_EVERY_S:
                if not at.best:
                    self._checkpoint.keep_weights(self._task.network)
                self._checkpoint.save(self._task, self._optimiser, self._schedule, at)
                saved_at = at.seconds
            score = at.history[-1]["validation"] if at.history else None
            checked = "" if score is None else f", validation {score:.3f}"
            report(f"Training, step {at.step:,}, loss {loss:.2f}{checked}", at.done)

    def _step(self, batch: Batch) -> float:
        task, at = self._task, self.progress
        self._set_mode(frozen=at.done < (self._recipe.freeze or 0))
        for group in self._optimiser.param_groups:
            share = self._recipe.backbone_rate if group["backbone"] else 1
            group["lr"] = share * self._schedule.rate(task, at.done)
        measures = self._replayed(batch) if self._recorded else self._gradients(batch)
        self._optimiser.step()
        loss, gradient = measures.tolist()  # the step's one wait for a GPU
        if not math.isfinite(gradient):
            raise LowskyError(f"the training diverged at step {at.step}; try a lower --rate")
        return float(loss)

    def _gradients(self, batch: Batch) -> Tensor:
        """Leaves them in the parameters, and answers with the loss and their norm."""
        task = self._task
        self._optimiser.zero_grad()
        with torch.autocast(task.device.type, torch.bfloat16, enabled=self._mixed, cache_enabled=False):
            loss = task.loss([part.to(task.device, non_blocking=True) for part in batch])
        torch.autograd.backward(loss)
        norm = torch.nn.utils.clip_grad_norm_(task.parameters(), LARGEST_GRADIENT, foreach=True)
        return torch.stack([loss.detach(), norm])

    def _replayed(self, batch: Batch) -> Tensor:
        assert isinstance(self._task, PictureTask)
        batch = self._task.padded(batch)
        if not self._recording or [p.shape for p in batch] != [p.shape for p in self._recording.inputs]:
            self._recording = None  # frees its memory first
            self._recording = Recording(self._gradients, batch)
        for recorded, part in zip(self._recording.inputs, batch, strict=True):
            recorded.copy_(part, non_blocking=True)
        return self._recording.replay()

    def _set_mode(self, frozen: bool) -> None:
        if frozen != self._frozen:
            self._recording = None
        if frozen != self._frozen or not self._task.training:
            self._frozen = frozen
            self._task.train()
            self._task.backbone().requires_grad_(not frozen).train(not frozen)

    def _round_is_over(self) -> bool:
        at = self.progress
        affordable = self._seconds == math.inf or at.validating_seconds <= VALIDATING_SHARE * at.seconds
        return at.done == 1 or (
            affordable and self._schedule.round_of(self._task, at.step, at.done) > at.round
        )

    def _end_round(self) -> None:
        task, at = self._task, self.progress
        with torch.no_grad():
            verdict = task.eval().validate()
        loss = at.round_loss / (at.step - (at.history[-1]["step"] if at.history else 0))
        row = {
            "step": at.step,
            "seconds": round(at.seconds, 1),
            "rate": self._optimiser.param_groups[0]["lr"],
            "loss": loss,
            "validation": verdict.score if verdict else None,
            "threshold": verdict.threshold if verdict else None,
        }
        at.history.append(row)
        if not (verdict and at.best) or verdict.score >= at.best["validation"]:
            at.best = row
            self._checkpoint.keep_weights(task.network)
        done = self._schedule.skip_to(at.done, loss)
        at.skipped, at.done = at.skipped + done - at.done, done
        at.round, at.round_loss = self._schedule.round_of(task, at.step, done), 0.0


def _has_bfloat16() -> bool:
    """In hardware. Emulated, it is many times slower than float32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    abilities = torch.cpu.get_capabilities()
    return bool(abilities.get("amx_bf16") or abilities.get("avx512_bf16"))
