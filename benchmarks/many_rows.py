"""How the time and the accuracy of `ManifoldGrowing.fit` change from a thousand rows to a million.

It uses only the public interface, so it can also be run as a script, with another version on `PYTHONPATH`.
"""

import sys
import time

import numpy as np
from sklearn.metrics import adjusted_rand_score

from mgc_ros import ManifoldGrowing

COUNTS = (1000, 10_000, 100_000, 1_000_000)
VIEWS, DIMENSIONS, NOISE = 40, 96, 0.02


def turning_objects(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points and their objects. Each object is a noisy circle at a random place, so no coarser structure helps."""
    rng = np.random.default_rng(100)
    spread = np.arange(1, DIMENSIONS + 1, dtype=np.float32) ** -0.5
    frames = rng.standard_normal((count // VIEWS, 3, DIMENSIONS), np.float32) * spread
    angles = np.linspace(0, 2 * np.pi, VIEWS, endpoint=False, dtype=np.float32)
    circle = np.column_stack([np.ones_like(angles), np.cos(angles) / 2, np.sin(angles) / 2])
    points = (circle @ frames).reshape(-1, DIMENSIONS)
    points += NOISE * rng.standard_normal(points.shape, np.float32)
    return points, np.arange(len(points)) // VIEWS


def main(counts: tuple[int, ...] = COUNTS) -> None:
    ManifoldGrowing().fit(turning_objects(counts[0])[0])  # compilation is not timed
    print("| Rows | `fit`, CPU seconds | ARI | Classes found / true |\n| --- | --- | --- | --- |")
    for count in counts:
        points, truth = turning_objects(count)
        start = time.process_time()
        labels = ManifoldGrowing().fit_predict(points)
        seconds, ari = time.process_time() - start, adjusted_rand_score(truth, labels)
        print(f"| {count:,} | {seconds:.3f} | {ari:.4f} | {labels.max() + 1:,} / {truth.max() + 1:,} |", flush=True)


if __name__ == "__main__":
    main(tuple(map(int, sys.argv[1:])) or COUNTS)
