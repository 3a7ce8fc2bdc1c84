"""A NAO behind real qi services. It is kinematic: its arms pass through the cubes that its camera shows."""

from .body import JOINT_LIMITS, Body
from .faults import NETWORK_FAULTS, Faults, SimulatorError, Timetable, parse_fault
from .pacing import PacedClock
from .server import serve
from .world import World

__all__ = [
    "JOINT_LIMITS",
    "NETWORK_FAULTS",
    "Body",
    "Faults",
    "PacedClock",
    "SimulatorError",
    "Timetable",
    "World",
    "parse_fault",
    "serve",
]
