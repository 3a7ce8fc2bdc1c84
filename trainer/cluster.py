"""Joining a Ray cluster, or starting a private one that contacts nothing beyond loopback."""

import logging
import os
import re
import site
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled

from ..core import PraeError

ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or, under `uv run`, each worker builds an environment
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",  # a checkpoint holds up training for this long
    "RAY_TRAIN_COLLECTIVE_TIMEOUT_S": "300",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # or Ctrl-C ends a search as if it had finished
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
}
PRIVATE = {
    # On Linux too, this binds 127.0.0.1, and stops Ray finding its own address by a route to a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    # By default Ray's workers give way to every other program, and on a busy machine barely run.
    "RAY_worker_niceness": "0",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # a process that only cloud nodes need
}


class ClusterError(PraeError):
    """Ray cannot be reached, or cannot do what was asked."""


@contextmanager
def ray_session(address: str | None = None, verbose: bool = False) -> Iterator[None]:
    """Ray, connected. A private one is stopped on the way out. One that is already connected is used."""
    if ray.is_initialized():
        yield
        return
    with patch.dict(os.environ, ALWAYS | (PRIVATE if address is None else {})), _logs(verbose):
        try:
            if address is None:
                _start_private(verbose)
            else:
                _join(address, verbose)
            yield
        finally:
            ray.shutdown()


def _start_private(verbose: bool) -> None:
    home = Path.home()
    environment = {"HOME": str(_home_for_ray(home)), "PYTHONUSERBASE": site.getuserbase()}
    # Ray finds the user's token, or makes one, while the home is still the real one.
    ensure_token_if_auth_enabled()
    if (token := home / ".ray" / "auth_token").exists() and "RAY_AUTH_TOKEN_PATH" not in os.environ:
        environment["RAY_AUTH_TOKEN_PATH"] = str(token)
    # This process read the loopback setting when it imported Ray, so it is given it directly.
    with patch.dict(os.environ, environment), patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
        ray.init(
            address="local",
            include_dashboard=False,
            log_to_driver=verbose,
            logging_level=logging.INFO if verbose else logging.CRITICAL,
            # Workers get the real home back, and with it the user's cloud credentials.
            runtime_env={"env_vars": {"HOME": str(home)}},
        )


def _home_for_ray(home: Path) -> Path:
    """Even with usage statistics off, Ray asks cloud metadata addresses unless its home has this file.

    The folder is permanent, so that no process of Ray's can outlive it.
    """
    folder = home / ".cache" / "prae" / "ray-home"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return folder


def _join(address: str, verbose: bool) -> None:
    parts = re.fullmatch(r"auto|([^/]+):(\d{1,5})", address)
    if parts is None:
        raise ClusterError("Give --address as HOST:PORT or auto, on a machine that is a node of the cluster.")
    try:
        if address != "auto":  # Ray would try a dead address for many minutes
            socket.create_connection((parts[1], int(parts[2])), timeout=5).close()
        ray.init(address, log_to_driver=verbose, logging_level=logging.INFO if verbose else logging.CRITICAL)
    except (OSError, OverflowError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise ClusterError(f"Cannot join the Ray cluster at {address}: {error}") from error


@contextmanager
def _logs(verbose: bool) -> Iterator[None]:
    """Ray's libraries each set up their own handlers, so only a switch for all logging quiets them."""
    logging.disable(logging.NOTSET if verbose else logging.ERROR)
    try:
        with warnings.catch_warnings(action=None if verbose else "ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
