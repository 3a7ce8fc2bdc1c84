"""Time for each command and public call, on a store and on one ten times as large. Use an idle machine.

    python benchmarks/commands.py WORK STORE [--episodes 100]

STORE has frames. Its episodes are copied, with a little noise in their joints, into two stores in WORK. The
first rows are what any program must spend: to start, to load a library, or to read every byte. Commands
that need a robot get a simulated one, which runs as fast as it can, and record a take for every 40 episodes.
"""

import argparse
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from fitting import print_row
from programs import PRAE, serving

from prae.evaluation import evaluate
from prae.registry import load
from prae.storage import Labels, Recording, open_or_create_store, open_store

TEST_EVERY = 5
TYPED = "what is this?\nquit\n"  # for the chat
TOKEN = secrets.token_hex()
PAGE_REQUESTS = [
    "episodes?",
    "coverage?",
    "revision?",
    "episodes?search=a&",
    "episodes/{episode}/frames/0.jpg?",
]
PROGRAMS = {"prae": PRAE, "python": sys.executable}
# In this order, since some use what others make.
COMMANDS = """
python -c pass
python -c 'import zarr'
python -c 'import torch'
python -c 'import mlflow'
prae --help
prae data verify
prae data info
prae data list
prae data relabel {episode} --scene table
prae data undo
prae data exclude {episode}
prae data restore {episode}
prae data split test --share 0.2
prae data undo
prae data repair
prae data history
prae plan show cubes
prae plan copy cubes
prae data merge episodes.zarr --data made/merged.zarr
prae data push made/pushed.zarr
prae data export made/tables --format csv
prae data import made/tables --data made/tables.zarr
prae data export made/lerobot --format lerobot
prae data import made/lerobot --data made/lerobot.zarr
prae train --name timed --steps 20 --runs made/runs
prae models list
prae models show models:/timed/latest
prae models promote models:/timed/latest
prae models publish
prae models pull models:/timed/latest made/model
prae compare models:/timed/latest timed
prae act made/model --like {episode} --force --out made/motion.csv
prae describe made/model {episode}
prae describe made/model
prae eval made/model
prae report made/model --out made/report
prae tune --name tuned --trials 2 --seeds 1 --steps 20 --runs made/runs
prae ablate --name ablated pooled=false --seeds 1 --steps 20 --runs made/runs
prae curve --name curved --takes 1,2 --seeds 1 --steps 20 --runs made/runs
prae collect {robot} --sentence rest --steps 39 --takes {takes} --yes --data made/collected.zarr
prae plan from-take {take} --data made/collected.zarr
prae doctor {robot} --data made/collected.zarr
prae objects teach {robot} --lessons {takes} --yes --data made/objects.zarr
prae objects train --name toys --steps 20 --data made/objects.zarr --runs made/runs
prae models pull models:/toys/latest made/toys
prae objects imagine made/toys {object} --out made/imagined.png
prae objects name made/toys made/imagined.png
prae objects chat made/toys made/imagined.png --data made/objects.zarr
""".strip().splitlines()


def make_store(source: Path, path: Path, count: int) -> None:
    given, random = open_store(source), np.random.default_rng(0)
    store = open_or_create_store(path, given.signature)
    for number, episode in enumerate(islice(cycle(each for each in given if each.has("frames")), count)):
        joints = episode.read("joints") + random.normal(0, 0.01, episode.read("joints").shape)
        labels = Labels(episode.sentences, "train" if (number + 1) % TEST_EVERY else "test")
        store.add(Recording(store.signature, episode.times_s, joints, episode.read("frames"), labels=labels))


def run(command: str, folder: Path) -> None:
    program, *arguments = shlex.split(command)
    result = subprocess.run(
        [PROGRAMS[program], *arguments], cwd=folder, input=TYPED, capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(f"{command} failed: {result.stdout}{result.stderr}")


def jobs(folder: Path, robot: str) -> Iterator[tuple[str, Callable[[], object]]]:
    path, saved = folder / "episodes.zarr", folder / "made/model"
    episodes = open_store(path).episodes()
    yield "Reading every file", lambda: sum(len(p.read_bytes()) for p in path.rglob("*") if p.is_file())
    fields = {"episode": episodes[0].id, "robot": robot, "takes": max(2, len(episodes) // 40)}
    for command in COMMANDS:
        if (folder / "made/collected.zarr").exists():
            fields["take"] = open_store(folder / "made/collected.zarr").episodes()[0].id
        if (folder / "made/objects.zarr").exists():
            fields["object"] = shlex.quote(
                open_store(folder / "made/objects.zarr").episodes()[0].sentences[0]
            )
        yield command, partial(run, command.format_map(fields), folder)
    with serving("data", "view", "--page-port", "0", "--data", str(path)) as port:
        for request in PAGE_REQUESTS:
            url = f"http://127.0.0.1:{port}/api/{request.format_map(fields)}token={TOKEN}"
            yield f"The page's {request}", lambda url=url: urlopen(url).read()
    yield "open_store, and listing it", lambda: open_store(path).episodes()
    yield "Episode.read of all frames", lambda: sum(len(each.read("frames")) for each in episodes)
    yield "load", lambda: load(saved)
    model, sentences = load(saved), [each.sentences[0] for each in episodes]
    actions, views = [each.joints for each in episodes], [each.read("frames")[:1].copy() for each in episodes]
    starts = [each[0] for each in actions]
    yield "act, for each", lambda: [*map(partial(model.act, force=True), sentences, starts, views)]
    yield "act_all", lambda: model.act_all(sentences, starts, views, force=True)
    yield "describe, for each", lambda: [*map(model.describe, actions, views)]
    yield "describe_all", lambda: model.describe_all(actions, views)
    yield "evaluate", lambda: evaluate(model, path)


def seconds(job: Callable[[], object]) -> str:
    started_s = time.perf_counter()
    job()
    return f"{time.perf_counter() - started_s:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--episodes", type=int, default=100, help="in the smaller store")
    parser.add_argument("--factor", type=int, default=10)
    options = parser.parse_args()
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", PRAE_PAGE_TOKEN=TOKEN)
    counts = options.episodes, options.factor * options.episodes
    folders = [options.work.resolve() / str(count) for count in counts]
    for folder, count in zip(folders, counts, strict=True):
        if not (folder / "episodes.zarr").exists():
            folder.mkdir(parents=True, exist_ok=True)
            make_store(options.store, folder / "episodes.zarr", count)
        shutil.rmtree(folder / "made", ignore_errors=True)
        (folder / "made").mkdir()
    print_row("What", *(f"{count:,} episodes" for count in counts))
    with serving("sim", "--port", "0", "--speed", "1000", "--seed", "0") as port:
        robot = f"--robot-ip 127.0.0.1 --port {port}"
        for (name, small), (_, large) in zip(*(jobs(each, robot) for each in folders), strict=True):
            print_row(name, seconds(small), seconds(large))


if __name__ == "__main__":
    main()
