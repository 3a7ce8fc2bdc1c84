"""Whether a search earns its cost: `prae tune` on a store cut to few takes, against the default.

    python benchmarks/search.py nico-objects.zarr [--pattern-share 0.8]
    python benchmarks/search.py ICUB_OBJECTS --takes 4

Given the photographs of photographs.py, it makes a store with `hook` for training and `rake` for testing.
The winner and the default are then trained on seeds that the search never used, and scored on the test split.
Runs and models are kept in the working folder, as the commands keep them.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from orders import Photographs
from photographs import record

from prae.evaluation import Selection, select
from prae.storage import open_store
from prae.storage.splits import draw_share
from prae.trainer import ablate, ray_session
from prae.tuner import tune

FRESH_SEED, SCENES = 100, 200
MORE_SCORES = ("act_well", "rmse_aligned")  # which the objective has, and the table lacks


def with_few_takes(selection: Selection, takes: int, pattern_share: float = 1) -> Selection:
    """Keep so many training takes of each of a share of the patterns, and the whole test split."""
    patterns = defaultdict(list)
    for episode in selection.split("train"):
        patterns[episode.scene, episode.motion or episode.sentences].append(episode)
    kept = {each[(n + take) % len(each)] for n, each in enumerate(patterns.values()) for take in range(takes)}
    if pattern_share < 1:
        dropped = draw_share([*kept], 1 - pattern_share, 0, str.split)
        kept = {episode for episode in kept if episode.id not in dropped}
    return replace(selection, episodes=[e for e in selection.episodes if e in kept or e.split == "test"])


def store_of_scenes(photographs: Path) -> Path:
    if not (path := Path("photographs.zarr")).exists():
        for series, split in (("hook", "train"), ("rake", "test")):
            record(path, Photographs(photographs, series, 0).orders([], SCENES, ["named"]), split)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--takes", type=int, default=1)
    parser.add_argument("--pattern-share", type=float, default=1)
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--finalist-seeds", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=5, help="on which the two are compared")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    store = store_of_scenes(options.store) if (options.store / "photos.csv").exists() else options.store
    data = with_few_takes(select(open_store(store)), options.takes, options.pattern_share)
    fixed = dict(each.split("=", 1) for each in options.set)

    with ray_session():
        started_s = time.monotonic()
        budget = {"trials": options.trials, "minutes": options.minutes, "seeds": options.finalist_seeds}
        tuned = tune(data, name="search", settings=fixed, **budget)
        print(f"{tuned.report}\n\nThe search took {(time.monotonic() - started_s) / 60:.1f} min.", flush=True)
        winner = tuned.finalists[0].trial
        if winner.number == 0:
            print("The default won.")
            return
        variants = {"winner": winner.settings}
        study = ablate(
            data, name="search", variants=variants, seeds=options.seeds, seed=FRESH_SEED, settings=fixed
        )
    print(study.comparison)
    for row in study.comparison.rows:
        scores = row.scores["test"]
        print(row.model, *(f"{name} {scores[name].text('.3f')}" for name in MORE_SCORES if name in scores))


if __name__ == "__main__":
    main()
