"""Euclidean distances between all pairs of rows, by matrix products, which are far quicker than SciPy's `cdist`."""

import numpy as np


def pairwise_distances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The (n, m) distances between (n, D) `rows` and (m, D) `columns`."""
    row_norms, column_norms = (np.einsum("ij,ij->i", vectors, vectors) for vectors in (rows, columns))
    # Rounding may push |a|² + |b|² - 2 a·b below 0.
    return np.sqrt(np.maximum(row_norms[:, None] + column_norms - 2 * rows @ columns.T, 0))


def gram_of(rows: np.ndarray) -> np.ndarray:
    """The inner products of the centred rows. Centring keeps the precision of rows that lie far from the origin."""
    centred = rows - rows.mean(axis=0)
    return (centred @ centred.T).astype(float, copy=False)


def squared_distances(gram: np.ndarray) -> np.ndarray:
    """The squared distances among the rows that have this Gram matrix."""
    norms = gram.diagonal()
    return np.maximum(norms[:, None] + norms - gram - gram.T, 0)
