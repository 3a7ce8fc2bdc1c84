"""The robot at a table with two cubes, and a schematic picture of what its camera sees."""

import math
import time
from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from .body import JOINT_LIMITS, REST_RAD, Body
from .faults import Faults

COLOURS_RGB = {"red": (200, 40, 40), "green": (40, 170, 70), "yellow": (220, 200, 50)}
TABLE_RGB, ARM_RGB = (150, 130, 105), (235, 235, 240)
ENCODER_STEP_RAD = 2 * math.pi / 4096
PIXEL_NOISE = 2.0
TOP_CAMERA_SHIFT = 0.4  # of the picture's height: it looks further out, so all that is near lies lower

# What Autonomous Life turns on, with the joint that each sways and by how much (rad).
HABITS = {
    "BasicAwareness": ("HeadYaw", 0.5),
    "breath LArm": ("LShoulderRoll", 0.06),
    "breath RArm": ("RShoulderRoll", 0.06),
}
SWAY_PERIOD_S = 4.0


class World:
    def __init__(
        self,
        now_s: Callable[[], float] = time.monotonic,
        seed: int = 0,
        *,
        model: Literal["v5", "v6"] = "v5",
        wait_until: Callable[[float], None] | None = None,
    ) -> None:
        """With `wait_until`, a collector in another process keeps in step with this clock."""
        self.now_s, self.wait_until, self.model = now_s, wait_until, model
        self.faults = Faults()
        self.body = Body(now_s)
        self.cubes = ("red", "green")  # left, right
        self.light = 1.0
        self.head_is_touched = False
        self.has_crouched = False
        self.protected_arms = {"LArm": True, "RArm": True}
        self._stiffness = dict.fromkeys(JOINT_LIMITS, 0.0)
        self._habits: dict[str, bool] = {}
        self._was_alive = False
        self._random = np.random.default_rng(seed)

    def stiffness(self) -> dict[str, float]:
        """By joint, to read or to change."""
        self._follow_life()
        return dict.fromkeys(JOINT_LIMITS, 0.0) if self.faults.zero_stiffness else self._stiffness

    def habits(self) -> dict[str, bool]:
        """Whether each thing that the robot does by itself is on, to read or to change."""
        self._follow_life()
        return self._habits

    def crouch(self) -> None:
        self.has_crouched = True
        self.body.guide([(1.0, REST_RAD)])
        self.stiffness().update(dict.fromkeys(JOINT_LIMITS, 0.0))

    def angles_rad(self) -> dict[str, float]:
        angles = self.body.angles_rad()
        for habit, (joint, sway_rad) in HABITS.items():
            if self.habits().get(habit) and self.stiffness()[joint]:
                angles[joint] += sway_rad * math.sin(2 * math.pi * self.now_s() / SWAY_PERIOD_S)
        return angles

    def sensed_angles_rad(self) -> dict[str, float]:
        """As the joints' 12-bit encoders read them."""
        return {name: round(a / ENCODER_STEP_RAD) * ENCODER_STEP_RAD for name, a in self.angles_rad().items()}

    def picture(self, height: int, width: int, is_top: bool, exposure: float) -> NDArray[np.uint8]:
        """(height, width, 3) RGB: the table from above, with each arm reaching in from the bottom edge."""
        image = np.full((height, width, 3), TABLE_RGB, np.uint8)
        angles = self.angles_rad()

        def pixel(across: float, up: float) -> tuple[int, int]:
            return round(across * width), round((1 - up + is_top * TOP_CAMERA_SHIFT) * height)

        for side, across, colour in zip("LR", (0.3, 0.7), self.cubes, strict=True):
            cv2.rectangle(
                image, pixel(across - 0.07, 0.7), pixel(across + 0.07, 0.52), COLOURS_RGB[colour], -1
            )
            reach = 0.55 * math.cos(angles[f"{side}ShoulderPitch"])
            hand = pixel(across - reach * math.sin(angles[f"{side}ShoulderRoll"]), reach)
            cv2.line(image, pixel(across, 0), hand, ARM_RGB, max(1, width // 20))
        noise = PIXEL_NOISE * self._random.standard_normal(image.shape, np.float32)
        return np.asarray(np.clip(image * np.float32(self.light * exposure) + noise, 0, 255), np.uint8)

    def _follow_life(self) -> None:
        if self.faults.alive != self._was_alive:
            self._was_alive = self.faults.alive
            self._habits.update(dict.fromkeys(HABITS, self.faults.alive))
            if self.faults.alive:
                self._stiffness.update(dict.fromkeys(JOINT_LIMITS, 1.0))
