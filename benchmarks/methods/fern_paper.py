"""§3.1 of the fern paper: its Tables 1 and 2 on random scenes of points, and its figures 4 and 5."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import entropy
from sklearn.cluster import KMeans
from sklearn.metrics import precision_recall_curve
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.common import QUICK, ROOT, few_if_quick
from benchmarks.tables import LEFT_OUT, SIMULATED, WITH_HINDSIGHT, Part, Table
from mgc_ros.ferns.boosting import FernClassifier, boosted_ferns, plain_ferns
from mgc_ros.ferns.leaves import leaves_of
from mgc_ros.ferns.view_clusters import plsa

RUNS, PICTURE = 10, "fern_paper.png"
MARKS = SIMULATED | WITH_HINDSIGHT | LEFT_OUT
# The paper does not describe its scenes. These were fixed before any result was seen.
SAMPLES = 1000  # of each class, for training and again for testing
SPREADS = (0.02, 0.07)  # a mode's standard deviations, in a unit cube
POOL = 500
# Boosted?, modes K, ferns R, features S → Hellinger distance in %. The sweeps over R and S fit K = 3, not the stated 5.
TABLE_1 = {
    **{(False, k, 20, 5): paper for k, paper in {3: 59.0, 5: 68.8, 10: 46.5}.items()},
    **{(True, k, 20, 5): paper for k, paper in {3: 83.1, 5: 90.6, 10: 73.2}.items()},
    **{(True, 3, r, 5): paper for r, paper in {5: 77.2, 10: 80.4, 50: 88.8}.items()},
    **{(True, 3, 20, s): paper for s, paper in {1: 41.2, 3: 73.0, 7: 88.4}.items()},
}
# Modes K, dimensions D → entropy of pLSA, k-means, and k-means on fern codes. Our copy lacks most of K = 3.
TABLE_2 = {
    (3, 2): (0.097, None, None),
    **dict.fromkeys([(3, 5), (3, 10), (3, 20)], (None, None, None)),
    (5, 2): (0.240, 0.180, 0.304),
    (5, 5): (0.022, 0.139, 0.127),
    (5, 10): (0.019, 0.163, 0.114),
    (5, 20): (0.020, 0.201, 0.173),
    (10, 2): (0.514, 0.367, 0.548),
    (10, 5): (0.144, 0.143, 0.251),
    (10, 10): (0.092, 0.159, 0.207),
    (10, 20): (0.096, 0.116, 0.102),
}


@dataclass(frozen=True, eq=False)
class Points:
    """One class: a mixture of Gaussians. Rows are bytes, with a last column of 0 for threshold tests to compare to."""

    training: np.ndarray
    testing: np.ndarray
    modes: np.ndarray  # of the rows of either set

    @classmethod
    def drawn(cls, count: int, dimensions: int, rng: np.random.Generator) -> "Points":
        centres, spreads = rng.uniform(0.1, 0.9, (count, dimensions)), rng.uniform(*SPREADS, (count, dimensions))
        modes = np.arange(SAMPLES) % count
        points = rng.normal(centres[modes], spreads[modes], (2, SAMPLES, dimensions))
        return cls(*np.pad(255 * points.clip(0, 1), ((0, 0), (0, 0), (0, 1))).round().astype(np.uint8), modes)


def threshold_ferns(dimensions: int, count: int, features: int, rng: np.random.Generator) -> np.ndarray:
    """Each feature asks whether one coordinate is above a random threshold."""
    shape = (count, features)
    tests = rng.integers(dimensions, size=shape), np.full(shape, dimensions), rng.integers(255, size=shape)
    return np.dstack(tests).astype(np.int32)


def experiment(
    seed: int, modes: int, dimensions: int = 2, ferns: int = 20, features: int = 5, boosted: bool = True
) -> tuple[Points, Points, FernClassifier]:
    """The scene depends on the seed, K and D alone, so that all classifiers meet the same ones."""
    rng = np.random.default_rng([seed, modes, dimensions])
    positive, negative = Points.drawn(modes, dimensions, rng), Points.drawn(modes, dimensions, rng)
    pool = threshold_ferns(dimensions, POOL, features, rng)
    if boosted:
        return positive, negative, boosted_ferns(positive.training, negative.training, pool, ferns, rng)
    return positive, negative, plain_ferns(positive.training, negative.training, pool[:ferns])


def curve(positive: np.ndarray, negative: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Precision, recall, and their value where they are equal: the paper's EER, for which higher is better."""
    precision, recall, _ = precision_recall_curve(np.arange(2 * SAMPLES) < SAMPLES, np.r_[positive, negative])
    equal = np.abs(precision - recall + (recall == 0)).argmin()
    return precision, recall, (precision[equal] + recall[equal]) / 2


def hellinger(first: np.ndarray, second: np.ndarray) -> float:
    """Between Gaussians fitted to two sets of scores."""
    variance = first.var() + second.var()
    closeness = np.exp(-((first.mean() - second.mean()) ** 2) / (4 * variance))
    return float(np.sqrt(1 - np.sqrt(2 * first.std() * second.std() / variance) * closeness))


def confusion(truth: np.ndarray, found: np.ndarray) -> float:
    """The entropy of the true modes within a cluster, in nats, averaged over the samples."""
    counts = contingency_matrix(truth, found)
    return float(np.average(entropy(counts), weights=counts.sum(0)))


def clusterings(points: Points, classifier: FernClassifier, count: int, seed: int) -> list[np.ndarray]:
    """By pLSA, k-means, k-means on fern codes, and k-means with today's usual care over its starts."""
    leaves, leaf_count = leaves_of(points.training, classifier.ferns), classifier.votes.shape[1]
    topics = plsa.fit(leaves, leaf_count, count, np.random.default_rng(seed))
    # Between rows of 0 and 1, the squared Euclidean distance is the Hamming distance.
    codes = np.eye(leaf_count, dtype=np.float32)[leaves].reshape(len(leaves), -1)
    plain, careful = (
        KMeans(count, init="random", n_init=1, random_state=seed),
        KMeans(count, n_init=10, random_state=seed),
    )
    rows = points.training.astype(np.float32)
    by_topic = plsa.fold_in(leaves, topics).argmax(1)
    return [by_topic, plain.fit_predict(rows), plain.fit_predict(codes), careful.fit_predict(rows)]


def classification() -> Table:
    rows = []
    for (boosted, modes, ferns, features), paper in TABLE_1.items():
        results = []
        for seed in few_if_quick(range(RUNS)):
            positive, negative, classifier = experiment(seed, modes, 2, ferns, features, boosted)
            scores = classifier.score(positive.testing), classifier.score(negative.testing)
            results.append((curve(*scores)[2], hellinger(*scores)))
        equal, distance = (f"{100 * mean:.1f}" for mean in np.mean(results, axis=0))
        rows.append(["Boosted" if boosted else "Plain", f"{modes}/{ferns}/{features}", equal, f"{distance} ({paper})"])
    return Table(MARKS, ["Ferns", "K/R/S", "EER, %", "Hellinger distance, %"], rows)


def clustering() -> Table:
    rows = []
    for (modes, dimensions), paper in TABLE_2.items():
        results = []
        for seed in few_if_quick(range(RUNS)):
            positive, _, classifier = experiment(seed, modes, dimensions)
            results.append(
                [confusion(positive.modes, found) for found in clusterings(positive, classifier, modes, seed)]
            )
        *ours, careful = np.mean(results, axis=0)
        cells = (f"{our:.3f}" + (f" ({their:.3f})" if their else "") for our, their in zip(ours, paper, strict=True))
        rows.append([f"{modes}/{dimensions}", *cells, careful])
    return Table(MARKS, ["K/D", "Ferns and pLSA", "k-means", "Ferns and k-means", "k-means++, 10 starts"], rows)


def draw(path: Path) -> None:
    figure = Figure(figsize=(12, 7.6), layout="constrained")
    (scene, rates, spread), clusters = figure.subplots(2, 3)
    positive, negative, classifier = experiment(0, 5)
    scores = classifier.score(positive.testing), classifier.score(negative.testing)
    for points, own, sign, marker, name in zip(
        (positive, negative), scores, (1, -1), "+o", ("object", "background"), strict=True
    ):
        colour = "tab:red" if sign > 0 else "tab:blue"
        scene.scatter(*points.testing.T[:2] / 255, s=10, marker=marker, c=np.where(sign * own > 0, colour, "black"))
        spread.hist(own, 50, color=colour, alpha=0.6, label=name)
    for name, ferns in {"boosted": classifier, "plain": experiment(0, 5, boosted=False)[2]}.items():
        precision, recall, equal = curve(ferns.score(positive.testing), ferns.score(negative.testing))
        rates.plot(recall, precision, label=f"{name}: EER {100 * equal:.1f}%")
    scene.set(title="Simulated test points, K = 5; mistakes in black", xlabel="x₁", ylabel="x₂")
    rates.set(title="Precision and recall", xlabel="recall", ylabel="precision")
    spread.set(title=f"Boosted scores: Hellinger {100 * hellinger(*scores):.1f}%", xlabel="H(x)", ylabel="points")
    rates.legend()
    spread.legend()

    positive, _, classifier = experiment(0, 10, 20)
    by_topic, by_means, *_ = clusterings(positive, classifier, 10, 0)
    panels = {"True modes, 2 of 20 dimensions": positive.modes, "Ferns + pLSA": by_topic, "k-means": by_means}
    for axes, (title, labels) in zip(clusters, panels.items(), strict=True):
        axes.scatter(*positive.training.T[:2] / 255, s=8, c=labels, cmap="tab10")
        axes.set(title=f"{title}\nentropy {confusion(positive.modes, labels):.3f}", xlabel="x₁", ylabel="x₂")
    figure.savefig(path, dpi=80, metadata={"Software": None})


def measure() -> Iterator[Part]:
    yield f"""The paper's §3.1. Each figure is the mean of {RUNS} scenes, in which object and background are each K
    Gaussian modes, and features are random threshold tests. The paper's figures are in brackets, where our copy has
    them. It does not describe its scenes, so compare trends rather than digits."""
    if not QUICK:
        draw(ROOT / "docs" / PICTURE)
    yield f"![Simulated points: classification in the top row, clustering in the bottom row]({PICTURE})"
    yield """**Table 1**, in two dimensions, with R ferns of S features. EER is the precision where it equals the
    recall. The paper's sweeps over R and S match K = 3, so that is used here. Its steady gain from more ferns and
    features does not appear on our scenes."""
    yield classification()
    yield """**Table 2**: the entropy of the true modes within a cluster, in nats, in D dimensions. Lower is better. The
    two middle columns use one random start, which is what pLSA beats: with careful starts, k-means does as well."""
    yield clustering()
