"""A model of objects that learns a little more from its store, in this process, and is kept afterwards."""

import copy
from collections.abc import Callable, Set
from dataclasses import replace

from ...core import SILENT, Progress
from ...model.objects import ObjectModel
from ...registry.record import new_key
from ...storage import open_store
from ...trainer.cluster.devices import local_device
from ...trainer.loop import Fitted, Training
from ...trainer.runs import outbox, provenance
from ...trainer.runs.folder import DEFAULT_RUNS, Folder
from ...trainer.tasks.features import Workspace
from ...trainer.tasks.objects import Objects

STEPS, LEARNING_RATE = 120, 1e-3


class Learner:
    """A learner fine-tunes a model of objects after each lesson, and registers the result."""

    def __init__(self, model: ObjectModel, store_path: str, progress: Progress = SILENT) -> None:
        self.model, self.store_path, self.progress = model, store_path, progress
        self._last: tuple[Objects, Fitted] | None = None

    @property
    def has_learnt(self) -> bool:
        return self._last is not None

    def learn(self, corrected: Set[str]) -> None:
        """New and corrected episodes fill a share of each batch. The rest keep the old words."""
        parent = copy.copy(self.model.bundle)
        parent.training_ids = tuple(each for each in parent.training_ids if each not in corrected)
        task = Objects.of(open_store(self.store_path), parent)
        config = replace(self.model.config, steps=STEPS, learning_rate=LEARNING_RATE)
        data = task.prepare(task.trained_on, config, Workspace(progress=self.progress))
        training = Training(data, config, local_device())
        for result in training.run():
            self.progress.show("Learning", result.step, result.steps)
        bundle = training.bundle()
        bundle.config = parent.config  # or whoever took its settings would get those of a lesson
        self.model = ObjectModel(bundle)
        self._last = task, Fitted(self.model.bundle, training.step, training.seconds, training.curves)

    def register(self, name: str, remark: Callable[[str], None]) -> str:
        """As a new version. Gives its URI or, if MLflow is down, the folder in which it waits."""
        assert self._last is not None
        task, fitted = self._last
        record, _ = provenance.completed(provenance.begun(new_key(), name, task), task, fitted)
        record = replace(record, tags=record.tags | {"prae.lesson": f"{STEPS} steps at {LEARNING_RATE}"})
        return outbox.deliver(outbox.put(Folder.at(DEFAULT_RUNS), name, fitted.bundle, record, {}), remark)[0]
