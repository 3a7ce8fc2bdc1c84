"""The head and arms: joint limits, and movement towards a target."""

import threading
from collections.abc import Callable, Mapping, Sequence

import numpy as np

# Least angle, greatest angle (rad) and top speed (rad/s) of a NAO V5.
JOINT_LIMITS = {
    "HeadYaw": (-2.0857, 2.0857, 8.27),
    "HeadPitch": (-0.6720, 0.5149, 7.19),
    "LShoulderPitch": (-2.0857, 2.0857, 8.27),
    "LShoulderRoll": (-0.3142, 1.3265, 7.19),
    "LElbowYaw": (-2.0857, 2.0857, 8.27),
    "LElbowRoll": (-1.5446, -0.0349, 7.19),
    "LWristYaw": (-1.8238, 1.8238, 24.62),
    "RShoulderPitch": (-2.0857, 2.0857, 8.27),
    "RShoulderRoll": (-1.3265, 0.3142, 7.19),
    "RElbowYaw": (-2.0857, 2.0857, 8.27),
    "RElbowRoll": (0.0349, 1.5446, 7.19),
    "RWristYaw": (-1.8238, 1.8238, 24.62),
}
REST_RAD = dict(zip(JOINT_LIMITS, (0, 0.2, 1.2, 0.3, -1.2, -0.6, 0, 1.2, -0.3, 1.2, 0.6, 0), strict=True))


class Body:
    """Each joint follows a path of (time, angle) points, so its angle is a function of the clock alone."""

    def __init__(self, now_s: Callable[[], float]) -> None:
        self._now_s = now_s
        self._lock = threading.Lock()
        self._paths = {name: ([now_s()], [float(angle)]) for name, angle in REST_RAD.items()}

    def angles_rad(self) -> dict[str, float]:
        with self._lock:
            now_s = self._now_s()
            return {name: float(np.interp(now_s, *path)) for name, path in self._paths.items()}

    def drive(self, targets_rad: Mapping[str, float], speed_share: float) -> None:
        """Move by motor, each joint at this share of its own top speed."""
        angles = self.angles_rad()
        self.guide(
            [
                (
                    abs(_limited(name, target) - angles[name]) / (speed_share * JOINT_LIMITS[name][2]),
                    {name: target},
                )
                for name, target in targets_rad.items()
            ]
        )

    def guide(self, keyframes: Sequence[tuple[float, Mapping[str, float]]]) -> None:
        """Move as a person's hand would move the robot, through (seconds from now, angles by name)."""
        angles = self.angles_rad()
        with self._lock:
            now_s = self._now_s()
            for name in {name for _, pose in keyframes for name in pose}:
                points = [(now_s + t, _limited(name, pose[name])) for t, pose in keyframes if name in pose]
                self._paths[name] = (
                    [now_s, *(t for t, _ in points)],
                    [angles[name], *(a for _, a in points)],
                )


def _limited(name: str, angle_rad: float) -> float:
    low, high, _ = JOINT_LIMITS[name]
    return min(max(angle_rad, low), high)
