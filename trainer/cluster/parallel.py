"""Several trainings side by side, each the plain loop in one Ray task with checkpoints of its own."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import ray
import torch

from ...model.config import TrainingConfig
from ...model.plugins import Plugin, install
from ..loop import DivergedError, Fitted, Training
from ..runs import checkpoints
from ..runs.folder import Folder
from ..tasks.task import PreparedData
from . import capacity, ray_train
from .devices import Device
from .shipping import plugins_to_ship

POLL_EVERY_S = 2.0


@dataclass(frozen=True)
class Fit:
    """A fit is one of the trainings. Its data are prepared only when there is room to start it."""

    prepare: Callable[[], PreparedData]
    config: TrainingConfig
    folder: Folder  # of checkpoints


def fit_all(
    fits: Sequence[Fit], device: Device, on_steps: Callable[[int], None]
) -> Generator[Fitted | DivergedError, None, None]:
    """Train on the connected Ray, and yield the outcomes in order. Each carries on from its last checkpoint.

    `on_steps` is told every few seconds how many steps all the trainings have saved.
    """
    each = capacity.share_of_a_node(device)
    task = ray.remote(num_cpus=each["CPU"], num_gpus=each.get("GPU", 0), max_retries=ray_train.MAX_FAILURES)
    work, own_code = task(_work), plugins_to_ship()
    steps = [checkpoints.last_step(fit.folder) for fit in fits]
    divergences: dict[int, str | None] = {
        number: None for number, fit in enumerate(fits) if checkpoints.finished(fit.folder, fit.config.steps)
    }
    waiting = [number for number in range(len(fits)) if number not in divergences]
    running: dict[ray.ObjectRef[str | None], int] = {}
    try:
        for number, fit in enumerate(fits):
            while number not in divergences:
                has_room = bool(waiting) and len(running) < capacity.max_concurrent(each)
                if has_room:
                    new = fits[waiting[0]]
                    inputs = new.prepare(), new.config, new.folder, device, ray_train.CHECKPOINT_EVERY_S
                    running[work.remote(own_code, *inputs)] = waiting.pop(0)
                ended, _ = ray.wait(list(running), timeout=0 if has_room else POLL_EVERY_S)
                for other in running.values():
                    steps[other] = checkpoints.last_step(fits[other].folder)
                on_steps(sum(steps))
                divergences |= {running.pop(answer): _result(answer) for answer in ended}
            if divergence := divergences[number]:
                yield DivergedError(divergence)
            else:
                yield ray_train.fitted_in(fit.folder, fit.config)
    finally:
        for answer in running:
            ray.cancel(answer, force=True)


def _result(answer: "ray.ObjectRef[str | None]") -> str | None:
    try:
        return ray.get(answer)
    except ray.exceptions.RayError as error:
        raise ray_train.failure(error) from error


def _work(
    plugins: list[Plugin],
    data: PreparedData,
    config: TrainingConfig,
    folder: Folder,
    device: Device,
    checkpoint_every_s: float,
) -> str | None:
    """Run one training to its end. Return why it diverged, if it did."""
    install(plugins)
    torch.set_num_threads(1)
    training = Training(data, config, device)
    if last := checkpoints.prune(folder):
        checkpoints.restore(last, training)
    saver = checkpoints.Saver(folder, training, checkpoint_every_s)
    try:
        for result in training.run():
            saver.save_if_due(result)
    except DivergedError as error:
        return str(error)
    return None
