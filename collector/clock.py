"""Time is passed in, so that the same code records a real robot and a simulator that runs in lockstep."""

import time
from typing import Protocol


class Clock(Protocol):
    def now_s(self) -> float: ...

    def wait_until(self, deadline_s: float) -> None: ...


class HostClock:
    def now_s(self) -> float:
        return time.monotonic()

    def wait_until(self, deadline_s: float) -> None:
        time.sleep(max(0.0, deadline_s - self.now_s()))


class LockstepClock:
    """Simulated time, which passes only when someone waits for it."""

    def __init__(self) -> None:
        self._now_s = 0.0

    def now_s(self) -> float:
        return self._now_s

    def wait_until(self, deadline_s: float) -> None:
        self._now_s = max(self._now_s, deadline_s)
