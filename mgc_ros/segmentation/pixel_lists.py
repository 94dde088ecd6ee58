"""List the pixels of a mask, so that a slow loop need not visit the whole image.

Masks are made by loops that the compiler vectorises. It does so only where an index cannot be negative, which is why
such loops cast their neighbours' indices to `np.uint64`.
"""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper


@allocating_helper
def set_pixels(mask: np.ndarray) -> np.ndarray:
    """The indices, as uint32, at which a flattened uint8 mask is not 0. Empty stretches are passed eight at a time."""
    pixels, count, whole = np.empty(len(mask), np.uint32), 0, len(mask) // 8
    words = mask[: 8 * whole].view(np.uint64)
    for word in range(whole):
        if words[word]:
            for offset in range(8):
                pixels[np.uint64(count)] = 8 * word + offset
                count += mask[8 * word + offset] != 0
    for p in range(8 * whole, len(mask)):
        pixels[count] = p
        count += mask[p] != 0
    return pixels[:count]


@allocating_helper
def labelled_pixels(labels: np.ndarray) -> np.ndarray:
    """The indices at which a flattened label image is not 0."""
    mask = np.empty(len(labels), np.uint8)
    for p in range(len(labels)):
        mask[p] = labels[p] != 0
    return set_pixels(mask)


@allocating_helper
def outline_mask(labels: np.ndarray, columns: int) -> np.ndarray:
    """1 on the labelled pixels of a flattened image that have a neighbour with another label; 0 in its outer rows."""
    mask = np.zeros(len(labels), np.uint8)
    for above in range(len(labels) - 2 * columns):
        p = above + columns
        own, left, right = labels[np.uint64(p)], labels[np.uint64(p - 1)], labels[np.uint64(p + 1)]
        differs = (left != own) | (right != own) | (labels[above] != own) | (labels[np.uint64(p + columns)] != own)
        mask[np.uint64(p)] = differs & (own != 0)
    return mask
