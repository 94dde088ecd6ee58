"""Convert stored depth values to metres, and refuse depth that is clearly in the wrong unit."""

import numpy as np

from mgc_ros.errors import InputError, option
from mgc_ros.support.jit import kernel, read_only

MILLIMETRE = 0.001
INTEGER_OUT_OF_RANGE = 2**16 - 1  # how several cameras mark "out of range" in 16-bit depth
FLOAT_OUT_OF_RANGE = 1e8  # float depth marks it with infinity or the largest float, which are both above this
MIN_PLAUSIBLE_M, MAX_PLAUSIBLE_M = 0.02, 40.0  # wider than any RGB-D camera's range, but a wrong unit falls outside
PLAUSIBILITY_SAMPLES = 2000


def metres(depth: np.ndarray, unit: float = 0.0) -> np.ndarray:
    """Depth in steps of `unit` → float32 metres, 0 where unknown. By default floats are in m, integers in mm."""
    if depth.ndim == 2 and depth.dtype == np.uint16:
        return _scaled(read_only(depth, np.uint16), float(unit or MILLIMETRE), float(INTEGER_OUT_OF_RANGE))
    if depth.ndim == 2 and depth.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return _scaled(read_only(depth, np.float32), float(unit or 1), FLOAT_OUT_OF_RANGE)
    if depth.ndim == 2 and depth.dtype.kind in "iu" and depth.itemsize > 1:
        return _scaled(read_only(depth, np.float32), float(unit or MILLIMETRE), float(INTEGER_OUT_OF_RANGE))
    channels = depth.shape[2] if depth.ndim == 3 else 1
    raise InputError(f"depth must be one channel of 16-bit integers or of floats, not {channels} of {depth.dtype}")


def check_depth_plausible(depth: np.ndarray) -> None:
    """Refuse depth that is nearly all too far or too near. Depth with no values, as from a covered lens, passes."""
    if not _is_plausible(read_only(depth, np.float32)):
        raise InputError(
            f"implausible depth: the median is {np.median(depth[depth > 0]):.3g} m; "
            f"give the length of its unit with {option('depth_unit')} (0.001 for millimetres)"
        )


@kernel()
def _scaled(depth: np.ndarray, unit: float, unknown: float) -> np.ndarray:
    scaled, factor, limit = np.empty(depth.shape, np.float32), np.float32(unit), np.float32(unknown)
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            steps = np.float32(depth[v, u])
            scaled[v, u] = steps * factor if (steps > 0) & (steps < limit) else np.float32(0)
    return scaled


@kernel()
def _is_plausible(depth: np.ndarray) -> bool:
    known = near = far = 0
    for z in depth.ravel()[:: depth.size // PLAUSIBILITY_SAMPLES | 1]:
        known, near, far = known + (z > 0), near + (0 < z < MIN_PLAUSIBLE_M), far + (z > MAX_PLAUSIBLE_M)
    return known < 20 or max(near, far) < 0.95 * known
