"""Episodes, the Zarr store that keeps them, splits, import and merging."""

from .episode import SPLITS, Episode, Labels, Recording, Split
from .errors import AlreadyStoredError, DamageError, SourceError, StoreError
from .importing import import_data
from .listing import Listing
from .merging import merge
from .splits import draw_share, hold_out
from .store import Bone, Store, find_store, new_id, open_or_create_store, open_store
from .summary import summarise

__all__ = [
    "SPLITS",
    "AlreadyStoredError",
    "Bone",
    "DamageError",
    "Episode",
    "Labels",
    "Listing",
    "Recording",
    "SourceError",
    "Split",
    "Store",
    "StoreError",
    "draw_share",
    "find_store",
    "hold_out",
    "import_data",
    "merge",
    "new_id",
    "open_or_create_store",
    "open_store",
    "summarise",
]
