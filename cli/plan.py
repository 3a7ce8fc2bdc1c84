"""`prae plan`: what to record."""

from dataclasses import asdict
from pathlib import Path

import click

from .options import data_option, json_option
from .robot_options import joints_option
from .terminal.console import print_coverage, say
from .terminal.output import print_json, print_table, remark


@click.group()
def plan() -> None:
    """Check and make plans of what to record.

    \b
    Example:
      prae plan show cubes
    """


@plan.command()
@click.argument("name", metavar="PLAN")
@data_option
@json_option
def show(name: str, data: str, as_json: bool) -> None:
    """Check a plan, and show how much of it the store has. It needs no robot.

    \b
    Example:
      prae plan show cubes
    """
    from ..collector import read_plan
    from ..collector.motion.joints import in_words
    from ..collector.plans.schedule import coverage_of_store
    from ..storage import find_store

    plan = read_plan(name)
    if find_store(data) is None:
        remark(f"There is no store at {data} yet, so no take is counted.")
    cells = coverage_of_store(data, plan)
    if as_json:
        patterns = [
            asdict(cell) | {"sentences": pattern.labels.sentences, "steps": pattern.steps_at(plan.period_s)}
            for cell, pattern in zip(cells, plan.patterns, strict=True)
        ]
        print_json({"period_s": plan.period_s, "joints": plan.joints, "patterns": patterns})
    else:
        # In the first scene, which is enough to show a slip in the wordings.
        first = [each for each in plan.patterns if each.labels.scene == plan.patterns[0].labels.scene]
        print_table(
            ["Motion", in_words(plan.joints).capitalize(), "Sentences, in the first scene"],
            [
                (p.labels.motion, "guided" if p.is_guided else "played", " | ".join(p.labels.sentences))
                for p in first
            ],
        )
        click.echo()
        print_coverage(cells)


@plan.command()
@click.argument("name", metavar="PLAN")
def copy(name: str) -> None:
    """Print a built-in plan, to start your own from.

    \b
    Example:
      prae plan copy cubes > ours.yaml
    """
    from ..collector.plans.reader import find_plan

    click.echo(find_plan(name).read_bytes(), nl=False)


@plan.command("from-take")
@click.argument("episode_id", metavar="ID")
@click.option("--name", help="The motion's name. [default: the episode's motion, or its sentence]")
@click.option("--slower", type=float, default=1.0, help="Stretch its time by this much, from 1 to 10.")
@data_option
def from_take(episode_id: str, name: str | None, slower: float, data: str) -> None:
    """Print a plan that repeats a guided take.

    \b
    Example:
      prae plan from-take 3fa9 --name WAVE > wave.yaml
    """
    if not 1 <= slower <= 10:
        raise click.UsageError("--slower is from 1 to 10.")
    from ..collector.plans.from_take import plan_from_take
    from ..storage import open_store

    store = open_store(data)
    click.echo(plan_from_take(store.get(episode_id), store.signature, name, slower), nl=False)


@plan.command("from-choregraphe")
@click.argument(
    "files",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE...",
)
@joints_option("[default: those that the files move]")
@click.option("--slower", type=float, default=1.0, help="Stretch its time by this much, from 1 to 10.")
def from_choregraphe(files: tuple[Path, ...], joints: tuple[str, ...], slower: float) -> None:
    """Print a plan of Choregraphe's motions.

    FILE is a behaviour (.xar), or a motion exported to Python (.py), which is read and never run.
    A motion that is over the speed limit is slowed. The legs are left out.

    \b
    Example:
      prae plan from-choregraphe wave/behavior.xar nod.py > gestures.yaml
    """
    if not 1 <= slower <= 10:
        raise click.UsageError("--slower is from 1 to 10.")
    from ..collector.plans.choregraphe import plan_from_choregraphe

    click.echo(plan_from_choregraphe(files, joints, slower, say), nl=False)
