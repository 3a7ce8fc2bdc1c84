"""Named sets of settings, each as its differences from `Config`'s defaults."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    # Experiment I. Every setting is spelled out, so that it stays put when the defaults move.
    "paper": {
        "cell": "peephole_lstm",
        "bidirectional": False,
        "sentence_layers": 1,
        "sentence_width": 100,
        "action_layers": 2,
        "action_width": 100,
        "latent_size": 100,
        "pooled": False,
        "feed_code": False,
        "clock_size": 0,
        "scene_rank": 0,
        "mix_rank": 0,
        "variational": False,
        "text_encoder": "none",
        "distance": "euclidean",
        "margin": 1.0,
        "alpha": 1.0,
        "beta": 1.0,
        "gamma": 1.0,
        "end_weight": 0.03,
        "kl_weight": 0.001,
        "binding_terms": "both",
        "repel_equal_sentences": True,
        "crossed_share": 0.0,
        "still_share": 0.0,
        "swapped_share": 0.0,
        "vision_noise": 0.0,
        "embedding_noise": 0.1,
        "unpaired_rows": 0,
        "learning_rate": 1e-3,
        "schedule": "constant",
        "weight_decay": 0.0,
        "gradient_limit": 0.0,
        "batch_size": 50,
        "steps": 20_000,
        "seed": 0,
    },
    # Learns next to nothing, in a second: for checking that a set-up works.
    "smoke": {"sentence_width": 16, "action_width": 16, "latent_size": 16, "batch_size": 8, "steps": 20},
}
