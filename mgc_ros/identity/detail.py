"""Compare the print on two patches, by finding each small window of one in the other.

Things of one brand share their colours and shape, and so their signature. Only their print tells them apart.
"""

import cv2
import numpy as np

from mgc_ros.support.jit import kernel

BACKDROP = 128  # the grey around the object in a patch
WINDOW, STRIDE = 6, 3  # pixels
ROW = 4 * WINDOW  # numbers in a row of a window. The fourth channel is empty, and lets the rows be vectorised
MAX_RISE, MAX_SLIDE = 3, 5  # pixels that a window may move; an object that turns moves its print sideways
MIN_COVER = 0.7  # the share of a window that must lie on the object
FINE_BLUR, BROAD_BLUR = 0.6, 4.0  # pixels; detail is what lies between these scales
NOISE = 0.03  # the contrast, in log units, of sensor noise and gentle shading
# Log blue, green and red to lightness and two opponent colours. Colour weighs more, as shading leaves it alone.
OPPONENTS = np.array([[0.33, 0.34, 0.33], [0, -1.4, 1.4], [-1.4, 0.7, 0.7], [0, 0, 0]], np.float32)
LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 16)


def detail_of(patch: np.ndarray) -> np.ndarray:
    """(32, 32, 4): local contrast in log colour, which neither exposure nor a cast changes; then 1 on the object."""
    shown = 255 - cv2.inRange(patch, (BACKDROP,) * 3, (BACKDROP,) * 3)
    shown = cv2.morphologyEx(shown, cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8))
    inner = cv2.erode(shown, np.ones((3, 3), np.uint8))  # the outline's pixels are mixed with the backdrop
    inside = ((inner if inner.any() else shown) > 0)[..., None]
    layers = cv2.transform(LOG_LEVELS[patch], OPPONENTS)
    layers[..., 3] = 1
    layers *= inside
    fine, broad = (cv2.GaussianBlur(layers, (0, 0), blur) for blur in (FINE_BLUR, BROAD_BLUR))
    detail = fine / (fine[..., 3:] + 1e-6) - broad / (broad[..., 3:] + 1e-6)
    detail[..., 3] = 1
    return detail * inside


def mismatch(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """How badly two details match, and how much contrast they have to tell it by. Both are logarithms.

    The mismatch is 0 for unrelated prints, and about -1.5 for neighbouring views of one.
    """
    unexplained, weight, contrast, windows = _match(one, other) + _match(other, one)
    return float(np.log((unexplained + 1e-3) / (weight + 1e-3))), float(np.log(contrast / max(windows, 1) + NOISE / 3))


def warm_up() -> None:
    blank = detail_of(np.zeros((32, 32, 3), np.uint8))
    mismatch(blank, blank)


@kernel(fastmath=True)
def _match(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Sums over the windows of `one`: of weight × the share of contrast left unexplained, weight, contrast, and 1."""
    last = len(one) - WINDOW
    sums, window, target = np.zeros(4), np.zeros((WINDOW, ROW), np.float32), other.copy()
    target[:, :, 3] = 0
    rows = target.reshape(len(other), -1)
    for y in range(1, last + 1, STRIDE):
        for x in range(1, last + 1, STRIDE):
            energy = cover = np.float32(0)
            for i in range(WINDOW):
                for j in range(WINDOW):
                    cover += one[y + i, x + j, 3]
                    for channel in range(3):
                        window[i, 4 * j + channel] = one[y + i, x + j, channel]
                        energy += one[y + i, x + j, channel] ** 2
            if cover < MIN_COVER * WINDOW**2 and (cover < WINDOW or (x + y) % (2 * STRIDE) != 2):
                continue  # some windows on the outline count too, or a thin object would have none
            least = 2 * energy
            for v in range(max(y - MAX_RISE, 0), min(y + MAX_RISE, last) + 1):
                for u in range(max(x - MAX_SLIDE, 0), min(x + MAX_SLIDE, last) + 1):
                    error = np.float32(0)
                    for i in range(WINDOW):
                        for k in range(ROW):
                            error += (window[i, k] - rows[np.uint64(v + i), np.uint64(4 * u + k)]) ** 2
                    least = min(least, error)
            power, share = energy / cover, cover / WINDOW**2
            weight = share * power / (power + NOISE**2)
            sums[0] += weight * (least / cover + NOISE**2 / 2) / (power + NOISE**2)
            sums[1] += weight
            sums[2] += share * np.sqrt(power)
            sums[3] += share
    return sums
