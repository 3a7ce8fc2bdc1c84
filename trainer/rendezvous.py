"""How Ray Train's workers find each other when they share a machine: through a file.

Torch's usual way listens on every interface with no authentication, and asks a DNS server about its own
address. Ray's controller imports this file, and starts seconds sooner for not importing torch with it.
"""

import uuid
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import ray
from ray.train.backend import Backend, BackendConfig

TIMEOUT_S = 300


def backend_config(folder: Path, workers: int, use_gpu: bool) -> BackendConfig:
    if workers == 1:
        return BackendConfig()  # which makes no process group
    backend = "nccl" if use_gpu else "gloo"
    if sum(node["Alive"] for node in ray.nodes()) == 1:
        return _FileConfig(backend, str(folder))
    from ray.train.torch import TorchConfig

    return TorchConfig(backend=backend, timeout_s=TIMEOUT_S)


@dataclass
class _FileConfig(BackendConfig):
    backend: str
    folder: str

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        # A new file for each start, because workers that were killed leave theirs behind.
        path, size = f"{backend_config.folder}/rendezvous-{uuid.uuid4().hex}", len(worker_group)
        joining = [
            worker_group.execute_single_async(rank, _join, backend_config.backend, path, rank, size)
            for rank in range(size)
        ]
        ray.get(joining)


def _join(backend: str, path: str, rank: int, size: int) -> None:
    from torch import distributed

    store = distributed.FileStore(path, size)  # type: ignore[attr-defined]
    timeout = timedelta(seconds=TIMEOUT_S)
    distributed.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=timeout)
