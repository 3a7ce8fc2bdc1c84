"""Time and memory with large stores, which this makes up and then deletes. They need about 6 GB of disk.

python benchmarks/scale.py [frames] [many]
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

import click
import numpy as np
import psutil
from programs import PRAE
from ray_overhead import Row, quick_option

from prae.core import Signature
from prae.storage import Labels, Recording, Store, open_or_create_store

IMAGE_SIZE = (120, 160)
STEPS = 100  # memory is steady long before that


def with_frames(episodes: int = 4320, saves_timed: int = 100, steps: int = STEPS) -> Iterator[Row]:
    """Ten times the paper's recordings."""
    random = np.random.default_rng(0)
    # Blocks of colour under a camera's noise, which is what decides how well a frame compresses.
    scene = random.integers(0, 250, (1, 12, 16, 3), np.uint8).repeat(10, axis=1).repeat(10, axis=2)
    frames = scene + random.integers(0, 4, (39, *IMAGE_SIZE, 3), np.uint8)
    with tempfile.TemporaryDirectory() as scratch:
        large, empty = (_new_store(Path(scratch, name), IMAGE_SIZE) for name in ("large", "empty"))
        for number in range(episodes):
            large.add(_made_up(large, number, 26 + 13 * (number % 2), frames))
        # In turns, so that the disk's moods fall on both alike.
        saves_ms = [[_saving_ms(store, n, frames) for store in (large, empty)] for n in range(saves_timed)]
        large_ms, empty_ms = map(median, zip(*saves_ms, strict=True))
        what = f"Saving into {episodes} episodes with frames, against a new store"
        yield Row(what, large_ms, empty_ms, "ms", "no slower, within 5%", large_ms <= 1.05 * empty_ms)

        against = f"on {episodes} episodes with frames, against {saves_timed}"
        (large_s, _), (small_s, _) = (_run(store, "data", "info") for store in (large, empty))
        yield Row(f"prae data info {against}", large_s, small_s, "s", "under 2 s", large_s < 2)
        (_, large_mb), (_, small_mb) = (_train(store, steps) for store in (large, empty))
        yield Row(
            f"prae train's memory {against}", large_mb, small_mb, "MB", "under 2,000 MB", large_mb < 2000
        )


def many(episodes: int = 30_000, steps: int = STEPS) -> Iterator[Row]:
    """Of 2 to 300 steps, with no frames, against a tenth as many."""
    lengths = np.random.default_rng(0).integers(2, 301, episodes)
    with tempfile.TemporaryDirectory() as scratch:
        store, figures = _new_store(Path(scratch, "many"), None), []
        for numbers in (range(episodes // 10), range(episodes // 10, episodes)):
            for number in numbers:
                store.add(_made_up(store, number, int(lengths[number]), None))
            _run(store, "data", "info")  # or only the smaller store would be in the system's cache
            figures.append([_run(store, "data", "info")[0], *_train(store, steps)])
    names = [("prae data info", "s"), ("prae train's time", "s"), ("prae train's memory", "MB")]
    for (name, unit), tenth, whole in zip(names, *figures, strict=True):
        what = f"{name} on {episodes} episodes, against {episodes // 10}"
        yield Row(what, whole, tenth, unit, "at most 10", whole <= 10 * tenth)


def _new_store(path: Path, image_size: tuple[int, int] | None) -> Store:
    names = tuple(f"joint{number}" for number in range(10))
    return open_or_create_store(path, Signature(names, "rad", 0.3, image_size=image_size, robot="simulated"))


def _made_up(store: Store, number: int, steps: int, frames: np.ndarray | None) -> Recording:
    kind, times_s = number % 72, 0.3 * np.arange(steps)
    joints = np.sin(times_s[:, None] * np.random.default_rng(kind).random(10))
    joints += np.random.default_rng(number).normal(0, 0.01, joints.shape)
    labels = Labels((f"verb{kind % 6} noun{kind // 6}",), "test" if number % 11 == 0 else "train")
    return Recording(
        store.signature, times_s, joints, None if frames is None else frames[:steps], labels=labels
    )


def _saving_ms(store: Store, number: int, frames: np.ndarray) -> float:
    recording, started_s = _made_up(store, number, len(frames), frames), time.perf_counter()
    store.add(recording)
    return 1000 * (time.perf_counter() - started_s)


def _train(store: Store, steps: int) -> tuple[float, float]:
    return _run(store, "train", "--name", "large", "--steps", str(steps), watch_memory=True)


def _run(store: Store, *arguments: str, watch_memory: bool = False) -> tuple[float, float]:
    """Seconds, and the most megabytes that the command and all of Ray's processes held together."""
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    command, max_mb = [PRAE, *arguments, "--data", str(store.path), "--json"], 0.0
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        started_s = time.monotonic()
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=log)
        while watch_memory and process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                # Proportional sizes, in which memory that processes share is counted once.
                family = [process, *process.children(recursive=True)]
                max_mb = max(max_mb, sum(each.memory_full_info().pss for each in family) / 1e6)
            time.sleep(0.5)
        if process.wait():
            raise click.ClickException(Path(log.name).read_text())
        return time.monotonic() - started_s, max_mb


# Each with the sizes that --quick gives it.
ROWS: dict[str, tuple[Callable[..., Iterator[Row]], dict[str, int]]] = {
    "frames": (with_frames, {"episodes": 4, "saves_timed": 4, "steps": 2}),
    "many": (many, {"episodes": 40, "steps": 2}),
}


def measured(name: str, is_quick: bool) -> Iterator[Row]:
    measure, small = ROWS[name]
    return measure(**(small if is_quick else {}))


@click.command(help=__doc__)
@click.argument("stores", nargs=-1, type=click.Choice(list(ROWS)))
@quick_option
def main(stores: tuple[str, ...], is_quick: bool) -> None:
    for name in stores or ROWS:
        for row in measured(name, is_quick):
            click.echo(row)


if __name__ == "__main__":
    main()
