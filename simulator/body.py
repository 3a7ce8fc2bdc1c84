"""The robot and its scenery under physics. Servos, or a guiding hand, pull each joint along a path."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import mujoco
import numpy as np

from .anatomy import JOINT_LIMITS, STEP_S, build
from .scenery import Scenery

REST_RAD = dict(zip(JOINT_LIMITS, (0, 0.2, 1.2, 0.3, -1.2, -0.6, 0, 1.2, -0.3, 1.2, 0.6, 0), strict=True))
STEPS_A_CYCLE = 2  # of physics, for each new target that the servos are given
CYCLE_S = STEPS_A_CYCLE * STEP_S
SETTLE_S = 1.0  # after the last path ends, by when all is at rest


class Body:
    """Nothing runs in the background: whoever looks, or commands, first brings the physics up to date."""

    def __init__(self, now_s: Callable[[], float], scenery: Scenery, pose_rad: Mapping[str, float]) -> None:
        self._now_s, self._lock = now_s, threading.RLock()
        self._cycle = self._cycle_at(now_s())
        self._paths = {name: ([now_s()], [float(pose_rad[name])]) for name in JOINT_LIMITS}
        self._furnish(scenery, [pose_rad[name] for name in JOINT_LIMITS])

    @contextmanager
    def now(self) -> Iterator[tuple[mujoco.MjModel, mujoco.MjData]]:
        with self._lock:
            cycle = self._cycle_at(self._now_s())
            last_moved_s = max(self._furnished_s, *(times_s[-1] for times_s, _ in self._paths.values()))
            times_s = CYCLE_S * np.arange(self._cycle, min(cycle, self._cycle_at(last_moved_s + SETTLE_S)))
            if len(times_s):
                middles_s = times_s + CYCLE_S / 2
                paths_rad = [np.interp(middles_s, *path) for path in self._paths.values()]
                for targets_rad in np.transpose(paths_rad):
                    self._data.ctrl = targets_rad
                    mujoco.mj_step(self._model, self._data, STEPS_A_CYCLE)
                mujoco.mj_kinematics(self._model, self._data)  # a step leaves the shapes one step behind
            self._cycle = cycle
            yield self._model, self._data

    def set_scenery(self, scenery: Scenery) -> None:
        with self.now():
            self._furnish(scenery, list(self.angles_rad().values()))

    def angles_rad(self) -> dict[str, float]:
        with self.now() as (_, data):
            return dict(zip(JOINT_LIMITS, data.qpos.tolist(), strict=False))

    def commanded_rad(self) -> dict[str, float]:
        with self._lock:
            return {name: float(np.interp(self._now_s(), *path)) for name, path in self._paths.items()}

    def places_m(self) -> list[list[float]]:
        """Of each cube's middle: x, y and z."""
        with self.now() as (_, data):
            places: list[list[float]] = data.qpos[len(JOINT_LIMITS) :].reshape(-1, 7)[:, :3].tolist()
            return places

    def drive(self, targets_rad: Mapping[str, float], speed_share: float) -> None:
        """Move by motor, each joint at this share of its own top speed."""
        with self.now():
            now_s = self._now_s()
            for name, target_rad in targets_rad.items():
                start_rad, end_rad = float(np.interp(now_s, *self._paths[name])), _limited(name, target_rad)
                duration_s = abs(end_rad - start_rad) / (speed_share * JOINT_LIMITS[name][2])
                self._paths[name] = ([now_s, now_s + duration_s], [start_rad, end_rad])

    def guide(self, keyframes: Sequence[tuple[float, Mapping[str, float]]]) -> None:
        """Move as a person's hand would move the robot, through (seconds from now, angles by name)."""
        with self.now():
            now_s, angles = self._now_s(), self.angles_rad()
            for name in {name for _, pose in keyframes for name in pose}:
                points = [(now_s + t, _limited(name, pose[name])) for t, pose in keyframes if name in pose]
                self._paths[name] = (
                    [now_s, *(t for t, _ in points)],
                    [angles[name], *(a for _, a in points)],
                )

    def _furnish(self, scenery: Scenery, angles_rad: Sequence[float]) -> None:
        self.scenery, self._furnished_s = scenery, self._now_s()
        self._model = build(scenery)
        self._data = mujoco.MjData(self._model)
        self._data.qpos[: len(angles_rad)] = angles_rad
        mujoco.mj_kinematics(self._model, self._data)

    @staticmethod
    def _cycle_at(time_s: float) -> int:
        return math.floor(time_s / CYCLE_S + 1e-6)


def _limited(name: str, angle_rad: float) -> float:
    low, high, _ = JOINT_LIMITS[name]
    return min(max(angle_rad, low), high)
