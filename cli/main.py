"""The entry point. It imports next to nothing itself, so that Ctrl-C is handled from the first moment."""

import atexit
import gc
import os
import signal
import stat
import sys


def main() -> None:
    # Searching torch, Ray and MLflow for garbage, as they load and at exit, takes seconds.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    atexit.register(_drop_unwritable_output)
    interruptions = []

    def interrupt(number: int, frame: object) -> None:
        interruptions.append(number)
        raise KeyboardInterrupt

    # A closed terminal or a `kill` ends a command as Ctrl-C does: robots are left safe, and Ray stops.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    try:
        from ..core import GOMP_SPINCOUNT
        from .commands import run

        os.environ.setdefault("GOMP_SPINCOUNT", GOMP_SPINCOUNT)
        sys.exit(run())
    except (KeyboardInterrupt, Exception) as error:
        # A library that is interrupted as it loads may raise an error of its own instead.
        if isinstance(error, Exception) and not interruptions:
            raise
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # another then ends Python's own clean-up, in silence
        print("Interrupted. All that was saved is kept.", file=sys.stderr)
        sys.exit(130)


def _drop_unwritable_output() -> None:
    """Python would turn the exit code into 120 if it could not flush to a terminal that has hung up."""
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream and not stream.closed:
                stream.flush()
        except OSError:
            if stat.S_ISCHR(os.fstat(stream.fileno()).st_mode):  # output lost to a full disk stays an error
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
