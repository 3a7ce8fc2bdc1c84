"""The joints that prae reads and moves. A V5 and a V6 have the same limits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Angles = NDArray[np.float64]

# Least angle, greatest angle (rad) and the motor's top speed (rad/s).
LIMITS = {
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
    "HeadYaw": (-2.0857, 2.0857, 8.27),
    "HeadPitch": (-0.6720, 0.5149, 7.19),
}
ALL_JOINTS = tuple(LIMITS)
ARM_JOINTS, HEAD_JOINTS = ALL_JOINTS[:10], ALL_JOINTS[10:]

SPEED_LIMIT_RAD_S = 2.0  # for any motion: about a quarter of what the motors can do
SLOW_RAD_S = 0.5  # for ramps and rehearsals


def within_limits(joints: Sequence[str], angles_rad: Angles) -> Angles:
    """The nearest angles, (..., len(joints)), that the joints can reach."""
    least, greatest, _ = np.array([LIMITS[joint] for joint in joints]).T
    return np.asarray(np.clip(angles_rad, least, greatest))
