"""Working through many requests or disk writes, several at once."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WRITERS = 16  # episodes saved at once: a disk commits many syncs together, and a bucket is far away


def in_threads(
    job: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """Do as `map` does, only a few items ahead, so an error or Ctrl-C soon ends it and memory is bounded."""
    if threads <= 1:
        yield from map(job, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(job, item))
            if len(running) == threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
