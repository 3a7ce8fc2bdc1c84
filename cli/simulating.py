"""`prae sim`."""

import os
import signal
import time
from typing import Literal

import click


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=9559, help="0 takes a free one.")
@click.option(
    "--speed", type=float, default=1.0, help="Up to this many times real time. A collector keeps in step."
)
@click.option("--model", type=click.Choice(["v5", "v6"]), default="v5", help="Which NAO's habits it has.")
@click.option(
    "--fault",
    "fault_texts",
    multiple=True,
    metavar="NAME[=VALUE][@FROM[-TO]]",
    help="Act a fault, from and to these seconds: latency, freeze, disconnect, no-frames, repeated-frames, "
    "slow-camera, handle-limit, no-160x120, zero-stiffness, hot, blocked or alive.",
)
def sim(port: int, speed: float, model: Literal["v5", "v6"], fault_texts: tuple[str, ...]) -> None:
    """Serve a simulated NAO on this machine, until Ctrl-C.

    \b
    Example:
      prae sim --speed 20
      prae sim --fault latency=0.04 --fault freeze@60-70
    """
    if not 0.1 <= speed <= 1000:
        raise click.UsageError("--speed is from 0.1 to 1000.")
    from ..simulator import NETWORK_FAULTS, PacedClock, Timetable, World, parse_fault, serve

    timed = [parse_fault(text) for text in fault_texts]
    clock = PacedClock(speed)
    world = World(model=model) if speed == 1 else World(clock.now_s, model=model, wait_until=clock.wait_until)
    timetable, start_s = Timetable(timed, world.faults), time.monotonic()
    timetable.advance_to(0)

    # It has nothing to save, and ends without Python's shutdown, during which a call from one of qi's
    # threads would abort the process.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    with serve(world, port, through_relay=any(fault.name in NETWORK_FAULTS for fault in timed)) as port:
        click.echo(f"A simulated NAO is at 127.0.0.1:{port}. Ctrl-C stops it.")
        while True:
            time.sleep(
                0.05
            )  # briefly, because a signal that lands on one of qi's threads does not wake this one
            timetable.advance_to(time.monotonic() - start_s)
