"""Recording takes of one sentence into a store."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..core import Signature
from ..core.signature import HEAD_TOLERANCE_RAD
from ..storage import Labels, find_store, open_or_create_store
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
    for take in range(1, takes + 1):
        for tries in range(1, TRIES + 1):
            before_take(take)
            try:
                # First, so that nobody performs a take that the store would refuse.
                _check_fits(robot.signature(period_s, robot.sense().head_rad), store_path)
                recording = record_take(robot, steps, period_s, labels)
                _check_fits(recording.signature, store_path)
                break
            except TakeError as error:
                if tries == TRIES:
                    raise TakeError(f"Take {take} was spoilt {TRIES} times running. {error}") from error
                on_rejected(error)
        # A new store takes its signature from the first take that is kept, so until then the head is free.
        yield open_or_create_store(store_path, recording.signature).add(recording)


def _check_fits(signature: Signature, store_path: str | os.PathLike[str]) -> None:
    """The head can be put back between takes. Any other difference ends the session."""
    if (store := find_store(store_path)) is None:
        return
    wanted, found = store.signature.head_pose_rad, signature.head_pose_rad
    store.signature.require(
        replace(signature, head_pose_rad=wanted or found), mine=f"the store {store.path}", theirs="The robot"
    )
    if wanted and found and math.dist(wanted, found) > HEAD_TOLERANCE_RAD:
        raise TakeError(f"The head's yaw and pitch are {found} rad. Turn it back to the store's {wanted}.")
