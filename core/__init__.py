"""What every other package shares: the error base, the version, progress reports and the signature."""

from .errors import PraeError, did_you_mean
from .files import write_whole
from .progress import PRINTED, SILENT, Progress
from .safe_text import as_typed, no_formula, without_secrets
from .signature import Signature, SignatureError, same_head_pose
from .version import code_version, version

DEFAULT_STORE = "episodes.zarr"
# By default torch's threads spin for milliseconds while they wait for each other, and on a machine that is
# busy with something else, a step then takes dozens of times as long. It is read as torch is imported.
GOMP_SPINCOUNT = "10000"

__all__ = [
    "DEFAULT_STORE",
    "GOMP_SPINCOUNT",
    "PRINTED",
    "SILENT",
    "PraeError",
    "Progress",
    "Signature",
    "SignatureError",
    "as_typed",
    "code_version",
    "did_you_mean",
    "no_formula",
    "same_head_pose",
    "version",
    "without_secrets",
    "write_whole",
]
