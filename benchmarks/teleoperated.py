"""How near a model comes to unseen takes of a real, teleoperated robot, beside replaying one typical take.

    python benchmarks/teleoperated.py STORE [--seeds 0 1 2] [--set frame_encoder=none]

STORE is an imported LeRobot set with video. Every fifth take is held out. An error is the root mean square
over joints, in their unit, along the path that dynamic time warping finds, and then the mean over those
takes. The model is given a take's first posture and first frame. A refusal is forced, and counted.
"""

import argparse
from collections.abc import Sequence

import numpy as np
from dtaidistance.dtw import best_path
from dtaidistance.dtw_ndim import warping_paths_fast
from fitting import fit, print_row, selection_of
from numpy.typing import NDArray

from prae.evaluation.selection import joints_of
from prae.trainer.settings import make_config, parse_settings

HELD_OUT_EVERY = 5


def squared_errors(motion: NDArray, take: NDArray) -> NDArray:
    """Return each joint's mean along the warping path."""
    _, costs = warping_paths_fast(motion.astype(float), take.astype(float))
    rows, columns = np.transpose(best_path(costs))
    return np.square(motion[rows] - take[columns]).mean(axis=0)


def aligned_error(motion: NDArray, take: NDArray) -> float:
    return float(np.sqrt(squared_errors(motion, take).mean()))


def errors(motions: Sequence[NDArray], takes: Sequence[NDArray]) -> NDArray:
    """Return the error of each motion against each take."""
    return np.array([[aligned_error(motion, take) for take in takes] for motion in motions])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    selection = selection_of(options.store)
    episodes = sorted(selection.episodes, key=lambda each: each.added_ns)
    tried = episodes[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]
    training = [episode for episode in episodes if episode not in tried]
    known, unseen = ([joints_of(episode) for episode in each] for each in (training, tried))

    print_row("Motion", "Aligned error", "Refused")
    typical, replayed = errors(known, known).sum(axis=1).argmin(), errors(known, unseen)
    print_row("Standing still", f"{np.mean([aligned_error(take[:1], take) for take in unseen]):.4f}", "")
    print_row("The most typical training take", f"{replayed[typical].mean():.4f}", "")
    nearest = [np.argmin([np.linalg.norm(each[0] - take[0]) for each in known]) for take in unseen]
    print_row("The training take that starts nearest", f"{replayed[nearest].diagonal().mean():.4f}", "")
    print_row("The best training take, chosen with hindsight", f"{replayed.min(axis=0).mean():.4f}", "")
    for seed in options.seeds:
        config = make_config("camera", overrides=parse_settings(options.set) | {"seed": seed})
        model, _ = fit(training, selection, config)
        orders = [episode.sentences[0] for episode in tried]
        views = [episode.read("frames")[:1] if model.vision == "frames" else None for episode in tried]
        made = model.act_all(orders, [take[0] for take in unseen], views, force=True)
        refused = sum(map(bool, model.refusals(orders, views)))
        squares = np.array([*map(squared_errors, made, unseen)])  # (takes, joints)
        error = np.sqrt(squares.mean(axis=1)).mean()
        print_row(" ".join([*options.set, f"seed {seed}"]), f"{error:.4f}", f"{refused}/{len(tried)}")
        by_joint = squares.sum(axis=0)
        shares = sorted(
            zip(by_joint / by_joint.sum(), model.signature.joint_names, strict=True), reverse=True
        )
        print("Shares of the squared error:", ", ".join(f"{name} {share:.0%}" for share, name in shares))


if __name__ == "__main__":
    main()
