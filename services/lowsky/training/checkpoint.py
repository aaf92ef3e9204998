"""A training under way: a folder with the manifest, the best weights so far, and the state to resume from."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from lowsky.core.bundle import WEIGHTS
from lowsky.core.errors import LowskyError
from lowsky.training.schedules import Schedule

FORMAT = 1
FOLDER, STATE = "checkpoint", "state.safetensors"


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    loading_seconds: float = 0.0  # of those, spent waiting for batches
    validating_seconds: float = 0.0
    skipped: float = 0.0  # the share of the training that the schedule jumped over
    done: float = 0.0
    round: int = 0
    round_loss: float = 0.0  # summed since the last round
    history: list[dict[str, Any]] = field(default_factory=list)  # a row a round
    best: dict[str, Any] | None = None  # the row whose weights are kept


class Checkpoint:
    """`settings` are what must be the same for a training to resume."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder = folder
        self._settings = json.loads(json.dumps(settings, default=str))

    def keep_weights(self, network: nn.Module) -> None:
        _replace(self.folder / WEIGHTS, network.state_dict())

    def save(
        self, task: nn.Module, optimiser: torch.optim.Optimizer, schedule: Schedule, progress: Progress
    ) -> None:
        tensors = {f"task/{name}": value for name, value in task.state_dict().items()}
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in moments.items()}
        state = {"settings": self._settings, "schedule": asdict(schedule), "progress": asdict(progress)}
        _replace(self.folder / STATE, tensors, {"lowsky": json.dumps({"format": FORMAT, **state})})

    def check(self) -> None:
        """Refuses a saved state that other settings made."""
        if (self.folder / STATE).exists():
            for name, value in self._read()[0]["settings"].items():
                if self._settings.get(name) != value:
                    raise LowskyError(
                        f"{self.folder}: to resume, {name} must be {value}, as it was, "
                        f"and not {self._settings.get(name)}"
                    )

    def restore(self, task: nn.Module, optimiser: torch.optim.Optimizer, schedule: Schedule) -> Progress:
        """Puts the three back as they were saved, if they were."""
        if not (self.folder / STATE).exists():
            return Progress()
        state, parts = self._read()
        task.load_state_dict(parts.pop("task"))
        for index, parameter in enumerate(p for group in optimiser.param_groups for p in group["params"]):
            for name, value in parts.get(str(index), {}).items():
                # Fused optimisers take for granted that moments lie in memory as their parameter does.
                like = parameter if value.dim() else value.to(parameter.device)
                optimiser.state[parameter][name] = torch.empty_like(like).copy_(value)
        vars(schedule).update(state["schedule"])
        return Progress(**state["progress"])

    def _read(self) -> tuple[dict[str, Any], dict[str, dict[str, Tensor]]]:
        path = self.folder / STATE
        parts: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(path, "pt") as saved:
                state = json.loads(saved.metadata()["lowsky"])
                for key in saved.keys():  # noqa: SIM118 (it is no dictionary)
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = saved.get_tensor(key)
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise LowskyError(f"{path}: not a valid checkpoint ({error})") from None
        if state["format"] != FORMAT:
            raise LowskyError(f"{path}: has format {state['format']}, and this lowsky reads format {FORMAT}")
        return state, parts


def _replace(path: Path, tensors: dict[str, Tensor], notes: dict[str, str] | None = None) -> None:
    """A training that is killed meanwhile leaves the old file whole."""
    draft = path.with_suffix(".draft")
    draft.write_bytes(save({name: value.cpu().contiguous() for name, value in tensors.items()}, notes))
    draft.replace(path)
