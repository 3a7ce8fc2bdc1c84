"""A model in closed loop with a robot: it senses, asks the model, and hands the answer to the mover."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...collector import (
    Action,
    Beat,
    MotionError,
    Mover,
    OperatorConsole,
    Pattern,
    Plan,
    Prompt,
    Robot,
    Trajectory,
)
from ...collector.motion.joints import (
    HEAD_JOINTS,
    SPEED_LIMIT_RAD_S,
    STILL_RAD,
    Angles,
    are_whole_groups,
    in_words,
    within_limits,
)
from ...collector.motion.rehearsal import rehearse
from ...collector.nao.robot import Sample
from ...collector.operator.console import quoted
from ...collector.operator.live_view import connect_live_view
from ...collector.operator.prompts import ask
from ...collector.take import STOP, TakeRecorder, hold_prompt
from ...core import PraeError, SignatureError, same_head_pose
from ...model import SentenceError, Translator
from ...storage import Labels

MAX_OFF_REHEARSAL_RAD = 0.2

OnStep = Callable[[Sample], None]


class DeclinedError(PraeError):
    """A motion needed someone's word, and did not get it."""


def require_robot_model(translator: Translator) -> None:
    """Refuse a model that could drive no NAO, before any robot is reached."""
    signature = translator.signature
    if signature.joint_unit != "rad":
        raise SignatureError(
            f"This model's joints are {signature.joint_unit or 'of no unit'}, and not in radians, so it must "
            "not be used with a robot. Train one on takes from `prae collect`."
        )
    has_its_view = translator.vision == "none" or (translator.vision == "frames" and signature.camera)
    if not (are_whole_groups(signature.joint_names) and has_its_view and signature.period_s):
        raise SignatureError(
            "This model was not trained on a NAO's arms, head or hands, with its camera or with no vision. "
            "Train one on takes from `prae collect`."
        )


class Actor:
    """An actor has a model drive a robot, with every guard that recording has."""

    def __init__(
        self, robot: Robot, translator: Translator, console: OperatorConsole, *, other_robot: bool = False
    ) -> None:
        """`other_robot` lets a model of the simulator meet a real robot, or the other way round."""
        signature = translator.signature
        require_robot_model(translator)
        here = robot.signature(1.0, np.zeros(2))
        self.is_stranger = signature.robot != here.robot
        if self.is_stranger and not other_robot:
            raise SignatureError(
                f"This model has only seen a {signature.robot} robot, and this one is {here.robot}. "
                "--other-robot overrules that, with a slow rehearsal of each motion."
            )
        self.robot, self.translator, self.console = robot, translator, console
        self.mover, self._period_s = Mover(robot, console.should_stop), signature.period_s or 0.0
        self._joints, self._sees = signature.joint_names, translator.vision == "frames"
        plan = Plan((), period_s=self._period_s, head_rad=signature.head_pose_rad, joints=self._joints)
        wanted = replace(signature, robot=here.robot)
        if not self._sees:  # so any camera will do, wherever it points
            is_head_moved = HEAD_JOINTS[0] in self._joints
            head_rad = None if is_head_moved else signature.head_pose_rad or _head_rad(robot)
            wanted = replace(
                wanted,
                camera=here.camera,
                image_size=here.image_size,
                feature_count=None,
                head_pose_rad=head_rad,
            )
        self._recorder = TakeRecorder(self.mover, plan, console, lambda: wanted, "the model")
        self._recorder.begin()
        connect_live_view(robot, console)
        usual_rad = translator.usual_start
        self._start_rad = (
            robot.sense(with_frame=False).joints_rad if usual_rad is None else np.array(usual_rad)
        )
        self.first_head_rad = wanted.head_pose_rad  # its yaw and pitch as an action begins
        if robot.moves_head:
            yaw_rad, pitch_rad = (
                round(float(self._start_rad[self._joints.index(j)]), 3) for j in HEAD_JOINTS
            )
            self.first_head_rad = (yaw_rad, pitch_rad)

    def sees_as_trained(self) -> bool:
        """Tell whether the head already points where the model needs it to, if it needs to see at all."""
        return not self._sees or same_head_pose(_head_rad(self.robot), self.first_head_rad or ())

    def agree_on(self, sentence: str) -> str:
        """Return the sentence. If it is not understood, offer the operator the nearest taught one."""
        try:
            self.translator.check(sentence)
        except SentenceError as error:
            if not (error.suggestion and self.console.is_attended):
                raise
            self._confirm(str(error), f"The robot would do {quoted(error.suggestion)}.")
            return error.suggestion
        return sentence

    def obey(self, sentence: str, *, yes: bool = False, force: bool = False) -> Angles:
        """Do all that `prae act` does for one sentence, and give the joints (T, J) as measured.

        `yes` skips a prompt that only asks for leave. `force` goes ahead where the model refuses or doubts.
        """
        self.translator.sentence_codes([sentence], force=force)
        self.console.sentence = sentence
        if self.is_stranger:
            self._confirm("This model has never met this robot.", "It will go slowly to its first posture.")
        if not (self.translator.checks_view or yes or force):
            self._confirm(
                "This model is from prae 0.1.0, and cannot tell whether what is named is in view.",
                "Check that it is. --yes skips this question, and a model that is trained again needs none.",
            )
        self.get_ready()
        planned_rad, frame = self.foresee(sentence, force=force)
        if not force and (doubt := self._doubt(sentence, planned_rad, frame)):
            if yes or not self.console.is_attended:
                raise DeclinedError(f"{doubt} --force does it anyway.")
            self._confirm(doubt)
        if not self.is_stranger:
            return self.perform(sentence, force=force)
        self.rehearse(sentence, planned_rad)
        self.get_ready()
        self._confirm(
            "Put everything back as it was.",
            "The robot will then move at full speed. Its hands may pass a few centimetres from their path.",
        )
        return self.perform(sentence, rehearsed_rad=planned_rad, force=force)

    def get_ready(self) -> None:
        """Aim the head as it was in training, hold the exposure, and go slowly to the first posture."""
        self.console.show(Prompt("moving", "Getting ready", choices=STOP))
        self._check_set_up()
        with self.mover:
            self.mover.ramp_to(self._start_rad)

    def foresee(self, sentence: str, *, force: bool = False) -> tuple[Angles, NDArray[np.uint8] | None]:
        """Give what it would do (T, J) if the picture stayed as it is, and that picture. Nothing moves."""
        frame = self._beat().tick().frame
        planned = self.translator.act(
            sentence, self._start_rad, None if frame is None else frame[None], force=force
        )
        return within_limits(self._joints, planned.astype(np.float64)), frame

    def rehearse(self, sentence: str, planned_rad: Angles) -> None:
        self._require_someone("A rehearsal needs someone to watch it.")
        trajectory = Trajectory(np.arange(len(planned_rad)) * self._period_s, planned_rad, self._joints)
        if not rehearse(self.mover, self.console, quoted(sentence), trajectory):
            raise DeclinedError(f"{quoted(sentence)} was left out.")

    def perform(
        self,
        sentence: str,
        on_step: OnStep = lambda sample: None,
        rehearsed_rad: Angles | None = None,
        *,
        force: bool = False,
    ) -> Angles:
        """Act in closed loop, after `get_ready`, and give the joints (T, J) as measured."""
        run = self.translator.begin(sentence, self._start_rad, force=force)
        mover, clock = self.mover, self.robot.clock
        self.console.show(Prompt("moving", f"Doing {quoted(sentence)}", choices=STOP))
        self._check_set_up()  # again, since whoever set the scene may have woken Autonomous Life
        with mover:
            mover.ramp_to(self._start_rad)
            beat = self._beat()
            sample = beat.tick()
            measured_rad = [sample.joints_rad]
            while not run.done:
                target_rad, _ = run.step(sample.joints_rad, sample.frame)
                if rehearsed_rad is not None:
                    _require_as_rehearsed(target_rad, rehearsed_rad, len(measured_rad))
                mover.go_to(target_rad, beat.start_s + len(measured_rad) * self._period_s - clock.now_s())
                on_step(sample)
                if not self._sees and self.robot.simulator is not None and self.robot.simulator.wants_view:
                    mover.sense()  # for the page, which is the only way to watch a simulated robot
                sample = beat.tick()
                measured_rad.append(sample.joints_rad)
        return np.array(measured_rad)

    def watch(self, steps: int | None, motion: str | None) -> str:
        """Describe what is done with the limp joints, aloud too. On the simulator, `motion` is scripted."""
        if self.mover.is_stiff():
            if not self.robot.is_simulated:
                self._require_someone(f"The {in_words(self._joints)} must go limp, in someone's hands.")
            ask(self.robot, self.console, hold_prompt(self._joints))
        self._recorder.release_for_guiding()
        title = f"Guide the {in_words(self._joints)} by hand"
        ask(self.robot, self.console, Prompt("ready", title, "", {Action.START: "Start"}))
        take = self._recorder.take(Pattern(Labels(motion=motion), is_guided=True, steps=steps))
        joints = np.asarray(take.joints)
        steps_shown = _steps_to_describe(joints, self.translator.bundle.codec.trims_waits)
        frames = np.asarray(take.frames)[steps_shown] if self._sees else None
        sentence = self.translator.describe(joints[steps_shown], frames)
        self.robot.say(sentence)
        return sentence

    def _doubt(self, sentence: str, planned_rad: Angles, frame: NDArray[np.uint8] | None) -> str | None:
        """Say why the motion may not be what was meant. Known words can make an untaught order."""
        if would_do := self.translator.mistaken_for(
            sentence, planned_rad, None if frame is None else frame[None]
        ):
            return f"Told {quoted(sentence)} in this scene, it would do what it calls {quoted(would_do)}."
        if (peak_rad_s := np.abs(np.diff(planned_rad, axis=0)).max() / self._period_s) > SPEED_LIMIT_RAD_S:
            return f"The motion needs {peak_rad_s:.1f} rad/s, and would be held to {SPEED_LIMIT_RAD_S:g}."
        return None

    def _confirm(self, title: str, detail: str = "") -> None:
        self._require_someone(title)
        prompt = Prompt("setup", title, detail, {Action.REJECT: "Leave it", Action.CONFIRM: "Go ahead"})
        if ask(self.robot, self.console, prompt) != Action.CONFIRM:
            raise DeclinedError("Left undone.")

    def _require_someone(self, why: str) -> None:
        if not self.console.is_attended:
            raise DeclinedError(f"{why} In a terminal, or with --page-port, you would be asked.")

    def _check_set_up(self) -> None:
        staying = Trajectory([0, 1], [self._start_rad] * 2, self._joints)
        self._recorder.get_ready(Pattern(Labels(), trajectory=staying), with_frames=self._sees)

    def _beat(self) -> Beat:
        return Beat(self.mover, self._period_s, with_frames=self._sees)


def _head_rad(robot: Robot) -> tuple[float, float]:
    yaw_rad, pitch_rad = robot.sense(with_frame=False).head_rad.tolist()
    return yaw_rad, pitch_rad


def _require_as_rehearsed(target_rad: NDArray[np.float32], rehearsed_rad: Angles, step: int) -> None:
    off_rad = np.abs(target_rad - rehearsed_rad[min(step, len(rehearsed_rad) - 1)]).max()
    if off_rad > MAX_OFF_REHEARSAL_RAD:
        raise MotionError(f"At step {step} the model left what was rehearsed, by {off_rad:.2f} rad.")


def _steps_to_describe(joints_rad: NDArray[np.floating], model_trims_waits: bool) -> slice:
    """Leave out the waits before and after, which would make a fast motion look slow.

    A model that trims waits itself is given the whole take, so that it is cut as its training takes were.
    """
    has_left = np.abs(joints_rad - joints_rad[0]).max(axis=1) > STILL_RAD
    has_yet_to_arrive = np.abs(joints_rad - joints_rad[-1]).max(axis=1) > STILL_RAD
    first, last = int(has_left.argmax()) - 1, len(joints_rad) - int(has_yet_to_arrive[::-1].argmax())
    # A limp arm that only sags is near its last posture before it has left its first.
    if not has_left.any() or last <= first:
        raise MotionError("The robot did not move, so there is nothing to describe.")
    return slice(None) if model_trims_waits else slice(first, last + 1)
