"""One command at a time has a name's folder, and carries on only what was begun with the same inputs."""

import _thread
import json
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ...core import PraeError
from ...model import plugins
from ...registry.record import new_key
from ...storage.backends import locks
from ..tasks.task import Task, fingerprint
from . import checkpoints
from .folder import Folder
from .resuming import IfChanged

INPUTS = "inputs.json"
TRAINING, SEARCH, STUDY = "training", "search", "study"  # folders of checkpoints, trials and trainings
DONE = "done"  # a file, once the model is safe in the outbox
PROBE = "probe"  # a file by which other nodes are checked to share the folder
LONG_INPUTS = {"space": "its space differs", "variants": "its variants differ"}  # too long to quote


class RunError(PraeError):
    """Another run of this name is in the way."""


@dataclass(frozen=True)
class Inputs:
    """These are the settings and data that a run's result follows from."""

    config: dict[str, Any]
    search: dict[str, Any] | None  # or a study's plan
    data: str  # a fingerprint
    parent: str | None  # likewise, of the model that it starts from
    episode_ids: list[str]
    key: str  # of its MLflow run
    plugins: dict[str, str] = field(default_factory=dict)  # digests of their source, by name

    @classmethod
    def of(cls, task: Task, config: Any, search: dict[str, Any] | None) -> "Inputs":
        validation = [episode for episode in task.episodes if episode.split == "validation"]
        data = fingerprint(validation if search else [], task.fingerprint())
        ids = sorted(episode.id for episode in [*task.trained_on, *validation])
        parent = task.parent.digest() if task.parent else None
        # Any plugin may come up among a search's trials or a study's variants.
        own_code = plugins.registered() if search else plugins.used_by(config)
        return cls(asdict(config), search, data, parent, ids, new_key(), {p.name: p.digest for p in own_code})

    def differences(self, old: "Inputs") -> list[str]:
        """Say how an earlier run differs from this one, a clause for each difference."""
        then, now = old.config | (old.search or {}), self.config | (self.search or {})
        if then.keys() != now.keys():
            return ["it was begun by another command"]
        edited = [name for name, digest in old.plugins.items() if self.plugins.get(name, digest) != digest]
        changed = [name for name in then if then[name] != now[name]]
        return [
            *(LONG_INPUTS.get(k, f"its {k} is {then[k]}, not {now[k]}") for k in changed),
            *(f"the source of its plugin {name} has changed" for name in edited),
            *["it has other episodes or labels"] * (self.data != old.data),
            *["it starts from another model"] * (self.parent != old.parent),
        ]


def claim(
    folder: Folder,
    task: Task,
    config: Any,
    search: dict[str, Any] | None,
    if_changed: IfChanged,
    fixed: Collection[str] = (),
) -> tuple[Task, Any, Inputs]:
    """Begin a run in the folder, or carry on the one that is there. Return its task, config and inputs.

    "resume" takes the old run's episodes, search and settings, except the settings in `fixed`.
    "restart" spares a run with the same inputs, or repeating a command that was interrupted would discard it.
    """
    old = Inputs(**json.loads(text)) if (text := folder.read(INPUTS)) else None
    if if_changed == "resume":
        if old is None:
            raise RunError(f"There is no unfinished run in {folder} to resume.")
        if old.config.keys() == asdict(config).keys():
            config = replace(config, **{k: v for k, v in old.config.items() if k not in fixed})
        if search and old.search and search.keys() == old.search.keys():
            search = old.search
        task = task.only(set(old.episode_ids))
    new = Inputs.of(task, config, search)
    if old and not (differences := new.differences(old)):
        return task, config, old
    if old and (if_changed == "resume" or (if_changed == "refuse" and _has_work_to_lose(folder))):
        ways = "--resume carries it on as it began, and " if if_changed == "refuse" else ""
        raise RunError(
            f"An unfinished run is in {folder}, and {'; '.join(differences)}. {ways}--restart discards it."
        )
    clear(folder)
    folder.write(INPUTS, json.dumps(asdict(new)))
    return task, config, new


def clear(folder: Folder) -> None:
    """Delete only what a run puts there, in case --runs names a folder of the user's."""
    for name in (INPUTS, TRAINING, SEARCH, STUDY, DONE, PROBE):
        (folder / name).remove()


@contextmanager
def locked(folder: Folder) -> Iterator[None]:
    """Have the run's folder to this command alone. If another takes it over, this one is interrupted."""
    is_lost, is_in_main = threading.Event(), threading.current_thread() is threading.main_thread()

    def on_lost() -> None:
        is_lost.set()
        if is_in_main:
            _thread.interrupt_main()

    try:
        with locks.locked(folder.place, on_lost):
            yield
    except locks.LockedError:
        raise RunError(
            f"{folder.name} is already running, in {folder}. Wait, or use another --name."
        ) from None
    except KeyboardInterrupt:
        if not is_lost.is_set():
            raise
        raise RunError(f"Another command took over {folder} while this one was out of touch.") from None


def _has_work_to_lose(folder: Folder) -> bool:
    has_begun = (folder / SEARCH).names() or (folder / STUDY).names() or checkpoints.newest(folder / TRAINING)
    return bool(has_begun) and folder.read(DONE) is None
