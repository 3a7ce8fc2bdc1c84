"""Search over a model's settings with Ray Tune."""

from .job import Tuned, tune
from .search import Trial

__all__ = ["Trial", "Tuned", "tune"]
