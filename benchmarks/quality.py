"""Scores of a config, one row a seed, through the training loop without Ray.

    python benchmarks/quality.py --data episodes.zarr --seeds 3 --set mix_rank=0

By default each seed draws validation episodes from the training split, which is how settings are chosen.
--test fits on all of it and scores the test split, to report on settings that are already chosen.
"""

from dataclasses import replace

import click
import torch

from prae.cli.output import print_score_table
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
@click.option("--test", is_flag=True)
def main(data: str, preset: str, settings: tuple[str, ...], seeds: int, test: bool) -> None:
    torch.set_num_threads(1)  # as a Ray worker has
    config = make_config(preset, overrides=parse_settings(settings))
    selection = select(open_store(data))
    rows = {}
    for seed in range(seeds):
        if test:
            fitting, scored = selection.split("train"), selection.split("test")
        else:
            fitting, scored = hold_out(selection.episodes, seed, bare_words)
        training_set = prepare(fitting, selection.signature, selection.vision)
        training = Training(training_set, replace(config, seed=seed))
        for _ in training.run():
            pass
        title = f"{'test' if test else 'validation'}, seed {seed} ({training.seconds:.0f} s)"
        rows[title] = score(Translator(training.bundle()), scored, Judge(fitting))
    print_score_table(rows)


if __name__ == "__main__":
    main()
