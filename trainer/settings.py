"""A config from a preset, a YAML file and KEY=VALUE settings, each overriding the one before."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from ..core import did_you_mean
from ..model import Config, ConfigError
from ..model.presets import PRESETS

MAX_FILE_BYTES = 64 * 1024


def make_config(
    preset: str = "default",
    file: Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    parent: Config | None = None,
) -> Config:
    """`parent` is the config of a model to start from. It takes the place of the defaults."""
    if preset not in PRESETS:
        raise ConfigError(f"Unknown preset {preset!r}. {did_you_mean(preset, PRESETS)}")
    values = {
        **(asdict(parent) if parent else {}),
        **PRESETS[preset],
        **(_read_file(file) if file else {}),
        **(overrides or {}),
    }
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
    key, value = "_".join(key.lower().replace("-", " ").split()), value.strip()
    is_a_name = key == "text_encoder" and value.lower() != "none"
    return key, value if is_a_name else value.lower()
