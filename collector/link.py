"""A qi session with a deadline on every call. Without one, a frozen robot hangs its caller for good."""

import os
import time
from typing import Any

from ..core import PraeError

DEADLINE_S = 5.0
SLICE_MS = 50  # Python handles Ctrl-C only between waits


class RobotError(PraeError):
    """The robot cannot be reached or used."""


class Link:
    def __init__(self, host: str, port: int) -> None:
        os.environ.setdefault("QI_LOG_LEVEL", "silent")  # qi logs to standard output
        try:
            import qi
        except ImportError as error:
            raise RobotError(
                "Talking to a robot needs the qi package: `pip install qi`. It exists for Linux on x86-64, "
                "and for macOS on Apple silicon with Python 3.12."
            ) from error
        self.url = f"tcp://{host}:{port}"
        self._session = qi.Session()
        self._services: dict[str, Any] = {}
        try:
            self.wait(self._session.connect(self.url, _async=True), "connecting")
        except RobotError as error:
            self.close()
            raise RobotError(
                f"{error} Is the robot on and on this network? Its chest button makes it say its address. "
                "`prae sim` serves a simulated one."
            ) from error

    def service_names(self) -> list[str]:
        return [info["name"] for info in self.wait(self._session.services(_async=True), "listing services")]

    def send(self, service: str, method: str, *arguments: Any) -> Any:
        """Start a call and return its future, for `wait`."""
        if service not in self._services:
            self._services[service] = self.wait(
                self._session.service(service, _async=True), f"finding {service}"
            )
        try:
            return getattr(self._services[service], method)(*arguments, _async=True)
        except (RuntimeError, AttributeError) as error:
            raise self._failure(f"calling {service}.{method}", str(error)) from error

    def call(self, service: str, method: str, *arguments: Any) -> Any:
        return self.wait(self.send(service, method, *arguments), f"calling {service}.{method}")

    def wait(self, future: Any, doing: str) -> Any:
        deadline_s = time.monotonic() + DEADLINE_S
        while not future.isFinished():
            if time.monotonic() > deadline_s:
                raise self._failure(doing, f"no answer in {DEADLINE_S:g} s")
            future.wait(SLICE_MS)
        try:
            return future.value()
        except RuntimeError as error:
            raise self._failure(doing, str(error)) from error

    def close(self) -> None:
        self._session.close()

    def _failure(self, doing: str, cause: str) -> RobotError:
        return RobotError(f"Robot {self.url}, {doing}: {' '.join(cause.split()).rstrip('.')}.")
