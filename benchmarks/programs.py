"""Starting prae's commands from a benchmark, as a user would."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PRAE = str(Path(sys.executable).with_name("prae"))
ADDRESS = re.compile(r"127\.0\.0\.1:(\d+)")


@contextmanager
def serving(*arguments: str) -> Iterator[str]:
    """Run a command that serves until it is ended, and yield the port that it says it listens on."""
    command = [PRAE, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield next(found[1] for line in process.stdout if (found := ADDRESS.search(line)))
        finally:
            process.terminate()
