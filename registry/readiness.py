"""Finding out at the start, not after an hour of training, that a model could not be registered."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from .errors import RegistryError


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise RegistryError(
            f"{name!r} cannot name a model. Use up to 100 letters, digits, '_', '-' and '.', as in cubes-v2."
        )


@contextmanager
def getting_ready(name: str) -> Iterator[Callable[[], None]]:
    """Import MLflow and make its database, which takes seconds, while the block runs.

    Yields a check that never waits, and raises once this has failed. The block's end waits, and raises too.
    The work begins with the first check, because while it lasts this process does all else at half speed.
    """
    with ThreadPoolExecutor(1) as pool:
        opening = cache(lambda: pool.submit(_open_experiment, name))
        yield lambda: opening().result() if opening().done() else None
        opening().result()


def _open_experiment(name: str) -> None:
    from .publishing import open_experiment

    open_experiment(name)
