"""`prae train`, whole: claim the name, prepare the data, fit under Ray Train, score, and register."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core import Progress
from ..evaluation.comparison import Comparison
from ..evaluation.scorers import scorer_of
from ..model import plugins
from ..model.config import TrainingConfig
from ..model.kinds import kind_of
from ..registry import address
from ..registry.tracking import Tracker
from ..storage import Episode
from ..storage.errors import BucketError
from .cluster import capacity, ray_train, shipping
from .cluster.devices import Device, local_device
from .cluster.session import ray_session
from .loop import DivergedError, Fitted, Training
from .request import Request
from .runs import lock, outbox, provenance
from .runs.folder import Folder
from .tasks.features import Workspace
from .tasks.task import PreparedData, Task

QUIET_FOR_S = 45


@dataclass(frozen=True)
class Trained:
    """This is the outcome of a training: where its model is, and how that scores."""

    model_uri: str  # or, if it is not registered, where the model waits
    is_registered: bool  # with several seeds, whether all are
    steps: int
    train_seconds: float  # spent in steps
    scores: Mapping[str, Any]  # of the held-out splits or, with none, of the training split
    model_uris: list[str]  # of every seed. The other fields are the first one's
    comparison: Comparison | None = None  # which holds the seeds' mean and spread


@contextmanager
def running(request: Request, progress: Progress, plan: dict[str, Any] | None = None) -> Iterator["Job"]:
    """Yield a job with its folder, its MLflow run and Ray. A search or a study adds its `plan`."""
    shipping.refuse_patches()
    folder = Folder.at(request.runs) / request.name
    with lock.locked(folder):
        claimed = lock.claim(folder, request.task, request.config, plan, request.if_changed, request.fixed)
        job = Job(request, progress, folder, *claimed)
        if not address.is_local():  # a server may be down, which is worth knowing at once
            job.tracker.start()
        progress.remark("Starting Ray." if request.address is None else "Joining the Ray cluster.")
        try:
            with ray_session(request.address, request.verbose):
                job.device = capacity.choose_device(request.device, request.max_wait_s, progress)
                batch_rows = min(job.config.batch_size, len(job.task.trained_on))
                capacity.check_workers(request.workers, batch_rows, job.device)
                capacity.require_shared(folder)
                yield job
        except BaseException as error:
            job.tracker.end("FAILED" if isinstance(error, Exception) else "KILLED")
            if isinstance(error, DivergedError) and plan is None:
                lock.clear(folder)
            raise


class Job:
    """A job is a training, a search or a study that is under way, with its folder and its MLflow run."""

    def __init__(
        self,
        request: Request,
        progress: Progress,
        folder: Folder,
        task: Task,
        config: TrainingConfig,
        inputs: lock.Inputs,
    ) -> None:
        self.request, self.progress, self.folder = request, progress, folder
        self.task, self.config, self.plan = task, config, inputs.search or {}  # a resumed run's own
        self.device: Device = "cpu"  # of workers and trials; it is chosen once Ray is connected
        runs = folder.parent.place
        cache = runs / ".features" if isinstance(runs, Path) else Path.home() / ".cache/prae"
        self.workspace = Workspace(cache, progress, local_device(request.device))
        self.tracker = Tracker(
            request.name,
            provenance.begun(inputs.key, request.name, task),
            lambda why: progress.remark(f"{why} The work goes on, and is kept until it can be published."),
        )

    def finish(self, config: TrainingConfig, files: Mapping[str, str] | None = None) -> Trained:
        """Fit on the whole training split, score it, and register it with `files` beside it."""
        if not self.plan:  # MLflow lets none be changed, and a search may still drop these
            self.tracker.note(params=provenance.as_params(config))
        fitted = self._fit(config)
        self.tracker.note(params=provenance.as_params(config))
        record, scores = provenance.completed(self.tracker.record, self.task, fitted)
        entry = outbox.put(self.folder.parent, self.request.name, fitted.bundle, record, files or {})
        self.folder.write(lock.DONE, "")
        self.tracker.end()
        uri, is_registered = outbox.deliver(entry, self.progress.remark)
        if is_registered:
            self.clear()
        scorer_of(kind_of(config)).warn(scores, self.progress)
        return Trained(uri, is_registered, fitted.steps, fitted.seconds, scores, [uri])

    def clear(self) -> None:
        """Delete the run's checkpoints, once the registry has its models."""
        with suppress(OSError, BucketError):  # the next run clears what is left
            lock.clear(self.folder)

    def wait_for_resources(self, workers: int, each: dict[str, float]) -> None:
        """Wait until a cluster has these resources free. A private Ray always has."""
        if self.request.address is not None:
            with capacity.reserved(workers, each, self.request.max_wait_s, self.progress):
                pass

    def prepare(self, episodes: Sequence[Episode], config: TrainingConfig) -> PreparedData:
        """Make these episodes ready to train on. Plugins take a step here, where their errors can be read."""
        data = self.task.prepare(episodes, config, self.workspace)
        if plugins.named_by(config):
            with suppress(DivergedError):
                next(Training(data, config).run())
        return data

    def _fit(self, config: TrainingConfig) -> Fitted:
        data = self.prepare([e for e in self.task.episodes if e.split == "train"], config)
        workers, nodes_before = self.request.workers, capacity.node_ids()
        self.wait_for_resources(workers, ray_train.worker_resources(workers, self.device))
        if capacity.node_ids() - nodes_before:
            capacity.require_shared(self.folder)
        heard_s = time.monotonic()

        def on_poll(report: ray_train.Report | None) -> None:
            nonlocal heard_s
            # No sooner, because while it makes a new database this process does all else at half speed.
            self.tracker.start()
            if report is not None:
                heard_s = time.monotonic()
                self.progress.show("Training", report.step, config.steps, f"loss {report.loss:.4f}")
                if not self.plan:  # as with the settings
                    self.tracker.note(curves=provenance.as_losses(report.curves))
            elif time.monotonic() - heard_s > QUIET_FOR_S:
                heard_s = time.monotonic()
                self.progress.remark(f"No step in {QUIET_FOR_S} s: Ray is starting or replacing the workers.")

        return ray_train.fit(data, config, self.folder / lock.TRAINING, workers, self.device, on_poll)
