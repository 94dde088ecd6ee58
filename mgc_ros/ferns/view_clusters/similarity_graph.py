"""The similarity graph of one object's images, and measures of how much two sets of them differ."""

import numpy as np
import scipy  # it loads its parts on first use, which a node leaves to its worker process

from mgc_ros.clustering.distances import gram_of, squared_distances

CHROMA_GAIN = 2.5  # shading and the mask's ragged edge change brightness more than colour
SOFT_EDGE_GREY_LEVELS = 3.0  # grey levels: a step of this size counts half as much as the strongest edge
DARK_OFFSET_GREY_LEVELS = 30.0  # grey levels added before a ratio is taken, because the colour of a dark pixel is noise
MAX_SHADING_STEP = 0.15  # the steepest relative step that light alone makes on a smooth surface
PCA_COMPONENTS = 30
SHRINKAGE = 0.3  # of the noise's covariance, towards a sphere
NEIGHBOURS = 3
PATH_NEIGHBOURS = 8
PATH_POWER = 4  # of an edge's length: many short steps along the turn then cost less than one jump across it
DENSE_SET_IMAGES = 30  # with fewer, up to half of the difference between neighbours is put down to turning, not noise


def edges_of(images: np.ndarray) -> np.ndarray:
    """One row an image: the steps down and across its three channels, after a slight blur."""
    count, side = images.shape[:2]
    blur = 6 * np.eye(side, dtype=np.float32) + np.eye(side, k=1, dtype=bool) + np.eye(side, k=-1, dtype=bool)
    blur /= blur.sum(1, keepdims=True)
    planes = (np.moveaxis(images, 3, 1).reshape(-1, side) @ blur.T).reshape(-1, side, side)
    planes = blur @ planes
    return np.hstack([np.diff(planes, axis=axis).reshape(count, -1) for axis in (1, 2)])


def edge_features(images: np.ndarray) -> np.ndarray:
    """Colour edges between -1 and 1. Faint ones count too, as they help to put images in order."""
    colours = (CHROMA_GAIN * np.eye(3) + (1 - CHROMA_GAIN) / 3).astype(np.float32)
    edges = edges_of((images.reshape(-1, 3).astype(np.float32) @ colours).reshape(images.shape))
    return edges / (np.abs(edges) + SOFT_EDGE_GREY_LEVELS)


def marking_features(images: np.ndarray) -> np.ndarray:
    """Only the outline and the print: the edges that a change of light could not have made. Rows have length 1."""
    blue, green, red = np.moveaxis(images.astype(np.float32), 3, 0)
    light = (blue + green + red) / 3 + DARK_OFFSET_GREY_LEVELS
    # The two colour axes are at right angles, and weighted to match brightness on household objects.
    channels = np.log(light), 1.4 * (red - green) / light, 0.8 * (red + green - 2 * blue) / light
    edges = edges_of(np.stack(channels, axis=3))
    strong = edges * np.abs(edges) / (np.square(edges) + MAX_SHADING_STEP**2)
    return strong / np.sqrt(np.square(strong).sum(1, keepdims=True) + 1)  # or less, if there are next to none


def nearest(distances: np.ndarray, count: int) -> np.ndarray:
    """(images, neighbours), nearest first. A lone image is its own neighbour."""
    others = np.where(np.eye(len(distances), dtype=bool), np.inf, distances)
    return np.argsort(others, axis=1)[:, : min(count, max(len(distances) - 1, 1))]


def whitened(gram: np.ndarray) -> np.ndarray:
    """Principal components, shrunk along the directions in which even neighbouring images differ."""
    variances, axes = np.linalg.eigh(gram)
    points = axes[:, -PCA_COMPONENTS:] * np.sqrt(np.abs(variances[-PCA_COMPONENTS:]))
    steps = (points[:, None] - points[nearest(squared_distances(gram), NEIGHBOURS)]).reshape(-1, points.shape[1])
    noise = steps.T @ steps / len(steps)
    noise += (SHRINKAGE * noise.diagonal().mean() + 1e-6) * np.eye(len(noise))
    return points @ np.linalg.inv(np.linalg.cholesky(noise)).T


class SimilarityGraph:
    """The images of one object, each joined to those most like it. Sets of images are arrays of indices."""

    def __init__(self, images: np.ndarray) -> None:
        self.features = edge_features(images)
        lengths = np.sqrt(squared_distances(gram_of(whitened(gram_of(self.features))))) + 1e-3  # 0 would be no edge
        rows, alike = np.arange(len(images))[:, None], nearest(lengths, PATH_NEIGHBOURS)
        self.adjacency = scipy.sparse.csgraph.minimum_spanning_tree(lengths).toarray() > 0
        self.adjacency[rows, alike[:, :NEIGHBOURS]] = True
        steps = self.adjacency.copy()
        steps[rows, alike] = True
        self.geodesics = scipy.sparse.csgraph.dijkstra(scipy.sparse.csr_matrix(steps * lengths**PATH_POWER), False)

        self.marking_distances = squared_distances(gram_of(marking_features(images)))
        self.noise = (
            self.marking_distances[rows, nearest(self.marking_distances, 1)].ravel()
            / 2
            * np.clip(len(images) / DENSE_SET_IMAGES, 0.5, 1)
        )
        # A view needs this many images; fewer may be a bad mask rather than a side.
        self.min_cluster_size = 3 if len(images) >= DENSE_SET_IMAGES else 2

    def spread(self, members: np.ndarray) -> float:
        """The variance of the markings, as a share of their energy."""
        return self.marking_distances[members][:, members].mean() / 2

    def contrast(self, first: np.ndarray, second: np.ndarray) -> float:
        """How much two sets of images differ: the variance of their union, less the noise.

        A small set adds little variance however much it differs, so the distance between the two means counts too.
        """
        both = np.concatenate([first, second])
        gap = self.marking_distances[first][:, second].mean() - self.spread(first) - self.spread(second)
        noise = self.noise[both].mean()
        return max(self.spread(both) - noise, (gap - noise * (1 / len(first) + 1 / len(second))) / 4)

    def medoid(self, members: np.ndarray) -> int:
        return int(members[self.geodesics[members][:, members].sum(1).argmin()])

    def bisect(self, members: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Ward's last merge of two sizeable sets, by distance along the graph: its cost and its two sides.

        Stray images that Ward's method merged later join the nearer side.
        """
        geodesics = self.geodesics[members][:, members]
        merges = scipy.cluster.hierarchy.linkage(scipy.spatial.distance.squareform(geodesics, checks=False), "ward")
        sets = [[index] for index in range(len(members))]
        splits = []
        for first, second, cost, _ in merges.tolist():
            halves = sets[int(first)], sets[int(second)]
            sets.append(halves[0] + halves[1])
            splits.append((min(map(len, halves)) >= self.min_cluster_size, cost, *halves))
        _, cost, first, second = max(splits)
        left = geodesics[first].min(0) < geodesics[second].min(0)
        return cost, members[left], members[~left]
