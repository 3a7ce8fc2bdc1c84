"""`prae objects chat`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core import PraeError, Progress
from ..folders import new_file, new_folder
from ..options import FILE, data_option
from ..robot_options import login_options
from ..terminal.console import draw, read_line, say, typed_lines
from ..terminal.output import remark
from .teach import open_pictures, reach_of

if TYPE_CHECKING:
    from ...workflows.objects.chat import Chat
    from ...workflows.objects.teaching import PictureSource


@click.command()
@click.argument("model")
@click.argument("image", required=False, type=FILE)
@data_option
@click.option("--robot-ip", metavar="IP", help="Look through this robot, which also says the answers.")
@login_options
@click.option(
    "--webcam", type=click.IntRange(0, 99), metavar="N", help="Look through this webcam; the first is 0."
)
def chat(model: str, image: Path | None, data: str, **link: Any) -> None:
    """Talk with a model about objects.

    Ask what it sees or have it imagine something, correct it, and teach it new words.
    What you teach is saved in the store at once. What it learns becomes a new version when you quit.

    \b
    Example:
      prae objects chat models:/toys/1 --robot-ip 127.0.0.1 --data objects.zarr
    """
    if link["robot_ip"] is not None and link["webcam"] is not None:
        raise click.UsageError("Give --robot-ip or --webcam, not both.")
    from ...registry import load_objects
    from ...workflows.objects.chat import HELP, Chat
    from ...workflows.objects.learning import Learner

    learner = Learner(load_objects(model), data, _Counter())
    with ExitStack() as stack:
        has_camera = link["robot_ip"] is not None or link["webcam"] is not None
        camera = open_pictures(stack, link, reach_of(link)) if has_camera else None
        talk = Chat(learner, camera, lambda question: read_line(f"{question} ").strip().lower())
        if image:
            talk.look_at(image)
        remark(HELP)
        try:
            _converse(talk, camera)
        finally:
            if talk.waiting:
                remark(f"{len(talk.waiting)} example(s) are saved in {data}, for the next training to learn.")
            if learner.has_learnt and model.startswith("models:"):
                name = model.removeprefix("models:/").replace("@", "/").partition("/")[0]
                say(f"What it has learnt is in {learner.register(name, remark)}.", is_result=True)
            elif learner.has_learnt:
                folder = new_folder(None, f"{Path(model).expanduser().resolve().name}-taught")
                learner.model.bundle.save(folder)
                say(f"What it has learnt is in {folder}.", is_result=True)


def _converse(talk: "Chat", camera: "PictureSource | None") -> None:
    from PIL import Image

    from ...workflows.objects.teaching import RobotCamera

    for line in typed_lines():
        if line.lower().rstrip(".!") in ("quit", "exit", "bye"):
            return
        try:
            reply = talk.reply(line)
        except EOFError:  # at a question that it asked back
            return
        except PraeError as error:
            say(str(error), is_result=True)
            continue
        say(reply.text, is_result=True)
        if isinstance(camera, RobotCamera) and "\n" not in reply.text:
            camera.robot.say(reply.text)
        if reply.picture is not None:
            Image.fromarray(reply.picture).save(path := new_file(None, Path("imagined.png")))
            say(f"Wrote {path}.")
            if sys.stderr.isatty():
                draw(reply.picture)


class _Counter(Progress):
    """This shows progress on one line, which leaves the conversation in view."""

    def show(self, title: str, done: int, total: int, note: str = "") -> None:
        if sys.stderr.isatty() and (done == total or done % 20 == 0):
            click.echo(f"\r{title} {done}/{total}", nl=done == total, err=True)
