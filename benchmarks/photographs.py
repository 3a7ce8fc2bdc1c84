"""Pointing at the named one of two objects in real photographs, from a store through `prae train`.

    python benchmarks/photographs.py FOLDER ICUB_OBJECTS [--untaught 2]

ICUB_OBJECTS has photographs of 160 x 100 pixels, and photos.csv with the columns file, series, object, x_px
and y_px. A model is trained on scenes of one series and scored on scenes of the other, both ways round. With
--untaught, some objects are left out of training, and orders that cannot be carried out are tried too.
"""

import argparse
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from fitting import print_row
from numpy.typing import NDArray
from orders import Order, Photographs, print_refusals
from programs import PRAE

from prae.core import PraeError, Signature
from prae.model import Translator
from prae.registry import load
from prae.storage import Labels, Recording, open_or_create_store

SIGNATURE = Signature(("x", "y"), "scaled", 0.3, "left", (100, 160))
STEPS, START_PX, UNIT_PX, NEAR_PX = 12, np.array([80.0, 100.0]), 100, 8


def reach(place_px: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the pointer's motion (STEPS, 2), which starts and ends at rest."""
    shares = (1 - np.cos(np.linspace(0, np.pi, STEPS))) / 2
    return (START_PX + np.outer(shares, place_px - START_PX)) / UNIT_PX


def record(path: Path, orders: Iterable[Order], split: str = "train") -> None:
    store = open_or_create_store(path, SIGNATURE)
    for order in orders:
        frames, labels = np.stack([order.frame] * STEPS), Labels((order.sentence,), split=split)
        store.add(Recording(SIGNATURE, 0.3 * np.arange(STEPS), reach(order.place_px), frames, labels=labels))


def trained(name: str, orders: Iterable[Order], settings: list[str]) -> Translator:
    if not (path := Path(f"{name}.zarr")).exists():
        record(path, orders)
    command = [PRAE, "train", "--name", name, "--data", path]
    subprocess.run([*command, *(f"--set={each}" for each in settings)], check=True, capture_output=True)
    return load(f"models:/{name}/latest")


def shares_right(model: Translator, orders: Iterable[Order]) -> list[str]:
    """Return the shares that are pointed at rightly, refused, and described rightly."""
    outcomes = []
    for order in orders:
        try:
            end_px = UNIT_PX * model.act(order.sentence, START_PX / UNIT_PX, order.frame[None])[-1]
        except PraeError:
            end_px = np.full(2, np.inf)
        said = model.describe(reach(order.place_px), order.frame[None])
        is_near = np.linalg.norm(end_px - order.place_px) < NEAR_PX
        outcomes.append((is_near, np.isinf(end_px[0]), said == order.sentence))
    return [f"{share:.1%}" for share in np.mean(outcomes, axis=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("photographs", type=lambda text: Path(text).resolve())
    parser.add_argument("--series", nargs="+", default=["hook", "rake"], help="to train on")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--scenes", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--untaught", type=int, default=0)
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)

    print_row("Trained on", "Seed", "Act", "Refused", "Describe")
    for seed in options.seeds:
        for series in options.series:
            own = Photographs(options.photographs, series, seed)
            other = Photographs(options.photographs, {"hook": "rake", "rake": "hook"}[series], seed)
            untaught = list(np.random.default_rng(seed).permutation(own.objects)[: options.untaught])
            name, scenes = (
                f"{series}-{options.untaught}-{seed}",
                own.orders(untaught, options.scenes, ["named"]),
            )
            model = trained(name, scenes, [*options.set, f"seed={seed}"])
            print_row(series, seed, *shares_right(model, other.orders(untaught, options.rounds, ["named"])))
            if untaught:
                print_refusals(
                    f"without {', '.join(untaught)}", model, other.orders(untaught, options.rounds)
                )


if __name__ == "__main__":
    main()
