"""Recording one take on a fixed beat. Speed is a label, so a take that lost the beat is never kept."""

import math

import numpy as np

from ..core import PraeError
from ..core.signature import HEAD_TOLERANCE_RAD
from ..storage import Labels, Recording
from .robot import Robot, Sample

LATENESS_SHARE = 0.25  # of a period


class TakeError(PraeError):
    """This take is spoilt. The next may not be."""


def record_take(robot: Robot, steps: int, period_s: float, labels: Labels) -> Recording:
    """Ticks fall on deadlines counted from the first, so that a late one does not shift the rest."""
    start_s = robot.clock.now_s()
    samples: list[Sample] = []
    for step in range(steps):
        deadline_s = start_s + step * period_s
        robot.clock.wait_until(deadline_s)
        sample = robot.sense()
        if fault := _fault(sample, samples, deadline_s, period_s):
            raise TakeError(f"At step {step + 1} of {steps}, {fault}.")
        samples.append(sample)

    def column(name: str) -> np.ndarray:
        return np.array([getattr(sample, name) for sample in samples])

    # The joints were read at some time between asking and hearing back.
    times_s = (column("sent_s") + column("joints_received_s")) / 2
    host_times = ("sent_s", "joints_received_s", "frame_received_s")
    return Recording(
        robot.signature(period_s, column("head_rad").mean(axis=0)),
        times_s=times_s - times_s[0],
        joints=column("joints_rad"),
        frames=column("frame"),
        labels=labels,
        measurements={name: column(name) - times_s[0] for name in host_times}
        | {name: column(name) for name in ("frame_stamp_s", "head_rad")},
        source="prae collect",
    )


def _fault(sample: Sample, earlier: list[Sample], deadline_s: float, period_s: float) -> str | None:
    if (late_s := sample.sent_s - deadline_s) > LATENESS_SHARE * period_s:
        return f"the tick came {1e3 * late_s:.0f} ms late (is this computer busy?)"
    if (took_s := sample.frame_received_s - deadline_s) > period_s:
        return f"the robot took {1e3 * took_s:.0f} ms to answer, which is over a period (try a network cable)"
    if not np.isfinite([*sample.joints_rad, *sample.head_rad]).all():
        return "a joint gave no reading"
    if sample.frame is None:
        return "the camera gave no frame"
    if earlier and sample.frame_stamp_s <= earlier[-1].frame_stamp_s:
        return "the camera froze: its frame's stamp did not advance"
    if earlier and math.dist(sample.head_rad, earlier[0].head_rad) > HEAD_TOLERANCE_RAD:
        return "the head moved (turn off Autonomous Life, which follows people)"
    return None
