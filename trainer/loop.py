"""The one training loop. It knows nothing of Ray or MLflow."""

import copy
import hashlib
import json
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import safetensors.torch
import torch

from ..core import PraeError
from ..model import BaseBundle, BundleError
from ..model.config import TrainingConfig
from ..registry import RegistryError
from ..registry.loading import load_bundle
from ..registry.record import Curves
from .tasks.task import PreparedData

MODEL, OPTIMISER, STATE = "model", "optimiser.safetensors", "state.json"  # in a checkpoint
CURVE_POINTS = 200
BLOW_UP_POINTS, BLOW_UP_FACTOR = 9, 10  # medians of so many points of the curve are compared
GPU_STEPS_A_LOOK = 100  # to read a loss is to wait for the GPU, which then has nothing queued


class DivergedError(PraeError):
    """The loss is no longer a number, or has leapt up and stayed there."""


@dataclass(frozen=True)
class StepResult:
    """This is how far training has got, and the last step's losses."""

    step: int
    steps: int
    losses: dict[str, float]


@dataclass(frozen=True)
class Fitted:
    """This is a trained model, with the record of its training."""

    bundle: BaseBundle
    steps: int
    seconds: float  # spent in steps
    curves: Curves


class Training:
    """This is a model in training. Saved and restored at any step, it goes on to the same weights."""

    def __init__(
        self, data: PreparedData, config: TrainingConfig, device: torch.device | str = "cpu"
    ) -> None:
        self.step = 0
        self.seconds = 0.0  # spent in steps
        self.curves: Curves = {}
        self._data, self._config = data, config
        self._bundle, self._stepper = data.begin(config, torch.device(device))
        self._stride = 1 if torch.device(device).type == "cpu" else GPU_STEPS_A_LOOK

    def run(self, until_step: int | None = None) -> Iterator[StepResult]:
        """Train, yielding after each step, or on a GPU after every few."""
        steps = self._config.steps
        until_step = steps if until_step is None else until_step
        while self.step < until_step:
            started_s = time.perf_counter()
            numbers = range(self.step, min(until_step, self.step + self._stride))
            for *values, norm in torch.stack([self._stepper.step(number) for number in numbers]).tolist():
                losses = dict(zip(self._stepper.objective.loss_names, values, strict=True))
                self.step += 1
                if not math.isfinite(losses["total"] + norm):
                    raise DivergedError(
                        f"Training diverged at step {self.step}: the loss or its gradient is not a number. "
                        "Try a lower learning_rate."
                    )
                if self.step % math.ceil(steps / CURVE_POINTS) == 0 or self.step == steps:
                    self.curves[self.step] = losses
            if self.step == steps:
                require_no_blow_up(self.curves)
            self.seconds += time.perf_counter() - started_s
            yield StepResult(self.step, steps, losses)

    def bundle(self) -> Any:
        """Return a copy of the model as it is now, on the CPU, of the kind that the data began."""
        bundle = copy.deepcopy(self._bundle).cpu()
        self._data.finish(bundle)
        return bundle

    def save(self, folder: Path) -> None:
        (self.bundle() if self.step == self._config.steps else self._bundle).save(folder / MODEL)
        adam = safetensors.torch.save(self._stepper.adam)
        (folder / OPTIMISER).write_bytes(adam)
        state = {"step": self.step, "seconds": self.seconds, "curves": self.curves}
        (folder / STATE).write_text(json.dumps(state | {"sha256": hashlib.sha256(adam).hexdigest()}))

    def restore(self, folder: Path) -> None:
        saved = read_checkpoint(folder)
        self._bundle.network.load_state_dict(saved.bundle.network.state_dict())
        for name, value in safetensors.torch.load_file(folder / OPTIMISER).items():
            self._stepper.adam[name].copy_(value)
        self.step, self.seconds, self.curves = saved.steps, saved.seconds, saved.curves


def require_no_blow_up(curves: Curves) -> None:
    """Raise DivergedError if the loss has ended far above its best. Such a model has lost what it learnt."""
    totals = [losses["total"] for losses in curves.values()]
    usual = [median(totals[n : n + BLOW_UP_POINTS]) for n in range(len(totals) - BLOW_UP_POINTS + 1)]
    # The 1 leaves room for the terms that come in late, when the rest are already near 0.
    if usual and usual[-1] > 1 + BLOW_UP_FACTOR * abs(min(usual)):
        raise DivergedError(
            f"Training diverged: the loss fell to {min(usual):.3g}, and then rose to {usual[-1]:.3g}. "
            "Try a lower learning_rate."
        )


def read_checkpoint(folder: Path) -> Fitted:
    """Raise BundleError unless it is whole. A disk that fails to read it is another matter."""
    try:
        state = json.loads((folder / STATE).read_bytes())
        if state["sha256"] != hashlib.sha256((folder / OPTIMISER).read_bytes()).hexdigest():
            raise ValueError("its checksum fails")
        curves = {int(step): losses for step, losses in state["curves"].items()}
        return Fitted(load_bundle(folder / MODEL), state["step"], state["seconds"], curves)
    except (FileNotFoundError, ValueError, RegistryError) as error:
        raise BundleError(f"The checkpoint {folder} is damaged: {error}.") from error
