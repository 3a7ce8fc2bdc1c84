"""Serving a simulated world over the real qi protocol, on loopback only."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ..core import PraeError
from .world import World


class SimulatorError(PraeError):
    """The simulator cannot start."""


@contextmanager
def serve(world: World, port: int = 0) -> Iterator[int]:
    """Yields the port, which is a free one if 0 was asked for."""
    os.environ.setdefault("QI_LOG_LEVEL", "silent")  # qi logs to standard output
    try:
        import qi
    except ImportError as error:
        raise SimulatorError("The simulator needs the qi package: `pip install qi`.") from error
    from .services import Motion, Scene, VideoDevice

    with closing(qi.Session()) as session:
        try:
            session.listenStandalone(f"tcp://127.0.0.1:{port}")
        except RuntimeError as error:
            raise SimulatorError(
                f"Cannot listen on port {port} ({error}). Choose another with --port."
            ) from error
        # First, so that no client can find a camera and take the robot for a real one.
        session.registerService("PraeSimulator", Scene(world))
        session.registerService("ALMotion", Motion(world))
        session.registerService("ALVideoDevice", VideoDevice(world))
        yield int(str(session.endpoints()[0]).rpartition(":")[2].partition("/")[0])
