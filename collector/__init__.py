"""The link to a NAO, safe motion, plans and recording. It imports neither torch, Ray nor MLflow."""

from .beat import Beat
from .clock import Clock, HostClock, LockstepClock
from .desk import Action, Desk, Prompt
from .errors import LinkLostError, MotionError, PlanError, RobotError, StoppedError, TakeError
from .link import Login
from .mover import Mover
from .plan import Pattern, Plan
from .plan_file import read_plan
from .recorder import record_take
from .robot import Robot, open_robot
from .session import collect
from .trajectory import Trajectory

__all__ = [
    "Action",
    "Beat",
    "Clock",
    "Desk",
    "HostClock",
    "LinkLostError",
    "LockstepClock",
    "Login",
    "MotionError",
    "Mover",
    "Pattern",
    "Plan",
    "PlanError",
    "Prompt",
    "Robot",
    "RobotError",
    "StoppedError",
    "TakeError",
    "Trajectory",
    "collect",
    "open_robot",
    "read_plan",
    "record_take",
]
