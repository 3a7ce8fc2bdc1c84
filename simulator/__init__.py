"""A NAO behind real qi services. It is kinematic: its arms pass through the cubes that its camera shows."""

from .body import JOINT_LIMITS, Body
from .server import SimulatorError, serve
from .world import World

__all__ = ["JOINT_LIMITS", "Body", "SimulatorError", "World", "serve"]
