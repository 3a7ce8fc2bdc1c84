"""The link to a NAO, and recording from it. It imports neither torch, Ray nor MLflow."""

from .clock import Clock, HostClock, LockstepClock
from .link import RobotError
from .recorder import TakeError, record_take
from .robot import Robot, open_robot
from .session import collect

__all__ = [
    "Clock",
    "HostClock",
    "LockstepClock",
    "Robot",
    "RobotError",
    "TakeError",
    "collect",
    "open_robot",
    "record_take",
]
