"""`prae describe`. MODEL is a registry URI or a bundle's folder."""

from typing import Any

import click

from . import on_robot
from .options import data_option, json_option, sample_option, tidy_name
from .robot_options import model_link_options, refuse_unless
from .terminal.console import say
from .terminal.output import print_json, print_table


@click.command()
@click.argument("model")
@click.argument("episodes", nargs=-1)
@model_link_options
@click.option(
    "--steps", type=click.IntRange(2, 10_000), help="How many periods to watch. Without it, you end it."
)
@click.option(
    "--motion",
    type=tidy_name,
    metavar="NAME",
    help="Have the simulator show this motion, such as PUSH-L-SLOW.",
)
@sample_option
@data_option
@json_option
def describe(
    model: str,
    episodes: tuple[str, ...],
    steps: int | None,
    motion: str | None,
    seed: int | None,
    data: str,
    as_json: bool,
    **link: Any,
) -> None:
    """Say what the robot did.

    EPISODES are ids, or their first digits. With none, all are described.
    With --robot-ip, watch as you guide the robot's arms, and have it say what that was.

    \b
    Examples:
      prae describe models:/cubes/1 3fa9
      prae describe models:/cubes/1 --robot-ip 127.0.0.1 --motion PULL-R-FAST --steps 26
    """
    has_robot = link["robot_ip"] is not None
    refuse_unless(has_robot, "with --robot-ip", steps=steps, motion=motion)
    refuse_unless(not has_robot, "without --robot-ip", sample=seed)
    if has_robot and episodes:
        raise click.UsageError("Give episodes or --robot-ip, not both.")
    from ..registry import load

    if has_robot:
        sentence = on_robot.describe_on_robot(load(model), steps, motion, link)
        if as_json:
            print_json({"sentence": sentence})
        else:
            say(sentence, is_result=True)
        return
    from ..storage import open_store
    from ..workflows.offline import describe_episodes

    store = open_store(data)
    described = describe_episodes(load(model), store, episodes, seed)
    if as_json:
        print_json({"sentences": {episode.id: sentence for episode, sentence in described}})
    else:
        print_table(
            ["Episode", "Split", "The model says", "Recorded as"],
            [(e.id, e.split, sentence, next(iter(e.sentences), None)) for e, sentence in described],
        )
