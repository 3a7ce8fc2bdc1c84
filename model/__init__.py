"""Networks, losses, the training step, the bundle and `Translator`. It needs torch, numpy and safetensors."""

from .bundle import Bundle, BundleError
from .codec import InputError
from .config import Config, ConfigError
from .translator import Run, Translator
from .vocabulary import SentenceError, bare_words

__all__ = [
    "Bundle",
    "BundleError",
    "Config",
    "ConfigError",
    "InputError",
    "Run",
    "SentenceError",
    "Translator",
    "bare_words",
]
