"""Unsupervised object discovery from RGB-D cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mgc_ros.clustering.cemd.distance import CEMD
    from mgc_ros.clustering.estimator import ManifoldGrowing
    from mgc_ros.pipeline import Pipeline

__version__ = "0.3.0"
__all__ = ["CEMD", "ManifoldGrowing", "Pipeline"]

_HOMES = {"CEMD": "clustering.cemd.distance", "ManifoldGrowing": "clustering.estimator", "Pipeline": "pipeline"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `mgc --help` does not wait for Numba and scikit-learn."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
