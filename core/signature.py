"""The facts that must agree before episodes are mixed, or a model meets data or a robot."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from .errors import PraeError

# A head that nobody moved reads within about a degree. Three degrees shift the image by 8 of 160 pixels.
HEAD_TOLERANCE_RAD = 0.05


class SignatureError(PraeError):
    """Two set-ups differ."""


@dataclass(frozen=True)
class Signature:
    """A recording set-up. `None` means that it has no such thing."""

    joint_names: tuple[str, ...] = ()
    joint_unit: str | None = None  # "rad" from a robot; "scaled" where the source gives no unit
    period_s: float | None = None
    camera: str | None = None
    image_size: tuple[int, int] | None = None  # height, width
    feature_count: int | None = None
    head_pose_rad: tuple[float, float] | None = None  # yaw, pitch
    robot: Literal["real", "simulated", "unknown"] = "unknown"

    def require(self, other: "Signature", *, mine: str, theirs: str) -> None:
        """Raise, naming every difference, unless `other` is the same set-up."""
        differences = [
            f"{name} is {getattr(other, name)!r}, not {getattr(self, name)!r}"
            for name in (field.name for field in fields(self))
            if not _agree(name, getattr(self, name), getattr(other, name))
        ]
        if differences:
            raise SignatureError(f"{theirs} does not match {mine}: {'; '.join(differences)}.")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Signature":
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in record.items()}
        return cls(**values)


def same_head_pose(one_rad: Iterable[float], other_rad: Iterable[float]) -> bool:
    """Of two (yaw, pitch). A pose that could not be read, and so is NaN, is the same as none."""
    return math.dist(one_rad, other_rad) <= HEAD_TOLERANCE_RAD


def _agree(name: str, mine: Any, theirs: Any) -> bool:
    if mine is not None and theirs is not None:
        if name == "head_pose_rad":
            return same_head_pose(mine, theirs)
        if name == "period_s":
            return math.isclose(mine, theirs, rel_tol=1e-6)
    return bool(mine == theirs)
