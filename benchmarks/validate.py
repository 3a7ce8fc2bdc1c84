"""Scores of a config on validation episodes, one row a seed. This is how the defaults are chosen.

    python benchmarks/validate.py --data episodes.zarr --seeds 3 --set mix_rank=0

Each seed draws its own validation episodes from the training split. The test split is never scored.
"""

from dataclasses import replace

import click
import torch

from prae.cli.output import print_scores
from prae.model import Translator, bare_words
from prae.storage import hold_out, open_store
from prae.trainer.data import prepare, select
from prae.trainer.loop import Training
from prae.trainer.scores import Judge, score
from prae.trainer.settings import make_config, parse_settings


@click.command()
@click.option("--data", default="episodes.zarr")
@click.option("--preset", default="default")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE")
@click.option("--seeds", default=3)
def main(data: str, preset: str, settings: tuple[str, ...], seeds: int) -> None:
    torch.set_num_threads(1)  # as a Ray worker has
    config = make_config(preset, overrides=parse_settings(settings))
    selection = select(open_store(data))
    rows = {}
    for seed in range(seeds):
        fitting, validation = hold_out(selection.episodes, seed, bare_words)
        training_set = prepare(fitting, selection.signature, selection.vision)
        training = Training(training_set, replace(config, seed=seed))
        for _ in training.run():
            pass
        title = f"validation, seed {seed} ({training.seconds:.0f} s)"
        rows[title] = score(Translator(training.bundle()), validation, Judge(fitting))
    print_scores(rows)


if __name__ == "__main__":
    main()
