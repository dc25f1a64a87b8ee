"""Fuzzy clustering and the metaheuristics that two papers propose for tuning it."""

from importlib import import_module
from typing import Any

from paperlib.compiled import sources as sources  # notes the source text before it is imported

__version__ = "0.2.0"

# Imported on first use, so that an optimiser does not wait for scikit-learn and pandas.
_HOMES = {
    "benchmark": "problems",
    "chaotic_map": "chaos",
    "minimize": "optimizers",
    "FuzzyCMeans": "clustering.fcm",
    "KernelFuzzyCMeans": "clustering.fcm",
    "MetaheuristicFCM": "clustering.hybrid",
    "PossibilisticFuzzyCMeans": "clustering.possibilistic",
    "EllipticalFuzzyCMeans": "clustering.elliptical",
    "SpectralFuzzyCMeans": "clustering.spectral",
    "choose_n_clusters": "clustering.choice",
    "partition_coefficient": "clustering.validity",
    "sampled_silhouette": "clustering.validity",
    "xie_beni": "clustering.validity",
    "segment": "clustering.segmentation",
    "load_dataset": "datasets",
    "read_table": "tables",
    "TableFeatures": "features",
    "signed_rank": "statistics",
    "compare": "experiments.comparison",
    "compare_clusterers": "experiments.clusterers",
    "load_study": "experiments.study",
    "center_bias": "experiments.controls",
    "chaos_placebo": "experiments.controls",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'paperlib' has no attribute {name!r}")
    return getattr(import_module(f"paperlib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
