"""The one training loop. It knows nothing of Ray or MLflow."""

import copy
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch

from ..core import PraeError
from ..model import Bundle, Config
from ..model.batches import draw_batch
from ..model.step import LOSS_NAMES, compute_gradients
from .data import TrainingSet

CURVE_POINTS = 200
WARM_UP_SHARE = 0.05


class DivergedError(PraeError):
    """The loss is no longer a number."""


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    losses: dict[str, float]


class Training:
    """A model in training. Saved and restored at any step, it goes on to the same weights."""

    def __init__(self, data: TrainingSet, config: Config, device: torch.device | str = "cpu") -> None:
        self.step = 0
        self.seconds = 0.0  # spent in steps
        self.curves: dict[int, dict[str, float]] = {}
        self._examples, self._config, self._device = data.examples, config, torch.device(device)
        self._bundle = Bundle(config, data.codec, data.ids)
        self._network = self._bundle.network.to(self._device)
        self._optimiser = torch.optim.AdamW(
            self._network.parameters(), weight_decay=config.weight_decay, fused=True
        )

    def run(self, until_step: int | None = None) -> Iterator[Progress]:
        """Train, yielding after each step."""
        config = self._config
        while self.step < (config.steps if until_step is None else until_step):
            started_s = time.perf_counter()
            batch = draw_batch(self._examples, config, self.step).to(self._device)
            losses = dict(
                zip(LOSS_NAMES, compute_gradients(self._network, batch, config).tolist(), strict=True)
            )
            norm = torch.nn.utils.clip_grad_norm_(
                self._network.parameters(), config.gradient_limit or math.inf
            )
            if not math.isfinite(losses["total"] + float(norm)):
                raise DivergedError(
                    f"Training diverged at step {self.step + 1}: the loss or its gradient is not a number. "
                    "Try a lower learning_rate."
                )
            self._optimiser.param_groups[0]["lr"] = learning_rate(config, self.step)
            self._optimiser.step()

            self.step += 1
            self.seconds += time.perf_counter() - started_s
            if self.step % math.ceil(config.steps / CURVE_POINTS) == 0 or self.step == config.steps:
                self.curves[self.step] = losses
            yield Progress(self.step, config.steps, losses)

    def bundle(self) -> Bundle:
        """A copy of the model as it is now, on the CPU."""
        return copy.deepcopy(self._bundle).cpu()

    def save(self, folder: Path) -> None:
        self._bundle.save(folder)
        moments = self._optimiser.state_dict()["state"]
        safetensors.torch.save_file(
            {f"{index}.{name}": value for index, state in moments.items() for name, value in state.items()},
            folder / "optimiser.safetensors",
        )
        progress = {"step": self.step, "seconds": self.seconds, "curves": self.curves}
        (folder / "progress.json").write_text(json.dumps(progress))

    def restore(self, folder: Path) -> None:
        self._network.load_state_dict(Bundle.load(folder).network.state_dict())
        moments: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, value in safetensors.torch.load((folder / "optimiser.safetensors").read_bytes()).items():
            index, name = key.split(".")
            moments[int(index)][name] = value
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})
        progress = json.loads((folder / "progress.json").read_text())
        self.step, self.seconds = progress["step"], progress["seconds"]
        self.curves = {int(step): losses for step, losses in progress["curves"].items()}


def learning_rate(config: Config, step: int) -> float:
    if config.schedule == "constant":
        return config.learning_rate
    warm_up = (step + 1) / (WARM_UP_SHARE * config.steps)
    return config.learning_rate * min(warm_up, (1 + math.cos(math.pi * step / config.steps)) / 2)
