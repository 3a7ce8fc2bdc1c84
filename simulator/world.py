"""The robot at a table with two cubes, and a schematic picture of what its camera sees."""

import math
import time
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from .body import Body

COLOURS_RGB = {"red": (200, 40, 40), "green": (40, 170, 70), "yellow": (220, 200, 50)}
TABLE_RGB, ARM_RGB = (150, 130, 105), (235, 235, 240)
ENCODER_STEP_RAD = 2 * math.pi / 4096
PIXEL_NOISE = 2.0


class World:
    def __init__(self, now_s: Callable[[], float] = time.monotonic, seed: int = 0) -> None:
        self.now_s = now_s
        self.body = Body(now_s)
        self.cubes = ("red", "green")  # left, right
        self._random = np.random.default_rng(seed)

    def sensed_angles_rad(self) -> dict[str, float]:
        """As the joints' 12-bit encoders read them."""
        return {
            name: round(a / ENCODER_STEP_RAD) * ENCODER_STEP_RAD for name, a in self.body.angles_rad().items()
        }

    def picture(self, height: int, width: int) -> NDArray[np.uint8]:
        """(height, width, 3) RGB: the table from above, with each arm reaching in from the bottom edge."""
        image = np.full((height, width, 3), TABLE_RGB, np.uint8)
        angles = self.body.angles_rad()

        def pixel(across: float, up: float) -> tuple[int, int]:
            return round(across * width), round((1 - up) * height)

        for side, across, colour in zip("LR", (0.3, 0.7), self.cubes, strict=True):
            cv2.rectangle(
                image, pixel(across - 0.07, 0.7), pixel(across + 0.07, 0.52), COLOURS_RGB[colour], -1
            )
            reach = 0.55 * math.cos(angles[f"{side}ShoulderPitch"])
            hand = pixel(across - reach * math.sin(angles[f"{side}ShoulderRoll"]), reach)
            cv2.line(image, pixel(across, 0), hand, ARM_RGB, max(1, width // 20))
        return np.clip(image + self._random.normal(0, PIXEL_NOISE, image.shape), 0, 255).astype(np.uint8)
