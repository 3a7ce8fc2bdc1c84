"""Recording a plan: set the scene, ask, record, review, save, and again until nothing is missing."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import PraeError, Signature, same_head_pose
from ..storage import (
    AlreadyStoredError,
    Episode,
    Listing,
    Recording,
    find_store,
    new_id,
    open_or_create_store,
    open_store,
)
from .asking import HeadButton, QuitError, ask, require_going
from .beat import survey
from .desk import Action, Desk, Prompt
from .errors import LinkLostError, MotionError, PlanError, RefusedError, RobotError, StoppedError, TakeError
from .joints import HEAD_JOINTS
from .mover import Mover
from .plan import Pattern, Plan
from .recorder import record_take
from .rehearsal import Rehearsals
from .robot import Robot, Sample
from .schedule import Schedule
from .stillness import keep_still

TRIES = 3  # with nobody there to put a fault right
RECONNECT_EVERY_S, RECONNECT_FOR_S = 1.0, 30.0  # the second, likewise
EXPOSURE_SETTLES_S = 1.0
OPEN_TAKE_STEPS, SHORTEST_OPEN_TAKE_S = 1000, 1.0  # of a take that the operator ends
STILL_RAD = 0.02


def collect(
    robot: Robot, plan: Plan, store_path: str | os.PathLike[str], desk: Desk, *, rehearse: bool = False
) -> Iterator[str]:
    """Yield each take's id once it is safely on disk. A spoilt take is offered again."""
    return _Session(robot, plan, Path(store_path).expanduser().resolve(), desk, rehearse).run()


class _Session:
    def __init__(self, robot: Robot, plan: Plan, store_path: Path, desk: Desk, rehearse: bool) -> None:
        self._robot, self._plan, self._store_path, self._desk = robot, plan, store_path, desk
        self._mover = Mover(robot, desk.should_stop)
        self._rehearsals = Rehearsals(self._mover, desk, str(store_path), rehearse)
        self._listing, self._schedule = Listing(store_path), Schedule(plan)
        self._saved: list[str] = []
        self._scene_on_table: str | None = None
        self._is_set_up = not plan.setup
        self._exposure_is_fixed = False
        self._spoilt_running = self._refusals_running = 0
        robot.on_frame = desk.see

    def run(self) -> Iterator[str]:
        with suppress(QuitError):
            while True:
                try:
                    yield from self._record_what_is_missing()
                    break
                except LinkLostError as error:
                    self._reconnect(error)
                except RefusedError as error:  # as when one of NAOqi's services has restarted
                    self._refusals_running += 1
                    if self._refusals_running == TRIES:
                        raise
                    self._reconnect(error)
        self._desk.show(Prompt("done", "Finished"))

    def _record_what_is_missing(self) -> Iterator[str]:
        """For as long as one connection lasts."""
        self._count()
        if not self._schedule.missing():
            return
        # First, so that nobody performs a take that the store would refuse.
        self._require_fit(self._robot.signature(self._plan.period_s, np.zeros(2)))
        self._require_someone_if_needed()
        keep_still(self._robot.link, self._robot.changes)
        self._exposure_is_fixed = False

        while pattern := self._schedule.next(self._scene_on_table):
            require_going(self._desk)
            if not self._robot.link.is_up:
                raise LinkLostError(f"Robot {self._robot.link.url}: the link is down.")
            if self._prepare(pattern) and self._offer(pattern):
                recording = self._try_take(pattern)
                if recording is not None and (episode_id := self._review(recording)):
                    yield episode_id
            self._count()

    def _count(self) -> None:
        episodes: list[Episode] = []
        if (self._plan.resumes or self._saved) and find_store(self._store_path) is not None:
            episodes = self._listing.episodes()
        if not self._plan.resumes:
            saved = set(self._saved)
            episodes = [episode for episode in episodes if episode.id in saved]
        self._schedule.count(episodes)
        held_out = {pattern.key for pattern in self._plan.patterns if pattern.labels.split == "test"}
        for episode in episodes if self._plan.resumes and not self._saved else []:
            if (episode.scene, episode.motion) in held_out and episode.split != "test":
                raise PlanError(
                    f"The plan holds out {episode.motion} in scene {episode.scene}, but its take "
                    f"{episode.id} is in the {episode.split} split. Move the pattern with "
                    "`prae data split test`, or edit the plan."
                )

    def _require_someone_if_needed(self) -> None:
        missing = self._schedule.missing()
        self._rehearsals.due(missing)
        needs_hands = self._plan.reset or len({pattern.labels.scene for pattern in missing}) > 1
        if needs_hands and not self._desk.is_attended and not self._robot.is_simulated:
            raise PlanError(
                "Someone must set the table between this plan's takes, so --yes cannot record it."
            )

    def _prepare(self, pattern: Pattern) -> bool:
        """Take one step towards being ready for the pattern. True if none is left."""
        scene, missing = pattern.labels.scene, self._schedule.missing()
        if not self._is_set_up:
            self._ask(Prompt("setup", "Set up the robot", self._plan.setup, {Action.CONFIRM: "It is set up"}))
            self._is_set_up = True
        elif due := self._rehearsals.due(missing):
            name, trajectory = next(iter(due.items()))
            if not self._rehearsals.rehearse(name, trajectory, len(due)):
                self._schedule.skip_all([each for each in missing if each.labels.motion == name])
        elif self._plan.resumes and scene != self._scene_on_table:
            choices = {Action.CONFIRM: "The scene is set", Action.SKIP: "Skip this scene"}
            self._set_simulated_scene(pattern)
            if self._ask(Prompt("setup", f"Set up scene {scene}", pattern.setup, choices)) == Action.SKIP:
                self._schedule.skip_all([each for each in missing if each.labels.scene == scene])
            else:
                self._scene_on_table = scene
        elif pattern.is_guided and self._mover.arms_are_stiff():
            self._ask(Prompt("setup", "Hold the arms", "They will go limp.", {Action.CONFIRM: "Let them go"}))
            self._mover.release_arms()
        else:
            if pattern.is_guided:
                self._mover.release_arms()  # even if limp, for it does more than that
            return True
        return False

    def _offer(self, pattern: Pattern) -> bool:
        """True if the operator starts the take."""
        choices = {Action.START: "Record"}
        if self._plan.repeats is not None:
            choices[Action.SKIP] = "Skip"
        if self._saved:
            choices[Action.DROP] = "Drop the last take"
        if pattern.trajectory is not None:
            choices[Action.LIMP] = "Arms limp"
            how = "The robot will move."
        elif not pattern.is_guided and self._mover.arms_are_stiff():
            how = "The arms are stiff, and prae only watches. To move them by hand, start with --guide."
        else:
            how = "Move the arms by hand."
        title = f"{self._schedule.progress()}: {self._sentence(pattern)}"
        names = " in ".join(filter(None, reversed(pattern.key)))
        detail = " ".join(filter(None, [names and f"{names}.", self._plan.reset, how]))

        action = self._ask(Prompt("ready", title, detail, choices, pattern))
        if action == Action.SKIP:
            self._schedule.skip(pattern)
        elif action == Action.LIMP:
            self._mover.release_arms()
        elif action == Action.DROP:
            dropped = self._saved.pop()
            open_store(self._store_path).edit({dropped: {"excluded": True}}, "drop the last take")
            self._desk.store_changes += 1
            self._desk.say(f"Excluded {dropped}. `prae data restore {dropped}` brings it back.")
        return action == Action.START

    def _try_take(self, pattern: Pattern) -> Recording | None:
        try:
            recording = self._take(pattern)
        except StoppedError as error:
            self._desk.press(Action.STOP)  # which, with nobody to ask, ends the run
            self._desk.say(f"{error} That take is not kept.")
        except MotionError as error:
            if not self._desk.is_attended:
                raise
            self._desk.say(f"Stopped. {error}")
        except TakeError as error:
            self._spoilt_running += 1
            if self._spoilt_running == TRIES and not self._desk.is_attended:
                raise TakeError(
                    f"{self._schedule.progress()} was spoilt {TRIES} times running. {error}"
                ) from error
            self._desk.say(f"Not kept. {error}")
            # Another program may have taken the camera's handle, or woken the robot's habits.
            self._robot.camera.subscribe(self._robot.clock)
            keep_still(self._robot.link, self._robot.changes)
        else:
            self._spoilt_running = self._refusals_running = 0
            return recording
        return None

    def _take(self, pattern: Pattern) -> Recording:
        desk, period_s = self._desk, self._plan.period_s
        stop = {Action.STOP: "Stop"}
        desk.show(Prompt("moving", "Getting ready", choices=stop, pattern=pattern))
        self._set_simulated_scene(pattern)
        self._aim_head(pattern)
        self._fix_exposure()
        self._require_head(self._robot.signature(period_s, self._robot.sense(with_frame=False).head_rad))

        steps, button = pattern.steps_at(period_s), HeadButton()
        is_finishing = False

        def on_start() -> None:
            length = f" for {(steps - 1) * period_s:.1f} s" if steps else ""
            choices = stop if steps else {Action.FINISH: "Finish", **stop}
            desk.show(
                Prompt("recording", f"Recording {self._sentence(pattern)}{length}.", "", choices, pattern)
            )

        def is_last(steps_done: int, sample: Sample) -> bool:
            nonlocal is_finishing
            desk.progress = (steps_done, steps)
            is_finishing |= not steps and (desk.next_press() == Action.FINISH or button.is_tapped(sample))
            return is_finishing and (steps_done - 1) * period_s >= SHORTEST_OPEN_TAKE_S

        recording = record_take(
            self._mover,
            steps or OPEN_TAKE_STEPS,
            period_s,
            pattern.labels,
            pattern.trajectory,
            on_start,
            is_last,
        )
        self._require_head(recording.signature)
        return recording

    def _review(self, recording: Recording) -> str | None:
        """The take's id, if it is kept. Until it is saved or refused, it stays in memory."""
        episode_id = new_id()  # one id for every try, so that none can leave a second copy
        is_still = np.ptp(np.asarray(recording.joints), axis=0).max() < STILL_RAD
        late_ms, skew_ms = (1e3 * recording.timing[name] for name in ("worst_lateness_s", "worst_skew_s"))
        detail = f"{len(recording.times_s)} steps. Worst lateness {late_ms:.0f} ms, skew {skew_ms:.0f} ms."
        if is_still:
            detail += " The arms did not move."
        while True:
            try:
                choices = {Action.KEEP: "Keep", Action.REDO: "Redo"}
                if self._ask(Prompt("review", "Keep this take?", detail, choices)) == Action.REDO:
                    return None
            except Exception:  # usually a quit
                self._save(recording, episode_id, excluded=True)
                self._desk.say(f"The last take was set aside. `prae data restore {episode_id}` keeps it.")
                raise
            try:
                self._save(recording, episode_id, excluded=False)
            except (OSError, PraeError) as error:
                detail = f"The take could not be saved in {self._store_path}: {error}."
                if not self._desk.is_attended:
                    raise TakeError(f"{detail} Earlier takes are safe.") from error
                detail += " It is still in memory: put that right, and keep it again."
            else:
                self._saved.append(episode_id)
                return episode_id

    def _save(self, recording: Recording, episode_id: str, *, excluded: bool) -> None:
        sentences = (self._desk.sentence,) if self._desk.sentence else recording.labels.sentences
        labels = replace(recording.labels, sentences=sentences, excluded=excluded)
        # A new store takes its signature from the first take that is kept, so until then the head is free.
        with suppress(AlreadyStoredError):  # by a try that failed only at its very end
            store = open_or_create_store(self._store_path, recording.signature)
            store.add(replace(recording, labels=labels), episode_id)
        self._desk.store_changes += 1

    def _reconnect(self, error: RobotError) -> None:
        desk = self._desk
        desk.see(None)
        self._is_set_up = not self._plan.setup  # a robot that restarts may change its posture
        if (
            not desk.is_attended
            and not self._robot.is_simulated
            and any(p.trajectory for p in self._plan.patterns)
        ):
            raise RobotError(
                f"{error} It may have been moved since, so it is not played unwatched."
            ) from error
        require_going(desk)
        desk.show(
            Prompt("connecting", "The robot is lost. Trying to reconnect.", f"{error} Saved takes are safe.")
        )
        give_up_s = time.monotonic() + RECONNECT_FOR_S
        while True:
            desk.next_press(RECONNECT_EVERY_S)
            require_going(desk)
            try:
                self._robot.reconnect(lambda: require_going(desk))
            except RobotError as latest:  # also while a robot that is starting up lacks some services
                if not desk.is_attended and time.monotonic() > give_up_s:
                    raise RobotError(f"{latest} Gave up after {RECONNECT_FOR_S:g} s.") from latest
            else:
                desk.say("The robot is back.")
                return

    def _aim_head(self, pattern: Pattern) -> None:
        """As the plan says, or else as the store has it. When it only watches, prae moves nothing unasked."""
        pose_rad = self._plan.head_rad
        if pose_rad is None and (pattern.is_guided or pattern.trajectory is not None):
            yaw_rad, pitch_rad = self._robot.sense(with_frame=False).head_rad
            pose_rad = self._stored_head_rad() or (yaw_rad, pitch_rad)
        if pose_rad is not None:
            with self._mover:
                self._mover.ramp_to(pose_rad, HEAD_JOINTS)

    def _fix_exposure(self) -> None:
        if self._exposure_is_fixed:
            return
        camera = survey(self._mover, EXPOSURE_SETTLES_S)
        is_held = self._robot.camera.fix_exposure(self._robot.changes)
        self._exposure_is_fixed = True
        self._desk.say(
            f"The camera gave {camera.frames_a_second:.0f} frames a second, within "
            f"{1e3 * camera.slowest_reply_s:.0f} ms. Exposure and white balance "
            + ("are fixed." if is_held else "cannot be fixed on this robot, so keep the light steady.")
        )

    def _set_simulated_scene(self, pattern: Pattern) -> None:
        if self._robot.is_simulated and pattern.labels.scene is not None:
            self._robot.link.call("PraeSimulator", "setScene", pattern.labels.scene)

    def _require_fit(self, signature: Signature) -> None:
        """The head can be put back between takes. Any other difference ends the session."""
        if (store := find_store(self._store_path)) is not None:
            head_rad = self._plan.head_rad or store.signature.head_pose_rad or signature.head_pose_rad
            store.signature.require(
                replace(signature, head_pose_rad=head_rad), mine=f"the store {store.path}", theirs="The robot"
            )

    def _require_head(self, signature: Signature) -> None:
        wanted, found = self._stored_head_rad(), signature.head_pose_rad
        if wanted and found and not same_head_pose(wanted, found):
            raise TakeError(
                f"The head's yaw and pitch are {found} rad. Turn it back to the store's {wanted}, by hand or "
                f"with --head {wanted[0]} {wanted[1]}."
            )

    def _stored_head_rad(self) -> tuple[float, float] | None:
        store = find_store(self._store_path)
        return None if store is None else store.signature.head_pose_rad

    def _sentence(self, pattern: Pattern) -> str:
        sentence = self._desk.sentence or next(iter(pattern.labels.sentences), None)
        return "a take with no sentence yet" if sentence is None else repr(sentence)

    def _ask(self, prompt: Prompt) -> Action:
        return ask(self._robot, self._desk, prompt)
