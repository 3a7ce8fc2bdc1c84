"""`prae collect` and `prae sim`."""

import os
import signal
import sys
import threading

import click

from .options import data_option, json_option
from .output import print_json, remark


@click.command()
@click.option(
    "--robot-ip", required=True, metavar="IP", help="The robot's address; 127.0.0.1 for `prae sim`."
)
@click.option("--port", type=click.IntRange(1, 65535), default=9559)
@click.option(
    "--sentence",
    "sentences",
    required=True,
    multiple=True,
    help="What the action is. Repeat it for more wordings.",
)
@click.option(
    "--steps", type=click.IntRange(2, 10_000), required=True, help="The length of a take, in periods."
)
@click.option("--takes", type=click.IntRange(min=1), default=1)
@click.option(
    "--period", "period_s", type=click.FloatRange(0.1, 10), default=0.3, help="Seconds between steps."
)
@click.option("--scene", help="A name for what is on the table, such as red+green.")
@click.option("--motion", help="A name for the movement, such as PUSH-L-SLOW.")
@click.option("--test", "is_test", is_flag=True, help="Put the takes in the test split.")
@click.option("--yes", is_flag=True, help="Start each take without waiting for a key.")
@data_option
@json_option
def collect(
    robot_ip: str,
    port: int,
    sentences: tuple[str, ...],
    steps: int,
    takes: int,
    period_s: float,
    scene: str | None,
    motion: str | None,
    is_test: bool,
    yes: bool,
    data: str,
    as_json: bool,
) -> None:
    """Record a NAO's arm joints and camera. It only watches: it never moves the robot.

    \b
    Example:
      prae collect --robot-ip 127.0.0.1 --sentence "push red slowly" --steps 39 --takes 6
    """
    from .. import collector
    from ..storage import Labels

    labels = Labels(sentences, "test" if is_test else "train", scene, motion)

    def before_take(take: int) -> None:
        if not yes and sys.stdin.isatty():
            remark(f"Press any key to start take {take} of {takes}, or Ctrl-C to stop.")
            click.getchar()
        remark(f"Recording {sentences[0]!r} for {(steps - 1) * period_s:.1f} s.")

    ids = []
    with collector.open_robot(robot_ip, port, collector.HostClock()) as robot:
        for episode_id in collector.collect(
            robot,
            data,
            labels,
            steps,
            takes,
            period_s,
            before_take,
            lambda error: remark(f"Not kept. {error}"),
        ):
            ids.append(episode_id)
            click.echo(f"Saved {episode_id} in {data}.", err=as_json)
    if as_json:
        print_json({"episodes": len(ids), "ids": ids})


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=9559, help="0 takes a free one.")
def sim(port: int) -> None:
    """Serve a simulated NAO on this machine, until Ctrl-C.

    \b
    Example:
      prae sim --port 9559
    """
    from ..simulator import World, serve

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with serve(World(), port) as port:
        click.echo(f"A simulated NAO is at 127.0.0.1:{port}. Ctrl-C stops it.")
        # In slices, because a signal that lands on one of qi's threads does not wake this one.
        while not stop.wait(0.1):
            pass
    # A thread of qi's that calls into Python while it shuts down aborts the process. Nothing is left to save.
    os._exit(0)
