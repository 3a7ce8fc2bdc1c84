"""From the name of a model to a translator."""

import os
from pathlib import Path

from ..model import Bundle, Translator
from .errors import RegistryError


def load(model: str | os.PathLike[str]) -> Translator:
    """`model` is a registry URI (models:/cubes/3, models:/cubes@champion) or a bundle's folder."""
    if os.fspath(model).startswith("models:"):
        from .versions import fetch

        return Translator(fetch(os.fspath(model)))
    folder = Path(model).expanduser()
    if not folder.is_dir():
        raise RegistryError(
            f"{model} is neither a model's folder nor a registry URI such as models:/cubes/1. "
            "`prae models list` shows the registry."
        )
    return Translator(Bundle.load(folder))
