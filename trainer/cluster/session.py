"""Joining a Ray cluster, or starting a private one that contacts nothing beyond loopback."""

import logging
import os
import re
import shlex
import socket
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import ray

from ...core import GOMP_SPINCOUNT, PraeError
from ...core.signals import uninterrupted
from .ray_internals import loopback_only

ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or, under `uv run`, each worker builds an environment
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # or Ctrl-C ends a search as if it had finished
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    # How often Ray Train takes a report from the workers. At its default of 2 s, they would wait for it.
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # a lost node costs only the steps since the checkpoint
}
PRIVATE = {
    # On Linux too, this binds 127.0.0.1, and stops Ray finding its own address by a route to a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    # By default Ray's workers give way to every other program, and on a busy machine barely run.
    "RAY_worker_niceness": "0",
    # There is no API server. Unless it is given an address that fails at once, Ray Train waits for one at
    # the end of each training. Nothing can connect to this one.
    "RAY_API_SERVER_ADDRESS": "none://none",
    # Only a dashboard would read these.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
}
PASSED_ON = ("AWS_EC2_METADATA_DISABLED", "GOMP_SPINCOUNT")  # to the workers of a cluster
# A Unix socket's path has at most 103 bytes on macOS, and 107 on Linux. Ray adds up to 68 to the folder's.
MAX_TEMPORARY_FOLDER_BYTES = 103 - 68


class ClusterError(PraeError):
    """Ray cannot be reached, or cannot do what was asked."""


@contextmanager
def ray_session(address: str | None = None, verbose: bool = False) -> Iterator[None]:
    """Connect to Ray within the block. A private one is stopped after it. One already connected is used."""
    with ExitStack() as stack:
        stack.enter_context(_environment(ALWAYS))
        if not ray.is_initialized():
            stack.enter_context(_logs(verbose))
            stack.enter_context(_private(verbose) if address is None else _joined(address, verbose))
        yield


@contextmanager
def _private(verbose: bool) -> Iterator[None]:
    spinning = {"GOMP_SPINCOUNT": os.environ.get("GOMP_SPINCOUNT", GOMP_SPINCOUNT)}
    with _environment(PRIVATE | spinning), _short_temporary_folder():
        others = _raylets()
        try:
            # Interrupted as it starts, Ray loses track of its processes, or crashes ours. This also takes
            # SIGTERM back from Ray.
            with uninterrupted(), loopback_only():
                _start(verbose)
            yield
        finally:
            _stop(_raylets() - others)


def _start(verbose: bool) -> None:
    try:
        ray.init("local", include_dashboard=False, **_options(verbose, {}))
    except Exception as error:  # Ray gives this one no class of its own
        if "timed out during startup" not in str(error):
            raise
        raise ClusterError("Ray did not start in 30 s. The machine may be too busy: try again.") from None


@contextmanager
def _joined(address: str, verbose: bool) -> Iterator[None]:
    parts = re.fullmatch(r"auto|([^/]+):(\d{1,5})", address)
    if parts is None:
        raise ClusterError(
            "Give --address as http://HEAD:8265 or, on a node of the cluster, as HOST:PORT or auto."
        )
    variables = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    try:
        try:
            if address != "auto":  # Ray would try a dead address for many minutes
                socket.create_connection((parts[1], int(parts[2])), timeout=5).close()
            ray.init(address, **_options(verbose, {"env_vars": variables}))
        except (OSError, OverflowError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise ClusterError(f"Cannot join the Ray cluster at {address}: {error}") from error
        yield
    finally:
        _stop(set())


def _options(verbose: bool, runtime_env: dict[str, Any]) -> dict[str, Any]:
    # Ray starts a worker through a shell without quoting Python's path, and tries for ever if it has a space.
    if (quoted := shlex.quote(sys.executable)) != sys.executable:
        runtime_env = runtime_env | {"py_executable": quoted}
    level = logging.INFO if verbose else logging.CRITICAL
    return {"log_to_driver": verbose, "logging_level": level, "runtime_env": runtime_env}


def _raylets() -> set[psutil.Process]:
    """This process's raylets, from which all of Ray's workers and agents descend."""
    found = set()
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if child.name() == "raylet":
                found.add(child)
    return found


def _stop(raylets: set[psutil.Process]) -> None:
    """Ray ends the processes that it started, but those of theirs that are still starting would live on."""
    with uninterrupted():
        descendants = []
        for raylet in raylets:
            with suppress(psutil.NoSuchProcess):
                descendants += raylet.children(recursive=True)
        ray.shutdown()
        for each in descendants:
            with suppress(psutil.NoSuchProcess):
                each.kill()


@contextmanager
def _short_temporary_folder() -> Iterator[None]:
    """Reach a long temporary folder, such as batch systems give, through a link that a socket's path fits."""
    folder = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
    if len(os.fsencode(folder)) <= MAX_TEMPORARY_FOLDER_BYTES:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="prae-", dir="/tmp") as short:
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(short, "tmp").symlink_to(Path(folder).absolute())
        with _environment({"RAY_TMPDIR": f"{short}/tmp"}):
            yield


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Set variables within the block. `patch.dict` would empty the environment while threads read it."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _logs(verbose: bool) -> Iterator[None]:
    """Ray's libraries each set up their own handlers, so only a switch for all logging quiets them."""
    logging.disable(logging.NOTSET if verbose else logging.ERROR)
    try:
        with warnings.catch_warnings(action=None if verbose else "ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
