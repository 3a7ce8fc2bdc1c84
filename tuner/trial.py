"""One trial: the plain training loop in one process, scored four times on the way."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from ray import tune

from ..model import InputError
from ..model.config import TrainingConfig
from ..model.plugins import Plugin, install
from ..trainer.cluster.devices import Device
from ..trainer.cluster.shipping import plugins_to_ship
from ..trainer.loop import DivergedError, Training
from ..trainer.tasks.task import PreparedData, Validator

RUNGS = 4
DIVERGED = -1.0  # below any real objective


@dataclass(frozen=True)
class Trial:
    """A trial is one training of a search, with its settings and its results so far."""

    number: int  # 0 has the settings that the search starts from
    settings: dict[str, Any]
    repeat: int = 0  # of a finalist on another seed and fold, from 1
    status: str = "running"  # then "finished", "stopped early", "diverged" or "failed: ..."
    steps: int = 0
    objectives: list[float] = field(default_factory=list)  # at each rung that it reached
    validation: dict[str, float] = field(default_factory=dict)  # at the last of them
    train_seconds: float = 0.0  # spent in steps

    @property
    def name(self) -> str:
        return f"{self.number}.{self.repeat}" if self.repeat else str(self.number)

    @property
    def objective(self) -> float:
        return self.objectives[-1] if self.objectives else DIVERGED

    @property
    def sort_key(self) -> tuple[int, float]:
        """A higher key is better. A trial that went further beats any that was stopped before it."""
        is_sound = self.status in ("running", "finished", "stopped early")
        return len(self.objectives) if is_sound else 0, self.objective


class Fold(NamedTuple):
    """A fold is a part of the training split to fit on, and what scores a model on the rest."""

    data: PreparedData
    validator: Validator


@dataclass(frozen=True)
class TrialInputs:
    """These are the data, scoring and base settings that all trials of a search share."""

    folds: list[Fold]  # which a finalist's repeats take in turn
    base: TrainingConfig
    device: Device = "cpu"
    plugins: list[Plugin] = field(default_factory=plugins_to_ship)


def seed_of_repeat(base: TrainingConfig, repeat: int) -> int:
    """Return the seed of a repeat's weights, batches and fold."""
    return (base.seed + repeat) % 2**31


def run_trial(given: dict[str, Any], inputs: TrialInputs) -> None:
    """Train with the settings that Tune gives, and report the objective at each rung."""
    install(inputs.plugins)
    trial = Trial(**given)
    config = replace(inputs.base, **trial.settings, seed=seed_of_repeat(inputs.base, trial.repeat))
    torch.set_num_threads(1)
    data, validator = inputs.folds[trial.repeat % len(inputs.folds)]
    training = Training(data, config, inputs.device)
    for rung in [RUNGS] if trial.repeat else range(1, RUNGS + 1):
        if trial.status == "running":
            # Rungs lie at the start's quarters, so that trials are compared at equal cost.
            until_step = config.steps if rung == RUNGS else math.ceil(inputs.base.steps * rung / RUNGS)
            trial = _advanced(trial, training, until_step, config.steps, validator)
        tune.report({"rung": rung, "objective": trial.objective, "trial": vars(trial)})
        if trial.status == "diverged":
            return


def _advanced(trial: Trial, training: Training, until_step: int, steps: int, validator: Validator) -> Trial:
    """Train to this step and score. A trial that ends early keeps its last objective at the later rungs."""
    try:
        for _ in training.run(until_step=min(until_step, steps)):
            pass
        objective, metrics = validator(training.bundle())
        status = "finished" if training.step == steps else "running"
    except (DivergedError, InputError):  # the second, if the model's answers are not numbers
        objective, metrics, status = DIVERGED, {}, "diverged"
    rungs = RUNGS - len(trial.objectives) if status == "finished" and not trial.repeat else 1
    return replace(
        trial,
        status=status,
        steps=training.step,
        objectives=[*trial.objectives, *[objective] * rungs],
        validation=metrics,
        train_seconds=training.seconds,
    )
