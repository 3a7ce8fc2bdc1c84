"""What can go wrong with the registry."""

from ..core import PraeError


class RegistryError(PraeError):
    """The registry cannot be reached, or has no such model."""
