"""The training loop under Ray Train: workers, checkpoints, and progress sent back to the driver."""

import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import ray
import ray.train
import ray.train.torch
import torch
from ray.train.v2.api.config import FailureConfig
from ray.util.queue import Queue

from ..model import Config
from .cluster import ClusterError
from .data import TrainingSet
from .loop import DivergedError, Progress, Training
from .rendezvous import torch_config

CHECKPOINT_EVERY_S = 20.0
PROGRESS_EVERY_S = 0.25


def fit(
    data: TrainingSet, config: Config, folder: Path, workers: int, on_progress: Callable[[Progress], None]
) -> Training:
    """Train on the connected Ray, carrying on from the last checkpoint in `folder` if there is one."""
    use_gpu = check_workers(workers, min(config.batch_size, len(data.examples)))
    # It carries only plain values, because to unpickle one of ours its process would have to import torch.
    news = Queue(actor_options={"num_cpus": 0})
    trainer = ray.train.torch.TorchTrainer(
        _work,
        train_loop_config={
            "data": ray.put(data),
            "config": config,
            "news": news,
            "checkpoint_every_s": CHECKPOINT_EVERY_S,
        },
        torch_config=torch_config(folder),
        scaling_config=ray.train.ScalingConfig(num_workers=workers, use_gpu=use_gpu),
        run_config=ray.train.RunConfig(
            name=folder.name,
            storage_path=str(folder.parent),
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=2),
            failure_config=FailureConfig(max_failures=2, controller_failure_limit=2),
        ),
    )
    try:
        with _listening(news, on_progress), _plain_interrupt():
            result = trainer.fit()
    except ray.train.TrainingFailedError as error:
        cause = str(error).strip().splitlines()[-1]
        raise ClusterError(f"Training failed: {cause} Its checkpoints are in {folder}.") from error

    assert result.checkpoint is not None  # the workers end with one
    training = Training(data, config)
    with result.checkpoint.as_directory() as checkpoint:
        training.restore(Path(checkpoint))
    return training


def check_workers(workers: int, batch_rows: int) -> bool:
    """Whether each worker gets a GPU. Raises where Ray would wait for ever."""
    resources = ray.cluster_resources()
    kind = "GPU" if resources.get("GPU") else "CPU"
    if workers > resources.get(kind, 0):
        raise ClusterError(f"{workers} workers need a {kind} each, but Ray has {resources.get(kind, 0):g}.")
    if workers > batch_rows:
        raise ClusterError(f"{workers} workers cannot share a batch of {batch_rows} episode(s).")
    return kind == "GPU"


def _work(job: dict[str, Any]) -> None:
    leads = ray.train.get_context().get_world_rank() == 0
    device = ray.train.torch.get_device()
    training = Training(ray.get(job["data"]), job["config"], device)
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            training.restore(Path(folder))

    saved_s = told_s = time.monotonic()
    try:
        for progress in training.run():
            now_s = time.monotonic()
            if leads and (now_s - told_s > PROGRESS_EVERY_S or progress.step == progress.steps):
                job["news"].put_nowait(asdict(progress))
                told_s = now_s
            # All workers must report together, so all go by the first one's clock.
            is_due = torch.tensor(int(now_s - saved_s > job["checkpoint_every_s"]), device=device)
            torch.distributed.broadcast(is_due, src=0)
            if is_due:
                _checkpoint(training, leads)
                saved_s = now_s
    except DivergedError as error:
        # Sent, not raised, because Ray would try again and get the same.
        job["news"].put_nowait(str(error))
    else:
        _checkpoint(training, leads)


def _checkpoint(training: Training, leads: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if leads:
            training.save(Path(folder))
        ray.train.report(
            {"step": training.step}, ray.train.Checkpoint.from_directory(folder) if leads else None
        )


@contextmanager
def _listening(news: Queue, on_progress: Callable[[Progress], None]) -> Iterator[None]:
    """Pass on the workers' progress while the block runs. Raise their error, if any, when it ends."""

    def listen() -> None:
        while (item := news.get()) is not None:
            if isinstance(item, str):
                raise DivergedError(item)
            on_progress(Progress(**item))

    with ThreadPoolExecutor(1) as pool:
        listener = pool.submit(listen)
        try:
            yield
        finally:
            news.put(None)
        listener.result()


@contextmanager
def _plain_interrupt() -> Iterator[None]:
    """Ray Train answers Ctrl-C by exiting as if all had gone well, and leaves its handler behind."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
