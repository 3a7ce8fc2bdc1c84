"""The parts of NAOqi's ALMotion and ALVideoDevice that prae uses. Method names are NAOqi's."""

import math
from dataclasses import dataclass
from typing import Any

import qi

from .body import JOINT_LIMITS
from .world import World

CHAINS = {
    "Head": [name for name in JOINT_LIMITS if name.startswith("Head")],
    "LArm": [name for name in JOINT_LIMITS if name.startswith("L")],
    "RArm": [name for name in JOINT_LIMITS if name.startswith("R")],
    "Body": list(JOINT_LIMITS),
}
SIZES = {0: (120, 160), 1: (240, 320), 2: (480, 640)}  # by NAOqi's number for a resolution
RGB, BGR = 11, 13
HANDLES_A_NAME = 6
HALF_VIEW_RAD = (math.radians(60.9 / 2), math.radians(47.6 / 2))


class Motion:
    def __init__(self, world: World) -> None:
        self._world = world

    def getAngles(self, names: str | list[str], use_sensors: bool) -> list[float]:
        angles = self._world.sensed_angles_rad() if use_sensors else self._world.body.angles_rad()
        return [angles[name] for name in _joints(names)]

    def setAngles(self, names: str | list[str], angles_rad: float | list[float], speed_share: float) -> None:
        if not 0 < speed_share <= 1:
            raise ValueError("The speed must be a fraction above 0 and at most 1.")
        for name, angle_rad in _for_each_joint(names, angles_rad).items():
            self._world.body.drive(name, angle_rad, speed_share)

    def getStiffnesses(self, names: str | list[str]) -> list[float]:
        return [self._world.body.stiffness[name] for name in _joints(names)]

    def setStiffnesses(self, names: str | list[str], stiffnesses: float | list[float]) -> None:
        self._world.body.stiffness.update(_for_each_joint(names, stiffnesses))


@dataclass
class _Subscription:
    camera: int
    resolution: int
    colour: int
    frames_a_second: int
    last_reply: tuple[Any, ...] = ()


class VideoDevice:
    def __init__(self, world: World) -> None:
        self._world = world
        self._subscriptions: dict[str, _Subscription] = {}

    def subscribeCamera(self, name: str, camera: int, resolution: int, colour: int, rate: int) -> str:
        """A handle, or "" on failure. As on a real NAO, it outlives its client."""
        free = [f"{name}_{n}" for n in range(HANDLES_A_NAME) if f"{name}_{n}" not in self._subscriptions]
        if not free or camera not in (0, 1) or resolution not in SIZES or colour not in (RGB, BGR):
            return ""
        self._subscriptions[free[0]] = _Subscription(camera, resolution, colour, min(max(rate, 1), 30))
        return free[0]

    def getSubscribers(self) -> list[str]:
        return list(self._subscriptions)

    def unsubscribe(self, handle: str) -> bool:
        return self._subscriptions.pop(handle, None) is not None

    # Without a declared type, qi would send the pixels as text. The + allows None.
    @qi.bind("+(iiiiiiriffff)", [qi.String])  # type: ignore[untyped-decorator]
    def getImageRemote(self, handle: str) -> tuple[Any, ...] | None:
        if (subscription := self._subscriptions.get(handle)) is None:
            return None
        rate = subscription.frames_a_second
        stamp = divmod(math.floor(self._world.now_s() * rate) * 1_000_000 // rate, 1_000_000)
        if subscription.last_reply[4:6] != stamp:
            height, width = SIZES[subscription.resolution]
            picture = self._world.picture(height, width)
            pixels = (picture if subscription.colour == RGB else picture[:, :, ::-1]).tobytes()
            across, down = HALF_VIEW_RAD
            header = (width, height, 3, subscription.colour, *stamp)
            subscription.last_reply = (*header, pixels, subscription.camera, across, -down, -across, down)
        return subscription.last_reply


class Scene:
    """Served as PraeSimulator, whose presence marks recordings as simulated."""

    def __init__(self, world: World) -> None:
        self._world = world

    def getCubes(self) -> list[str]:
        return list(self._world.cubes)


def _joints(names: str | list[str]) -> list[str]:
    asked = [names] if isinstance(names, str) else names
    joints = [joint for name in asked for joint in CHAINS.get(name, [name])]
    if unknown := [joint for joint in joints if joint not in JOINT_LIMITS]:
        raise ValueError(f"Unknown joint {unknown[0]!r}.")
    return joints


def _for_each_joint(names: str | list[str], values: float | list[float]) -> dict[str, float]:
    joints = _joints(names)
    return dict(zip(joints, values if isinstance(values, list) else [values] * len(joints), strict=True))
