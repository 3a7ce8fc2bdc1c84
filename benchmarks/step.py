"""Time for a training step, against a plain PyTorch loop on the same device. It needs no install.

    python benchmarks/step.py

The two take turns, so that a busy machine slows both alike. The batches have the shape of the paper's
recordings: 10 joints, 10 features or frames of 120 x 160 pixels, three words, and 26 or 39 steps. For the
presets that are meant for motion capture, they have 310 joints and 52 steps.

Each step is also set beside its arithmetic: the time that its products would take at this device's best rate.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import count, product
from unittest.mock import patch

import checkout  # noqa: F401
import numpy as np
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from prae.model.precision import has_bfloat16
from prae.model.recurrent import layers as recurrent
from prae.model.recurrent.unroll import plain_unroll
from prae.model.step import Stepper
from prae.model.translator.batches import Example, Examples
from prae.model.translator.config import Config
from prae.model.translator.network import PairedAutoencoders
from prae.model.translator.objective import TRANSLATION
from prae.model.translator.presets import PRESETS
from prae.model.vision.sampling import FrameSampler

JOINTS, FEATURES, WORDS, WIDTH, BATCH = 10, 10, 9, 100, 50
LENGTHS = (26, 39)
BODY_JOINTS = 310
CASES = {  # each is a preset, and its episodes' lengths
    "paper": ("paper", LENGTHS),
    "paper, all 39 steps long": ("paper", [39]),
    "default": ("default", LENGTHS),
    "camera": ("camera", LENGTHS),
    "body": ("body", [52]),
}
TURNS, TURN_S, SIDE = 11, 0.4, 1024

os.environ.setdefault("PRAE_GPU_KERNELS", "1")


def plain_step(device: torch.device) -> Callable[[], object]:
    """The paper's sizes from torch's own layers. It has no peepholes, codes, binding or batches to draw."""
    layers = nn.ModuleDict(
        {
            "read_action": nn.LSTM(JOINTS + FEATURES, WIDTH, num_layers=2),
            "read_words": nn.LSTM(WORDS, WIDTH),
            "write_words": nn.LSTM(WORDS, WIDTH),
            "lower": nn.LSTMCell(JOINTS + FEATURES, WIDTH),
            "upper": nn.LSTMCell(WIDTH, WIDTH),
            "to_joints": nn.Linear(WIDTH, JOINTS),
        }
    ).to(device)
    optimiser = torch.optim.Adam(layers.parameters())
    action = torch.randn(max(LENGTHS), BATCH, JOINTS + FEATURES, device=device)
    joints, vision = action[..., :JOINTS], action[..., JOINTS:]
    words = torch.randn(5, BATCH, WORDS, device=device)

    def step() -> None:
        lower, upper = zip(*layers["read_action"](action)[1], strict=True)
        posture, postures = joints[0], []
        for seen in vision[1:]:
            lower = layers["lower"](torch.cat([posture, seen], dim=1), lower)
            upper = layers["upper"](lower[0], upper)
            postures.append(posture := layers["to_joints"](upper[0]).tanh())
        errors = [(made - target).square().mean() for made, target in zip(postures, joints[1:], strict=True)]
        written, _ = layers["write_words"](words, layers["read_words"](words)[1])
        optimiser.zero_grad()
        sum(errors, written.square().mean()).backward()
        optimiser.step()

    return step


def prae_step(preset: str, device: torch.device, lengths: Sequence[int] = LENGTHS) -> Callable[[], object]:
    """Return all of a step, from drawing its batch to updating the weights."""
    config = Config(**PRESETS[preset] | {"steps": 10**6})
    rows = [
        Example(steps, ((0, *words, 0),))
        for _, steps, *words in product(range(8), lengths, (1, 2, 3), (4, 5, 6), (7, 8))
    ]
    sizes = {"camera": (JOINTS, 0), "body": (BODY_JOINTS, 0)}.get(preset, (JOINTS, FEATURES))
    joints, vision = (torch.randn(sum(row.steps for row in rows), size) / 4 for size in sizes)
    frames = None
    if preset == "camera":
        pixels = np.random.default_rng(0).integers(256, size=(2 * len(rows), 120, 160, 3), dtype=np.uint8)
        frames = FrameSampler(pixels.__getitem__, [[0, 10]] * len(rows))
    examples, numbers = Examples(joints, vision, rows, frames=frames), count()
    examples.needs_aligning = preset == "body"
    network = PairedAutoencoders(config, WORDS, *sizes, has_attention=frames is not None)
    stepper = Stepper(network, examples, config, device, TRANSLATION)
    return lambda: stepper.step(next(numbers))


def operations_a_step(preset: str, lengths: Sequence[int]) -> float:
    """Count them in the plain loop, which torch can see into, on batches that have no padding."""
    with patch.object(recurrent, "unroll", plain_unroll), FlopCounterMode(display=False) as counter:
        for steps in lengths:
            prae_step(preset, torch.device("cpu"), [steps])()
    return counter.get_total_flops() / len(lengths)


def operations_a_second(device: torch.device, dtype: torch.dtype) -> float:
    matrix = torch.randn(SIDE, SIDE, device=device).to(dtype)
    return 2 * SIDE**3 / min(_turn(lambda: matrix @ matrix, device, 0.1) for _ in range(3))


def seconds_a_step(device: torch.device, is_quick: bool = False) -> dict[str, float]:
    """Return the median of several turns each."""
    steps = {"plain loop": plain_step(device)}
    steps |= {name: prae_step(preset, device, lengths) for name, (preset, lengths) in CASES.items()}
    turn_count, turn_s = (1, 0.05) if is_quick else (TURNS, TURN_S)
    turns = [
        {name: _turn(step, device, turn_s) for name, step in steps.items()} for _ in range(1 + turn_count)
    ]
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in steps}


def _turn(step: Callable[[], object], device: torch.device, turn_s: float) -> float:
    started_s, taken = time.perf_counter(), 0
    while time.perf_counter() - started_s < turn_s:
        step()
        taken += 1
    if device.type == "cuda":
        torch.cuda.synchronize()
    return (time.perf_counter() - started_s) / taken


def devices() -> dict[str, torch.device]:
    found = {f"CPU, {torch.get_num_threads()} threads": torch.device("cpu")}
    return found | ({torch.cuda.get_device_name(): torch.device("cuda")} if torch.cuda.is_available() else {})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only see that it runs")
    options = parser.parse_args()
    for title, device in devices().items():
        print(f"{title}, torch {torch.__version__}")
        seconds = seconds_a_step(device, options.quick)
        plain_s = seconds.pop("plain loop")
        print(
            f"  {'plain loop':26} {1e3 * plain_s:7.2f} ms, {plain_s / seconds['paper']:.2f} times the paper's"
        )
        dtypes = [torch.float32, *[torch.bfloat16] * (device.type == "cuda" or has_bfloat16())]
        rates = {dtype: operations_a_second(device, dtype) for dtype in dtypes}
        for name, each_s in seconds.items():
            operations = operations_a_step(*CASES[name])
            least = (f"{1e3 * operations / rate:.2f} ms in {dtype}" for dtype, rate in rates.items())
            print(f"  {name:26} {1e3 * each_s:7.2f} ms; its arithmetic takes {', '.join(least)}")
