"""What prae senses of a NAO: ten arm joints, the head's angles and the lower camera."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core import Signature
from .clock import Clock
from .link import Link, RobotError
from .ownership import owning, resolve

ARM_JOINTS = tuple(
    side + joint
    for side in "LR"
    for joint in ("ShoulderPitch", "ShoulderRoll", "ElbowYaw", "ElbowRoll", "WristYaw")
)
HEAD_JOINTS = ("HeadYaw", "HeadPitch")
IMAGE_SIZE = (120, 160)

# NAOqi's numbers. Frames refresh no faster than the rate subscribed to, so it is the highest there is.
BOTTOM_CAMERA, RESOLUTION_160_BY_120, RGB, FRAMES_A_SECOND = 1, 0, 11, 30
SUBSCRIBER = "prae_collector"
WARM_UP_S = 0.2  # the first frames after subscribing can show an earlier scene


@dataclass(frozen=True)
class Sample:
    """One reading. Times are the clock's, but for the frame's stamp, which is the robot's."""

    joints_rad: NDArray[np.float64]  # (10,)
    head_rad: NDArray[np.float64]  # (2,)
    frame: NDArray[np.uint8] | None  # (120, 160, 3); None when the camera gave nothing
    frame_stamp_s: float
    sent_s: float
    joints_received_s: float
    frame_received_s: float


class Robot:
    def __init__(self, link: Link, camera_handle: str, clock: Clock) -> None:
        self._link, self._camera_handle, self.clock = link, camera_handle, clock
        self.is_simulated = "PraeSimulator" in link.service_names()

    def sense(self) -> Sample:
        """Joints and frame are asked for together, so that they show the same moment."""
        sent_s = self.clock.now_s()
        angles_future = self._link.send("ALMotion", "getAngles", [*ARM_JOINTS, *HEAD_JOINTS], True)
        image_future = self._link.send("ALVideoDevice", "getImageRemote", self._camera_handle)
        # A missing value becomes NaN, for which the take is rejected.
        angles = np.array(self._link.wait(angles_future, "reading the joints"), np.float64)
        joints_received_s = self.clock.now_s()
        image = self._link.wait(image_future, "reading the camera")
        frame_received_s = self.clock.now_s()
        frame, stamp_s = decode_image(image) if image else (None, np.nan)
        arms, head = np.split(angles, [len(ARM_JOINTS)])
        return Sample(arms, head, frame, stamp_s, sent_s, joints_received_s, frame_received_s)

    def signature(self, period_s: float, head_rad: NDArray[np.float64]) -> Signature:
        return Signature(
            joint_names=ARM_JOINTS,
            joint_unit="rad",
            period_s=period_s,
            camera="bottom",
            image_size=IMAGE_SIZE,
            head_pose_rad=(round(float(head_rad[0]), 3), round(float(head_rad[1]), 3)),
            robot="simulated" if self.is_simulated else "real",
        )


@contextmanager
def open_robot(host: str, port: int, clock: Clock, purpose: str = "prae collect") -> Iterator[Robot]:
    address = resolve(host)
    with owning(address, port, purpose), closing(Link(address, port)) as link:
        # Handles outlive a client that crashed, and the robot has only six for each name.
        for handle in link.call("ALVideoDevice", "getSubscribers"):
            if handle.startswith(SUBSCRIBER):
                link.call("ALVideoDevice", "unsubscribe", handle)
        settings = (BOTTOM_CAMERA, RESOLUTION_160_BY_120, RGB, FRAMES_A_SECOND)
        handle = link.call("ALVideoDevice", "subscribeCamera", SUBSCRIBER, *settings)
        if not handle:
            raise RobotError(f"Robot {link.url} refused its camera. Close other programs that use it.")
        try:
            robot = Robot(link, handle, clock)
            robot.sense()
            clock.wait_until(clock.now_s() + WARM_UP_S)
            yield robot
        finally:
            with suppress(RobotError):  # the next connection clears the handle
                link.call("ALVideoDevice", "unsubscribe", handle)


def decode_image(reply: Any) -> tuple[NDArray[np.uint8], float]:
    """`getImageRemote`'s reply as an RGB frame of IMAGE_SIZE, and its stamp in seconds."""
    width, height, layers, colour, seconds, microseconds, pixels = reply[:7]
    if (layers, colour, len(pixels)) != (3, RGB, width * height * 3):
        raise RobotError(
            f"The camera sent {len(pixels)} bytes in colour space {colour}, not {width} x {height} of RGB."
        )
    frame = np.frombuffer(pixels, np.uint8).reshape(height, width, 3)
    # A V6 may have no 160 x 120 mode, and answer with a larger frame.
    resized = cv2.resize(frame, IMAGE_SIZE[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(resized, np.uint8), seconds + microseconds / 1e6
