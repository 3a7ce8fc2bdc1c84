"""A clock that runs faster or slower than real time, and that a collector can keep in step with."""

import time

LEASE_S = 2.0


class PacedClock:
    """While someone keeps waiting on it, time passes only in those waits, so no tick can be missed.

    Left alone for LEASE_S, it runs freely.
    """

    def __init__(self, speed: float) -> None:
        self._speed = speed
        self._held = (0.0, time.monotonic() - LEASE_S)  # a simulated time, and when it was reached

    def now_s(self) -> float:
        held_s, since_s = self._held
        return held_s + max(time.monotonic() - since_s - LEASE_S, 0) * self._speed

    def wait_until(self, deadline_s: float) -> None:
        now_s = self.now_s()
        wake_s = self._held[1] + (deadline_s - now_s) / self._speed
        self._held = (now_s, max(wake_s, time.monotonic()))
        time.sleep(max(wake_s - time.monotonic(), 0))
        self._held = (max(now_s, deadline_s), time.monotonic())
