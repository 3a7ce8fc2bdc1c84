"""Whether a search earns its cost: `prae tune` on a store cut to few takes, against the default.

    python benchmarks/search.py nico-objects.zarr [--pattern-share 0.8]

The winner and the default are then trained on seeds that the search never used, and scored on the test split.
Runs and models are kept in the working folder, as the commands keep them.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace

from prae.evaluation import Selection, select
from prae.storage import open_store
from prae.storage.splits import draw_share
from prae.trainer import ablate, ray_session
from prae.tuner import tune

FRESH_SEED = 100
MORE_SCORES = ("act_well", "rmse_aligned")  # which the objective has, and the table lacks


def with_few_takes(selection: Selection, takes: int, pattern_share: float = 1) -> Selection:
    """Keep so many training takes of each of a share of the patterns, and the whole test split."""
    patterns = defaultdict(list)
    for episode in selection.split("train"):
        patterns[episode.scene, episode.motion].append(episode)
    kept = {each[(n + take) % len(each)] for n, each in enumerate(patterns.values()) for take in range(takes)}
    if pattern_share < 1:
        dropped = draw_share([*kept], 1 - pattern_share, 0, str.split)
        kept = {episode for episode in kept if episode.id not in dropped}
    return replace(selection, episodes=[e for e in selection.episodes if e in kept or e.split == "test"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--takes", type=int, default=1)
    parser.add_argument("--pattern-share", type=float, default=1)
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--trial-steps", type=int, help="for the search and its winner, but not the default")
    parser.add_argument("--finalist-seeds", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=5, help="on which the two are compared")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    data = with_few_takes(select(open_store(options.store)), options.takes, options.pattern_share)
    fixed = dict(each.split("=", 1) for each in options.set)
    shorter = {"steps": options.trial_steps} if options.trial_steps else {}

    with ray_session():
        started_s = time.monotonic()
        budget = {"trials": options.trials, "minutes": options.minutes, "seeds": options.finalist_seeds}
        tuned = tune(data, name="search", settings=fixed | shorter, **budget)
        print(f"{tuned.report}\n\nThe search took {(time.monotonic() - started_s) / 60:.1f} min.", flush=True)
        winner = tuned.finalists[0].trial
        if winner.number == 0:
            print("The default won.")
            return
        variants = {"winner": winner.settings | shorter}
        study = ablate(
            data, name="search", variants=variants, seeds=options.seeds, seed=FRESH_SEED, settings=fixed
        )
    print(study.comparison)
    for row in study.comparison.rows:
        scores = row.scores["test"]
        print(row.model, *(f"{name} {scores[name].text('.3f')}" for name in MORE_SCORES if name in scores))


if __name__ == "__main__":
    main()
