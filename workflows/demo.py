"""The demo's task, recorded from the simulator through the real collector.

A scripted hand guides an arm to touch or wave at one of two cubes. The sentence names the cube's colour, so
only the camera can tell the robot which arm to use.
"""

import random
from collections.abc import Iterator
from itertools import permutations, product
from pathlib import Path

from ..collector import Desk, LockstepClock, Pattern, Plan, Prompt, collect, open_robot
from ..collector.plan import PERIOD_S
from ..simulator import World, serve
from ..simulator.body import REST_RAD
from ..storage import Labels

SCENES = list(permutations(("red", "green", "yellow"), 2))
STEPS = {"slowly": 16, "fast": 10}
TAKES = 2
HAND_NOISE_RAD = 0.02

# For the left arm: (share of the motion's time, shoulder pitch, shoulder roll, elbow roll).
GESTURES = {
    "touch": [(0.4, 0.2, 0.0, -0.1), (0.6, 0.3, 0.0, -0.1)],
    "greet": [(0.3, -0.4, 0.3, -1.2), (0.5, -0.4, 0.9, -0.4), (0.7, -0.4, 0.3, -1.2)],
}
PATTERNS = list(product(SCENES, "LR", GESTURES, STEPS))
HELD_OUT = PATTERNS[1::9]  # one in each scene, and no motion twice
EPISODE_COUNT = len(PATTERNS) * TAKES


def record(store_path: Path, seed: int = 0) -> Iterator[str]:
    """Record every pattern, yielding each episode's id."""
    clock, noise = LockstepClock(), random.Random(seed)
    world = World(clock.now_s, seed)
    patterns, gestures = [], {}
    for cubes, side, verb, adverb in PATTERNS:
        labels = Labels(
            sentences=(f"{verb} {cubes['LR'.index(side)]} {adverb}",),
            split="test" if (cubes, side, verb, adverb) in HELD_OUT else "train",
            scene="+".join(cubes),
            motion=f"{verb}-{side}-{adverb}".upper(),
        )
        patterns.append(Pattern(labels, is_guided=True, steps=STEPS[adverb]))
        gestures[labels.motion] = (side, verb, (STEPS[adverb] - 1) * PERIOD_S)

    def guide_the_arm(prompt: Prompt) -> None:
        if prompt.phase == "recording" and prompt.pattern is not None:
            world.body.guide(_keyframes(*gestures[prompt.pattern.labels.motion], noise))

    desk = Desk(is_attended=False)
    desk.on_prompt = guide_the_arm
    with serve(world) as port, open_robot("127.0.0.1", port, clock, "prae demo") as robot:
        yield from collect(robot, Plan(tuple(patterns), TAKES), store_path, desk)


def _keyframes(
    side: str, verb: str, duration_s: float, noise: random.Random
) -> list[tuple[float, dict[str, float]]]:
    names = [f"{side}{joint}" for joint in ("ShoulderPitch", "ShoulderRoll", "ElbowRoll")]
    mirror = (1, 1, 1) if side == "L" else (1, -1, -1)
    keyframes = [
        (
            share * duration_s,
            {n: noise.gauss(m * a, HAND_NOISE_RAD) for n, m, a in zip(names, mirror, angles, strict=True)},
        )
        for share, *angles in GESTURES[verb]
    ]
    return [*keyframes, (duration_s, {name: REST_RAD[name] for name in names})]
