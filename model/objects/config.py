"""Every setting of the multimodal autoencoder and its training."""

from dataclasses import dataclass
from typing import Any

from ..config import ConfigError, TrainingConfig, setting


@dataclass(frozen=True)
class ObjectConfig(TrainingConfig):
    """These are the settings of a model of objects."""

    learning_rate: float = setting(3e-3, "Adam's learning rate", (1e-9, 1e3))
    weight_decay: float = setting(0.05, "Decoupled weight decay, as in AdamW", (0, 100))
    steps: int = setting(2000, "Batches to train on", (1, 100_000_000))

    width: int = setting(16, "Channels of the first convolution", (4, 256), shapes_network=True)
    embedding_size: int = setting(128, "Dimensions of the embedding", (1, 4096), shapes_network=True)

    both: bool = setting(True, "Train on a picture and its words together")
    image_only: bool = setting(True, "Train on a picture alone")
    words_only: bool = setting(True, "Train on words alone")
    exemplars: bool = setting(True, "The target for words alone is the description's most typical picture")

    picture_weight: float = setting(20.0, "Weight of the picture's loss, against the words'", (0, 1e6))
    dropout: float = setting(0.1, "Dropout on the picture's half of the embedding", (0, 0.9))
    word_dropout: float = setting(0.15, "Share of rows whose words, when alone, are only some", (0, 1))
    shift_pixels: int = setting(2, "How far a picture may be shifted", (0, 16))
    light_change: float = setting(0.25, "Deviation of the logarithm of a picture's random brightness", (0, 2))
    new_share: float = setting(0.25, "Share of rows from new episodes, when fine-tuning", (0, 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.both or self.image_only):
            raise ConfigError("At least one of both and image_only must be true, or no picture is ever seen.")


OBJECT_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"word_dropout": 0.0, "shift_pixels": 0, "light_change": 0.0},
    "smoke": {"width": 4, "embedding_size": 16, "batch_size": 8, "steps": 20},
}
