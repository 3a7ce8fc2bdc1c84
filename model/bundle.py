"""All that a model needs to run, and its two files: safetensors and versioned JSON. Nothing is pickled."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from ..core import PraeError, Signature
from .codec import Codec, Longest
from .config import Config
from .network import PairedAutoencoders
from .vocabulary import Vocabulary

FORMAT = "prae-translator"
FORMAT_VERSION = 1
MANIFEST = "bundle.json"
WEIGHTS = "weights.safetensors"


class BundleError(PraeError):
    """A folder is not a whole bundle that this version can read."""


class Bundle(nn.Module):
    def __init__(self, config: Config, codec: Codec, training_ids: tuple[str, ...]) -> None:
        """An untrained model, whose weights follow from the config's seed."""
        super().__init__()
        self.config, self.codec, self.training_ids = config, codec, training_ids
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.network = PairedAutoencoders(
                config, len(codec.vocabulary), codec.joint_count, codec.feature_count
            )

    def save(self, folder: Path) -> None:
        weights = safetensors.torch.save(self.state_dict())
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "config": asdict(self.config),
            "signature": self.codec.signature.to_json(),
            "vision": self.codec.vision,
            "longest": asdict(self.codec.longest),
            "vocabulary": self.codec.vocabulary.words,
            "training_ids": self.training_ids,
        }
        manifest["sha256"] = _digest(manifest, weights)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS).write_bytes(weights)
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        manifest, weights = _read_whole(folder)
        codec = Codec(
            Signature.from_json(manifest["signature"]),
            Vocabulary(manifest["vocabulary"]),
            manifest["vision"],
            Longest(**manifest["longest"]),
        )
        bundle = cls(Config(**manifest["config"]), codec, tuple(manifest["training_ids"]))
        bundle.load_state_dict(safetensors.torch.load(weights))
        return bundle


def _read_whole(folder: Path) -> tuple[dict[str, Any], bytes]:
    for name in (MANIFEST, WEIGHTS):
        if not (folder / name).is_file():
            raise BundleError(f"{folder} is not a model's folder: it has no {name}.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT or manifest["format_version"] > FORMAT_VERSION:
            raise BundleError(
                f"{folder} is a {manifest['format']} of format version {manifest['format_version']}, and "
                f"this prae reads a {FORMAT} up to version {FORMAT_VERSION}. Upgrade prae."
            )
        stated = manifest.pop("sha256")
    except (ValueError, KeyError, TypeError) as error:
        raise BundleError(f"{folder / MANIFEST} is damaged: {error!r}. Fetch the model again.") from error
    weights = (folder / WEIGHTS).read_bytes()
    if stated != _digest(manifest, weights):
        raise BundleError(f"{folder} was damaged or edited: it fails its checksum. Fetch the model again.")
    return manifest, weights


def _digest(manifest: dict[str, Any], weights: bytes) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode() + weights).hexdigest()
