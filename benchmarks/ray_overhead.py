"""What Ray costs: in each step, around a training, and in a search.

    python benchmarks/ray_overhead.py --data episodes.zarr [step] [train] [tune]

Each function returns a figure and its baseline, measured in the same run. Use a machine with nothing else on.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, linear_regression
from typing import Any

import click
import torch
from programs import PRAE

from prae.evaluation.selection import select
from prae.model import Config
from prae.storage import open_store
from prae.trainer.cluster.devices import local_device
from prae.trainer.cluster.ray_train import CHECKPOINT_EVERY_S, MAX_THREADS, fit
from prae.trainer.cluster.session import ray_session
from prae.trainer.loop import Training
from prae.trainer.runs.folder import Folder
from prae.trainer.settings import make_config
from prae.trainer.tasks.training_set import TrainingSet, prepare

THREADS = min(MAX_THREADS, torch.get_num_threads())
# About how long a mean trial takes, against a whole run of the default. Most are larger, and some stop early.
TRIAL_OVER_DEFAULT = 1.4

# The same training and scoring, with neither Ray nor MLflow. It prints the seconds spent in steps.
BARE_TRAINING = """
import sys
from prae.model import Translator
from prae.storage import open_store
from prae.evaluation import scores
from prae.trainer import loop, settings
from prae.trainer.tasks import training_set
from prae.evaluation.selection import select
selection = select(open_store(sys.argv[1]))
config = settings.make_config(overrides={"steps": sys.argv[2]})
training = loop.Training(training_set.prepare(selection.split("train"), selection, config), config)
list(training.run())
scores.score_splits(Translator(training.bundle()), selection, ["test"])
print(training.seconds)
"""


@dataclass(frozen=True)
class Row:
    """A measured figure, with its baseline and target."""

    what: str
    figure: float
    baseline: float
    unit: str
    target: str
    met: bool

    def __str__(self) -> str:
        verdict = "met" if self.met else "MISSED"
        return (
            f"{self.what}: {self.figure:.1f} against {self.baseline:.1f} {self.unit}, a ratio of "
            f"{self.figure / self.baseline:.3f}. The target, {self.target}, is {verdict}."
        )


def step_under_ray(store: str, seconds: float = 1.5 * CHECKPOINT_EVERY_S) -> Row:
    """A step by the wall clock, with checkpoints and progress. The bare loop runs before and after Ray."""
    data, config = _training_set(store), make_config()
    device = local_device()
    before_s = _bare_step_s(data, config, THREADS, seconds / 2, device)

    heard: list[tuple[int, float]] = []
    with tempfile.TemporaryDirectory() as folder, ray_session():
        config = replace(config, steps=round(seconds / before_s))
        fit(
            data,
            config,
            Folder.at(folder) / "run",
            1,
            device,
            lambda report: heard.append((report.step, time.monotonic())) if report else None,
        )
    # A slope, as each report arrives a little late. The last one also waits for the run's end.
    ray_s = linear_regression(*zip(*heard[2:-1], strict=True)).slope

    bare_s = fmean([before_s, _bare_step_s(data, config, THREADS, seconds / 2, device)])
    what = "A step under Ray Train, against the bare loop"
    return Row(what, 1000 * ray_s, 1000 * bare_s, "ms", "at most 1.05", ray_s <= 1.05 * bare_s)


def train_overhead(store: str, steps: int = 200) -> Row:
    """The whole command in a new folder, less its steps."""
    result, wall_s = _run([PRAE, "train", "--name", "timed", "--steps", str(steps), *_options(store)])
    bare_steps_s, bare_wall_s = _run([sys.executable, "-c", BARE_TRAINING, _whole(store), str(steps)])
    outside_s = wall_s - result["train_seconds"]
    what = "prae train outside its steps, against a script with no Ray or MLflow"
    return Row(what, outside_s, bare_wall_s - bare_steps_s, "s", "under 20 s", outside_s < 20)


def tune_share(store: str, trials: int = 16, trial_seconds: float = 20.0, tries: int = 3) -> Row:
    """The whole command in a new folder, from its imports to registering the winner.

    Longer trials would flatter the share, and how long they are depends on what the search tries. So it is
    run again, with other steps, if their mean is not near `trial_seconds`.
    """
    step_s = _bare_step_s(_training_set(store), make_config(), threads=1, seconds=3)
    steps = trial_seconds / (TRIAL_OVER_DEFAULT * step_s)
    for _ in range(tries):
        command = [PRAE, "tune", "--name", "timed", "--trials", str(trials), "--steps", str(round(steps))]
        command += ["--seeds", "1"]
        result, wall_s = _run([*command, *_options(store)])
        trials_s = sum(trial["train_seconds"] for trial in result["results"])
        if 0.85 <= (excess := trials_s / trials / trial_seconds) <= 1.1:
            break
        steps /= excess
    in_steps_s, all_s = trials_s + THREADS * result["train_seconds"], (os.cpu_count() or 1) * wall_s
    what = f"prae tune in steps, against all core time ({trials} trials, mean {trials_s / trials:.0f} s)"
    met = in_steps_s >= 0.85 * all_s and excess <= 1.1
    return Row(what, in_steps_s, all_s, "core-seconds", "at least 0.85", met)


def _training_set(store: str) -> TrainingSet:
    selection = select(open_store(store))
    return prepare(selection.split("train"), selection, make_config())


def _bare_step_s(
    data: TrainingSet, config: Config, threads: int, seconds: float, device: str = "cpu"
) -> float:
    usual_threads = torch.get_num_threads()
    torch.set_num_threads(threads)
    steps = Training(data, replace(config, steps=10**7), device).run()
    first = next(progress for progress in steps if progress.step >= 10)  # the first few are slow
    started_s = time.monotonic()
    last = next(progress for progress in steps if time.monotonic() - started_s > seconds)
    step_s = (time.monotonic() - started_s) / (last.step - first.step)
    torch.set_num_threads(usual_threads)
    return step_s


def _whole(store: str) -> str:
    return str(Path(store).resolve())


def _options(store: str) -> list[str]:
    return ["--data", _whole(store), "--json"]


def _run(command: list[str]) -> tuple[Any, float]:
    """What the command printed, and the seconds it took. It gets a registry of its own."""
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.monotonic()
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        wall_s = time.monotonic() - started_s
    if result.returncode:
        raise click.ClickException(result.stderr)
    return json.loads(result.stdout), wall_s


# Each with the sizes that --quick gives it.
ROWS: dict[str, tuple[Callable[..., Row], dict[str, float]]] = {
    "step": (step_under_ray, {"seconds": 6}),
    "train": (train_overhead, {"steps": 2}),
    "tune": (tune_share, {"trials": 1, "trial_seconds": 0.5, "tries": 1}),
}
quick_option = click.option("--quick", "is_quick", is_flag=True, help="Only see that it runs.")


def measured(name: str, store: str, is_quick: bool) -> Row:
    measure, small = ROWS[name]
    return measure(store, **(small if is_quick else {}))


@click.command(help=__doc__)
@click.option("--data", default="episodes.zarr")
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
@quick_option
def main(data: str, rows: tuple[str, ...], is_quick: bool) -> None:
    for name in rows or ROWS:
        click.echo(measured(name, data, is_quick))


if __name__ == "__main__":
    main()
