"""Measure kinds and classes with and without the learned embedding, against standard clusterers on that embedding."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans

from benchmarks.common import DATA, table
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.evaluation.dataset import LabelledSet
from mgc_ros.evaluation.experiments import grow, unseen_instance
from mgc_ros.evaluation.measures import agreement, kinds_of
from mgc_ros.features.settings import FeatureSettings

MODEL = "facebook/dinov2-small"
SETTINGS = ClusteringSettings()
MIXED_CATEGORY = "ornament"  # its objects have no shape in common


def peers(data: LabelledSet) -> dict[str, np.ndarray]:
    """A noise point is a cluster of its own, as the scorer has it."""
    found = {"k-means, told the count": KMeans(len(set(data.identities)), n_init=10, random_state=0)}
    found |= {f"HDBSCAN, clusters of {size} or more": HDBSCAN(size, copy=True) for size in (5, 15)}
    labels = {name: model.fit_predict(data.embeddings) for name, model in found.items()}
    return {name: np.where(row < 0, -1 - np.arange(len(row)), row) for name, row in labels.items()}


def measure(sets: dict[str, LabelledSet]) -> None:
    kinds, classes = [], []
    for name, full in sets.items():
        variants = {"Signature": replace(full, embeddings=None)}
        if full.embeddings is not None:
            variants["Signature and embedding"] = full
        scored = full.categories != MIXED_CATEGORY
        for variant, data in variants.items():
            found = grow(data.vectors, SETTINGS)
            classes.append([name, variant, *agreement(data.identities, found)])
            count, _, _, ari = agreement(data.categories[scored], kinds_of(data, found)[scored])
            _, accuracy = unseen_instance(data[scored], SETTINGS).rows["One label per kind"]
            kinds.append([name, variant, len(set(data.categories[scored])), count, ari, accuracy])
        if full.embeddings is not None:
            classes += [[name, f"Embedding, {peer}", *agreement(full.identities, f)] for peer, f in peers(full).items()]
    table("Kinds", ["Set", "From", "Categories", "Kinds", "ARI", "Category of an object left out"], kinds)
    table("Classes", ["Set", "From", "Classes", "Purity", "NMI", "ARI"], classes)


def main() -> None:
    learned = find_spec("torch") and find_spec("transformers")
    if not learned:
        print("\nInstall the `learned` extra to measure the embedding as well.")
    settings = FeatureSettings(embedding=MODEL if learned else "")
    measure({name: LabelledSet.read(DATA / name, settings) for name in ("turntable", "washington")})


if __name__ == "__main__":
    main()
