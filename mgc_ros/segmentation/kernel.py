"""How this stage's loops are compiled."""

from numba import njit

# Depth is made finite before any other loop sees it, so they may reorder sums and use the processor's vector units.
kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
strict_kernel = njit(cache=True, nogil=True, error_model="numpy")  # for loops over depth as it came
