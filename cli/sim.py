"""`prae sim`."""

import os
import signal
import time
from typing import Literal

import click

from .terminal.console import say


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=9559, help="0 takes a free one.")
@click.option(
    "--speed", type=float, default=1.0, help="Up to this many times real time. A collector keeps in step."
)
@click.option("--scene", default="red+green", help="The left and right cubes at first; `none` for no table.")
@click.option("--object", "held", metavar="WORDS", help='Hold one up to the camera, such as "big red duck".')
@click.option(
    "--seed", type=click.IntRange(min=0), help="Fixes the layouts, objects and light. [default: new]"
)
@click.option(
    "--look", type=click.Choice(["lab", "plain"]), default="lab", help="`plain` has flat colours only."
)
@click.option(
    "--room",
    type=click.IntRange(min=0),
    help="Fixes the table, walls, furniture and lens. [default: --seed, or 0]",
)
@click.option(
    "--model",
    type=click.Choice(["v5", "v6", "virtual"]),
    default="v5",
    help="Which NAO it behaves as; virtual is Choregraphe's.",
)
@click.option(
    "--fault",
    "fault_texts",
    multiple=True,
    metavar="NAME[=VALUE][@FROM[-TO]]",
    help="Simulate a fault, between these seconds: latency, freeze, disconnect, no-frames, repeated-frames, "
    "slow-camera, handle-limit, no-160x120, zero-stiffness, hot, blocked or alive.",
)
def sim(
    port: int,
    speed: float,
    scene: str,
    held: str | None,
    seed: int | None,
    look: Literal["lab", "plain"],
    room: int | None,
    model: Literal["v5", "v6", "virtual"],
    fault_texts: tuple[str, ...],
) -> None:
    """Serve a simulated NAO on this machine, until Ctrl-C.

    \b
    Example:
      prae sim --speed 20
      prae sim --room 3
      prae sim --fault latency=0.04 --fault freeze@60-70
    """
    if not 0.1 <= speed <= 1000:
        raise click.UsageError("--speed is from 0.1 to 1000.")
    from ..simulator import NETWORK_FAULTS, PacedClock, Timetable, World, parse_fault, serve
    from ..simulator.objects import KNOWN_WORDS

    timed = [parse_fault(text) for text in fault_texts]
    clock = PacedClock(speed)
    now_s, wait_until = (time.monotonic, None) if speed == 1 else (clock.now_s, clock.wait_until)
    world = World(now_s, seed, scene=scene, model=model, look=look, room=room, wait_until=wait_until)
    if held is not None and not world.show_object(" ".join(held.lower().split())):
        raise click.UsageError(f"--object is a size, a colour and a shape, in that order: {KNOWN_WORDS}.")
    world.on_speech = lambda text: say(f"The robot says: {text}", is_result=True)
    timetable, start_s = Timetable(timed, world.faults), time.monotonic()
    timetable.advance_to(0)

    # It has nothing to save, and ends without Python's shutdown, during which a call from one of qi's
    # threads would abort the process.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    with serve(world, port, through_relay=any(fault.name in NETWORK_FAULTS for fault in timed)) as port:
        where = f" It is in room {world.room_seed}." if look == "lab" else ""
        click.echo(f"A simulated NAO is at 127.0.0.1:{port}.{where} Ctrl-C stops it.")
        while True:
            # Briefly, because a signal that lands on one of qi's threads does not wake this one.
            time.sleep(0.05)
            timetable.advance_to(time.monotonic() - start_s)
