"""How a setting is declared, and the settings that every kind of model has. A bundle stores them in full."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from ..core import PraeError

Value = TypeVar("Value")


class ConfigError(PraeError):
    """A setting is unknown or out of range."""


def setting(
    default: Value,
    meaning: str,
    bounds: tuple[float, float] | None = None,
    *,
    shapes_network: bool = False,
    shapes_data: bool = False,
    built_in: tuple[str, ...] = (),
) -> Value:
    """Declare a field of a config.

    `bounds` are inclusive. Upper ones are far above any use, and turn a slipped digit into a message. A
    trained model's weights depend on a setting that `shapes_network`, so fine-tuning cannot change it. The
    prepared episodes depend on one that `shapes_data`, so the trials of a search cannot differ in it.
    A setting with `built_in` choices may also name a plugin.
    """
    facts = {
        "meaning": meaning,
        "bounds": bounds,
        "shapes_network": shapes_network,
        "shapes_data": shapes_data,
        "built_in": built_in,
    }
    return field(default=default, metadata=facts)


def settings_that(config: Any, fact: Literal["shapes_network", "shapes_data"]) -> list[str]:
    """Return the names of the config's settings that were declared with this fact."""
    return [each.name for each in fields(config) if each.metadata[fact]]


@dataclass(frozen=True)
class TrainingConfig:
    """These are the settings that the training step needs, for any network."""

    learning_rate: float = setting(5e-3, "Adam's learning rate", (1e-9, 1e3))
    schedule: Literal["constant", "cosine"] = setting(
        "cosine", "`cosine` warms up over 5% of the steps and then decays; `constant` does neither"
    )
    weight_decay: float = setting(0.0, "Decoupled weight decay, as in AdamW", (0, 100))
    gradient_limit: float = setting(
        1.0, "The gradient's norm is clipped to this; 0 for no clipping", (0, 1e6)
    )
    batch_size: int = setting(32, "Rows in each batch", (1, 65_536))
    steps: int = setting(1500, "Batches to train on", (1, 100_000_000))
    seed: int = setting(0, "It decides the first weights and every batch", (0, 2**31 - 1))

    def __post_init__(self) -> None:
        for each in fields(self):
            value, bounds = getattr(self, each.name), each.metadata["bounds"]
            if bounds and not bounds[0] <= value <= bounds[1]:
                raise ConfigError(f"{each.name} is {value}, but must be from {bounds[0]:,} to {bounds[1]:,}.")
