"""The settings that a search varies. The ranges hold both the default and the paper's values."""

from collections.abc import Collection
from typing import Any

from ray import tune

from ..model import Config


def search_space(base: Config, fixed: Collection[str]) -> dict[str, Any]:
    """What may vary around `base`, less the settings named in `fixed`."""
    space = {
        "margin": tune.loguniform(0.1, 4),
        "alpha": tune.loguniform(0.1, 10),
        "beta": tune.loguniform(0.5, 200),
        "gamma": tune.loguniform(0.05, 5),
        "cell": tune.choice(["lstm", "peephole_lstm", "gru"]),
        "bidirectional": tune.choice([False, True]),
        # Ray leaves out an integer range's upper end.
        "action_layers": tune.randint(1, 3),
        "action_width": tune.lograndint(48, 161),
        "sentence_width": tune.lograndint(24, 129),
        "latent_size": tune.lograndint(16, 129),
        "learning_rate": tune.loguniform(5e-4, 2e-2),
    }
    # A weight of 0 switches a loss off, which is a choice and not a starting point.
    switched_off = {name for name, value in vars(base).items() if isinstance(value, float) and value == 0}
    return {name: domain for name, domain in space.items() if name not in {*fixed, *switched_off}}
