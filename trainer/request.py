"""From the arguments of a call or a command to what is to be trained, and where."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from ..core import DEFAULT_STORE, PRINTED, Progress
from ..evaluation.selection import DataError, Selection, remark_left_out
from ..model import ConfigError, plugins
from ..model.config import TrainingConfig
from ..model.kinds import kind_named
from ..registry.loading import AnyModel, bundle_of
from ..registry.record import check_name
from ..storage import Location, Store, open_store
from .cluster.devices import DeviceOption
from .runs.folder import DEFAULT_RUNS, default_runs
from .runs.resuming import IfChanged, if_changed_by
from .settings import layered, tidied
from .tasks.task import Task, task_class

Data = Location | Store | Selection


@dataclass(frozen=True)
class Request:
    """A request says what is to be trained, and where."""

    task: Task
    config: TrainingConfig
    name: str
    fixed: Collection[str] = ()  # the settings that the user has insisted on
    workers: int = 1
    address: str | None = None  # of a Ray cluster; None starts a private Ray
    runs: str = DEFAULT_RUNS  # a folder or an s3:// URL for checkpoints, which every node must see
    if_changed: IfChanged = "refuse"
    max_wait_s: float = 600  # for room on a cluster
    verbose: bool = False  # show Ray's logs
    device: DeviceOption = "auto"  # which takes a GPU if one works


def make_request(
    data: Data = DEFAULT_STORE,
    *,
    name: str,
    kind: str = "translator",
    preset: str | None = None,
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    init_from: AnyModel | None = None,
    workers: int = 1,
    device: DeviceOption = "auto",
    address: str | None = None,
    wait_minutes: float = 10,
    runs: Location | None = None,
    resume: bool = False,
    restart: bool = False,
    verbose: bool = False,
    progress: Progress = PRINTED,
    **more_settings: Any,
) -> Request:
    """Read the data, and settle the settings. The arguments are the options of `prae train`."""
    check_name(name)
    _check_options(workers, device, address)
    if_changed = if_changed_by(resume, restart)
    if not isinstance(data, Store | Selection):
        data = open_store(data)
    of_kind = kind_named(kind)
    parent = None if init_from is None else bundle_of(init_from, of_kind)
    task = task_class(of_kind).of(data, parent)
    if not task.trained_on:
        raise DataError("The training split is empty. `prae data split train` fills it.")

    preset = preset or ("default" if parent else task.usual_preset)
    overrides = tidied({**(settings or {}), **more_settings})
    base = parent.config if parent else of_kind.config()
    settled = layered(base, of_kind.presets, preset, Path(config) if config else None, overrides)
    plugins.used_by(settled)
    remark_left_out(task.left_out, progress)
    progress.remark(f"{task.summary(settled)}; preset {preset}.")

    place = data.path if isinstance(data, Store) else DEFAULT_STORE
    return Request(
        task,
        settled,
        name,
        fixed=set(overrides),
        workers=workers,
        address=address,
        runs=str(runs or default_runs(str(place), is_on_a_cluster=address is not None)),
        if_changed=if_changed,
        max_wait_s=60 * wait_minutes,
        verbose=verbose,
        device=device,
    )


def _check_options(workers: int, device: str, address: str | None) -> None:
    if workers < 1:
        raise ConfigError(f"workers is {workers}, but must be 1 or more.")
    if device not in get_args(DeviceOption):
        raise ConfigError(f"device is {device!r}, but must be one of {', '.join(get_args(DeviceOption))}.")
    if (address or "").startswith(("http://", "https://")):
        raise ConfigError(
            "Only a command can be submitted to Ray's Jobs API. From Python, work on a node of the cluster, "
            'and give address="auto".'
        )
