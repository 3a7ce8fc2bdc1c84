"""Recording takes of one sentence into a store."""

import os
from collections.abc import Callable, Iterator

from ..storage import Labels, open_or_create_store
from .recorder import TakeError, record_take
from .robot import Robot

PERIOD_S = 0.3
TRIES = 3


def collect(
    robot: Robot,
    store_path: str | os.PathLike[str],
    labels: Labels,
    steps: int,
    takes: int = 1,
    period_s: float = PERIOD_S,
    before_take: Callable[[int], None] = lambda take: None,
    on_rejected: Callable[[TakeError], None] = lambda error: None,
) -> Iterator[str]:
    """Yield each take's id once it is safely on disk. A spoilt take is offered again."""
    # Opened first, so that nobody performs a take that the store would refuse.
    store = open_or_create_store(store_path, robot.signature(period_s, robot.sense().head_rad))
    for take in range(1, takes + 1):
        for tries in range(1, TRIES + 1):
            before_take(take)
            try:
                recording = record_take(robot, steps, period_s, labels)
                break
            except TakeError as error:
                if tries == TRIES:
                    raise TakeError(f"Take {take} was spoilt {TRIES} times running. {error}") from error
                on_rejected(error)
        yield store.add(recording)
