"""Ray Tune with Optuna and ASHA. A trial is the plain training loop in one process."""

import io
import math
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler

from ..model import Config, Translator
from ..storage import Episode
from ..trainer.data import TrainingSet
from ..trainer.loop import DivergedError, Training
from ..trainer.ray_train import lone_worker_threads
from ..trainer.scores import Judge, Scores, score

RUNGS = 4  # a trial is scored, and may be stopped, after each quarter of its steps
DIVERGED = -1.0  # below any real objective
TRIALS_A_GPU = 4
ALONE = "alone"  # a file in the search's folder, once only one trial is left


@dataclass(frozen=True)
class Trial:
    settings: dict[str, Any]
    status: str  # "finished", "stopped early", "diverged" or "failed: ..."
    steps: int = 0
    train_seconds: float = 0.0  # spent in steps
    core_seconds: float = 0.0  # likewise, times the threads that it had
    objective: float = DIVERGED
    validation: dict[str, float] | None = None


def objective(scores: Scores) -> float:
    """Translation quality from a still frame. Precision breaks the ties that a small validation set gives.

    Never the loss: a search over the loss's own weights would drive them to zero.
    """
    imprecision = min(1.0, scores.rmse_still / max(scores.rmse_mean_motion, 1e-9))
    # Without names, two sentences may mean one movement, and which of them is nearest is then luck.
    weight = 0.1 if scores.judged_by == "motion" else 0.5
    return (scores.describe.share + scores.act_still.share) / 2 - weight * imprecision


def search(
    problem: tuple[TrainingSet, Sequence[Episode], Judge],
    base: Config,
    space: dict[str, Any],
    trial_count: int,
    folder: Path,
    on_trial: Callable[[Trial], None],
    check: Callable[[], None] = lambda: None,
) -> list[Trial]:
    """Run trials on the connected Ray. `problem` is what to fit, what to validate on, and its judge.

    `check` is called many times a second while trials run, and stops the search if it raises.
    """
    # Imported here, as each trial's process imports this file and has no use for them.
    import optuna
    from ray.tune.search.optuna import OptunaSearch

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    resources = {"CPU": 1.0, "GPU": 1 / TRIALS_A_GPU if ray.cluster_resources().get("GPU") else 0}

    def on_end(trial: Trial) -> None:
        if len(collector.trials) == trial_count - 1:
            (folder / ALONE).touch()
        on_trial(trial)

    folder.mkdir(exist_ok=True)
    collector = _TrialCollector(base.steps, on_end, check)
    job = _Job(base, bool(resources["GPU"]), folder, lone_worker_threads())
    tuner = tune.Tuner(
        tune.with_resources(tune.with_parameters(_run_trial, job=job, problem=problem), resources),
        param_space=space,
        tune_config=tune.TuneConfig(
            metric="objective",
            mode="max",
            num_samples=trial_count,
            # The settings that the search starts from are always its first trial.
            search_alg=OptunaSearch(
                seed=base.seed, points_to_evaluate=[{name: getattr(base, name) for name in space}]
            ),
            scheduler=ASHAScheduler(max_t=RUNGS, grace_period=1, reduction_factor=2),
            # Without a limit, Optuna is asked for settings long before any trial has taught it anything.
            max_concurrent_trials=max(1, int(ray.cluster_resources().get("CPU", 1))),
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name=folder.name, storage_path=str(folder.parent), verbose=0, callbacks=[collector]
        ),
    )
    with redirect_stdout(io.StringIO()):  # Tune prints a banner even when told to be silent
        tuner.fit()
    return collector.trials


@dataclass(frozen=True)
class _Job:
    base: Config
    use_gpu: bool
    folder: Path
    threads_when_alone: int


def _run_trial(
    settings: dict[str, Any], job: _Job, problem: tuple[TrainingSet, Sequence[Episode], Judge]
) -> None:
    data, validation, judge = problem
    training = Training(data, replace(job.base, **settings), "cuda" if job.use_gpu else "cpu")
    core_seconds = 0.0

    def report(value: float, metrics: dict[str, float] | None) -> None:
        times = {"train_seconds": training.seconds, "core_seconds": core_seconds}
        tune.report({"objective": value, "steps": training.step, "validation": metrics, **times})

    for rung in range(1, RUNGS + 1):
        try:
            counted_s = training.seconds
            for _ in training.run(until_step=math.ceil(job.base.steps * rung / RUNGS)):
                core_seconds += (training.seconds - counted_s) * torch.get_num_threads()
                counted_s = training.seconds
                # The last trial is often a long one, and takes over the cores that the others have left.
                if (job.folder / ALONE).exists():
                    torch.set_num_threads(job.threads_when_alone)
        except DivergedError:
            report(DIVERGED, None)
            return
        scores = score(Translator(training.bundle()), validation, judge, still_only=True)
        report(objective(scores), scores.metrics())


class _TrialCollector(tune.Callback):
    def __init__(self, steps: int, on_trial: Callable[[Trial], None], check: Callable[[], None]) -> None:
        self.trials: list[Trial] = []
        self._steps, self._on_trial, self._check = steps, on_trial, check

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks with the experiment, and a progress display cannot be pickled."""
        return {}

    def on_step_begin(self, iteration: int, trials: list[Any], **info: Any) -> None:
        if any(trial.status == trial.RUNNING for trial in trials):
            self._check()

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        result = trial.last_result
        status = "finished" if result["steps"] == self._steps else "stopped early"
        status = "diverged" if result["objective"] == DIVERGED else status
        names = ("steps", "train_seconds", "core_seconds", "objective", "validation")
        reported = {name: result[name] for name in names}
        self._add(Trial(dict(trial.config), status, **reported))

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._add(Trial(dict(trial.config), f"failed: {str(trial.get_error()).strip().splitlines()[-1]}"))

    def _add(self, trial: Trial) -> None:
        self.trials.append(trial)
        self._on_trial(trial)
