"""What can go wrong while recording."""

from ..core import PraeError


class RobotError(PraeError):
    """The robot cannot be reached or used."""


class LinkLostError(RobotError):
    """The robot has gone, or has stopped answering. Connecting again may cure it."""


class RefusedError(RobotError):
    """The robot is there, but lacks this service or method, or would not do it."""


class MotionError(PraeError):
    """Moving is not safe. Someone must look at the robot before it moves again."""


class StoppedError(PraeError):
    """The operator asked for a stop."""


class TakeError(PraeError):
    """This take is spoilt. The next may not be."""


class PlanError(PraeError):
    """A plan cannot be read, or cannot be recorded as asked."""
