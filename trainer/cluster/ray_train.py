"""The training loop under Ray Train, which starts the workers and replaces them when they die.

The workers keep their checkpoints in the run's folder themselves. Ray would reach S3 in a way of its own,
and its index of checkpoints can be torn by a crash.
"""

import math
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from ...model.config import TrainingConfig
from ...model.plugins import Plugin, install
from ...registry.record import Curves
from ..loop import DivergedError, Fitted, Training
from ..runs import checkpoints
from ..runs.folder import Folder
from ..tasks.task import PreparedData
from . import capacity, reports
from .devices import Device
from .rendezvous import SharedGpusConfig, join_process_group
from .session import ClusterError
from .shipping import plugins_to_ship

CHECKPOINT_EVERY_S = 20.0
REPORT_EVERY_S = 1.0  # a report blocks until Ray has taken the one before: see session.ALWAYS
MAX_FAILURES = 5  # of workers, in one run
MAX_THREADS = 4  # the networks' matrices are too small to keep more busy


@dataclass(frozen=True)
class Report:
    """A report is the latest step of a training, with its total loss and the learning curves so far."""

    step: int
    loss: float
    curves: Curves


def fit(
    data: PreparedData,
    config: TrainingConfig,
    folder: Folder,
    workers: int = 1,
    device: Device = "cpu",
    on_poll: Callable[[Report | None], None] = lambda report: None,
) -> Fitted:
    """Train on the connected Ray, carrying on from the last checkpoint in `folder` if there is one.

    A thread calls `on_poll` with each report, and with None a few times a second while there is none.
    """
    capacity.check_workers(workers, min(config.batch_size, len(data)), device)
    each = worker_resources(workers, device)
    own_code, threads = plugins_to_ship(), int(each.get("CPU", 1))
    inputs = _WorkerInputs(ray.put(data), config, own_code, folder, device, threads, CHECKPOINT_EVERY_S)
    curves: Curves = {}

    def pass_on(batch: list[dict[str, Any]]) -> None:
        for metrics in batch:
            curves.update(metrics["new_points"])
            on_poll(Report(metrics["step"], metrics["loss"], dict(curves)))
        if not batch:
            on_poll(None)

    with tempfile.TemporaryDirectory() as scratch, reports.forwarded_to(pass_on) as callback:
        Path(scratch).chmod(0o755)  # Ray's controller looks into it, and on a cluster may be another user's
        trainer = DataParallelTrainer(
            lambda: _work(inputs),  # Ray's controller passes a function on without unpickling it
            backend_config=SharedGpusConfig(),
            scaling_config=ScalingConfig(
                num_workers=workers, use_gpu=device == "cuda", resources_per_worker=each
            ),
            run_config=RunConfig(  # type: ignore[arg-type]
                storage_path=scratch,
                callbacks=[callback],
                failure_config=FailureConfig(max_failures=MAX_FAILURES, controller_failure_limit=2),
            ),
        )
        try:
            with _ctrl_c_raising():
                divergence = trainer.fit().return_value  # type: ignore[attr-defined]
        except ray.train.TrainingFailedError as error:
            raise failure(error) from error
    if divergence:
        raise DivergedError(divergence)
    return fitted_in(folder, config)


def fitted_in(folder: Folder, config: TrainingConfig) -> Fitted:
    """Read the model that a worker has finished."""
    if (fitted := checkpoints.finished(folder, config.steps)) is None:
        raise ClusterError(f"The last checkpoint is not in {folder}. Every node must share that folder.")
    return fitted


def failure(error: Exception) -> ClusterError:
    """Return the error to raise for a worker's, whose last line has the cause."""
    cause = str(error).strip().splitlines()[-1]
    return ClusterError(f"Training failed: {cause} The same command carries on.")


def worker_resources(workers: int, device: Device) -> dict[str, float]:
    """Return what each worker asks Ray for. A GPU is taken whole, as NCCL cannot put two workers on one."""
    if device == "cuda":
        return {"GPU": 1}
    return {"CPU": 1 if workers > 1 else lone_worker_threads()}


def lone_worker_threads() -> int:
    """Return as many as torch would use here, which OMP_NUM_THREADS sets, if a node has the cores."""
    return max(1, min(MAX_THREADS, torch.get_num_threads(), capacity.max_cores_of_a_node()))


@contextmanager
def _ctrl_c_raising() -> Iterator[None]:
    """Ray Train takes over Ctrl-C for good. It stops the workers, and then exits as if all were well."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


@dataclass(frozen=True)
class _WorkerInputs:
    data: "ray.ObjectRef[PreparedData]"
    config: TrainingConfig
    plugins: list[Plugin]
    folder: Folder  # of checkpoints
    device: Device
    threads: int
    checkpoint_every_s: float


def _work(inputs: _WorkerInputs) -> str | None:
    """What each worker runs. Divergence is returned, not raised, or Ray would try again and get the same."""
    install(inputs.plugins)
    context = ray.train.get_context()
    is_first = context.get_world_rank() == 0
    torch.set_num_threads(inputs.threads)
    device = _own_gpu() if inputs.device == "cuda" else torch.device("cpu")
    if context.get_world_size() > 1:
        join_process_group("nccl" if inputs.device == "cuda" else "gloo")

    training = Training(ray.get(inputs.data), inputs.config, device)
    # The first worker chooses, so that all start from one checkpoint even if a shared disk lags.
    last = checkpoints.prune(inputs.folder) if is_first else None
    if name := broadcast_from_rank_zero(last.name if last else None):
        checkpoints.restore(inputs.folder / name, training)
    try:
        _run(training, inputs, device, is_first)
    except DivergedError as error:
        return str(error)
    return None


def _run(training: Training, inputs: _WorkerInputs, device: torch.device, is_first: bool) -> None:
    """Train, and only every so many steps stop to report and to see whether a checkpoint is due."""
    last_step, last_seconds, sent_points = training.step, training.seconds, 0
    next_report, saver = training.step, checkpoints.Saver(inputs.folder, training, inputs.checkpoint_every_s)
    for result in training.run():
        if result.step < min(next_report, result.steps):
            continue
        # Only time in steps counts. Time spent waiting in a report would bring the next one forward.
        step_s = (training.seconds - last_seconds) / (result.step - last_step)
        last_step, last_seconds = result.step, training.seconds
        next_report = result.step + math.ceil(REPORT_EVERY_S / step_s)
        if torch.distributed.is_initialized():
            # All workers must report at the same steps, so all go by the first one's clock.
            agreed = torch.tensor(next_report, device=device)
            torch.distributed.broadcast(agreed, src=0)
            next_report = int(agreed)
        if is_first:
            saver.save_if_due(result)
        new_points, sent_points = dict(list(training.curves.items())[sent_points:]), len(training.curves)
        ray.train.report({"step": result.step, "loss": result.losses["total"], "new_points": new_points})


def _own_gpu() -> torch.device:
    from ray.train.torch import get_device

    device: torch.device = get_device()
    torch.cuda.set_device(device)
    return device
