"""Importing this lets `prae.model` be imported from the checkout, on a machine where nothing is installed."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

package = sys.modules.setdefault("prae", module_from_spec(ModuleSpec("prae", None, is_package=True)))
package.__path__ = [str(Path(__file__).resolve().parents[1])]
