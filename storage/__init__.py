"""Episodes, the Zarr store that keeps them, splits and import."""

from .episode import SPLITS, Episode, Labels, Recording, Split
from .errors import DamageError, SourceError, StoreError
from .importing import import_data
from .splits import hold_out
from .store import Bone, Store, find_store, open_or_create_store, open_store
from .summary import summarise

__all__ = [
    "SPLITS",
    "Bone",
    "DamageError",
    "Episode",
    "Labels",
    "Recording",
    "SourceError",
    "Split",
    "Store",
    "StoreError",
    "find_store",
    "hold_out",
    "import_data",
    "open_or_create_store",
    "open_store",
    "summarise",
]
