"""The training loop under Ray Train: workers, checkpoints, and progress sent back to the driver."""

import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch
from ray.train.v2.api.config import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig

from ..model import Bundle, Config
from .cluster import ClusterError
from .data import TrainingSet
from .lean_trainer import LeanTrainer
from .loop import DivergedError, Progress, Training
from .rendezvous import backend_config

CHECKPOINT_EVERY_S = 20.0
LOOK_UP_EVERY_S = 0.25
MOST_THREADS = 4  # the networks' matrices are too small to keep more busy

# In the run's folder, which every node sees.
NEWS = "news.json"
MODEL = "model"


@dataclass(frozen=True)
class Fitted:
    bundle: Bundle
    steps: int
    seconds: float  # spent in steps
    curves: dict[int, dict[str, float]]


def fit(
    data: TrainingSet,
    config: Config,
    folder: Path,
    workers: int,
    on_progress: Callable[[Progress], None],
    check: Callable[[], None] = lambda: None,
) -> Fitted:
    """Train on the connected Ray, carrying on from the last checkpoint in `folder` if there is one.

    `check` is called a few times a second, and stops the run if it raises.
    """
    use_gpu = check_workers(workers, min(config.batch_size, len(data.examples)))
    threads = 1 if use_gpu or workers > 1 else lone_worker_threads()
    job = _Job(ray.put(data), config, folder, threads, use_gpu, CHECKPOINT_EVERY_S)
    (folder / NEWS).unlink(missing_ok=True)
    last_news = ""

    def pass_on_news() -> None:
        nonlocal last_news
        check()
        if (folder / NEWS).exists() and (news := (folder / NEWS).read_text()) != last_news:
            last_news = news
            on_progress(Progress(**json.loads(news)))

    # The job goes inside the function, which Ray's controller passes on without unpickling it.
    trainer = LeanTrainer(
        lambda: _work(job),
        pass_on_news,
        backend_config=backend_config(folder, workers, use_gpu),
        scaling_config=ScalingConfig(
            num_workers=workers, use_gpu=use_gpu, resources_per_worker=None if use_gpu else {"CPU": threads}
        ),
        run_config=RunConfig(
            name=folder.name,
            storage_path=str(folder.parent),
            checkpoint_config=CheckpointConfig(num_to_keep=2),
            failure_config=FailureConfig(max_failures=2, controller_failure_limit=2),
        ),
    )
    try:
        ending: Any = trainer.fit().return_value  # type: ignore[attr-defined]
    except ray.train.TrainingFailedError as error:
        cause = str(error).strip().splitlines()[-1]
        raise ClusterError(f"Training failed: {cause} Its checkpoints are in {folder}.") from error
    if "diverged" in ending:
        raise DivergedError(ending["diverged"])
    pass_on_news()
    return Fitted(Bundle.load(folder / MODEL), **ending)


def check_workers(workers: int, batch_rows: int) -> bool:
    """Whether each worker gets a GPU. Raises where Ray would wait for ever."""
    resources = ray.cluster_resources()
    kind = "GPU" if resources.get("GPU") else "CPU"
    if workers > resources.get(kind, 0):
        raise ClusterError(f"{workers} workers need a {kind} each, but Ray has {resources.get(kind, 0):g}.")
    if workers > batch_rows:
        raise ClusterError(f"{workers} workers cannot share a batch of {batch_rows} episode(s).")
    return kind == "GPU"


def lone_worker_threads() -> int:
    """As many as torch would use in this process, which OMP_NUM_THREADS sets, if a node has the cores."""
    most_cores = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
    return max(1, min(MOST_THREADS, torch.get_num_threads(), int(most_cores)))


@dataclass(frozen=True)
class _Job:
    data: "ray.ObjectRef[TrainingSet]"
    config: Config
    folder: Path
    threads: int
    use_gpu: bool
    checkpoint_every_s: float


def _work(job: _Job) -> dict[str, Any]:
    """What each worker runs. It returns plain values, for they pass through Ray's controller."""
    leads = ray.train.get_context().get_world_rank() == 0
    torch.set_num_threads(job.threads)
    device = _own_gpu() if job.use_gpu else torch.device("cpu")
    training = Training(ray.get(job.data), job.config, device)
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            training.restore(Path(folder))
    try:
        _run(training, job, device, leads)
    except DivergedError as error:
        # Returned, not raised, because Ray would try again and get the same.
        return {"diverged": str(error)}
    _checkpoint(training, leads)
    if leads:
        training.bundle().save(job.folder / MODEL)
    return {"steps": training.step, "seconds": training.seconds, "curves": training.curves}


def _run(training: Training, job: _Job, device: torch.device, leads: bool) -> None:
    """Train, and only every so many steps look up to send news and to see whether a checkpoint is due."""
    first_step = next_look = training.step
    started_s = saved_s = time.monotonic()
    for progress in training.run():
        if progress.step < min(next_look, progress.steps):
            continue
        now_s = time.monotonic()
        next_look = progress.step + int(LOOK_UP_EVERY_S * (progress.step - first_step) / (now_s - started_s))
        is_due = int(now_s - saved_s > job.checkpoint_every_s)
        if torch.distributed.is_initialized():
            # All workers must look up and report together, so all go by the first one's clock.
            plan = torch.tensor([next_look, is_due], device=device)
            torch.distributed.broadcast(plan, src=0)
            next_look, is_due = plan.tolist()
        if leads:
            draft = job.folder / f"{NEWS}.draft"
            draft.write_text(json.dumps(asdict(progress)))
            draft.replace(job.folder / NEWS)
        if is_due:
            _checkpoint(training, leads)
            saved_s = now_s


def _own_gpu() -> torch.device:
    from ray.train.torch import get_device

    device: torch.device = get_device()
    torch.cuda.set_device(device)
    return device


def _checkpoint(training: Training, leads: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if leads:
            training.save(Path(folder))
        ray.train.report(
            {"step": training.step}, ray.train.Checkpoint.from_directory(folder) if leads else None
        )
