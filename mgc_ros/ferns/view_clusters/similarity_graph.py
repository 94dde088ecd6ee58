"""How alike the pictures of one object are: the graph that joins them, and the contrast between sets of them."""

import numpy as np
import scipy  # it loads its parts on first use, which a node leaves to its worker process

from mgc_ros.clustering.distances import gram_of, squared_distances

CHROMA_GAIN = 2.5  # shading and the mask's ragged edge change brightness more than colour
SOFT_EDGE = 3.0  # grey levels: a step of this size counts half as much as the strongest edge
DARK = 30.0  # grey levels added before a ratio is taken, because the colour of a dark pixel is noise
SHADING = 0.15  # the steepest relative step that light alone makes on a smooth surface
COMPONENTS = 30
SHRINKAGE = 0.3  # of the noise's covariance, towards a sphere
NEIGHBOURS = 3
PATH_NEIGHBOURS = 8
PATH_POWER = 4  # of an edge's length: many short steps along the turn then cost less than one jump across it
DENSE = 30  # pictures; in a smaller set, up to half of the step between neighbours is turning rather than noise


def edges_of(pictures: np.ndarray) -> np.ndarray:
    """One row a picture: the steps down and across its three channels, after a slight blur."""
    count, side = pictures.shape[:2]
    blur = 6 * np.eye(side, dtype=np.float32) + np.eye(side, k=1, dtype=bool) + np.eye(side, k=-1, dtype=bool)
    blur /= blur.sum(1, keepdims=True)
    planes = (np.moveaxis(pictures, 3, 1).reshape(-1, side) @ blur.T).reshape(-1, side, side)
    planes = blur @ planes
    return np.hstack([np.diff(planes, axis=axis).reshape(count, -1) for axis in (1, 2)])


def looks_of(pictures: np.ndarray) -> np.ndarray:
    """Colour edges between -1 and 1. Faint ones count too, as they help to put pictures in order."""
    colours = (CHROMA_GAIN * np.eye(3) + (1 - CHROMA_GAIN) / 3).astype(np.float32)
    edges = edges_of((pictures.reshape(-1, 3).astype(np.float32) @ colours).reshape(pictures.shape))
    return edges / (np.abs(edges) + SOFT_EDGE)


def markings_of(pictures: np.ndarray) -> np.ndarray:
    """Only the outline and the print: the edges that a change of light could not have made. Rows have length 1."""
    blue, green, red = np.moveaxis(pictures.astype(np.float32), 3, 0)
    light = (blue + green + red) / 3 + DARK
    # The two colour axes are at right angles, and weighted to match brightness on household objects.
    channels = np.log(light), 1.4 * (red - green) / light, 0.8 * (red + green - 2 * blue) / light
    edges = edges_of(np.stack(channels, axis=3))
    strong = edges * np.abs(edges) / (np.square(edges) + SHADING**2)
    return strong / np.sqrt(np.square(strong).sum(1, keepdims=True) + 1)  # or less, if there are next to none


def nearest(distances: np.ndarray, count: int) -> np.ndarray:
    """(pictures, neighbours), nearest first. A lone picture is its own neighbour."""
    others = np.where(np.eye(len(distances), dtype=bool), np.inf, distances)
    return np.argsort(others, axis=1)[:, : min(count, max(len(distances) - 1, 1))]


def whitened(gram: np.ndarray) -> np.ndarray:
    """Principal components, shrunk along the directions in which even neighbouring pictures differ."""
    variances, axes = np.linalg.eigh(gram)
    points = axes[:, -COMPONENTS:] * np.sqrt(np.abs(variances[-COMPONENTS:]))
    steps = (points[:, None] - points[nearest(squared_distances(gram), NEIGHBOURS)]).reshape(-1, points.shape[1])
    noise = steps.T @ steps / len(steps)
    noise += (SHRINKAGE * noise.diagonal().mean() + 1e-6) * np.eye(len(noise))
    return points @ np.linalg.inv(np.linalg.cholesky(noise)).T


class LookGraph:
    """The pictures of one object, each joined to those most like it. Sets of pictures are arrays of indices."""

    def __init__(self, pictures: np.ndarray) -> None:
        self.looks = looks_of(pictures)
        lengths = np.sqrt(squared_distances(gram_of(whitened(gram_of(self.looks))))) + 1e-3  # 0 would be no edge
        rows, alike = np.arange(len(pictures))[:, None], nearest(lengths, PATH_NEIGHBOURS)
        self.links = scipy.sparse.csgraph.minimum_spanning_tree(lengths).toarray() > 0
        self.links[rows, alike[:, :NEIGHBOURS]] = True
        steps = self.links.copy()
        steps[rows, alike] = True
        self.paths = scipy.sparse.csgraph.dijkstra(scipy.sparse.csr_matrix(steps * lengths**PATH_POWER), False)

        self.gaps = squared_distances(gram_of(markings_of(pictures)))
        self.noise = self.gaps[rows, nearest(self.gaps, 1)].ravel() / 2 * np.clip(len(pictures) / DENSE, 0.5, 1)
        # A view needs this many pictures; fewer may be a bad mask rather than a side.
        self.fewest = 3 if len(pictures) >= DENSE else 2

    def spread(self, members: np.ndarray) -> float:
        """The variance of the markings, as a share of their energy."""
        return self.gaps[members][:, members].mean() / 2

    def contrast(self, first: np.ndarray, second: np.ndarray) -> float:
        """What two sets gain from being two views: their joint spread, less the noise.

        A small set adds little spread however much it differs, so the gap between the two means counts as well.
        """
        both = np.concatenate([first, second])
        gap = self.gaps[first][:, second].mean() - self.spread(first) - self.spread(second)
        noise = self.noise[both].mean()
        return max(self.spread(both) - noise, (gap - noise * (1 / len(first) + 1 / len(second))) / 4)

    def centre(self, members: np.ndarray) -> int:
        return int(members[self.paths[members][:, members].sum(1).argmin()])

    def halve(self, members: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Ward's last merge of two sizeable sets, by distance along the graph: its cost and its two sides.

        Stray pictures that Ward's method merged later join the nearer side.
        """
        paths = self.paths[members][:, members]
        merges = scipy.cluster.hierarchy.linkage(scipy.spatial.distance.squareform(paths, checks=False), "ward")
        sets = [[index] for index in range(len(members))]
        splits = []
        for first, second, cost, _ in merges.tolist():
            sides = sets[int(first)], sets[int(second)]
            sets.append(sides[0] + sides[1])
            splits.append((min(map(len, sides)) >= self.fewest, cost, *sides))
        _, cost, first, second = max(splits)
        left = paths[first].min(0) < paths[second].min(0)
        return cost, members[left], members[~left]
