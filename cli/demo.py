"""`prae demo`."""

import os
import shlex
from pathlib import Path

import click

from .folders import new_folder
from .options import json_option
from .output import print_json, print_scores, progress_bars, scores_json

SENTENCE = "touch red fast"


@click.command()
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="A new folder. [default: prae-demo]"
)
@click.option("--steps", type=int, default=600, help="Training steps.")
@json_option
def demo(out: Path | None, steps: int, as_json: bool) -> None:
    """Record a simulated NAO, train, register, and translate both ways.

    \b
    Example:
      prae demo --out first-look
    """
    out = new_folder(out, "prae-demo")
    from ..registry import load
    from ..storage import open_store
    from ..trainer.data import select
    from ..trainer.job import Compute, train
    from ..trainer.settings import make_config
    from ..workflows import demo as task
    from ..workflows.offline import act_in_scene, describe_episodes, motion_as_csv

    config = make_config(overrides={"steps": steps})
    # The demo keeps to its own folder, and out of any registry that the user's lab shares.
    out.mkdir(parents=True, exist_ok=True)
    os.chdir(out)
    os.environ.pop("MLFLOW_TRACKING_URI", None)

    with progress_bars() as bars:
        for done, _ in enumerate(task.record(Path("episodes.zarr")), start=1):
            bars.show("Recording", done, task.EPISODE_COUNT)
        store = open_store("episodes.zarr")
        trained = train(select(store), config, "demo", Compute(), bars.show_training)
    translator = load(trained.model_uri)
    episode, motion = act_in_scene(translator, store, SENTENCE, None, "red+green")
    Path("motion.csv").write_text(motion_as_csv(motion, translator.signature))
    [(_, description)] = describe_episodes(translator, store, [episode.id])

    if as_json:
        print_json(
            {"folder": str(out), "model_uri": trained.model_uri, "scores": scores_json(trained.scores)}
        )
        return
    click.echo(f"\nRegistered {trained.model_uri}. On simulated patterns that it never saw:")
    print_scores(trained.scores)
    click.echo(
        f"\nShown a take of {SENTENCE!r} that it never saw, it says {description!r}.\n"
        f"Told {SENTENCE!r}, it makes {len(motion)} steps of motion: {out / 'motion.csv'}\n\n"
        f"Try next:\n  cd {shlex.quote(str(out))}\n  prae data info\n  prae eval {trained.model_uri}\n"
        f"  prae report {trained.model_uri}\n"
        f'  prae act {trained.model_uri} "greet green slowly" --scene red+green\n'
        "  prae tune --name demo-tuned --trials 4 --steps 300"
    )
