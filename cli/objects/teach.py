"""`prae objects teach`."""

import sys
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

import click

from ...core import PraeError
from ..options import FILE, data_option, json_option
from ..robot_options import login_options, port_and_login, refuse_unless
from ..terminal.console import draw, has_terminal, read_line, say, typed_lines
from ..terminal.output import print_json

if TYPE_CHECKING:
    from ...collector import Login
    from ...storage import Recording
    from ...workflows.objects.teaching import Album, Lesson, Lessons, PictureSource, Teacher

Reach = tuple[str, int, "Login | None"]  # a robot's host, port and login


@click.command()
@data_option
@click.option("--robot-ip", metavar="IP", help="Look through this robot; 127.0.0.1 for `prae sim`.")
@login_options
@click.option("--camera", type=click.Choice(["top", "bottom"]), help="The robot's camera. [default: top]")
@click.option(
    "--webcam", type=click.IntRange(0, 99), metavar="N", help="Look through this webcam; the first is 0."
)
@click.option("--video", type=FILE, help="Take the pictures from this file.")
@click.option("--microphone", type=click.Choice(["robot", "computer"]), help="Speak, and do not type.")
@click.option(
    "--audio", type=FILE, help="Take the speech from this sound file, or from a video's sound track."
)
@click.option(
    "--speech-model", metavar="NAME", help="A Whisper model's name or folder. [default: openai/whisper-base]"
)
@click.option(
    "--lessons",
    type=click.IntRange(min=1),
    metavar="N",
    help="The simulator shows and describes N objects by itself. It has 90.",
)
@click.option("--mirror", is_flag=True, help="Left and right are yours as you face the camera, not its own.")
@click.option("--test", "is_test", is_flag=True, help="Save them in the test split.")
@click.option("--yes", is_flag=True, help="Save what was heard or typed without asking.")
@json_option
def teach(data: str, mirror: bool, is_test: bool, yes: bool, as_json: bool, **given: Any) -> None:
    """Show objects and describe each, as in "big red duck, top left".

    Ten frames are cropped at that place, which is one of nine, and saved with the other words.

    \b
    Example:
      prae objects teach --robot-ip 127.0.0.1 --lessons 180
      prae objects teach --robot-ip 192.168.1.20 --microphone robot --mirror
      prae objects teach --webcam 0
      prae objects teach --video lesson.mp4 --audio lesson.wav
    """
    _check(given)
    from ...workflows.objects import teaching

    album = teaching.Album(data, "test" if is_test else "train", mirror=mirror)
    reach, is_spoken = reach_of(given), bool(given["microphone"] or given["audio"])
    asks = not yes and (is_spoken or (has_terminal() and not given["lessons"]))
    with ExitStack() as stack:
        pictures = open_pictures(stack, given, reach)
        teacher = stack.enter_context(closing(teaching.Teacher(pictures, album, given["speech_model"], say)))
        if mirror and teacher.simulator:
            raise click.UsageError("The simulator's left is its camera's. Leave out --mirror.")
        lessons = _open_lessons(stack, given, reach, teacher)
        ids: list[str] = []
        unusable = 0
        try:
            for lesson in lessons:
                try:
                    if isinstance(lesson, teaching.DescriptionError):
                        raise lesson
                    if recording := _agree(lesson, album, pictures.name, asks):
                        _save(recording, album, ids, as_json)
                except teaching.DescriptionError as error:
                    unusable += 1
                    say(f"Not saved: {error}")
        finally:
            if as_json:
                print_json({"episodes": len(ids), "ids": ids, "unusable": unusable})
            else:
                say(f"Added {len(ids)} episode(s) to {data}.")
    if unusable and not ids:
        raise teaching.TeachingError("Nothing was added, for the reasons above.")


def _check(given: dict[str, Any]) -> None:
    def only(is_allowed: object, when: str, *names: str) -> None:
        refuse_unless(bool(is_allowed), when, **{name: given[name] for name in names})

    if sum(given[name] is not None for name in ("robot_ip", "webcam", "video")) != 1:
        raise click.UsageError("Give one source of pictures: --robot-ip IP, --webcam 0 or --video FILE.")
    only(given["robot_ip"], "with --robot-ip", "port", "tls", "camera", "lessons")
    only(not given["audio"], "without --audio", "microphone", "lessons")
    only(not given["video"], "with a live camera. A video's speech is given with --audio", "microphone")
    only(given["microphone"] or given["audio"], "with --microphone or --audio", "speech_model")
    only(given["microphone"] != "computer", "without --microphone computer", "lessons")
    if given["microphone"] == "robot" and not given["robot_ip"]:
        raise click.UsageError("--microphone robot needs --robot-ip.")


def reach_of(given: dict[str, Any]) -> Reach:
    return given["robot_ip"], *port_and_login(given["port"], given["tls"], given["user"])


def open_pictures(stack: ExitStack, given: dict[str, Any], reach: Reach) -> "PictureSource":
    """From whichever of --video, --webcam and --robot-ip is given."""
    from ...workflows.objects.teaching import VideoFile, Webcam, robot_camera

    if given.get("video") is not None:
        return stack.enter_context(closing(VideoFile(given["video"])))
    if given["webcam"] is not None:
        return stack.enter_context(closing(Webcam(given["webcam"])))
    host, port, login = reach
    purpose, camera = click.get_current_context().command_path, given.get("camera") or "top"
    return stack.enter_context(robot_camera(host, port, purpose, camera, login))


def _open_lessons(stack: ExitStack, given: dict[str, Any], reach: Reach, teacher: "Teacher") -> "Lessons":
    from ...workflows.objects.teaching import computer_microphone, robot_microphone

    if given["audio"]:
        return teacher.recorded(given["audio"])
    microphone = None
    if given["microphone"]:
        is_robots = given["microphone"] == "robot"
        microphone = stack.enter_context(robot_microphone(*reach) if is_robots else computer_microphone())
    if given["lessons"]:
        return teacher.simulating(given["lessons"], microphone)
    if microphone is not None:
        return teacher.speaking(microphone)
    if has_terminal():
        video = given["video"]
        what = "Type a time and what is shown then: 1:05" if video else "Hold up an object, and type such as:"
        say(f"{what} big red duck, top left. Ctrl-D ends.")
    return teacher.typing(typed_lines())


def _agree(lesson: "Lesson", album: "Album", source: str, asks: bool) -> "Recording | None":
    """The lesson as the user has corrected it, or None if it is dropped."""
    from ...workflows.objects.teaching import Description, DescriptionError, read_description

    text, description = lesson.text, None
    while True:
        try:
            description = read_description(text, description)
        except DescriptionError as error:
            if not asks:
                raise
            say(str(error))
        recording = album.recording(description or Description("unnamed"), lesson.shots, source)
        if not asks:
            return recording
        if sys.stderr.isatty() and recording.frames is not None:
            draw(recording.frames[len(recording.frames) // 2])
        say(f"Understood: {description or 'nothing'}", bold=True)
        try:
            answer = read_line("Enter saves it, and n drops it. Or type the right words, or place: ").strip()
        except EOFError:
            if has_terminal():
                raise click.Abort from None
            raise PraeError("Nobody is there to check what was heard. --yes saves it unchecked.") from None
        if answer.lower() in ("n", "no") or (description is None and not answer):
            return None
        if description is not None and answer.lower() in ("", "y", "yes"):
            return recording
        text = answer


def _save(recording: "Recording", album: "Album", ids: list[str], as_json: bool) -> None:
    from ...collector import OperatorConsole
    from ...collector.daemon import quitting_on_signals

    with quitting_on_signals(OperatorConsole(is_attended=False)) as signals:  # Ctrl-C waits until it is saved
        episode_id, is_new = album.add(recording)
        if is_new:
            ids.append(episode_id)
            words, place = recording.labels.sentences[0], recording.conditions["place"]
            say(f"Saved {episode_id}: {words}, from the picture's {place}.", is_result=not as_json)
        else:
            say(f"These pictures are already saved, as {episode_id}. `prae data relabel` changes its words.")
    if signals:
        raise click.Abort
