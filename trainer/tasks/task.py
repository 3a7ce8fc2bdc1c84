"""What training and search need to know of a kind of model. The rest of them is the same for every kind."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from pkgutil import resolve_name
from typing import Any, Protocol, Self

import torch

from ...evaluation.selection import DataError
from ...model import BaseBundle, bare_words
from ...model.kinds import Kind
from ...model.step import Stepper
from ...storage import Episode, hold_out
from .features import Workspace

# From a model to how good it is, where more is better, and to the scores behind that. It goes to each trial.
Validator = Callable[[Any], tuple[float, dict[str, float]]]


class PreparedData(Protocol):
    """These are episodes that have been made ready to train on."""

    def __len__(self) -> int:
        """Return the most rows that a batch can have."""

    def begin(self, config: Any, device: torch.device) -> tuple[BaseBundle, Stepper]:
        """Return an untrained model, and what takes its steps."""

    def finish(self, bundle: Any) -> None:
        """Add to a trained bundle, on the CPU, whatever is measured with its final weights."""


class Scored(Protocol):
    """These are a model's scores on one split."""

    def metrics(self) -> dict[str, float]:
        """Return the scores as plain numbers, by name."""


class Task(Protocol):
    """A task is the episodes that one kind of model learns from. Configs and bundles are of that kind."""

    @classmethod
    def of(cls, data: Any, parent: Any = None, /) -> Self:
        """Choose a store's episodes, for a new model or for one that starts from the bundle `parent`."""

    @property
    def episodes(self) -> Sequence[Episode]:
        """These are the episodes that can be scored, of every split."""

    @property
    def trained_on(self) -> Sequence[Episode]:
        """This is the training split, with any episodes that have no sentence."""

    @property
    def left_out(self) -> Mapping[str, int]:
        """This counts the store's other episodes, by the reason that they cannot be used."""

    @property
    def parent(self) -> BaseBundle | None:
        """This is the model to start from, if there is one."""

    @property
    def usual_preset(self) -> str:
        """This is the preset that suits the episodes."""

    def unused_settings(self, config: Any) -> Sequence[str]:
        """Name settings of the built-in search that change nothing with these episodes."""

    def summary(self, config: Any) -> str:
        """Say what will be trained on, without a full stop."""

    def fingerprint(self) -> str:
        """Return a hash of all the data that shape the weights."""

    def with_episodes(self, episodes: Sequence[Episode]) -> "Task":
        """Return the task with these in place of its `episodes`."""

    def only(self, ids: Set[str]) -> "Task":
        """Return the task without other episodes, unless they are for testing."""

    def prepare(self, episodes: Sequence[Episode], config: Any, workspace: Workspace) -> PreparedData:
        """Make these episodes ready to train on."""

    def validator(self, data: Any, fitting: Sequence[Episode], validation: Sequence[Episode]) -> Validator:
        """Return what scores a search's trials, which are trained on `data`, made from `fitting`."""

    def score(self, bundle: Any, splits: Sequence[str]) -> Mapping[str, Scored]:
        """Score those of the splits that have episodes."""


def task_class(kind: Kind) -> type[Task]:
    """Return the task that the table of kinds names."""
    found: type[Task] = resolve_name(kind.task)
    return found


def validation_split(task: Task, seed: int) -> tuple[list[Episode], list[Episode]]:
    """Split into episodes to fit on and to validate on. A parent model has seen none of the latter."""
    known = set(task.parent.training_ids if task.parent else ())
    unknown = [episode for episode in task.episodes if episode.id not in known]
    _, validation = hold_out(unknown, seed, bare_words)
    if not validation:
        raise DataError(
            f"No {'new ' * bool(known)}episode can be spared to validate on: each has a word or motion "
            "that no other has. Record a second take of each, or use plain `prae train`."
        )
    held_back = {episode.id for episode in validation}
    return [e for e in task.episodes if e.split == "train" and e.id not in held_back], validation


def fingerprint(episodes: Iterable[Episode], *more: Any) -> str:
    """Return a hash of the exact arrays and labels."""
    contents = [
        (e.id, e.checksums, e.sentences, e.scene, e.motion) for e in sorted(episodes, key=lambda e: e.id)
    ]
    return hashlib.sha256(json.dumps([contents, *more], sort_keys=True).encode()).hexdigest()
