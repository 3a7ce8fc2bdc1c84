"""What to do with an unfinished run whose inputs differ. Submitting a job checks it too, without torch."""

from typing import Literal

from ...core import PraeError

IfChanged = Literal["refuse", "resume", "restart"]


def if_changed_by(resume: bool, restart: bool) -> IfChanged:
    """Return what these two options ask for."""
    if resume and restart:
        raise PraeError("Give --resume or --restart, not both.")
    return "resume" if resume else "restart" if restart else "refuse"
