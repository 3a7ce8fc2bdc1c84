"""The settings that a search varies. The ranges hold both the default and the paper's values."""

from collections.abc import Collection
from typing import Any

from ray import tune


def search_space(fixed: Collection[str]) -> dict[str, Any]:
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
    return {name: domain for name, domain in space.items() if name not in fixed}
