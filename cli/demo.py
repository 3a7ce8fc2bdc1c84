"""`prae demo`."""

import os
import shlex
from pathlib import Path

import click

from .folders import new_folder
from .options import json_option
from .terminal.output import print_json, print_trials, remark
from .terminal.progress import progress_bars


@click.command()
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="A new folder. [default: prae-demo]"
)
@click.option(
    "--seed", type=click.IntRange(0, 2**30), default=0, help="The seed of the scenes and of training."
)
@json_option
def demo(out: Path | None, seed: int, as_json: bool) -> None:
    """Record a simulated NAO, train a model, and see the robot obey.

    It takes about five minutes on two cores.

    \b
    Example:
      prae demo --out first-look
    """
    out = new_folder(out, "prae-demo")
    remark(f"Recording, training and trying a model in {out}. It takes about five minutes.")
    from ..evaluation.scorers import TranslatorScorer
    from ..trainer.settings import make_config
    from ..workflows.demo import run_demo
    from ..workflows.robot.trials import tally

    # The demo keeps to its own folder, and out of any registry that the user's lab shares.
    out.mkdir(parents=True, exist_ok=True)
    os.chdir(out)
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with progress_bars() as bars:
        result = run_demo(make_config("camera", overrides={"seed": seed}), bars)

    uri = result.trained.model_uri
    if as_json:
        files = {"folder": str(out), "report": str(out / result.page), "model_uri": uri}
        scores = TranslatorScorer().as_json(result.trained.scores)
        print_json(files | {"closed_loop": tally(result.trials), "scores": scores})
        return
    click.echo("\nThe simulated robot was told each sentence, in scenes laid out afresh.")
    print_trials(result.trials)
    click.echo(
        f"The paper's real NAO managed 36 of 54 and 12 of 18.\n\nSee it obey: {out / result.page}\n\n"
        f"Try next, with `prae sim --speed 5` running in another terminal:\n  cd {shlex.quote(str(out))}\n"
        f'  prae act {uri} "push red slowly" --robot-ip 127.0.0.1\n'
        f"  prae describe {uri} --robot-ip 127.0.0.1 --motion PULL-R-FAST --steps 26\n"
        "  prae data view\n  prae tune --name demo-tuned --trials 4 --steps 300"
    )
