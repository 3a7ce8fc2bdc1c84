"""Finding out, before a day of recording, what would spoil it."""

from .computer import check_computer
from .robot import check_robot

__all__ = ["check_computer", "check_robot"]
