"""prae beside LeRobot's ACT, on the same recordings, in the same simulated trials, on one core each.

    python -m venv /tmp/lerobot && /tmp/lerobot/bin/pip install lerobot
    python benchmarks/peer.py FOLDER /tmp/lerobot/bin/python [--backbones frozen trained]

ACT trains on prae's export, for multiples of the time that prae took in all. `act_policy.py` has its
settings. Each of its models is tried with several numbers of steps between one look and the next.
"""

import argparse
import os
import pickle
import subprocess
import time
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from closed_loop import print_trials, recordings, try_out
from fitting import fit, print_row, selection_of

from prae.collector import read_plan
from prae.model import Translator
from prae.storage import export_data, open_store
from prae.trainer.settings import make_config, parse_settings

SPARE_STEPS = 5  # ACT cannot end an action, so it gets this many more than the longest take has


class Peer(Translator):
    """In a model's place, this asks ACT. Of the model it keeps only the signature and the first posture."""

    def __init__(self, model: Translator, process: subprocess.Popen[bytes]) -> None:
        super().__init__(model.bundle)
        self._process, self.steps_a_look = process, 1

    def ask(self, *request: Any) -> Any:
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def begin(self, sentence: str, *more: Any, **options: Any) -> Any:
        targets, run = [], SimpleNamespace(done=False, steps=0)

        def step(joints: Any, frame: Any) -> tuple[Any, bool]:
            if not targets:
                targets.extend(self.ask("act", sentence, joints, frame)[: self.steps_a_look])
            run.steps += 1
            run.done = run.steps == self.bundle.codec.longest.action_steps + SPARE_STEPS
            return np.array(targets.pop(0)), run.done

        run.step = step
        return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("lerobot_python")
    parser.add_argument("--plan", default="cubes-anywhere")
    parser.add_argument("--takes", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--times", type=float, nargs="+", default=[1, 10], help="multiples of prae's time")
    parser.add_argument(
        "--backbones", nargs="+", choices=["frozen", "trained"], default=["frozen", "trained"]
    )
    parser.add_argument("--steps-a-look", type=int, nargs="+", default=[10, 40])
    options = parser.parse_args()
    plan, takes, seed = read_plan(options.plan), options.takes, options.seed
    store = recordings(options.folder, options.plan, takes, seed)
    if not (export := store.with_suffix(".lerobot")).exists():
        export_data(open_store(store), export, "lerobot")

    torch.set_num_threads(1)
    selection, started_s = selection_of(str(store)), time.monotonic()
    config = make_config("camera", overrides=parse_settings(options.set) | {"seed": seed})
    model, _ = fit(selection.split("train"), selection, config)
    own_s = time.monotonic() - started_s
    print_row("Model", "Takes", "Seed", "Training patterns", "Held out", "Refused", "Training")
    print_trials("prae", takes, seed, try_out(model, plan, seed, seed, "red+green"), own_s)

    command = [options.lerobot_python, Path(__file__).with_name("act_policy.py"), export]
    quiet = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=quiet) as process:
        peer = Peer(model, process)
        for times, backbone in product(options.times, options.backbones):
            samples = peer.ask("train", seed, times * own_s, backbone == "frozen")
            for peer.steps_a_look in options.steps_a_look:
                name = f"ACT, {backbone} backbone, {samples:,} samples, {peer.steps_a_look} steps a look"
                print_trials(name, takes, seed, try_out(peer, plan, seed, seed, "red+green"), times * own_s)


if __name__ == "__main__":
    main()
