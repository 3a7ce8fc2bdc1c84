"""The settings that a search varies: built in, or from a file."""

from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import TypeAdapter

from ..model import ConfigError
from ..model.config import TrainingConfig, settings_that
from ..model.kinds import kind_of
from ..storage.formats.yaml_file import Node
from ..trainer.settings import changed, entries, read_entries, tidy_value
from ..trainer.tasks import pilot

Space = dict[str, BaseDistribution]


class Factors(NamedTuple):
    """This is a logarithmic range, in multiples of the value that a search starts from."""

    low: float
    high: float
    floor: float = 0  # which the range goes under only if the start does


# A search has time for a few dozen trials, so none is spent on values that are far worse than a preset's.
TRANSLATION: dict[str, Factors | BaseDistribution] = {
    "margin": Factors(1 / 2, 4),
    "alpha": Factors(1 / 3, 3),
    "beta": Factors(1 / 2, 8),
    "gamma": Factors(1 / 3, 8),
    "cell": CategoricalDistribution(["lstm", "peephole_lstm", "gru"]),
    "bidirectional": CategoricalDistribution([False, True]),
    "action_width": Factors(3 / 4, 2.5),
    "sentence_width": Factors(2 / 3, 2),
    "latent_size": Factors(2 / 3, 2.5),
    # Above this, a wide network can win on a few seeds and blow up on the next.
    "learning_rate": FloatDistribution(1e-3, 1e-2, log=True),
    # With few takes, these decide how much of the scene is learnt by heart.
    "steps": Factors(1 / 5, 1.5, floor=pilot.STEPS),
    "weight_decay": FloatDistribution(0, 0.5),
    "vision_noise": Factors(1 / 5, 3),
    "crossed_share": FloatDistribution(0, 0.8),
    # A head that the task does not need can be used to tell a few training pictures apart.
    "attention_heads": Factors(1 / 2, 1),
    # `light_change` is left alone, as it guards against lights that the validation episodes do not show.
    "place_weight": Factors(1 / 2, 5),
    "change_weight": Factors(1 / 5, 2),
}
OBJECTS: dict[str, Factors | BaseDistribution] = {
    "width": IntDistribution(8, 32, step=4),
    "embedding_size": IntDistribution(32, 256, log=True),
    "picture_weight": Factors(1 / 20, 5),
    "dropout": FloatDistribution(0, 0.5),
    "learning_rate": FloatDistribution(5e-4, 1e-2, log=True),
}
EXAMPLE = "margin: {low: 0.1, high: 4, log: true}"
SPELLINGS = {"min": "low", "max": "high", "values": "choices"}


def built_in_space(base: TrainingConfig, fixed: Collection[str]) -> Space:
    """Give what may vary around `base`, less the settings named in `fixed`."""
    space: Space = {}
    for name, domain in resolve_name(kind_of(base).space).items():
        if name in fixed:
            continue
        if not isinstance(domain, Factors):
            space[name] = domain
        # A weight of 0 switches a loss off, which is a choice and not a starting point.
        elif start := getattr(base, name):
            least, most = next(each.metadata["bounds"] for each in fields(base) if each.name == name)
            least = max(least, min(start, domain.floor))
            low, high = (type(start)(min(most, max(least, factor * start))) for factor in domain[:2])
            space[name] = _range(low, high, log=True)
    return space


def read_space(path: Path, base: TrainingConfig, fixed: Collection[str]) -> Space:
    """Read a file of what to vary."""
    # All trials share their prepared data, and are compared on the same seeds.
    space, shared = {}, [*settings_that(base, "shapes_data"), "seed"]
    for name, node in read_entries(path, EXAMPLE).items():
        try:
            if name in shared:
                raise ConfigError(f"{name} is the same in every trial, and cannot be searched.")
            if name in fixed:
                raise ConfigError(f"{name} cannot be searched, as --set or --init-from has fixed it.")
            space[name] = _domain(name, node, base)
        except (ConfigError, ValueError) as error:
            raise node.error(str(error).removeprefix(f"{node.place}: ")) from None
    return space


def _domain(name: str, node: Node, base: TrainingConfig) -> BaseDistribution:
    def value(each: Node) -> Any:
        if each.is_mapping or each.is_list:
            raise ConfigError(f"a value of {name} is one plain word or number.")
        return getattr(changed(base, {name: tidy_value(name, each.paragraph())}), name)

    def choices(listed: Node) -> CategoricalDistribution:
        if not listed.is_list or not listed.items():
            raise ConfigError(f"the choices of {name} are a list, as in [lstm, gru].")
        return CategoricalDistribution(list(dict.fromkeys(map(value, listed.items()))))

    if node.is_list:
        listed = choices(node)
        if len(node.items()) == 2 and type(listed.choices[0]) in (int, float):
            raise ConfigError(
                f"two numbers could be a range or two choices. Write {name}: {{low: A, high: B}} or "
                f"{name}: {{choices: [A, B]}}."
            )
        return listed
    parts = entries(node) if node.is_mapping else {}
    given = {SPELLINGS.get(key, key): each for key, each in parts.items()}
    if given.keys() == {"choices"}:
        return choices(given["choices"])
    if given.keys() - {"log"} != {"low", "high"}:
        raise ConfigError(
            f"{name} needs a list of choices or a range, as in `{EXAMPLE}`. --set fixes a value."
        )
    low, high = value(given["low"]), value(given["high"])
    if type(low) not in (int, float) or not low < high:
        raise ConfigError(f"a range of {name} must be two numbers, the lower first.")
    try:
        log = "log" in given and TypeAdapter(bool).validate_python(given["log"].text())
    except ValueError:
        raise ConfigError("log is true or false.") from None
    if log and low <= 0:
        raise ConfigError(f"a logarithmic range of {name} must start above 0.")
    return _range(low, high, log)


def _range(low: Any, high: Any, log: bool) -> BaseDistribution:
    return IntDistribution(low, high, log=log) if type(low) is int else FloatDistribution(low, high, log=log)
