"""`prae collect`."""

import signal
import sys
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from .options import data_option, json_option, tidy_name
from .robot_options import (
    announce_page,
    asks_for_page,
    joints_option,
    link_options,
    no_page_option,
    page_options,
    port_and_login,
)
from .terminal.console import has_terminal, print_coverage, say, show_prompt
from .terminal.output import print_json

if TYPE_CHECKING:
    from ..collector import Login, Plan


@click.command()
@click.option(
    "--robot-ip", required=True, metavar="IP", help="The robot's address; 127.0.0.1 for `prae sim`."
)
@click.option(
    "--plan",
    "plan_name",
    metavar="FILE",
    help="Record what a plan lacks. `cubes` and `gestures` are built in.",
)
@click.option(
    "--sentence", "sentences", multiple=True, help="What the action is. Repeat it for more wordings."
)
@click.option(
    "--steps", type=click.IntRange(2, 10_000), help="A take's length in periods. Without it, you end it."
)
@click.option(
    "--takes",
    type=click.IntRange(min=1),
    help="How many takes of each pattern. [default: the plan's repeats; with --sentence, 1]",
)
@click.option(
    "--guide", is_flag=True, help="With --sentence: make the joints limp. Otherwise prae only watches."
)
@click.option(
    "--scene",
    type=tidy_name,
    metavar="NAME",
    help="A name for what is on the table. With a plan, record only this scene.",
)
@click.option(
    "--motion",
    type=tidy_name,
    metavar="NAME",
    help="A name for the movement. With a plan, record only this motion.",
)
@click.option("--test", "is_test", is_flag=True, help="Put the takes in the test split.")
@click.option(
    "--period", type=float, help="Seconds between steps, from 0.1 to 10. [default: the plan's, or 0.3]"
)
@click.option("--head", type=float, nargs=2, metavar="YAW PITCH", help="Turn the head there, in radians.")
@joints_option("[default: the plan's, or arms]")
@click.option("--limp", is_flag=True, help="Record nothing: let the arms and hands, or --joints, go limp.")
@click.option("--rehearse", is_flag=True, help="Rehearse the plan's motions again, even on the simulator.")
@click.option("--yes", is_flag=True, help="Ask nothing: start each take at once, and keep it.")
@link_options
@page_options
@no_page_option
@data_option
@json_option
def collect(
    robot_ip: str,
    limp: bool,
    rehearse: bool,
    yes: bool,
    port: int | None,
    tls: bool,
    user: str,
    page_host: str,
    page_port: int | None,
    no_page: bool,
    data: str,
    as_json: bool,
    **what: Any,
) -> None:
    """Record a NAO's joints and camera.

    Answer with keys, the robot's head button, or a page.
    With neither --plan nor --sentence, you guide the limp arms, and type what each take shows.

    \b
    Example:
      prae collect --robot-ip 127.0.0.1 --plan cubes
      prae collect --robot-ip 127.0.0.1 --sentence "push red slowly" --steps 39 --takes 6
    """
    from .. import collector
    from ..collector.daemon import quitting_on_signals, raise_priority
    from ..collector.operator.keyboard import reading_keys
    from ..collector.plans.schedule import coverage_of_store
    from ..storage import find_store, require_local

    if limp:
        _let_go(robot_ip, *port_and_login(port, tls, user), what["joints"])
        return
    plan, has_keys = _plan(**what), has_terminal()
    is_timed = bool(what["sentences"] and what["steps"])
    if yes and (plan.repeats is None or not all(each.steps_at(plan.period_s) for each in plan.patterns)):
        raise click.UsageError(
            "With --yes nobody ends a take or the run: give --steps, and --takes or --sentence."
        )
    # A script that asks for takes of a set length, and for no page in particular, has nobody to wait for.
    is_scripted = is_timed and not has_keys and not asks_for_page(page_host, page_port)
    console = collector.OperatorConsole(
        is_attended=not (yes or is_scripted), takes_sentences=not plan.patterns[0].labels.sentences
    )
    if console.is_attended and no_page and not has_keys:
        raise click.UsageError("With no terminal and no page, nobody can answer. Give --yes, or a page.")
    console.on_notice = say
    console.on_prompt = partial(show_prompt, has_keys=has_keys, takes_sentences=console.takes_sentences)
    # A path that can be no store is refused before the robot is touched.
    is_new = find_store(require_local(data)) is None
    port, login = port_and_login(port, tls, user)

    ids = []
    with ExitStack() as stack:
        # Until the robot is reached there is nothing to put back, and Ctrl-C may simply interrupt.
        after_robot = stack.enter_context(ExitStack())
        robot = stack.enter_context(collector.open_robot(robot_ip, port, camera=plan.camera, login=login))
        signals = after_robot.enter_context(quitting_on_signals(console))
        say(f"Takes go into {'a new store, ' * is_new}{data}.")
        kind = "simulated" if robot.is_simulated else "real"
        say(f"Connected to a {kind} robot, with NAOqi {robot.naoqi_version}.")
        if not no_page:
            from ..collector.operator.web import serve_page

            page = serve_page(data, plan if plan.resumes else None, console, page_host, page_port)
            announce_page(after_robot.enter_context(page))
        if has_keys:
            after_robot.enter_context(reading_keys(console, sys.stdin.fileno()))
        if console.is_attended:
            say("A tap on the robot's head starts a take, and keeps it. A touch stops the robot.")
            if not has_keys:
                say("There is no terminal, so answer on the page.")
        if plan.resumes and console.is_attended:
            with redirect_stdout(sys.stderr):
                print_coverage(coverage_of_store(data, plan))
        raise_priority(robot.clock)
        for episode_id in collector.collect(robot, plan, data, console, rehearse=rehearse):
            ids.append(episode_id)
            console.notices.append(f"Saved {episode_id}.")
            say(f"Saved {episode_id} in {data}.", is_result=not as_json)

    if as_json:
        print_json({"episodes": len(ids), "ids": ids})
    elif plan.resumes and signal.SIGHUP not in signals:
        print_coverage(coverage_of_store(data, plan))
    if signal.SIGINT in signals:
        raise click.Abort


def _let_go(host: str, port: int, login: "Login | None", joints: tuple[str, ...]) -> None:
    from ..collector import Mover, open_robot
    from ..collector.motion.joints import ARM_JOINTS, HAND_JOINTS, in_words
    from ..core.signals import uninterrupted

    joints = joints or ARM_JOINTS + HAND_JOINTS
    with open_robot(host, port, login=login) as robot, uninterrupted():
        robot.autonomy.pause()  # so that what an earlier run left paused is put back
        Mover(robot).release_for_good(joints)
    say(f"The motors of the {in_words(joints)} are off.", is_result=True)


def _plan(
    plan_name: str | None,
    sentences: tuple[str, ...],
    steps: int | None,
    takes: int | None,
    guide: bool,
    scene: str | None,
    motion: str | None,
    is_test: bool,
    period: float | None,
    head: tuple[float, float] | None,
    joints: tuple[str, ...],
    camera: str | None,
) -> "Plan":
    from ..collector import Pattern, Plan, read_plan
    from ..collector.motion.joints import ARM_JOINTS, head_pose_fault
    from ..collector.plans.plan import PERIOD_RANGE_S
    from ..storage import Labels

    if period is not None and not PERIOD_RANGE_S[0] <= period <= PERIOD_RANGE_S[1]:
        raise click.UsageError("--period is in seconds, from {:g} to {:g}.".format(*PERIOD_RANGE_S))
    if head and (fault := head_pose_fault(*head)):
        raise click.UsageError(f"--head: {fault}")
    if plan_name is None:
        labels = Labels(sentences, "test" if is_test else "train", scene, motion)
        pattern = Pattern(labels, is_guided=guide or not sentences, steps=steps)
        plan = Plan((pattern,), repeats=1 if sentences else None, resumes=False, joints=joints or ARM_JOINTS)
    elif sentences or steps or guide or is_test:
        raise click.UsageError("A plan has its own --sentence, --steps, --guide and --test.")
    else:
        plan = read_plan(plan_name, joints).only(scene, motion)
    given: dict[str, Any] = {"repeats": takes, "period_s": period, "head_rad": head, "camera": camera}
    return replace(plan, **{name: value for name, value in given.items() if value is not None})
