"""Keeping Ctrl-C, `kill` and a closed terminal from cutting short what must be finished."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def noting_signals(on_signal: Callable[[], None] = lambda: None) -> Iterator[list[int]]:
    """Within the block they raise nothing. Yields those that have come."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        received.append(number)
        on_signal()

    numbers: list[int] = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as nohup leaves it
        numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that comes within the block takes effect at its end."""
    with noting_signals() as received:
        yield
    if received:
        signal.raise_signal(received[0])
