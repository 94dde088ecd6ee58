"""How this stage's loops are compiled.

Numba's cache notices only changes to a kernel's own file. After editing a helper or a constant that another file uses,
delete this folder's `__pycache__`.
"""

from numba import njit
from numba.extending import register_jitable

# Depth is made finite before any other loop sees it, so they may reorder sums and use the processor's vector units.
kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy", no_cfunc_wrapper=True)
strict_kernel = njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)  # for depth as it came
# Only kernels call a helper. It needs no entry from Python and no cache of its own, which shortens the first run.
helper = register_jitable(fastmath=True, error_model="numpy", no_cfunc_wrapper=True)
