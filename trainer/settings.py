"""A config from a preset, a YAML file and KEY=VALUE settings, each overriding the one before."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from ..core import did_you_mean
from ..model import Config, ConfigError

MAX_FILE_BYTES = 64 * 1024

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
        "mix_rank": 0,
        "distance": "euclidean",
        "margin": 1.0,
        "alpha": 1.0,
        "beta": 1.0,
        "gamma": 1.0,
        "end_weight": 0.03,
        "repel_equal_sentences": True,
        "crossed_share": 0.0,
        "still_share": 0.0,
        "vision_noise": 0.0,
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


def make_config(
    preset: str = "default", file: Path | None = None, overrides: Mapping[str, Any] | None = None
) -> Config:
    if preset not in PRESETS:
        raise ConfigError(f"Unknown preset {preset!r}. {did_you_mean(preset, PRESETS)}")
    values = {**PRESETS[preset], **(_read_file(file) if file else {}), **(overrides or {})}
    known = [field.name for field in fields(Config)]
    for key in values:
        if key not in known:
            raise ConfigError(f"Unknown setting {key!r}. {did_you_mean(key, known)}")
    try:
        return TypeAdapter(Config).validate_python(values)
    except ValidationError as error:
        problems = (f"{e['loc'][0]} is {e['input']!r}, but {e['msg'].lower()}" for e in error.errors())
        raise ConfigError(f"{'; '.join(problems)}.") from None


def parse_settings(settings: Sequence[str]) -> dict[str, str]:
    """["margin=0.5"] to {"margin": "0.5"}."""
    for setting in settings:
        if "=" not in setting:
            raise ConfigError(f"A setting is written KEY=VALUE, as in margin=0.5, not {setting!r}.")
    return dict(_tidy(*setting.split("=", 1)) for setting in settings)


def write_config(config: Config, path: Path) -> None:
    path.write_text(yaml.safe_dump(asdict(config), sort_keys=False))


def _read_file(path: Path) -> dict[str, str]:
    """Values stay text for pydantic to read, because YAML takes 1e-3 for a word and 010 for eight."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is over {MAX_FILE_BYTES // 1024} KiB, which no config file is.")
    try:
        with path.open("rb") as stream:
            document = yaml.compose(stream, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, yaml.MappingNode):
        raise ConfigError(f"{path} must hold one `key: value` a line, as in `margin: 0.5`.")

    values: dict[str, str] = {}
    for key_node, value_node in document.value:
        place = f"{path}, line {key_node.start_mark.line + 1}"
        if not (isinstance(key_node, yaml.ScalarNode) and isinstance(value_node, yaml.ScalarNode)):
            raise ConfigError(f"{place}: a setting has one plain value, and is not nested.")
        key, value = _tidy(key_node.value, value_node.value)
        if key in values:
            raise ConfigError(f"{place}: {key} is set twice.")
        values[key] = value
    return values


def _tidy(key: str, value: str) -> tuple[str, str]:
    return "_".join(key.lower().replace("-", " ").split()), value.strip().lower()
